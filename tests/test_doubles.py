"""float64's compiled reference, held to MPFR on clusters that are dense enough to be fitted."""

import math
import threading

import mpmath as mp
import numpy as np
import pytest

import oracle
from fpcheck import Op
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.formats.format import FLOAT64, ROUNDINGS
from fpcheck.reference.doubles.cells import Cell
from fpcheck.reference.doubles.fit import Fitter
from fpcheck.reference.doubles.table import FEWEST_INPUTS
from fpcheck.reference.load import double_table, load_reference
from fpcheck.spec.catalogue import all_ops, find_op
from support import check, faults, lookup, slow, specified
from test_judge import SPOILERS, assert_agrees, spoil

# Subnormal arguments and results, anchors, roots and poles, overflow, and phases of any size.
PLACES = {
    "exp": [
        1e-310,
        -1e-200,
        3e-17,
        -2e-9,
        0.7,
        300,
        709.78,
        709.79,
        -708.4,
        -740,
        -745.1,
        -800,
        1e300,
    ],
    "log": [1e-310, 0.3, 1 - 1e-13, 1 + 1e-7, 1.04, math.e, 1e300, -2],
    "sin": [4e-309, -1e-100, 1e-8, 0.4, math.pi, -4.7123889803, 1e6, 1e22, -1e300],
    "tan": [0.9, math.pi / 2, -3.14159, 2e15, 1e200],
    "tanh": [1e-30, -0.55, 10, 19.1, -30, 1e9],
    "lgamma": [1e-200, 1.0001, 2 + 1e-12, -2.457, -3.92, 1e4, 2.5e305, 2.6e305],
    "gamma": [1e-308, -1e-305, 171.6, -3 + 1e-9, -170.5, -177.5, -190.5],
    "j0": [1e-9, 2.404825557695773, 8.6, 33.7758202, 1e3, -1e100],
    "floor": [-1e-300, 0.3, -7.5, 1000.5, 2.0**51, 1e300],
    "silu": [1e-310, -3e-308, 1e-20, -1.27, 40, -720],
}
ANYWHERE = [1e-310, 1e-40, 1e-9, 0.01, 0.4, 0.99, 1.3, 2.1, 5.5, 26, 100.3, 700.3]
TOLERANCES = [
    {"ulp": 0.5},
    {"ulp": 1.0},
    {"steps": 2},
    {"rtol": 3e-16},
    {"ulp": 4.0, "allow_flush": True},
]
SIZE = FEWEST_INPUTS + 8


def clusters(places, random, width=30):
    firsts = (FLOAT64.round(float(x)) >> width << width for x in places)
    return np.unique(
        [first + random.integers(1, 1 << width, SIZE).astype("u8") for first in firsts]
    )


def listed(bits):
    return tuple(map(FLOAT64.hex, bits.tolist()))


@pytest.fixture
def close_calls(monkeypatch):
    """How many inputs of each call have gone to mpmath."""
    counts, judge_exactly = [], Judge._judge_exactly
    monkeypatch.setattr(
        Judge, "_judge_exactly", lambda j, x, y: (counts.append(len(y)), judge_exactly(j, x, y))
    )
    return counts


def assert_judged_as_by_mpfr(op, places, ways, close_calls):
    random = np.random.default_rng(len(op))
    inputs = clusters(places, random)
    inputs = inputs[specified(find_op(op), inputs.view("f8"))]
    x = inputs.view("f8").tolist()
    values = [oracle.exact(op, value) for value in x]
    for rounding, how in ways:
        right = np.array([oracle.DOUBLE.round(value, rounding) for value in values])
        with np.errstate(all="ignore"):
            got = spoil(right, how, random)
        if not find_op(op).signed_zeros:
            got = np.where(got == 0, np.copysign(0, right), got)
        tolerance = TOLERANCES[random.integers(len(TOLERANCES))]
        close_calls.clear()
        result = check(
            op,
            lookup(inputs, got),
            dtype="float64",
            listed=listed(inputs),
            rounding=rounding,
            **tolerance,
        )
        cases = zip(x, values, got.tolist(), strict=True)
        assert_agrees(
            result, oracle.judge(op, cases, oracle.DOUBLE, rounding=rounding, **tolerance)
        )
        assert sum(close_calls) <= 0.2 * len(x) or how != "right"


