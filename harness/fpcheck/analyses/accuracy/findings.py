"""The fields of a result that follow from the judge's tallies."""

import sys
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from fpcheck.analyses.accuracy.buckets import signed_errors
from fpcheck.analyses.analysis import Scope
from fpcheck.analyses.summary import Part, Records
from fpcheck.formats import spans
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import FAULTS, HISTOGRAM_EDGES
from fpcheck.results import model
from fpcheck.results.ranges import (
    MOST_RANGES,
    clusters_of,
    failing_range,
    gather,
    join_within,
    widest_interval,
)


def with_findings(part: Part, scope: Scope, result: model.Result) -> model.Result:
    """The result must have its properties already, since their violations are not passing."""
    totals, regions, rule_counts = part["totals"], part["regions"], part["rule_counts"]
    counts = _counts(part, scope)
    is_whole = not (scope.is_shard or counts.skipped)
    by_rule = (_inputs(scope, rule_counts["left_out"]) + rule_counts["excused"]).tolist()
    errors = {"norm": float(totals["max_norm_error"]), "parts": float(totals["max_parts_error"])}
    return replace(
        result,
        counts=counts,
        exhaustive=scope.info.every_input and is_whole,
        max_ulp=result.worst[0].ulp if result.worst else 0.0,
        **signed_errors(part, scope.signature, result.inputs.axes),
        max_complex_ulp=errors if scope.signature.result.is_complex else None,
        max_abs_error=min(float(totals["max_absolute_error"]), sys.float_info.max),
        faults=dict(zip(FAULTS, totals["faults"].tolist(), strict=True)),
        failing_ranges=_failing_ranges(scope.signature, regions, result.crashes),
        widest_passing=_widest_passing(regions, scope, result) if is_whole else None,
        known_issues=scope.info.counting(result.known_issues, by_rule),
        histogram=model.Histogram(edges=[*HISTOGRAM_EDGES], counts=totals["histogram"].tolist()),
        regions=_regions(scope, regions),
    )


def open_outcomes(
    part: Part, cases: Iterable[str], outcomes: Sequence[str]
) -> dict[str, dict[str, int]]:
    """A result's `open_cases`, from the counts in a part's `open_outcomes`."""
    return {
        case: {name: count for name, count in zip(outcomes, row, strict=True) if count}
        for case, row in zip(cases, part["open_outcomes"].tolist(), strict=True)
        if any(row)
    }


def _inputs(scope: Scope, counts: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Counts of inputs, from those to which the judge of each result has added."""
    return counts // np.uint64(len(scope.signature.outputs))


def _counts(part: Part, scope: Scope) -> model.Counts:
    left_out = _inputs(scope, part["rule_counts"]["left_out"]).tolist()
    checked = int(_inputs(scope, part["regions"]["checked"]).sum())
    by_rule = zip(left_out, scope.info.issues_of_rule, strict=True)
    clamped = sum(count for count, issues in by_rule if issues)
    return model.Counts(
        inputs=scope.size,
        checked=checked,
        clamped=clamped,
        unspecified=sum(left_out) - clamped,
        skipped=scope.size - checked - sum(left_out),
        failed=int(part["totals"]["faults"].sum()),
        excused=int(part["rule_counts"]["excused"].sum()),
        misrounded=int(part["regions"]["misrounded"].sum()),
        flushed=int(part["totals"]["flushed"]),
    )


def _failing_ranges(
    signature: Signature, regions: Records, crashes: list[model.Crash]
) -> list[model.FailingRange]:
    crashing, found = spans.union(crash.box[0] for crash in crashes if not crash.second), []
    for field in "failures", "excused":
        clusters = clusters_of(regions[field], signature.arity, regions["max_error"])
        most = MOST_RANGES // signature.arity
        gathered = gather(signature, join_within(clusters, crashing), most)
        found += [failing_range(signature, cluster, field == "excused") for cluster in gathered]
    return found


def _widest_passing(regions: Records, scope: Scope, result: model.Result) -> model.Interval | None:
    """The widest interval that passes. A sample has none, as it says nothing of its gaps."""
    if result.inputs.kind != "range" or scope.signature.arity > 1:
        return None
    failing = [*clusters_of(regions["failures"], 1), *clusters_of(regions["excused"], 1)]
    holes = [*(cluster.box[0] for cluster in failing), *map(Span._make, scope.info.left_out)]
    holes += [found.box[0] for each in result.properties.values() for found in each.ranges]
    fmt = scope.signature.source
    ends = widest_interval(fmt, spans.without(result.inputs.axes[0], holes))
    return ends and model.Interval(low=fmt.hex(ends[0]), high=fmt.hex(ends[1]))


def _regions(scope: Scope, regions: Records) -> model.Regions:
    (shift, first, _), *others = scope.info.cuts
    return model.Regions(
        shift=shift,
        first=first,
        second=others[0] if others else None,
        checked=_inputs(scope, regions["checked"]).tolist(),
        misrounded=regions["misrounded"].tolist(),
        failed=(regions["failures"]["count"] + regions["excused"]["count"]).tolist(),
        max_ulp=[float(f"{error:.10g}") for error in regions["max_error"].tolist()],
        digest=regions["digest"].tolist(),
    )
