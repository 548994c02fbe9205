"""Every `formula64`, held to MPFR on a mix of arguments like that of a float64 check."""

import math
import operator
import sys
from dataclasses import replace
from fractions import Fraction
from functools import cache

import gmpy2 as g
import numpy as np
import pytest

import oracle
from fpcheck.exceptions import AuditError
from fpcheck.formats.columns import sorted_distinct
from fpcheck.formats.format import FLOAT64
from fpcheck.formats.names import find_format
from fpcheck.kernels.records import PIECE
from fpcheck.reference.doubles.formula import Formula64
from fpcheck.reference.load import load_reference, reference_from
from fpcheck.spec.catalogue import find_op
from fpcheck_ops import OPS
from fpcheck_ops.arithmetic64 import quotient
from pair_oracle import COMPARISONS, COMPOSED, NATIVE
from support import slow

QUICK = {"pow", "fmod", "divide", "lgamma"}
PRECISION = 400
UNSEEN = g.exp2(-150)  # A remainder below this share of its anchor needs only the right sign.
TINY, HUGE = g.exp2(-1150), g.exp2(1050)

CENTRES = [0.0, 2.0**-1074, 2.0**-1022, 0.5, 1.0, 2.0, sys.float_info.max, math.inf]
SIZES = {math.nextafter(x, end) for x in CENTRES for end in (0, x, math.inf)}
EDGES = np.array([sign * x for x in (*sorted(SIZES), math.nan) for sign in (1, -1)])
EDGES[-1] = math.copysign(math.nan, -1)


def mixed(rng, *kinds):
    return np.choose(rng.integers(len(kinds), size=len(kinds[0])), kinds)


def in_binades(rng, count, low, high):
    fractions = rng.uniform(1, 2, count) * rng.choice([-1, 1], count)
    return np.ldexp(fractions, rng.integers(low, high, count, endpoint=True))


def first_arguments(rng, count):
    near_one = (1 + in_binades(rng, count, -53, -2)) * rng.choice([-1, 1], count)
    return mixed(rng, in_binades(rng, count, -8, 8), in_binades(rng, count, -1074, 1023), near_one)


def pairs(count, seed=0):
    """Pairs of every kind, a tenth of them with an edge value, and then every two edge values."""
    rng = np.random.default_rng(seed)
    x = first_arguments(rng, count)
    goal = in_binades(rng, count, -2, 1)
    shift = rng.choice([0, 0, 1023, -1022, -1074], count).astype(np.int32)
    with np.errstate(all="ignore"):
        y = mixed(
            rng,
            in_binades(rng, count, -1074, 1023),
            x * (1 + in_binades(rng, count, -54, -2)) * rng.choice([-1, 1], count),
            x * in_binades(rng, count, -55, 55),
            in_binades(rng, count, -8, 8),
            mixed(rng, np.ldexp(goal / x, shift), np.ldexp(x * goal, -shift)),
            rng.uniform(-750, 750, count) / np.log(abs(x)),
            rng.integers(-40, 41, count) / 2,
        )
    share, edges = rng.random(count), rng.choice(EDGES, count)
    x, y = np.where(share < 0.05, edges, x), np.where(share > 0.95, edges, y)
    return np.append(x, np.repeat(EDGES, len(EDGES))), np.append(y, np.tile(EDGES, len(EDGES)))


def singles(count, seed=0):
    """Arguments of every size, and on and near the multiples of a quarter."""
    rng = np.random.default_rng(seed)
    quarters = np.rint(4 * in_binades(rng, count, -2, 10)) / 4
    near = quarters * (1 + in_binades(rng, count, -54, -4))
    kinds = first_arguments(rng, count), in_binades(rng, count, 3, 54), near
    return np.concatenate([mixed(rng, *kinds, rng.uniform(-260, 0, count)), EDGES])


def arguments(op, count, seed=0):
    if op.arguments == 2:
        return pairs(count, seed)
    x = singles(count, seed)
    if op.formula64_range:
        x = -abs(x)
        return (x[x <= op.formula64_range[1]],)
    return (x,)


