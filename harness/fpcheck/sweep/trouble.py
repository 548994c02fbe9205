"""The inputs at which a target raises, dies or hangs, as far as they are known."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Span, Spans


@dataclass(frozen=True)
class CrashRange:
    span: Span  # Kept from the target. What is not proved to crash counts as skipped.
    proved: Spans
    cause: str


@dataclass(frozen=True)
class Trouble:
    ranges: tuple[CrashRange, ...] = ()

    @cached_property
    def avoided(self) -> Spans:
        return spans.union(found.span for found in self.ranges)

    @cached_property
    def proved(self) -> Spans:
        return spans.union(span for found in self.ranges for span in found.proved)

    def plus(self, more: Iterable[CrashRange]) -> "Trouble":
        return Trouble((*self.ranges, *more))


def among(inputs: Bits, chosen: Iterable[Span]) -> NDArray[np.bool_]:
    """Which of some rising patterns lie in the spans."""
    found = np.zeros(len(inputs), bool)
    for span in chosen:
        first, last = np.array(span, inputs.dtype)
        found[inputs.searchsorted(first) : inputs.searchsorted(last, "right")] = True
    return found
