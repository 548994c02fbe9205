"""Finds the exact part of a piece.

Where an op hugs a simple function (1, x, x/3), millions of inputs lie a hair from a float or from
a midpoint. Holding that function exactly, and the remainder apart, tells which side they are on.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import mpmath

from fpcheck.reference.exact import Value

# The bits allowed in the coefficient of 1, x and x^2. Each product with a float32 fits a float64.
_COEFFICIENT_BITS = (25, 12, 5)
# Further off than this, a plain polynomial's own error (2^-46) is no trouble.
_NEAR = -36
_DIVISORS = range(3, 26, 2)


class Anchor(NamedTuple):
    constant: float = 0.0
    linear: float = 0.0
    quadratic: float = 0.0
    divisor: float = 1.0  # Other than 1 only with a linear term alone, as in mish's 3x/5.

    def __bool__(self) -> bool:
        return bool(self.constant or self.linear or self.quadratic)

    def at(self, x: Any) -> Any:
        """Exact for a float; with a divisor, to mpmath's current precision. For an array, rough."""
        if self.divisor != 1:
            return (mpmath.mpf(x) if isinstance(x, float) else x) * self.linear / self.divisor
        if not (self.linear or self.quadratic):
            return self.constant
        return self.constant + x * (self.linear + self.quadratic * x)


def find_anchor(ends: Sequence[tuple[float, Value]]) -> Anchor:
    """From the op's values near both ends of a piece. Call it at the working precision."""
    candidates = [affine] if (affine := _affine(ends)) else []
    for power, bits in enumerate(_COEFFICIENT_BITS):
        for x, value in ends:
            ratio = value / x**power
            if _is_near(ratio, coefficient := _shorten(ratio, bits), _NEAR):
                candidates.append(Anchor(**{Anchor._fields[power]: coefficient}))

    if not any(candidate.linear for candidate in candidates):
        candidates += _fractions([value / x for x, value in ends])[:1]

    def distance(anchor: Anchor) -> Value:
        return max(abs(value - anchor.at(x)) for x, value in ends)

    return min(candidates, key=distance, default=Anchor())


def _fractions(slopes: Sequence[Value]) -> list[Anchor]:
    """Anchors p x / q, with the smallest q first."""
    if not _is_near(slopes[0], slopes[1], _NEAR // 2):
        return []
    return [
        Anchor(linear=top, divisor=divisor)
        for divisor, slope in product(_DIVISORS, slopes)
        if _is_near(slope * divisor, top := _shorten(slope * divisor, _COEFFICIENT_BITS[1]), _NEAR)
    ]


def _affine(ends: Sequence[tuple[float, Value]]) -> Anchor | None:
    """a + b x, for ops such as x + 1, which put half their results exactly on a midpoint."""
    (x0, y0), (x1, y1) = ends
    slope = _shorten((y1 - y0) / (x1 - x0), _COEFFICIENT_BITS[1])
    anchor = Anchor(_shorten(y0 - slope * x0, _COEFFICIENT_BITS[0]), slope)
    if not (anchor.constant and slope and all(_is_near(y, anchor.at(x), -60) for x, y in ends)):
        return None
    # The sum is exact if its two terms' bits span at most 53 places.
    finest = min(_last_place(anchor.constant), _last_place(slope) + mpmath.mag(x0) - 24)
    return anchor if max(mpmath.mag(y0), mpmath.mag(y1)) - finest <= 52 else None


def _shorten(value: Value, bits: int) -> float:
    return float(mpmath.fadd(value, 0, prec=bits))


def _is_near(value: Value, target: float, exponent: int) -> bool:
    return bool(abs(value - target) <= mpmath.ldexp(abs(value), exponent))


def _last_place(value: float) -> int:
    return int(mpmath.mpf(value).man_exp[1])
