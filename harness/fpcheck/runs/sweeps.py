"""Carries out a plan's checks, and keeps what they finish."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from fpcheck.errors import FpcheckError, HarnessError, Interrupted, UsageError
from fpcheck.report.html import update_report
from fpcheck.results import store
from fpcheck.results.assemble import assemble
from fpcheck.results.check import Check, describe_inputs, subject_of
from fpcheck.results.checkpoint import Checkpoints
from fpcheck.results.compare import check_comparable, compare
from fpcheck.results.model import Result, Subject
from fpcheck.results.unfinished import Notice, post_over_older_results, save_finished
from fpcheck.runs.plan import Plan, Planner, plan_checks
from fpcheck.runs.progress import Progress
from fpcheck.runs.settings import Settings
from fpcheck.spec.catalogue import find_op
from fpcheck.workers.coordinator import Coordinator, State
from fpcheck.workers.executors import Executor

_CHECKPOINT_INTERVAL = 0.5  # The most seconds of finished work that `kill -9` can lose.


def run_check(
    check: Check,
    executor: Executor,
    progress: Progress,
    checkpoints: Checkpoints | None = None,
    state: State | None = None,
) -> Result:
    started = saved = time.perf_counter()
    latest = state or State(check.job.empty_summary())

    coordinator = Coordinator(check.job, check.origin, check.tasks, executor, check.group)
    states = coordinator.states(latest, check.first_call)
    # A stop at the first failure covers part of a task, which cannot be resumed.
    keeper = None if check.job.fail_fast else checkpoints
    try:
        with progress.sweeping(check.title, check.size) as on_progress, closing(states):
            for latest in states:
                on_progress(latest.summary.covered)
                if keeper and time.perf_counter() - saved > _CHECKPOINT_INTERVAL:
                    keeper.save(check, latest)
                    saved = time.perf_counter()
    except BaseException as error:
        if keeper and (latest.done or isinstance(error, Interrupted)):
            with suppress(HarnessError):  # The first error is the one to report.
                keeper.save(check, latest)
        raise
    return assemble(check, latest, time.perf_counter() - started)


def load_ops_for_folder(spellings: Iterable[object], out: Path) -> None:
    """Load the user's own ops. If one fails to, its older results in `out` no longer stand."""
    for spelling in spellings:
        try:
            if isinstance(spelling, str) and ":" in spelling:
                find_op(spelling)
        except UsageError as error:
            with suppress(UsageError):  # The first error is the one to report.
                older = [r for r in store.load_folder(out) if r.invocation.op == spelling]
                _outdate([*map(Notice.of, older)], out, error)
            raise


def plan_for_folder(settings: Settings, executor: Executor, progress: Progress, out: Path) -> Plan:
    """Plan a run. If a target fails here, its older results in `out` no longer stand."""
    planner = Planner(settings, executor, progress)  # A mistyped range outdates nothing.
    shard = None if settings.shard is None else (settings.shard, settings.shards)
    try:
        return plan_checks(planner)
    except FpcheckError as error:
        stopped = [Notice(subject_of(request), shard) for request in planner.stopped_by(error)]
        _outdate(stopped, out, error)
        raise


def _outdate(notices: Sequence[Notice], out: Path, error: FpcheckError) -> None:
    if ops := post_over_older_results(notices, out, error):
        with suppress(FpcheckError):  # The first error is the one to report.
            update_report(out, ops)


def run_plan(
    plan: Plan,
    executor: Executor,
    progress: Progress,
    out: Path,
    resume: bool = False,
    baseline: Mapping[Subject, Result] | None = None,
) -> Iterator[Result | FpcheckError]:
    """Each check's saved result, or what kept it from having one."""
    checkpoints = Checkpoints(out, executor)
    notices = [Notice(check.key, check.shard_of) for check in plan.checks]
    for check in plan.checks:
        if baseline and check.key in baseline:
            check_comparable(baseline[check.key], describe_inputs(check.job.inputs))
    earlier = checkpoints.resume(plan.checks) if resume else [None] * len(plan.checks)
    for notice, begun in zip(notices, earlier, strict=True):
        if not isinstance(begun, Result):
            notice.post(out)
    for check, begun, notice in zip(plan.checks, earlier, notices, strict=True):
        try:
            result = (
                begun
                if isinstance(begun, Result)
                else run_check(check, executor, progress, checkpoints, begun)
            )
            comparison = None if baseline is None else compare(baseline.get(check.key), result)
            result = replace(result, baseline=comparison)
            save_finished(result, out)
        except FpcheckError as error:
            notice.post_error(out, error)
            yield type(error)(f"{check.title}: {error}")
            continue
        checkpoints.discard(check)
        yield result
        if check.job.fail_fast and result.verdict == "fail":
            return
