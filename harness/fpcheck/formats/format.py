"""One description of a binary floating-point format, with its ULP and its exact rounding."""

import math
import struct
from dataclasses import dataclass, fields
from enum import Enum
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fpcheck.errors import unknown_name

Bits: TypeAlias = NDArray[np.unsignedinteger[Any]]
Doubles: TypeAlias = NDArray[np.float64]
# A float stands for itself, which is how NaN, the infinities and the signed zeros are held.
Real: TypeAlias = Fraction | float


class Specials(Enum):
    """Where a format keeps the patterns that are not numbers."""

    IEEE = "the top exponent holds the infinities and NaNs"
    TOP_NAN = "no infinity; the largest magnitude is NaN"
    ZERO_NAN = "no infinity; the pattern of negative zero is NaN"


class Position(NamedTuple):
    """A magnitude as (units + offset) * 2**ulp_exponent, with units the nearest integer."""

    units: int
    offset: Fraction
    ulp_exponent: int


@dataclass(frozen=True)
class Format:
    name: str
    width: int
    precision: int
    emin: int
    specials: Specials = Specials.IEEE
    saturates: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def sign_bit(self) -> int:
        return 1 << (self.width - 1)

    @property
    def largest_bits(self) -> int:
        """The pattern of the largest finite value."""
        reserved = {
            Specials.IEEE: 1 << (self.precision - 1),
            Specials.TOP_NAN: 1,
            Specials.ZERO_NAN: 0,
        }
        return self.sign_bit - 1 - reserved[self.specials]

    @property
    def extreme_bits(self) -> int:
        """The pattern of the largest value that is not NaN."""
        return self.largest_bits + self.has_infinity

    @property
    def nan_bits(self) -> int:
        if self.has_infinity:
            return self.extreme_bits | 1 << (self.precision - 2)
        return self.largest_bits + 1

    @property
    def has_infinity(self) -> bool:
        return self.specials is Specials.IEEE

    @property
    def has_negative_zero(self) -> bool:
        return self.specials is not Specials.ZERO_NAN

    @cached_property
    def limit(self) -> Fraction:
        """The value one step beyond the largest finite one: 2**(emax + 1) in IEEE formats."""
        field, fraction = divmod(self.largest_bits + 1, 1 << (self.precision - 1))
        significand = (1 << (self.precision - 1)) + fraction
        return significand * Fraction(2) ** (self.emin + field - self.precision)

    @cached_property
    def unsigned(self) -> np.dtype[Any]:
        return np.dtype(f"u{self.width // 8}")

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if hasattr(np, self.name):
            return np.dtype(self.name)
        import ml_dtypes

        dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.name))
        return dtype

    def holds(self, value: Real) -> bool:
        """Whether a value is a number below the limit, though it may still round up to it."""
        return (
            math.isfinite(value) and self.holds(Fraction(value))
            if isinstance(value, float)
            else abs(value) < self.limit
        )

    def locate(self, magnitude: Fraction) -> Position:
        """Place a magnitude on this format's grid, which here has no upper end. Ties go to even."""
        top, bottom = magnitude.as_integer_ratio()
        exponent = top.bit_length() - bottom.bit_length()
        exponent -= top << max(-exponent, 0) < bottom << max(exponent, 0)
        ulp_exponent = (max(exponent, self.emin) if top else self.emin) - self.precision + 1
        top, bottom = top << max(-ulp_exponent, 0), bottom << max(ulp_exponent, 0)
        units, rest = divmod(top, bottom)
        if (2 * rest, units % 2) > (bottom, 0):
            units, rest = units + 1, rest - bottom
        return Position(units, Fraction(rest, bottom), ulp_exponent)

    def round(self, value: Real) -> int:
        """The pattern of the correctly rounded value: nearest, ties to even, rounded once."""
        negative = (math.copysign(1, value) if isinstance(value, float) else value) < 0
        if value != value:
            return self.nan_bits | self.sign_bit * negative
        if not self.holds(value):
            return self._with_sign(self.largest_bits + 1, negative)
        return self.pattern_at(self.locate(abs(Fraction(value))), negative)

    def pattern_at(self, position: Position, negative: bool) -> int:
        binades = position.ulp_exponent + self.precision - 1 - self.emin
        return self._with_sign((binades << (self.precision - 1)) + position.units, negative)

    def _with_sign(self, magnitude: int, negative: bool) -> int:
        if magnitude > self.largest_bits:
            if not (self.saturates or self.has_infinity):
                return self.nan_bits
            magnitude = self.largest_bits + (not self.saturates)
        signed = negative and (magnitude > 0 or self.has_negative_zero)
        return magnitude | self.sign_bit * signed

    def decode(self, bits: Bits) -> Doubles:
        """The values of bit patterns. Every format fits in float64, so this is exact."""
        if self.width <= 16:
            return self._all_values[bits]
        with np.errstate(invalid="ignore"):  # Signalling NaNs.
            return bits.astype(self.unsigned, copy=False).view(self.dtype).astype(np.float64)

    @property
    def wide(self) -> "Format":
        """float32 for the narrower formats, all of whose values it holds."""
        return FLOAT32 if self.width < 32 else self

    def widen(self, bits: Bits) -> Bits:
        """The patterns of the same values in `self.wide`."""
        return bits if self.width >= 32 else self.decode(bits).astype(np.float32).view(np.uint32)

    def narrow(self, wide_bits: int) -> int:
        """The inverse of `widen`, apart from a NaN's sign and payload."""
        return wide_bits if self.width >= 32 else self.round(FLOAT32.value(wide_bits))

    def value(self, bits: int) -> float:
        if self.width <= 16:
            return float(self._all_values[bits])
        packed = bits.to_bytes(self.width // 8, "big")
        return float(struct.unpack(">f" if self.width == 32 else ">d", packed)[0])

    def hex(self, bits: int) -> str:
        return f"0x{bits:0{self.width // 4}x}"

    @cached_property
    def _all_values(self) -> Doubles:
        magnitudes = np.arange(self.sign_bit)
        field, fraction = np.divmod(magnitudes, 1 << (self.precision - 1))
        significand = fraction + ((field > 0) << (self.precision - 1))
        exponent = self.emin + np.maximum(field, 1) - self.precision
        positive = np.ldexp(significand.astype(np.float64), exponent)
        positive[self.largest_bits + 1 :] = np.inf
        positive[self.extreme_bits + 1 :] = np.nan
        values = np.concatenate([positive, -positive])
        values[self.nan_bits] = np.nan
        return values


FLOAT32 = Format("float32", 32, 24, -126)
FLOAT64 = Format("float64", 64, 53, -1022)
# The result of a predicate. With one bit of precision, the patterns 0 and 1 mean 0 and 1.
BOOL = Format("bool", 8, 1, 0, Specials.TOP_NAN)

FORMATS = {
    fmt.name: fmt
    for fmt in (
        FLOAT64,
        FLOAT32,
        Format("float16", 16, 11, -14),
        Format("bfloat16", 16, 8, -126),
        Format("float8_e3m4", 8, 5, -2),
        Format("float8_e4m3", 8, 4, -6),
        Format("float8_e4m3fn", 8, 4, -6, Specials.TOP_NAN),
        Format("float8_e4m3fnuz", 8, 4, -7, Specials.ZERO_NAN),
        Format("float8_e4m3b11fnuz", 8, 4, -10, Specials.ZERO_NAN),
        Format("float8_e5m2", 8, 3, -14),
        Format("float8_e5m2fnuz", 8, 3, -15, Specials.ZERO_NAN),
    )
}

_ALIASES = {
    alias: name
    for name, aliases in {
        "float64": ("double", "f64", "fp64"),
        "float32": ("single", "f32", "fp32"),
        "float16": ("half", "f16", "fp16"),
        "bfloat16": ("bf16",),
    }.items()
    for alias in aliases
}


def find_format(name: str) -> Format:
    spelling = name.strip().lower()
    try:
        return FORMATS[_ALIASES.get(spelling, spelling)]
    except KeyError:
        raise unknown_name("dtype", name, FORMATS) from None


def stored_format(name: str) -> Format:
    """The format that a result file names, which may be a predicate's."""
    return BOOL if name == BOOL.name else find_format(name)
