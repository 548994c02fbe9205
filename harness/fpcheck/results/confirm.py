"""Every input that a result names is judged again, by mpmath alone, before it is reported."""

import random
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Summary
from fpcheck.errors import AuditError
from fpcheck.kernels.records import ANY_FAULT, EXCUSED, FAULTS, INEXACT, RESOLUTION
from fpcheck.results.model import Failure, Worst
from fpcheck.spec.op import PROPERTIES

_SPOT_CHECKS = 8


class Examined(NamedTuple):
    expected: int | None
    error: float
    outcome: int

    @property
    def fault(self) -> str | None:
        flags = self.outcome & ANY_FAULT
        return FAULTS[flags.bit_length() - 1] if flags else None


def examine(job: Job, results: dict[int, int]) -> dict[int, Examined]:
    """mpmath's verdict on the result of each key."""
    judge, found = Judge(job), {}
    for key, result in results.items():
        case, expected = judge.examine(key, result)
        error = float(np.rint(case["error"] * RESOLUTION) / RESOLUTION)
        found[key] = Examined(expected, error, int(case["outcome"]))
    return found


def confirm(job: Job, summary: Summary) -> tuple[list[Worst], list[Failure]]:
    operands, result = job.operands, job.result
    worst = [
        (rank, operands.key(x.tolist()), result.narrow(got))
        for rank, x, got in summary.worst.tolist()
        if rank
    ]
    failures = [
        (fault, excused, operands.key(x), result.narrow(got))
        for fault, excused, x, got in summary.named_failures()
    ]
    inexact = [
        (operands.key(witness[1].tolist()), witness[2])
        for witness in summary.witnesses[PROPERTIES.index("exact")].ravel().tolist()
        if witness[0]
    ]
    found = examine(
        job, dict([entry[1:] for entry in worst] + [entry[2:] for entry in failures] + inexact)
    )
    _audit_estimates(job, list(found))

    for error, key, _ in worst:
        if abs(found[key].error - error) > max(1e-5, error * 1e-9):
            raise _mismatch(job, key, f"an error of {error}", str(found[key].error))
    for fault, excused, key, _ in failures:
        exact = found[key].fault, bool(found[key].outcome & EXCUSED)
        if fault != "crash" and exact != (fault, excused):
            raise _mismatch(job, key, f"a fault of class {fault}", found[key].fault or "none")
    for key, _ in inexact:
        if not found[key].outcome & INEXACT:
            raise _mismatch(job, key, "a representable value", "none")

    def shown(key: int) -> dict[str, Any]:
        expected = found[key].expected
        return {
            "input": operands.hex(key),
            "expected": None if expected is None else result.hex(expected),
        }

    return (
        ranked(
            Worst(**shown(key), got=result.hex(got), ulp=found[key].error) for _, key, got in worst
        ),
        [
            Failure(
                **shown(key),
                got=None if fault == "crash" else result.hex(got),
                fault=fault,
                excused=excused,
            )
            for fault, excused, key, got in failures
        ],
    )


def ranked(worst: Iterable[Worst]) -> list[Worst]:
    return sorted(worst, key=lambda entry: (-entry.ulp, entry.input))


def _audit_estimates(job: Job, reported: list[int]) -> None:
    """The spot checks are not seeded, so that each run tries inputs that none has before."""
    if job.uses_estimates:
        chance = random.Random()  # Not the module's own, which belongs to the caller.
        spots = (
            [chance.randint(*chance.choice(axis)) for axis in job.inputs.axes]
            for _ in range(_SPOT_CHECKS)
        )
        keys = np.array([*reported, *map(job.operands.key, spots)], job.operands.dtype)
        job.reference.audit(*map(job.source.widen, job.operands.split(keys)))


def _mismatch(job: Job, key: int, swept: str, exact: str) -> AuditError:
    return AuditError(
        f"audit failed: at {', '.join(job.operands.hex(key))} the sweep of {job.reference.op.name} "
        f"found {swept}, but mpmath finds {exact}. If the op is yours, declare this input in "
        "`breakpoints`"
    )
