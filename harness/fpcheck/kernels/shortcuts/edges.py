"""Turns a rule into edges: coarse errors that divide a measured tile's results by their outcome.

Each edge holds for every input of its tile, and errs on the side of doubt.
"""

from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.estimate.locate import is_directed
from fpcheck.kernels.rules import tolerance
from fpcheck.kernels.scalars import choose, i32, i64, larger, single_value, smaller, widen
from fpcheck.kernels.shortcuts.measure import Measured
from fpcheck.kernels.tally.coarse import coarse

_COARSE_ROUNDING = 2.0**-22  # This covers the relative rounding of an error and of an edge.


@inline
def surely_under(limit: float, tile: Measured) -> float:
    """A measured error up to which the true error is surely under a limit."""
    return limit * (1 - _COARSE_ROUNDING) - tile.margin


@inline
def surely_over(limit: float, tile: Measured) -> float:
    """A measured error beyond which the true error is surely over a limit."""
    return limit * (1 + _COARSE_ROUNDING) + tile.margin


@inline
def near_limit(params: Record) -> float:
    """The error up to which a result cannot be zero, infinite, or more than a binade away."""
    return float(0.25 / params.epsilon)


@inline
def around_half(tile: Measured) -> tuple[int, int]:
    """The coarse miss up to which a result is surely right, and that above which it is not."""
    return coarse(0.5 - tile.margin), coarse(0.5 + tile.margin)


@inline
def is_near_half(miss: int, under_half: int, over_half: int) -> bool:
    return (under_half < miss) & (miss <= over_half)


@inline
def _within(params: Record, allowed: float, tile: Measured) -> int:
    return coarse(larger(surely_under(smaller(allowed, near_limit(params)), tile), 0.0))


@inline
def passing(params: Record, rule: Record, first: int, tile: Measured) -> tuple[int, int]:
    """The coarse miss, and the coarse error, up to either of which results surely pass."""
    _, over_half = around_half(tile)
    if rule.exact:
        return over_half, i32(0)
    x = single_value(first)  # Allowances grow with |x|, so the first input has the least.
    steps = tolerance.whole_steps(rule, x)
    # Below a power of two a step is half an ULP, so a miss of e may be up to 2e steps, or one more
    # when rounding towards zero.
    by_halves = (steps + (not is_directed(params))) / 2
    by_steps = choose(steps <= tile.even_steps, steps + 0.5, by_halves)
    by_error = tolerance.least_error(rule, params, x, tile.ulp, tile.least)
    return larger(_within(params, by_steps, tile), over_half), _within(params, by_error, tile)


@kernel
def passing_miss(work: Record, rule: Record, tile: Measured) -> int:
    """One coarse miss up to which the tile's results surely pass.

    In a directed mode, this also lowers to it the misses of the results that pass by their error.
    """
    miss_edge, error_edge = passing(work.params, rule, work.x_bits.base, tile)
    if not is_directed(work.params):
        return widen(larger(miss_edge, error_edge))
    if error_edge <= 0:
        return widen(miss_edge)
    # A misrounded result that passes must keep a miss over a half, and no other may have that one.
    _, over_half = around_half(tile)
    edge = larger(miss_edge, over_half + 1)
    for i in range(work.count):
        miss = work.coarse_miss[i]
        doubtful = choose(miss > i32(miss_edge), larger(miss, i32(edge + 1)), miss)
        within = work.coarse_error[i] <= i32(error_edge)
        work.coarse_miss[i] = choose(within, smaller(miss, i32(edge)), doubtful)
    return widen(edge)


@kernel
def failing_error(work: Record, rule: Record, tile: Measured) -> float:
    """A measured error beyond which the tile's results surely fail."""
    x = single_value(i64(work.x_bits.base) + work.count - 1)  # The last has the most allowed.
    steps = tolerance.whole_steps(rule, x)
    if_right = 0.5 + 0.5 * is_directed(work.params)
    # Above a power of two a step is two ULP.
    by_steps = choose(steps <= tile.even_steps, steps + if_right, 2 * steps + 2)
    by_error = tolerance.most_error(rule, work.params, x, tile.ulp)
    return surely_over(larger(larger(by_steps, by_error), if_right), tile)


@inline
def is_few(doubtful: int, count: int) -> bool:
    """Whether estimating so many inputs again, one by one, costs less than classifying the tile."""
    return doubtful <= 2 + (count >> 4)
