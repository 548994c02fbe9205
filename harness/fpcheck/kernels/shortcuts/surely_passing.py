"""Fast passes that clear results which are surely within their tolerance.

They find no fault: whatever they cannot clear goes on to `classify`.
"""

import math

import numpy as np

from fpcheck.kernels.compiler import (
    Record,
    bits_of_double,
    bits_of_single,
    choose,
    double_of_bits,
    f32,
    i32,
    i64,
    inline,
    ints_at,
    kernel,
    larger,
    region_at,
    single_value,
    singles_at,
    smaller,
    u32,
    widen,
    words_at,
)
from fpcheck.kernels.estimate.locate import (
    FormatParams,
    binade_of,
    is_directed,
    read_format_params,
    reciprocal,
)
from fpcheck.kernels.estimate.pointwise import curve_value
from fpcheck.kernels.records import MAX_SLACK, MEASURED, RIGHT
from fpcheck.kernels.rules.classify import Flush, growth_size, matches, unary_flush
from fpcheck.kernels.shortcuts.measure import UNTRUSTED, Measured, truth_at_input
from fpcheck.kernels.tally.outcomes import (
    COARSE_HALF,
    coarse,
    next_above,
    set_aside,
    tally_errors,
    tally_misrounded,
)

MAGNITUDE = 0x7FFFFFFF
INFINITY = 0x7F800000
_SUM_ERROR = 2.0**-28  # Of rounding to float64, in ULP of float32 or any narrower format.


@inline
def near_limit(params: Record) -> float:
    """A result with an error up to this is not zero, infinite, or more than a binade away."""
    limit: float = 0.25 / params.epsilon
    return limit


@inline
def steps_allowed(rule: Record, bits: int) -> float:
    steps: float = np.floor(rule.steps + rule.steps_growth * growth_size(single_value(bits)))
    return steps


@inline
def half_edges(tile: Measured) -> tuple[int, int]:
    """The coarse miss up to which a result is surely right, and that above which it is not."""
    return coarse(0.5 - tile.margin), coarse(0.5 + tile.margin)


@inline
def is_near_half(miss: int, under_half: int, over_half: int) -> bool:
    return (under_half < miss) & (miss <= over_half)


@inline
def tolerance_edges(params: Record, rule: Record, first: int, tile: Measured) -> tuple[int, int]:
    """The coarse miss, and the coarse error, up to which results surely pass, anywhere in a tile.

    To nearest a miss is an error, so the larger of the two holds.
    """
    over_half, directed = half_edges(tile)[1], is_directed(params)
    if rule.exact:
        return over_half, i32(0)
    steps = steps_allowed(rule, first)
    # Below a power of two a step is half an ULP, so a miss of e may be up to 2e steps, or one more
    # when rounding towards zero.
    by_steps = choose(steps <= tile.elbow_room, steps + 0.5, (steps + (not directed)) / 2)
    mixed = rule.rtol / params.epsilon
    if tile.ulp:
        mixed = (rule.atol + rule.rtol * (tile.least - tile.ulp)) / tile.ulp
    by_error = larger(rule.ulp + rule.ulp_growth * growth_size(single_value(first)), mixed)
    edge, error_edge = (
        _surely_within(params, by_steps, tile),
        _surely_within(params, by_error, tile),
    )
    return larger(edge, over_half), error_edge


@kernel
def passing_edge(work: Record, rule: Record, tile: Measured) -> int:
    """A coarse miss up to which results surely pass, anywhere in the tile.

    In a directed mode, the misses of results that pass by their error are lowered to it.
    """
    edge, error_edge = tolerance_edges(work.params, rule, work.inputs.base, tile)
    if not is_directed(work.params):
        return widen(larger(edge, error_edge))
    if error_edge <= 0:
        return widen(edge)
    # A misrounded result that passes must keep a miss over a half, and no other may have that one.
    passing = larger(edge, half_edges(tile)[1] + 1)
    for i in range(work.count):
        miss = work.coarse_miss[i]
        doubtful = choose(miss > i32(edge), larger(miss, i32(passing + 1)), miss)
        within = work.coarse_error[i] <= i32(error_edge)
        work.coarse_miss[i] = choose(within, smaller(miss, i32(passing)), doubtful)
    return widen(passing)


