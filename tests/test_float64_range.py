"""Exact values at the ends of float64's range, where many lie a hair beside a short number."""

import math
from dataclasses import replace
from fractions import Fraction

import gmpy2 as g
import mpmath as mp
import pytest

import oracle
import pair_oracle
from fpcheck import Op
from fpcheck.formats.format import FLOAT64
from fpcheck.reference.exact import exact_value
from fpcheck.reference.load import load_reference
from fpcheck.spec.catalogue import find_op
from support import slow

TINY = [2.0**-1074, 3 * 2.0**-1074, 2.0**-1022, 5 * 2.0**-700, 2.0**-511, 2.0**-257, 2.0**-150]
TINY += [2.0**-147, 1.1e-300, 1.1e-44, 1.1e-30]
HUGE = [2.0**100 + 2.0**60, 2.0**128, 3 * 2.0**300, 2.0**511, 2.0**1022, FLOAT64.largest]
QUICK = {"sin", "tanh", "expm1", "sigmoid"}


def quick_or_slow(names):
    return [n if n in QUICK else slow(n) for n in names]


def with_both_signs(sizes):
    return [sign * size for size in sizes for sign in (1, -1)]


def in_every_mode(value):
    return [repr(FLOAT64.value(replace(FLOAT64, rounding=m).round(value))) for m in oracle.MODES]


def by_mpfr(value):
    return [repr(oracle.DOUBLE.round(value, mode)) for mode in oracle.MODES]


def assert_rounds_like(reference, x, expected):
    for thorough in False, True:
        ours = in_every_mode(reference.exact(*x, thorough=thorough))
        if not reference.op.signed_zeros:
            ours, expected = ([y.replace("-0.0", "0.0") for y in ys] for ys in (ours, expected))
        assert ours == expected, (x, thorough)


@pytest.mark.parametrize("op", quick_or_slow(oracle.NATIVE))
def test_ops_that_mpfr_has_round_as_it_does(op):
    reference = load_reference(find_op(op))
    for x in with_both_signs(TINY + HUGE):
        assert_rounds_like(reference, (x,), by_mpfr(oracle.exact(op, x)))


@pytest.mark.parametrize("op", quick_or_slow(oracle.COMPOSED))
def test_the_other_ops_round_as_their_formulas_do_at_tiny_inputs(op, monkeypatch):
    monkeypatch.setattr(oracle, "PRECISION", 14_000)
    reference = load_reference(find_op(op))
    for x in with_both_signs(TINY):
        assert_rounds_like(reference, (x,), by_mpfr(oracle.exact(op, x)))


def test_gamma_lies_below_the_reciprocal_of_a_tiny_power_of_two():
    """It is 1 / x - 0.577..., which only a precision of twice the exponent shows."""
    for k in 1022, 1023:
        assert 0.57 < 2**k - exact_value(find_op("gamma"), (2.0**-k,), 192) < 0.58


HAIR = Fraction(1, 2**5000)
# What each op is at a huge x and at -x, with the sign of what no precision can show.
ASYMPTOTES = {
    "sigmoid": lambda x: (1 - HAIR, HAIR),
    "ndtr": lambda x: (1 - HAIR, HAIR),
    "softplus": lambda x: (x + HAIR, HAIR),
    "log_sigmoid": lambda x: (-HAIR, -x - HAIR),
    "log_ndtr": lambda x: (-HAIR, -x * x / 2 - 1),
    "elu": lambda x: (x, -1 + HAIR),
    "relu": lambda x: (x, 0.0),
    **dict.fromkeys(("silu", "mish", "gelu", "gelu_tanh"), lambda x: (x - HAIR, -HAIR)),
    **dict.fromkeys(("gelu_grad", "silu_grad"), lambda x: (1 + HAIR, -HAIR)),
}


@pytest.mark.parametrize("op", quick_or_slow(ASYMPTOTES))
def test_the_other_ops_keep_to_the_side_of_their_asymptotes(op):
    reference = load_reference(find_op(op))
    for x in HUGE:
        for signed, value in zip((x, -x), ASYMPTOTES[op](Fraction(x)), strict=True):
            assert_rounds_like(reference, (signed,), by_mpfr(value))


@pytest.mark.parametrize("op", ["pow", slow("atan2"), "hypot", "logaddexp"])
def test_pairs_round_as_mpfr_does(op):
    reference = load_reference(find_op(op), FLOAT64)
    sizes = [2.0**-1074, 3 * 2.0**-600, 0.5, 1 + 2.0**-52, 3.0, 2.0**511, FLOAT64.largest]
    for x in with_both_signs(sizes):
        for y in with_both_signs(sizes):
            right = [pair_oracle.right_result(op, x, y, oracle.DOUBLE, m) for m in oracle.MODES]
            assert in_every_mode(reference.exact(x, y)) == [*map(repr, right)], (x, y)


def by_plain_mpfr(function, *x):
    with g.context(precision=20_000):
        return by_mpfr(Fraction(*map(int, function(*map(g.mpfr, x)).as_integer_ratio())))


@pytest.mark.parametrize(
    ("ours", "theirs", "x"),
    [
        (mp.hypot, g.hypot, (2.0**1000, 2.0**-1074)),
        (mp.atan2, g.atan2, (2.0**-500, 2.0**500)),
        (lambda x, y: x - y, g.sub, (2.0**1023, 2.0**-1074)),
        (lambda x, y: x / 3 + mp.log(1 + y), lambda x, y: x / 3 + g.log1p(y), (1e-300, 1e-300)),
    ],
)
def test_a_pair_op_that_takes_no_care_is_still_right(ours, theirs, x):
    reference = load_reference(Op("plain", ours, arguments=2), FLOAT64)
    assert_rounds_like(reference, x, by_plain_mpfr(theirs, *x))


@pytest.mark.parametrize(
    "expression",
    [
        # The hair is x^4 of the value, and the table knows only that the value underflows.
        lambda m, x: x * x * (1 - x**4),
        # The hair changes its sign below float32's range.
        lambda m, x: x + x**3 - x * x * 2.0**-300,
        # The op arrives at its limit there.
        lambda m, x: x if x < 1e-100 else m.sin(x),
        # 1 + x is exact for every float32, so the table sees no cancellation.
        lambda m, x: x / 3 + m.log(1 + x),
    ],
)
def test_the_table_is_not_believed_beyond_its_range(expression):
    reference = load_reference(Op("mine", lambda x: expression(mp, x), domain=(0, 1e-40)))
    for x in 2.0**-200, 2.0**-290, 2.0**-310, 2.0**-340, 2.0**-500, 2.0**-1000:
        assert_rounds_like(reference, (x,), by_plain_mpfr(lambda x: expression(g, x), x))


@pytest.mark.parametrize("edge", [100, 128, 1e4, 1e60])
def test_a_side_is_not_carried_on_to_where_the_op_has_arrived(edge):
    def softplus(x):
        return x if x >= edge else x + mp.log1p(mp.exp(-x))

    reference = load_reference(Op("softplus", softplus, domain=(64, math.inf)))
    for x in edge * 0.9, math.nextafter(edge, 0):
        assert reference.exact(x) > x
    for x in float(edge), edge * 1.5, 1e300:
        assert reference.exact(x) == x


def test_a_side_is_carried_across_a_branch_that_changes_nothing():
    op = Op("tanh", lambda x: min(1, mp.tanh(x)) if x > 4096 else mp.tanh(x), domain=(16, math.inf))
    reference = load_reference(op)
    assert all(reference.exact(x) < 1 for x in (4096.0, 4096.0001, 5000.0, 1e30, 1e300))
