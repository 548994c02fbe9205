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
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]


def right_result(op, x, y, fmt, rounding="nearest"):
    if op in NATIVE:
        operands = g.mpfr(x, 53), g.mpfr(y, 53)
        with fmt.context(rounding):
            return float(NATIVE[op](*operands))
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
