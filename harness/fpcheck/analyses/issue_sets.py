"""Sets of known issues, each held as the bits of one integer, and what a set excuses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fpcheck.kernels.records import ACCURACY, FAULTS
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.op import PROPERTIES


class IssueSets:
    """Gives each issue a bit. A larger `max_ulp` has a lower bit, and so has an earlier entry."""

    def __init__(self, issues: Sequence[KnownIssue]) -> None:
        self._place_in_file = {issue: place for place, issue in enumerate(issues)}
        self._ranked = sorted(issues, key=lambda issue: -(issue.max_ulp or 0))
        self.bits = {issue: 1 << rank for rank, issue in enumerate(self._ranked)}
        self.clamps = sum(bit for issue, bit in self.bits.items() if issue.action == "clamp")
        self._with_max_ulp = sum(bit for issue, bit in self.bits.items() if issue.max_ulp)
        # For each flag of a rule, the set of the issues that raise it.
        self._by_fault: dict[int, int] = defaultdict(int)
        self._by_property: dict[int, int] = defaultdict(int)
        for issue, bit in self.bits.items():
            for flag in _excused_flags(issue, FAULTS):
                if flag != ACCURACY or issue.max_ulp is None:
                    self._by_fault[flag] |= bit
            for flag in _excused_flags(issue, PROPERTIES):
                self._by_property[flag] |= bit
        groups = {self._with_max_ulp, *self._by_fault.values(), *self._by_property.values()}
        self._groups = groups - {0}

    def members(self, chosen: int) -> tuple[KnownIssue, ...]:
        """The issues of a set, in the file's order."""
        found = []
        while chosen:
            found.append(self._first(chosen))
            chosen &= chosen - 1
        return tuple(sorted(found, key=self._place_in_file.__getitem__))

    def excuses(self, chosen: int) -> tuple[float, int, int]:
        """The largest error that a set excuses, or -1; and the flags of faults and properties."""
        with_max_ulp = chosen & self._with_max_ulp
        return (
            (self._first(with_max_ulp).max_ulp if with_max_ulp else None) or -1,
            sum(flag for flag, group in self._by_fault.items() if chosen & group),
            sum(flag for flag, group in self._by_property.items() if chosen & group),
        )

    def needed(self, chosen: int) -> int:
        """A few issues of a set that have the same effect as all of it."""
        if clamps := chosen & self.clamps:
            return _lowest_bit(clamps)
        kept = 0
        for group in self._groups:
            kept |= _lowest_bit(chosen & group)
        return kept

    def _first(self, chosen: int) -> KnownIssue:
        return self._ranked[_lowest_bit(chosen).bit_length() - 1]


def _lowest_bit(number: int) -> int:
    return number & -number


def _excused_flags(issue: KnownIssue, names: Sequence[str]) -> Iterator[int]:
    excused = names if issue.action == "broken" else issue.faults
    return (1 << place for place, name in enumerate(names) if name in excused)
