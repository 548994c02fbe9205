"""Turns what a job found into its results."""

import dataclasses
import platform
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from fpcheck.analyses.analysis import Scope
from fpcheck.analyses.job import Job
from fpcheck.analyses.properties.property import Property
from fpcheck.analyses.registry import ANALYSES
from fpcheck.analyses.summary import Summary, to_lists
from fpcheck.formats import columns, spans
from fpcheck.inputs.crash_ranges import CrashRange, Incident
from fpcheck.results import diff_model, model, store
from fpcheck.results.issue_bound import issue_bound
from fpcheck.results.ranges import bounded
from fpcheck.results.verdict import verdict_of
from fpcheck.runs.check import Check, describe_inputs, spanned
from fpcheck.spec.tolerance import Tolerance
from fpcheck.targets.target import Origin
from fpcheck.workers.coordinator import State

_MOST_CRASHES, _LONGEST_CAUSE = 64, 200
_FLUSH_ONLY: dict[tuple[bool, bool], Any] = {(True, False): "inputs", (False, True): "results"}


def assemble(check: Check, state: State, seconds: float) -> Iterator[diff_model.AnyResult]:
    """A result for each of the job's targets."""
    job, is_shard = check.job, check.shard is not None
    scope = Scope(job.signature, _merge_info(job), check.size, is_shard)
    for index, (subject, summary) in enumerate(zip(check.subjects, state.summaries, strict=True)):
        fields = _diff_fields(check, index) if job.against else _run_fields(check)
        fields |= _troubles(check, index, state)
        for analysis in job.analyses:
            fields |= analysis.confirmed(job, summary[analysis.name])
        result = replace(
            diff_model.blank(subject),
            **fields,
            inputs=describe_inputs(job.inputs),
            **model.signature_fields(job.signature),
            sampled=job.inputs.kind == "sample",
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            seconds=round(seconds, 3),
            identity=replace(check.identities[index], files=dict(sorted(state.files.items()))),
        )
        if check.shard is not None:
            lists = to_lists(summary)
            result.shard = model.Shard(
                index=check.shard, count=check.shards, info=scope.info, summary=lists
            )
        result = with_findings(result, summary, scope, any(c.is_outside for c in state.crashes))
        yield store.sealed(result) if is_shard else result


def with_findings(result: Any, summary: Summary, scope: Scope, has_hidden_gap: bool) -> Any:
    """The result with all that follows from its summary. Single runs and merged ones share this."""
    has_issues = isinstance(result, model.Result)
    if has_issues:
        result = replace(result, properties={}, known_issues=scope.info.issues)
    first, *properties = scope.info.analyses
    for name in *properties, first:
        result = ANALYSES[name].findings(summary[name], scope, result)
    if has_issues:
        result.known_issues = [issue for issue in result.known_issues if issue.inputs]
    return replace(result, verdict=verdict_of(result, has_hidden_gap))


def _run_fields(check: Check) -> dict[str, Any]:
    job, target = check.job, check.job.targets[0].target
    assert job.op
    return {
        "tolerance": _describe_tolerance(job.rules.tolerance),
        "environment": _describe_environment(check.origins[0]),
        "invocation": model.Invocation(
            op=job.op if isinstance(job.op, str) else f":{job.op.name}",
            target=None if target.kind == "callable" else target.spelling,
            arrays=target.arrays,
            nvrtc_flags=list(target.nvrtc_flags),
            cflags=list(target.cflags),
            options=check.keywords,
        ),
    }


def _diff_fields(check: Check, index: int) -> dict[str, Any]:
    environments = [_describe_environment(check.origins[s]) for s in check.job.sides_of(index)]
    return {"environments": environments, "op_spelling": check.job.op or ""}


