"""The correctly rounded result of each two-argument op, from MPFR or from NumPy's own rules."""

import math
import operator
from fractions import Fraction

import gmpy2 as g
import numpy as np

NATIVE = {
    "add": g.add,
    "subtract": g.sub,
    "multiply": g.mul,
    "divide": g.div,
    "pow": operator.pow,
    "atan2": g.atan2,
    "hypot": g.hypot,
    "fmod": g.fmod,
    "ieee_remainder": g.remainder,
}


def floor_divide(x, y):
    if not (g.is_regular(x) and g.is_regular(y)):
        return x / y
    return g.mpfr(math.floor(g.mpq(x) / g.mpq(y)), 2200)


def fdim(x, y):
    return g.mpfr(0) if x <= y else x - y


def xlogy(x, y):
    return g.mpfr(0) if x == 0 and not g.is_nan(y) else x * g.log(y)


def atan2pi(y, x):
    angle = g.atan2(y, x) / g.const_pi()
    is_whole_eighths = abs(x) == abs(y) or not (g.is_regular(x) and g.is_regular(y))
    return g.rint(4 * angle) / 4 if is_whole_eighths else angle


# With COMPOSED_PRECISION, these round as the true value does, whatever the ratio of two float64.
COMPOSED = {function.__name__: function for function in (floor_divide, fdim, xlogy, atan2pi)}
COMPOSED_PRECISION = 2300
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]


def right_result(op, x, y, fmt, rounding="nearest"):
    if op in NATIVE:
        operands = g.mpfr(x, 53), g.mpfr(y, 53)
        with fmt.context(rounding):
            return float(NATIVE[op](*operands))
    if op in COMPOSED:
        with g.context(precision=COMPOSED_PRECISION):
            value = COMPOSED[op](g.mpfr(x), g.mpfr(y))
        is_number = g.is_regular(value)
        return (
            fmt.round(Fraction(*map(int, value.as_integer_ratio())), rounding)
            if is_number
            else float(value)
        )
    finite = math.isfinite(x) and math.isfinite(y)
    if op == "remainder" and finite and y and Fraction(x) % Fraction(y):
        return fmt.round(Fraction(x) % Fraction(y), rounding)
    if op == "logaddexp" and finite:
        with g.context(precision=400):
            excess = g.log1p(g.exp(-min(abs(g.mpfr(x) - y), 5000)))
        return fmt.round(
            Fraction(max(x, y)) + Fraction(*map(int, excess.as_integer_ratio())), rounding
        )
    with np.errstate(all="ignore"):
        if op == "nextafter" and x != y:
            return float(np.nextafter(np.array(x, fmt.dtype), np.array(y, fmt.dtype)))
        return getattr(np, op)(x, y).item()
