"""Clears a tile of any inputs whose results all surely pass, by measuring each one's error."""

import math
from typing import NamedTuple

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.estimate.locate import binade_of, is_directed, reciprocal
from fpcheck.kernels.estimate.scaled import clamped, power_of_two
from fpcheck.kernels.memory import address_of, local_copy
from fpcheck.kernels.rules import flushing, tolerance
from fpcheck.kernels.scalars import choose, i32, larger, smaller
from fpcheck.kernels.tally.coarse import COARSE_HALF, coarse
from fpcheck.kernels.tally.errors import error_mark, tally_histogram, tally_misrounded, tally_spread
from fpcheck.kernels.tally.signed import spread_of_tile

ORDINARY_EXPONENT = 1000.0  # Within this, a power of two and its reciprocal are both normal.
_ROUNDING = 2.0**-40  # Bounds the roundings here, relative to the error or to an ULP.
_ROUNDOFF = (
    2.0**-51
)  # Bounds the rounding of one sum, relative to either of its terms or to itself.
# In one binade, values must be so many ULP from its ends, and estimates good to so many.
_ROOM, _SLACK = 256, 2.0**-20


class _Allowed(NamedTuple):
    error: float
    miss: float  # A miss is the distance from the middle of the values that round to the result.


class _Measured(NamedTuple):
    surely_passes: bool
    is_misrounded: bool
    error: float  # It is signed.
    ulp: float


class _Tile(NamedTuple):
    surely_passes: bool
    misrounded: int
    top: int  # The largest coarse error.
    marks_at: int
    ulp: float  # This is 0 if it varies.


@inline
def _measure(work: Record, i: int, allowed: _Allowed, params: Record) -> _Measured:
    exponent = clamped(work.exponent[i], -ORDINARY_EXPONENT, ORDINARY_EXPONENT)
    up = power_of_two(exponent)
    anchor, remainder, got = work.anchor[i], work.remainder[i], work.got[i] * reciprocal(up)
    value, bound = anchor + remainder, work.bound[i] + _ROUNDOFF * abs(remainder)
    binade = binade_of(value)
    scale = reciprocal(binade * params.epsilon)
    gap = ((got - anchor) - remainder) * math.copysign(scale, value)
    error = abs(gap)
    slack = bound * scale + _ROUNDING * (1 + error)
    miss = abs(gap - 0.5 * choose(value > 0, params.positive_direction, params.negative_direction))
    passes = (error + slack < allowed.error) | (miss + slack < allowed.miss)
    is_clear = (abs(miss - 0.5) > slack) & (slack < records.MAX_SLACK)
    # Steps are as long as an ULP only from the binade's start on.
    room = 0.5 * binade - (bound + _ROUNDOFF * binade)
    is_inside = (abs(abs(value) - 1.5 * binade) < room) & (abs(got) >= binade)
    is_normal = (binade * up > params.smallest_normal) & (binade * up < params.top_binade)
    is_ordinary = is_normal & (exponent == work.exponent[i])
    return _Measured(
        passes & is_clear & is_inside & is_ordinary, miss > 0.5, gap, binade * params.epsilon * up
    )


@kernel
def clear_scattered_tile(work: Record, rule: Record) -> bool:
    """Tally the tile from its estimates and `got`, unless a result may fail or is a close call."""
    if not work.takes_shortcuts or rule.exact:
        return False
    params, count, first_x = local_copy(work.params), work.count, work.x[0]
    allowed = _Allowed(
        tolerance.least_error(rule, params, first_x, 0.0, 0.0),
        larger(tolerance.whole_steps(rule, first_x), 0.0) + 0.5,
    )
    first = _measure(work, 0, allowed, params)
    if not first.surely_passes:  # Then few of the others will.
        return False
    tile = _measure_in_one_binade(work, allowed, first.ulp)
    if not tile.surely_passes:
        tile = _measure_each(work, allowed)
    if not tile.surely_passes or (tile.misrounded and _may_flush_inputs(work)):
        return False
    work.shortcut_counts[records.SCATTERED] += 1
    tally_spread(work, count, spread_of_tile(work), tile.ulp)
    tally_histogram(work, count, tile.misrounded, tile.marks_at, 0, tile.top)
    tally_misrounded(work, tile.misrounded, tile.marks_at, COARSE_HALF)
    return True


@kernel
def _measure_each(work: Record, allowed: _Allowed) -> _Tile:
    params = local_copy(work.params)
    doubtful = misrounded = top = i32(0)
    for i in range(work.count):
        passes, is_misrounded, error, work.ulp[i] = _measure(work, i, allowed, params)
        doubtful = i32(doubtful | (not passes))
        size = coarse(abs(error))
        work.error[i], work.coarse_error[i] = error, size
        work.mark[i] = error_mark(is_misrounded, size)
        misrounded, top = i32(misrounded + is_misrounded), larger(top, size)
    return _Tile(not doubtful, misrounded, top, address_of(work.mark), 0.0)


@kernel
def _measure_in_one_binade(work: Record, allowed: _Allowed, ulp: float) -> _Tile:
    """Measure a tile several times as quickly, if its values lie well inside one binade.

    A dense sample's mostly do. It is only for rounding to nearest, where a miss is an error.
    """
    params, last, exponent = work.params, work.count - 1, work.exponent[0]
    first = work.anchor[0] + work.remainder[0]
    binade, down = binade_of(first), power_of_two(-exponent)
    unit, middle = binade * params.epsilon, math.copysign(1.5 * binade, first)
    scale = math.copysign(reciprocal(unit), first)
    reach, most_bound = 0.5 * binade - _ROOM * unit, _SLACK * unit
    is_alike = (work.exponent[last] == exponent) & (
        abs(work.anchor[last] + work.remainder[last] - middle) < reach
    )
    if is_directed(params) or not is_alike:
        return _Tile(False, i32(0), i32(0), 0, 0.0)
    outside = 0
    for i in range(work.count):
        anchor, remainder = work.anchor[i], work.remainder[i]
        is_inside = (abs(anchor + remainder - middle) < reach) & (work.exponent[i] == exponent)
        outside |= not (is_inside & (work.bound[i] + _ROUNDOFF * abs(remainder) < most_bound))
        work.error[i] = ((work.got[i] * down - anchor) - remainder) * scale
    under_half, over_half = coarse(0.5 - 2 * _SLACK), coarse(0.5 + 2 * _SLACK)
    maybe_misrounded = misrounded = top = i32(0)
    for i in range(work.count):
        work.coarse_error[i] = error = coarse(abs(work.error[i]))  # NaN's is above every other.
        maybe_misrounded = i32(maybe_misrounded + (error > under_half))
        misrounded, top = i32(misrounded + (error > over_half)), larger(top, error)
    limit = smaller(larger(allowed.error, allowed.miss), _ROOM - 1.0) * (1 - 2.0**-22) - 2 * _SLACK
    passes = (not outside) & (maybe_misrounded == misrounded) & (top < coarse(limit))
    return _Tile(passes, misrounded, top, address_of(work.coarse_error), ulp)


@kernel
def _may_flush_inputs(work: Record) -> bool:
    """Whether an argument may be subnormal. Magnitudes of x rise, so the first is the least."""
    params, found = local_copy(work.params), i32(0)
    for i in range(work.count if params.paired else 0):
        found = i32(found | flushing.is_possible_for_pair(work.y[i], work.z[i], params))
    return bool(found) | flushing.is_zero_or_subnormal(work.x[0], params)