def sinpi(x):
    if not g.is_finite(x):
        return g.nan()
    whole = g.rint(x)
    if whole == x:
        return g.copy_sign(g.mpfr(0), x)
    if abs(x - whole) == 0.5:
        return 2 * (x - whole) * (-1) ** (int(whole) % 2)
    return g.sin(g.const_pi() * (x - whole)) * (-1) ** (int(whole) % 2)


def cospi(x):
    if not g.is_finite(x):
        return g.nan()
    return sinpi(0.5 - abs(g.remainder(x, 2))) + 0


def tanpi(x):
    ratio = sinpi(x) / cospi(x)
    return g.rint(ratio) if abs(g.remainder(x, 0.5)) == 0.25 else ratio


def sinc(x):
    if x == 0 or g.is_infinite(x):
        return g.mpfr(x == 0)
    return sinpi(x) / (g.const_pi() * x)


def remainder(x, y):
    rest = g.fmod(x, y)
    return g.copy_sign(rest, y) if rest == 0 else rest + y if (rest < 0) != (y < 0) else rest


def logaddexp(x, y):
    if not (g.is_finite(x) and g.is_finite(y)):
        return by_numpy("maximum")(x, y)
    return max(x, y) + g.log1p(g.exp(-min(abs(x - y), 1000)))


def by_numpy(name):
    return lambda *x: g.mpfr(float(getattr(np, name)(*map(float, x))))


ORACLES = {
    **NATIVE,
    **COMPOSED,
    **{name: by_numpy(name) for name in ["fmin", "fmax"]},
    **{name: oracle.COMPOSED[name] for name in ["logb", "leaky_relu"]},
    **{name: by_numpy(name) for name in [*COMPARISONS, "minimum", "maximum", "nextafter"]},
    **{name: by_numpy(name) for name in ["isnan", "isinf", "isfinite", "sign"]},
    **{f.__name__: f for f in [sinpi, cospi, tanpi, sinc, remainder, logaddexp]},
    "floor": g.rint_floor,
    "ceil": g.rint_ceil,
    "trunc": g.rint_trunc,
    "rint": g.rint,
    "round": g.rint_round,
    "cast": operator.pos,
    "abs": abs,
    "negative": operator.neg,
    "gamma": g.gamma,
    "lgamma": lambda x: g.lgamma(x)[0],
    "digamma": g.digamma,
    "lgamma_grad": g.digamma,
}
# MPFR drops the sign of a NaN, so these take floats.
ON_FLOATS = {"copysign": math.copysign, "signbit": lambda x: math.copysign(1, x) < 0}
FLOAT_OPS = [name if name in QUICK else slow(name) for name in [*ORACLES, *ON_FLOATS]]


def true_value(name, point, precision):
    """MPFR's value, with more bits if it is so near a float that its side could be lost."""
    if name in ON_FLOATS:
        return g.mpfr(float(ON_FLOATS[name](*point)))
    with g.context(precision=precision):
        value = ORACLES[name](*map(g.mpfr, point))
        hugs = g.is_regular(value) and abs(value / g.mpfr(value, 60) - 1) < g.exp2(-300)
        if hugs and precision == PRECISION:
            return true_value(name, point, 4600)
    is_ordinary = all(0 < abs(x) < math.inf for x in point)
    if name == "pow" and is_ordinary and not g.is_regular(value) and not g.is_nan(value):
        # It is beyond even MPFR's range.
        return g.copy_sign(2 * HUGE if value else TINY / 2, value)
    if name == "gamma" and value == 0:
        return g.copy_sign(TINY / 2, value)
    return value


def error_over_bound(value, row, signed_zero):
    """An estimate's error as a share of its bound: infinite if it breaks any other rule."""
    anchor, rest, bound, exponent = row
    if not g.is_regular(value):
        same = repr(anchor) == repr(float(value)) or (anchor == value and not signed_zero)
        return 0.0 if same and rest == bound == exponent == 0 else math.inf
    if not (all(map(math.isfinite, row)) and exponent == int(exponent) and abs(exponent) <= 4000):
        return math.inf
    with g.context(precision=4600):
        anchor, rest, bound = (
            g.mul_2exp(g.mpfr(x), 4000) / 2 ** int(4000 - exponent) for x in row[:3]
        )
        total = anchor + rest
        sizes = abs(value), abs(total)
        if value * total > 0 and (min(sizes) >= HUGE or max(sizes) <= TINY):
            return 0.0
        beside = value - anchor
        if max(abs(beside), abs(rest)) < UNSEEN * abs(anchor) and bound <= abs(rest):
            return 0.0 if g.sign(beside) == g.sign(rest) else math.inf
        return float(abs(value - total) / bound) if value != total else 0.0


