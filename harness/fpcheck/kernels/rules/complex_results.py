"""The error and the faults of a complex result, by its distance or by each of its parts.

Very many exact values lie too near a power of two for any estimate to tell on which side, as the
modulus of exp(iy) does. So one that is under it by less than 2^-12 ULP takes its ULP.
"""

import math
from typing import NamedTuple

import numpy as np

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, inline
from fpcheck.kernels.estimate.locate import Truth, locate
from fpcheck.kernels.records import ACCURACY, ANY_FAULT, EXCUSED, FLUSHED, MISROUNDED, UNMEASURED
from fpcheck.kernels.rules import flushing, tolerance
from fpcheck.kernels.rules.classify import CLOSE_CALL, MAX_ERROR, classify
from fpcheck.kernels.rules.compare import steps_between
from fpcheck.kernels.scalars import choose, larger, smaller
from fpcheck.kernels.tally.signed import size_of

_NEARLY = 2.0**-12
_MODULUS_ROUNDING = 2.0**-48  # float64 cannot place the modulus of a complex128 more finely.
_MODULUS_ERROR = 2.0**-41  # The relative error of one from estimates, at most.
# Where only the distance decides, a part that cancels needs no better estimate than this.
_LOOSE_SLACK = 2.0**-10


class Verdict(NamedTuple):
    outcome: int
    error: float  # The one of the two below that the tolerance is for.
    ulp: float  # That error's unit.
    norm_error: float
    parts_error: float


@inline
def locate_part(anchor: float, remainder: float, bound: float, params: Record) -> Truth:
    """The truth of one part, as `locate` gives it, but sure even beside a power of two."""
    truth = locate(anchor, remainder, 0.0, params)
    finite = abs(truth.units) < math.inf
    slack, off_float = bound / truth.ulp, abs(truth.offset + truth.tail)
    unsure = slack > choose(params.by_norm, _LOOSE_SLACK, records.MAX_SLACK)
    unsure |= 0.5 - off_float < slack
    unsure |= (abs(truth.units) == 2 / params.epsilon) & (abs(off_float - _NEARLY) < slack)
    near_limit = abs(abs(anchor + remainder) - 2 * params.half_limit) < bound
    unsure = (unsure & finite) | near_limit | (not bound < math.inf)
    slack = choose(unsure, math.inf, choose(finite, slack, 0.0))
    return Truth(truth.expected, truth.units, truth.offset, truth.tail, truth.ulp, slack)


@inline
def _raised(truth: Truth, params: Record) -> Truth:
    """A truth in the ULP of the power of two that it nearly is, if it nearly is one."""
    expected, units, offset, tail, ulp, slack = truth
    is_nearly = (abs(units) == 2 / params.epsilon) & (abs(offset + tail) < _NEARLY)
    by, ulp = choose(is_nearly, 0.5, 1.0), choose(is_nearly, 2 * ulp, ulp)
    return Truth(expected, units * by, offset * by, tail * by, ulp, slack)


@inline
def _badness(outcome: int) -> int:
    fault = outcome & ANY_FAULT
    rank: int = choose((fault != 0) & (outcome & EXCUSED == 0), fault + ANY_FAULT, fault)
    return rank


@inline
def _worse_outcome(real: int, imaginary: int, error: float) -> int:
    """The outcome of a result whose parts are judged alone. It has the worse one's fault."""
    either, worse = real | imaginary, choose(_badness(real) >= _badness(imaginary), real, imaginary)
    outcome: int = (worse & (ANY_FAULT | EXCUSED)) | (either & MISROUNDED)
    outcome |= choose(worse & ANY_FAULT == 0, either & FLUSHED, 0)
    return int(outcome | choose(error == 0, either & UNMEASURED, 0))


@inline
def outcome_of_fault(fault: int, rule: Record) -> int:
    """A fault's flag, with EXCUSED if the rule excuses its whole class."""
    outcome: int = fault | choose((fault & rule.excused_faults) != 0, EXCUSED, 0)
    return outcome


@inline
def _distance(a: float, b: float) -> float:
    a, b = smaller(abs(a), MAX_ERROR), smaller(abs(b), MAX_ERROR)
    down = choose(larger(a, b) > 2.0**400, 2.0**-600, 1.0)  # So that no square overflows.
    root = np.sqrt((a * down) * (a * down) + (b * down) * (b * down))
    return float(smaller(root * choose(down < 1, 2.0**600, 1.0), MAX_ERROR))


@inline
def _gap(got: float, truth: Truth, ulp: float) -> float:
    """How far a part is off, in an ULP that is no smaller than its own."""
    share = truth.ulp / ulp
    return float((got / ulp - truth.units * share) - (truth.offset + truth.tail) * share)


