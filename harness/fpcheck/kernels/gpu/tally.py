"""What one GPU thread has found. It stays in registers until the thread adds it to its strip."""

import math

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, inline
from fpcheck.kernels.gpu.intrinsics import atomic
from fpcheck.kernels.memory import local_zeros
from fpcheck.kernels.records import ANY_FAULT, FAULT_CLASSES, RESOLUTION, X, Y
from fpcheck.kernels.scalars import bits_of_double, choose, i64, larger, smaller, u32
from fpcheck.kernels.tally.coarse import misrounded_bin, resolved_absolute, rounded
from fpcheck.kernels.tally.signed import Spread, largest_of, ordered, size_of

# A thread packs six counters into one integer, since an array would live in slow memory.
_COUNTER_BITS, _COUNTERS = 10, 6
assert 1 << _COUNTER_BITS > records.BATCH_SIZE // records.STRIP_THREADS
assert FAULT_CLASSES <= _COUNTERS
assert len(records.HISTOGRAM_EDGES) <= 2 * _COUNTERS
_LAST_PATTERN = (1 << 32) - 1

new_tally = local_zeros(records.THREAD_TALLY)
new_failures = local_zeros(records.THREAD_FAILURES)


@inline
def begin(found: Record) -> None:
    """Prepare a `new_tally`, so that the first error becomes both of its extremes."""
    found.outward = found.inward = -math.inf


@inline
def count_misrounded(found: Record, term: int, error: float, measured: bool) -> None:
    """Count one misrounded result, whose term of the digest is given."""
    counter = misrounded_bin(size_of(error)) - 1
    low = counter < _COUNTERS
    one = choose(measured, 1, 0) << _COUNTER_BITS * choose(low, counter, counter - _COUNTERS)
    found.misrounded += 1
    found.digest += term
    found.low_bins += choose(low, one, 0)
    found.high_bins += choose(low, 0, one)


@inline
def add_spread(found: Record, spread: Spread, ulp: float) -> None:
    """Add some signed errors that have one ULP."""
    if spread.measured:
        found.measured += spread.measured
        found.total += spread.total
        found.outward = larger(spread.outward, found.outward)
        found.inward = larger(spread.inward, found.inward)
        absolute = resolved_absolute(largest_of(spread), ulp)
        found.max_absolute = larger(absolute, found.max_absolute)


@inline
def count_faults(found: Record, outcome: int) -> None:
    for index in range(FAULT_CLASSES):
        found.faults += (outcome >> index & 1) << _COUNTER_BITS * index


@inline
def _counter(packed: int, index: int) -> int:
    return packed >> _COUNTER_BITS * index & (1 << _COUNTER_BITS) - 1


@inline
def add_tally(strip: Record, found: Record) -> None:
    """Add a `records.THREAD_TALLY` to its strip's."""
    region, totals = strip.region, strip.totals
    if found.checked:
        atomic(region, "checked", "add", 0, found.checked)
    if found.flushed:
        atomic(totals, "flushed", "add", 0, found.flushed)
    if found.misrounded:
        atomic(region, "misrounded", "add", 0, found.misrounded)
        atomic(region, "digest", "add", 0, found.digest)
        for index in range(_COUNTERS):
            low, high = _counter(found.low_bins, index), _counter(found.high_bins, index)
            if low:
                atomic(totals, "histogram", "add", 1 + index, low)
            if high:
                atomic(totals, "histogram", "add", 1 + _COUNTERS + index, high)
    if found.measured:
        atomic(strip.bucket, "measured", "add", 0, found.measured)
        atomic(strip.bucket, "total", "add", 0, found.total)
        atomic(strip.bucket, "max_outward", "max", 0, i64(ordered(found.outward)))
        atomic(strip.bucket, "max_inward", "max", 0, i64(ordered(found.inward)))
    if found.max_absolute > 0:
        largest = rounded(larger(found.outward, found.inward))
        # Floats that are not negative order as their patterns do.
        atomic(region, "max_error", "max", 0, bits_of_double(largest))
        absolute = found.max_absolute / RESOLUTION
        atomic(totals, "max_absolute_error", "max", 0, bits_of_double(absolute))
    for index in range(FAULT_CLASSES):
        count = _counter(found.faults, index)
        if count:
            atomic(totals, "faults", "add", index, count)


@inline
def empty_ranges(failures: Record) -> None:
    """Prepare `new_failures`, so that the first failure becomes both ends of each range."""
    failures.first_x = failures.first_y = _LAST_PATTERN


@inline
def count_failure(failures: Record, x_bits: int, y_bits: int, outcome: int) -> None:
    failures.count += 1
    failures.first_x = smaller(failures.first_x, u32(x_bits))
    failures.last_x = larger(failures.last_x, u32(x_bits))
    failures.first_y = smaller(failures.first_y, u32(y_bits))
    failures.last_y = larger(failures.last_y, u32(y_bits))
    failures.faults |= outcome & ANY_FAULT


@inline
def add_failures(total: Record, failures: Record) -> None:
    """Add a `records.THREAD_FAILURES` to a `records.FAILURES`."""
    if failures.count:
        atomic(total, "count", "add", 0, failures.count)
        atomic(total, "first", "min", X, failures.first_x)
        atomic(total, "last", "max", X, failures.last_x)
        atomic(total, "first", "min", Y, failures.first_y)
        atomic(total, "last", "max", Y, failures.last_y)
        atomic(total, "faults", "or", 0, failures.faults)
