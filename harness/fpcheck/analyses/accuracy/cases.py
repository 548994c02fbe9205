"""Inputs with their exact truths, for those that no estimate decides."""

from typing import TypeAlias

import numpy as np

from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records
from fpcheck.formats.columns import Columns, Mask, point_at
from fpcheck.formats.format import Bits, Doubles
from fpcheck.kernels.records import CASE, COMPLEX_TRUTHS, CRASH, TRUTH
from fpcheck.reference.load import load_truths, uses_pieces
from fpcheck.reference.truths import truth_of

Cases: TypeAlias = tuple[Records, Records]  # A `records.CASE` and a `records.TRUTH` for each input.
_WORTH_CACHING = 32


def blank_cases(x: Columns, wide_results: Bits) -> Cases:
    """Cases that are right so far, since each has 0 for its value and for its truth.

    Complex results have a row of two patterns each, and their truths have rows too.
    """
    cases, is_complex = np.zeros(len(x[0]), CASE), wide_results.ndim > 1
    truths = np.zeros((len(cases), COMPLEX_TRUTHS) if is_complex else len(cases), TRUTH)
    cases["input"].T[: len(x)] = x
    cases["result"], cases["imaginary"] = wide_results.T if is_complex else (wide_results, 0)
    truths["ulp"] = 1
    return cases, truths


def crashed_cases(x: Columns, is_complex: bool) -> Cases:
    cases, truths = blank_cases(x, np.zeros((len(x[0]), 2)[: 1 + is_complex], np.uint8))
    cases["outcome"] = CRASH
    return cases, truths


def exact_cases(job: Job, x: Columns, wide_results: Bits, thorough: bool) -> Cases:
    cases, truths = blank_cases(x, wide_results)
    source, result, reference = job.signature.source, job.signature.result, job.reference
    values = argument_rows(job, x)
    cases["x"], cases["got"] = values[0], result.wide.decode(wide_results)
    if len(cases) >= _WORTH_CACHING and uses_pieces(reference.op, source, result) and not thorough:
        return cases, load_truths(reference, result, values[0])
    # A float64 cannot hold every integer.
    points = zip(x[0].view(source.dtype).tolist()) if source.is_integer else values.T.tolist()
    exact = (reference.exact(*point, thorough=thorough) for point in points)
    truths[:] = [truth_of(value, result) for value in exact]
    if len(x) > 1:  # For one argument, the kernels know the results at the two zeros.
        cases["flushable"], flushed = flushed_arguments(job, values)
        for i in np.flatnonzero(cases["flushable"]):
            right = result.round(reference.exact(*flushed[:, i].tolist()))
            cases["if_flushed"][i] = result.value(right)
    return cases, truths


def argument_rows(job: Job, x: Columns) -> Doubles:
    """The inputs' values, with a row for each argument."""
    return np.array([f.decode(bits) for f, bits in zip(job.signature.arguments, x, strict=True)])


def flushed_arguments(job: Job, values: Doubles) -> tuple[Mask, Doubles]:
    """Which inputs have a subnormal argument, and the rows with zeros in the place of those."""
    subnormal = (np.abs(values) < job.signature.source.smallest_normal) & (values != 0)
    return subnormal.any(axis=0), np.where(subnormal, np.copysign(0, values), values)


def has_open_zero_sign(job: Job, x: Columns, cases: Records) -> Mask:
    """Which pairs gave a zero where the op, which lists the signs of some, lists none."""
    op, found = job.reference.op, np.zeros(len(cases), bool)
    if op.lists_zero_signs:
        for i in np.flatnonzero(cases["got"] == 0).tolist():
            found[i] = not op.demands_zero_sign(*job.signature.values(point_at(x, i)))
    return found