def _troubles(check: Check, index: int, state: State) -> dict[str, list[Any]]:
    """One result's crashes, incidents and notes. In a diff, each names its target."""
    job, runners = check.job, [side.runner for side in check.subjects[index].sides]
    found: dict[str, list[Any]] = {"crashes": [], "incidents": [], "notes": []}
    for runner, side in sorted(zip(runners, job.sides_of(index), strict=True)):
        target, prefix = (runner, f"{runner}: ") if job.against else (UNSET, "")
        crashes = sorted(crash for crash in state.crashes if crash.side == side)[:_MOST_CRASHES]
        found["crashes"] += [replace(_crash(job, crash), target=target) for crash in crashes]
        incidents = _incidents(job, [each for each in state.incidents if each.side == side])
        found["incidents"] += [replace(each, target=target) for each in incidents]
        notes = (note for noted_side, note in state.notes if noted_side == side)
        found["notes"] += [prefix + note[: 2 * _LONGEST_CAUSE] for note in notes]
    return found


def _crash(job: Job, crash: CrashRange) -> model.Crash:
    box = tuple(map(spans.hull, zip(*crash.boxes(job.signature), strict=True)))
    cause = crash.cause[:_LONGEST_CAUSE]
    return model.Crash(**bounded(job.signature, box), proved=len(crash.proved), cause=cause)


def _incidents(job: Job, incidents: Sequence[Incident]) -> list[model.Incident]:
    """An incident for each cause. It is excused only if a crash would be, on all of its inputs."""
    found: dict[tuple[bool, str], model.Incident] = {}
    for incident in incidents:
        is_harmless, during = job.rules.excusing("crash") | (job.rules.records["judged"] == 0), None
        if incident.batch is not None:
            x = job.inputs.batch(incident.batch).columns()
            is_harmless = is_harmless[job.rules.index_of(x)]
            during = model.Bounded(**bounded(job.signature, columns.hull(x)))
        excused, cause = bool(is_harmless.all()), incident.cause[:_LONGEST_CAUSE]
        found.setdefault(
            (excused, cause), model.Incident(cause=cause, during=during, excused=excused)
        )
    return sorted(found.values(), key=lambda incident: incident.excused)[:_MOST_CRASHES]


def _describe_tolerance(tolerance: Tolerance) -> model.ToleranceUsed:
    return model.ToleranceUsed(
        text=str(tolerance),
        source=tolerance.source,
        bounds=[model.BoundUsed(**dataclasses.asdict(bound)) for bound in tolerance.bounds],
        saturate=tolerance.saturate,
        signed_zeros=tolerance.signed_zeros,
        open_cases={case: [*allowed] for case, allowed in tolerance.open_cases.items()},
        complex_error=tolerance.complex_error,
        flush_only=_FLUSH_ONLY.get((tolerance.flush_inputs, tolerance.flush_results)),
    )


def _describe_environment(origin: Origin) -> model.Environment:
    return model.Environment(
        function=origin.function,
        versions=origin.versions,
        python=platform.python_version(),
        cpu=origin.cpu,
        cpu_features=list(origin.cpu_features),
        dispatch=origin.dispatch,
        gpu=origin.gpu,
        settings=origin.settings,
    )


def _merge_info(job: Job) -> model.MergeInfo:
    issues, signature, arity = job.rules.all_issues, job.signature, job.signature.arity
    numbers = {issue: number for number, issue in enumerate(issues)}
    properties = [analysis for analysis in job.analyses if issubclass(analysis, Property)]
    covered = {kind.name: kind.covered(job.definition, job.inputs) for kind in properties}
    left_out = spans.union(box[0] for box in job.rules.left_out.boxes) if arity == 1 else ()
    return model.MergeInfo(
        analyses=[analysis.name for analysis in job.analyses],
        every_input=job.inputs.exhaustive,
        cuts=[(*cut,) for cut in job.inputs.cuts],
        issues=[
            model.IssueApplied(
                where=issue.where,
                action=issue.action,
                **spanned(signature, issue.axes(signature)),
                inputs=0,
                reason=issue.reason,
                link=issue.link,
                bound=issue_bound(issue),
            )
            for issue in issues
        ],
        issues_of_rule=[[numbers[issue] for issue in here] for here in job.rules.issues],
        left_out=[(span.first, span.last) for span in left_out],
        property_spans={
            name: spanned(signature, (axis,))["spans"] for name, axis in covered.items() if axis
        },
    )
