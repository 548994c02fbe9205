"""Adds a judged tile to the summary. Every loop over the whole tile is a vector reduction."""

import numpy as np

from fpcheck.kernels.compiler import (
    Array,
    Record,
    address_of,
    bits_of_double,
    bits_of_single,
    choose,
    double_of_bits,
    example_at,
    f32,
    i32,
    inline,
    ints_at,
    kernel,
    larger,
    region_at,
    rule_counts_at,
    single_value,
    smaller,
    totals_at,
    u32,
    u64,
    widen,
    words_at,
)
from fpcheck.kernels.records import (
    ANY_FAULT,
    EXAMPLE,
    EXAMPLES,
    EXCUSED,
    FAULT_CLASSES,
    FLUSHED,
    HISTOGRAM_EDGES,
    INEXACT,
    MISROUNDED,
    RESOLUTION,
    UNDECIDED,
    UNMEASURED,
    WORST,
    X,
    Y,
    offset_of,
)

# An error's coarse form is its float32 pattern: these order as the errors do, twice to a vector.
COARSE_HALF = int(np.float32(0.5).view(np.int32))
COARSE_EDGES = np.array(HISTOGRAM_EDGES, np.float32).view(np.int32)
# An edge has two significant bits at most, so the top bits of a coarse error tell its bin.
_EDGE_SHIFT = 22
assert not (COARSE_EDGES % (1 << _EDGE_SHIFT)).any()
_BINS = COARSE_EDGES.searchsorted(np.arange(0, 1 << 31, 1 << _EDGE_SHIFT), "right").clip(1)
_BINS = _BINS.astype(np.uint8)
_CHUNK = 32
_EXAMPLE_SIZE = EXAMPLE.itemsize
ERRORS, MISSES, _OUTCOMES = map(offset_of, ("coarse_error", "coarse_miss", "outcome"))


@inline
def coarse(error: float) -> int:
    bits: int = bits_of_single(f32(error))
    return bits


@inline
def rounded(error: float) -> float:
    resolved: float = np.rint(error * RESOLUTION) / RESOLUTION
    return resolved


@inline
def resolved_absolute(error: float, ulp: float) -> float:
    """The absolute size of a `rounded` error, times RESOLUTION, which spares a division."""
    resolved: float = np.rint(error * RESOLUTION) * ulp
    return resolved


@inline
def misrounded_bin(error: float) -> int:
    """Bin 0 of the histogram is for right results."""
    index: int = widen(_BINS[u32(larger(coarse(error), i32(1)) - i32(1)) >> u32(_EDGE_SHIFT)])
    return index


@inline
def pattern(column: Record, i: int) -> int:
    low, high = words_at(column.low_at, i)[0], words_at(column.high_at, i)[0]
    bits: int = column.base + u64(low) + (u64(high) << u64(32))
    return bits


@inline
def point(column: Record, base: int, low_at: int, high_at: int) -> None:
    column.base, column.low_at, column.high_at = base, low_at, high_at


@kernel
def _comes_before(work: Record, i: int, example: Record) -> bool:
    bits = pattern(work.inputs, i)
    earlier: bool = choose(
        bits == example.input[X],
        pattern(work.partners, i) < example.input[Y],
        bits < example.input[X],
    )
    return earlier


@kernel
def _describe(example: Record, rank: float, work: Record, i: int) -> None:
    example.rank, example.input[X] = rank, pattern(work.inputs, i)
    example.input[Y], example.result = pattern(work.partners, i), pattern(work.results, i)


@kernel
def count_above(values: Array, count: int, threshold: int) -> int:
    total, edge = i32(0), i32(threshold)
    for i in range(count):
        total = i32(total + (values[i] > edge))
    return widen(total)


@kernel
def count_flagged(work: Record, mask: int) -> int:
    total = i32(0)
    for i in range(work.count):
        total = i32(total + (i32(work.outcome[i] & mask) != 0))
    return widen(total)


