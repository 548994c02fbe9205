"""What a sweep has found. Its size is bounded, and merging is associative and commutative."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import Bits
from fpcheck.formats.integers import OPEN_CASES, OUTCOMES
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
from fpcheck.spec.op import PROPERTIES

Records = NDArray[np.void]
_FAILURE_RULES: dict[str, Any] = {
    "count": np.add,
    "first": np.minimum,
    "last": np.maximum,
    "faults": np.bitwise_or,
}
# An input at which a property is violated, with the one whose result it was held against.
WITNESS = np.dtype([*EXAMPLE.descr, ("other_input", "u8", 2), ("other_result", "u8")])


@dataclass(frozen=True)
class Summary:
    totals: Records
    regions: Records
    rule_counts: Records
    worst: Records  # By falling error, then by input. A rank of 0 marks an empty place.
    examples: Records  # The first failures of each class; then the first excused ones.
    violations: Records  # FAILURES by property, by whether excused, and by the arguments' signs.
    witnesses: Records  # The first few, by property and by whether excused.
    open_outcomes: NDArray[np.uint64]  # What the target did, for each kind of open division.
    comparisons: NDArray[np.uint64]  # How many were made for each property.

    @classmethod
    def empty(cls, regions: int, rules: int) -> Self:
        return cls(
            np.zeros((), TOTALS),
            np.zeros(regions, REGION),
            np.zeros(rules, RULE_COUNTS),
            np.zeros(WORST, EXAMPLE),
            np.zeros((2 * FAULT_CLASSES, EXAMPLES), EXAMPLE),
            np.zeros((len(PROPERTIES), 2, 4), FAILURES),
            np.zeros((len(PROPERTIES), 2, EXAMPLES), WITNESS),
            np.zeros((len(OPEN_CASES), len(OUTCOMES)), np.uint64),
            np.zeros(len(PROPERTIES), np.uint64),
        )

    def to_lists(self) -> dict[str, Any]:
        """Field by field, so that a stored summary outlives a change of the memory layout."""
        return {name: column.tolist() for name, column in self._columns()}

    @classmethod
    def from_lists(cls, lists: dict[str, Any]) -> Self:
        """The first release did not count comparisons."""
        summary = cls.empty(len(lists["regions.checked"]), len(lists["rule_counts.excused"]))
        for name, column in summary._columns():
            if (second := _second(name)) in lists:
                column[...] = np.stack([np.array(lists[n], "u8") for n in (name, second)], -1)
                continue
            column[...] = np.array(
                lists.get(name, 0) if name == "comparisons" else lists[name], column.dtype
            )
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
        return bool(self.totals["unexcused"] or self.violations["count"][:, 0].any())

    def named_failures(self) -> list[tuple[str, bool, list[int], int]]:
        """Each example's fault, whether it is excused, its arguments and its widened result."""
        return [
            (FAULTS[row % FAULT_CLASSES], row >= FAULT_CLASSES, x.tolist(), result)
            for row, entries in enumerate(self.examples.tolist())
            for rank, x, result in entries
            if rank
        ]

    def merge(self, other: "Summary") -> "Summary":
        return Summary(
            _combine(self.totals, other.totals),
            _combine(self.regions, other.regions),
            _combine(self.rule_counts, other.rule_counts),
            best(self.worst, other.worst),
            best(self.examples, other.examples),
            _combine(self.violations, other.violations),
            best(self.witnesses, other.witnesses),
            self.open_outcomes + other.open_outcomes,
            self.comparisons + other.comparisons,
        )


def _second(name: str) -> str:
    return (
        name.replace("input", "partner")
        if "input" in name
        else "partner_".join([name.rpartition(".")[0] + ".", name.rpartition(".")[2]])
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


def enclosing(x: Sequence[Bits]) -> Records:
    """One FAILURES record that counts some inputs."""
    ends = [(bits.min(), bits.max()) for bits in x] + [(0, 0)]
    return np.array([(len(x[0]), *zip(*ends[:2]), 0)], FAILURES)


def _combine(a: Records, b: Records) -> Records:
    merged = a.copy()
    fold(merged.reshape(-1), np.arange(a.size), b.reshape(-1))
    return merged


def best(a: Records, b: Records) -> Records:
    """As many as `a` holds, by falling rank and then by input."""
    both = np.concatenate([a, b], axis=-1)
    order = np.lexsort((both["input"][..., 1], both["input"][..., 0], -both["rank"]))
    return np.take_along_axis(both, order[..., : a.shape[-1]], axis=-1)
