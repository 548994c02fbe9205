"""Clears a run on which the op is a constant or a multiple of x, by comparing bit patterns.

If the results are all the same, or rise with the inputs', they share one outcome, and `classify`
is asked about three specimens.
"""

import math
from typing import NamedTuple

from fpcheck.kernels.compiler import (
    Record,
    address_of,
    bits_of_single,
    choose,
    f32,
    i64,
    inline,
    ints_at,
    kernel,
    larger,
    region_at,
    single_value,
    smaller,
    totals_at,
    u32,
    words_at,
)
from fpcheck.kernels.estimate.locate import Truth, store_truth
from fpcheck.kernels.estimate.pointwise import curve_value
from fpcheck.kernels.records import MISROUNDED, RESOLUTION, STICKY, TILE, UNIFORM, WORST, offset_of
from fpcheck.kernels.rules.classify import classify_tile
from fpcheck.kernels.shortcuts.measure import truth_at_input
from fpcheck.kernels.shortcuts.surely_passing import INFINITY, MAGNITUDE
from fpcheck.kernels.tally.outcomes import misrounded_bin, offer, rounded, tally_misrounded

SPECIMENS = 3
_ZEROS = offset_of("zeros")


class UniformRun(NamedTuple):
    """Consecutive inputs of a trivial piece."""

    possible: bool  # Whether their exact values are alike enough for specimens to speak for them.
    first: int
    size: int
    stride: int  # How far the right result's pattern rises from one input to the next: 0 or 1.
    ulp: float
    # A remainder that is not constant keeps its sign, and lies between these two.
    nearest: float
    furthest: float


@inline
def follow_the_first(
    results_at: int, start: int, stop: int, step: int, stride: int, signed_zeros: bool
) -> bool:
    """Whether the results in `range(start, stop, step)` are those that result 0 leads to expect."""
    results = words_at(results_at, 0)
    magnitude = u32(results[0] & u32(MAGNITUDE))
    if magnitude > INFINITY:
        least = u32(MAGNITUDE)
        for i in range(start, stop, step):
            least = smaller(least, u32(results[i] & u32(MAGNITUDE)))
        return bool(least > INFINITY)
    wrong, expected, rise = u32(0), u32(results[0] + start * stride), u32(step * stride)
    for i in range(start, stop, step):
        wrong = u32(wrong | (results[i] ^ expected))
        expected = u32(expected + rise)
    either_zero = (magnitude == 0) & (stride == 0) & (not signed_zeros)
    return bool(choose(either_zero, wrong & u32(MAGNITUDE), wrong) == 0)


@inline
def uniform_run(params: Record, piece: Record, first: int, count: int) -> UniformRun:
    last, remainder = first + count - 1, curve_value(piece.curve, first)
    nearest = furthest = remainder
    if piece.curve.bound > 0:
        size = abs(piece.constant + piece.linear * single_value(last))
        nearest = math.copysign(STICKY, remainder)
        furthest = math.copysign(size * 2.0**-46, remainder)
    lone_estimate = (piece.curve.bound > 0) & (piece.first == piece.last)
    low = truth_at_input(params, piece, first, nearest)
    high = truth_at_input(params, piece, last, nearest)
    rise = i64(u32(bits_of_single(f32(high.expected)))) - i64(
        u32(bits_of_single(f32(low.expected)))
    )
    in_range = abs(low.units) < math.inf
    drift = abs((low.offset - high.offset) + (low.tail - high.tail))
    stride = choose(in_range & (rise != 0), 1, 0)
    even = (low.ulp == high.ulp) & (drift < 0.25 / RESOLUTION) & (rise == stride * (count - 1))
    possible = (even | (not in_range)) & (not lone_estimate)
    return UniformRun(possible, first, count, stride, low.ulp, nearest, furthest)


@inline
def specimen(
    params: Record, piece: Record, run: UniformRun, results_at: int, number: int
) -> tuple[float, float, Truth]:
    """The input, the result and the truth of one of a run's specimens.

    They are the first input with the nearest remainder, that with the furthest, and the last input.
    """
    place = choose(number == 2, run.size - 1, 0)
    remainder = choose(number == 1, run.furthest, run.nearest)
    truth = truth_at_input(params, piece, run.first + place, remainder)
    return single_value(run.first + place), single_value(words_at(results_at, place)[0]), truth


@inline
def passes_alike(error: float, outcome: int, first_error: float, first_outcome: int) -> bool:
    """Whether a specimen passes, with the error and the outcome of the first one."""
    return (outcome == first_outcome & MISROUNDED) & (rounded(error) == rounded(first_error))


@kernel
def clear_uniform_run(work: Record, piece: Record, rule: Record, count: int) -> bool:
    """For a trivial piece. The run begins at the tile, and may be longer than one."""
    results_at = work.results.low_at
    run = uniform_run(work.params, piece, i64(work.inputs.base), count)
    if not (run.possible and work.takes_shortcuts):
        return False
    # The specimens stand in the padding after a tile.
    for number in range(SPECIMENS):
        x, got, truth = specimen(work.params, piece, run, results_at, number)
        work.x[TILE + number], work.got[TILE + number] = x, got
        store_truth(work, TILE + number, truth)
    classify_tile(work, rule, TILE, TILE + SPECIMENS)
    error, outcome = work.error[TILE], work.outcome[TILE]
    for i in range(TILE, TILE + SPECIMENS):
        if not passes_alike(work.error[i], work.outcome[i], error, outcome):
            return False
    if not follow_the_first(results_at, 0, count, 1, run.stride, rule.signed_zeros != 0):
        return False
    _tally(work, count, outcome != 0, rounded(error), run.ulp)
    work.shortcut_counts[UNIFORM] += 1
    return True


@kernel
def _tally(work: Record, count: int, misrounded: bool, error: float, ulp: float) -> None:
    region, totals = region_at(work.region_at, 0), totals_at(work.totals_at, 0)
    region.checked += count
    totals.histogram[misrounded_bin(error) if misrounded else 0] += count
    if error > 0:
        region.max_error = larger(region.max_error, error)
        totals.max_absolute_error = larger(totals.max_absolute_error, error * ulp)
        for i in range(smaller(count, WORST)):
            offer(work.worst_at, WORST, error, work, i)
    while misrounded and count > 0:
        work.count = smaller(count, TILE)
        tally_misrounded(work, work.count, ints_at(address_of(work) + _ZEROS, 0), -1)
        work.inputs.base += TILE
        work.results.low_at += 4 * TILE
        count -= TILE
