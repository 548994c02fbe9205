"""Signed errors, and their sum and extremes in each bucket.

A signed error is positive away from zero. It is NO_ERROR for a result whose error is not measured,
or whose exact value is NaN or beyond the format.
"""

import math
from typing import NamedTuple

from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.memory import bucket_at, region_at, totals_at
from fpcheck.kernels.records import MOST_MILLIONTHS, RESOLUTION
from fpcheck.kernels.scalars import (
    add_in_any_order,
    bits_of_double,
    choose,
    larger,
    larger_number,
    smaller_number,
    u64,
)

NO_ERROR = math.nan
# Adding this to a number under MOST_MILLIONTHS leaves the nearest integer in the sum's low bits.
_ROUNDER = 1.5 * 2.0**52
_BITS_OF_ROUNDER = 0x4338 << 48
_SIGN = 1 << 63


class Spread(NamedTuple):
    """What a bucket keeps of some signed errors."""

    measured: int
    total: int  # The sum of their `millionths`.
    outward: float  # The highest of them.
    inward: float  # The highest of their negations.


@inline
def size_of(error: float) -> float:
    """The magnitude of a signed error, which is 0 for NO_ERROR."""
    return float(larger(abs(error), 0.0))


@inline
def largest_of(spread: Spread) -> float:
    """The size of the largest error. It is not above 0 if there is none."""
    return float(larger(spread.outward, spread.inward))


@inline
def _lifted(error: float) -> int:
    return bits_of_double(error * RESOLUTION + _ROUNDER)


@inline
def millionths(error: float) -> int:
    """An error as an integer, whose sums do not depend on their order, even if they wrap."""
    return _lifted(error) - _BITS_OF_ROUNDER


@inline
def ordered(error: float) -> int:
    """An unsigned integer above 0 that orders as the error does. `accuracy.buckets` undoes this."""
    bits = bits_of_double(error + 0.0)  # The sum makes both zeros +0.
    key: int = u64(bits) ^ (u64(bits >> 63) | u64(_SIGN))
    return key


@inline
def spread_of_copies(error: float, count: int) -> Spread:
    """The spread of so many results that have one error."""
    return Spread(choose(error == error, count, 0), count * millionths(error), error, -error)


@kernel
def spread_of_tile(work: Record) -> Spread:
    """The spread of any tile's errors. It does not depend on which inputs share a tile."""
    measured = total = 0
    highest, lowest = -math.inf, math.inf
    for i in range(work.count):
        error = work.error[i]
        counts = error == error
        measured += counts
        total += choose(counts, _lifted(error), 0)
        highest = larger_number(highest, choose(counts, error, -math.inf))
        lowest = smaller_number(lowest, choose(counts, error, math.inf))
    return Spread(measured, total - measured * _BITS_OF_ROUNDER, highest, -lowest)


@kernel
def quick_spread(work: Record) -> Spread:
    """The spread of a tile in half the work, or an empty one if an error is NaN or huge.

    It rounds only the sum, so it is for consecutive inputs, whose tiles are the same in any shard.
    """
    total, highest, lowest = 0.0, -math.inf, math.inf
    for i in range(work.count):
        error = work.error[i]
        total = add_in_any_order(total, error)
        highest, lowest = larger_number(highest, error), smaller_number(lowest, error)
    if not abs(total) * RESOLUTION < MOST_MILLIONTHS:  # After a NaN, the extremes mean nothing.
        return Spread(0, 0, 0.0, 0.0)
    return Spread(work.count, millionths(total), highest, -lowest)


@inline
def tally_checked(work: Record, checked: int, spread: Spread) -> None:
    """Count so many results in the current region, and add their spread to the current bucket."""
    region_at(work.region_at, 0).checked += checked
    totals_at(work.totals_at, 0).in_buckets += checked
    if spread.measured:
        bucket = bucket_at(work.buckets_at, work.bucket_index)
        bucket.measured += spread.measured
        bucket.total += spread.total
        bucket.max_outward = larger(bucket.max_outward, ordered(spread.outward))
        bucket.max_inward = larger(bucket.max_inward, ordered(spread.inward))
