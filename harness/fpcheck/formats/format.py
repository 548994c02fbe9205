"""One description of a binary floating-point format, with its ULP and its exact rounding."""

import math
import struct
from dataclasses import dataclass, fields
from enum import Enum
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

Bits: TypeAlias = NDArray[np.unsignedinteger[Any]]
Doubles: TypeAlias = NDArray[np.float64]
# An exact value. NaN, the infinities and the signed zeros can only be held as floats.
Real: TypeAlias = Fraction | float
Rounding: TypeAlias = Literal["nearest", "up", "down", "zero"]
ROUNDINGS: tuple[Rounding, ...] = get_args(Rounding)
# For a positive and for a negative value: 1 rounds its magnitude up, and -1 down.
_ROUNDING_DIRECTIONS = {"nearest": (0, 0), "up": (1, -1), "down": (-1, 1), "zero": (-1, -1)}


class Specials(Enum):
    """Where a format keeps the patterns that are not numbers."""

    IEEE = "the top exponent holds the infinities and NaNs"
    TOP_NAN = "no infinity; the largest magnitude is NaN"
    ZERO_NAN = "no infinity; the pattern of negative zero is NaN"
    NONE = "no infinity and no NaN, so an overflow saturates"


class Position(NamedTuple):
    """A magnitude as (units + offset) * 2**ulp_exponent, with units the rounded integer."""

    units: int
    offset: Fraction
    ulp_exponent: int


