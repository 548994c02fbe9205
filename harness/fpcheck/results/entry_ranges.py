"""Cuts a result's failures into the ranges that each get a suggested known issue."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from fpcheck.formats import spans
from fpcheck.results.model import FailingRange, Result
from fpcheck.results.ranges import Cluster, gather

_MOST_ENTRIES = 4  # On each side of zero, unless more would have to share their faults.
_WIDEST_SPREAD = 256  # How far apart the largest errors of one entry's regions may be.


def unexcused_clusters(ranges: Iterable[FailingRange]) -> list[Cluster]:
    return [Cluster(r.box, r.failed, tuple(r.faults), r.max_ulp) for r in ranges if not r.excused]


def entry_ranges(result: Result) -> list[Cluster]:
    """The unexcused failures, in ranges that fail in one way and by about as much throughout."""
    # An unwritten result is a crash too, but there is nothing to keep the target from.
    clamped = ("crash",) if result.crashes else ()
    clusters = [c for c in unexcused_clusters(result.failing_ranges) if c.faults != clamped]
    if result.signature.arity > 1:
        return gather(result.signature, clusters, _MOST_ENTRIES)
    parts = sorted(part for cluster in clusters for part in _by_size_of_error(cluster, result))
    sides = groupby(parts, lambda part: part.box[0].first & result.signature.source.sign_bit)
    return [cluster for _, side in sides for cluster in _fewer([*side])]


def _by_size_of_error(cluster: Cluster, result: Result) -> Iterator[Cluster]:
    regions, (span,) = result.regions, cluster.box
    # The regions know nothing of what a search found.
    if "accuracy" not in cluster.faults or result.sample_alone:
        yield cluster
        return
    first, last = ((bits >> regions.shift) - regions.first for bits in span)
    parts = [
        Cluster(
            spans.intersection([spans.region(regions.first + index, regions.shift)], cluster.box),
            failed,
            cluster.faults,
            regions.max_ulp[index],
        )
        for index, failed in enumerate(regions.failed)
        if failed and first <= index <= last
    ]
    run, *others = parts or [cluster]
    least = run.max_ulp
    for part in others:
        least = min(least, part.max_ulp)
        if max(run.max_ulp, part.max_ulp) <= _WIDEST_SPREAD * max(least, 0.5):
            run = run.join(part)
        else:
            yield run
            run, least = part, part.max_ulp
    yield run


def _fewer(clusters: list[Cluster]) -> list[Cluster]:
    """Join the neighbours that are most alike. One class of fault never joins another's range."""
    while len(clusters) > _MOST_ENTRIES:
        pairs = enumerate(pairwise(clusters))
        costs = [(_slack(a, b), index) for index, (a, b) in pairs if a.faults == b.faults]
        if not costs:
            break
        index = min(costs)[1]
        clusters[index : index + 2] = [clusters[index].join(clusters[index + 1])]
    return clusters


def _slack(a: Cluster, b: Cluster) -> float:
    """How much looser one entry is than two: in bits of its bound, and of its range's size."""
    errors = math.log2(max(a.max_ulp, 0.5) / max(b.max_ulp, 0.5))
    return abs(errors) + math.log2(a.join(b).box[0].size / (a.box[0].size + b.box[0].size))
