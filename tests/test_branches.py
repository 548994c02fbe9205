"""The branches of an op are found without being declared."""

import bisect
import math
from types import SimpleNamespace

import mpmath as mp
import numpy as np
import pytest
from mpmath import sqrt

from fpcheck import Formula, Op, Wave
from fpcheck.exceptions import AuditError
from fpcheck.formats.format import FLOAT32
from fpcheck.reference.build import build_pieces
from fpcheck.reference.load import load_reference
from fpcheck.reference.unfit import unfit_spans
from support import bits_of, check

HOLES = {1.25, 1.9}
SETTINGS = SimpleNamespace(table={1.25: True})
# Each is true for some inputs between two nodes of the binade from 1 to 2, and at none of the nodes.
NARROW = {
    "two-sided": lambda x: 1.3001 < x < 1.3002,
    "abs": lambda x: abs(x - 1.305) < 1e-5,
    "fabs": lambda x: mp.fabs(x - 1.305) < 1e-5,
    "equal": lambda x: x == 1.25,
    "not equal": lambda x: not x != 1.25,  # noqa: SIM202
    "truth": lambda x: not x - 1.25,
    "derived": lambda x: x * x == 1.5625,
    "square": lambda x: (x - 1.305) ** 2 < 1e-10,
    "touching": lambda x: (x - 1.25) ** 2 <= 0,
    "beside an end": lambda x: (x - 1.002) ** 2 < 1e-10,
    "peak": lambda x: mp.exp(-(((x - 1.305) / 1e-5) ** 2)) > 0.5,
    "crests": lambda x: mp.sin(90 * x) > 1 - 1e-9,
    "floor": lambda x: mp.floor(x * 1e5) == 130_500,
    "constant": lambda x: mp.pi / 2 < x < mp.pi / 2 + 1e-5,
    "loop": lambda x: any(abs(x - centre) < 1e-5 for centre in (1.1, 1.305, 1.7)),
    "search": lambda x: bisect.bisect([1.3001, 1.3002], x) == 1,
    "set": lambda x: x in {1.25},
    "dict": lambda x: {1.25: True}.get(x, False),
    "named set": lambda x: x in HOLES,
    "attribute": lambda x: SETTINGS.table.get(x),
    "derived key": lambda x: x * x in {1.5625},
    "root": lambda x: mp.im(sqrt((x - 1.305) ** 2 - 1e-12)) != 0,
    "power": lambda x: mp.im(((x - 1.305) ** 2 - 1e-12) ** 0.5) != 0,
    "logarithm": lambda x: mp.im(mp.log10((x - 1.305) ** 2 - 1e-12)) != 0,
    "arcsine": lambda x: mp.im(mp.asin(1 + 1e-12 - (x - 1.305) ** 2)) != 0,
}
# The inputs that are compared with mpmath: around each place where one of the above is true.
PLACES = [1.002, 1.1, 1.25, 1.30015, 1.305, math.pi / 2, 1.7, (math.pi / 2 + 36 * math.pi) / 90]
NEARBY = np.concatenate([np.arange(-120, 120, 3) + bits_of(x) for x in PLACES]).astype(np.uint32)


def assert_table_follows(expression, plain):
    """The table is right at every input nearby, though at some the op is not the plain one."""
    table = load_reference(Op("narrow", expression, domain=(1, 2)))
    assert not unfit_spans(table.pieces)
    estimates, x = table.estimate(NEARBY), FLOAT32.decode(NEARBY).tolist()
    with mp.workprec(100):
        right, usual = ([float(f(mp.mpf(value))) for value in x] for f in (expression, plain))
    assert right != pytest.approx(usual, rel=1e-9)
    assert estimates["anchor"] + estimates["remainder"] == pytest.approx(right, rel=1e-13)


@pytest.mark.parametrize("name", NARROW)
def test_a_narrow_branch_is_found(name):
    condition = NARROW[name]
    assert_table_follows(lambda x: 7 if condition(x) else mp.log(x), mp.log)


@pytest.mark.parametrize(
    "plain",
    [lambda x: 0, lambda x: 3, lambda x: math.nan, lambda x: x * 1e300, lambda x: x + x / 2**99],
    ids=["zero", "constant", "nan", "overflow", "hugging"],
)
def test_a_narrow_branch_is_found_in_every_kind_of_piece(plain):
    op = Op("notch", lambda x: 7 if 1.3001 < x < 1.3002 else plain(x), domain=(1, 2))
    result = check(op, lambda x: x * 0 + 7, range="1.3:1.301", steps=0)
    inside = bits_of(1.3002) - bits_of(1.3001)
    assert result.counts.checked - result.counts.failed == pytest.approx(inside, abs=1)


