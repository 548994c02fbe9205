"""Reruns a known issue's inputs, to see whether the entry is still needed as it stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fpcheck.analyses.registry import PROPERTIES
from fpcheck.exceptions import NothingToCheckError, UsageError
from fpcheck.formats import spans
from fpcheck.formats.format import ROUNDINGS
from fpcheck.formats.spans import Axes
from fpcheck.results.entry_ranges import unexcused_clusters
from fpcheck.results.model import Result
from fpcheck.results.suggest import covering_absolute_error, covering_error
from fpcheck.runs.padding import padded
from fpcheck.runs.plan import make_plan
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import MOST_ENUMERATED, Selection
from fpcheck.runs.settings import Settings
from fpcheck.runs.sweeps import run_check
from fpcheck.spec.catalogue import find_op
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.op import Op
from fpcheck.spec.target_name import LAYOUTS, TargetName
from fpcheck.workers.executors import Executor

# A bound may be a round number this far above the largest error.
_HEADROOM = 1.1
_FIRST_SAMPLE = 1 << 15


@dataclass(frozen=True)
class Review:
    issue: KnownIssue
    state: Literal["needed", "stale", "too wide", "not checked"]
    detail: str


def review(
    issue: KnownIssue,
    op: str | Op,
    only: TargetName | None,
    settings: Settings,
    executor: Executor,
    progress: Progress,
) -> Review:
    """Rerun one entry, on its `only` target or else on those of the settings."""
    if find_op(op).kind == "cast" and not issue.to:
        return Review(issue, "not checked", "give the entry a `to`")
    if only and only.kind == "callable":
        return Review(issue, "not checked", "its target is a label from the Python API")
    rerun = replace(
        settings,
        ops=[op],
        formats=[issue.format],
        to=[issue.to] if issue.to else [],
        # An entry that names none is tried in the default one first.
        layouts=settings.layouts if issue.layouts == LAYOUTS else issue.layouts,
        roundings=settings.roundings if issue.roundings == ROUNDINGS else issue.roundings,
        properties=[name for name in issue.faults if name in PROPERTIES],
        selection=Selection(within=_inputs(issue), sample=settings.selection.sample),
        # Other clamps stay, since they may keep the target from crashing.
        issues=[
            other
            for index, other in enumerate(settings.issues)
            if other.action == "clamp" and other != issue
            # Of two equal clamps, the first is the one that counts.
            if not (
                issue.action == "clamp"
                and other.inputs == issue.inputs
                and index > settings.issues.index(issue)
            )
        ],
    )
    targets = [only] if only else settings.targets
    first, *_ = rerun.selection.within or (spans.everything(issue.format),)
    if not rerun.selection.sample and spans.size(first) > MOST_ENUMERATED:
        # All that a sample can show is one failure, and a small one mostly does.
        brief = replace(rerun, selection=replace(rerun.selection, sample=_FIRST_SAMPLE))
        if (found := _try(issue, targets, brief, executor, progress)[0]).state == "needed":
            return found
    found, results = _try(issue, targets, rerun, executor, progress)
    everyhow = replace(rerun, layouts=issue.layouts, roundings=issue.roundings)
    if found.state == "stale" and results and everyhow != rerun:
        results = _try(issue, targets, everyhow, executor, progress)[1]
        if manners := {", ".join(r.key.manner): None for r in results if _failures(r)}:
            advice = "name its `layout` or `rounding`: it fails only for"
            return Review(issue, "too wide", f"{advice} {'; '.join(manners)}")
    return found


def _try(
    issue: KnownIssue,
    targets: Sequence[TargetName],
    rerun: Settings,
    executor: Executor,
    progress: Progress,
) -> tuple[Review, list[Result]]:
    results, obstacles = [], []
    # One of the entry's inputs stands in for the padding, and must not be one that crashes.
    if issue.action == "expect" and not issue.excuses("crash"):
        rerun = padded(rerun)
    for target in targets:
        try:
            checks = make_plan(replace(rerun, targets=[target]), executor, progress).checks
            if issue.allows_version(version := checks[0].origins[0].version):
                results += [run_check(check, executor, progress)[0] for check in checks]
            else:
                obstacles.append(f"it is for versions {issue.versions}, not {version}")
        except NothingToCheckError:
            return Review(
                issue, "stale", "a clamp or the tolerance already leaves its inputs out"
            ), []
        except UsageError as error:
            if target.kind != "library" and not (target.on_gpu or target.dispatch or target.python):
                return Review(issue, "stale", str(error)), []
            obstacles.append(str(error))
    if not results:
        return Review(issue, "not checked", obstacles[0]), []
    return _conclude(issue, results), results


def _failures(result: Result) -> int:
    violations = sum(found.violations for found in result.properties.values())
    # An input may both fail and violate a property, so only the larger count is sure.
    return max(result.counts.failed, violations) + len(result.incidents)


def _conclude(issue: KnownIssue, results: Sequence[Result]) -> Review:
    failed = sum(map(_failures, results))
    sampled = " in a sample" if results[0].sampled else ""
    if any(result.counts.skipped for result in results):
        return Review(issue, "needed", "the target crashes there too often to try every input")
    if any(result.incidents for result in results):
        return Review(issue, "needed", "the target crashes there, though not at any one input")
    if not failed:
        return Review(issue, "stale", f"no input fails{sampled}; remove the entry")
    if slack := list(_slack(issue, results)):
        return Review(issue, "too wide", "; ".join(slack))
    return Review(issue, "needed", f"{failed:,} inputs fail{sampled}")


def _inputs(issue: KnownIssue) -> Axes:
    """The inputs that it takes to meet all that the entry excuses."""
    axes = issue.inputs
    for name in PROPERTIES.keys() & issue.faults:
        axes = PROPERTIES[name].inputs_to_check(axes, issue.format.sign_bit)
    return axes


def _slack(issue: KnownIssue, results: Sequence[Result]) -> Iterator[str]:
    if issue.action == "broken" or results[0].sampled:
        return
    ranges = [found for r in results for p in r.properties.values() for found in p.ranges]
    clusters = unexcused_clusters(
        [*ranges, *(found for r in results for found in r.failing_ranges)]
    )
    needed = []
    for place, axis in enumerate(issue.inputs):
        failing = spans.union(cluster.box[place] for cluster in clusters)
        parts = (spans.intersection(failing, (span,)) for span in axis)
        needed.append([spans.hull(part) for part in parts if part])
    if [*map(spans.size, needed)] != [*map(spans.size, issue.inputs)]:
        ends = (
            " and ".join(f"[{fmt.hex(a)}, {fmt.hex(b)}]" for a, b in axis)
            for fmt, axis in zip(results[0].signature.arguments, needed, strict=True)
        )
        yield f"bits {' by '.join(ends)} would do"
    faults = {fault for cluster in clusters for fault in cluster.faults}
    if unused := [fault for fault in issue.faults if fault not in faults]:
        yield f"no {' or '.join(unused)} fault occurs"
    bounds = (
        ("max_ulp", issue.max_ulp, max(cluster.max_ulp for cluster in clusters), covering_error),
        (
            "max_abs_error",
            issue.max_abs_error,
            max(r.max_abs_error for r in results),
            covering_absolute_error,
        ),
    )
    for key, bound, largest, covering in bounds:
        if bound and "accuracy" not in faults:
            yield f"{key} is not needed"
        elif bound and bound > _HEADROOM * largest and bound > float(covering(largest)):
            yield f"{key} {covering(largest)} would do"
