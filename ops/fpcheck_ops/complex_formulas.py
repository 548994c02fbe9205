"""The complex functions in float64, for parts of up to 24 bits. Each part is good in its own ULP.

No float32 overflows here, nor does a product of a few. The inverse functions follow Kahan's "Branch
cuts for complex elementary functions", whose formulas cancel nowhere. Below, u is ROUNDOFF.
"""

from collections.abc import Callable
from math import copysign, inf
from typing import TypeAlias

import numpy as np

from fpcheck import double_double as dd
from fpcheck_ops import powers
from fpcheck_ops.circular import sin_cos
from fpcheck_ops.common import Estimate, op_named
from fpcheck_ops.elementary import ROUNDOFF, binade, exp_parts, log_ratio
from fpcheck_ops.elementary import log as real_log

Parts: TypeAlias = tuple[Estimate, Estimate]
Formula: TypeAlias = Callable[[float, float], Parts]

# The relative error of a part. The longest formula, tanh's, has four sines of 20 u each, and four
# hyperbolic factors of under 40 u. Each exponential adds 3 |x| u, and tanh's have 8 times that.
_ERROR, _GROWTH = 256 * ROUNDOFF, 16 * ROUNDOFF
_LOG_ERROR = 16 * ROUNDOFF  # Of a real logarithm: its own 8 u, and 3 for each unit in its argument.
_LONG_ERROR = 2.0**-96  # Of five steps in double-double.
_BEYOND_RANGE = 400.0  # Times any float32 that is not zero, exp of this is out of range.
_FLAT = 80.0  # From here on, tanh is 1 + 0i to within 2^-228.
_atan2_formula = op_named("atan2", powers.OPS).formula


def _parts(real: float, imaginary: float, is_valid: bool, exponent: float = 0.0) -> Parts:
    """Two parts with their bounds. `exponent` is the argument of any exponential in them."""
    error = _ERROR + _GROWTH * abs(exponent)
    re_bound, im_bound = abs(real) * error, abs(imaginary) * error
    return (real, 0.0, re_bound if is_valid else inf), (imaginary, 0.0, im_bound)


def _are_finite(x: float, y: float) -> bool:
    return abs(x) + abs(y) < inf


def _exp_and_expm1(x: float) -> tuple[float, float]:
    power, rest = exp_parts(x)
    return power + rest, (power - 1) + rest


def _sinh_cosh(x: float) -> tuple[float, float]:
    whole, less_one = _exp_and_expm1(abs(x))
    return copysign(0.5 * (less_one + less_one / whole), x), 0.5 * (whole + 1 / whole)


def _log1p(excess: float, total: float) -> float:
    """log(total), where total is 1 + excess. Each has a small relative error."""
    near, far = log_ratio(excess / (2 + excess)), real_log(total)
    return near if -0.29 < excess < 0.41 else far


def _asinh(v: float) -> float:
    excess = abs(v) + v * v / (1 + np.sqrt(1 + v * v))
    return copysign(_log1p(excess, 1 + excess), v)


def _atan2(y: float, x: float) -> float:
    anchor, remainder, _ = _atan2_formula(y, x)  # type: ignore[misc]
    return copysign(anchor + remainder, y)


def _beyond_unit_circle(x: float, y: float) -> float:
    """x^2 + y^2 - 1. Where it cancels, the first difference is exact."""
    large, small = max(abs(x), abs(y)), min(abs(x), abs(y))
    return (large * large - 1) + small * small


def _root(x: float, y: float) -> tuple[float, float]:
    larger = np.sqrt(0.5 * (np.sqrt(x * x + y * y) + abs(x)))
    smaller = abs(y) / (2 * larger) if larger else 0.0
    return (smaller, copysign(larger, y)) if x < 0 else (larger, copysign(smaller, y))


def _clamped(x: float, most: float = _BEYOND_RANGE) -> float:
    return min(max(x, -most), most)


def exp(x: float, y: float) -> Parts:
    size, (sine, cosine) = _exp_and_expm1(_clamped(x))[0], sin_cos(y)
    return _parts(size * cosine, size * sine, _are_finite(x, y), _clamped(x))


def expm1(x: float, y: float) -> Parts:
    (size, less_one), (sine, cosine) = _exp_and_expm1(_clamped(x)), sin_cos(y)
    first, half_sine = less_one * cosine, sin_cos(y / 2)[0]
    second = 2 * half_sine * half_sine
    # The two terms may cancel. Each has half the usual error at most.
    bound = (abs(first) + second) * (_ERROR + _GROWTH * max(_clamped(x), 0.0)) / 2
    imaginary = _parts(0.0, size * sine, True, _clamped(x))[1]
    return (first - second, 0.0, bound if _are_finite(x, y) else inf), imaginary


def log(x: float, y: float) -> Parts:
    total = x * x + y * y
    real = 0.5 * _log1p(_beyond_unit_circle(x, y), total)
    # The bound is tight, because the logarithm of a float beside 1 is all but a tie.
    bound = abs(real) * _LOG_ERROR if 0 < total < inf else inf
    return (real, 0.0, bound), _parts(0.0, _atan2(y, x), True)[1]


