"""Every op against MPFR, or against an independent formula where MPFR lacks it."""

import itertools
import math
import zlib

import numpy as np
import pytest
import scipy.special

import oracle
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32
from fpcheck.reference.exact import exact_value
from fpcheck.reference.load import load_reference
from fpcheck.spec.catalogue import all_ops, find_op
from support import (
    WITH_PARAMETERS,
    around,
    bits_of,
    by_build_time,
    check,
    lookup,
    patterns,
    rounded,
    specified,
    stepped,
)

NUMERIC = [op.name for op in all_ops() if op.kind == "function" and op.has_table]
COMMON = [2**-149, 2**-126, 2**-24, 0.5, 1, 2, 8, 2**23, 2**24, 3.4028235e38]
# Zeros, poles, and the thresholds of overflow and underflow.
LANDMARKS = {
    "exp": [88.72284, -103.97208],
    "exp2": [128, -150],
    "exp10": [38.53184, -45.1545, 3],
    "expm1": [88.72284, -17.33],
    "sin": [math.pi, 7.729179e28],  # The second is the float32 nearest a multiple of pi / 2.
    "cos": [math.pi / 2, 7.729179e28],
    "tan": [math.pi / 2, math.pi, 7.729179e28],
    "sinh": [89.41599],
    "cosh": [89.41599],
    "tanh": [9.0109],
    "erf": [3.9192],
    "erfc": [10.0542, 9.1945],
    "erfcx": [-9.3824, 64],
    "ndtr": [-14.17],
    "log_ndtr": [14.17, -2.6e19],
    "gamma": [35.0401, -17, -41.0001, -56, -100.5, 2**-128],
    "lgamma": [-2.457025, -2.747683, -3.143581, -9.000003, -16, -60, 4.085e36],
    "digamma": [1.461632, -0.504083, -15.71, -16, -99.809, -4095.885, -(2**22)],
    "i0": [91.9],
    "i1": [91.9],
    "j0": [2.404826, 30.63461, 32, 33.77582, 313.3743],
    "j1": [3.831706, 32, 32.18968, 314.9435],
    "y0": [0.893577, 29.06403, 32, 32.2052],
    "y1": [2.197141, 32, 33.76102, 1.87e-39],
    "gelu": [-5.5, -14.3],
    "gelu_tanh": [-10.8],
    "gelu_grad": [-0.7517915],
    "silu": [-108.7],
    "silu_grad": [-1.278465],
    "exp2m1": [128, 25, -25],
    "exp10m1": [38.53184, 7, -7.5257],
    "log2p1": [3, 255],
    "log10p1": [9, 999],
    "logb": [3e-42],
    "polygamma": [-0.5, -15.5, -16, -99.5, -4095.885, -(2**22)],
    "hardswish": [3, 1.5, 2**-26],
    "hardsigmoid": [3, 2**-26],
    "elu": [2**-30],
    "square": [2**64, 2**-75],
    "reciprocal": [2**-128, 2**126],
} | {op: [1.5, 1000.25, 1000.5, 3e6] for op in ("sinpi", "cospi", "tanpi", "sinc", "rint", "round")}


def landmarks_of(op):
    """An op's own landmarks, and for a derivative those of its function."""
    found = find_op(op)
    return [*LANDMARKS.get(found.family, []), *LANDMARKS.get(found.derivative_of, [])]


def finite_neighbourhoods(op):
    random = np.random.default_rng(zlib.crc32(op.encode()))
    values = [*COMMON, *landmarks_of(op), *2 ** random.uniform(-12, 7, 10)]
    centres = [bits_of(sign * x) for x in values for sign in (1, -1)]
    within = around([*centres, *random.integers(0, 2**32, 20).tolist()], 20)
    infinities = [spans.Span(bits_of(x), bits_of(x)) for x in (math.inf, -math.inf)]
    return within if op in oracle.NATIVE else spans.without(within, infinities)


@pytest.mark.parametrize("op", [*map(by_build_time, NUMERIC + WITH_PARAMETERS)])
def test_exactly_the_misrounded_results_are_found(op):
    within = finite_neighbourhoods(op)
    inputs = patterns(within)
    asked = specified(find_op(op), FLOAT32.decode(inputs))
    inputs = inputs[asked]
    x = FLOAT32.decode(inputs).tolist()
    values = [oracle.exact(op, value) for value in x]
    right = np.array([oracle.SINGLE.round(value) for value in values], np.float32)

    result = check(op, lookup(inputs, right), within=within, steps=0)
    assert result.failures == []
    assert result.counts.checked == len(inputs)
    errors = oracle.judge(op, zip(x, values, right.tolist(), strict=True)).errors
    assert result.max_ulp == pytest.approx(max(errors), abs=2e-6)

    spoilt = (np.arange(len(inputs)) % 7 == 0) & np.isfinite(right)
    result = check(op, lookup(inputs, stepped(right, spoilt)), within=within, steps=0)
    assert result.counts.failed == result.counts.misrounded == spoilt.sum()
    # In the same test, so that only one test process builds each table.
    assert_float64_references(op)
    if op not in oracle.NATIVE and not find_op(op).leaves_open(math.inf):
        assert_limits_continue_the_finite_values(op)


