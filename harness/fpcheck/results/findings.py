"""The parts of a result that follow from its summary. Single runs and merged ones share this."""

import sys
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from fpcheck.formats import spans
from fpcheck.formats.format import Format
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import FAULTS, HISTOGRAM_EDGES
from fpcheck.results import model
from fpcheck.results.ranges import from_hex, gather, join_within, region_clusters, widest_interval
from fpcheck.sweep.summary import Summary

_MOST_RANGES = 16


def findings(
    fmt: Format,
    inputs: model.Inputs,
    ledger: model.Ledger,
    summary: Summary,
    worst: Sequence[model.Worst],
    crashes: Sequence[model.Crash],
    shard_size: int | None = None,
) -> dict[str, Any]:
    """Fields of `model.Result`. `shard_size` says that the summary is of one shard."""
    counts = _counts(ledger, summary, inputs.size if shard_size is None else shard_size)
    whole = shard_size is None and not counts.skipped
    return {
        "verdict": _verdict(counts, may_be_empty=shard_size is not None),
        "exhaustive": ledger.every_input and whole,
        "max_ulp": worst[0].ulp if worst else 0.0,
        "max_abs_error": min(float(summary.totals["max_absolute_error"]), sys.float_info.max),
        "counts": counts,
        "faults": dict(zip(FAULTS, summary.totals["faults"].tolist(), strict=True)),
        "worst": worst,
        "crashes": crashes,
        "failing_ranges": _failing_ranges(fmt, summary, crashes),
        "widest_passing": _widest_passing(fmt, inputs, ledger, summary) if whole else None,
        "known_issues": _issues_applied(ledger, summary),
        "histogram": model.Histogram(
            edges=list(HISTOGRAM_EDGES), counts=summary.totals["histogram"].tolist()
        ),
        "regions": _regions(ledger, summary),
    }


def _counts(ledger: model.Ledger, summary: Summary, size: int) -> model.Counts:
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


def _verdict(counts: model.Counts, may_be_empty: bool) -> model.Verdict:
    if counts.failed > counts.excused:
        return "fail"
    if counts.skipped or not (counts.checked or may_be_empty):
        return "incomplete"
    return "known" if counts.clamped or counts.excused else "pass"


def _issues_applied(ledger: model.Ledger, summary: Summary) -> list[model.IssueApplied]:
    totals = [0] * len(ledger.issues)
    for indices, counts in zip(ledger.issues_of_rule, summary.rule_counts.tolist(), strict=True):
        for index in indices:
            totals[index] += sum(counts)
    return [replace(issue, inputs=n) for issue, n in zip(ledger.issues, totals, strict=True) if n]


def _failing_ranges(
    fmt: Format, summary: Summary, crashes: Sequence[model.Crash]
) -> list[model.FailingRange]:
    crashing = spans.union(from_hex(crash.first, crash.last) for crash in crashes)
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
        for cluster in gather(
            fmt, join_within(region_clusters(summary, field), crashing), _MOST_RANGES
        )
    ]


def _widest_passing(
    fmt: Format, inputs: model.Inputs, ledger: model.Ledger, summary: Summary
) -> model.Interval | None:
    """Only where every input was tried: a sample says nothing of those between."""
    if inputs.kind != "range":
        return None
    failing = [c.span for field in ("failures", "excused") for c in region_clusters(summary, field)]
    covered = tuple(from_hex(*ends) for ends in inputs.spans)
    passing = spans.without(covered, [*failing, *(Span(*ends) for ends in ledger.left_out)])
    ends = widest_interval(fmt, passing)
    return ends and model.Interval(low=fmt.hex(ends[0]), high=fmt.hex(ends[1]))


def _regions(ledger: model.Ledger, summary: Summary) -> model.Regions:
    regions = summary.regions
    return model.Regions(
        shift=ledger.region_shift,
        first=ledger.first_region,
        checked=regions["checked"].tolist(),
        misrounded=regions["misrounded"].tolist(),
        failed=(regions["failures"]["count"] + regions["excused"]["count"]).tolist(),
        max_ulp=[float(f"{error:.10g}") for error in regions["max_error"].tolist()],
        digest=regions["digest"].tolist(),
    )
