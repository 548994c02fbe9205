"""The rules that known issues for pairs resolve to, held to a search of every pair."""

import random
from itertools import chain

import numpy as np
import pytest

from fpcheck.analyses import rules as rules_module
from fpcheck.analyses.rules import resolve_rules
from fpcheck.formats.names import FORMATS
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Span, among, boxes_between, union
from fpcheck.inputs.enumerated import Enumerated
from fpcheck.inputs.excluded_inputs import ExcludedInputs
from fpcheck.kernels.records import ACCURACY, ANY_FAULT, FAULTS
from fpcheck.spec.catalogue import find_op
from fpcheck.spec.known_issues import load_known_issues
from fpcheck.spec.tolerance import Bound, Tolerance
from support import check, write

BYTE = FORMATS["float8_e5m2"]
PAIRS = Signature.of(BYTE, BYTE, 2)
KEYS = np.arange(1 << 16, dtype=np.uint16)
X, Y = (KEYS >> 8).astype(np.uint8), KEYS.astype(np.uint8)
TOLERANCE = Tolerance((Bound(ulp=1.0, range=("-2", "2")), Bound(ulp=3.0, range=("0", "inf"))), "")
EXCUSES = [
    "action: clamp",
    "action: expect, max_ulp: 5",
    "action: expect, max_ulp: 9, faults: [accuracy, nan]",
    "action: expect, faults: [accuracy]",
    "action: expect, faults: [overflow, symmetric]",
]


def entries(boxes, excuses, op="hypot", dtype=BYTE.name):
    return "".join(
        f"- {{op: {op}, dtype: {dtype}, target: '*', reason: r, {excuse}, "
        f"bits: [[{down[0]:#x}, {down[1]:#x}], [{across[0]:#x}, {across[1]:#x}]]}}\n"
        for (down, across), excuse in zip(boxes, excuses, strict=True)
    )


def random_span(chance):
    first = chance.choice([0, chance.randrange(256), chance.randrange(256)])
    return Span(first, min(first + chance.choice([0, 3, 20, 90, 255]), 255))


def within(box):
    (top, bottom), (left, right) = box
    return (top <= X) & (bottom >= X) & (left <= Y) & (right >= Y)


