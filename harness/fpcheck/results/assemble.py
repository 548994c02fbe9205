"""Turns a job's summary into its result."""

import dataclasses
import platform
import sys
from datetime import UTC, datetime
from importlib import metadata

import mpmath

from fpcheck.formats import spans
from fpcheck.formats.format import Format
from fpcheck.formats.spans import Spans
from fpcheck.kernels.records import FAULTS, HISTOGRAM_EDGES
from fpcheck.native.machine import host_processor
from fpcheck.results import model
from fpcheck.results.confirm import confirm
from fpcheck.results.ranges import gather, region_clusters, widest_interval
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.tolerance import Tolerance
from fpcheck.sweep.job import Job
from fpcheck.sweep.summary import Summary
from fpcheck.targets.target import Origin

_MOST_RANGES = 16
# The CPU features by which math libraries choose their code.
_NOTABLE_FEATURES = ("sse4", "avx", "fma", "f16c", "neon", "sve", "fullfp16")


def assemble(
    job: Job, summary: Summary, tolerance: Tolerance, origin: Origin, seconds: float
) -> model.Result:
    source, inputs = job.source, job.inputs
    worst, failures = confirm(job, summary)
    counts, issues = _counts(job, summary), _issues_applied(job, summary)
    return model.Result(
        op=job.table.op.name,
        dtype=source.name,
        to=job.result.name,
        target=str(job.request.target),
        layout="contiguous",
        verdict=_verdict(counts),
        exhaustive=inputs.exhaustive and not counts.skipped,
        sampled=inputs.kind == "sample",
        max_ulp=worst[0].ulp if worst else 0.0,
        max_abs_error=min(float(summary.totals["max_absolute_error"]), sys.float_info.max),
        counts=counts,
        faults=dict(zip(FAULTS, summary.totals["faults"].tolist(), strict=True)),
        worst=worst,
        failures=failures,
        failing_ranges=_failing_ranges(source, summary),
        widest_passing=None if counts.skipped else _widest_passing(job, summary),
        tolerance=model.ToleranceUsed(
            text=str(tolerance),
            source=tolerance.source,
            bounds=[model.BoundUsed(**dataclasses.asdict(bound)) for bound in tolerance.bounds],
            saturate=tolerance.saturate,
            signed_zeros=tolerance.signed_zeros,
        ),
        inputs=model.Inputs(
            kind=inputs.kind,
            spans=_hex(source, inputs.within),
            seed=inputs.seed,
            checksum=inputs.checksum,
        ),
        known_issues=issues,
        histogram=model.Histogram(
            edges=list(HISTOGRAM_EDGES), counts=summary.totals["histogram"].tolist()
        ),
        regions=_regions(job, summary),
        environment=_environment(origin),
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(seconds, 3),
    )


def _hex(fmt: Format, inputs: Spans) -> list[tuple[str, str]]:
    return [(fmt.hex(span.first), fmt.hex(span.last)) for span in inputs]


def _counts(job: Job, summary: Summary) -> model.Counts:
    left_out = summary.rule_counts["left_out"].tolist()
    clamped = sum(count for count, issues in zip(left_out, job.rules.issues, strict=True) if issues)
    return model.Counts(
        inputs=job.inputs.size,
        checked=summary.checked,
        clamped=clamped,
        unspecified=sum(left_out) - clamped,
        skipped=job.inputs.size - summary.covered,
        failed=int(summary.totals["faults"].sum()),
        excused=int(summary.rule_counts["excused"].sum()),
        misrounded=int(summary.regions["misrounded"].sum()),
        flushed=int(summary.totals["flushed"]),
    )


def _verdict(counts: model.Counts) -> model.Verdict:
    if counts.failed > counts.excused:
        return "fail"
    if counts.skipped or not counts.checked:
        return "incomplete"
    return "known" if counts.clamped or counts.excused else "pass"


def _issues_applied(job: Job, summary: Summary) -> list[model.IssueApplied]:
    totals: dict[KnownIssue, int] = {}
    for issues, counts in zip(job.rules.issues, summary.rule_counts.tolist(), strict=True):
        for issue in issues:
            totals[issue] = totals.get(issue, 0) + sum(counts)
    return [
        model.IssueApplied(
            where=issue.where,
            action=issue.action,
            spans=_hex(job.source, issue.inputs),
            inputs=total,
            reason=issue.reason,
            link=issue.link,
        )
        for issue, total in totals.items()
        if total
    ]


def _failing_ranges(fmt: Format, summary: Summary) -> list[model.FailingRange]:
    return [
        model.FailingRange(
            first=fmt.hex(cluster.span.first),
            last=fmt.hex(cluster.span.last),
            failed=cluster.failed,
            faults=[name for name in FAULTS if name in cluster.faults],
            max_ulp=cluster.max_ulp if "accuracy" in cluster.faults else 0.0,
            excused=field == "excused",
        )
        for field in ("failures", "excused")
        for cluster in gather(fmt, region_clusters(summary, field), _MOST_RANGES)
    ]


def _widest_passing(job: Job, summary: Summary) -> model.Interval | None:
    """Only where every input was tried: a sample says nothing of those between."""
    if job.inputs.kind != "range":
        return None
    failing = [c.span for field in ("failures", "excused") for c in region_clusters(summary, field)]
    passing = spans.without(job.inputs.within, [*failing, *job.rules.left_out])
    ends = widest_interval(job.source, passing)
    return ends and model.Interval(low=job.source.hex(ends[0]), high=job.source.hex(ends[1]))


def _regions(job: Job, summary: Summary) -> model.Regions:
    regions = summary.regions
    return model.Regions(
        shift=job.inputs.region_shift,
        first=job.inputs.first_region,
        checked=regions["checked"].tolist(),
        misrounded=regions["misrounded"].tolist(),
        failed=(regions["failures"]["count"] + regions["excused"]["count"]).tolist(),
        max_ulp=[float(f"{error:.10g}") for error in regions["max_error"].tolist()],
        digest=regions["digest"].tolist(),
    )


def _environment(origin: Origin) -> model.Environment:
    cpu, features = host_processor()
    enabled = (feature[1:] for feature in features.split(",") if feature.startswith("+"))
    ours = {"python": platform.python_version(), "mpmath": mpmath.__version__}
    return model.Environment(
        function=origin.function,
        versions=origin.versions | ours | {"fpcheck": metadata.version("fpcheck")},
        cpu=cpu,
        cpu_features=sorted(name for name in enabled if name.startswith(_NOTABLE_FEATURES)),
        gpu=None,
    )
