"""What a sweep has found. Its size is bounded, and merging is associative and commutative."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fpcheck.kernels.records import (
    EXAMPLE,
    EXAMPLES,
    FAILURES,
    FAULT_CLASSES,
    FAULTS,
    REGION,
    RULE_COUNTS,
    TOTALS,
    WORST,
)

Records = NDArray[np.void]
_FAILURE_RULES: dict[str, Any] = {
    "count": np.add,
    "first": np.minimum,
    "last": np.maximum,
    "faults": np.bitwise_or,
}


@dataclass(frozen=True)
class Summary:
    totals: Records
    regions: Records
    rule_counts: Records
    worst: Records  # By falling error, then by input. A rank of 0 marks an empty place.
    examples: Records  # The first failures of each class; then the first excused ones.

    @classmethod
    def empty(cls, regions: int, rules: int) -> Self:
        return cls(
            np.zeros((), TOTALS),
            np.zeros(regions, REGION),
            np.zeros(rules, RULE_COUNTS),
            np.zeros(WORST, EXAMPLE),
            np.zeros((2 * FAULT_CLASSES, EXAMPLES), EXAMPLE),
        )

    def to_lists(self) -> dict[str, Any]:
        """Field by field, so that a stored summary outlives a change of the memory layout."""
        return {name: column.tolist() for name, column in self._columns()}

    @classmethod
    def from_lists(cls, lists: dict[str, Any]) -> Self:
        summary = cls.empty(len(lists["regions.checked"]), len(lists["rule_counts.excused"]))
        for name, column in summary._columns():
            column[...] = np.array(lists[name], column.dtype)
        return summary

    def _columns(self) -> Iterator[tuple[str, NDArray[Any]]]:
        waiting = list(vars(self).items())
        for name, array in waiting:
            if array.dtype.names:
                waiting += [(f"{name}.{field}", array[field]) for field in array.dtype.names]
            else:
                yield name, array

    @property
    def checked(self) -> int:
        return int(self.regions["checked"].sum())

    @property
    def covered(self) -> int:
        """The inputs that were checked, clamped or unspecified."""
        return self.checked + int(self.rule_counts["left_out"].sum())

    @property
    def has_unexcused_failure(self) -> bool:
        return bool(self.totals["unexcused"])

    def named_failures(self) -> list[tuple[str, bool, int, int]]:
        """Each example's fault, whether it is excused, its input and its widened result."""
        return [
            (FAULTS[row % FAULT_CLASSES], row >= FAULT_CLASSES, bits, result)
            for row, entries in enumerate(self.examples.tolist())
            for rank, bits, result in entries
            if rank
        ]

    def merge(self, other: "Summary") -> "Summary":
        return Summary(
            _combine(self.totals, other.totals),
            _combine(self.regions, other.regions),
            _combine(self.rule_counts, other.rule_counts),
            _best(self.worst, other.worst),
            _best(self.examples, other.examples),
        )


def fold(into: Records, places: NDArray[np.intp], parts: Records) -> None:
    """Merge each of `parts` into the record at its place. Places may repeat."""
    if into.dtype == FAILURES:
        places, parts = places[parts["count"] > 0], parts[parts["count"] > 0]
        into["first"][places[into["count"][places] == 0]] = np.iinfo(np.uint64).max
    for name in into.dtype.names or ():
        if into[name].dtype.names:
            fold(into[name], places, parts[name])
        elif into.dtype == FAILURES:
            _FAILURE_RULES[name].at(into[name], places, parts[name])
        else:
            (np.maximum if name.startswith("max_") else np.add).at(into[name], places, parts[name])


def _combine(a: Records, b: Records) -> Records:
    merged = a.copy()
    fold(merged.reshape(-1), np.arange(a.size), b.reshape(-1))
    return merged


def _best(a: Records, b: Records) -> Records:
    both = np.concatenate([a, b], axis=-1)
    order = np.lexsort((both["input"], -both["rank"]))
    return np.take_along_axis(both, order[..., : a.shape[-1]], axis=-1)
