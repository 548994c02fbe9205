"""The single inputs that a summary names: the worst, the first to fail, and the undecided."""

import math

from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.memory import (
    address_of,
    column_at,
    example_at,
    trace_at,
    undecided_at,
    words_at,
)
from fpcheck.kernels.records import MAX_ARGUMENTS, RESOLUTION, UNDECIDED, WORST
from fpcheck.kernels.scalars import larger, smaller, u64
from fpcheck.kernels.tally.coarse import coarse, next_above, rounded
from fpcheck.kernels.tally.signed import NO_ERROR, size_of


@inline
def pattern(column: Record, i: int) -> int:
    """Pattern `i` of a `records.COLUMN`."""
    low, high = words_at(column.low_at, i)[0], words_at(column.high_at, i)[0]
    bits: int = column.base + u64(low) + (u64(high) << u64(32))
    return bits


@inline
def argument(work: Record, place: int, i: int) -> int:
    """The pattern of one argument of the tile's input `i`."""
    return pattern(column_at(address_of(work.x_bits), place), i)


@kernel
def comes_before(work: Record, i: int, example: Record) -> bool:
    """Whether the tile's input `i` precedes an example's. Of two results, the first precedes."""
    for place in range(work.params.arity):
        if argument(work, place, i) != example.input[place]:
            return bool(argument(work, place, i) < example.input[place])
    return bool(work.params.column < example.column)


@kernel
def describe(example: Record, rank: float, work: Record, i: int) -> None:
    """Make an example name the tile's input `i` and its result."""
    example.rank, example.column = rank, work.params.column
    for place in range(MAX_ARGUMENTS):
        example.input[place] = argument(work, place, i) if place < work.params.arity else u64(0)
    example.result = pattern(work.results, i)
    example.imaginary = pattern(work.imaginaries, i) if work.params.complex else u64(0)


@kernel
def offer(ranking_at: int, length: int, rank: float, work: Record, i: int) -> None:
    """Insert the tile's input `i` into a list that is ordered by falling rank, then by input."""
    for place in range(length - 1, -1, -1):
        entry = example_at(ranking_at, place)
        if rank < entry.rank or (rank == entry.rank and not comes_before(work, i, entry)):
            return
        if place + 1 < length:
            below = example_at(ranking_at, place + 1)
            below.rank, below.result = entry.rank, entry.result
            below.imaginary, below.column = entry.imaginary, entry.column
            for each in range(MAX_ARGUMENTS):
                below.input[each] = entry.input[each]
        describe(entry, rank, work, i)


@kernel
def offer_worst(work: Record, top: float) -> None:
    """Add the tile's largest errors to the list of the worst. `top` is the largest, rounded."""
    count = work.count
    last = example_at(work.worst_at, WORST - 1)
    if top < last.rank or (top == last.rank and not comes_before(work, 0, last)):
        return
    # The list will end no lower than the least of the tile's last WORST errors. Starting from
    # there spares an insertion for each input of a tile whose errors rise.
    floor = last.rank
    if count >= WORST:
        least = top
        for i in range(count - WORST, count):
            least = smaller(least, size_of(work.error[i]))
        floor = larger(floor, rounded(least))
    # The threshold is two steps low in each of an error's short forms, to allow for their rounding.
    threshold = coarse(larger(floor - 2 / RESOLUTION, 0.0)) - 2
    low = floor * (1 - 2.0**-50) - 2 / RESOLUTION
    errors_at = address_of(work.coarse_error)
    i = next_above(errors_at, 0, count, threshold)
    while i < count:
        # Many errors may share a coarse form, as all those beyond float32's range do.
        while i + 1 < count and work.coarse_error[i] > threshold and size_of(work.error[i]) < low:
            i += 1
        rank = rounded(size_of(work.error[i]))
        if rank >= larger(floor, last.rank):
            offer(work.worst_at, WORST, rank, work, i)
            # Inputs rise, so once the list ends with the tile's top, nothing else can enter it.
            if last.rank >= top and not comes_before(work, i, last):
                return
        i = next_above(errors_at, i + 1, count, threshold)


@kernel
def set_aside(work: Record, i: int) -> None:
    """Keep the tile's input `i` for a better estimate, and clear its error so that none counts."""
    undecided = undecided_at(work.undecided_at, work.undecided_count)
    undecided.x_bits, undecided.y_bits = pattern(work.x_bits, i), pattern(work.y_bits, i)
    undecided.result = pattern(work.results, i)
    work.undecided_count += 1
    forget_error(work, i)


@inline
def forget_error(work: Record, i: int) -> None:
    work.error[i] = NO_ERROR
    work.coarse_error[i] = work.coarse_miss[i] = 0


@kernel
def trace_tile(work: Record) -> None:
    """List each decided result of a tile that the classifier has been through."""
    for i in range(work.count):
        if not work.outcome[i] & UNDECIDED:
            trace, units = trace_at(work.traces_at, work.trace_count), work.units[i]
            describe(trace.named, 1.0, work, i)
            exact = (units + (work.offset[i] + work.tail[i])) * work.ulp[i]
            trace.exact = math.copysign(exact, units) if abs(units) < math.inf else units
            trace.error = work.error[i] * math.copysign(1.0, units)
            work.trace_count += 1