@inline
def _surely_within(params: Record, allowed: float, tile: Measured) -> int:
    return coarse(larger(smaller(allowed, near_limit(params)) * (1 - 2.0**-22) - tile.margin, 0.0))


@inline
def is_few(doubtful: int, count: int) -> bool:
    """Whether it is cheaper to estimate these again, one by one, than to classify the tile."""
    return doubtful <= 2 + (count >> 4)


@kernel
def _survey(
    work: Record, under_half: int, over_half: int, passing: int
) -> tuple[int, int, int, int]:
    """The largest passing miss, and how many may be over a half, surely are, and do not pass."""
    misses = ints_at(work.misses_at, 0)
    under, over, edge = i32(under_half), i32(over_half), i32(passing)
    top = maybe = surely = beyond = i32(0)
    for i in range(work.count):
        error = misses[i]
        top = larger(top, choose(error > edge, i32(0), error))
        maybe = i32(maybe + (error > under))
        surely = i32(surely + (error > over))
        beyond = i32(beyond + (error > edge))
    return top, maybe, surely, beyond


@inline
def may_hide_wrong_zero(rule: Record, tile: Measured) -> bool:
    """Whether a tile must be searched for `wrong_zero`, since an error cannot tell zeros apart."""
    hides: bool = (tile.least == 0) & (rule.signed_zeros != 0)
    return hides


@inline
def wrong_zero(params: Record, piece: Record, first: int) -> int:
    """The pattern of the zero whose sign is not that of a measured tile's exact values."""
    units = truth_at_input(params, piece, first, curve_value(piece.curve, first)).units
    pattern: int = u32(bits_of_single(f32(math.copysign(0.0, -units))))
    return pattern


@kernel
def _has_zero_of_wrong_sign(work: Record, piece: Record) -> bool:
    zero = wrong_zero(work.params, piece, i64(work.inputs.base))
    results = words_at(work.results.low_at, 0)
    found = i32(0)
    for i in range(work.count):
        found = i32(found + (results[i] == zero))
    return bool(found)


@inline
def tile_flush(params: Record, first: int, tile: Measured) -> Flush:
    """Whether flushing can change a tile's results, and a float32 besides 0 that it may give."""
    flush = unary_flush(single_value(first), read_format_params(params))
    possible = flush.possible | (tile.least <= params.smallest_normal)
    return Flush(possible, f32(choose(flush.possible, flush.result, 0.0)))


@inline
def is_flush_like(result: float, at_zero: float) -> bool:
    """Whether flushing may have given a result. If it is misrounded, its error is not measured."""
    alike: bool = (result == f32(0)) | (result == at_zero)
    return alike


@kernel
def _has_flushed_result(work: Record, tile: Measured, over_half: int) -> bool:
    """Whether a misrounded result may be what flushing gives, whose error is not measured."""
    flush = tile_flush(work.params, work.inputs.base, tile)
    if not flush.possible:
        return False
    results, misses = singles_at(work.results.low_at, 0), ints_at(work.misses_at, 0)
    found = i32(0)
    for i in range(work.count):
        found = i32(
            found + (is_flush_like(results[i], flush.result) & (misses[i] > i32(over_half)))
        )
    return bool(found)


