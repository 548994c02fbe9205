"""Clears a tile of estimates in which every result is surely the correctly rounded one."""

import math

import numpy as np

from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.estimate.locate import binade_of, is_directed, reciprocal
from fpcheck.kernels.memory import local_copy, words_at
from fpcheck.kernels.records import MAX_SLACK, SURELY_RIGHT
from fpcheck.kernels.rules.compare import matches
from fpcheck.kernels.scalars import (
    bits_of_double,
    choose,
    double_of_bits,
    larger,
    single_value,
    smaller,
)
from fpcheck.kernels.tally.coarse import coarse
from fpcheck.kernels.tally.errors import tally_histogram, tally_spread
from fpcheck.kernels.tally.signed import NO_ERROR, size_of, spread_of_tile

_SUM_ERROR = 2.0**-28  # This bounds a rounding to float64, in ULP of float32 or a narrower format.


@inline
def surely_right(
    result: int, estimate: tuple[float, float, float], signed_zeros: bool, params: Record
) -> tuple[bool, float, float]:
    """Whether a result is surely the right one, ties included; then its signed error and ULP.

    This is quicker than `locate`, because it gives up wherever the last bits of
    anchor + remainder could matter. In a directed mode it is sure only of exact results.
    """
    anchor, remainder, bound = estimate
    directed = is_directed(params)
    reach = choose(directed, 0.0, 0.5)
    limit = choose(directed, math.inf, 2 * params.half_limit)
    ceiling = choose(directed, params.largest, math.inf)
    value = choose(remainder == 0, anchor, anchor + remainder)
    ulp = larger(binade_of(value), params.smallest_normal) * params.epsilon
    scale = reciprocal(ulp)
    units = np.rint(value * scale)
    error = abs(units) - abs(value * scale)
    in_range = abs(units * ulp) <= params.largest
    exact_sum = (value - anchor == remainder) & (value - remainder == anchor)
    slack = bound * scale + choose(exact_sum, 0.0, _SUM_ERROR)
    # Just below a power of two an error counts double, so the slack must be half the usual.
    sure = (slack <= smaller(reach - abs(error), MAX_SLACK / 2)) & (bound <= abs(value))
    sure = (sure & (abs(value) <= ceiling)) | (not abs(value) - bound < limit)
    overflow = choose(value == value, math.copysign(params.overflow_result, value), value)
    right = matches(single_value(result), choose(in_range, units * ulp, overflow), signed_zeros)
    return right & sure & (bound < math.inf), choose(in_range, error, NO_ERROR), ulp


@kernel
def clear_right_tile(work: Record, rule: Record) -> bool:
    """Tally a tile of estimates and return True, if every result is surely the right one."""
    if not work.takes_shortcuts:
        return False
    params = local_copy(work.params)
    signed_zeros = rule.signed_zeros != 0
    results = words_at(work.results.low_at, 0)
    doubtful = top = 0
    for i in range(work.count):
        estimate = work.anchor[i], work.remainder[i], work.bound[i]
        right, error, work.ulp[i] = surely_right(results[i], estimate, signed_zeros, params)
        doubtful |= not right
        work.error[i], work.coarse_error[i] = error, coarse(size_of(error))
        top = larger(top, bits_of_double(size_of(error)))
    if doubtful:
        return False
    tally_spread(work, work.count, spread_of_tile(work), 0.0)
    tally_histogram(work, work.count, 0, work.misses_at, 0, coarse(double_of_bits(top)))
    work.shortcut_counts[SURELY_RIGHT] += 1
    return True
