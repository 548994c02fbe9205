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
    is_mirror_image: bool = False  # Of one of the run's inputs, and not itself among them.


@dataclass(frozen=True)
class Incident:
    """The target raised, died or hung, and no input was proved to be the reason."""

    cause: str
    block: int | None  # The one that it was given, if that is known.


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
