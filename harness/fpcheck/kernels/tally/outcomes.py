"""Adds a classified tile to the summary, with its faults and the inputs that have them."""

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, kernel
from fpcheck.kernels.memory import address_of, example_at, region_at, rule_counts_at, totals_at
from fpcheck.kernels.records import ANY_FAULT, EXAMPLES, EXCUSED, FAULT_CLASSES, MISROUNDED, X
from fpcheck.kernels.scalars import choose, i32, larger, smaller, u64, widen
from fpcheck.kernels.tally.coarse import coarse, next_above
from fpcheck.kernels.tally.errors import error_mark, tally_histogram, tally_misrounded, tally_spread
from fpcheck.kernels.tally.examples import (
    argument,
    comes_before,
    describe,
    offer,
    set_aside,
    trace_tile,
)
from fpcheck.kernels.tally.signed import size_of, spread_of_tile

_NO_MINIMUM = 0x7FFFFFFF  # The largest int32, which changes no minimum.


@kernel
def set_undecided_aside(work: Record) -> None:
    outcomes_at = address_of(work.outcome)
    most_decided = records.UNDECIDED - 1  # UNDECIDED is the highest flag.
    i = next_above(outcomes_at, 0, work.count, most_decided)
    while i < work.count:
        work.suspect_count += 1
        set_aside(work, i)
        i = next_above(outcomes_at, i + 1, work.count, most_decided)


@kernel
def tally_outcomes(work: Record, ulp: float) -> None:
    """Tally a tile from its errors and outcomes. Undecided inputs are left out.

    `ulp` is the whole tile's, or 0 if each input has its own.
    """
    region, totals = region_at(work.region_at, 0), totals_at(work.totals_at, 0)
    present = top = over_half = i32(0)
    least = i32(_NO_MINIMUM)
    for i in range(work.count):
        work.coarse_error[i] = coarse(size_of(work.error[i]))
    for i in range(work.count):
        outcome, error = work.outcome[i], work.coarse_error[i]
        # The outcome knows on which side of a half an error lies, even where the error does not.
        wrong = i32(outcome & (MISROUNDED | records.UNMEASURED)) == MISROUNDED
        work.mark[i] = mark = error_mark(wrong, error)
        present = i32(present | outcome)
        top = larger(top, error)
        least = smaller(least, choose(wrong, mark, i32(_NO_MINIMUM)))
        over_half = i32(over_half + wrong)

    undecided = _count_flagged(work, present & records.UNDECIDED)
    unmeasured = _count_flagged(work, present & records.UNMEASURED)
    totals.flushed += _count_flagged(work, present & records.FLUSHED)
    tally_spread(work, work.count - undecided, spread_of_tile(work), ulp)
    tally_histogram(work, work.count - unmeasured, over_half, address_of(work.mark), least, top)
    if work.traces_at:
        trace_tile(work)
    if present & records.INEXACT:
        for i in range(work.count):
            if work.outcome[i] & records.INEXACT:
                describe(example_at(work.inexact_at, work.inexact_count), 1.0, work, i)
                work.inexact_count += 1

    if present & ANY_FAULT:
        for index in range(FAULT_CLASSES):
            totals.faults[index] += _count_flagged(work, present & (1 << index))
        totals.unexcused += _tally_failures(work, region.failures, 0)
        if present & EXCUSED:
            excused = _tally_failures(work, region.excused, EXCUSED)
            rule_counts_at(work.rule_counts_at, work.rule_index).excused += excused

    # A result that is decided yet unmeasured is misrounded too, so the digest needs new marks.
    for i in range(work.count):
        work.mark[i] = work.outcome[i] & MISROUNDED
    tally_misrounded(work, over_half + unmeasured - undecided, address_of(work.mark), 0)


@kernel
def _count_flagged(work: Record, flag: int) -> int:
    """The number of outcomes that have a flag. A flag of 0 costs no pass over the tile."""
    total = i32(0)
    if flag:
        for i in range(work.count):
            total = i32(total + (i32(work.outcome[i] & flag) != 0))
    return widen(total)


@kernel
def _tally_failures(work: Record, failures: Record, excused: int) -> int:
    """Tally the failures whose EXCUSED flag equals `excused`, and return how many there are."""
    count = last = faults = i32(0)
    first = i32(work.count)
    for i in range(work.count):
        outcome = work.outcome[i]
        fault = choose(i32(outcome & EXCUSED) == excused, i32(outcome & ANY_FAULT), i32(0))
        count = i32(count + (fault != 0))
        first = smaller(first, choose(fault != 0, i32(i), i32(_NO_MINIMUM)))
        last = larger(last, choose(fault != 0, i32(i), i32(0)))
        faults = i32(faults | fault)
    if count == 0:
        return 0
    if failures.count == 0:
        for place in range(work.params.arity):
            failures.first[place] = failures.last[place] = argument(work, place, first)
    _widen_ranges(failures, work, first)
    _widen_ranges(failures, work, last)
    # Where x varies too, the extremes of y may lie anywhere between the first and the last failure.
    x_varies = argument(work, X, first) != argument(work, X, last)
    if work.params.arity > records.PAIR or (work.params.paired and x_varies):
        for i in range(first, last):
            if work.outcome[i] & ANY_FAULT and work.outcome[i] & EXCUSED == excused:
                _widen_ranges(failures, work, i)
    failures.count += u64(count)
    failures.faults |= u64(faults)

    for index in range(FAULT_CLASSES):
        if faults & (1 << index):
            # Each class of fault has a row of examples, and the excused rows follow the others.
            row = choose(excused != 0, FAULT_CLASSES, 0) + index
            ranking_at = address_of(example_at(work.examples_at, row * EXAMPLES))
            final = example_at(ranking_at, EXAMPLES - 1)
            for i in range(first, last + 1):
                if final.rank > 0 and not comes_before(work, i, final):
                    break
                if work.outcome[i] & (ANY_FAULT | EXCUSED) == (1 << index) | excused:
                    offer(ranking_at, EXAMPLES, 1.0, work, i)
    return widen(count)


@kernel
def _widen_ranges(failures: Record, work: Record, i: int) -> None:
    """Widen the failures' range of each argument to hold the tile's input `i`."""
    for place in range(work.params.arity):
        failures.first[place] = smaller(failures.first[place], argument(work, place, i))
        failures.last[place] = larger(failures.last[place], argument(work, place, i))