@inline
def _modulus(re: Truth, im: Truth, params: Record) -> tuple[float, float, bool]:
    """The ULP of the exact modulus, the modulus in those, and whether it nearly has another ULP."""
    ulp = larger(re.ulp, im.ulp)
    units = _distance(_gap(0.0, re, ulp), _gap(0.0, im, ulp))
    nearness = larger(_NEARLY * params.epsilon / 2, _MODULUS_ROUNDING)
    beyond_binade = units * params.epsilon / 2 - (1 - nearness)
    by = choose(beyond_binade < 0, 1.0, 2.0)
    return ulp * by, units / by, abs(beyond_binade) < _MODULUS_ERROR


@inline
def _has_wrong_zero(outcome: int, truth: Truth) -> bool:
    """Whether a part is exactly zero, and was given as the other zero."""
    is_zero = (truth.units == 0) & (truth.offset + truth.tail == 0)
    return bool(is_zero & (outcome & records.ZERO_SIGN != 0))


@inline
def classify_complex(
    x: float, got: tuple[float, float], real: Truth, imaginary: Truth, rule: Record, params: Record
) -> Verdict:
    """The verdict on a result. Where anything is infinite or NaN, each part is judged alone."""
    re, im = _raised(real, params), _raised(imaginary, params)
    no_flush = flushing.InputFlush(False, 0.0)
    re_error, re_outcome = classify(x, got[0], re, no_flush, rule, params)
    im_error, im_outcome = classify(x, got[1], im, no_flush, rule, params)
    either, parts_error = re_outcome | im_outcome, larger(size_of(re_error), size_of(im_error))
    by_parts = _worse_outcome(re_outcome, im_outcome, parts_error)

    ulp, units, is_ulp_close = _modulus(re, im, params)
    re_gap, im_gap = _gap(got[0], re, ulp), _gap(got[1], im, ulp)
    # A part that may have been flushed is left out of the error, as a real result would be.
    re_flushed = flushing.is_flushed_result(got[0], re, params) & (re.expected != 0)
    im_flushed = flushing.is_flushed_result(got[1], im, params) & (im.expected != 0)
    norm_error = _distance(choose(re_flushed, 0.0, re_gap), choose(im_flushed, 0.0, im_gap))
    whole_error, allowed = _distance(re_gap, im_gap), tolerance.error(rule, x, ulp, units)
    re_steps = steps_between(got[0], re.expected, params)
    steps = larger(re_steps, steps_between(got[1], im.expected, params))
    few_steps = (steps <= tolerance.steps(rule, x)) | (steps == 0)
    within = few_steps | (whole_error <= allowed)
    flush_like = (not within) & ((norm_error <= allowed) | (by_parts & FLUSHED != 0))
    fault = choose(flush_like, choose(rule.flush_results != 0, 0, records.FLUSH), ACCURACY)
    fault = choose(within, 0, fault)
    wrong_zero = _has_wrong_zero(re_outcome, re) | _has_wrong_zero(im_outcome, im)
    fault = choose(wrong_zero & (fault == 0), records.ZERO_SIGN, fault)
    by_norm = outcome_of_fault(fault, rule) | (either & MISROUNDED)
    excusable = tolerance.excused_error(rule, ulp)
    by_norm |= choose((fault == ACCURACY) & (norm_error <= excusable), EXCUSED, 0)
    by_norm |= choose(flush_like & (fault == 0), FLUSHED, 0)

    is_finite = (abs(re.expected) < math.inf) & (abs(im.expected) < math.inf)
    is_finite &= (abs(got[0]) < math.inf) & (abs(got[1]) < math.inf)
    norm_error = choose(is_finite, norm_error, parts_error)
    slack = re.slack * (re.ulp / ulp) + im.slack * (im.ulp / ulp)
    is_close = (abs(whole_error - allowed) < slack) | (abs(norm_error - allowed) < slack)
    is_close = (not few_steps) & (is_close | (abs(norm_error - excusable) < slack))
    is_close |= (slack > 2 * records.MAX_SLACK) | ((slack > 0) & is_ulp_close)
    undecided = (either & records.UNDECIDED != 0) | (is_finite & is_close)
    uses_norm = is_finite & (params.by_norm != 0)
    return Verdict(
        choose(undecided, CLOSE_CALL, choose(uses_norm, by_norm, by_parts)),
        choose(undecided, 0.0, choose(uses_norm, norm_error, parts_error)),
        choose(uses_norm, ulp, choose(re_error < im_error, im.ulp, re.ulp)),
        choose(undecided, 0.0, norm_error),
        choose(undecided, 0.0, parts_error),
    )