@kernel
def clear_measured_tile(work: Record, piece: Record, rule: Record, tile: Measured) -> bool:
    """Tally a measured tile if all but a few inputs surely pass. Those few are set aside."""
    if not work.takes_shortcuts:
        return False
    count, passing = work.count, passing_edge(work, rule, tile)
    misses = ints_at(work.misses_at, 0)
    under_half, over_half = half_edges(tile)
    top, maybe, surely, beyond = _survey(work, under_half, over_half, passing)
    doubtful = maybe - surely + beyond
    if not is_few(doubtful, count):
        return False
    if may_hide_wrong_zero(rule, tile) and _has_zero_of_wrong_sign(work, piece):
        return False
    if surely > beyond and _has_flushed_result(work, tile, over_half):
        return False

    i = -1
    for _ in range(beyond):
        i = next_above(misses, i + 1, count, passing)
        work.suspect_count += misses[i] != UNTRUSTED
        set_aside(work, i)
    if maybe > surely:
        for i in range(count):
            if is_near_half(misses[i], under_half, over_half):
                set_aside(work, i)
        top = _survey(work, under_half, over_half, passing)[0]
    if is_directed(work.params):
        top = _mark_by_error(work)

    region_at(work.region_at, 0).checked += count - doubtful
    tally_errors(work, count - doubtful, surely - beyond, misses, 0, top, tile.ulp)
    tally_misrounded(work, surely - beyond, misses, COARSE_HALF)
    work.shortcut_counts[MEASURED] += 1
    return True


@kernel
def _mark_by_error(work: Record) -> int:
    """Turn misses into the marks that `tally_errors` takes. Returns the largest coarse error."""
    top = i32(0)
    for i in range(work.count):
        error = work.coarse_error[i]
        mark = larger(error, i32(COARSE_HALF + 1))
        work.coarse_miss[i] = choose(work.coarse_miss[i] > COARSE_HALF, mark, i32(0))
        top = larger(top, error)
    return widen(top)


@inline
def surely_right(
    result: int, estimate: tuple[float, float, float], signed_zeros: bool, params: FormatParams
) -> tuple[bool, float, float]:
    """Whether a result is surely the right one, ties included; then its error and its ULP.

    This is quicker than `locate`, because it gives up wherever the last bits of
    anchor + remainder could matter. In a directed mode it is sure only of exact results.
    """
    anchor, remainder, bound = estimate
    directed = is_directed(params)
    reach, limit = choose(directed, 0.0, 0.5), choose(directed, math.inf, 2 * params.half_limit)
    ceiling = choose(directed, params.largest, math.inf)
    value = choose(remainder == 0, anchor, anchor + remainder)
    ulp = larger(binade_of(value), params.smallest_normal) * params.epsilon
    scale = reciprocal(ulp)
    units = np.rint(value * scale)
    error, in_range = abs(value * scale - units), abs(units * ulp) <= params.largest
    exact_sum = (value - anchor == remainder) & (value - remainder == anchor)
    slack = bound * scale + choose(exact_sum, 0.0, _SUM_ERROR)
    # Just below a power of two an error counts double, so the slack must be half the usual.
    sure = (slack <= smaller(reach - error, MAX_SLACK / 2)) & (bound <= abs(value))
    sure = (sure & (abs(value) <= ceiling)) | (not abs(value) - bound < limit)
    overflow = choose(value == value, math.copysign(params.overflow_result, value), value)
    right = matches(single_value(result), choose(in_range, units * ulp, overflow), signed_zeros)
    return right & sure & (bound < math.inf), choose(in_range, error, 0.0), ulp


@kernel
def clear_right_tile(work: Record, rule: Record) -> bool:
    """Tally a tile of estimates if every result is surely the right one."""
    if not work.takes_shortcuts:
        return False
    params, signed_zeros = read_format_params(work.params), rule.signed_zeros != 0
    count, results = work.count, words_at(work.results.low_at, 0)
    doubtful = top = 0
    for i in range(count):
        estimate = work.anchor[i], work.remainder[i], work.bound[i]
        right, error, ulp = surely_right(results[i], estimate, signed_zeros, params)
        doubtful |= not right
        work.error[i], work.coarse_error[i], work.ulp[i] = error, coarse(error), ulp
        top = larger(top, bits_of_double(error))
    if doubtful:
        return False
    region_at(work.region_at, 0).checked += count
    tally_errors(work, count, 0, ints_at(work.misses_at, 0), 0, coarse(double_of_bits(top)), 0.0)
    work.shortcut_counts[RIGHT] += 1
    return True
