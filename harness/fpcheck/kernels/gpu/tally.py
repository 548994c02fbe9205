"""What one GPU thread has found. It stays in registers until the thread adds it to its strip."""

from typing import NamedTuple

from fpcheck.kernels.compiler import (
    Record,
    atomic,
    bits_of_double,
    choose,
    inline,
    larger,
    smaller,
    u32,
)
from fpcheck.kernels.records import (
    ANY_FAULT,
    BATCH_SIZE,
    FAULT_CLASSES,
    HISTOGRAM_EDGES,
    RESOLUTION,
    STRIP_THREADS,
    X,
    Y,
)
from fpcheck.kernels.tally.outcomes import misrounded_bin, resolved_absolute, rounded

# A thread packs six counters into one integer, since an array would live in slow memory.
_COUNTER_BITS, _COUNTERS = 10, 6
assert 1 << _COUNTER_BITS > BATCH_SIZE // STRIP_THREADS
assert FAULT_CLASSES <= _COUNTERS
assert len(HISTOGRAM_EDGES) <= 2 * _COUNTERS
_NO_PATTERN = (1 << 32) - 1


class Misrounded(NamedTuple):
    number: int
    digest: int
    # Packed counters for the histogram's bins from 1 on. Bin 0 has all that is not misrounded.
    low_bins: int
    high_bins: int


class Largest(NamedTuple):
    error: float
    absolute: float  # Times RESOLUTION.


class Failures(NamedTuple):
    """`records.FAILURES` by value."""

    number: int
    first: int
    last: int
    partner_first: int
    partner_last: int
    faults: int


@inline
def no_misrounded() -> Misrounded:
    return Misrounded(u32(0), u32(0), 0, 0)


@inline
def with_misrounded(found: Misrounded, term: int, error: float, measured: bool) -> Misrounded:
    """Count one more misrounded result, whose term of the digest is given."""
    counter = misrounded_bin(error) - 1
    low = counter < _COUNTERS
    one = choose(measured, 1, 0) << _COUNTER_BITS * choose(low, counter, counter - _COUNTERS)
    return Misrounded(
        u32(found.number + 1),
        u32(found.digest + term),
        found.low_bins + choose(low, one, 0),
        found.high_bins + choose(low, 0, one),
    )


@inline
def with_error(found: Largest, error: float, ulp: float) -> Largest:
    """An error of 0 may come with a ULP that is NaN, which is passed over."""
    return Largest(
        larger(error, found.error), larger(resolved_absolute(error, ulp), found.absolute)
    )


@inline
def add_checked(strip: Record, checked: int, misrounded: Misrounded, largest: Largest) -> None:
    region, totals = strip.region, strip.totals
    if checked:
        atomic(region, "checked", "add", 0, checked)
    if misrounded.number:
        atomic(region, "misrounded", "add", 0, misrounded.number)
        atomic(region, "digest", "add", 0, misrounded.digest)
        for index in range(_COUNTERS):
            low, high = _counter(misrounded.low_bins, index), _counter(misrounded.high_bins, index)
            if low:
                atomic(totals, "histogram", "add", 1 + index, low)
            if high:
                atomic(totals, "histogram", "add", 1 + _COUNTERS + index, high)
    if largest.absolute > 0:
        # Floats that are not negative order as their patterns do.
        atomic(region, "max_error", "max", 0, bits_of_double(rounded(largest.error)))
        absolute = largest.absolute / RESOLUTION
        atomic(totals, "max_absolute_error", "max", 0, bits_of_double(absolute))


@inline
def _counter(packed: int, index: int) -> int:
    return packed >> _COUNTER_BITS * index & (1 << _COUNTER_BITS) - 1


@inline
def with_faults(packed: int, outcome: int) -> int:
    """Count an outcome's faults, each class in a packed counter."""
    for index in range(FAULT_CLASSES):
        packed += (outcome >> index & 1) << _COUNTER_BITS * index
    return packed


@inline
def add_faults(totals: Record, packed: int) -> None:
    for index in range(FAULT_CLASSES):
        count = _counter(packed, index)
        if count:
            atomic(totals, "faults", "add", index, count)


@inline
def no_failures() -> Failures:
    return Failures(u32(0), u32(_NO_PATTERN), u32(0), u32(_NO_PATTERN), u32(0), u32(0))


@inline
def with_failure(found: Failures, bits: int, partner: int, outcome: int) -> Failures:
    return Failures(
        u32(found.number + 1),
        smaller(found.first, u32(bits)),
        larger(found.last, u32(bits)),
        smaller(found.partner_first, u32(partner)),
        larger(found.partner_last, u32(partner)),
        u32(found.faults | outcome & ANY_FAULT),
    )


@inline
def add_failures(failures: Record, found: Failures) -> None:
    if found.number:
        atomic(failures, "count", "add", 0, found.number)
        atomic(failures, "first", "min", X, found.first)
        atomic(failures, "last", "max", X, found.last)
        atomic(failures, "first", "min", Y, found.partner_first)
        atomic(failures, "last", "max", Y, found.partner_last)
        atomic(failures, "faults", "or", 0, found.faults)
