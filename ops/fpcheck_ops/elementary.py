"""Functions of one float64 for formulas to build on.

They use arithmetic alone, so they vectorise, run on a GPU, and owe nothing to a library under test.
Errors are counted in units of ROUNDOFF.
"""

from math import factorial, pi
from typing import Any

import numpy as np

ROUNDOFF = 2.0**-53
# The relative error of sinpi. Its terms' magnitudes sum to 2.3 times the result at most, and
# weighting each by the roundings that it meets gives under 12 units.
SINPI_ERROR = 16 * ROUNDOFF
# The relative error of log. Its series has 3.5 units, and adding e ln 2 can cancel one bit.
LOG_ERROR = 8 * ROUNDOFF

_LN2 = 0.6931471805599453
_EXPONENT, _FRACTION = 0x7FF << 52, (1 << 52) - 1
_ROOT_TWO = 2**0.5
_SHIFTER = 2.0**52  # From here up a float64 is an integer, held in the low bits of its pattern.

# Taylor's series, highest term first. On its range, each leaves out under 2^-54 of the value.
_SINPI = np.array([(-1) ** k * pi ** (2 * k + 1) / factorial(2 * k + 1) for k in range(10, -1, -1)])
_ATANH = np.array([2 / (2 * k + 1) for k in range(9, -1, -1)])
_EXPM1 = np.array([1 / factorial(k) for k in range(13, 0, -1)])
_ATAN_TAIL = np.array([(-1) ** k / (2 * k + 1) for k in range(21, 0, -1)])


def polynomial(coefficients: Any, t: float) -> float:
    total: float = coefficients[0]
    for k in range(1, len(coefficients)):
        total = total * t + coefficients[k]
    return total


def bits_of(x: float) -> int:
    return np.float64(x).view(np.int64)  # type: ignore[return-value]


def _value(bits: int) -> float:
    return np.int64(bits).view(np.float64)


def binade(x: float) -> float:
    """The largest power of two that is at most |x|; 0 for a subnormal float64."""
    return _value(bits_of(x) & _EXPONENT)


def power_of_two(exponent: int) -> float:
    """2^exponent, for exponents from -1022 to 1023."""
    return _value((exponent + 1023) << 52)


def split(x: float) -> tuple[float, int]:
    """m and e, where |x| is 2^e m and 1 <= m < 2. For 0, inf or NaN, m is still in that range."""
    is_subnormal = abs(x) < 2.0**-1022
    bits = bits_of(abs(x) * (2.0**64 if is_subnormal else 1.0))
    fraction = _value((bits & _FRACTION) | bits_of(1.0))
    return fraction, (bits >> 52) - (1023 + 64 if is_subnormal else 1023)


def is_short(x: float) -> bool:
    """Whether x has at most 26 significant bits, so that its product with another such is exact."""
    return bits_of(x) & ((1 << 27) - 1) == 0


def sinpi(r: float) -> float:
    """sin(pi r), for |r| <= 1/2."""
    return r * polynomial(_SINPI, r * r)


def cospi(r: float) -> float:
    return sinpi(0.5 - abs(r))


def half_turns(x: float) -> tuple[float, float]:
    """r and (-1)^n for x = n + r, with n the nearest integer. Every step is exact."""
    whole = np.rint(x)
    half = whole * 0.5
    return x - whole, 1 - 4 * abs(half - np.rint(half))


def log_ratio(s: float) -> float:
    """log((1 + s) / (1 - s)), for |s| <= 0.172."""
    return s * polynomial(_ATANH, s * s)


def log(x: float) -> float:
    """The natural logarithm of a positive, normal x."""
    field = bits_of(x * _ROOT_TWO) >> 52
    fraction = _value(bits_of(x) - ((field - 1023) << 52))  # From 2^-1/2 to 2^1/2.
    exponent = _value(bits_of(_SHIFTER) | field) - (_SHIFTER + 1023)
    return exponent * _LN2 + log_ratio((fraction - 1) / (fraction + 1))


def exp_parts(t: float) -> tuple[float, float]:
    """exp(t) as the sum of a power of two and the rest, for |t| < 700.

    The rest is off by 4 units of itself and, from the reduction, 3 |t| units of the whole.
    """
    k = np.rint(t * (1 / _LN2))
    power, r = _value(bits_of(k + (_SHIFTER + 1023)) << 52), t - k * _LN2
    return power, power * r * polynomial(_EXPM1, r)


def atan_tail(t: float) -> float:
    """atan(t) - t to 6 units, for |t| <= tan(pi / 8)."""
    return t * (t * t) * polynomial(_ATAN_TAIL, t * t)
