"""Inputs with their exact truths, for those that no estimate decides."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records
from fpcheck.formats.format import Bits
from fpcheck.formats.integers import OUTCOMES, Integers, outcomes
from fpcheck.kernels.records import CASE, CRASH, TRUTH
from fpcheck.reference.truths import truth_of


def _bare_cases(x: Sequence[Bits], wide_results: Bits) -> tuple[Records, Records]:
    """Each is right so far: its result and its truth are 0."""
    cases, truths = np.zeros(len(x[0]), CASE), np.zeros(len(x[0]), TRUTH)
    cases["input"].T[: len(x)] = x
    cases["result"] = wide_results
    truths["ulp"] = 1
    return cases, truths


def crashed_cases(x: Sequence[Bits]) -> tuple[Records, Records]:
    cases, truths = _bare_cases(x, np.zeros(len(x[0]), np.uint8))
    cases["outcome"] = CRASH
    return cases, truths


def exact_cases(
    job: Job, x: Sequence[Bits], wide_results: Bits, thorough: bool
) -> tuple[Records, Records]:
    cases, truths = _bare_cases(x, wide_results)
    source, result, reference = job.source, job.result, job.reference
    if isinstance(source, Integers):
        # A float64 cannot hold a 64-bit quotient, but it can hold how far off one is.
        got = (
            source.numbers(wide_results)
            if source.width >= 32
            else result.wide.decode(wide_results).astype(int)
        )
        expected = np.frompyfunc(reference.op.exact, 2, 1)(
            *(source.numbers(a).astype(object) for a in x)
        )
        cases["got"] = got.astype(object) - expected
        return cases, truths
    values = np.array([source.decode(bits) for bits in x])
    cases["x"], cases["got"] = values[0], result.wide.decode(wide_results)
    exact = (reference.exact(*point, thorough=thorough) for point in values.T.tolist())
    truths[:] = [truth_of(value, result) for value in exact]
    if len(x) > 1:
        subnormal = (np.abs(values) < source.smallest_normal) & (values != 0)
        flushed = np.where(subnormal, np.copysign(0, values), values)
        cases["flushable"] = subnormal.any(axis=0)
        for i in np.flatnonzero(cases["flushable"]):
            cases["if_flushed"][i] = result.value(
                result.round(reference.exact(*flushed[:, i].tolist()))
            )
    return cases, truths


def has_open_zero_sign(job: Job, x: Sequence[Bits], cases: Records) -> NDArray[np.bool_]:
    """Which pairs gave a zero where the op, which lists the signs of some, lists none."""
    op, found = job.reference.op, np.zeros(len(cases), bool)
    if op.lists_zero_signs:
        for i in np.flatnonzero(cases["got"] == 0):
            found[i] = not op.demands_zero_sign(*(job.source.value(int(bits[i])) for bits in x))
    return found


def open_divisions(
    job: Job, x: Sequence[Bits], results: Bits, raised: NDArray[np.bool_]
) -> tuple[Records, Records, NDArray[np.intp]]:
    """With each one's kind of case and its outcome, as a place in `Summary.open_outcomes`."""
    cases, truths = _bare_cases(x, job.result.widen(results))
    kinds = job.rules.at(x)["reserved"] - 1
    allowed = np.array(
        [[name in names for name in OUTCOMES] for names in job.rules.allowed_outcomes]
    )
    happened = outcomes(job.source, x[0], results, raised).T
    fine = (happened & allowed[kinds]).any(axis=1)
    cases["got"] = np.where(fine, 0, 1)
    cases["outcome"] = np.where(raised & ~fine, CRASH, 0)
    return cases, truths, kinds * len(OUTCOMES) + happened.argmax(axis=1)
