"""Clears a run on which the op is a constant or a multiple of x, by comparing bit patterns.

If the results are all the same, or rise with the inputs', they share one outcome, and `classify`
is asked about three specimens.
"""

import math

from fpcheck.kernels.classify import classify_tile
from fpcheck.kernels.compiler import (
    Record,
    address_of,
    bits_of_single,
    choose,
    f32,
    i64,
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
from fpcheck.kernels.estimate import curve_value
from fpcheck.kernels.locate import store_truth
from fpcheck.kernels.measure import truth_at_input
from fpcheck.kernels.records import MISROUNDED, RESOLUTION, STICKY, TILE, WORST, offset_of
from fpcheck.kernels.screen import INFINITY, MAGNITUDE
from fpcheck.kernels.tally import misrounded_bin, offer, rounded, tally_misrounded

# The specimens stand in the padding after a tile.
_FIRST, _FURTHEST, _LAST, _END = range(TILE, TILE + 4)
_ZEROS = offset_of("zeros")


@kernel
def _follow_the_first(results_at: int, count: int, stride: int, signed_zeros: bool) -> bool:
    results = words_at(results_at, 0)
    magnitude = u32(results[0] & u32(MAGNITUDE))
    if magnitude > INFINITY:
        least = u32(MAGNITUDE)
        for i in range(count):
            least = smaller(least, u32(results[i] & u32(MAGNITUDE)))
        return bool(least > INFINITY)
    wrong, expected, step = u32(0), results[0], u32(stride)
    for i in range(count):
        wrong = u32(wrong | (results[i] ^ expected))
        expected = u32(expected + step)
    either_zero = (magnitude == 0) & (stride == 0) & (not signed_zeros)
    return bool(choose(either_zero, wrong & u32(MAGNITUDE), wrong) == 0)


@kernel
def clear_uniform_run(work: Record, piece: Record, rule: Record, count: int) -> bool:
    """For a trivial piece. The run begins at the tile, and may be longer than one."""
    first, results = i64(work.inputs.base), words_at(work.results.low_at, 0)
    last, remainder = first + count - 1, curve_value(piece.curve, first)
    # A remainder that is not constant keeps its sign, and lies between these two.
    nearest = furthest = remainder
    if piece.curve.bound > 0 and piece.first < piece.last:
        size = abs(piece.constant + piece.linear * single_value(last))
        nearest = math.copysign(STICKY, remainder)
        furthest = math.copysign(size * 2.0**-46, remainder)
    elif piece.curve.bound > 0:
        return False
    low = truth_at_input(work, piece, first, nearest)
    high = truth_at_input(work, piece, last, nearest)
    rise = i64(u32(bits_of_single(f32(high.expected)))) - i64(
        u32(bits_of_single(f32(low.expected)))
    )
    in_range = abs(low.units) < math.inf
    drift = abs((low.offset - high.offset) + (low.tail - high.tail))
    if in_range & ((low.ulp != high.ulp) | (not drift < 0.25 / RESOLUTION)):
        return False
    stride = choose(in_range & (rise != 0), 1, 0)
    if in_range & (rise != stride * (count - 1)):
        return False

    for i in range(_FIRST, _END):
        work.x[i] = single_value(choose(i == _LAST, last, first))
        work.got[i] = single_value(results[choose(i == _LAST, count - 1, 0)])
    store_truth(work, _FIRST, low)
    store_truth(work, _FURTHEST, truth_at_input(work, piece, first, furthest))
    store_truth(work, _LAST, high)
    classify_tile(work, rule, _FIRST, _END)
    outcome, error = work.outcome[_FIRST], rounded(work.error[_FIRST])
    for i in range(_FIRST, _END):
        if (work.outcome[i] != outcome & MISROUNDED) | (rounded(work.error[i]) != error):
            return False
    if not _follow_the_first(work.results.low_at, count, stride, rule.signed_zeros != 0):
        return False
    _tally(work, count, outcome != 0, error, low.ulp)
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
