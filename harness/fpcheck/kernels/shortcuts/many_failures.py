"""Keeps a target that is wrong everywhere about as cheap to judge as a right one.

A tile's results fall into a few kinds: NaN, infinite, far off, and so on. Where the exact values
and the rule are alike enough, all results of one kind have one outcome, so `classify` is asked
about a specimen of each kind and not about every result.
"""

import math

from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.estimate.locate import Truth, is_directed, store_truth
from fpcheck.kernels.memory import words_at
from fpcheck.kernels.records import EXCUSED, MANY_FAILURES, MISROUNDED, TILE, UNDECIDED, UNMEASURED
from fpcheck.kernels.rules import flushing, tolerance
from fpcheck.kernels.rules.classify import CLOSE_CALL, classify_tile
from fpcheck.kernels.scalars import INFINITY, MAGNITUDE, choose, i32, single_value, smaller, u32
from fpcheck.kernels.shortcuts import edges
from fpcheck.kernels.shortcuts.measure import UNTRUSTED, Measured
from fpcheck.kernels.tally.coarse import coarse
from fpcheck.kernels.tally.examples import forget_error
from fpcheck.kernels.tally.signed import NO_ERROR

# The specimens stand in the padding after a tile.
_NAN, _PLUS_INFINITY, _MINUS_INFINITY, _FAR, _FIRST, _END = range(TILE, TILE + 6)
_BELOW_ALL = -1  # This is below every coarse error and every magnitude.


@inline
def _classify_specimens(work: Record, rule: Record, typical: Truth) -> None:
    for i in range(_NAN, _END):
        work.x[i] = single_value(work.x_bits.base)
        store_truth(work, i, typical)
    work.got[_NAN] = math.nan
    work.got[_PLUS_INFINITY] = math.inf
    work.got[_MINUS_INFINITY] = -math.inf
    work.got[_FAR] = math.copysign(work.params.largest, -typical.units)
    work.got[_FIRST] = single_value(words_at(work.results.low_at, 0)[0])
    classify_tile(work, rule, _NAN, _END)


@kernel
def classify_by_kind(
    work: Record, rule: Record, tile: Measured, typical: Truth, constant: bool
) -> bool:
    """Fill in the outcomes and return True, if the kinds decide all but a few.

    `typical` is one truth of the tile. With `constant` every input has that truth, and if it is
    NaN or beyond the format, the tile need not have been measured.
    """
    params = work.params
    count = work.count
    failing = edges.failing_error(work, rule, tile)
    # Subnormals may be flushed, a zero may have the wrong sign, and an infinity may be near enough.
    may_flush = flushing.may_flush_results(tile.least, params)
    ordinary = (not may_flush) & (tile.most <= params.top_binade)
    vanishing = constant & (typical.units == 0)
    non_finite = constant & (not smaller(abs(typical.expected), abs(typical.units)) < math.inf)
    sortable = tile.done and (ordinary or vanishing) and failing <= edges.near_limit(params)
    if not (non_finite or sortable) or not work.takes_shortcuts or rule.exact:
        return False
    if flushing.is_zero_or_subnormal(single_value(work.x_bits.base), params):
        return False

    _classify_specimens(work, rule, typical)
    if_nan, if_far, if_first = work.outcome[_NAN], work.outcome[_FAR], work.outcome[_FIRST]
    if_plus, if_minus = work.outcome[_PLUS_INFINITY], work.outcome[_MINUS_INFINITY]
    # A known issue's max_ulp may excuse some far results and not others, whatever the specimen.
    if_excusable = i32(if_far | EXCUSED)
    if (rule.excused_faults & if_far) == 0:
        if_far = i32(if_far & ~EXCUSED)

    under_half, over_half = edges.around_half(tile)
    passing = i32(edges.passing_miss(work, rule, tile))
    far = coarse(failing)
    least_excused = tolerance.excused_error(rule, choose(tile.ulp > 0, tile.ulp, math.inf))
    excusable = coarse(edges.surely_under(least_excused, tile))
    if least_excused < math.inf:
        excusable = smaller(excusable, i32(UNTRUSTED))
    inexcusable = coarse(edges.surely_over(tolerance.excused_error(rule, tile.ulp), tile))
    if non_finite:  # Then every finite result is far off, and none has an error.
        under_half = over_half = passing = far = excusable = inexcusable = i32(_BELOW_ALL)
        for i in range(count):
            forget_error(work, i)
    doubtful_zero = choose(ordinary | non_finite, i32(_BELOW_ALL), i32(0))

    results = words_at(work.results.low_at, 0)
    first = results[0]
    directed = is_directed(params)
    close_call = i32(CLOSE_CALL)
    undecided = i32(0)
    for i in range(count):
        result, error = results[i], work.coarse_error[i]
        # With `misses_at`, LLVM could not rule out an overlap with the outcomes, nor vectorise.
        miss = choose(directed, work.coarse_miss[i], error)
        magnitude = i32(result & u32(MAGNITUDE))
        # Later lines take precedence.
        outcome = choose(miss > under_half, close_call, i32(0))
        outcome = choose(miss > over_half, i32(MISROUNDED), outcome)
        outcome = choose(miss > passing, close_call, outcome)
        beyond = choose(error > excusable, close_call, if_excusable)
        outcome = choose(error > far, choose(error > inexcusable, if_far, beyond), outcome)
        outcome = choose(magnitude == INFINITY, choose(i32(result) < 0, if_minus, if_plus), outcome)
        outcome = choose(magnitude > INFINITY, if_nan, outcome)
        outcome = choose((error == UNTRUSTED) | (magnitude == doubtful_zero), close_call, outcome)
        outcome = choose(constant & (result == first), if_first, outcome)
        work.outcome[i] = outcome
        undecided = i32(undecided + (outcome >= UNDECIDED))
    if not edges.is_few(undecided, count):
        return False
    for i in range(count):
        # A plain choice would become a masked store, which AMD's processors do slowly.
        work.error[i] += choose((work.outcome[i] & UNMEASURED) != 0, NO_ERROR, 0.0)
    work.shortcut_counts[MANY_FAILURES] += 1
    return True
