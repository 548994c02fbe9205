"""Keeps a target that is wrong everywhere about as cheap to judge as a right one.

A tile's results fall into a few kinds: NaN, infinite, far off, and so on. Where the exact values
and the rule are alike enough, all results of one kind have one outcome, so `classify` is asked
about a specimen of each kind and not about every result.
"""

import math

from fpcheck.kernels.compiler import (
    Record,
    choose,
    i32,
    i64,
    kernel,
    larger,
    single_value,
    smaller,
    u32,
    words_at,
)
from fpcheck.kernels.estimate.locate import Truth, is_directed, store_truth
from fpcheck.kernels.records import BY_KIND, EXCUSED, MISROUNDED, TILE, UNDECIDED, UNMEASURED
from fpcheck.kernels.rules.classify import MAX_ERROR, classify_tile, growth_size
from fpcheck.kernels.shortcuts.measure import UNTRUSTED, Measured
from fpcheck.kernels.shortcuts.surely_passing import (
    INFINITY,
    MAGNITUDE,
    half_edges,
    is_few,
    near_limit,
    passing_edge,
    steps_allowed,
)
from fpcheck.kernels.tally.outcomes import coarse

# The specimens stand in the padding after a tile.
_NAN, _PLUS_INFINITY, _MINUS_INFINITY, _FAR, _FIRST, _END = range(TILE, TILE + 6)
_OPEN = UNDECIDED | UNMEASURED


@kernel
def _failing_error(work: Record, rule: Record, tile: Measured) -> float:
    """An error beyond which results surely fail, anywhere in the tile."""
    last = i64(work.inputs.base) + work.count - 1
    steps = steps_allowed(rule, last)
    # Above a power of two a step is two ULP.
    right = 0.5 + 0.5 * is_directed(work.params)
    allowed = choose(steps <= tile.elbow_room, steps + right, 2 * steps + 2)
    allowed = larger(allowed, rule.ulp + rule.ulp_growth * growth_size(single_value(last)))
    mixed = choose(rule.atol > 0, rule.atol / tile.ulp, 0.0) + 2 * rule.rtol / work.params.epsilon
    failing: float = larger(larger(allowed, mixed), right) * (1 + 2.0**-22) + tile.margin
    return failing


@kernel
def classify_by_kind(
    work: Record, rule: Record, tile: Measured, typical: Truth, constant: bool
) -> bool:
    """Fill in the outcomes, if all but a few can be told. `typical` is one truth of the tile.

    With `constant`, every input has that truth. Then the tile need not be measured, if that truth
    is NaN or beyond the format.
    """
    count, results = work.count, words_at(work.results.low_at, 0)
    x, failing = single_value(work.inputs.base), _failing_error(work, rule, tile)
    # Subnormals may be flushed, a zero may have the wrong sign, and an infinity may be near enough.
    ordinary = (tile.least > work.params.smallest_normal) & (tile.most <= work.params.top_binade)
    vanishing = constant & (typical.units == 0)
    outlandish = constant & (not smaller(abs(typical.expected), abs(typical.units)) < math.inf)
    if not (
        outlandish or (tile.done and (ordinary or vanishing) and failing <= near_limit(work.params))
    ):
        return False
    if not work.takes_shortcuts or rule.exact or abs(x) < work.params.smallest_normal_input:
        return False

    for i in range(_NAN, _END):
        work.x[i] = x
        store_truth(work, i, typical)
    work.got[_NAN] = math.nan
    work.got[_PLUS_INFINITY] = math.inf
    work.got[_MINUS_INFINITY] = -math.inf
    work.got[_FAR] = math.copysign(work.params.largest, -typical.units)
    work.got[_FIRST] = single_value(results[0])
    classify_tile(work, rule, _NAN, _END)
    if_nan, if_far, if_first = work.outcome[_NAN], work.outcome[_FAR], work.outcome[_FIRST]
    if_plus, if_minus = work.outcome[_PLUS_INFINITY], work.outcome[_MINUS_INFINITY]
    # A known issue's max_ulp may excuse some far results and not others, whatever the specimen.
    if_excusable = i32(if_far | EXCUSED)
    if (rule.excused_faults & if_far) == 0:
        if_far = i32(if_far & ~EXCUSED)

    under_half, over_half = half_edges(tile)
    passing, far = i32(passing_edge(work, rule, tile)), i32(coarse(failing))
    excusable = i32(coarse(rule.excused_ulp * (1 - 2.0**-22) - tile.margin))
    if rule.excused_ulp < math.inf:
        excusable = smaller(excusable, i32(UNTRUSTED))
    inexcusable = i32(coarse(rule.excused_ulp * (1 + 2.0**-22) + tile.margin))
    if outlandish:
        under_half = over_half = passing = far = excusable = inexcusable = i32(-1)
        for i in range(count):
            work.error[i], work.coarse_error[i], work.coarse_miss[i] = 0.0, 0, 0
    first, directed = results[0], is_directed(work.params)
    zero = choose(ordinary | outlandish, i32(-1), i32(0))  # No magnitude is -1.

    undecided = i32(0)
    for i in range(count):
        result, error = results[i], work.coarse_error[i]
        # Through `misses_at`, this would seem to overlap the outcomes, and not vectorise.
        miss = choose(directed, work.coarse_miss[i], error)
        magnitude = i32(result & u32(MAGNITUDE))
        outcome = choose(miss > under_half, i32(_OPEN), i32(0))
        outcome = choose(miss > over_half, i32(MISROUNDED), outcome)
        outcome = choose(miss > passing, i32(_OPEN), outcome)
        beyond = choose(error > excusable, i32(_OPEN), if_excusable)
        outcome = choose(error > far, choose(error > inexcusable, if_far, beyond), outcome)
        outcome = choose(magnitude == INFINITY, choose(i32(result) < 0, if_minus, if_plus), outcome)
        outcome = choose(magnitude > INFINITY, if_nan, outcome)
        outcome = choose((error == UNTRUSTED) | (magnitude == zero), i32(_OPEN), outcome)
        outcome = choose(constant & (result == first), if_first, outcome)
        work.outcome[i] = outcome
        undecided = i32(undecided + (outcome >= UNDECIDED))
    if not is_few(undecided, count):
        return False
    for i in range(count):
        # A plain choice would become a masked store, which AMD's processors do slowly.
        cap = choose((work.outcome[i] & UNMEASURED) != 0, 0.0, MAX_ERROR)
        work.error[i] = smaller(work.error[i], cap)
    work.shortcut_counts[BY_KIND] += 1
    return True
