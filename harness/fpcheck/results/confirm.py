"""Every input that a result names is judged again, by mpmath alone, before it is reported."""

import random
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fpcheck.errors import AuditError
from fpcheck.kernels.records import ANY_FAULT, EXCUSED, FAULTS, RESOLUTION
from fpcheck.results.model import Failure, Worst
from fpcheck.sweep.job import Job
from fpcheck.sweep.judge import Judge
from fpcheck.sweep.summary import Summary

_SPOT_CHECKS = 8


class Examined(NamedTuple):
    expected: int
    error: float
    outcome: int

    @property
    def fault(self) -> str | None:
        return (
            FAULTS[(self.outcome & ANY_FAULT).bit_length() - 1]
            if self.outcome & ANY_FAULT
            else None
        )


def examine(job: Job, results: dict[int, int]) -> dict[int, Examined]:
    """mpmath's verdict on the result of each input."""
    inputs = sorted(results)
    cases, expected = Judge(job).examine(
        np.array(inputs, job.source.unsigned),
        np.array([results[bits] for bits in inputs], job.result.unsigned),
    )
    errors = (np.rint(cases["error"] * RESOLUTION) / RESOLUTION).tolist()
    return dict(
        zip(inputs, map(Examined, expected, errors, cases["outcome"].tolist()), strict=True)
    )


def confirm(job: Job, summary: Summary) -> tuple[list[Worst], list[Failure]]:
    source, result = job.source, job.result
    worst = [(rank, bits, result.narrow(got)) for rank, bits, got in summary.worst.tolist() if rank]
    failures = [
        (fault, excused, bits, result.narrow(got))
        for fault, excused, bits, got in summary.named_failures()
    ]
    found = examine(job, dict([entry[1:] for entry in worst] + [entry[2:] for entry in failures]))
    _audit_table(job, list(found))

    for error, bits, _ in worst:
        if abs(found[bits].error - error) > max(1e-5, error * 1e-9):
            raise _mismatch(job, bits, f"an error of {error}", str(found[bits].error))
    for fault, excused, bits, _ in failures:
        exact = found[bits].fault, bool(found[bits].outcome & EXCUSED)
        if fault != "crash" and exact != (fault, excused):
            raise _mismatch(job, bits, f"a fault of class {fault}", found[bits].fault or "none")

    def shown(bits: int) -> dict[str, Any]:
        return {"input": [source.hex(bits)], "expected": result.hex(found[bits].expected)}

    return (
        ranked(
            Worst(**shown(bits), got=result.hex(got), ulp=found[bits].error)
            for _, bits, got in worst
        ),
        [
            Failure(
                **shown(bits),
                got=None if fault == "crash" else result.hex(got),
                fault=fault,
                excused=excused,
            )
            for fault, excused, bits, got in failures
        ],
    )


def ranked(worst: Iterable[Worst]) -> list[Worst]:
    return sorted(worst, key=lambda entry: (-entry.ulp, entry.input))


def _audit_table(job: Job, reported: list[int]) -> None:
    """The spot checks are not seeded, so that each run tries inputs that none has before."""
    if job.uses_estimates:
        spots = [random.randint(*random.choice(job.inputs.within)) for _ in range(_SPOT_CHECKS)]
        job.table.audit(job.source.widen(np.array([*reported, *spots], job.source.unsigned)))


def _mismatch(job: Job, bits: int, swept: str, exact: str) -> AuditError:
    return AuditError(
        f"audit failed: at {job.source.hex(bits)} the sweep of {job.table.op.name} found {swept}, "
        f"but mpmath finds {exact}. If the op is yours, declare this input in `breakpoints`"
    )
