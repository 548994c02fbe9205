"""Clears a tile of float64 results that all surely pass, by measuring each one's error."""

import math

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, kernel
from fpcheck.kernels.estimate.doubles import locate_double
from fpcheck.kernels.estimate.locate import binade_of, is_directed, reciprocal
from fpcheck.kernels.memory import address_of, region_at, totals_at
from fpcheck.kernels.rules import tolerance
from fpcheck.kernels.rules.classify import classify
from fpcheck.kernels.rules.compare import matches
from fpcheck.kernels.rules.flushing import InputFlush
from fpcheck.kernels.scalars import choose, i32, larger
from fpcheck.kernels.tally.coarse import COARSE_HALF, coarse, rounded
from fpcheck.kernels.tally.errors import error_mark, tally_errors, tally_misrounded

# On a piece's scale, a value that an estimate decides is within 2^100 of 1. So with a scale inside
# this, it is neither subnormal nor near an overflow.
_ORDINARY_SCALE = 900
_ROUNDING = 2.0**-40  # Bounds the roundings here, relative to the error or to an ULP.
_EDGE = 2.0**-50  # A value this near a power of two, relatively, may lie on either side of it.


@kernel
def clear_double_tile(work: Record, piece: Record, rule: Record) -> bool:
    """Tally the tile from its estimates, unless any result may fail or is a close call."""
    if not work.takes_shortcuts:
        return False
    if piece.kind == records.CONSTANT or piece.kind == records.LINEAR:
        return _clear_right_results(work, piece, rule)
    if rule.exact or abs(piece.scale) >= _ORDINARY_SCALE or not piece.hidden_bit:
        return False
    params, count, first_x = work.params, work.count, work.x[0]
    by_error = tolerance.least_error(rule, params, first_x, 0.0, 0.0)
    by_steps = larger(tolerance.whole_steps(rule, first_x), 0.0) + 0.5
    up, epsilon = piece.scale_high * piece.scale_low, params.epsilon
    down, positive, negative = reciprocal(up), params.positive_direction, params.negative_direction
    doubtful = misrounded = top = i32(0)
    for i in range(count):
        anchor, remainder, got = work.anchor[i], work.remainder[i], work.got[i] * down
        magnitude = abs(anchor + remainder)
        binade = binade_of(magnitude)
        scale = reciprocal(binade * epsilon)
        gap = ((got - anchor) - remainder) * scale
        error = abs(gap)
        slack = work.bound[i] * scale + _ROUNDING * (1 + error)
        # The miss is from the middle of the values that round to the result.
        miss = abs(gap - 0.5 * choose(anchor > 0, positive, -negative))
        # Steps are as long as an ULP only from the binade's start on.
        passes = (error + slack < by_error) | ((miss + slack < by_steps) & (abs(got) >= binade))
        is_clear = (abs(miss - 0.5) > slack) & (slack < records.MAX_SLACK) & (magnitude < math.inf)
        is_inside = (magnitude > binade * (1 + _EDGE)) & (magnitude < binade * (2 - _EDGE))
        doubtful = i32(doubtful | (not (passes & is_clear & is_inside)))
        work.error[i], work.ulp[i], work.coarse_error[i] = (
            error,
            binade * epsilon * up,
            coarse(error),
        )
        work.mark[i] = error_mark(miss > 0.5, coarse(error))
        misrounded, top = i32(misrounded + (miss > 0.5)), larger(top, coarse(error))
    if doubtful:
        return False
    work.shortcut_counts[records.SURELY_PASSING] += 1
    region_at(work.region_at, 0).checked += count
    tally_errors(work, count, misrounded, address_of(work.mark), 0, top, 0.0)
    tally_misrounded(work, misrounded, address_of(work.mark), COARSE_HALF)
    return True


@kernel
def _clear_right_results(work: Record, piece: Record, rule: Record) -> bool:
    """Tally a tile of a constant or a line, if each result is right and all but exact."""
    params, count, wrong = work.params, work.count, i32(0)
    if piece.kind == records.CONSTANT:
        truth = locate_double(piece.constant, 0.0, 0.0, piece, params)
        no_flush = InputFlush(False, 0.0)
        error, outcome = classify(work.x[0], truth.expected, truth, no_flush, rule, params)
        wrong = i32((outcome != 0) | (rounded(error) != 0))
        for i in range(count):
            wrong = i32(wrong | (not matches(work.got[i], truth.expected, True)))
    else:
        # A float with a negligible remainder rounds to itself, but only to nearest.
        wrong = i32(
            is_directed(params) & (piece.sticky != 0) | (abs(piece.scale) >= _ORDINARY_SCALE)
        )
        down = reciprocal(piece.scale_high * piece.scale_low)
        for i in range(count):
            is_same = (work.got[i] * down == work.anchor[i]) & (work.remainder[i] == 0)
            wrong = i32(wrong | (not is_same) | (work.anchor[i] == 0))
    if wrong:
        return False
    work.shortcut_counts[records.SURELY_RIGHT] += 1
    region_at(work.region_at, 0).checked += count
    totals_at(work.totals_at, 0).histogram[0] += count
    return True
