"""The parts of a result that follow from its summary. Single runs and merged ones share this."""

import sys
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from fpcheck.analyses.summary import Summary
from fpcheck.formats import spans
from fpcheck.formats.format import Format
from fpcheck.formats.integers import OPEN_CASES, OUTCOMES
from fpcheck.formats.operands import Operands
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import FAULTS, HISTOGRAM_EDGES
from fpcheck.results import model
from fpcheck.results.ranges import (
    Cluster,
    bounded,
    clusters_of,
    gather,
    join_within,
    widest_interval,
)
from fpcheck.spec.op import PROPERTIES

_MOST_RANGES = 16


def findings(
    operands: Operands,
    result: Format,
    inputs: model.Inputs,
    ledger: model.MergeInfo,
    summary: Summary,
    worst: Sequence[model.Worst],
    crashes: Sequence[model.Crash],
    incidents: Sequence[model.Incident],
    lacks_mirror_image: bool,
    shard_size: int | None = None,
) -> dict[str, Any]:
    """Fields of `model.Result`. `shard_size` says that the summary is of one shard.

    `lacks_mirror_image` says that the target crashed at one that lies outside the run. That is no
    input's fault, but it hides a comparison.
    """
    counts = _counts(ledger, summary, inputs.size if shard_size is None else shard_size)
    whole = shard_size is None and not counts.skipped
    properties = {
        name: _property(name, operands, result, ledger, summary) for name in ledger.properties
    }
    has_gaps = lacks_mirror_image or (shard_size is None and not counts.checked)
    return {
        "verdict": _verdict(counts, summary, incidents, has_gaps),
        "exhaustive": ledger.every_input and whole,
        "max_ulp": worst[0].ulp if worst else 0.0,
        "max_abs_error": min(float(summary.totals["max_absolute_error"]), sys.float_info.max),
        "counts": counts,
        "faults": dict(zip(FAULTS, summary.totals["faults"].tolist(), strict=True)),
        "worst": worst,
        "crashes": crashes,
        "incidents": incidents,
        "failing_ranges": _failing_ranges(operands, summary, crashes),
        "widest_passing": _widest_passing(operands, inputs, ledger, summary) if whole else None,
        "properties": properties,
        "open_cases": {
            case: {name: count for name, count in zip(OUTCOMES, row, strict=True) if count}
            for case, row in zip(OPEN_CASES, summary.open_outcomes.tolist(), strict=True)
            if any(row)
        },
        "known_issues": _issues_applied(ledger, summary),
        "histogram": model.Histogram(
            edges=list(HISTOGRAM_EDGES), counts=summary.totals["histogram"].tolist()
        ),
        "regions": _regions(ledger, summary),
    }


def _counts(ledger: model.MergeInfo, summary: Summary, size: int) -> model.Counts:
    left_out = summary.rule_counts["left_out"].tolist()
    clamped = sum(n for n, issues in zip(left_out, ledger.issues_of_rule, strict=True) if issues)
    return model.Counts(
        inputs=size,
        checked=summary.checked,
        clamped=clamped,
        unspecified=sum(left_out) - clamped,
        skipped=size - summary.covered,
        failed=int(summary.totals["faults"].sum()),
        excused=int(summary.rule_counts["excused"].sum()),
        misrounded=int(summary.regions["misrounded"].sum()),
        flushed=int(summary.totals["flushed"]),
    )


def _verdict(
    counts: model.Counts, summary: Summary, incidents: Sequence[model.Incident], has_gaps: bool
) -> model.Verdict:
    if counts.failed > counts.excused or summary.has_unexcused_failure:
        return "fail"
    if not all(incident.excused for incident in incidents):
        return "fail"
    if counts.skipped or has_gaps:
        return "incomplete"
    is_excused = counts.excused or incidents or summary.violations["count"].any()
    return "known" if counts.clamped or is_excused else "pass"


