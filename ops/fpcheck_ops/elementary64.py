"""Functions in double-double arithmetic, for the formulas of float64 arguments to build on.

Like those in `elementary`, they vectorise and owe nothing to a library under test. A table's index
is in range for any argument, so a formula may call them first and sort out its special cases after.
In the comments, u is ROUNDOFF.
"""

from math import factorial, sqrt
from typing import Any

import numpy as np

from fpcheck import double_double as dd
from fpcheck_ops.common import Estimate
from fpcheck_ops.constants64 import (
    ANGLE_STEPS,
    ANGLES,
    COSPI_SERIES,
    LN2,
    LOG_FIRST,
    LOG_STEPS,
    LOGS,
    PI,
    POWER_STEPS,
    POWERS,
    SINC_SERIES,
    THIRD,
    DoubleDouble,
)
from fpcheck_ops.elementary import ROUNDOFF, bits_of, polynomial, split

# The relative error of the logarithm from log_parts. With |r| < 2^-9.49, the terms in float64 are
# off by 2^-55 r^4, and |r| is at most 1.002 times the logarithm: 2^-83.4 in all.
LOG_PARTS_ERROR = 2.0**-82
# The absolute error of log. The series has 2^-92.9, and adding up to 1074 ln 2 has under 2^-93.
LOG_ERROR = 2.0**-91
# The relative error of sinpi and cospi. Their terms from the seventh on are in float64. Those come
# to 2^-40.7 of the value, and are off by 3 u; what the series leave out is under 2^-107.
SINPI_ERROR = 2.0**-91

_ROOT_TWO = sqrt(2)
_SHIFTER = 1.5 * 2.0**52  # Adding it rounds to an integer, held in the low bits of the pattern.
_LONG_SINPI_TERMS = 6

# The terms of Taylor's series that float64 is enough for, highest first.
_LOG_TAIL = np.array([(-1) ** (k + 1) / k for k in range(9, 3, -1)])
_EXP_TAIL = np.array([1 / factorial(k) for k in range(7, 2, -1)])
_ATAN_TAIL = np.array([(-1) ** k / (2 * k + 1) for k in range(6, 1, -1)])


def times(factor: float, a: DoubleDouble) -> DoubleDouble:
    """factor a, where the products are exact: for a factor of 0, or a signed power of two."""
    return factor * a[0], factor * a[1]


def _row(table: Any, index: int) -> DoubleDouble:
    place = np.uint64(index)  # Numba would test a signed index for counting from the end.
    return table[place, 0], table[place, 1]


def series(coefficients: Any, long_terms: int, t: DoubleDouble) -> DoubleDouble:
    """A polynomial, highest term first. Only the last `long_terms` are summed in double-double."""
    return _either_series(True, coefficients, coefficients, long_terms, t)


def _either_series(
    is_first: bool, first: Any, second: Any, long_terms: int, t: DoubleDouble
) -> DoubleDouble:
    """One of two polynomials, at the cost of one: a vector's lanes choose their coefficients."""
    short_terms, tail = len(first) - long_terms, 0.0
    for k in range(short_terms):
        tail = dd.fma(tail, t[0], _either(is_first, first[k, 0], second[k, 0]))
    total = tail, 0.0
    for k in range(short_terms, len(first)):
        high = _either(is_first, first[k, 0], second[k, 0])
        low = _either(is_first, first[k, 1], second[k, 1])
        total = dd.horner_step(total, t[0], high, dd.fma(total[0], t[1], low))
    return total


def _either(is_first: bool, first: float, second: float) -> float:
    return first if is_first else second


def log_parts(x: float) -> tuple[float, DoubleDouble]:
    """e and log(m), where |x| is 2^e m and m is from 2^-1/2 to 2^1/2. x is finite and not zero."""
    fraction, exponent = split(x)
    if fraction > _ROOT_TWO:
        fraction, exponent = fraction / 2, exponent + 1
    j = np.rint(LOG_STEPS / fraction)
    r = dd.fma(fraction, j / LOG_STEPS, -1.0)  # Exact: it is a multiple of 2^-62 below 2^-9.
    total = dd.horner_step((polynomial(_LOG_TAIL, r), 0.0), r, THIRD[0], THIRD[1])
    total = dd.horner_step(dd.horner_step(total, r, -0.5, 0.0), r, 1.0, 0.0)
    high, low = _row(LOGS, int(j) - LOG_FIRST)
    return float(exponent), dd.horner_step(total, r, high, low)


def log(x: DoubleDouble) -> DoubleDouble:
    """The natural logarithm of |x|. The low part of x must be under a few ULPs of its high part."""
    exponent, (high, low) = log_parts(x[0])
    return dd.horner_step(LN2, exponent, high, low + x[1] / x[0])


