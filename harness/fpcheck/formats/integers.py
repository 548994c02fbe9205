"""Two's-complement and unsigned integers, as formats."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import FLOAT32, Bits, Doubles, Format, Real, Specials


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
        """A limit for the judge that no integer result can reach."""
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
        """The pattern of the nearest integer that the format holds."""
        least = -self.sign_bit * self.signed
        held = 0 if value != value else min(max(value, least), self.largest_bits)
        return round(held) % (1 << self.width)

    def value(self, bits: int) -> int:
        return bits - (1 << self.width) * (bits > self.largest_bits)

    def decode(self, bits: Bits) -> Doubles:
        """The values of bit patterns, which are exact up to 2^53."""
        return self.numbers(bits).astype(np.float64)

    def numbers(self, bits: Bits) -> NDArray[Any]:
        return bits.astype(self.unsigned, copy=False).view(self.dtype)

    def narrow(self, wide_bits: int) -> int:
        return wide_bits if self.width >= 32 else self.round(math.floor(FLOAT32.value(wide_bits)))
