"""Two's-complement and unsigned integers, as formats."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import FLOAT32, Bits, Doubles, Format, Real, Specials

# The divisions that have no one right answer, and what a target may do there.
OPEN_CASES = ("division_by_zero", "division_overflow")
OUTCOMES = ("exception", "zero", "all_ones", "low_32_ones", "dividend", "other")


@dataclass(frozen=True)
class Integers(Format):
    """To the judge, these are the subnormals of a format whose ULP is 1."""

    signed: bool = True
    is_integer: ClassVar[bool] = True

    @classmethod
    def of(cls, width: int, signed: bool) -> "Integers":
        return cls(
            f"{'' if signed else 'u'}int{width}", width, 53, 52, Specials.NONE, signed=signed
        )

    @property
    def largest_bits(self) -> int:
        return (1 << self.width - self.signed) - 1

    @property
    def largest(self) -> float:
        """No quotient that is judged overflows, so the judge's limit is out of their reach."""
        return 2.0**65

    @cached_property
    def limit(self) -> Fraction:
        return Fraction(2**66)

    @property
    def smallest_normal(self) -> float:
        return 0.0

    @property
    def has_negative_zero(self) -> bool:
        return False

    def round(self, value: Real) -> int:
        """The nearest that it holds."""
        least = -self.sign_bit * self.signed
        held = 0 if value != value else min(max(value, least), self.largest_bits)
        return round(held) % (1 << self.width)

    def value(self, bits: int) -> int:
        return bits - (1 << self.width) * (bits > self.largest_bits)

    def decode(self, bits: Bits) -> Doubles:
        """Exact up to 2^53."""
        return self.numbers(bits).astype(np.float64)

    def numbers(self, bits: Bits) -> NDArray[Any]:
        return bits.astype(self.unsigned, copy=False).view(self.dtype)

    def narrow(self, wide_bits: int) -> int:
        return wide_bits if self.width >= 32 else self.round(math.floor(FLOAT32.value(wide_bits)))


def open_cases(fmt: Format, dividends: Bits, divisors: Bits) -> list[NDArray[np.bool_]]:
    """A mask for each of `OPEN_CASES`."""
    assert isinstance(fmt, Integers)
    overflows = (dividends == fmt.sign_bit) & (divisors == (1 << fmt.width) - 1)
    return [divisors == 0, overflows if fmt.signed else np.zeros_like(overflows)]


def outcomes(
    fmt: Format, dividends: Bits, results: Bits, raised: NDArray[np.bool_]
) -> NDArray[Any]:
    """A mask for each of `OUTCOMES`. A result can be of two kinds, as 0 is for 0 / 0."""
    values = 0, (1 << fmt.width) - 1, (1 << min(fmt.width, 32)) - 1, dividends
    named = [(results == value) & ~raised for value in values]
    return np.array([raised, *named, ~(raised | np.any(named, axis=0))])
