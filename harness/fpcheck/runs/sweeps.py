"""Carries out a plan's checks, and keeps what they finish."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from fpcheck.errors import FpcheckError, HarnessError, Interrupted, UsageError
from fpcheck.report.html import update_report
from fpcheck.results import store
from fpcheck.results.compare import check_comparable, compare
from fpcheck.results.model import DiffResult, Result, Subject
from fpcheck.results.unfinished import Notice, post_over_older_results, save_finished
from fpcheck.runs.assemble import assemble
from fpcheck.runs.check import Check, describe_inputs
from fpcheck.runs.checkpoint import Checkpoints
from fpcheck.runs.planner import Plan, Planner
from fpcheck.runs.progress import Progress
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
) -> list[Any]:
    """A result for each of the check's subjects. It goes on from `state`, if there is one."""
    job, started = check.job, time.perf_counter()
    latest, saved = state or State([job.empty_summary() for _ in job.targets]), started
    coordinator = Coordinator(job, check.origins, check.tasks, executor, check.group)
    states = coordinator.states(latest, check.first_call)
    lengths = [sum(map(len, t)) for t in check.tasks]
    # A stop at the first failure covers part of a task, which cannot be resumed.
    keeper = None if job.fail_fast else checkpoints
    try:
        with progress.sweeping(check.title, check.size) as on_progress, closing(states):
            for latest in states:
                on_progress(check.size * sum(lengths[task] for task in latest.done) // sum(lengths))
                if keeper and time.perf_counter() - saved > _CHECKPOINT_INTERVAL:
                    keeper.save(check, latest)
                    saved = time.perf_counter()
    except BaseException as error:
        if keeper and (latest.done or isinstance(error, Interrupted)):
            with suppress(HarnessError):  # The first error is the one to report.
                keeper.save(check, latest)
        raise
    return list(assemble(check, latest, time.perf_counter() - started))


def load_ops_for_folder(spellings: Iterable[object], out: Path) -> None:
    """Load the user's own ops. If one fails to, its older results in `out` no longer stand."""
    for spelling in spellings:
        try:
            if isinstance(spelling, str) and ":" in spelling:
                find_op(spelling)
        except UsageError as error:
            with suppress(UsageError):  # The first error is the one to report.
                stored = [*store.load_all(out), *store.load_all(out, DiffResult)]
                older = [result for result in stored if result.op_spelling == spelling]
                _outdate([*map(Notice.of, older)], out, error)
            raise


def plan_for_folder(planner: Planner, out: Path | None) -> Plan:
    """Plan a run. If a target fails here, its older results in `out` no longer stand."""
    settings = planner.settings
    shard = None if settings.shard is None else (settings.shard, settings.shards)
    try:
        return planner.plan()
    except FpcheckError as error:
        if out:
            _outdate([Notice(subject, shard) for subject in planner.stopped_by(error)], out, error)
        raise


def _outdate(notices: Sequence[Notice], out: Path, error: FpcheckError) -> None:
    if ops := post_over_older_results(notices, out, error):
        with suppress(FpcheckError):  # The first error is the one to report.
            update_report(out, ops)


def run_plan(
    plan: Plan,
    executor: Executor,
    progress: Progress,
    out: Path | None,
    resume: bool = False,
    baseline: Mapping[Subject, Result] | None = None,
) -> Iterator[list[Any] | FpcheckError]:
    """Each check's results, or what kept it from having them. They are saved if there is `out`."""
    if not out:
        yield from (run_check(check, executor, progress) for check in plan.checks)
        return
    checkpoints = Checkpoints(out, executor)
    for check in plan.checks:
        if baseline and (old := baseline.get(check.subjects[0])):
            check_comparable(old, describe_inputs(check.job.inputs))
    earlier = checkpoints.resume(plan.checks) if resume else [None] * len(plan.checks)
    for check, begun in zip(plan.checks, earlier, strict=True):
        for notice in () if isinstance(begun, list) else check.notices:
            notice.post(out)
    for check, begun in zip(plan.checks, earlier, strict=True):
        try:
            results = (
                begun
                if isinstance(begun, list)
                else run_check(check, executor, progress, checkpoints, begun)
            )
            for result in results:
                if isinstance(result, Result):
                    result.baseline = (
                        None if baseline is None else compare(baseline.get(result.key), result)
                    )
                save_finished(result, out)
        except FpcheckError as error:
            for notice in check.notices:
                notice.post_error(out, error)
            yield type(error)(f"{check.title}: {error}")
            continue
        checkpoints.discard(check)
        yield results
        if check.job.fail_fast and results[0].verdict == "fail":
            return
