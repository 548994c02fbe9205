"""Clears a measured tile in which nearly every result is surely within its tolerance."""

import math
from typing import NamedTuple

from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.estimate.locate import is_directed
from fpcheck.kernels.estimate.pointwise import polynomial_truth
from fpcheck.kernels.memory import address_of, ints_at, singles_at, undecided_at, words_at
from fpcheck.kernels.records import SURELY_PASSING
from fpcheck.kernels.rules import flushing
from fpcheck.kernels.scalars import choose, i32, i64, larger, single_pattern, single_value, widen
from fpcheck.kernels.shortcuts import edges
from fpcheck.kernels.shortcuts.measure import UNTRUSTED, Measured
from fpcheck.kernels.tally.coarse import COARSE_HALF, coarse, next_above
from fpcheck.kernels.tally.errors import error_mark, tally_histogram, tally_misrounded, tally_spread
from fpcheck.kernels.tally.examples import set_aside
from fpcheck.kernels.tally.signed import (
    NO_ERROR,
    Spread,
    largest_of,
    millionths,
    quick_spread,
    spread_of_tile,
)


class _Survey(NamedTuple):
    top: int  # The largest coarse miss that surely passes.
    near_half: int  # How many results may be either right or misrounded.
    misrounded: int  # How many are surely misrounded, and surely pass.
    beyond: int  # How many may fail.


@kernel
def clear_passing_tile(work: Record, piece: Record, rule: Record, tile: Measured) -> bool:
    """Tally a measured tile and return True, if all but a few surely pass. Those are set aside."""
    if not work.takes_shortcuts:
        return False
    passing = edges.passing_miss(work, rule, tile)
    under_half, over_half = edges.around_half(tile)
    # Where the ULP varies, most tiles have an input to set aside, so the spread must wait.
    spread = quick_spread(work) if tile.ulp else Spread(0, 0, 0.0, 0.0)
    largest = coarse(abs(largest_of(spread)))  # It may be -0.
    if spread.measured and largest <= passing and not is_directed(work.params):
        survey = _survey_of_passing(work, under_half, over_half, largest)
    else:
        survey = _survey(work, under_half, over_half, passing)
    top, near_half, misrounded, beyond = survey
    if not edges.is_few(near_half + beyond, work.count):
        return False
    if may_hide_wrong_zero(rule, tile) and _has_wrong_zero(work, piece):
        return False
    if misrounded > 0 and _has_flushed_result(work, tile, over_half):
        return False

    misses = ints_at(work.misses_at, 0)
    i = -1
    for _ in range(beyond):
        i = next_above(work.misses_at, i + 1, work.count, passing)
        work.suspect_count += misses[i] != UNTRUSTED
        set_aside(work, i)
    if near_half > 0:
        for i in range(work.count):
            if edges.is_near_half(misses[i], under_half, over_half):
                set_aside(work, i)
        top = _survey(work, under_half, over_half, passing).top
    marks_at = work.misses_at  # To nearest, the misses are already the marks that the tally needs.
    if is_directed(work.params):
        top = _mark_by_error(work)
        marks_at = address_of(work.mark)

    cleared = work.count - near_half - beyond
    if not cleared == spread.measured == work.count:
        spread = _spread_without_last(work, near_half + beyond)
    tally_spread(work, cleared, spread, tile.ulp)
    tally_histogram(work, cleared, misrounded, marks_at, 0, top)
    tally_misrounded(work, misrounded, marks_at, COARSE_HALF)
    work.shortcut_counts[SURELY_PASSING] += 1
    return True


@kernel
def _spread_without_last(work: Record, aside: int) -> Spread:
    """The spread of a tile, without so many inputs that have just been set aside.

    For `quick_spread`, those borrow the error of one that counts, which changes neither extreme.
    """
    borrowed = work.error[0] if work.error[0] == work.error[0] else work.error[work.count - 1]
    _give_error_to_last(work, aside, borrowed)
    measured, total, outward, inward = quick_spread(work)
    _give_error_to_last(work, aside, NO_ERROR)
    if not measured:
        return spread_of_tile(work)
    return Spread(measured - aside, total - aside * millionths(borrowed), outward, inward)


@inline
def _give_error_to_last(work: Record, aside: int, error: float) -> None:
    for place in range(work.undecided_count - aside, work.undecided_count):
        work.error[i64(undecided_at(work.undecided_at, place).x_bits) - i64(work.x_bits.base)] = (
            error
        )


@kernel
def _survey(work: Record, under_half: int, over_half: int, passing: int) -> _Survey:
    misses = ints_at(work.misses_at, 0)
    top = maybe_over = surely_over = beyond = i32(0)
    for i in range(work.count):
        miss = misses[i]
        top = larger(top, choose(miss > i32(passing), i32(0), miss))
        maybe_over = i32(maybe_over + (miss > i32(under_half)))
        surely_over = i32(surely_over + (miss > i32(over_half)))
        beyond = i32(beyond + (miss > i32(passing)))
    return _Survey(top, maybe_over - surely_over, surely_over - beyond, beyond)


@kernel
def _survey_of_passing(work: Record, under_half: int, over_half: int, top: int) -> _Survey:
    """`_survey` in less work, for a tile whose largest miss is known to be `top`, and passes."""
    maybe_over = surely_over = i32(0)
    for i in range(work.count if top > under_half else 0):
        miss = work.coarse_error[i]
        maybe_over = i32(maybe_over + (miss > i32(under_half)))
        surely_over = i32(surely_over + (miss > i32(over_half)))
    return _Survey(i32(top), maybe_over - surely_over, widen(surely_over), i32(0))


@inline
def may_hide_wrong_zero(rule: Record, tile: Measured) -> bool:
    """Whether a tile must be searched for `wrong_zero`, since an error cannot tell zeros apart."""
    return bool((tile.least == 0) & (rule.signed_zeros != 0))


@inline
def wrong_zero(params: Record, piece: Record, first: int) -> int:
    """The pattern of the zero whose sign is not that of a measured tile's exact values."""
    return single_pattern(math.copysign(0.0, -polynomial_truth(params, piece, first).units))


@kernel
def _has_wrong_zero(work: Record, piece: Record) -> bool:
    zero = wrong_zero(work.params, piece, i64(work.x_bits.base))
    results = words_at(work.results.low_at, 0)
    found = i32(0)
    for i in range(work.count):
        found = i32(found + (results[i] == zero))
    return bool(found)


@kernel
def _has_flushed_result(work: Record, tile: Measured, over_half: int) -> bool:
    """Whether flushing may explain a misrounded result, whose error the classifier would ignore."""
    flush = flushing.of_tile(single_value(work.x_bits.base), tile.least, work.params)
    if not flush.possible:
        return False
    results = singles_at(work.results.low_at, 0)
    misses = ints_at(work.misses_at, 0)
    found = i32(0)
    for i in range(work.count):
        misrounded = misses[i] > i32(over_half)
        found = i32(found + (flushing.may_explain(results[i], flush.result) & misrounded))
    return bool(found)


@kernel
def _mark_by_error(work: Record) -> int:
    """Fill in the marks from a directed mode's misses, and return the largest coarse error."""
    top = i32(0)
    for i in range(work.count):
        work.mark[i] = error_mark(work.coarse_miss[i] > COARSE_HALF, work.coarse_error[i])
        top = larger(top, work.coarse_error[i])
    return widen(top)
