"""Finds a piece's anchor: a simple function, held exactly, to which a remainder is added.

Where an op is very close to 1, x or x/3, millions of its values are very close to a float or to a
rounding midpoint. The sign of the remainder then tells which way each of them rounds.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import mpmath

from fpcheck.reference.exact import Value

# The bits allowed in the coefficient of 1, x and x^2. Each product with a float32 fits a float64.
_COEFFICIENT_BITS = (25, 12, 5)
# An anchor is within 2^_NEAR of the op. Further off, a plain polynomial's error (2^-46) will do.
_NEAR = -36
_DIVISORS = range(3, 26, 2)


class Anchor(NamedTuple):
    """The function (constant + linear x + quadratic x^2) / divisor. It is false if it is zero."""

    constant: float = 0.0
    linear: float = 0.0
    quadratic: float = 0.0
    divisor: float = 1.0  # Other than 1 only with a linear term alone, as in mish's 3x/5.

    def __bool__(self) -> bool:
        return bool(self.constant or self.linear or self.quadratic)

    def at(self, x: Any) -> Any:
        """The value at x. At one float it is exact or, with a divisor, at mpmath's precision."""
        if self.divisor != 1:
            return (mpmath.mpf(x) if isinstance(x, float) else x) * self.linear / self.divisor
        if not (self.linear or self.quadratic):
            return self.constant
        return self.constant + x * (self.linear + self.quadratic * x)


def find_anchor(ends: Sequence[tuple[float, Value]]) -> Anchor:
    """The anchor nearest to two (x, value) pairs, or zero. Call it at the working precision."""
    affine = _affine_anchor(ends)
    candidates = [affine] if affine else []
    for power, bits in enumerate(_COEFFICIENT_BITS):
        for x, value in ends:
            ratio = value / x**power
            coefficient = _round_to_bits(ratio, bits)
            if _is_near(ratio, coefficient, _NEAR):
                candidates.append(Anchor(**{Anchor._fields[power]: coefficient}))

    has_linear = any(candidate.linear for candidate in candidates)
    if not has_linear and (fraction := _fraction_anchor([value / x for x, value in ends])):
        candidates.append(fraction)

    def distance(anchor: Anchor) -> Value:
        return max(abs(value - anchor.at(x)) for x, value in ends)

    return min(candidates, key=distance, default=Anchor())


def _fraction_anchor(slopes: Sequence[Value]) -> Anchor | None:
    """The anchor p x / q with the smallest odd q that is near one of two slopes, if they agree."""
    if _is_near(slopes[0], slopes[1], _NEAR // 2):
        for divisor, slope in product(_DIVISORS, slopes):
            numerator = _round_to_bits(slope * divisor, _COEFFICIENT_BITS[1])
            if _is_near(slope * divisor, numerator, _NEAR):
                return Anchor(linear=numerator, divisor=divisor)
    return None


def _affine_anchor(ends: Sequence[tuple[float, Value]]) -> Anchor | None:
    """The anchor a + b x, if one fits. Ops such as x + 1 put many results exactly on a midpoint."""
    (x0, y0), (x1, y1) = ends
    slope = _round_to_bits((y1 - y0) / (x1 - x0), _COEFFICIENT_BITS[1])
    anchor = Anchor(_round_to_bits(y0 - slope * x0, _COEFFICIENT_BITS[0]), slope)
    if not (anchor.constant and slope and all(_is_near(y, anchor.at(x), -60) for x, y in ends)):
        return None
    # The sum is exact if its two terms' bits span at most 53 places.
    finest = min(_lowest_bit(anchor.constant), _lowest_bit(slope) + mpmath.mag(x0) - 24)
    return anchor if max(mpmath.mag(y0), mpmath.mag(y1)) - finest <= 52 else None


def _round_to_bits(value: Value, bits: int) -> float:
    return float(mpmath.fadd(value, 0, prec=bits))


def _is_near(value: Value, target: float, exponent: int) -> bool:
    return bool(abs(value - target) <= mpmath.ldexp(abs(value), exponent))


def _lowest_bit(value: float) -> int:
    """The binary exponent of the lowest bit that is set."""
    return int(mpmath.mpf(value).man_exp[1])