def exp2(t: DoubleDouble) -> tuple[DoubleDouble, float, int]:
    """m, a bound on its error, and e, where 2^t is 2^e m and m is from 0.99 to 2. |t| < 2^20.

    The bound is under 2^-81.4 m. Near a whole t it shrinks with m - 1, and at one it is 0.
    """
    shifted = dd.fma(t[0], float(POWER_STEPS), _SHIFTER)
    steps = bits_of(shifted) - bits_of(_SHIFTER)
    s = dd.multiply(dd.two_sum(t[0] - (shifted - _SHIFTER) / POWER_STEPS, t[1]), LN2)
    # With |s| < 2^-9.5, the terms in float64 are off by 2^-55.2 s^2, or 2^-74.2, of exp(s) - 1.
    total = dd.horner_step((polynomial(_EXP_TAIL, s[0]), 0.0), s[0], 0.5, s[1] * (1 / 6))
    total = dd.horner_step(total, s[0], 1.0, s[1] * total[0])
    j = steps & (POWER_STEPS - 1)
    power = _row(POWERS, j)
    rest = dd.multiply(dd.multiply(power, s), total)
    high, carry = dd.two_sum(power[0], rest[0])
    low, lost = dd.two_sum(carry, rest[1] + power[1])
    bound = 2.0**-72 * abs(rest[0]) + 1.001 * abs(lost) + (2.0**-102 if j else 0.0)
    return (high, low), bound, steps // POWER_STEPS


def times_cospi_or_sinc(factor: DoubleDouble, s: float, is_cosine: bool) -> Estimate:
    """factor cos(pi s) or factor sinc(s), for |s| <= 1/4. The factor may be off by 2^-100."""
    square = dd.two_product(s, s)
    total = _either_series(is_cosine, COSPI_SERIES, SINC_SERIES, _LONG_SINPI_TERMS, square)
    rest = dd.multiply(dd.multiply(factor, square), total)
    high, low = dd.add(factor, rest)
    bound = SINPI_ERROR * abs(high)
    if factor[0] == 1 and factor[1] == 0:  # Only the rest is inexact: by u, where it is rounded.
        bound = min(bound, 2 * ROUNDOFF * abs(rest[0]))
    return high, low, bound


def _cospi_or_sinpi(s: float, is_cosine: bool) -> Estimate:
    factor = (1.0, 0.0) if is_cosine else dd.multiply(PI, (s, 0.0))
    return times_cospi_or_sinc(factor, s, is_cosine)


def sinpi(r: float) -> Estimate:
    """sin(pi r), for r = 0 and from 2^-900 to 1/2."""
    return _cospi_or_sinpi(min(r, 0.5 - r), r > 0.25)


def cospi(r: float) -> Estimate:
    """cos(pi r), for r = 0 and from 2^-400 to 1/2."""
    return _cospi_or_sinpi(min(r, 0.5 - r), r <= 0.25)


def tanpi(r: float, inverted: bool) -> DoubleDouble:
    """tan(pi r) or its reciprocal, to 2 SINPI_ERROR, for r from 2^-900 to below 1/2."""
    s = min(r, 0.5 - r)
    sine, cosine = _cospi_or_sinpi(s, False)[:2], _cospi_or_sinpi(s, True)[:2]
    top, bottom = (cosine, sine) if (r > 0.25) != inverted else (sine, cosine)
    return dd.divide(top, bottom)


def atan_of_ratio(small: float, large: float) -> Estimate:
    """atan(small / large), where large is from 1 to 2, and small is 0 or from 2^-200 to large."""
    j = np.rint(small / large * ANGLE_STEPS)
    c = j / ANGLE_STEPS
    # The angle is atan(c) + atan(t), with |t| <= 2^-7. As c has 7 bits, the numerator is exact.
    top, bottom = dd.fma(-c, large, small), dd.fma(c, small, large)
    quotient, bottom_low = top / bottom, dd.fma(c, small, large - bottom)
    t = quotient, dd.fma(-quotient, bottom_low, dd.fma(-quotient, bottom, top)) / bottom
    square = dd.multiply(t, t)
    # The terms in float64 are off by 4 u of t^2 / 5, which is 2^-65.7 of the tail, atan(t) - t.
    total = dd.horner_step(
        (polynomial(_ATAN_TAIL, square[0]), 0.0), square[0], -THIRD[0], -THIRD[1]
    )
    tail = dd.multiply(dd.multiply(t, square), total)
    high, low = dd.add(dd.add(_row(ANGLES, int(j)), t), tail)
    # Where c is 0 and t is exact, the bound is relative to the tail alone.
    return (
        high,
        low,
        2.0**-64 * abs(tail[0]) + 3 * ROUNDOFF * (abs(t[1]) + abs(low)) + 2.0**-101 * c,
    )
