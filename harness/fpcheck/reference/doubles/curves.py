"""Polynomials in double-double through an op's values at Chebyshev nodes."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import mpmath
import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from fpcheck.kernels.records import DOUBLE_TERMS, LONG_STRIDE, LONG_TERMS, SHORT_STRIDE

_BITS = 160  # Values and the matrix are integers with so many bits after the point.
_ONE = 1 << 2 * _BITS
_ROUNDOFF = 2.0**-53


class Curve(NamedTuple):
    """A `records.DOUBLE_CURVE`."""

    highs: list[float]
    lows: list[float]
    terms: int
    long_terms: int
    bound: float


class Series(NamedTuple):
    """A function of t from -1 to 1, divided by a scale."""

    chebyshev: NDArray[Any]  # Integers, with 2 _BITS bits after the point.
    least: float  # Its smallest magnitude at a node, or 0 if it changes sign.

    def truncation(self, terms: int = DOUBLE_TERMS) -> float:
        """A bound on the error of its first terms, if those beyond the last go on falling."""
        sizes = abs(self.chebyshev)
        return float((sizes[terms:].sum() + 4 * sizes[-2:].sum()) / _ONE)

    def curve(self, allowed: float) -> Curve | None:
        """The quickest curve whose error bound is under `allowed`, if there is one."""
        if not self.truncation() < allowed / 2:
            return None
        count = next(n for n in range(1, DOUBLE_TERMS + 1) if self.truncation(n) < allowed / 2)
        powers = [*_to_powers()[:, :count].dot(self.chebyshev[:count]).tolist(), *[0] * LONG_STRIDE]
        highs = [power / _ONE for power in powers]
        lows = [(powers[k] - int(highs[k] * _ONE)) / _ONE for k in range(LONG_TERMS)]
        for long_terms in range(LONG_STRIDE, LONG_TERMS + 1, LONG_STRIDE):
            # A short term is rounded once as a coefficient, and once in each short step after it.
            # The long steps lose under 2^-98 of the terms' sum.
            short = sum((k + 2) * abs(high) for k, high in enumerate(highs[long_terms:]))
            bound = self.truncation(count) + _ROUNDOFF * short + 2.0**-98 * sum(map(abs, highs))
            if bound < allowed:
                passes = math.ceil(max(count - long_terms, 0) / SHORT_STRIDE)
                return Curve(highs, lows, long_terms + passes * SHORT_STRIDE, long_terms, bound)
        return None


@cache
def nodes() -> list[Any]:
    with mpmath.workprec(2 * _BITS):
        return [
            mpmath.cospi(mpmath.mpf(2 * j + 1) / (2 * DOUBLE_TERMS)) for j in range(DOUBLE_TERMS)
        ]


def scale_of(values: Sequence[Any]) -> int:
    """The exponent of a power of two that is above the magnitudes of some mpmath numbers."""
    return int(max(mpmath.mag(value) if value else -math.inf for value in values))


def series_through(values: Sequence[Any], scale: int) -> Series:
    """The series with these values at the nodes, divided by 2^scale."""
    fixed = [int(mpmath.ldexp(value, _BITS - scale)) for value in values]
    least = min(map(abs, fixed)) if min(fixed) * max(fixed) > 0 else 0
    return Series(_to_chebyshev().dot(np.array(fixed, object)), least / (1 << _BITS))


@cache
def _to_chebyshev() -> NDArray[Any]:
    """The matrix from values at the nodes to Chebyshev coefficients."""
    with mpmath.workprec(2 * _BITS):
        rows = [DOUBLE_TERMS * [mpmath.mpf(1)], nodes()]
        while len(rows) < DOUBLE_TERMS:
            rows.append(
                [2 * t * a - b for t, a, b in zip(nodes(), rows[-1], rows[-2], strict=True)]
            )
        weights = (mpmath.ldexp(2 if k else 1, _BITS) / DOUBLE_TERMS for k in range(DOUBLE_TERMS))
        return np.array(
            [[int(w * c) for c in row] for w, row in zip(weights, rows, strict=True)], object
        )


@cache
def _to_powers() -> NDArray[Any]:
    """The matrix from Chebyshev coefficients to those of the powers of t."""
    matrix = np.zeros((DOUBLE_TERMS, DOUBLE_TERMS), object)
    for k in range(DOUBLE_TERMS):
        matrix[: k + 1, k] = [*map(int, chebyshev.cheb2poly([0] * k + [1]))]
    return matrix
