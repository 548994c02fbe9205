"""Numbers and bit patterns as people type and read them."""

import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation
from fractions import Fraction

import numpy as np

from fpcheck.exceptions import UsageError
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, FLOAT64, Format, Real
from fpcheck.formats.names import find_format
from fpcheck.formats.signature import Signature

_BIT_PATTERN = re.compile(r"0x[0-9a-f]+(_[0-9a-f]+)*")
_HEX_FLOAT = re.compile(r"([+-]?)0x(?=\.?[0-9a-f])([0-9a-f]*)\.?([0-9a-f]*)(?:p([+-]?\d{1,6}))?")
# A sign that follows an e or a p is an exponent's.
_COMPLEX = re.compile(r"\(?(?:(?P<real>[^(]+)(?<![ep])(?=[+-]))?(?P<imaginary>.*)[ij]\)?")
# A C literal's suffix for a float, a _Float16, or a type that rounds no more than we do.
_C_LITERAL = re.compile(
    r"(?P<number>[+-]?(?:[\d.]+(?:e[+-]?\d+)?|0x[\da-f.]+p[+-]?\d+))(?P<suffix>f(?:16|32|64)?|l)"
)
_NAMED_NAN = re.compile(r"([+-]?)([sq])nan")
_YAML_SPECIAL = re.compile(r"\.(?=inf|nan)")
# Beyond every format, yet small enough that a number such as 1e999999999 is never expanded.
_DECIMAL_EXPONENT_CAP = 400


def _normalise(text: str) -> str:
    return text.strip().lower().replace("\N{MINUS SIGN}", "-")


def parse_real(text: str) -> Real:
    """The exact value of a decimal or a hex float, so that a caller rounds it only once."""
    spelling = _normalise(text)
    if _BIT_PATTERN.fullmatch(spelling.lstrip("+-")):
        raise UsageError(
            f"{text!r} looks like a bit pattern where a value is needed; "
            "a hex float has an exponent, as in 0x1p-3"
        )
    if match := _HEX_FLOAT.fullmatch(spelling):
        sign, whole, fraction, power = match.groups()
        scale = Fraction(2) ** (int(power or 0) - 4 * len(fraction))
        return int(sign + whole + fraction, 16) * scale or float(sign + "0")
    try:
        number = Decimal(_YAML_SPECIAL.sub("", spelling))
        if not number.is_finite() or not number:
            return float(number)
    except (InvalidOperation, ValueError):
        raise UsageError(
            f"{text!r} is not a number; write a decimal such as -1.5e-3, "
            "a hex float such as 0x1p-3, or inf"
        ) from None
    if abs(exponent := number.adjusted()) > _DECIMAL_EXPONENT_CAP:
        capped = _DECIMAL_EXPONENT_CAP + 1 if exponent > 0 else -_DECIMAL_EXPONENT_CAP - 1
        return Fraction(10) ** capped * (-1 if number.is_signed() else 1)
    return Fraction(number)


def parse_float(text: str) -> float:
    return FLOAT64.value(FLOAT64.round(parse_real(text)))


def complex_parts(text: str) -> tuple[str, str] | None:
    """The real and the imaginary part of a number such as 1e-9+2j or -3i; None if it is real."""
    if not (match := _COMPLEX.fullmatch(_normalise(text))):
        return None
    real, imaginary = match["real"] or "0", match["imaginary"]
    return real, imaginary + "1" * (imaginary in ("", "+", "-"))


def parse_bits(text: str) -> int:
    spelling = _normalise(text)
    if not _BIT_PATTERN.fullmatch(spelling):
        raise UsageError(f"{text!r} is not a bit pattern; write it in hex, as in 0x3f800000")
    return int(spelling, 16)


