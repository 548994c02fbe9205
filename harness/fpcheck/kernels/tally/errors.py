"""Adds a tile's errors to its bucket, the maxima and the histogram, and to the digest.

The last two take a 32-bit mark for each input, which picks out the misrounded results.
"""

from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.memory import ints_at, region_at, totals_at, words_at
from fpcheck.kernels.records import RESOLUTION
from fpcheck.kernels.scalars import (
    bits_of_double,
    choose,
    double_of_bits,
    i32,
    larger,
    u32,
    widen,
)
from fpcheck.kernels.tally.coarse import (
    COARSE_EDGES,
    COARSE_HALF,
    count_above,
    resolved_absolute,
    rounded,
)
from fpcheck.kernels.tally.examples import offer_worst
from fpcheck.kernels.tally.signed import Spread, largest_of, tally_checked

# The digest's terms for a result's high half and for y have these factors, to tell them apart.
_HIGH_HALF_WEIGHT, _IMAGINARY_WEIGHT = 3, 7
Y_WEIGHT = 4


@inline
def error_mark(misrounded: bool, coarse_error: int) -> int:
    """A mark for `tally_histogram`: a result's coarse error, but over a half only if misrounded."""
    mark: int = choose(misrounded, larger(coarse_error, i32(COARSE_HALF + 1)), i32(0))
    return mark


@kernel
def tally_histogram(
    work: Record, measured: int, misrounded: int, marks_at: int, least: int, top: int
) -> None:
    """Tally a tile that has so many `measured` errors, of which so many are `misrounded`.

    Only those have marks over a half, and none of these marks is under `least`. No coarse error is
    over `top`.
    """
    totals = totals_at(work.totals_at, 0)
    totals.histogram[0] += measured - misrounded
    work.sum_of_tops += widen(top) * work.count
    work.top = larger(work.top, widen(top))
    above = misrounded
    for index in range(1, len(COARSE_EDGES)):
        still_above = 0
        if above == 0:
            break
        if least > COARSE_EDGES[index]:
            continue
        if top > COARSE_EDGES[index]:
            still_above = count_above(marks_at, work.count, COARSE_EDGES[index])
        totals.histogram[index] += above - still_above
        above = still_above
    totals.histogram[len(COARSE_EDGES)] += above


@kernel
def tally_spread(work: Record, checked: int, spread: Spread, ulp: float) -> None:
    """Count so many of a tile's results, and add their errors to the bucket and the maxima.

    `ulp` is the whole tile's, or 0 if each input has its own.
    """
    tally_checked(work, checked, spread)
    largest = rounded(largest_of(spread))
    if largest > 0:
        absolute = largest * ulp if ulp else _largest_absolute_error(work)
        raise_maxima(work, largest, absolute)
        offer_worst(work, largest)


@inline
def raise_maxima(work: Record, error: float, absolute_error: float) -> None:
    region, totals = region_at(work.region_at, 0), totals_at(work.totals_at, 0)
    region.max_error = larger(region.max_error, error)
    totals.max_absolute_error = larger(totals.max_absolute_error, absolute_error)


@kernel
def _largest_absolute_error(work: Record) -> float:
    # Floats that are not negative order as their patterns do, and a maximum of integers vectorises.
    top = 0
    for i in range(work.count):
        resolved = resolved_absolute(abs(work.error[i]), work.ulp[i])
        top = larger(top, bits_of_double(choose(resolved > 0, resolved, 0.0)))
    return double_of_bits(top) / RESOLUTION


@inline
def digest_term(bits: int, result: int) -> int:
    """A hash of an argument and a result. For one argument, no two results have the same hash."""
    mixed = u32(u32(u32(bits) * u32(0x9E3779B1)) ^ u32(result))
    mixed = u32(u32(mixed ^ u32(mixed >> u32(15))) * u32(0x85EBCA77))
    term: int = u32(mixed ^ u32(mixed >> u32(13)))
    return term


@kernel
def _digest(count: int, column: Record, results_at: int, marks_at: int, threshold: int) -> int:
    """The sum of the digest's terms over the inputs whose mark is above the threshold."""
    inputs, results = words_at(column.low_at, 0), words_at(results_at, 0)
    marks = ints_at(marks_at, 0)
    base = u32(column.base)
    total = u32(0)
    for i in range(count):
        term = digest_term(u32(base + inputs[i]), results[i])
        total = u32(total + choose(marks[i] > i32(threshold), term, u32(0)))
    return widen(total)


@kernel
def tally_misrounded(work: Record, misrounded: int, marks_at: int, threshold: int) -> None:
    """Count and digest the `misrounded` results, whose marks are those above the threshold.

    The digest needs no other result, since the op itself determines those.
    """
    region = region_at(work.region_at, 0)
    region.misrounded += misrounded
    if misrounded:
        low_at, high_at = work.results.low_at, work.results.high_at
        region.digest += _digest(work.count, work.x_bits, low_at, marks_at, threshold)
        if work.params.wide:
            of_high_halves = _digest(work.count, work.x_bits, high_at, marks_at, threshold)
            region.digest += _HIGH_HALF_WEIGHT * of_high_halves
        if work.params.complex:
            count, im = work.count, work.imaginaries
            of_low = _digest(count, work.x_bits, im.low_at, marks_at, threshold)
            of_high = _digest(count, work.x_bits, im.high_at, marks_at, threshold)
            region.digest += _IMAGINARY_WEIGHT * (of_low + _HIGH_HALF_WEIGHT * of_high)
        if work.params.paired:
            region.digest += Y_WEIGHT * _digest(
                work.count, work.y_bits, low_at, marks_at, threshold
            )
