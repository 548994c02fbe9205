"""Every input that a result names is judged again, by mpmath alone, before it is reported."""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET

from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Part, Records, entries, points_of
from fpcheck.exceptions import AuditError
from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Point
from fpcheck.formats.signature import Signature
from fpcheck.kernels.records import ANY_FAULT, EXCUSED, FAULT_CLASSES, FAULTS, RESOLUTION
from fpcheck.reference.doubles.formula import Formula64
from fpcheck.reference.load import can_estimate, formula64_spans
from fpcheck.results.model import ERROR_NOISE, Failure, Result, Worst

_SPOT_CHECKS = 8


class Examined(NamedTuple):
    expected: Point | None
    error: float
    outcome: int

    @property
    def fault(self) -> str | None:
        flags = self.outcome & ANY_FAULT
        return FAULTS[flags.bit_length() - 1] if flags else None


def examine(judge: Judge, point: Point, result: Point | None) -> Examined:
    """mpmath's verdict on one result."""
    case, expected = judge.examine(point, result)
    error = float(np.rint(case["error"] * RESOLUTION) / RESOLUTION)
    return Examined(expected, error, int(case["outcome"]))


class _Named(NamedTuple):
    """An entry of a ranking."""

    point: Point
    column: int
    got: Point  # A pattern for each part of the result.


def named_inputs(judges: Sequence[Judge], part: Part) -> dict[str, Any]:
    """A result's `worst` and `failures`. It is an AuditError if mpmath disagrees with the sweep.

    There is a judge for each of the op's results.
    """
    signatures = [judge.job.signature for judge in judges]
    worst = [*_named(signatures, part["worst"])]
    failures = [
        (row, entry)
        for row in range(2 * FAULT_CLASSES)
        for _, entry in _named(signatures, part["examples"][row])
    ]
    found = {e: examine(judges[e.column], e.point, e.got) for _, e in (*worst, *failures)}
    for judge in judges:
        _audit_estimates(judge.job, [*{entry.point: None for entry in found}])

    def shown(entry: _Named, has_result: bool = True) -> dict[str, Any]:
        signature, expected = signatures[entry.column], found[entry].expected
        return {
            "input": signature.hex(entry.point),
            "got": signature.result_hex(entry.got) if has_result else None,
            "expected": expected and signature.result_hex(expected),
            "column": entry.column if judges[1:] else UNSET,
        }

    named_worst, named_failures = [], []
    for error, entry in worst:
        job, exact = judges[entry.column].job, found[entry]
        if abs(exact.error - error) > max(ERROR_NOISE, error * 1e-9):
            raise mismatch(job, entry.point, f"an error of {error}", str(exact.error))
        named_worst.append(Worst(**shown(entry), ulp=exact.error))
    for row, entry in failures:
        job, exact = judges[entry.column].job, found[entry]
        fault, excused = FAULTS[row % FAULT_CLASSES], row >= FAULT_CLASSES
        if fault != "crash" and (exact.fault, bool(exact.outcome & EXCUSED)) != (fault, excused):
            raise mismatch(job, entry.point, f"a fault of class {fault}", exact.fault or "none")
        shown_entry = shown(entry, has_result=fault != "crash")
        named_failures.append(Failure(**shown_entry, fault=fault, excused=excused))
    return {"worst": _ranked(named_worst), "failures": named_failures}


def named_by_shards(signature: Signature, part: Part, shards: Sequence[Result]) -> dict[str, Any]:
    """The same for a merged part. Whatever that names, one of the shards named and confirmed."""
    worst = {entry.key: entry for shard in shards for entry in shard.worst}
    failures = {entry.key: entry for shard in shards for entry in shard.failures}

    def keys_of(ranking: Records) -> list[tuple[Any, ...]]:
        named = entries(ranking)[["input", "column"]].tolist()
        return [(*signature.hex(patterns), column) for patterns, column in named]

    return {
        "worst": _ranked(worst[key] for key in keys_of(part["worst"])),
        "failures": [failures[key] for key in keys_of(part["examples"])],
    }


def _named(signatures: Sequence[Signature], ranking: Records) -> Iterator[tuple[float, _Named]]:
    """Each entry, with its rank."""
    named = entries(ranking)
    fields = named[["rank", "column", "result", "imaginary"]].tolist()
    for point, (rank, column, *got) in zip(points_of(signatures[0], named), fields, strict=True):
        parts = (
            fmt.narrow(bits) for fmt, bits in zip(signatures[column].results, got, strict=False)
        )
        yield rank, _Named(point, column, (*parts,))


def _ranked(worst: Iterable[Worst]) -> list[Worst]:
    return sorted(worst, key=lambda entry: (-entry.ulp, entry.key))


def _audit_estimates(job: Job, reported: list[Point]) -> None:
    """Audit the reported inputs, and a few unseeded ones that no earlier run is likely to have."""
    signature, chance = job.signature, random.Random()  # The module's own belongs to the caller.
    spots = (
        tuple(chance.randint(*chance.choice(axis)) for axis in job.inputs.axes)
        for _ in range(_SPOT_CHECKS)
    )
    x = signature.columns([*reported, *spots])
    if can_estimate(job.definition, signature.source, signature.result):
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
