"""Where the failures lie, and the widest interval that is free of them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from fpcheck.formats import spans
from fpcheck.formats.format import Format
from fpcheck.formats.spans import Span, Spans
from fpcheck.kernels.records import FAULTS
from fpcheck.sweep.summary import Summary

# Two clusters of failures are one range if the gap is at most this many of their own spacings.
_NEARBY = 16


@dataclass(frozen=True)
class Cluster:
    span: Span
    failed: int
    faults: frozenset[str]
    max_ulp: float

    def join(self, later: "Cluster") -> "Cluster":
        return Cluster(
            Span(self.span.first, max(self.span.last, later.span.last)),
            self.failed + later.failed,
            self.faults | later.faults,
            max(self.max_ulp, later.max_ulp),
        )


def region_clusters(summary: Summary, field: str) -> list[Cluster]:
    """From the first to the last failure of each region."""
    regions = summary.regions[summary.regions[field]["count"] > 0]
    return [
        Cluster(Span(first, last), count, fault_names(faults), error)
        for (count, first, last, faults), error in zip(
            regions[field].tolist(), regions["max_error"].tolist(), strict=True
        )
    ]


def join_within(clusters: Sequence[Cluster], stretches: Spans) -> list[Cluster]:
    """Make one range of the clusters in each stretch, which was not searched through."""
    joined: list[Cluster] = []
    for cluster in clusters:
        gap = Span(joined[-1].span.last, cluster.span.first) if joined else None
        if gap and any(s.first <= gap.first and gap.last <= s.last for s in stretches):
            joined[-1] = joined[-1].join(cluster)
        else:
            joined.append(cluster)
    return joined


def fault_names(flags: int) -> frozenset[str]:
    return frozenset(name for index, name in enumerate(FAULTS) if flags >> index & 1)


def gather(fmt: Format, clusters: Sequence[Cluster], most: int) -> list[Cluster]:
    """At most `most` ranges on each side of zero."""
    sides = groupby(clusters, lambda cluster: cluster.span.first & fmt.sign_bit)
    return [cluster for _, side in sides for cluster in _gather_side(side, most)]


def _gather_side(clusters: Iterable[Cluster], most: int) -> list[Cluster]:
    """Join neighbours that fail alike; then those least apart, until `most` are left."""
    joined: list[Cluster] = []
    for cluster in clusters:
        if joined and _is_same_trouble(joined[-1], cluster):
            joined[-1] = joined[-1].join(cluster)
        else:
            joined.append(cluster)
    # Alike ones go first, since joining others would excuse one's faults in the other's range.
    gaps = sorted(
        (a.faults != b.faults, b.span.first - a.span.last, index)
        for index, (a, b) in enumerate(pairwise(joined))
    )
    for index in sorted((gap[-1] for gap in gaps[: max(len(joined) - most, 0)]), reverse=True):
        joined[index : index + 2] = [joined[index].join(joined[index + 1])]
    return joined


def _is_same_trouble(a: Cluster, b: Cluster) -> bool:
    spacing = max(cluster.span.size / cluster.failed for cluster in (a, b))
    return a.faults == b.faults and b.span.first - a.span.last <= _NEARBY * spacing


def from_hex(first: str, last: str) -> Span:
    return Span(int(first, 16), int(last, 16))


def widest_interval(fmt: Format, passing: Spans) -> tuple[int, int] | None:
    """The lowest and highest value, as patterns, of the unbroken stretch with the most floats."""
    numbers = spans.intersection(passing, spans.inside(fmt, -math.inf, math.inf))
    # Ranks order the patterns by value, with -0 just below +0.
    lift = not fmt.has_negative_zero

    def rank(bits: int) -> int:
        return fmt.sign_bit - bits - 1 + lift if bits & fmt.sign_bit else bits

    def pattern(place: int) -> int:
        return fmt.sign_bit - place - 1 + lift if place < 0 else place

    stretches = spans.union(Span(*sorted(map(rank, span))) for span in numbers)
    if not stretches:
        return None
    widest = max(stretches, key=lambda span: span.size)
    return pattern(widest.first), pattern(widest.last)
