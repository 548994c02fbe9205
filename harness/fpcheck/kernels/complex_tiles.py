"""Classifies a tile of complex results, from the op's formula or from exact truths."""

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.estimate.locate import Truth, load_truth, store_truth
from fpcheck.kernels.estimate.pointwise import apply_formula
from fpcheck.kernels.memory import local_copy, totals_at, truth_at
from fpcheck.kernels.records import ANY_FAULT, FLUSHABLE, MISROUNDED, NOT_FLUSHABLE, UNMEASURED
from fpcheck.kernels.rules import flushing
from fpcheck.kernels.rules.classify import CLOSE_CALL
from fpcheck.kernels.rules.complex_results import classify_complex, locate_part, outcome_of_fault
from fpcheck.kernels.scalars import bits_of_double, choose, double_of_bits, larger
from fpcheck.kernels.tally.coarse import rounded


@kernel
def classify_complex_tile(work: Record, rule: Record, truths_at: int) -> None:
    """Fill in the tile's errors and outcomes, and raise the summary's two complex maxima.

    A result that fails is tried again as that of its arguments flushed, if any is subnormal.
    """
    params = local_copy(work.params)
    for i in range(0 if truths_at else work.count):
        flushable = flushing.is_possible_for_pair(work.x[i], work.y[i], params)
        flushable |= flushing.is_possible_for_pair(work.z[i], work.w[i], params)
        work.flushable[i] = choose(flushable, FLUSHABLE, NOT_FLUSHABLE)
    for flushed in range(2):
        _find_truths(work, truths_at, flushed)
        _classify(work, rule, flushed)
        suspects = 0
        for i in range(work.count):
            suspects |= _is_suspect(work, i)
        if not suspects:
            break
    norm = parts = 0
    for i in range(work.count):
        work.ulp[i] = work.error_ulp[i]
        norm = larger(norm, bits_of_double(work.norm_error[i]))
        parts = larger(parts, bits_of_double(work.parts_error[i]))
    totals = totals_at(work.totals_at, 0)
    totals.max_norm_error = larger(totals.max_norm_error, rounded(double_of_bits(norm)))
    totals.max_parts_error = larger(totals.max_parts_error, rounded(double_of_bits(parts)))


@inline
def _is_suspect(work: Record, i: int) -> bool:
    return bool((work.flushable[i] != NOT_FLUSHABLE) & (work.outcome[i] & ANY_FAULT != 0))


@kernel
def _find_truths(work: Record, truths_at: int, flushed: int) -> None:
    if truths_at:
        for i in range(work.count):
            place = records.COMPLEX_TRUTHS * i + 2 * flushed
            store_truth(work, i, truth_at(truths_at, place))
            _store_imaginary(work, i, truth_at(truths_at, place + 1))
        return
    params, call = local_copy(work.params), local_copy(work.call)
    if flushed:
        flushing.point_at_flushed_arguments(work, call)
    apply_formula(work, 0, call, work.count)
    for i in range(work.count):
        store_truth(work, i, locate_part(work.anchor[i], work.remainder[i], work.bound[i], params))
    for i in range(work.count):
        truth = locate_part(work.im_anchor[i], work.im_remainder[i], work.im_bound[i], params)
        _store_imaginary(work, i, truth)


@kernel
def _classify(work: Record, stored_rule: Record, flushed: int) -> None:
    """Classify the tile. If its truths are those of `flushed` arguments, revise it instead."""
    rule, params = local_copy(stored_rule), local_copy(work.params)
    allowed = choose(rule.flush_inputs != 0, records.FLUSHED, outcome_of_fault(records.FLUSH, rule))
    for i in range(work.count):
        got, im = (work.got[i], work.im_got[i]), _load_imaginary(work, i)
        new = classify_complex(work.x[i], got, load_truth(work, i), im, rule, params)
        is_revised = _is_suspect(work, i) & (new.outcome & ANY_FAULT == 0)
        revised = choose(new.outcome == CLOSE_CALL, CLOSE_CALL, allowed | MISROUNDED | UNMEASURED)
        kept = choose(is_revised, 0.0, 1.0)
        work.outcome[i] = choose(flushed, choose(is_revised, revised, work.outcome[i]), new.outcome)
        work.error[i] = choose(flushed, work.error[i] * kept, new.error)
        work.norm_error[i] = choose(flushed, work.norm_error[i] * kept, new.norm_error)
        work.parts_error[i] = choose(flushed, work.parts_error[i] * kept, new.parts_error)
        work.error_ulp[i] = choose(flushed, work.error_ulp[i], new.ulp)


@inline
def _load_imaginary(work: Record, i: int) -> Truth:
    expected, units, offset = work.im_expected[i], work.im_units[i], work.im_offset[i]
    return Truth(expected, units, offset, work.im_tail[i], work.im_ulp[i], work.im_slack[i])


@inline
def _store_imaginary(work: Record, i: int, truth: Truth) -> None:
    work.im_expected[i], work.im_units[i] = truth.expected, truth.units
    work.im_offset[i], work.im_tail[i] = truth.offset, truth.tail
    work.im_ulp[i], work.im_slack[i] = truth.ulp, truth.slack
