"""What a sweep has found. Its size is bounded, and merging is associative and commutative."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fpcheck.kernels.records import (
    EXAMPLE,
    EXAMPLES,
    FAULT_CLASSES,
    REGION,
    RULE_COUNTS,
    TOTALS,
    WORST,
)

Records = NDArray[np.void]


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

    def merge(self, other: "Summary") -> "Summary":
        return Summary(
            _combine(self.totals, other.totals),
            _combine(self.regions, other.regions),
            _combine(self.rule_counts, other.rule_counts),
            _best(self.worst, other.worst),
            _best(self.examples, other.examples),
        )


def _combine(a: Records, b: Records) -> Records:
    merged = np.zeros(a.shape, a.dtype)
    for name in a.dtype.names or ():
        if name in ("failures", "excused") and a[name].dtype.names:
            merged[name] = _combine_failures(a[name], b[name])
        else:
            merged[name] = (np.maximum if name.startswith("max_") else np.add)(a[name], b[name])
    return merged


def _combine_failures(a: Records, b: Records) -> Records:
    merged = np.where(a["count"] > 0, a, b)
    np.minimum(merged["first"], b["first"], out=merged["first"], where=b["count"] > 0)
    merged["last"] = np.maximum(a["last"], b["last"])
    merged["count"], merged["faults"] = a["count"] + b["count"], a["faults"] | b["faults"]
    return merged


def _best(a: Records, b: Records) -> Records:
    both = np.concatenate([a, b], axis=-1)
    order = np.lexsort((both["input"], -both["rank"]))
    return np.take_along_axis(both, order[..., : a.shape[-1]], axis=-1)
