"""Every input that a result names is judged again, by mpmath alone, before it is reported."""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Part, Records, entries, points_of
from fpcheck.errors import AuditError
from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Point
from fpcheck.formats.signature import Signature
from fpcheck.kernels.records import ANY_FAULT, EXCUSED, FAULT_CLASSES, FAULTS, RESOLUTION
from fpcheck.reference.doubles.formula import Formula64
from fpcheck.reference.load import formula64_spans
from fpcheck.results.model import ERROR_NOISE, Failure, Result, Worst

_SPOT_CHECKS = 8


class Examined(NamedTuple):
    expected: int | None
    error: float
    outcome: int

    @property
    def fault(self) -> str | None:
        flags = self.outcome & ANY_FAULT
        return FAULTS[flags.bit_length() - 1] if flags else None


def examine(judge: Judge, point: Point, result: int | None) -> Examined:
    """mpmath's verdict on one result."""
    case, expected = judge.examine(point, result)
    error = float(np.rint(case["error"] * RESOLUTION) / RESOLUTION)
    return Examined(expected, error, int(case["outcome"]))


def named_inputs(judge: Judge, part: Part) -> dict[str, Any]:
    """A result's `worst` and `failures`. It is an AuditError if mpmath disagrees with the sweep."""
    job, signature = judge.job, judge.job.signature
    worst = [*_named(signature, part["worst"])]
    failures = [
        (row, *entry)
        for row in range(2 * FAULT_CLASSES)
        for entry in _named(signature, part["examples"][row])
    ]
    results = {entry[-2]: entry[-1] for entry in worst} | {e[-2]: e[-1] for e in failures}
    found = {point: examine(judge, point, got) for point, got in results.items()}
    _audit_estimates(job, list(found))

    def shown(point: Point) -> dict[str, Any]:
        expected = found[point].expected
        expected_hex = None if expected is None else signature.result.hex(expected)
        return {"input": signature.hex(point), "expected": expected_hex}

    named_worst, named_failures = [], []
    for error, point, got in worst:
        if abs(found[point].error - error) > max(ERROR_NOISE, error * 1e-9):
            raise mismatch(job, point, f"an error of {error}", str(found[point].error))
        named_worst.append(
            Worst(**shown(point), got=signature.result.hex(got), ulp=found[point].error)
        )
    for row, _, point, got in failures:
        fault, excused, exact = FAULTS[row % FAULT_CLASSES], row >= FAULT_CLASSES, found[point]
        if fault != "crash" and (exact.fault, bool(exact.outcome & EXCUSED)) != (fault, excused):
            raise mismatch(job, point, f"a fault of class {fault}", exact.fault or "none")
        got_hex = None if fault == "crash" else signature.result.hex(got)
        named_failures.append(Failure(**shown(point), got=got_hex, fault=fault, excused=excused))
    return {"worst": _ranked(named_worst), "failures": named_failures}


def named_by_shards(signature: Signature, part: Part, shards: Sequence[Result]) -> dict[str, Any]:
    """The same for a merged part. Whatever that names, one of the shards named and confirmed."""
    worst = {tuple(entry.input): entry for shard in shards for entry in shard.worst}
    failures = {tuple(entry.input): entry for shard in shards for entry in shard.failures}

    def inputs_of(ranking: Records) -> list[tuple[str, ...]]:
        return [tuple(signature.hex(patterns)) for patterns in entries(ranking)["input"]]

    return {
        "worst": _ranked(worst[x] for x in inputs_of(part["worst"])),
        "failures": [failures[x] for x in inputs_of(part["examples"])],
    }


def _named(signature: Signature, ranking: Records) -> Iterator[tuple[float, Point, int]]:
    """Each entry's rank, input and result."""
    named = entries(ranking)
    results = map(signature.result.narrow, named["result"].tolist())
    return zip(named["rank"].tolist(), points_of(signature, named), results, strict=True)


def _ranked(worst: Iterable[Worst]) -> list[Worst]:
    return sorted(worst, key=lambda entry: (-entry.ulp, entry.input))


def _audit_estimates(job: Job, reported: list[Point]) -> None:
    """Audit the reported inputs, and a few unseeded ones that no earlier run is likely to have."""
    signature, chance = job.signature, random.Random()  # The module's own belongs to the caller.
    spots = (
        tuple(chance.randint(*chance.choice(axis)) for axis in job.inputs.axes)
        for _ in range(_SPOT_CHECKS)
    )
    x = signature.columns([*reported, *spots])
    if job.uses_estimates:
        job.reference.audit(*signature.widen(x))
    elif job.uses_estimates64:  # Each piece was audited as it was fitted.
        special = [(signature.source.round(key),) for key, _ in job.reference.op.special_cases]
        x = columns.concatenate([x, signature.columns(special)])
        x = columns.select(
            x, spans.among(x[0], formula64_spans(job.reference.op, signature.source))
        )
        if len(x[0]):
            Formula64(job.reference, signature.source).audit(x)


def mismatch(job: Job, point: Point, swept: str, exact: str) -> AuditError:
    return AuditError(
        f"audit failed: at {', '.join(job.signature.hex(point))} the sweep of "
        f"{job.reference.op.name} found {swept}, but mpmath finds {exact}. If the op is yours, "
        "declare this input in `breakpoints`"
    )
