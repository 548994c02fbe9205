"""Pieces on which an op is a constant or a line, apart from a remainder that is negligible.

There, many of its values lie on or beside a float or a tie. No error bound could say which way
those round, but the remainder's sign does.
"""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import Real
from fpcheck.kernels.records import CONSTANT, LINEAR, STICKY
from fpcheck.reference.doubles.cells import Cell

# Values beyond these are alike in every mode, and so are their errors to within 2^-26 ULP.
_HUGE, _TINY = 1025, -1100
# A multiple of x lies 2^-66 of itself or more from any tie that it is not on. The remainder is far
# less than that, so only its sign matters.
_SLOPE_BITS, _NEGLIGIBLE = 12, 80


def exact_piece(cell: Cell, values: Mapping[int, Real]) -> NDArray[np.void] | None:
    """The piece that has these exact values at some of the cell's patterns, if there is one."""
    numbers = [value for value in values.values() if isinstance(value, Fraction)]
    if not numbers:  # NaN, an infinity or a zero, whose ULP must be a normal number on the scale.
        first, *others = values.values()
        is_alike = all(repr(other) == repr(first) for other in others)
        return cell.piece(CONSTANT, -1000, constant=first) if is_alike else None
    if len(numbers) < len(values):
        return None
    scales, sign = [*map(_scale, numbers)], 1 if numbers[0] > 0 else -1
    if all(number * sign > 0 for number in numbers):
        if min(scales) > _HUGE:
            return cell.piece(CONSTANT, _HUGE + 1, constant=sign)
        if max(scales) < _TINY:
            return cell.piece(CONSTANT, _TINY - 100, constant=sign)
    unit, significands = Fraction(2) ** max(scales), [*map(cell.significand, values)]
    scaled = [number / unit for number in numbers]
    for constant, slope in _lines(significands, scaled):
        if (sticky := _remainder_sign(constant, slope, significands, scaled)) is not None:
            fields = {"constant": float(constant), "slope": float(slope), "sticky": sticky * STICKY}
            return cell.piece(LINEAR if slope else CONSTANT, max(scales), **fields)
    return None


def _lines(significands: list[int], values: list[Fraction]) -> Iterator[tuple[Fraction, Fraction]]:
    """Constants and slopes to try. The kernel's arithmetic is exact for each of them."""
    yield _rounded(values[0], 53), Fraction(0)
    yield Fraction(0), _rounded(values[0] / significands[0], _SLOPE_BITS)
    slope = _rounded((values[1] - values[0]) / (significands[1] - significands[0]), 1)
    if abs(slope) > 2.0**-500:
        yield _rounded(values[0] - slope * significands[0], 53), slope


def _remainder_sign(
    constant: Fraction, slope: Fraction, significands: list[int], values: list[Fraction]
) -> int | None:
    """The sign of what a line leaves over, if that is negligible and always has one sign."""
    signs = set()
    for significand, value in zip(significands, values, strict=True):
        remainder = value - (constant + slope * significand)
        # A sum may lie at any distance from a tie, so for that nothing is negligible.
        if remainder and (abs(remainder) * 2**_NEGLIGIBLE > abs(value) or (constant and slope)):
            return None
        signs.add((remainder > 0) - (remainder < 0))
    return signs.pop() if len(signs) == 1 else None


def _scale(number: Fraction) -> int:
    """The binary exponent of a number, to within 1."""
    return number.numerator.bit_length() - number.denominator.bit_length()


def _rounded(number: Fraction, bits: int) -> Fraction:
    fraction, exponent = math.frexp(number)
    return Fraction(math.ldexp(round(math.ldexp(fraction, bits)), exponent - bits))