@pytest.mark.parametrize(
    "bump",
    [
        lambda x: max(0, 1e-10 - (x - 1.305) ** 2) * 1e10,
        lambda x: 1 - min(1, abs(x - 1.305) * 1e5),
        lambda x: abs(x - 1.30499) - 2 * abs(x - 1.305) + abs(x - 1.30501),
        lambda x: mp.sign(x - 1.30499) - mp.sign(x - 1.30501),
    ],
    ids=["max", "min", "abs", "sign"],
)
def test_a_branch_inside_a_builtin_is_found(bump):
    assert_table_follows(lambda x: x + bump(x), lambda x: x)


def test_a_narrow_window_of_nan_is_found():
    op = Op("window", lambda x: x + 1e-30 * mp.sqrt((x - 1.305) ** 2 - 1e-12), domain=(1, 2))
    x = FLOAT32.decode(np.arange(bits_of(1.3), bits_of(1.32), dtype=np.uint32))
    inside = np.count_nonzero((x.astype(float) - 1.305) ** 2 < 1e-12)
    assert check(op, lambda x: x, range="1.3:1.32").counts.failed == inside > 0


def test_the_keys_of_a_cache_are_not_taken_for_branches():
    def pieces(expression):
        return len(build_pieces(Op("log", expression, domain=(2, 4)), lambda fraction: None))

    seen = {mp.mpf(k) / 8: 0 for k in range(17, 32)}
    assert pieces(lambda x: seen.setdefault(x, 0) + mp.log(x)) == pieces(mp.log)


def test_a_target_that_lacks_the_branch_fails_at_just_those_inputs():
    op = Op("hole", lambda x: 0 if x == 1.25 else x, domain=(1, 2))
    result = check(op, lambda x: x, range="1.2:1.3")
    assert [failure.input for failure in result.failures] == [["0x3fa00000"]]


@pytest.mark.parametrize(
    ("plain", "estimate"),
    [(mp.sin, Wave(64, 128)), (mp.frac, Formula(64, 128, lambda x: (x % 1, 0.0)))],
)
def test_the_audit_finds_a_branch_that_a_declared_estimate_lacks(plain, estimate):
    declared = {"domain": (64, 128), "estimates": [estimate]}
    load_reference(Op("whole", lambda x: plain(x) if x > 100.3 else +plain(x), **declared))
    with pytest.raises(AuditError, match=r"notch\(100\.30"):
        load_reference(Op("notch", lambda x: 7 if 100.3 < x < 100.301 else plain(x), **declared))


def test_the_audit_finds_a_branch_that_the_formula_of_a_pair_lacks():
    declared = {"arguments": 2, "domain": (1, 2), "formula": lambda x, y: (x * y, 0.0, 0.0)}
    load_reference(Op("whole", lambda x, y: x * y if y > 1.3 else y * x, **declared))
    with pytest.raises(AuditError, match=r"notch\(1\.\d+, 1\.300"):
        load_reference(Op("notch", lambda x, y: 7 if 1.3 < y < 1.3001 else x * y, **declared))


def newton_root(x):
    y = mp.mpf(math.sqrt(x))
    while True:
        step = (y - x / y) / 2
        y -= step
        if abs(step) < mp.ldexp(1, -mp.mp.prec // 2):
            return y


def taylor_exp(x):
    total, term, k = 0, mp.mpf(1), 0
    while abs(term) > mp.eps:
        total, term, k = total + term, term * x / (k + 1), k + 1
    return total


@pytest.mark.parametrize(("iterative", "direct"), [(newton_root, mp.sqrt), (taylor_exp, mp.exp)])
def test_a_test_of_convergence_is_not_taken_for_a_branch(iterative, direct):
    def evaluations(expression):
        calls = []
        op = Op("counted", lambda x: calls.append(x) or expression(x), domain=(0.25, 4))
        assert not unfit_spans(build_pieces(op, lambda fraction: None))
        return len(calls)

    assert evaluations(iterative) < 2 * evaluations(direct)


def test_mpmath_is_left_as_it_was_even_when_the_expression_raises():
    before = dict(vars(mp.mpf.__base__))
    wrapped = [cell.cell_contents for cell in mp.sqrt.__closure__]
    with pytest.raises(Exception, match="KeyError"):
        build_pieces(Op("raises", lambda x: {}[x > 1]), lambda fraction: None)
    assert {name: vars(mp.mpf.__base__)[name] for name in before} == before
    assert [cell.cell_contents for cell in mp.sqrt.__closure__] == wrapped
