"""The one definition of error, steps and every fault. Branch-free, so that it vectorises."""

import math
from typing import NamedTuple

from fpcheck.kernels.compiler import (
    Record,
    bits_of_double,
    choose,
    double_of_bits,
    inline,
    kernel,
    larger,
    smaller,
    u64,
)
from fpcheck.kernels.estimate.locate import FormatParams, Truth, read_format_params
from fpcheck.kernels.records import (
    ACCURACY,
    CRASH,
    EXCUSED,
    FLUSH,
    FLUSHED,
    INEXACT,
    MISROUNDED,
    NAN,
    NOT_FLUSHABLE,
    OVERFLOW,
    UNDECIDED,
    UNMEASURED,
    ZERO_SIGN,
)

MAX_ERROR = 1e300  # A float64 result can be off by more ULP than a float64 can count.
_MAX_STEPS = 1 << 50
_BITS_OF_2_52 = 0x433 << 52


class Rule(NamedTuple):
    """`records.RULE` by value."""

    ulp: float
    ulp_growth: float
    steps: float
    steps_growth: float
    atol: float
    rtol: float
    flush_inputs: bool
    flush_results: bool
    signed_zeros: bool
    exact: bool
    excused_ulp: float
    excused_faults: int


@inline
def read_rule(rule: Record) -> Rule:
    return Rule(
        rule.ulp,
        rule.ulp_growth,
        rule.steps,
        rule.steps_growth,
        rule.atol,
        rule.rtol,
        rule.flush_inputs != 0,
        rule.flush_results != 0,
        rule.signed_zeros != 0,
        rule.exact != 0,
        rule.excused_ulp,
        rule.excused_faults,
    )


@inline
def same_sign(a: float, b: float) -> bool:
    alike: bool = (bits_of_double(a) ^ bits_of_double(b)) >= 0
    return alike


@inline
def matches(got: float, expected: float, signed_zeros: bool) -> bool:
    equal = (got == expected) & (same_sign(got, expected) | (not signed_zeros))
    return equal | ((got != got) & (expected != expected))


@inline
def ordinal(value: float, params: FormatParams) -> int:
    """The steps from zero to the value's magnitude, times 2^(53 - precision)."""
    magnitude = smaller(abs(value), 2 * params.half_limit)
    subnormal = magnitude < params.smallest_normal
    # Adding the smallest normal lifts a subnormal, exactly, to where patterns are evenly spaced.
    lifted = magnitude + choose(subnormal, params.smallest_normal, 0.0)
    above = bits_of_double(lifted) - bits_of_double(params.smallest_normal)
    place: int = above + choose(subnormal, 0, 1 << 52)
    return place


@inline
def steps_between(a: float, b: float, params: FormatParams) -> float:
    """Exact up to 2^50, which is the most that it gives."""
    here, there = ordinal(a, params), ordinal(b, params)
    apart = choose(same_sign(a, b), abs(here - there), here + there)
    steps = smaller((apart >> (53 - params.precision)), _MAX_STEPS)
    # A negative count has wrapped around. The last line converts without a 64-bit conversion,
    # which AVX2 lacks.
    counted: float = double_of_bits(choose(apart < 0, _MAX_STEPS, steps) | _BITS_OF_2_52) - 2.0**52
    return counted


class Flush(NamedTuple):
    """Whether an argument is subnormal, and the right result with zeros in the place of those."""

    possible: bool
    result: float


@inline
def is_subnormal(x: float, params: FormatParams) -> bool:
    return (abs(x) < params.smallest_normal_input) & (x != 0)


@inline
def unary_flush(x: float, params: FormatParams) -> Flush:
    return Flush(
        is_subnormal(x, params), choose(x < 0, params.at_negative_zero, params.at_positive_zero)
    )


@inline
def growth_size(x: float) -> float:
    """The |x| that a growing tolerance is multiplied by. It is 0 for an infinity or a NaN."""
    size: float = choose(abs(x) < math.inf, abs(x), 0.0)
    return size