@pytest.mark.parametrize("op", [slow(op) if op == "gamma" else op for op in PLACES])
def test_counts_and_errors_are_mpfrs(op, close_calls, any_target_rounds, monkeypatch):
    monkeypatch.setattr(oracle, "PRECISION", 3400 if op == "silu" else 700)
    ways = [(mode, how) for mode in ROUNDINGS for how in ("right", "a few off")]
    ways += [("nearest", how) for how in SPOILERS[2:]]
    assert_judged_as_by_mpfr(op, PLACES[op], ways, close_calls)


@pytest.mark.parametrize(
    "op", [slow(op.name) for op in all_ops() if op.has_table and op.kind == "function"]
)
def test_every_op(op, close_calls, any_target_rounds, monkeypatch):
    monkeypatch.setattr(oracle, "PRECISION", 700 if op in oracle.NATIVE else 4400)
    faint = "ndtr", "gelu", "gelu_tanh", "gelu_tanh_grad"
    ways = [("nearest", "right"), ("nearest", "all off"), ("up", "one down"), ("zero", "a few off")]
    # Beyond 26 the oracle cannot tell these from their asymptotes. Its rint ignores the mode.
    places = [x for x in ANYWHERE if x <= 26 or op not in faint]
    ways = ways[:2] if op == "rint" else ways
    assert_judged_as_by_mpfr(op, [*places, *(-x for x in places)], ways, close_calls)


@pytest.mark.parametrize(
    ("op", "hard"),
    [
        ("exp", "0x1.9e9cbbfd6080bp-31"),
        ("log", "0x1.62a88613629b6p+678"),
        ("cos", "0x1.6ac5b262ca1ffp+849"),
    ],
)
@pytest.mark.parametrize("rounding", ["nearest", "up"])
def test_a_hard_case_among_its_neighbours(op, hard, rounding, any_target_rounds):
    centre = FLOAT64.round(float.fromhex(hard))
    value = oracle.exact(op, float.fromhex(hard))
    halves = 2 * value / oracle.DOUBLE.ulp(value)
    assert abs(halves - round(halves)) < 2.0**-40 or abs(value) < 2.0**-60  # So it is hard.
    inputs = np.arange(centre - 200, centre + 200, dtype="u8")
    right = np.array(
        [oracle.DOUBLE.round(oracle.exact(op, x), rounding) for x in inputs.view("f8").tolist()]
    )
    options = {"dtype": "float64", "listed": listed(inputs), "rounding": rounding, "steps": 0}
    assert check(op, lookup(inputs, right), **options).counts.misrounded == 0
    for step in 1, -1:
        spoilt = (right.view("i8") + step * (inputs == centre)).view("f8")
        assert faults(check(op, lookup(inputs, spoilt), **options)) == {"accuracy": 1}


@pytest.mark.parametrize("rounding", ["nearest", "down"])
@pytest.mark.parametrize("op", ["exp", "sin", "log"])
def test_the_shortcut_finds_what_the_classifier_does(op, rounding, monkeypatch, any_target_rounds):
    judges, create = [], Judge.__init__
    monkeypatch.setattr(Judge, "__init__", lambda j, *a: (create(j, *a), judges.append(j))[1])

    def target(x):
        bits = x.view("i8")
        return (getattr(np, op)(x).view("i8") + (bits % 4099 == 0) * (bits % 7 - 3)).view("f8")

    def run(takes_shortcuts, **options):
        monkeypatch.setattr(Judge, "takes_shortcuts", takes_shortcuts)
        judges.clear()
        result = check(op, target, dtype="float64", rounding=rounding, sample=30_000, **options)
        assert any(judge.shortcut_counts.any() for judge in judges) == takes_shortcuts
        return result.counts, result.faults, result.worst, result.regions, result.histogram

    for options in {"range": "0.6:1.3", "steps": 2}, {"range": "3:3.2", "ulp": 2.0}:
        assert run(True, **options) == run(False, **options)
    if rounding == "nearest":
        assert run(True, range="-2e-30:-1e-30") == run(False, range="-2e-30:-1e-30")


