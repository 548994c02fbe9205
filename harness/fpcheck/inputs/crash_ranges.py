"""The inputs at which a target raises, dies or hangs, as far as they are known."""

from dataclasses import dataclass
from typing import TypeAlias

from fpcheck.formats import spans
from fpcheck.formats.columns import Point
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Box


@dataclass(frozen=True, order=True)
class CrashRange:
    """Inputs that are kept from a target. Those not proved to crash it count as skipped."""

    first: Point
    last: Point
    proved: tuple[Point, ...]
    cause: str
    side: int  # Which of the job's targets.
    is_outside: bool = False  # Whether it is no input of the check, but one that a property tried.

    def boxes(self, signature: Signature) -> list[Box]:
        return spans.boxes_between(self.first, self.last, signature.everything)


CrashRanges: TypeAlias = tuple[CrashRange, ...]


@dataclass(frozen=True)
class Incident:
    """A target raised, died or hung, and no input was proved to be the reason."""

    cause: str
    side: int
    batch: int | None  # The one that it was given, if that is known.
