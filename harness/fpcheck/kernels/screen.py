"""Fast passes that clear results which are surely within their tolerance.

They find no fault: whatever they cannot clear goes on to `classify`.
"""

import math

import numpy as np

from fpcheck.kernels.compiler import (
    Record,
    bits_of_single,
    choose,
    f32,
    i32,
    i64,
    inline,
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
from fpcheck.kernels.measure import Measured, truth_at_input
from fpcheck.kernels.records import RESOLUTION
from fpcheck.kernels.tally import (
    COARSE_HALF,
    coarse,
    input_bits,
    next_above,
    tally_errors,
    tally_misrounded,
)

MAGNITUDE = 0x7FFFFFFF
INFINITY = 0x7F800000


@kernel
def clear_trivial_run(work: Record, piece: Record, rule: Record, first: int, count: int) -> bool:
    """Clear a run whose exact values are floats, or as good as, by comparing bit patterns.

    The patterns must be the same throughout or rise with the inputs', as for f(x) = 1 or x / 2.
    """
    remainder = curve_value(piece.curve, first)
    low = truth_at_input(work, piece, first, remainder)
    high = truth_at_input(work, piece, first + count - 1, remainder)
    start = u32(bits_of_single(f32(low.expected)))
    rise = i64(u32(bits_of_single(f32(high.expected)))) - i64(start)
    # An error this small is reported as 0.
    off = larger(abs(low.offset) + abs(low.tail), abs(high.offset) + abs(high.tail))
    if (abs(low.units) < math.inf) & (off >= 0.25 / RESOLUTION):
        return False
    if (piece.linear != 0) & ((rise != count - 1) | (low.ulp != high.ulp)):
        return False

    results = words_at(work.low_results_at, 0)
    wrong = u32(0)
    if low.expected != low.expected:
        least = u32(MAGNITUDE)
        for i in range(count):
            least = smaller(least, u32(results[i] & u32(MAGNITUDE)))
        wrong = u32(least <= INFINITY)
    else:
        stride, expected = u32(piece.linear != 0), start
        for i in range(count):
            wrong = u32(wrong | (results[i] ^ expected))
            expected = u32(expected + stride)
        if (high.expected == 0) & (not rule.signed_zeros):
            wrong = u32(wrong & u32(MAGNITUDE))
    if wrong:
        return False
    region_at(work.region_at, 0).checked += count
    totals_at(work.totals_at, 0).histogram[0] += count
    return True


@inline
def near_limit(work: Record) -> float:
    """A result with an error up to this is not zero, infinite, or more than a binade away."""
    limit: float = 0.25 / work.grid.epsilon
    return limit


@inline
def steps_allowed(rule: Record, bits: int) -> float:
    steps: float = np.floor(rule.steps + rule.steps_growth * abs(single_value(bits)))
    return steps


@kernel
def passing_edge(work: Record, rule: Record, tile: Measured) -> int:
    """A coarse error up to which results surely pass, anywhere in the tile."""
    steps = steps_allowed(rule, work.base)
    # Below a power of two a step is half an ULP, so an error of e may be up to 2e steps.
    allowed = choose(steps <= tile.elbow_room, steps + 0.5, (steps + 1) / 2)
    allowed = larger(allowed, rule.ulp + rule.ulp_growth * abs(single_value(work.base)))
    mixed = rule.rtol / work.grid.epsilon
    if tile.ulp:
        mixed = (rule.atol + rule.rtol * (tile.least - tile.ulp)) / tile.ulp
    allowed = smaller(larger(allowed, mixed), near_limit(work))
    return coarse(larger(allowed * (1 - 2.0**-22) - tile.margin, 0.5 + tile.margin))


@inline
def set_aside(work: Record, i: int) -> None:
    """Keep an input for a better estimate."""
    words_at(work.leftover_inputs_at, work.leftover_count)[0] = u32(input_bits(work, i))
    words_at(work.leftover_results_at, work.leftover_count)[0] = words_at(work.low_results_at, i)[0]
    work.leftover_count += 1
    work.error[i], work.coarse_error[i] = 0.0, 0


@inline
def is_few(doubtful: int, count: int) -> bool:
    """Whether it is cheaper to estimate these again, one by one, than to classify the tile."""
    return doubtful <= 2 + (count >> 4)


@kernel
def _survey(
    work: Record, under_half: int, over_half: int, passing: int
) -> tuple[int, int, int, int]:
    """The largest passing error, and how many may be over a half, surely are, and do not pass."""
    under, over, edge = i32(under_half), i32(over_half), i32(passing)
    top = maybe = surely = beyond = i32(0)
    for i in range(work.count):
        error = work.coarse_error[i]
        top = larger(top, choose(error > edge, i32(0), error))
        maybe = i32(maybe + (error > under))
        surely = i32(surely + (error > over))
        beyond = i32(beyond + (error > edge))
    return top, maybe, surely, beyond


@kernel
def _has_zero_of_wrong_sign(work: Record, piece: Record) -> bool:
    """An error cannot tell the two zeros apart."""
    first = i64(work.base)
    units = truth_at_input(work, piece, first, curve_value(piece.curve, first)).units
    wrong_zero, results = (
        u32(bits_of_single(f32(math.copysign(0.0, -units)))),
        words_at(work.low_results_at, 0),
    )
    found = i32(0)
    for i in range(work.count):
        found = i32(found + (results[i] == wrong_zero))
    return bool(found)


@kernel
def clear_measured_tile(work: Record, piece: Record, rule: Record, tile: Measured) -> bool:
    """Tally a measured tile if all but a few inputs surely pass. Those few are set aside."""
    count, passing = work.count, passing_edge(work, rule, tile)
    under_half, over_half = coarse(0.5 - tile.margin), coarse(0.5 + tile.margin)
    top, maybe, surely, beyond = _survey(work, under_half, over_half, passing)
    doubtful = maybe - surely + beyond
    if not is_few(doubtful, count):
        return False
    if (tile.least == 0) and rule.signed_zeros and _has_zero_of_wrong_sign(work, piece):
        return False

    i = -1
    for _ in range(beyond):
        i = next_above(work.coarse_error, i + 1, count, passing)
        set_aside(work, i)
    if maybe > surely:
        for i in range(count):
            if (under_half < work.coarse_error[i]) & (work.coarse_error[i] <= over_half):
                set_aside(work, i)
        top = _survey(work, under_half, over_half, passing)[0]

    region_at(work.region_at, 0).checked += count - doubtful
    tally_errors(work, count - doubtful, surely - beyond, 0, top, tile.ulp)
    tally_misrounded(work, surely - beyond, work.coarse_error, COARSE_HALF)
    return True