def log1p(x: float, y: float) -> Parts:
    # Each of the three terms is exact, and so is the sum in parentheses where it cancels.
    high, low = dd.two_sum(x * x, 2 * x)
    excess, total = (high + y * y) + low, (1 + x) * (1 + x) + y * y
    return _parts(0.5 * _log1p(excess, total), _atan2(y, 1 + x), 0 < total < inf)


def _long_root(a: dd.DoubleDouble) -> dd.DoubleDouble:
    root = np.sqrt(a[0])
    return root, (dd.fma(-root, root, a[0]) + a[1]) / (2 * root)


def sqrt(x: float, y: float) -> Parts:
    """The root in double-double, as that of a float just under a power of 4 is all but a tie."""
    high, low = dd.add(_long_root(dd.two_sum(x * x, y * y)), (abs(x), 0.0))
    larger = _long_root((0.5 * high, 0.5 * low))
    smaller, sign = dd.divide((0.5 * abs(y), 0.0), larger), copysign(1.0, y)
    real, imaginary = (smaller, larger) if x < 0 else (larger, smaller)
    bound = real[0] * _LONG_ERROR if 0 < abs(x) + abs(y) < inf else inf
    return (real[0], real[1], bound), (
        sign * imaginary[0],
        sign * imaginary[1],
        imaginary[0] * _LONG_ERROR,
    )


def sinh(x: float, y: float) -> Parts:
    (odd, even), (sine, cosine) = _sinh_cosh(_clamped(x)), sin_cos(y)
    return _parts(odd * cosine, even * sine, _are_finite(x, y), _clamped(x))


def cosh(x: float, y: float) -> Parts:
    (odd, even), (sine, cosine) = _sinh_cosh(_clamped(x)), sin_cos(y)
    return _parts(even * cosine, odd * sine, _are_finite(x, y), _clamped(x))


def cos(x: float, y: float) -> Parts:
    return cosh(-y, x)


def tanh(x: float, y: float) -> Parts:
    held = _clamped(x, _FLAT)
    (odd, even), (sine, cosine) = _sinh_cosh(held), sin_cos(y)
    scale = 1 / (odd * odd + cosine * cosine)
    return _parts(odd * even * scale, sine * cosine * scale, _are_finite(x, y), held)


def asin(x: float, y: float) -> Parts:
    (a, b), (c, d) = _root(1 - x, -y), _root(1 + x, y)
    imaginary = copysign(_asinh(a * d - b * c), y)
    return _parts(_atan2(x, abs(a * c - b * d)), imaginary, _are_finite(x, y))


def acos(x: float, y: float) -> Parts:
    (a, b), (c, d) = _root(1 - x, -y), _root(1 + x, y)
    return _parts(2 * _atan2(a, c), copysign(_asinh(a * d - b * c), -y), _are_finite(x, y))


def acosh(x: float, y: float) -> Parts:
    (angle, _, angle_bound), (size, _, size_bound) = acos(x, y)
    return (abs(size), 0.0, size_bound), (copysign(angle, y), 0.0, angle_bound)


def atanh(x: float, y: float) -> Parts:
    distance = (1 - abs(x)) * (1 - abs(x)) + y * y
    excess = 4 * abs(x) / distance
    real = copysign(0.25 * _log1p(excess, 1 + excess), x)
    return _parts(real, 0.5 * _atan2(2 * y, 0.0 - _beyond_unit_circle(x, y)), 0 < distance < inf)


def rotated(odd: Formula) -> Formula:
    """The function -i f(iz) of an odd one: sin of sinh, or asinh of asin."""

    def formula(x: float, y: float) -> Parts:
        (anchor, remainder, bound), imaginary = odd(-y, x)
        return imaginary, (-anchor, remainder, bound)

    return formula


def multiply(a: float, b: float, c: float, d: float) -> Parts:
    bound = 0.0 if _are_finite(a, b) and _are_finite(c, d) else inf
    return (a * c, -b * d, bound), (a * d, b * c, bound)


def square(x: float, y: float) -> Parts:
    return multiply(x, y, x, y)


def reciprocal(x: float, y: float) -> Parts:
    return divide(1.0, 0.0, x, y)


def divide(a: float, b: float, c: float, d: float) -> Parts:
    norm = c * c + d * d
    real, imaginary = (a * c + b * d) / norm, (b * c - a * d) / norm
    # Each sum of exact products is rounded once. Dividing by a power of two is exact.
    is_exact = c * d == 0 and norm == binade(norm)
    error = 0.0 if is_exact else 4 * ROUNDOFF
    is_valid = _are_finite(a, b) and 0 < norm < inf
    return (real, 0.0, abs(real) * error if is_valid else inf), (
        imaginary,
        0.0,
        abs(imaginary) * error,
    )
