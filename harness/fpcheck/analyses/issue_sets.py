"""Sets of known issues, each held as the bits of one integer, and what a set excuses."""

import math
from collections.abc import Sequence
from operator import gt

from fpcheck.kernels.records import FAULTS
from fpcheck.spec.known_issues import KnownIssue


class IssueSets:
    """Gives each issue a bit. A larger `max_ulp` has a lower bit, and so has an earlier entry."""

    def __init__(self, issues: Sequence[KnownIssue]) -> None:
        self._place_in_file = {issue: place for place, issue in enumerate(issues)}
        self._ranked = sorted(issues, key=lambda issue: -(issue.max_ulp or 0))
        self.bits = {issue: 1 << rank for rank, issue in enumerate(self._ranked)}
        self.clamps = sum(bit for issue, bit in self.bits.items() if issue.action == "clamp")
        self._with_max_abs = sum(bit for issue, bit in self.bits.items() if issue.max_abs_error)
        self._with_max_ulp = sum(bit for issue, bit in self.bits.items() if issue.max_ulp)
        self._with_max_ulp &= ~self._with_max_abs
        # For each class of fault and each property, the set of the issues that excuse it. An issue
        # with a bound excuses inaccuracy only up to that.
        names = {*FAULTS, *(name for issue in issues for name in issue.faults)}
        self._excusing = {
            name: sum(bit for issue, bit in self.bits.items() if issue.excuses(name))
            for name in names
        }
        self._excusing["accuracy"] &= ~(self._with_max_ulp | self._with_max_abs)
        broken = sum(bit for issue, bit in self.bits.items() if issue.action == "broken")
        groups = {self._with_max_ulp, broken, *self._excusing.values()}
        self._groups = groups - {0}

    def members(self, chosen: int) -> tuple[KnownIssue, ...]:
        """The issues of a set, in the file's order."""
        found = []
        while chosen:
            found.append(self._first(chosen))
            chosen &= chosen - 1
        return tuple(sorted(found, key=self._place_in_file.__getitem__))

    def excuses(self, chosen: int) -> tuple[float, int]:
        """The error that a set excuses at any absolute size, or -1; and the faults' flags."""
        with_max_ulp = chosen & self._with_max_ulp
        return (
            (self._first(with_max_ulp).max_ulp if with_max_ulp else None) or -1,
            sum(1 << place for place, name in enumerate(FAULTS) if chosen & self._excusing[name]),
        )

    def paired_bounds(self, chosen: int) -> tuple[float, float]:
        """The error that a set also excuses within an absolute bound, or -1; and that bound."""
        issue = self._with_paired_bounds(chosen)
        return _bounds(issue) if issue else (-1, math.inf)

    def _with_paired_bounds(self, chosen: int) -> KnownIssue | None:
        """The one issue with `max_abs_error` that counts, since a rule has room for only one.

        A later issue takes an earlier one's place, unless both of its bounds are within that one's.
        Taking the larger of each bound would excuse errors that neither issue does.
        """
        kept = None
        for issue in self.members(chosen & self._with_max_abs):
            if not kept or any(map(gt, _bounds(issue), _bounds(kept))):
                kept = issue
        return kept

    def needed(self, chosen: int) -> int:
        """A few issues of a set that have the same effect as all of it."""
        if clamps := chosen & self.clamps:
            return _lowest_bit(clamps)
        kept = self.bits[issue] if (issue := self._with_paired_bounds(chosen)) else 0
        for group in self._groups:
            kept |= _lowest_bit(chosen & group)
        return kept

    def _first(self, chosen: int) -> KnownIssue:
        return self._ranked[_lowest_bit(chosen).bit_length() - 1]


def _bounds(issue: KnownIssue) -> tuple[float, float]:
    return issue.max_ulp or math.inf, issue.max_abs_error or math.inf


def _lowest_bit(number: int) -> int:
    return number & -number