def _issues_applied(ledger: model.MergeInfo, summary: Summary) -> list[model.IssueApplied]:
    totals = [0] * len(ledger.issues)
    for indices, counts in zip(ledger.issues_of_rule, summary.rule_counts.tolist(), strict=True):
        for index in indices:
            totals[index] += sum(counts)
    return [replace(issue, inputs=n) for issue, n in zip(ledger.issues, totals, strict=True) if n]


def _range(fmt: Format, cluster: Cluster, excused: bool) -> model.FailingRange:
    return model.FailingRange(
        **bounded(fmt, cluster.box),
        failed=cluster.failed,
        faults=[name for name in (*FAULTS, *PROPERTIES) if name in cluster.faults],
        max_ulp=cluster.max_ulp if "accuracy" in cluster.faults else 0.0,
        excused=excused,
    )


def _failing_ranges(
    operands: Operands, summary: Summary, crashes: Sequence[model.Crash]
) -> list[model.FailingRange]:
    fmt, regions, found = operands.format, summary.regions, []
    crashing = spans.union(crash.box[0] for crash in crashes if not crash.second)
    for field in "failures", "excused":
        clusters = join_within(
            clusters_of(regions[field], operands.count, regions["max_error"]), crashing
        )
        found += [
            _range(fmt, c, field == "excused")
            for c in gather(fmt, clusters, _MOST_RANGES // operands.count)
        ]
    return found


def _property(
    name: str, operands: Operands, result: Format, ledger: model.MergeInfo, summary: Summary
) -> model.Property:
    row = PROPERTIES.index(name)
    violations, compared = summary.violations[row], name in ("monotonic", "symmetric")
    return model.Property(
        violations=int(violations["count"].sum()),
        excused=int(violations["count"][1].sum()),
        comparisons=summary.checked if name == "exact" else int(summary.comparisons[row]),
        spans=ledger.monotonic_spans if name == "monotonic" else None,
        ranges=[
            _range(
                operands.format,
                Cluster(cluster.box, cluster.failed, frozenset([name]), 0),
                bool(column),
            )
            for column, by_signs in enumerate(violations)
            for cluster in clusters_of(by_signs, operands.count)
        ],
        examples=[
            model.Witness(
                input=operands.hex(operands.key(x.tolist())),
                got=result.hex(got),
                other_input=operands.hex(operands.key(other.tolist())) if compared else None,
                other_got=result.hex(other_got) if compared else None,
                excused=bool(column),
            )
            for column, witnesses in enumerate(summary.witnesses[row].tolist())
            for rank, x, got, other, other_got in witnesses
            if rank
        ],
    )


def _widest_passing(
    operands: Operands, inputs: model.Inputs, ledger: model.MergeInfo, summary: Summary
) -> model.Interval | None:
    """Only where every input was tried: a sample says nothing of those between."""
    fmt = operands.format
    if inputs.kind != "range" or operands.count > 1:
        return None
    tallies = summary.regions["failures"], summary.regions["excused"], summary.violations.ravel()
    failing = [cluster.box[0] for failures in tallies for cluster in clusters_of(failures, 1)]
    passing = spans.without(inputs.axes[0], [*failing, *map(Span._make, ledger.left_out)])
    ends = widest_interval(fmt, passing)
    return ends and model.Interval(low=fmt.hex(ends[0]), high=fmt.hex(ends[1]))


def _regions(ledger: model.MergeInfo, summary: Summary) -> model.Regions:
    regions = summary.regions
    return model.Regions(
        shift=ledger.cuts[0][0],
        first=ledger.cuts[0][1],
        second=ledger.cuts[1] if len(ledger.cuts) > 1 else None,
        checked=regions["checked"].tolist(),
        misrounded=regions["misrounded"].tolist(),
        failed=(regions["failures"]["count"] + regions["excused"]["count"]).tolist(),
        max_ulp=[float(f"{error:.10g}") for error in regions["max_error"].tolist()],
        digest=regions["digest"].tolist(),
    )