@pytest.mark.parametrize("crowded", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_every_pair_gets_the_rule_that_a_search_finds(monkeypatch, seed, crowded):
    if crowded:
        monkeypatch.setattr(rules_module, "MOST_LISTED", 0)
    chance = random.Random(seed)
    boxes = [(random_span(chance), random_span(chance)) for _ in range(8 * seed)]
    text = entries(boxes, chance.choices(EXCUSES, k=len(boxes)))
    if seed == 3:
        text += f"- {{op: hypot, dtype: {BYTE.name}, target: '*', reason: r, action: broken}}"
        boxes.append((Span(0, 255), Span(0, 255)))
    issues = load_known_issues(write("issues.yaml", text), {}, ["symmetric"])
    rules = resolve_rules(find_op("hypot"), PAIRS, TOLERANCE, issues)
    found, numbers = rules.at([X, Y]), rules.index_of([X, Y])

    # The kernels walk from rule to rule, so the boxes must tile the pairs in order.
    records = rules.records
    assert within(zip(found["first"].T[:2], found["last"].T[:2], strict=True)).all()
    sizes = (records["last"] - records["first"] + 1).prod(axis=1)
    assert (np.bincount(numbers) == sizes).all()
    corners = records["first"].tolist()
    assert corners == sorted(corners)

    x = BYTE.decode(X)
    ulp = np.select([np.abs(x) <= 2, x >= 0], [1, 3], 0)
    open_pairs = np.isinf(x) & (Y & 0x7F == 0x7D)  # hypot of an infinity and a signalling NaN.
    inside = {issue: within(box) for issue, box in zip(issues, boxes, strict=True)}
    clamped = np.zeros(len(KEYS), bool)
    excused_ulp, excused_faults = np.full(len(KEYS), -1.0), np.zeros(len(KEYS), int)
    excused_property = np.zeros(len(KEYS), bool)
    for issue, here in inside.items():
        clamped |= here & (issue.action == "clamp")
        excused_ulp[here] = np.maximum(excused_ulp[here], issue.max_ulp or -1)
        flags = sum(1 << FAULTS.index(name) for name in issue.faults if name in FAULTS)
        flags = ANY_FAULT if issue.action == "broken" else flags
        excused_faults[here] |= flags & ~ACCURACY if issue.max_ulp else flags
        excused_property |= here & ("symmetric" in issue.faults or issue.action == "broken")
    judged = (ulp > 0) & ~open_pairs & ~clamped
    assert (found["judged"] == judged).all()
    assert (found["ulp"] == ulp)[judged].all()
    assert (found["excused_ulp"] == excused_ulp)[judged].all()
    assert (found["excused_faults"] == excused_faults)[judged].all()
    assert (rules.excusing("symmetric")[numbers] == excused_property)[judged].all()
    assert (rules.left_out.mask([X, Y]) == ~judged).all()

    # An input that is left out counts as clamped if its rule lists any issue.
    assert (np.array([*map(bool, rules.issues)])[numbers] == clamped)[~judged].all()
    for issue, here in inside.items():
        listed = np.array([issue in governing for governing in rules.issues])[numbers]
        governed = here if issue.action == "clamp" else here & judged
        assert (listed <= governed).all() if crowded else (listed == governed).all()


@pytest.mark.parametrize("seed", range(24))
def test_what_is_excluded_is_what_a_search_finds(seed):
    chance = random.Random(seed)
    boxes = tuple((random_span(chance), random_span(chance)) for _ in range(seed % 8 * 7))
    firsts = chance.sample(range(1 << 16), seed % 3 * 30)
    keys = union(Span(k, min(k + chance.choice([0, 9, 2000]), 0xFFFF)) for k in firsts)
    between = (boxes_between(divmod(a, 256), divmod(b, 256), PAIRS.everything) for a, b in keys)
    excluded, hidden = ExcludedInputs(PAIRS, [*boxes, *chain(*between)]), np.zeros(len(KEYS), bool)
    for box in boxes:
        hidden |= within(box)
    for first, last in keys:
        hidden[first : last + 1] = True
    assert np.array_equal(excluded.kept([X, Y]), [X[~hidden], Y[~hidden]])
    for _ in range(10):
        box = random_span(chance), random_span(chance)
        space = Enumerated(PAIRS, ((box[0],), (box[1],)), 1024)
        free = KEYS[within(box) & ~hidden].tolist()
        assert excluded.first_outside(space) == (divmod(free[0], 256) if free else None)


def test_a_search_among_many_spans_loses_no_bit():
    chosen = [Span(2**63 + 4 * i, 2**63 + 4 * i + 1) for i in range(100)]
    patterns = np.array([2**63 + i for i in range(400)], np.uint64)
    assert among(patterns, chosen).tolist() == 100 * [True, True, False, False]


def test_a_thousand_entries_make_a_few_thousand_rules():
    starts = [0x3C00 + 4 * i for i in range(1000)]
    others = random.Random(0).sample(starts, len(starts))
    boxes = [((x, x + 1), (y, y + 2)) for x, y in zip(starts, others, strict=True)]
    text = entries(boxes, 500 * ["action: clamp", "action: expect, faults: nan"], "add", "float16")
    half = FORMATS["float16"]
    issues = load_known_issues(write("issues.yaml", text))
    rules = resolve_rules(
        find_op("add"), Signature.of(half, half, 2), Tolerance((Bound(steps=0),), ""), issues
    )
    assert len(rules.records) < 4100
    assert len(rules.left_out.boxes) == 500
    assert len(rules.all_issues) == 1000


@pytest.mark.parametrize("inputs", [{"bits": "0x0:0x7b"}, {"sample": 9000}])
def test_the_kernels_count_each_of_many_entries(inputs):
    boxes = [((2 * i, 2 * i + 2), (120 - 3 * i, 121 - 3 * i)) for i in range(40)]
    boxes += [(across, down) for down, across in boxes if across[0] > 80 or down[0] > 60]
    clamps, wrong = (np.any([*map(within, part)], axis=0) for part in (boxes[:40], boxes[40:]))
    seen = np.zeros(len(KEYS), bool)

    def target(x, y):
        keys = x.view(np.uint8).astype(int) * 256 + y.view(np.uint8)
        seen[keys] = True
        right = np.copysign(x.astype(float), y.astype(float))
        return np.where(wrong[keys], np.nan, right).astype(x.dtype)

    excuses = 40 * ["action: clamp"] + (len(boxes) - 40) * ["action: expect, faults: nan"]
    issues = entries(boxes, excuses, "copysign")
    result = check("copysign", target, dtype=BYTE.name, issues=issues, **inputs)
    assert result.verdict == "known"
    assert not (seen & clamps).any()
    assert result.counts.excused == (seen & wrong).sum() > 0
    if "bits" in inputs:
        assert result.counts.clamped == clamps.sum()
        assert {issue.inputs for issue in result.known_issues} == {6}