def worst_error(name, columns):
    """The largest error as a share of its bound, with its arguments and its estimate."""
    op, formula = compiled(name)
    rows = formula.estimate([x.view("u8") for x in columns]).tolist()
    points = zip(*(x.tolist() for x in columns), strict=True)
    return max(
        (
            error_over_bound(true_value(name, point, PRECISION), row, op.signed_zeros),
            [x.hex() for x in point],
            [x.hex() for x in row],
        )
        for point, row in zip(points, rows, strict=True)
    )


def close_call_shares(rows):
    """The shares of estimates that cannot decide a result: to nearest, and in a directed mode."""
    anchor, rest, bound, exponent = rows[rows[:, 2] > 0].T
    head = anchor + rest
    absorbed = head - anchor
    tail = (anchor - (head - absorbed)) + (rest - absorbed)
    fraction, binade = np.frexp(head)
    is_below = (abs(fraction) == 0.5) & (np.sign(tail) == -np.sign(head))
    binade = binade - is_below + exponent.astype(int)
    unit = np.maximum(binade - 53, -1074) - exponent.astype(int)
    head, tail, bound = (np.ldexp(x, -unit) for x in (head, tail, bound))
    offset = head - np.rint(head)
    at_float = abs(offset + tail) < bound
    at_tie = np.minimum(abs(offset - 0.5 + tail), abs(offset + 0.5 + tail)) < bound
    always = (bound > 2.0**-17) | (at_float & (abs(fraction) == 0.5))
    in_range = (binade > -1150) & (binade < 1050)
    return [np.sum(in_range & (always | at)) / len(rows) for at in (at_tie, at_float)]


def compile_for(op, fmt=FLOAT64):
    """The formula alone. Loading the op's reference would also build its float32 tables."""
    return Formula64(reference_from(op, np.empty(0, PIECE), None), fmt)


@cache
def compiled(name):
    op = find_op(name).between(FLOAT64, FLOAT64)
    return op, compile_for(op)


def test_every_formula_has_an_oracle():
    of_floats = {op.name for op in OPS if op.formula64 and op.kind != "integer division"}
    # test_shapes.py and test_complex.py hold those of other shapes to their oracles.
    other_shapes = {"fma", "ldexp", "ilogb", "angle", "lerp", "clamp"}
    assert of_floats == {*ORACLES, *ON_FLOATS, *other_shapes}
    assert all(op.formula64 for op in OPS if op.arguments == 2)


@pytest.mark.parametrize("name", FLOAT_OPS)
def test_the_value_is_within_the_bound(name):
    worst = worst_error(name, arguments(find_op(name), 8000))
    assert worst[0] <= 1, worst


@pytest.mark.parametrize("name", FLOAT_OPS)
def test_close_calls_are_rare(name):
    op, formula = compiled(name)
    # A check's sample has no input twice. Here, hard cases such as pow(1 + 2^-52, 0.5) would repeat.
    rows = formula.estimate(sorted_distinct([x.view("u8") for x in arguments(op, 1 << 19)]))
    nearest, directed = close_call_shares(rows)
    # A few floats from an integer, sinc is all but a ratio of short numbers, and so truly hard.
    # So is xlogy a few floats from y = 1, where it is all but a product of short numbers.
    assert nearest < {"sinc": 1 / 5000, "xlogy": 1 / 3000}.get(name, 1 / 20_000)
    assert directed < 1 / 2000


@pytest.mark.parametrize("name", FLOAT_OPS)
def test_the_expression_agrees_at_float64_extremes(name):
    op = compiled(name)[0]
    Formula64(load_reference(op, FLOAT64), FLOAT64).audit(
        [x.view("u8") for x in arguments(op, 300, seed=1)]
    )


