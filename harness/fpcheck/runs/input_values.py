"""Turns many typed numbers into patterns at once.

`parse_input` defines what a text means, in exact arithmetic, at some 10 microseconds each. Nearly
all texts can go through a double instead, with the same result.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from fpcheck.exceptions import UsageError
from fpcheck.formats.columns import Mask
from fpcheck.formats.format import FLOAT32, FLOAT64, Bits, Doubles, Format
from fpcheck.formats.text import parse_input

_HEX_DIGITS = "0123456789abcdefABCDEF"


class BadCell(UsageError):
    """A text is no input. `row` is its place."""

    row = 0


def parse_column(fmt: Format, texts: Sequence[str]) -> Bits:
    """The pattern of each text, as `parse_input` gives it."""
    values = np.array([*map(_double, texts)])
    if (places := np.flatnonzero(np.isnan(values))).size:  # Perhaps C's literals, such as 1.5f.
        literals = (texts[place] for place in places.tolist())
        singles = np.array([_double(t[:-1]) if t[-1:] in "fF" else math.nan for t in literals])
        bits, is_sure = round_doubles(FLOAT32, singles)
        values[places] = np.where(is_sure, FLOAT32.decode(bits), math.nan)
    return patterns_of(fmt, values, texts.__getitem__)


def patterns_of(fmt: Format, values: Doubles, text_at: Callable[[int], str]) -> Bits:
    """The patterns of some numbers, from their nearest doubles, or else from their text."""
    bits, is_sure = round_doubles(fmt, values)
    parse = cache(partial(parse_input, fmt))
    places, found, width = np.flatnonzero(~is_sure), [], len(fmt.hex(0))
    for place in places.tolist():
        text = text_at(place)
        try:
            is_pattern = len(text) == width and text[:2] == "0x" and not text[2:].strip(_HEX_DIGITS)
            if is_pattern and fmt.width % 8 == 0:
                found.append(int(text, 16))
            else:
                found.append(parse(text))
        except UsageError as error:
            bad = BadCell(str(error) if text.strip() else "a value is missing")
            bad.row = place
            raise bad from None
    bits[places] = np.array(found, fmt.unsigned)
    return bits


def _double(text: str) -> float:
    """The double nearest to a plain decimal or hex float; NaN for anything else."""
    try:
        if text[-1:] == "f":  # Raising an error would take longer.
            return math.nan
        if "x" not in text:
            return float(text)
        return float.fromhex(text) if "p" in text else math.nan
    except (ValueError, OverflowError):
        return math.nan


def round_doubles(fmt: Format, values: Doubles) -> tuple[Bits, Mask]:
    """Patterns, and which are sure to be right for any number whose nearest double is the value.

    Those are the ones that are neither zero nor at the end of the range, nor on a tie.
    """
    if fmt.is_integer:
        return np.zeros(len(values), fmt.unsigned), np.zeros(len(values), bool)
    with np.errstate(all="ignore"):
        bits = values.astype(fmt.part.dtype).view(fmt.unsigned)
    size = bits & (fmt.sign_bit - 1)
    is_sure = (size > 0) & (size < fmt.largest_bits)
    if fmt.width < FLOAT64.width:
        below, here, above = (fmt.decode(near) for near in (size - 1, size, size + 1))
        with np.errstate(invalid="ignore"):
            is_sure &= ((below + here) / 2 < abs(values)) & (abs(values) < (here + above) / 2)
    return bits, is_sure