@kernel
def next_above(values: Array, start: int, count: int, threshold: int) -> int:
    """The first index from `start` on whose value is above the threshold, or `count`."""
    edge, i = i32(threshold), u64(start)
    while i < u64(count):
        if i % u64(_CHUNK) == 0:
            # Reading past `count` is harmless: the arrays are padded, and a hit is looked at again.
            top = i32(0)
            for lane in range(_CHUNK):
                top = larger(top, values[i + u64(lane)])
            if top <= edge:
                i += u64(_CHUNK)
                continue
        if values[i] > edge:
            return widen(i)
        i += u64(1)
    return count


@kernel
def offer(ranking_at: int, length: int, rank: float, work: Record, i: int) -> None:
    """Insert an input into a list that is ordered by falling rank, then by input."""
    for place in range(length - 1, -1, -1):
        entry = example_at(ranking_at, place)
        if rank < entry.rank or (rank == entry.rank and not _comes_before(work, i, entry)):
            return
        if place + 1 < length:
            below = example_at(ranking_at, place + 1)
            below.rank, below.input[X] = entry.rank, entry.input[X]
            below.input[Y], below.result = entry.input[Y], entry.result
        _describe(entry, rank, work, i)


@kernel
def _offer_worst(work: Record, top: float) -> None:
    count = work.count
    last = example_at(work.worst_at, WORST - 1)
    if top < last.rank or (top == last.rank and not _comes_before(work, 0, last)):
        return
    # Each of the last WORST inputs has an error of at least the least of them. Starting from
    # there spares an insertion for each input of a tile whose errors rise.
    floor = last.rank
    if count >= WORST:
        least = top
        for i in range(count - WORST, count):
            least = smaller(least, work.error[i])
        floor = larger(floor, least)
    threshold = coarse(larger(floor - 2 / RESOLUTION, 0.0)) - 2
    errors = ints_at(address_of(work) + ERRORS, 0)
    i = next_above(errors, 0, count, threshold)
    while i < count:
        rank = rounded(work.error[i])
        if rank >= last.rank:
            offer(work.worst_at, WORST, rank, work, i)
            # Inputs rise, so once the list ends with the tile's top, nothing else can enter it.
            if last.rank >= top and not _comes_before(work, i, last):
                return
        i = next_above(errors, i + 1, count, threshold)


@inline
def digest_term(bits: int, result: int) -> int:
    """For a given input this is one-to-one, so a change to a single result always shows."""
    mixed = u32(u32(u32(bits) * u32(0x9E3779B1)) ^ u32(result))
    mixed = u32(u32(mixed ^ u32(mixed >> u32(15))) * u32(0x85EBCA77))
    term: int = u32(mixed ^ u32(mixed >> u32(13)))
    return term


@kernel
def _digest(work: Record, column: Record, results_at: int, marks: Array, threshold: int) -> int:
    """Sums the terms of the inputs whose mark is above the threshold."""
    inputs, results = words_at(column.low_at, 0), words_at(results_at, 0)
    total, base, edge = u32(0), u32(column.base), i32(threshold)
    for i in range(work.count):
        term = digest_term(u32(base + inputs[i]), results[i])
        total = u32(total + choose(marks[i] > edge, term, u32(0)))
    return widen(total)


@kernel
def largest_error(work: Record) -> float:
    top = 0
    for i in range(work.count):
        top = larger(top, bits_of_double(work.error[i]))
    return rounded(double_of_bits(top))


@kernel
def _tally_absolute_error(work: Record, top: float, ulp: float) -> None:
    """`ulp` is the whole tile's, or 0 if each input has its own."""
    totals = totals_at(work.totals_at, 0)
    absolute = bits_of_double(top * ulp)
    if ulp == 0:
        for i in range(work.count):
            resolved = resolved_absolute(work.error[i], work.ulp[i])
            absolute = larger(absolute, bits_of_double(choose(resolved > 0, resolved, 0.0)))
        absolute = bits_of_double(double_of_bits(absolute) / RESOLUTION)
    totals.max_absolute_error = larger(totals.max_absolute_error, double_of_bits(absolute))