@pytest.mark.parametrize(
    ("name", "x", "y", "value"),
    [
        ("pow", -0.125, -7.0, -(2**21)),
        ("pow", 2.0**-1074, 0.5, Fraction(1, 2**537)),
        ("pow", 0.1, 2.0, Fraction(0.1) ** 2),
        ("divide", 3 * 2.0**-1074, 2.0, Fraction(3, 2**1075)),
        ("fmod", 2.0**1023, 7 * 2.0**-1074, Fraction(pow(2, 2097, 7), 2**1074)),
        slow("hypot", 3 * 2.0**1000, 4 * 2.0**1000, 5 * 2**1000),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_simple_values_are_exact(name, x, y, value):
    ((anchor, rest, bound, exponent),) = compiled(name)[1].estimate(
        [*np.array([[x], [y]]).view("u8")]
    )
    assert bound == 0
    assert (Fraction(anchor) + Fraction(rest)) * Fraction(2) ** int(exponent) == value


def test_reflection_gives_no_estimate_outside_its_range():
    op, formula = compiled("lgamma")
    x = np.append(EDGES[~(op.formula64_range[1] >= EDGES)], math.nextafter(-16, 0))
    assert np.all(formula.estimate([x.view("u8")])[:, 2] == math.inf)


@pytest.mark.parametrize("name", [slow("add"), slow("subtract")])
def test_terms_that_cancel_give_minus_zero_when_rounding_down(name):
    op = find_op(name).between(FLOAT64, replace(FLOAT64, rounding="down"))
    x, y = (column[-(len(EDGES) ** 2) :] for column in pairs(1))
    rows = compile_for(op).estimate([x.view("u8"), y.view("u8")]).tolist()
    with g.context(precision=2200, round=g.RoundDown):
        values = [*map(NATIVE[name], map(g.mpfr, x), map(g.mpfr, y))]
    assert not any(error_over_bound(v, row, True) for v, row in zip(values, rows, strict=True))


def truncated(x, y):
    return math.trunc(Fraction(x, y))


DIVISIONS = {
    "trunc_divide": truncated,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "fmod": lambda x, y: x - y * truncated(x, y),
}


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
@pytest.mark.parametrize("name", [n if n == "trunc_divide" else slow(n) for n in DIVISIONS])
def test_integer_division_is_exact(name, dtype):
    rng, fmt = np.random.default_rng(0), find_format(dtype)
    edges = np.array([(c + d) % 2**64 for c in (0, 2**53, 2**63) for d in range(-3, 4)], "u8")
    x, y = rng.integers(2**64, size=(2, 20_000), dtype="u8").view(dtype)
    x, y = ((v >> rng.integers(64, size=len(v)).astype(dtype)).view("u8") for v in (x, y))
    x, y = np.append(x, np.repeat(edges, len(edges))), np.append(y, np.tile(edges, len(edges)))
    points = [*zip(x.view(dtype).tolist(), y.view(dtype).tolist(), strict=True)]
    asked = np.array([b != 0 and (a, b) != (-(2**63), -1) for a, b in points])
    right = np.array([DIVISIONS[name](a, b) % 2**64 if b else 0 for a, b in points], "u8")
    formula = compile_for(find_op(name).between(fmt, fmt), fmt)
    for results, distance in (right, 0), (right ^ np.uint64(1), 1):
        assert np.all(formula.estimate([x, y], results)[asked, 0] == distance)


def without_its_remainder(x, y):
    anchor, _, bound, exponent = quotient(x, y)
    return anchor, 0.0, bound, exponent


def with_positive_zeros(x, y):
    anchor, rest, bound, exponent = quotient(x, y)
    return anchor + 0.0, rest, bound, exponent


@pytest.mark.parametrize("fault", [without_its_remainder, slow(with_positive_zeros)])
def test_the_audit_refuses_a_wrong_formula(fault):
    formula = compile_for(replace(find_op("divide"), formula64=fault))
    with pytest.raises(AuditError, match="formula64 of divide"):
        formula.audit([x.view("u8") for x in pairs(100)])
