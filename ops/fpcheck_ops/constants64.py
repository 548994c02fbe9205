"""Constants and tables as double-doubles, each within 2^-106 of its value.

Every run imports them, so they are computed in integers, which is many times quicker than mpmath.
"""

from collections.abc import Iterable
from itertools import accumulate
from math import factorial, isqrt
from typing import TypeAlias

import numpy as np

DoubleDouble: TypeAlias = tuple[float, float]

_ONE = 1 << 140  # The fixed-point unit. No sum below loses more than 2^13 of its last places.


def ratio(numerator: int, denominator: int = _ONE) -> DoubleDouble:
    """The quotient of two integers."""
    high = numerator / denominator
    top, bottom = high.as_integer_ratio()
    return high, (numerator * bottom - top * denominator) / (denominator * bottom)


def _arctangent(numerator: int, denominator: int, hyperbolic: bool = False) -> int:
    """atan or atanh of a fraction below 1, in fixed point, by Taylor's series."""
    power, total, k = _ONE * numerator // denominator, 0, 1
    top, bottom = numerator * numerator, denominator * denominator
    while power:
        total += power // k if hyperbolic or k % 4 == 1 else -(power // k)
        power, k = power * top // bottom, k + 2
    return total


def _log_step(j: int) -> int:
    """log((j + 1) / j), in fixed point."""
    return 2 * _arctangent(1, 2 * j + 1, hyperbolic=True)


def _powers_of_root_of_two(count: int) -> Iterable[int]:
    """2^(j / count) for j below count, which is a power of two, in fixed point."""
    root = 2 * _ONE
    for _ in range(count.bit_length() - 1):
        root = isqrt(root * _ONE)
    return accumulate([root] * (count - 1), lambda a, b: a * b // _ONE, initial=_ONE)


# LOGS[j - LOG_FIRST] is log(LOG_STEPS / j), for ratios from 2^1/2 down to 2^-1/2.
LOG_STEPS, LOG_FIRST, _LOG_LAST = 512, 362, 724
_LOG_SUMS = [*accumulate(map(_log_step, range(LOG_FIRST, _LOG_LAST)), initial=0)]
LOGS = np.array([ratio(_LOG_SUMS[LOG_STEPS - LOG_FIRST] - total) for total in _LOG_SUMS])

# POWERS[j] is 2^(j / POWER_STEPS).
POWER_STEPS = 256
POWERS = np.array([*map(ratio, _powers_of_root_of_two(POWER_STEPS))])

# ANGLES[j] is atan(j / ANGLE_STEPS). The tangent's addition rule gives each step.
ANGLE_STEPS = 64
_ANGLE_GAPS = [_arctangent(ANGLE_STEPS, ANGLE_STEPS**2 + j * (j + 1)) for j in range(ANGLE_STEPS)]
ANGLES = np.array([*map(ratio, accumulate(_ANGLE_GAPS, initial=0))])

_PI, _LN2 = 4 * sum(_ANGLE_GAPS), _log_step(1)
PI, INVERSE_PI = ratio(_PI), ratio(_ONE, _PI)
LN2, INVERSE_LN2 = ratio(_LN2), ratio(_ONE, _LN2)
THIRD = ratio(1, 3)
HALF_LOG_HALF_PI = ratio(_arctangent(_PI - 2 * _ONE, _PI + 2 * _ONE, hyperbolic=True))

# (cos(pi s) - 1) / s^2 and (sinc(s) - 1) / s^2 as series in s^2, highest term first.
COSPI_SERIES, SINC_SERIES = (
    np.array([ratio((-_PI * _PI) ** k, _ONE ** (2 * k) * factorial(2 * k + odd)) for k in terms])
    for odd, terms in enumerate(2 * [range(13, 0, -1)])
)