@pytest.mark.parametrize(
    ("expression", "window"),
    [
        (lambda x: x * x + (x == 1.3), (1.3, 1.3)),
        (lambda x: x * x + ((x - 1.3) ** 2 < 1e-12), (1.2999991, 1.3000009)),
        (lambda x: 1 + (1.3 < x < 1.3 + 1e-9), (1.3 + 1e-12, 1.3 + 9e-10)),
    ],
    ids=["point", "narrow", "constant"],
)
def test_no_piece_spans_a_users_branch(expression, window):
    table = double_table(load_reference(Op("branching", expression, domain=(1, 2))))
    inside = FLOAT64.round(window[0]) + (FLOAT64.round(window[1]) - FLOAT64.round(window[0])) // 2
    around = np.linspace(1.25, 1.375, 4000).view("u8")
    bits = np.unique(np.append(around, np.uint64(inside)))
    place, covered = bits.searchsorted(np.uint64(inside)), [span for _, *span in table.cover(bits)]
    assert not any(start <= place < stop for start, stop in covered)
    assert sum(stop - start for start, stop in covered) > 3800


PEAK = 16.5 * math.pi / 40  # Of sin(40 x).


@pytest.mark.parametrize(
    ("centre", "is_inside", "breakpoints"),
    [
        (PEAK, lambda x: mp.sin(40 * x) > 1 - 1e-16, ()),
        (1.3, lambda x: 1.3 < float(x) < 1.3 + 1e-9, (1.3, 1.3 + 1e-9)),
    ],
    ids=["oscillating", "between breakpoints"],
)
def test_a_target_that_lacks_a_window_between_two_float32_fails(centre, is_inside, breakpoints):
    op = Op("window", lambda x: (1 + is_inside(x)) * x * x, domain=(1, 2), breakpoints=breakpoints)
    options = {"range": f"{centre - 1e-8}:{centre + 1e-8}", "sample": 3000, "ulp": 1.0}
    given = set()
    result = check(op, lambda x: (given.update(x.tolist()), x * x)[1], dtype="float64", **options)
    with mp.workprec(200):
        assert result.counts.failed == sum(is_inside(mp.mpf(x)) for x in given) > 50


def test_a_piece_that_disagrees_with_mpmath_is_refused(monkeypatch):
    fitter, cell = Fitter(load_reference(find_op("exp"))), Cell(FLOAT64.round(1.0), 49)
    assert not isinstance(fitter.fit(cell), int)
    along = Fitter._along
    monkeypatch.setattr(
        Fitter, "_along", lambda *a: lambda t: along(*a)(t) * (1 + mp.mpf(2) ** -70)
    )
    assert isinstance(fitter.fit(cell), int)


def test_cached_values_spare_mpmath_and_still_show_a_fault(monkeypatch, any_target_rounds):
    options = {
        "dtype": "float64",
        "listed": tuple(f"3e-{k}" for k in range(20, 300, 4)),
        "steps": 0,
    }
    assert check("sin", lambda x: x, **options).counts.failed == 0
    assert check("sin", lambda x: x, rounding="down", **options).counts.failed == 70
    assert check("tan", lambda x: x, rounding="down", **options).counts.failed == 0
    monkeypatch.setattr("fpcheck.reference.load.truth_of", None)
    assert check("sin", lambda x: x * (x != 3e-100), **options).counts.failed == 1


def test_the_cache_spares_the_fits_and_changes_nothing(monkeypatch, tmp_path):
    reference = load_reference(find_op("erf"))
    reference.kernels["estimate_doubles"]  # Before the cache is swapped for an empty one.
    monkeypatch.setenv("FPCHECK_CACHE", str(tmp_path))
    monkeypatch.setattr("fpcheck.reference.doubles.table._SECONDS_WORTH_STORING", 0)
    monkeypatch.setattr("fpcheck.reference.load._latest", threading.local())
    bits, first = np.linspace(0.01, 4, 20_000).view("u8"), double_table(reference)
    fitted = [(repr(piece.tolist()), *span) for piece, *span in first.cover(bits)]
    first.store()
    monkeypatch.setattr(Fitter, "fit", None)
    monkeypatch.setattr("fpcheck.reference.load._latest", threading.local())
    loaded = [(repr(piece.tolist()), *span) for piece, *span in double_table(reference).cover(bits)]
    assert loaded == fitted != []
