"""Polynomials through Chebyshev nodes, each with a bound on its error."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from fpcheck.formats.format import Doubles
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import TERMS
from fpcheck.reference.exact import Value

_ROUNDOFF = 2.0**-53
_ORDERS = np.arange(TERMS)
_NODES = (1 - np.cos(np.pi * _ORDERS / (TERMS - 1))) / 2  # On [0, 1].
# Row k holds the coefficients of 1, t, t^2 and so on in the k-th Chebyshev polynomial.
_TO_POWERS = np.array(
    [np.pad(chebyshev.cheb2poly([0] * k + [1]), (0, TERMS - 1 - k)) for k in range(TERMS)]
)
_FIFTH_ORDER = np.array([math.comb(k, 5) for k in range(TERMS)])
# Term k meets 2k + 1 roundings in Horner's rule and 2k through t. Twelve more cover the values'
# own rounding, which interpolation magnifies under four times, the solve and the change of basis.
# The constant term is rounded twice in all.
_ROUNDINGS = np.where(_ORDERS, 4 * _ORDERS + 13, 2) * _ROUNDOFF


class Curve(NamedTuple):
    """A polynomial in t = (bits - centre) * inverse_radius, laid out as `records.CURVE`."""

    coefficients: Doubles
    terms: int = 0
    centre: float = 0.0
    inverse_radius: float = 0.0
    bound: float = 0.0
    fifth_order: float = 0.0

    def at(self, bits: Doubles) -> Doubles:
        t = (bits - self.centre) * self.inverse_radius
        values: Doubles = np.vander(t, TERMS, increasing=True) @ self.coefficients
        return values


def constant_curve(value: float, bound: float = 0.0) -> Curve:
    coefficients = np.zeros(TERMS)
    coefficients[0] = value
    return Curve(coefficients, terms=1, bound=bound)


def nodes(span: Span) -> list[int]:
    """The inputs nearest the Chebyshev-Lobatto points, which include both ends."""
    return sorted({span.first + round(place) for place in (_NODES * (span.size - 1)).tolist()})


def chebyshev_series(bits: Sequence[int], values: Doubles) -> Doubles:
    """The Chebyshev coefficients of the polynomial through the values at the nodes `bits`."""
    centre, inverse_radius = (bits[0] + bits[-1]) / 2, 2 / (bits[-1] - bits[0])
    t = (np.array(bits) - centre) * inverse_radius
    basis = np.cos(np.outer(np.arccos(t.clip(-1, 1)), _ORDERS[: len(t)]))
    return np.asarray(np.linalg.solve(basis, values), np.float64)


def fit_curve(bits: Sequence[int], values: Sequence[Value]) -> Curve | None:
    """The curve through the nodes, or None if it has not converged. Use the working precision."""
    centre, inverse_radius = (bits[0] + bits[-1]) / 2, 2 / (bits[-1] - bits[0])
    middle = values[len(values) // 2]
    variation = np.array([float(value - middle) for value in values])
    series = chebyshev_series(bits, variation)

    # Interpolation is off by at most twice the terms left out. Once a series has fallen this far
    # in so few terms, those sum to less than the last two that were kept.
    size = np.abs(variation).max() + abs(float(middle))
    tail = 2 * np.abs(series[-2:]).sum()
    if tail > 2.0**-30 * size:
        return None
    dropped = np.abs(series[::-1]).cumsum()[::-1]
    terms = max(1, int((dropped > _ROUNDOFF * size / 2).sum()))
    coefficients = series[:terms] @ _TO_POWERS[:terms]
    coefficients[0] = float(middle + coefficients[0])
    magnitudes = np.abs(coefficients)
    bound = tail + np.abs(series[terms:]).sum() + magnitudes @ _ROUNDINGS
    return Curve(coefficients, terms, centre, inverse_radius, bound, magnitudes @ _FIFTH_ORDER)
