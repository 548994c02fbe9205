"""The ops of `powers` for float64 arguments. That module adds signs and special cases.

In the comments, u is ROUNDOFF.
"""

from math import copysign

import numpy as np

from fpcheck import double_double as dd
from fpcheck_ops.common import Estimate64
from fpcheck_ops.constants64 import INVERSE_LN2, INVERSE_PI, PI
from fpcheck_ops.elementary import ROUNDOFF, power_of_two, split
from fpcheck_ops.elementary64 import LOG_PARTS_ERROR, atan_of_ratio, exp2, log, log_parts, times

# A smaller argument that is more binades than this below the larger is moved up to there. That
# changes a remainder under 2^-190 of its anchor, or else the value by under 2^-99.
_WIDEST_GAP = 100
_OUT_OF_RANGE = 1200.0  # A binary exponent beyond which, either way, all values are alike.


def power_of_size(x: float, y: float) -> Estimate64:
    """|x|^y, for finite arguments that are not zero, and |x| other than 1."""
    # Beyond these limits the value is out of range, or within 2^-189 of 1.
    y = copysign(min(max(abs(y), 2.0**-200), 2.0**64), y)
    exponent, logarithm = log_parts(x)
    # The value is 2^(y exponent + part). The first term is exact, and so are whole powers of 2.
    high, low = dd.two_product(y, exponent)
    whole = np.rint(high)
    leftover = dd.two_sum(high - whole, low)
    part = dd.multiply(dd.multiply((y, 0.0), INVERSE_LN2), logarithm)
    value, bound, binades = exp2(dd.add(leftover, part))
    bound += value[0] * (LOG_PARTS_ERROR * abs(part[0]) + 2.0**-102 * abs(leftover[0]))
    if y == 1 or y == 2:  # These are often floats or ties, so they must be exact.
        fraction, binades = split(x)
        value = dd.two_product(fraction, fraction if y == 2 else 1.0)
        return value[0], value[1], 0.0, y * binades
    if not abs(high + part[0]) < _OUT_OF_RANGE:
        return 1.0, 0.0, 0.0, copysign(_OUT_OF_RANGE, high + part[0])
    return value[0], value[1], bound, whole + binades


def _scaled_together(small: float, large: float) -> tuple[float, float, int, int]:
    """Both over 2^e, where large is then from 1 to 2; e; and how far small was moved up."""
    (a, a_exponent), (b, b_exponent) = split(small), split(large)
    gap = min(b_exponent - a_exponent, _WIDEST_GAP)
    scaled = a * power_of_two(-gap) if small > 0 else 0.0
    return min(b, scaled), b, b_exponent, b_exponent - a_exponent - gap


def hypot(small: float, large: float) -> Estimate64:
    """The hypotenuse, for finite sides with 0 <= small <= large and large > 0."""
    small, large, exponent, _ = _scaled_together(small, large)
    large_square, small_square = dd.two_product(large, large), dd.two_product(small, small)
    total, carry = dd.two_sum(large_square[0], small_square[0])
    root = np.sqrt(total)
    # These sum to the root's residual. The first is 0 if the root is `large`; both, if it is short.
    first, second = dd.fma(-root, root, total) + large_square[1], carry + small_square[1]
    rest = (first + second) / (2 * root)
    # Three roundings give 1.5 u of the two, and Newton's step leaves out under rest^2 / 2.
    return root, rest, 2 * ROUNDOFF * (abs(first) + abs(second)) + rest * rest, float(exponent)


def angle_of_sides(eighths: float, turn: float, small: float, large: float) -> Estimate64:
    """eighths pi / 4 + turn atan(small / large), for 0, 2 or 4 eighths, and a turn of 1 or -1."""
    small, large, _, moved = _scaled_together(small, large)
    high, low, bound = atan_of_ratio(small, large)
    if eighths == 0:
        return high, low, bound, -float(moved) if small > 0 else 0.0
    high, low = dd.add(times(eighths / 4, PI), times(turn, (high, low)))
    return high, low, bound + 2.0**-97, 0.0


def half_turns_of_sides(eighths: float, turn: float, small: float, large: float) -> Estimate64:
    """`angle_of_sides` over pi. It is exact on the axes and the diagonals."""
    small, large, _, moved = _scaled_together(small, large)
    high, low, bound = atan_of_ratio(small, large)
    high, low = dd.multiply((high, low), INVERSE_PI)
    bound = bound / 3 + 2.0**-100 * high
    if small == large or small == 0:
        return eighths / 4 + turn * (small / large) / 4, 0.0, 0.0, 0.0
    if eighths == 0:
        return high, low, bound, -float(moved)
    # The anchor is a float, so an angle that was moved up goes back until only its sign matters.
    scale = power_of_two(-min(moved, _WIDEST_GAP))
    high, low = dd.add((eighths / 4, 0.0), times(turn * scale, (high, low)))
    return high, low, bound * scale + 2 * ROUNDOFF * abs(low), 0.0


def times_log(x: float, y: float) -> Estimate64:
    """x log(y), for finite arguments that are not zero."""
    fraction, exponent = split(x)
    # Where y is scaled, its logarithm is over 1/3, so LOG_ERROR is under LOG_PARTS_ERROR of it.
    high, low = dd.multiply((copysign(fraction, x), 0.0), log((y, 0.0)))
    return high, low, 2 * LOG_PARTS_ERROR * abs(high), float(exponent)


def log_of_sum(small: float, large: float) -> Estimate64:
    """log(exp(small) + exp(large)), for finite arguments with small <= large."""
    gap = dd.two_sum(small, -large)
    if not gap[0] > -900:  # exp(-900) is under 2^-220 of the least float.
        gap = -900.0, 0.0
    fraction, _, binades = exp2(dd.multiply(gap, INVERSE_LN2))
    # Beside a small anchor a tiny excess still counts, so both are scaled up.
    shift = 600 if abs(large) < 1 else 0
    # The excess is log(1 + v). Below 2^-800, only the sign of v or of the excess matters.
    v = times(power_of_two(max(binades, -800)), fraction)
    if binades < -27:  # The series: its rounding is off by 2 u v, or 2^-79 at most.
        scaled = times(power_of_two(max(binades + shift, -800)), fraction)
        excess = scaled[0], scaled[1] - scaled[0] * v[0] * (0.5 - v[0] * (1 / 3))
        bound = 2.0**-77 * excess[0]
    else:  # exp2 gives 2^-81.4 and the logarithm 2^-83.4. Rounding 1 + v gives 5 u^2.
        excess = times(power_of_two(shift), log(dd.add((1.0, 0.0), v)))
        bound = 2.0**-81 * excess[0] + 2.0**-102 * power_of_two(shift)
    high, low = dd.add((large * power_of_two(shift), 0.0), excess)
    return high, low, bound + 2 * ROUNDOFF * abs(low), -float(shift)
