"""Complex formats. A complex number is two columns, each of which holds one part's patterns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import FLOAT32, FLOAT64, Bits, Format


@dataclass(frozen=True)
class Complex(Format):
    """Its width, patterns and values are those of one part. Its name and dtype are the whole's."""

    is_complex: ClassVar[bool] = True

    @classmethod
    def of(cls, part: Format) -> "Complex":
        return cls(f"complex{2 * part.width}", part.width, part.precision, part.emin)

    @cached_property
    def part(self) -> Format:
        return FLOAT32 if self.width == FLOAT32.width else FLOAT64

    @property
    def carrier(self) -> np.dtype[Any]:
        return self.dtype


def pack(fmt: Format, real: Bits, imaginary: Bits, out: NDArray[Any]) -> NDArray[Any]:
    """Interleave two columns in an array of complex numbers, with no change to any bit."""
    parts = out.view(fmt.unsigned)
    parts[0::2], parts[1::2] = real, imaginary
    return out


def unpack(fmt: Format, numbers: NDArray[Any]) -> list[Bits]:
    parts = numbers.view(fmt.unsigned)
    return [parts[0::2].copy(), parts[1::2].copy()]
