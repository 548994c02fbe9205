"""The complex functions at infinities, NaNs and poles: C17's Annex G, G.5.1 and G.6.

Each gives None to leave an input to the expression, or else the two parts. A tuple in the place of
a part lists the values that are allowed. Most are written for one quadrant, as the annex has them.
"""

from collections.abc import Callable
from fractions import Fraction
from math import copysign, inf, isfinite, isnan, nan
from typing import Any, TypeAlias

import mpmath as mp

from fpcheck_ops.constants64 import PI

Special: TypeAlias = Callable[[float, float], Any]

_PI = Fraction(PI[0]) + Fraction(PI[1])
_ANY_ZERO, _ANY_INFINITY, _NANS = (0.0, -0.0), (inf, -inf), (nan, nan)


def _times(sign: float, part: Any) -> Any:
    if isinstance(part, tuple):
        return tuple(_times(sign, each) for each in part)
    return part if copysign(1, sign) > 0 else -part


def _conjugating(upper: Special) -> Special:
    """A function with f(conj z) = conj f(z), from its values in the upper half plane."""

    def special(x: float, y: float) -> Any:
        parts = upper(x, abs(y))
        return parts and (parts[0], _times(y, parts[1]))

    return special


def _odd(first_quadrant: Special) -> Special:
    def upper(x: float, y: float) -> Any:
        parts = first_quadrant(abs(x), y)
        return parts and (_times(x, parts[0]), parts[1])

    return _conjugating(upper)


def rotated(hyperbolic: Special) -> Special:
    """The circular function -i f(iz) of an odd hyperbolic one."""

    def special(x: float, y: float) -> Any:
        parts = hyperbolic(-y, x)
        return parts and (parts[1], _times(-1, parts[0]))

    return special


def _are_finite(*parts: float) -> bool:
    return all(map(isfinite, parts))


def _cis(size: float, y: float) -> tuple[float, float]:
    """size (cos y + i sin y), for a size that is 0 or infinite."""
    return copysign(size, mp.cos(y)), copysign(size, mp.sin(y)) if y else 0.0


def _angle(x: float, y: float) -> Any:
    """atan2(y, x) for y >= 0, where one is infinite or both are zero."""
    if isnan(x) or isnan(y):
        return nan
    if y == inf:
        return _PI / 2 if isfinite(x) else _PI / 4 if x > 0 else 3 * _PI / 4
    return _PI if copysign(1, x) < 0 else 0.0


@_conjugating
def exp(x: float, y: float) -> Any:
    if _are_finite(x, y):
        return None
    if abs(x) == inf and isfinite(y):
        return _cis(max(x, 0.0), y)
    if abs(x) == inf:
        return (_ANY_INFINITY, nan) if x > 0 else (_ANY_ZERO, _ANY_ZERO)
    return nan, 0.0 if y == 0 else nan


def expm1(x: float, y: float) -> Any:
    return (-1.0, _ANY_ZERO) if x == -inf else exp(x, y)


@_conjugating
def log(x: float, y: float) -> Any:
    if x == y == 0:
        return -inf, _angle(x, y)
    return None if _are_finite(x, y) else (inf, _angle(x, y)) if inf in (abs(x), y) else _NANS


def log1p(x: float, y: float) -> Any:
    return log(0.0, y) if (x, y) == (-1, 0) else None if _are_finite(x, y) else log(x, y)


@_conjugating
def sqrt(x: float, y: float) -> Any:
    if y == inf:
        return inf, inf
    if x == -inf:
        return (nan, _ANY_INFINITY) if isnan(y) else (0.0, inf)
    if x == inf:
        return inf, 0 * y
    return None if _are_finite(x, y) else _NANS


@_odd
def sinh(x: float, y: float) -> Any:
    if _are_finite(x, y):
        return None
    if x == inf:
        return _cis(inf, y) if isfinite(y) else (_ANY_INFINITY, nan)
    return _ANY_ZERO if x == 0 else nan, 0.0 if y == 0 else nan


def cosh(x: float, y: float) -> Any:
    if _are_finite(x, y):
        return None
    if abs(x) == inf and isfinite(y):
        real, imaginary = _cis(inf, abs(y))
        return real, _times(x, _times(y, imaginary))
    if abs(x) == inf:
        return inf if isnan(y) else _ANY_INFINITY, nan
    return nan, _ANY_ZERO if 0 in (x, y) else nan


def cos(x: float, y: float) -> Any:
    return cosh(-y, x)


@_odd
def tanh(x: float, y: float) -> Any:
    if _are_finite(x, y):
        return None
    if x == inf:
        return 1.0, _cis(0.0, 2 * mp.mpf(y))[1] if isfinite(y) else _ANY_ZERO
    # C11 has NaN where C17 keeps the zero.
    return (0.0, nan) if x == 0 else nan, 0.0 if y == 0 else nan


@_odd
def asinh(x: float, y: float) -> Any:
    if _are_finite(x, y):
        return None
    if inf in (x, y):
        return _ANY_INFINITY if isnan(x) else inf, _angle(x, y)
    return nan, 0.0 if y == 0 else nan


@_odd
def atanh(x: float, y: float) -> Any:
    if _are_finite(x, y):
        return (inf, 0.0) if (x, y) == (1, 0) else None
    if isnan(y):
        return 0.0 if x in (0, inf) else nan, nan
    if isnan(x):
        return (_ANY_ZERO, _PI / 2) if y == inf else _NANS
    return 0.0, _PI / 2


@_conjugating
def acos(x: float, y: float) -> Any:
    if _are_finite(x, y):
        return None
    if inf in (abs(x), y):
        return _angle(x, y), _ANY_INFINITY if isnan(y) else -inf
    return _PI / 2 if x == 0 else nan, nan


def acosh(x: float, y: float) -> Any:
    if x == 0 and isnan(y):
        return nan, (_PI / 2, -_PI / 2, nan)  # C11 has NaN, and C17 pi / 2.
    return None if _are_finite(x, y) else log(x, y)


# In arithmetic, the annex says only which results are infinities. Here `inf` stands for any value
# with an infinite part, `nan` for any other with a NaN, and `...` for whatever a target gives.


def _size(x: float, y: float) -> float:
    """0, 1, inf or NaN, by the kind of a complex number."""
    return inf if inf in (abs(x), abs(y)) else nan if isnan(x + y) else float(bool(x or y))


def _arithmetic(first: float, second: float, size: float) -> Any:
    if isnan(first + second) and inf in (first, second):
        return ...
    return (_ANY_ZERO, _ANY_ZERO) if size == 0 else None if size == 1 else size


def multiply(a: float, b: float, c: float, d: float) -> Any:
    first, second = _size(a, b), _size(c, d)
    return _arithmetic(first, second, first * second)


def divide(a: float, b: float, c: float, d: float) -> Any:
    first, second = _size(a, b), _size(c, d)
    if isnan(first) and not second:
        return ...
    return _arithmetic(first, second, first / second if second else first * inf)