def parse_input(fmt: Format, text: str) -> int:
    """The pattern of one input, typed as a pattern or as a value that is rounded to the format.

    A value that would overflow or vanish is refused, since quite another input would be checked.
    """
    if _BIT_PATTERN.fullmatch(_normalise(text)):
        return _parse_full_pattern(fmt, text.strip())
    if nan := _NAMED_NAN.fullmatch(_normalise(text)):
        return _signalling_nan(fmt, nan[1]) if nan[2] == "s" else parse_input(fmt, f"{nan[1]}nan")
    if literal := _C_LITERAL.fullmatch(_normalise(text)):
        if literal["suffix"] in ("l", "f64"):
            return parse_input(fmt, literal["number"])
        # As in C, 0.1f is not the double 0.1.
        own = find_format("float16") if literal["suffix"] == "f16" else FLOAT32
        return parse_input(fmt, own.value(parse_input(own, literal["number"])).hex())
    bits = fmt.round(value := parse_real(text))
    rounded = fmt.value(bits)
    if rounded == value or (value != value and fmt.has_nan):
        return bits
    if fmt.is_integer or value != value:
        raise UsageError(f"{fmt.name} cannot hold {text.strip()}")
    if rounded == 0 or not (fmt.holds(value) and math.isfinite(rounded)):
        ends = " to ".join(decimal(fmt, end) for end in (1, fmt.largest_bits))
        raise UsageError(
            f"{fmt.name} cannot hold {text.strip()}, which would become {decimal(fmt, bits)}; "
            f"its numbers have magnitudes from {ends}"
        )
    return bits


def _signalling_nan(fmt: Format, sign: str) -> int:
    """The pattern that C compilers give a signalling NaN, with the bit below the quiet one set."""
    if fmt.is_integer or not fmt.has_infinity:
        raise UsageError(f"{fmt.name} has no signalling NaN")
    return fmt.extreme_bits | 1 << fmt.precision - 3 | fmt.sign_bit * (sign == "-")


def _parse_full_pattern(fmt: Format, text: str) -> int:
    """Parse a pattern that must have all its digits, or else it is likely another format's.

    Zero, which is the same in every format, and integers may have any number of digits.
    """
    bits, digits = parse_bits(text), len(text.replace("_", "")) - len("0x")
    spans.by_bits(fmt, bits, bits)  # Raises if the pattern is too large for the format.
    printed = len(fmt.hex(0)) - len("0x")
    if bits and not fmt.is_integer and digits not in (printed, math.ceil(fmt.width / 4)):
        raise UsageError(
            f"{text} is not as wide as a {fmt.name} pattern, which has {printed} hex digits; "
            f"check the dtype, or write {fmt.hex(bits)} if you mean {decimal(fmt, bits)}"
        )
    return bits


def decimal(fmt: Format, bits: int) -> str:
    """A short decimal that reads back as the same value."""
    value = fmt.value(bits)
    return repr(value) if fmt.width > FLOAT32.width or fmt.is_integer else str(np.float32(value))


def brief(fmt: Format, bits: int) -> str:
    return f"{decimal(fmt, bits)} ({fmt.hex(bits)})"


def numbers_text(
    formats: Sequence[Format], patterns: Sequence[int], spell: Callable[[Format, int], str] = brief
) -> str:
    """Some columns' values, in which two parts are written as one complex number."""
    if not formats[0].is_complex:
        return ", ".join(map(spell, formats, patterns))
    fmt, numbers = formats[0], zip(patterns[0::2], patterns[1::2], strict=True)
    return ", ".join(
        f"{decimal(fmt, re)}+{decimal(fmt, im)}j ({fmt.hex(re)}, {fmt.hex(im)})".replace("+-", "-")
        for re, im in numbers
    )


def box_text(signature: Signature, box: spans.Box) -> str:
    ranges = [
        " to ".join(brief(fmt, end) for end in dict.fromkeys(span))
        for fmt, span in zip(signature.arguments, box, strict=False)
    ]
    return ", ".join(map("{} = {}".format, signature.names, ranges)) if box[1:] else ranges[0]


def hex_float(fmt: Format, bits: int) -> str:
    value = fmt.value(bits)
    return re.sub(r"\.?0*p", "p", value.hex()) if math.isfinite(value) else repr(value)