@kernel
def tally_errors(
    work: Record,
    measured: int,
    misrounded: int,
    marks: Array,
    coarse_least: int,
    coarse_top: int,
    ulp: float,
) -> None:
    """Tally the `measured` errors. Just the `misrounded` have marks over a half, which bin them.

    None of those is under `coarse_least`, and no error is over `coarse_top`.
    """
    region, totals = region_at(work.region_at, 0), totals_at(work.totals_at, 0)
    totals.histogram[0] += measured - misrounded
    above = misrounded
    for index in range(1, len(COARSE_EDGES)):
        still_above = 0
        if above == 0:
            break
        if coarse_least > COARSE_EDGES[index]:
            continue
        if coarse_top > COARSE_EDGES[index]:
            still_above = count_above(marks, work.count, COARSE_EDGES[index])
        totals.histogram[index] += above - still_above
        above = still_above
    totals.histogram[len(COARSE_EDGES)] += above

    # Below 4 ULP the coarse error is within 2^-22 of the error, so unless a rounding boundary
    # is that near, it rounds alike and a pass over the tile is spared.
    top = rounded(single_value(coarse_top + 1))
    if (top > 4) | (top != rounded(single_value(larger(coarse_top - 1, 0)))):
        top = largest_error(work)
    if top > 0:
        region.max_error = larger(region.max_error, top)
        _tally_absolute_error(work, top, ulp)
        _offer_worst(work, top)


@kernel
def tally_misrounded(work: Record, misrounded: int, marks: Array, threshold: int) -> None:
    """The digest covers only misrounded results: the op itself determines all the others."""
    region = region_at(work.region_at, 0)
    region.misrounded += misrounded
    if misrounded:
        region.digest += _digest(work, work.inputs, work.results.low_at, marks, threshold)
        if work.params.wide:
            region.digest += 3 * _digest(work, work.inputs, work.results.high_at, marks, threshold)
        if work.params.paired:
            region.digest += 4 * _digest(work, work.partners, work.results.low_at, marks, threshold)


@kernel
def _enclose(failures: Record, work: Record, i: int) -> None:
    bits, partner = pattern(work.inputs, i), pattern(work.partners, i)
    failures.first[X], failures.last[X] = (
        smaller(failures.first[X], bits),
        larger(failures.last[X], bits),
    )
    failures.first[Y] = smaller(failures.first[Y], partner)
    failures.last[Y] = larger(failures.last[Y], partner)


@kernel
def _tally_failures(work: Record, failures: Record, excused: int) -> int:
    """Tally the failures that are excused, or those that are not. Returns how many there are."""
    count, first, last, faults = i32(0), i32(work.count), i32(0), i32(0)
    for i in range(work.count):
        outcome = work.outcome[i]
        fault = choose(i32(outcome & EXCUSED) == excused, i32(outcome & ANY_FAULT), i32(0))
        count = i32(count + (fault != 0))
        first = smaller(first, choose(fault != 0, i32(i), i32(1 << 30)))
        last = larger(last, choose(fault != 0, i32(i), i32(0)))
        faults = i32(faults | fault)
    if count == 0:
        return 0
    if failures.count == 0:
        failures.first[X] = failures.last[X] = pattern(work.inputs, first)
        failures.first[Y] = failures.last[Y] = pattern(work.partners, first)
    _enclose(failures, work, first)
    _enclose(failures, work, last)
    if work.params.paired and pattern(work.inputs, first) != pattern(work.inputs, last):
        for i in range(first, last):
            if work.outcome[i] & ANY_FAULT and work.outcome[i] & EXCUSED == excused:
                _enclose(failures, work, i)
    failures.count += u64(count)
    failures.faults |= u64(faults)

    for index in range(FAULT_CLASSES):
        ranking_at = _examples_at(work, index, excused)
        final = example_at(ranking_at, EXAMPLES - 1)
        if faults & (1 << index):
            for i in range(first, last + 1):
                if final.rank > 0 and not _comes_before(work, i, final):
                    break
                if work.outcome[i] & (ANY_FAULT | EXCUSED) == (1 << index) | excused:
                    offer(ranking_at, EXAMPLES, 1.0, work, i)
    return widen(count)