@dataclass(frozen=True)
class Format:
    """A floating-point format, with the rounding mode and overflow rule for results in it."""

    name: str
    width: int
    precision: int
    emin: int
    specials: Specials = Specials.IEEE
    saturates: bool = False
    rounding: Rounding = "nearest"
    is_integer: ClassVar[bool] = False
    is_complex: ClassVar[bool] = False

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def part(self) -> "Format":
        """The format of a complex number's parts. A real format is its own."""
        return self

    @property
    def sign_bit(self) -> int:
        return 1 << (self.width - 1)

    @property
    def largest_bits(self) -> int:
        """The pattern of the largest finite value."""
        reserved = {Specials.IEEE: 1 << (self.precision - 1), Specials.TOP_NAN: 1}
        return self.sign_bit - 1 - reserved.get(self.specials, 0)

    @property
    def largest(self) -> float:
        return self.value(self.largest_bits)

    @property
    def smallest_normal(self) -> float:
        return 2.0**self.emin

    @property
    def extreme_bits(self) -> int:
        """The pattern of the largest value that is not NaN."""
        return self.largest_bits + 1 if self.has_infinity else self.largest_bits

    @property
    def nan_bits(self) -> int:
        """The pattern of a quiet NaN; in a format with none, a byte that is not one of its own."""
        if self.has_infinity:
            return self.extreme_bits | 1 << (self.precision - 2)
        return self.largest_bits + 1 if self.has_nan else 0xFF

    @property
    def has_nan(self) -> bool:
        return self.specials is not Specials.NONE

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
        return np.dtype(f"u{max(self.width // 8, 1)}")

    @property
    def carrier(self) -> np.dtype[Any]:
        """The type of the arrays that take this format's bits to and from a target."""
        return self.unsigned

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if self.name in np.sctypeDict:
            return np.dtype(self.name)
        import ml_dtypes

        dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.name))
        return dtype

    def holds(self, value: Real) -> bool:
        """Whether a value is a number below the limit, though it may still round up to it."""
        if isinstance(value, float):
            return math.isfinite(value) and self.holds(Fraction(value))
        return abs(value) < self.limit

    def rounding_direction(self, negative: bool) -> int:
        """1 if values of this sign round away from zero, -1 if towards it, 0 if to nearest."""
        return _ROUNDING_DIRECTIONS[self.rounding][negative]

    def locate(self, value: Fraction) -> Position:
        """Round a value's magnitude to whole ULPs in this format's mode, ignoring overflow."""
        top, bottom = abs(value.numerator), value.denominator
        exponent = top.bit_length() - bottom.bit_length()
        if top << max(-exponent, 0) < bottom << max(exponent, 0):  # The value is below 2^exponent.
            exponent -= 1
        ulp_exponent = (max(exponent, self.emin) if top else self.emin) - self.precision + 1
        top, bottom = top << max(-ulp_exponent, 0), bottom << max(ulp_exponent, 0)
        units, rest = divmod(top, bottom)
        if direction := self.rounding_direction(value.numerator < 0):
            rounds_up = direction > 0 and rest > 0
        else:
            rounds_up = 2 * rest > bottom or (2 * rest == bottom and units % 2 == 1)
        if rounds_up:
            units, rest = units + 1, rest - bottom
        return Position(units, Fraction(rest, bottom), ulp_exponent)

    def round(self, value: Real) -> int:
        """The pattern of the correctly rounded value, rounded once."""
        negative = (math.copysign(1, value) if isinstance(value, float) else value) < 0
        if value != value:
            return self.nan_bits | (self.sign_bit if negative else 0)
        if not self.holds(value):
            stops_short = self.rounding_direction(negative) < 0 and abs(value) != math.inf
            magnitude = self.largest_bits if stops_short else self.largest_bits + 1
            return self._with_sign(magnitude, negative)
        return self.pattern_at(self.locate(Fraction(value)), negative)

    def pattern_at(self, position: Position, negative: bool) -> int:
        binades = position.ulp_exponent + self.precision - 1 - self.emin
        return self._with_sign((binades << (self.precision - 1)) + position.units, negative)

    def _with_sign(self, magnitude: int, negative: bool) -> int:
        """The pattern with this magnitude and sign, after applying the format's overflow rule."""
        if magnitude > self.largest_bits:
            saturates = self.saturates or not self.has_nan
            if not (saturates or self.has_infinity):
                return self.nan_bits
            magnitude = self.largest_bits if saturates else self.extreme_bits
        signed = negative and (magnitude > 0 or self.has_negative_zero)
        return magnitude | self.sign_bit if signed else magnitude

    def decode(self, bits: Bits) -> Doubles:
        """The values of bit patterns. Every format fits in float64, so this is exact."""
        if self.width <= 16:
            return self._all_values[bits]
        with np.errstate(invalid="ignore"):  # Signalling NaNs.
            return bits.astype(self.unsigned, copy=False).view(self.part.dtype).astype(np.float64)

    def view(self, bits: Bits) -> NDArray[Any]:
        """The values of bit patterns for comparing, which is a copy only for the narrow formats."""
        return self.decode(bits) if self.width < 32 else bits.view(self.part.dtype)

    @property
    def wide(self) -> "Format":
        """float32 for a narrower format, all of whose values it holds; otherwise this format."""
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
        return f"0x{bits:0{2 * self.unsigned.itemsize}x}"

    @cached_property
    def _all_values(self) -> Doubles:
        magnitudes = np.arange(self.sign_bit)
        field, fraction = np.divmod(magnitudes, 1 << (self.precision - 1))
        significand = fraction + ((field > 0) << (self.precision - 1))
        exponent = self.emin + np.maximum(field, 1) - self.precision
        positive = np.ldexp(significand.astype(np.float64), exponent)
        positive[self.largest_bits + 1 :] = np.inf
        positive[self.extreme_bits + 1 :] = np.nan
        padding = np.full(max(256 - 2 * len(positive), 0), np.nan)  # So that any byte decodes.
        values = np.concatenate([positive, -positive, padding])
        values[self.nan_bits] = np.nan if self.has_negative_zero else -np.nan  # As its sign bit is.
        return values


FLOAT32 = Format("float32", 32, 24, -126)
FLOAT64 = Format("float64", 64, 53, -1022)
# The result of a predicate. With one bit of precision, the patterns 0 and 1 mean 0 and 1.
BOOL = Format("bool", 8, 1, 0, Specials.TOP_NAN)
