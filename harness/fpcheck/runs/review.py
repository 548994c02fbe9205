"""Reruns a known issue's inputs, to see whether the entry is still needed as it stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fpcheck.errors import NothingToCheckError, UsageError
from fpcheck.formats import spans
from fpcheck.formats.spans import Span
from fpcheck.results.model import Result
from fpcheck.results.suggest import covering_error, unexcused_clusters
from fpcheck.runs.plan import Settings, make_plan
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import Selection
from fpcheck.runs.sweeps import run_check
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.op import Op
from fpcheck.spec.target_name import TargetName
from fpcheck.sweep.executors import Executor

# A max_ulp may be a round number this far above the largest error.
_HEADROOM = 1.1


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
    """With no `only` target, the entry runs on the settings' targets."""
    rerun = replace(
        settings,
        ops=[op],
        formats=[issue.format],
        to=issue.to,
        selection=Selection(within=issue.inputs),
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
    results, obstacles = [], []
    for target in [only] if only else settings.targets:
        try:
            (check,) = make_plan(replace(rerun, targets=[target]), executor, progress).checks
            if issue.allows_version(check.origin.version):
                results.append(run_check(check, executor, progress))
            else:
                obstacles.append(f"it is for versions {issue.versions}, not {check.origin.version}")
        except NothingToCheckError:
            return Review(issue, "stale", "a clamp or the tolerance already leaves its inputs out")
        except UsageError as error:
            if target.kind != "library" and not target.on_gpu:
                return Review(issue, "stale", str(error))
            obstacles.append(str(error))
    if not results:
        return Review(issue, "not checked", obstacles[0])
    failed = sum(result.counts.failed for result in results)
    sampled = " in a sample" if results[0].sampled else ""
    if any(result.counts.skipped for result in results):
        return Review(issue, "needed", "the target crashes there too often to try every input")
    if not failed:
        return Review(issue, "stale", f"no input fails{sampled}; remove the entry")
    if slack := list(_slack(issue, results)):
        return Review(issue, "too wide", "; ".join(slack))
    return Review(issue, "needed", f"{failed:,} inputs fail{sampled}")


def _slack(issue: KnownIssue, results: Sequence[Result]) -> Iterator[str]:
    if issue.action == "broken" or results[0].sampled:
        return
    clusters = [cluster for result in results for cluster in unexcused_clusters(result)]
    failing = spans.union(cluster.span for cluster in clusters)
    parts = (spans.intersection(failing, (span,)) for span in issue.inputs)
    needed = [Span(part[0].first, part[-1].last) for part in parts if part]
    if spans.size(needed) < spans.size(issue.inputs):
        ends = (f"[{issue.format.hex(first)}, {issue.format.hex(last)}]" for first, last in needed)
        yield f"bits {' and '.join(ends)} would do"
    faults = {fault for cluster in clusters for fault in cluster.faults}
    if unused := [fault for fault in issue.faults if fault not in faults]:
        yield f"no {' or '.join(unused)} fault occurs"
    largest = max(cluster.max_ulp for cluster in clusters)
    if issue.max_ulp and "accuracy" not in faults:
        yield "max_ulp is not needed"
    elif issue.max_ulp and issue.max_ulp > _HEADROOM * largest:
        yield f"max_ulp {covering_error(largest)} would do"