@inline
def _examples_at(work: Record, fault_index: int, excused: int) -> int:
    row = choose(excused != 0, FAULT_CLASSES, 0) + fault_index
    address: int = work.examples_at + row * EXAMPLES * _EXAMPLE_SIZE
    return address


@kernel
def tally_outcomes(work: Record, ulp: float) -> None:
    """Tally a tile from its errors and outcomes. Undecided inputs are left out."""
    region, totals = region_at(work.region_at, 0), totals_at(work.totals_at, 0)
    present = coarse_top = over_half = i32(0)
    coarse_least = i32(0x7FFFFFFF)
    for i in range(work.count):
        work.coarse_error[i] = coarse(work.error[i])
    for i in range(work.count):
        outcome, error = work.outcome[i], work.coarse_error[i]
        # The outcome knows on which side of a half an error lies, even where the error does not.
        wrong = i32(outcome & (MISROUNDED | UNMEASURED)) == MISROUNDED
        mark = choose(wrong, larger(error, i32(COARSE_HALF + 1)), i32(0))
        work.coarse_miss[i] = mark
        present = i32(present | outcome)
        coarse_top = larger(coarse_top, error)
        coarse_least = smaller(coarse_least, choose(wrong, mark, i32(0x7FFFFFFF)))
        over_half = i32(over_half + wrong)

    undecided = unmeasured = 0
    if present & UNDECIDED:
        undecided = count_flagged(work, UNDECIDED)
    if present & UNMEASURED:
        unmeasured = count_flagged(work, UNMEASURED)
    if present & FLUSHED:
        totals.flushed += count_flagged(work, FLUSHED)
    region.checked += work.count - undecided
    marks = ints_at(address_of(work) + MISSES, 0)
    tally_errors(work, work.count - unmeasured, over_half, marks, coarse_least, coarse_top, ulp)
    if present & INEXACT:
        for i in range(work.count):
            if work.outcome[i] & INEXACT:
                _describe(example_at(work.inexact_at, work.inexact_count), 1.0, work, i)
                work.inexact_count += 1

    if present & ANY_FAULT:
        for index in range(FAULT_CLASSES):
            if present & (1 << index):
                totals.faults[index] += count_flagged(work, 1 << index)
        totals.unexcused += _tally_failures(work, region.failures, 0)
        if present & EXCUSED:
            excused = _tally_failures(work, region.excused, EXCUSED)
            rule_counts_at(work.rule_counts_at, work.rule_index).excused += excused

    # Whatever is decided yet unmeasured is misrounded too.
    for i in range(work.count):
        work.coarse_miss[i] = work.outcome[i] & MISROUNDED
    tally_misrounded(work, over_half + unmeasured - undecided, marks, 0)


@kernel
def set_aside(work: Record, i: int) -> None:
    """Keep an input for a better estimate."""
    leftover = words_at(work.undecided_at, 3 * work.undecided_count)
    leftover[0], leftover[1] = u32(pattern(work.inputs, i)), u32(pattern(work.partners, i))
    leftover[2] = u32(pattern(work.results, i))
    work.undecided_count += 1
    work.error[i], work.coarse_error[i], work.coarse_miss[i] = 0.0, 0, 0


@kernel
def set_undecided_aside(work: Record) -> None:
    outcomes = ints_at(address_of(work) + _OUTCOMES, 0)
    i = next_above(outcomes, 0, work.count, UNDECIDED - 1)
    while i < work.count:
        work.suspect_count += 1
        set_aside(work, i)
        i = next_above(outcomes, i + 1, work.count, UNDECIDED - 1)
