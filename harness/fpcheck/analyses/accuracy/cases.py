"""Inputs with their exact truths, for those that no estimate decides."""

from typing import TypeAlias

import numpy as np

from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records
from fpcheck.formats.columns import Columns, Mask, point_at
from fpcheck.formats.format import Bits
from fpcheck.kernels.records import CASE, CRASH, TRUTH
from fpcheck.reference.load import load_truths, uses_pieces
from fpcheck.reference.truths import truth_of

Cases: TypeAlias = tuple[Records, Records]  # A `records.CASE` and a `records.TRUTH` for each input.
_WORTH_CACHING = 32


def blank_cases(x: Columns, wide_results: Bits) -> Cases:
    """Cases that are right so far, since each has 0 for its value and for its truth."""
    cases, truths = np.zeros(len(x[0]), CASE), np.zeros(len(x[0]), TRUTH)
    cases["input"].T[: len(x)] = x
    cases["result"], truths["ulp"] = wide_results, 1
    return cases, truths


def crashed_cases(x: Columns) -> Cases:
    cases, truths = blank_cases(x, np.zeros(len(x[0]), np.uint8))
    cases["outcome"] = CRASH
    return cases, truths


def exact_cases(job: Job, x: Columns, wide_results: Bits, thorough: bool) -> Cases:
    cases, truths = blank_cases(x, wide_results)
    source, result, reference = job.signature.source, job.signature.result, job.reference
    values = np.array([source.decode(bits) for bits in x])
    cases["x"], cases["got"] = values[0], result.wide.decode(wide_results)
    if len(cases) >= _WORTH_CACHING and uses_pieces(reference.op, source, result) and not thorough:
        return cases, load_truths(reference, result, values[0])
    exact = (reference.exact(*point, thorough=thorough) for point in values.T.tolist())
    truths[:] = [truth_of(value, result) for value in exact]
    if len(x) > 1:  # For one argument, the kernels know the results at the two zeros.
        subnormal = (np.abs(values) < source.smallest_normal) & (values != 0)
        flushed = np.where(subnormal, np.copysign(0, values), values)
        cases["flushable"] = subnormal.any(axis=0)
        for i in np.flatnonzero(cases["flushable"]):
            right = result.round(reference.exact(*flushed[:, i].tolist()))
            cases["if_flushed"][i] = result.value(right)
    return cases, truths


def has_open_zero_sign(job: Job, x: Columns, cases: Records) -> Mask:
    """Which pairs gave a zero where the op, which lists the signs of some, lists none."""
    op, found = job.reference.op, np.zeros(len(cases), bool)
    if op.lists_zero_signs:
        for i in np.flatnonzero(cases["got"] == 0).tolist():
            found[i] = not op.demands_zero_sign(*job.signature.values(point_at(x, i)))
    return found