def assert_float64_references(op):
    table, random = load_reference(find_op(op)), np.random.default_rng(5)
    for x in [
        *random.normal(0, 4, 8),
        *random.uniform(0, 1, 4),
        1e-30,
        -1e-30,
        70.3,
        -70.3,
        1e15 + 0.25,
    ]:
        if not table.is_specified((x,)):
            continue
        ours = oracle.DOUBLE.round(table.exact(x))
        assert ours == pytest.approx(oracle.DOUBLE.round(oracle.exact(op, x)), 0, 0, nan_ok=True), x
    # The oracle's formulas do not reach the ends of the range, but ours must not fail there.
    for x in 5e-324, -5e-324, 1.7e308, -1.7e308:
        far, near = table.exact(x), table.exact(math.nextafter(x, math.copysign(1, x)))
        assert (far != far) == (near != near)


@pytest.mark.parametrize("x", [700, 800, 1400, 1e4, 1e38])
def test_huge_values_stay_huge_at_every_precision(x):
    table = load_reference(find_op("exp"))
    assert table.exact(x, thorough=True) > 2**1000
    assert 0 < table.exact(-x, thorough=True) < 2.0**-1000


def assert_limits_continue_the_finite_values(op):
    table = load_reference(find_op(op))
    for sign in (1,) if table.op.leaves_open(-math.inf) else (1, -1):
        limit = oracle.SINGLE.round(table.exact(sign * math.inf))
        if op in ("sinpi", "cospi", "tanpi"):
            assert math.isnan(limit)
        elif op in (
            "logb",
            "log2p1",
            "log10p1",
            "polygamma(n=0)",
        ):  # They grow too slowly to overflow.
            assert limit == math.inf or math.isnan(table.exact(sign * 1e200))
        else:
            assert oracle.SINGLE.round(table.exact(sign * 1e200)) == pytest.approx(
                limit, 0, 0, nan_ok=True
            )


@pytest.mark.parametrize("op", ["isnan", "isinf", "isfinite", "signbit"])
@pytest.mark.parametrize("target", ["numpy", "libm"])
def test_predicates_are_compared_exactly(op, target):
    within = around([0, 0x7F800000, 0x80000000, 0xFF800000], 5000)
    assert check(op, target, within=within).verdict == "pass"
    inverted = check(op, lambda x: ~getattr(np, op)(x), within=within, ulp=100.0, allow_flush=True)
    assert inverted.counts.failed == spans.size(within)


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("arcsin", "asin"),
        ("tgamma", "gamma"),
        ("expf", "exp"),
        ("ERF", "erf"),
        ("erff", "erf"),
        ("fabsf", "abs"),
    ],
)
def test_aliases(spelling, name):
    assert find_op(spelling).name == name


DIRECTED = [
    op
    for op in (*all_ops(), *map(find_op, WITH_PARAMETERS))
    if op.has_table and (op.rising or op.falling)
]
TURNING = ["silu", "mish", "gelu", "gelu_tanh", "gelu_grad", "silu_grad", "i1e"]


@pytest.mark.parametrize("op", DIRECTED, ids=lambda op: op.name)
def test_an_op_rises_and_falls_where_it_says_right_up_to_the_ends(op):
    for direction, intervals in (1, op.rising), (-1, op.falling):
        for low, high in intervals:
            low, high = max(low, -30), min(high, 30)
            x = [low, low + 1e-12, *np.linspace(low, high, 24)[1:-1].tolist(), high - 1e-12, high]
            x = [point for point in x if not op.leaves_open(point)]
            values = [value for point in x if (value := exact_value(op, (point,), 192)) == value]
            assert values == sorted(values, reverse=direction < 0), (low, high)


@pytest.mark.parametrize("name", TURNING)
def test_an_op_with_a_few_turning_points_declares_its_direction_everywhere_else(name):
    op = find_op(name)
    declared = sorted([*op.rising, *op.falling])
    assert (declared[0][0], declared[-1][1]) == (-math.inf, math.inf)
    assert all(0 < after[0] - before[1] < 2e-7 for before, after in itertools.pairwise(declared))


def test_a_gelu_that_wobbles_where_it_should_fall_is_not_monotonic():
    def violations(target):
        result = check("gelu", target, range="-6:-5", sample=9999, ulp=1e9, require="monotonic")
        return result.properties["monotonic"].violations

    right = rounded(lambda x: x * scipy.special.ndtr(x))
    assert violations(right) == 0
    assert violations(lambda x: x * (1 + scipy.special.erf(x / np.float32(2**0.5))) / 2) > 1000
