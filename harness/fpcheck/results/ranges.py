"""Where the failures lie, and the widest interval that is free of them."""

import functools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import Format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Box, Span, Spans
from fpcheck.kernels.records import FAULTS
from fpcheck.results.model import FailingRange

# Two clusters of failures are one range if the gap is at most this many of their own spacings.
_NEARBY = 16
MOST_RANGES = 16  # That a result has on each side of zero.


class Cluster(NamedTuple):
    box: Box
    failed: int
    faults: tuple[str, ...]  # Classes of fault in their usual order, or one property.
    max_ulp: float

    def join(self, other: "Cluster") -> "Cluster":
        return Cluster(
            tuple(map(spans.hull, zip(self.box, other.box, strict=True))),
            self.failed + other.failed,
            tuple(name for name in FAULTS if name in self.faults + other.faults),
            max(self.max_ulp, other.max_ulp),
        )


def bounded(signature: Signature, box: Box) -> dict[str, Any]:
    """The fields of `model.Bounded`."""
    (first, last), *others = zip(
        *(signature.hex(ends) for ends in zip(*box, strict=True)), strict=True
    )
    return {
        "first": first,
        "last": last,
        "second": (*others, None)[0],
        "further": others[1:] or UNSET,
    }


def failing_range(signature: Signature, cluster: Cluster, excused: bool) -> FailingRange:
    return FailingRange(
        **bounded(signature, cluster.box),
        failed=cluster.failed,
        faults=[*cluster.faults],
        max_ulp=cluster.max_ulp if "accuracy" in cluster.faults else 0.0,
        excused=excused,
    )


def clusters_of(failures: NDArray[np.void], arguments: int, errors: Any = 0.0) -> list[Cluster]:
    """A cluster for each `records.FAILURES` that counts any."""
    some = failures["count"] > 0
    pairs = zip(
        failures[some].tolist(), np.broadcast_to(errors, some.shape)[some].tolist(), strict=True
    )
    return [
        Cluster(
            tuple(map(Span, first.tolist(), last.tolist()))[:arguments],
            count,
            fault_names(faults),
            error,
        )
        for (count, first, last, faults), error in pairs
    ]


def join_within(clusters: Sequence[Cluster], stretches: Spans) -> list[Cluster]:
    """Make one range of the clusters in each stretch, which was not searched through."""
    joined: list[Cluster] = []
    for cluster in clusters:
        gap = Span(joined[-1].box[0].last, cluster.box[0].first) if joined else None
        if gap and any(s.first <= gap.first and gap.last <= s.last for s in stretches):
            joined[-1] = joined[-1].join(cluster)
        else:
            joined.append(cluster)
    return joined


def fault_names(flags: int) -> tuple[str, ...]:
    return tuple(name for index, name in enumerate(FAULTS) if flags >> index & 1)


def gather(signature: Signature, clusters: Sequence[Cluster], most: int) -> list[Cluster]:
    """At most `most` ranges on each side of zero, or boxes in each quadrant."""

    def signs(cluster: Cluster) -> tuple[int, ...]:
        formats = zip(cluster.box, signature.arguments, strict=False)
        return tuple(span.first & fmt.sign_bit for span, fmt in formats)

    sides = _grouped(clusters, signs)
    gather_side = _gather_boxes if clusters and len(clusters[0].box) > 1 else _gather_ranges
    return [cluster for side in sides for cluster in gather_side(side, most)]


def joined_ranges(signature: Signature, clusters: Iterable[Cluster], most: int) -> list[Cluster]:
    """`gather` for clusters that may overlap, as a sample's and a search's do."""
    apart: list[Cluster] = []
    for new in sorted(clusters):
        while near := next((other for other in apart[::-1] if overlap(other.box, new.box)), None):
            apart.remove(near)
            new = near.join(new)
        apart.append(new)
    return gather(signature, apart, most)


def overlap(a: Box, b: Box) -> bool:
    return all(p.first <= q.last and q.first <= p.last for p, q in zip(a, b, strict=True))


def _grouped(
    clusters: Iterable[Cluster], key: Callable[[Cluster], Hashable]
) -> list[list[Cluster]]:
    groups: dict[Hashable, list[Cluster]] = {}
    for cluster in clusters:
        groups.setdefault(key(cluster), []).append(cluster)
    return list(groups.values())


def _gather_ranges(clusters: Iterable[Cluster], most: int) -> list[Cluster]:
    """Join neighbours that fail alike; then those least apart, until `most` are left."""
    joined: list[Cluster] = []
    for cluster in clusters:
        if joined and _fail_alike(joined[-1], cluster):
            joined[-1] = joined[-1].join(cluster)
        else:
            joined.append(cluster)
    # Alike ones go first, since joining others would excuse one's faults in the other's range.
    gaps = sorted(
        (a.faults != b.faults, b.box[0].first - a.box[0].last, index)
        for index, (a, b) in enumerate(pairwise(joined))
    )
    for index in sorted((gap[-1] for gap in gaps[: max(len(joined) - most, 0)]), reverse=True):
        joined[index : index + 2] = [joined[index].join(joined[index + 1])]
    return joined


def _gather_boxes(clusters: Iterable[Cluster], most: int) -> list[Cluster]:
    """Join neighbours that fail alike. If too many are left, all that fail alike; then all."""
    joined: list[Cluster] = []
    for cluster in clusters:
        while near := next((other for other in joined if _fail_alike(other, cluster)), None):
            joined.remove(near)
            cluster = near.join(cluster)
        joined.append(cluster)
    for key in (lambda cluster: cluster.faults), (lambda cluster: None):
        if len(joined) > most:
            joined = [functools.reduce(Cluster.join, group) for group in _grouped(joined, key)]
    return sorted(joined, key=lambda cluster: cluster.box)


def _fail_alike(a: Cluster, b: Cluster) -> bool:
    room = max(math.prod(span.size for span in cluster.box) / cluster.failed for cluster in (a, b))
    gap = max(max(p.first - q.last, q.first - p.last) for p, q in zip(a.box, b.box, strict=True))
    return a.faults == b.faults and gap <= _NEARBY * room ** (1 / len(a.box))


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