@inline
def classify(
    x: float, got: float, truth: Truth, flush: Flush, rule: Rule, params: FormatParams
) -> tuple[float, int]:
    """The error in ULP (0 where it is not measured), and the outcome's flags."""
    right = matches(got, truth.expected, rule.signed_zeros)
    nearest = truth.units * truth.ulp
    beyond_limit = abs(truth.units) == math.inf
    one_nan = (got != got) | (truth.units != truth.units)

    infinite = abs(got) == math.inf
    got_units = choose(infinite, math.copysign(params.half_limit, got), got) / truth.ulp
    gap = (got_units * choose(infinite, 2.0, 1.0) - truth.units) - truth.offset
    # The error is distance - inward. Comparing the two parts in turn keeps the sign of a tail
    # that is too small to change their sum.
    distance = abs(gap)
    inward = choose(gap == 0, -abs(truth.tail), math.copysign(1.0, gap) * truth.tail)
    error = smaller(abs(distance - inward), MAX_ERROR)

    size = growth_size(x)
    exact_units = abs(truth.units + truth.offset + truth.tail)
    allowed = larger(
        rule.ulp + rule.ulp_growth * size, rule.atol / truth.ulp + rule.rtol * exact_units
    )
    excess = (distance - allowed) - inward
    # Beside a tiny float64, a distance and an absolute tolerance can both overflow in ULP.
    near_enough = (distance == math.inf) & (
        abs(got - nearest) <= rule.atol + rule.rtol * abs(nearest)
    )
    rounded = choose(abs(truth.expected) < math.inf, truth.expected, nearest)
    few_steps = steps_between(got, rounded, params) <= rule.steps + rule.steps_growth * size
    comparable = not (one_nan | beyond_limit)
    within = right | (comparable & (few_steps | near_enough | (excess <= 0)))

    flushed_input = flush.possible & matches(got, flush.result, False)
    outward = math.copysign(1.0, truth.units) * (truth.offset + truth.tail)
    subnormal = (abs(nearest) < params.flush_limit) | (
        (abs(nearest) == params.flush_limit) & (outward < 0)
    )
    flushed_result = (got == 0) & subnormal
    flush_like = (not within) & (flushed_input | flushed_result)
    allowed_input = flushed_input & rule.flush_inputs
    allowed_result = flushed_result & rule.flush_results
    kept_sign = (allowed_input & matches(got, flush.result, rule.signed_zeros)) | (
        allowed_result & (same_sign(got, nearest) | (not rule.signed_zeros))
    )
    zero_for_zero = (got == 0) & (truth.expected == 0)

    # Later lines take precedence.
    fault = choose(infinite | beyond_limit, OVERFLOW, ACCURACY)
    fault = choose(one_nan, NAN, fault)
    fault = choose(within, 0, fault)
    flush_fault = choose(allowed_input | allowed_result, choose(kept_sign, 0, ZERO_SIGN), FLUSH)
    fault = choose(flush_like, flush_fault, fault)
    fault = choose(zero_for_zero & (not right), ZERO_SIGN, fault)
    flushed = flush_like & (fault == 0)

    inaccurate = fault == ACCURACY
    unexcused = (smaller(distance, MAX_ERROR) - rule.excused_ulp) - inward
    excused = ((fault & rule.excused_faults) != 0) | (inaccurate & (unexcused <= 0))
    differs = (got < nearest) | (got > nearest)
    suspect = rule.exact & differs & (not flushed) & (abs(nearest) <= params.largest)
    undecided = (
        (truth.slack == math.inf)
        | ((not (right | few_steps)) & (abs(excess) < truth.slack))
        | (inaccurate & (abs(unexcused) < truth.slack))
        | (suspect & (abs(outward) < truth.slack))
    )
    # The rule has no say in this, so that the largest error is the same under any tolerance.
    ordinary = comparable & (not (infinite | flushed_input | flushed_result))
    measured = right | zero_for_zero | ordinary
    # A right NaN or overflow has no error, however far the exact value is from it.
    has_error = measured & ((not right) | (abs(nearest) <= params.largest))
    outcome = (
        fault
        | choose(right, 0, MISROUNDED)
        | choose(flushed, FLUSHED, 0)
        | choose(excused, EXCUSED, 0)
        | choose(suspect & (outward == 0), INEXACT, 0)
        | choose(measured, 0, UNMEASURED)
    )
    return (
        choose(has_error & (not undecided), error, 0.0),
        choose(undecided, UNDECIDED | UNMEASURED, outcome),
    )


@inline
def crash_outcome(rule: Record) -> int:
    """Of an input at which the target raised, died or hung."""
    outcome: int = (
        CRASH | MISROUNDED | UNMEASURED | choose((rule.excused_faults & CRASH) != 0, EXCUSED, 0)
    )
    return outcome


@kernel
def classify_tile(work: Record, stored_rule: Record, start: int, stop: int) -> None:
    rule, params = read_rule(stored_rule), read_format_params(work.params)
    for i in range(u64(start), u64(stop)):
        truth = Truth(
            work.expected[i],
            work.units[i],
            work.offset[i],
            work.tail[i],
            work.ulp[i],
            work.slack[i],
        )
        flush = unary_flush(work.x[i], params)
        flush = Flush(
            choose(params.paired, work.flushable[i] != NOT_FLUSHABLE, flush.possible),
            choose(params.paired, work.if_flushed[i], flush.result),
        )
        work.error[i], work.outcome[i] = classify(
            work.x[i], work.got[i], truth, flush, rule, params
        )
