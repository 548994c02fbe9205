"""Cuts the inputs of one argument into buckets, each of which is one step of a plot."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import Format
from fpcheck.formats.spans import Span, Spans
from fpcheck.inputs.search import Probes
from fpcheck.inputs.source import InputSource

_FEWEST = 1000  # Buckets over any range of so many numbers.
# Where most inputs lie in practice, each binade has at least 2^6 buckets.
_COMMON, _BINADE_BITS = (2.0**-10, 2.0**10), 6


class BucketCut(NamedTuple):
    """A span in which each bucket holds the patterns p that have the same p >> shift."""

    span: Span
    shift: int

    @property
    def ends(self) -> NDArray[np.uint64]:
        """The last pattern of each bucket."""
        first, last = self.span
        numbers = np.arange(first >> self.shift, last >> self.shift, dtype=np.uint64)
        return np.append((numbers + np.uint64(1) << self.shift) - np.uint64(1), np.uint64(last))


def bucket_cuts(fmt: Format, axis: Spans) -> list[BucketCut]:
    """The cuts that cover an axis, in rising order.

    Stored shards rely on these, since their summaries have a row for each bucket.
    """
    halves = Span(0, (1 << fmt.width - 1) - 1), Span(1 << fmt.width - 1, (1 << fmt.width) - 1)
    sides = spans.union(
        spans.hull(held) for half in halves if (held := spans.intersection([half], axis))
    )
    if fmt.is_integer:
        return [BucketCut(span, _shift_for(sides)) for span in sides]
    numbers = spans.intersection(sides, spans.inside(fmt, -math.inf, math.inf))
    shift, (low, high) = _shift_for(numbers), _COMMON
    both_signs = spans.union([*spans.inside(fmt, low, high), *spans.inside(fmt, -high, -low)])
    fine_shift = max(fmt.precision - 1 - _BINADE_BITS, 0)
    common = spans.intersection(numbers, both_signs) if fine_shift < shift else ()
    cuts = [BucketCut(span, fine_shift) for span in common]
    cuts += [BucketCut(span, shift) for span in spans.without(numbers, common)]
    # No plot has a place for the NaNs, so each span of them is one bucket.
    return sorted(cuts + [BucketCut(span, fmt.width) for span in spans.without(sides, numbers)])


def _shift_for(inputs: Spans) -> int:
    return max((spans.size(inputs) // _FEWEST).bit_length() - 1, 0)


def ends_of(cuts: Iterable[BucketCut]) -> NDArray[np.uint64]:
    return np.concatenate([cut.ends for cut in cuts])


def bucket_ends(source: InputSource) -> NDArray[np.uint64]:
    """The last pattern of each of a source's buckets. It is empty if each region is a bucket.

    That is so for several arguments, and for a search, whose scores need tiles of even length.
    """
    if source.signature.arity > 1 or isinstance(source, Probes):
        return np.empty(0, np.uint64)
    return ends_of(bucket_cuts(source.signature.source, source.axes[0]))
