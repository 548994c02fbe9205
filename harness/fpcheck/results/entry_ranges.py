"""Cuts a result's failures into the ranges that each get a suggested known issue."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from fpcheck.formats import spans
from fpcheck.formats.spans import Span
from fpcheck.results.model import FailingRange, Result
from fpcheck.results.ranges import Cluster, gather, overlap

_MOST_ENTRIES = 4  # On each side of zero, unless more would have to share their faults.
_MARGIN = 256  # A sampled range grows by one part in so many at each end.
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
    fewer = (_fewer([*side]) for _, side in sides)
    return [c for side in fewer for c in (_widened(side, result) if result.sampled else side)]


def _widened(side: list[Cluster], result: Result) -> Iterator[Cluster]:
    """A sample's ranges with the inputs beside them, at which another sample would find errors.

    Each takes a small margin, and any short gap before the next one that fails alike.
    """
    sign_bit = result.signature.source.sign_bit
    for cluster, following in zip(side, [*side[1:], None], strict=True):
        ((first, last),) = cluster.box
        margin = (last - first) // _MARGIN * ("accuracy" in cluster.faults)
        end = last + margin
        if following and following.faults == cluster.faults:
            (after,) = following.box
            if after.first - last <= max(last - first, after.size, 1 << result.regions.shift):
                end = max(end, after.first - 1)
        half = Span(first & sign_bit, first | sign_bit - 1)
        allowed = spans.intersection([half], result.inputs.axes[0])
        # Another range's inputs would bring its faults and its errors into this entry.
        others = (other.box[0] for other in side if other is not cluster)
        free = spans.without(spans.intersection([Span(first - margin, end)], allowed), others)
        wider = (span for span in free if overlap((span,), cluster.box))
        yield cluster._replace(box=(spans.hull([*wider, *cluster.box]),))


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
