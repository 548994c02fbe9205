"""The inputs at which a target raises, dies or hangs, as far as they are known."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from fpcheck.formats import spans
from fpcheck.formats.spans import Span, Spans


@dataclass(frozen=True)
class CrashRange:
    span: Span  # Of keys. Kept from the target. What is not proved to crash counts as skipped.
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
