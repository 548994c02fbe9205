"""Turns what a job found into its result."""

import dataclasses
import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from fpcheck.analyses.job import Job
from fpcheck.analyses.properties import monotonic_inputs
from fpcheck.formats import spans
from fpcheck.formats.integers import OPEN_CASES
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import CRASH
from fpcheck.results import model
from fpcheck.results.check import Check, describe_inputs, spanned
from fpcheck.results.confirm import confirm
from fpcheck.results.findings import findings
from fpcheck.results.ranges import bounded
from fpcheck.results.store import sealed
from fpcheck.targets.target import Origin
from fpcheck.workers.coordinator import State
from fpcheck.workers.crash_ranges import Incident

_MOST_CRASHES, _LONGEST_CAUSE = 64, 200
_FLUSH_ONLY: dict[tuple[bool, bool], Any] = {(True, False): "inputs", (False, True): "results"}


def assemble(check: Check, state: State, seconds: float) -> model.Result:
    job, tolerance, target = check.job, check.tolerance, check.job.request.target
    worst, failures = confirm(job, state.summary)
    inputs, ledger = describe_inputs(job.inputs), _ledger(job)
    crashes = [
        model.Crash(
            **bounded(job.source, job.operands.box(found.span)),
            proved=spans.size(found.proved),
            cause=found.cause[:_LONGEST_CAUSE],
        )
        for found in sorted(state.trouble.ranges, key=lambda found: found.span)
    ]
    shard_size = None if check.shard is None else check.size
    result = model.Result(
        **check.key._asdict(),
        **findings(
            job.operands,
            job.result,
            inputs,
            ledger,
            state.summary,
            worst,
            crashes[:_MOST_CRASHES],
            _incidents(job, state.incidents),
            any(found.is_mirror_image for found in state.trouble.ranges),
            shard_size,
        ),
        sampled=inputs.kind == "sample",
        failures=failures,
        tolerance=model.ToleranceUsed(
            text=str(tolerance),
            source=tolerance.source,
            bounds=[model.BoundUsed(**dataclasses.asdict(bound)) for bound in tolerance.bounds],
            saturate=tolerance.saturate,
            signed_zeros=tolerance.signed_zeros,
            open_cases=dict(zip(OPEN_CASES, map(list, tolerance.open_cases), strict=False)),
            flush_only=_FLUSH_ONLY.get((tolerance.flush_inputs, tolerance.flush_results)),
        ),
        inputs=inputs,
        environment=describe_environment(check.origin),
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(seconds, 3),
        notes=[note[: 2 * _LONGEST_CAUSE] for note in state.notes],
        identity=replace(check.identity, files=dict(sorted(state.files.items()))),
        invocation=model.Invocation(
            op=job.op if isinstance(job.op, str) else f":{job.op.name}",
            target=None if target.kind == "callable" else target.spelling,
            arrays=target.arrays,
            nvrtc_flags=list(target.nvrtc_flags),
            options=check.keywords,
        ),
        shard=None,
        baseline=None,
    )
    if check.shard is None:
        return result
    lists = state.summary.to_lists()
    result.shard = model.Shard(index=check.shard, count=check.shards, ledger=ledger, summary=lists)
    return sealed(result)


def _incidents(job: Job, incidents: Sequence[Incident]) -> list[model.Incident]:
    """One for each cause. It is excused only if a crash would be, on every input of its call."""
    found: dict[tuple[bool, str], model.Incident] = {}
    for incident in incidents:
        rules, during = job.rules.records, None
        if incident.block is not None:
            x = job.operands.split(job.inputs.keys(job.inputs.block(incident.block)))
            box = tuple(Span(int(bits.min()), int(bits.max())) for bits in x)
            rules, during = job.rules.at(x), model.Bounded(**bounded(job.source, box))
        crash_is_excused = rules["excused_faults"][rules["judged"] != 0] & CRASH
        excused, cause = bool(crash_is_excused.all()), incident.cause[:_LONGEST_CAUSE]
        found.setdefault(
            (excused, cause), model.Incident(cause=cause, during=during, excused=excused)
        )
    return sorted(found.values(), key=lambda incident: incident.excused)[:_MOST_CRASHES]


def describe_environment(origin: Origin) -> model.Environment:
    return model.Environment(
        function=origin.function,
        versions=origin.versions,
        python=platform.python_version(),
        cpu=origin.cpu,
        cpu_features=list(origin.cpu_features),
        dispatch=origin.dispatch,
        gpu=origin.gpu,
    )


def _ledger(job: Job) -> model.MergeInfo:
    issues = job.rules.all_issues
    numbers = {issue: number for number, issue in enumerate(issues)}
    return model.MergeInfo(
        every_input=job.inputs.exhaustive,
        cuts=[(*cut,) for cut in (job.inputs.rows, job.inputs.columns)[: job.operands.count]],
        properties=list(job.properties),
        issues=[
            model.IssueApplied(
                where=issue.where,
                action=issue.action,
                **spanned(job.source, issue.axes(job.operands.count)),
                inputs=0,
                reason=issue.reason,
                link=issue.link,
            )
            for issue in issues
        ],
        issues_of_rule=[[numbers[issue] for issue in here] for here in job.rules.issues],
        left_out=[(span.first, span.last) for span in job.rules.left_out.keys],
        monotonic_spans=_monotonic_spans(job) if "monotonic" in job.properties else None,
    )


def _monotonic_spans(job: Job) -> list[model.Ends]:
    within = monotonic_inputs(job.reference.op, job.inputs)
    return [(job.source.hex(first), job.source.hex(last)) for first, last in within]
