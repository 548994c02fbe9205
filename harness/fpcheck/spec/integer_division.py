"""The integer divisions that have no one right answer, and what a target may do there."""

import numpy as np

from fpcheck.formats import spans
from fpcheck.formats.columns import Mask
from fpcheck.formats.format import Bits, Format
from fpcheck.formats.spans import Box, Span

# Each open case, with the way that a report writes it.
DIVISION_CASES = {"division_by_zero": "x / 0", "division_overflow": "MIN / -1"}
OUTCOMES = ("exception", "zero", "all_ones", "low_32_ones", "dividend", "other")
# What processors and libraries are known to do on division by zero.
USUAL_OUTCOMES = tuple(name for name in OUTCOMES if name != "other")


def open_boxes(fmt: Format) -> list[Box]:
    """The pairs of each open case. Unsigned integers have only the first."""
    (everything,), least = spans.everything(fmt), fmt.sign_bit
    by_zero = everything, Span(0, 0)
    overflow = Span(least, least), Span(everything.last, everything.last)
    return [by_zero, overflow] if fmt.value(least) < 0 else [by_zero]


def outcomes(fmt: Format, dividends: Bits, results: Bits, raised: Mask) -> Mask:
    """A row for each of `OUTCOMES`. A result can be of two kinds, as 0 is for 0 / 0."""
    values = 0, (1 << fmt.width) - 1, (1 << min(fmt.width, 32)) - 1, dividends
    named = [(results == value) & ~raised for value in values]
    return np.array([raised, *named, ~(raised | np.any(named, axis=0))])
