"""Clears consecutive inputs where the op is a constant or a multiple of x, by comparing patterns.

If the results' patterns are all the same, or rise with the inputs', the results share one outcome,
and `classify` is asked about three specimens.
"""

import math
from typing import NamedTuple

from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.estimate.locate import Truth, store_truth
from fpcheck.kernels.estimate.pointwise import curve_value, truth_with_remainder
from fpcheck.kernels.memory import WORD, address_of, totals_at, words_at
from fpcheck.kernels.records import CONSTANT_RUN, MISROUNDED, RESOLUTION, STICKY, TILE, WORST
from fpcheck.kernels.rules.classify import classify_tile
from fpcheck.kernels.rules.compare import matches
from fpcheck.kernels.scalars import (
    INFINITY,
    MAGNITUDE,
    choose,
    i64,
    single_pattern,
    single_value,
    smaller,
    u32,
)
from fpcheck.kernels.tally.coarse import misrounded_bin, rounded
from fpcheck.kernels.tally.errors import raise_maxima, tally_misrounded
from fpcheck.kernels.tally.examples import offer
from fpcheck.kernels.tally.signed import size_of, spread_of_copies, tally_checked

# The specimens are the first input with the nearest remainder and with the furthest, and the last.
SPECIMENS = 3
FIRST_NEAREST, _FIRST_FURTHEST, _LAST = range(SPECIMENS)
_MOST_REMAINDER = 2.0**-46  # A trivial piece's remainder is under this fraction of its anchor.


class ConstantRun(NamedTuple):
    """Consecutive inputs of a trivial piece."""

    possible: bool  # Whether their exact values are alike enough for specimens to speak for them.
    first: int
    size: int
    stride: int  # How far the right result's pattern rises from one input to the next: 0 or 1.
    ulp: float
    nearest: float  # The remainders have one sign, and lie between these two.
    furthest: float


@inline
def follow_the_first(
    results_at: int, start: int, count: int, step: int, stride: int, signed_zeros: bool
) -> bool:
    """Whether `count` results, `step` apart from `start` on, are what result 0 leads to expect."""
    results = words_at(results_at, 0)
    magnitude = u32(results[0] & u32(MAGNITUDE))
    if magnitude > INFINITY:  # Any NaN follows a NaN.
        least = u32(MAGNITUDE)
        for k in range(count):
            least = smaller(least, u32(results[start + k * step] & u32(MAGNITUDE)))
        return bool(least > INFINITY)
    wrong_bits = u32(0)
    expected = u32(results[0] + start * stride)
    for k in range(count):
        wrong_bits = u32(wrong_bits | (results[start + k * step] ^ expected))
        expected = u32(expected + u32(step * stride))
    either_zero = (magnitude == 0) & (stride == 0) & (not signed_zeros)
    return bool(choose(either_zero, wrong_bits & u32(MAGNITUDE), wrong_bits) == 0)


@inline
def constant_run(params: Record, piece: Record, first: int, count: int) -> ConstantRun:
    """Describe `count` consecutive inputs of a trivial piece, without looking at their results."""
    last = first + count - 1
    nearest = furthest = remainder = curve_value(piece.curve, first)
    if piece.curve.bound > 0:
        size = abs(piece.constant + piece.linear * single_value(last))
        nearest = math.copysign(STICKY, remainder)
        furthest = math.copysign(size * _MOST_REMAINDER, remainder)
    lone_estimate = (piece.curve.bound > 0) & (piece.first == piece.last)
    low = truth_with_remainder(params, piece, first, nearest)
    high = truth_with_remainder(params, piece, last, nearest)
    rise = i64(single_pattern(high.expected)) - i64(single_pattern(low.expected))
    in_range = abs(low.units) < math.inf
    drift = abs((low.offset - high.offset) + (low.tail - high.tail))
    stride = choose(in_range & (rise != 0), 1, 0)
    even = (low.ulp == high.ulp) & (drift < 0.25 / RESOLUTION) & (rise == stride * (count - 1))
    possible = (even | (not in_range)) & (not lone_estimate)
    return ConstantRun(possible, first, count, stride, low.ulp, nearest, furthest)


@inline
def specimen(
    params: Record, piece: Record, inputs: ConstantRun, results_at: int, number: int
) -> tuple[float, float, Truth]:
    """The x, the result and the truth of one of the SPECIMENS."""
    place = choose(number == _LAST, inputs.size - 1, 0)
    remainder = choose(number == _FIRST_FURTHEST, inputs.furthest, inputs.nearest)
    truth = truth_with_remainder(params, piece, inputs.first + place, remainder)
    return single_value(inputs.first + place), single_value(words_at(results_at, place)[0]), truth


@inline
def passes_alike(error: float, outcome: int, first_error: float, first_outcome: int) -> bool:
    """Whether a specimen passes, with the error and the outcome of the first one."""
    same_error = matches(rounded(error), rounded(first_error), False)
    return (outcome == first_outcome & MISROUNDED) & same_error


@kernel
def clear_constant_run(work: Record, piece: Record, rule: Record, count: int) -> bool:
    """Tally `count` inputs of a trivial piece and return True, if their results all pass alike.

    They begin with the tile's first input, and may go on past its end.
    """
    results_at = work.results.low_at
    inputs = constant_run(work.params, piece, i64(work.x_bits.base), count)
    if not (inputs.possible and work.takes_shortcuts):
        return False
    # The specimens stand in the padding after a tile.
    for i in range(TILE, TILE + SPECIMENS):
        work.x[i], work.got[i], truth = specimen(work.params, piece, inputs, results_at, i - TILE)
        store_truth(work, i, truth)
    classify_tile(work, rule, TILE, TILE + SPECIMENS)
    error, outcome = work.error[TILE], work.outcome[TILE]
    for i in range(TILE, TILE + SPECIMENS):
        if not passes_alike(work.error[i], work.outcome[i], error, outcome):
            return False
    if not follow_the_first(results_at, 0, count, 1, inputs.stride, rule.signed_zeros != 0):
        return False
    _tally(work, count, outcome != 0, error, inputs.ulp)
    work.shortcut_counts[CONSTANT_RUN] += 1
    return True


@kernel
def _tally(work: Record, count: int, misrounded: bool, signed: float, ulp: float) -> None:
    """Tally `count` results that have one error. If they are misrounded, this moves the tile on."""
    tally_checked(work, count, spread_of_copies(signed, count))
    error = rounded(size_of(signed))
    totals_at(work.totals_at, 0).histogram[misrounded_bin(error) if misrounded else 0] += count
    if error > 0:
        raise_maxima(work, error, error * ulp)
        for i in range(smaller(count, WORST)):
            offer(work.worst_at, WORST, error, work, i)
    while misrounded and count > 0:
        work.count = smaller(count, TILE)
        tally_misrounded(work, work.count, address_of(work.zeros), -1)  # Every zero is above -1.
        work.x_bits.base += TILE
        work.results.low_at += WORD * TILE
        count -= TILE
