"""The one definition of the error and of every fault. It has no branch, so that it vectorises."""

import math

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.estimate.locate import Truth, load_truth
from fpcheck.kernels.memory import local_copy
from fpcheck.kernels.records import ACCURACY, CRASH, EXCUSED, MISROUNDED, UNDECIDED, UNMEASURED
from fpcheck.kernels.rules import flushing, tolerance
from fpcheck.kernels.rules.compare import matches, steps_between
from fpcheck.kernels.scalars import choose, smaller, u64
from fpcheck.kernels.tally.signed import NO_ERROR

MAX_ERROR = 1e300  # A float64 result can be off by more ULP than a float64 can count.
CLOSE_CALL = UNDECIDED | UNMEASURED  # The outcome of an input that needs a better estimate.


@inline
def classify(
    x: float, got: float, truth: Truth, flush: flushing.InputFlush, rule: Record, params: Record
) -> tuple[float, int]:
    """A result's signed error in ULP (see `tally.signed`), and its outcome's flags."""
    right = matches(got, truth.expected, rule.signed_zeros != 0)
    nearest = truth.units * truth.ulp
    beyond_limit = abs(truth.units) == math.inf
    one_nan = (got != got) | (truth.units != truth.units)
    comparable = not (one_nan | beyond_limit)

    # An infinite result is measured as if it were the first power of two beyond the format.
    infinite = abs(got) == math.inf
    got_units = choose(infinite, math.copysign(params.half_limit, got), got) / truth.ulp
    gap = (got_units * choose(infinite, 2.0, 1.0) - truth.units) - truth.offset
    # The error is distance - inward. Comparing the two parts in turn keeps the sign of a tail
    # that is too small to change their sum.
    distance = abs(gap)
    inward = choose(gap == 0, -abs(truth.tail), math.copysign(1.0, gap) * truth.tail)
    outward = (gap - truth.tail) * math.copysign(1.0, truth.units)
    error = math.copysign(smaller(abs(distance - inward), MAX_ERROR), outward)

    exact_units = abs(truth.units + truth.offset + truth.tail)
    excess = (distance - tolerance.error(rule, x, truth.ulp, exact_units)) - inward
    # Beside a tiny float64, a distance and an absolute tolerance can both overflow in ULP.
    absolutely_near = abs(got - nearest) <= tolerance.absolute_error(rule, abs(nearest))
    near_enough = (distance == math.inf) & absolutely_near
    rounded = choose(abs(truth.expected) < math.inf, truth.expected, nearest)
    few_steps = steps_between(got, rounded, params) <= tolerance.steps(rule, x)
    within = right | (comparable & (few_steps | near_enough | (excess <= 0)))

    flushed_input = flushing.is_flushed_input(got, flush)
    flushed_result = flushing.is_flushed_result(got, truth, params)
    flush_like = (not within) & (flushed_input | flushed_result)
    zero_for_zero = (got == 0) & (truth.expected == 0)

    # Later lines take precedence.
    fault = choose(infinite | beyond_limit, records.OVERFLOW, ACCURACY)
    fault = choose(one_nan, records.NAN, fault)
    fault = choose(within, 0, fault)
    fault = choose(flush_like, flushing.fault(got, truth, flush, rule, params), fault)
    fault = choose(zero_for_zero & (not right), records.ZERO_SIGN, fault)
    flushed = flush_like & (fault == 0)

    inaccurate = fault == ACCURACY
    unexcused = (smaller(distance, MAX_ERROR) - tolerance.excused_error(rule, truth.ulp)) - inward
    excused = ((fault & rule.excused_faults) != 0) | (inaccurate & (unexcused <= 0))
    # A result is inexact if it differs from an exact value that the format can hold.
    differs = (got < nearest) | (got > nearest)
    maybe_inexact = (rule.exact != 0) & differs & (not flushed) & (abs(nearest) <= params.largest)
    off_float = truth.offset + truth.tail
    undecided = (
        (truth.slack == math.inf)
        | ((not (right | few_steps)) & (abs(excess) < truth.slack))
        | (inaccurate & (abs(unexcused) < truth.slack))
        | (maybe_inexact & (abs(off_float) < truth.slack))
    )
    # The rule has no say in what is measured, so the largest error is the same under any tolerance.
    ordinary = comparable & (not (infinite | flushed_input | flushed_result))
    measured = right | zero_for_zero | ordinary
    # A right NaN or overflow has no error, however far the exact value is from it.
    has_error = measured & ((not right) | (abs(nearest) <= params.largest))
    outcome = (
        fault
        | choose(right, 0, MISROUNDED)
        | choose(flushed, records.FLUSHED, 0)
        | choose(excused, EXCUSED, 0)
        | choose(maybe_inexact & (off_float == 0), records.INEXACT, 0)
        | choose(measured, 0, UNMEASURED)
    )
    error = choose(has_error & (not undecided), error, NO_ERROR)
    return error, choose(undecided, CLOSE_CALL, outcome)


@inline
def crash_outcome(rule: Record) -> int:
    """The outcome of an input at which the target raised, died or hung."""
    excused: int = choose((rule.excused_faults & CRASH) != 0, EXCUSED, 0)
    return CRASH | MISROUNDED | UNMEASURED | excused


@kernel
def classify_tile(work: Record, stored_rule: Record, start: int, stop: int) -> None:
    """Fill in the errors and outcomes from `start` up to `stop`, given their x, got and truth."""
    rule = local_copy(stored_rule)
    params = local_copy(work.params)
    for i in range(u64(start), u64(stop)):
        x = work.x[i]
        truth = load_truth(work, i)
        flushable = work.flushable[i] != records.NOT_FLUSHABLE
        of_pair = flushing.InputFlush(flushable, work.if_flushed[i])
        flush = flushing.of_input_or_pair(x, of_pair, params)
        work.error[i], work.outcome[i] = classify(x, work.got[i], truth, flush, rule, params)
