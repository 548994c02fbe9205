"""Carries out a plan's checks, and keeps what they finish."""

import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fpcheck.analyses.accuracy.analysis import Accuracy
from fpcheck.exceptions import FpcheckError, HarnessError, Interrupted, UsageError
from fpcheck.report.html import update_report
from fpcheck.results import store
from fpcheck.results.baseline import Baseline
from fpcheck.results.diff_model import DiffResult
from fpcheck.results.model import Result
from fpcheck.results.searched import with_search
from fpcheck.results.unfinished import Notice, post_over_older_results, save_finished
from fpcheck.runs import search
from fpcheck.runs.assemble import assemble
from fpcheck.runs.check import Check, describe_inputs
from fpcheck.runs.checkpoint import Begun, Checkpoints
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
    begun: Begun | None = None,
) -> list[Any]:
    """A result for each of the check's subjects. It goes on from what was `begun`, if anything."""
    started = saved = time.perf_counter()
    latest = begun or Begun(State([check.job.empty_summary() for _ in check.job.targets]))
    # A stop at the first failure covers part of a task, which cannot be resumed.
    keeper = None if check.job.fail_fast else checkpoints
    try:
        with closing(_stages(check, latest, executor, progress)) as stages:
            for latest in stages:
                if keeper and time.perf_counter() - saved > _CHECKPOINT_INTERVAL:
                    keeper.save(check, latest)
                    saved = time.perf_counter()
    except BaseException as error:
        if keeper and (latest.sample.done or isinstance(error, Interrupted)):
            with suppress(HarnessError):  # The first error is the one to report.
                keeper.save(check, latest)
        raise
    results: list[Any] = list(assemble(check, latest.sample, time.perf_counter() - started))
    if not latest.searched:
        return results
    rounds = replace(check, job=search.whole_search(check, latest.searched.inputs))
    found: list[Any] = list(assemble(rounds, latest.searched.state, 0))
    return [with_search(results[0], found[0])]


def _stages(
    check: Check, begun: Begun, executor: Executor, progress: Progress
) -> Generator[Begun, None, None]:
    """Sweep a check's inputs and then search. Yields how far that has got, whenever it changes."""
    coordinator = Coordinator(check.job, check.origins, check.tasks, executor, check.group)
    state, lengths = begun.sample, [sum(map(len, task)) for task in check.tasks]
    states = coordinator.states(state, None if begun.searched else check.first_call)
    with progress.sweeping(check.title, check.size) as on_progress, closing(states):
        for state in states:
            on_progress(check.size * sum(lengths[task] for task in state.done) // sum(lengths))
            yield Begun(state)
    if check.search:
        worst = state.summaries[0][Accuracy.name]["worst"]["rank"][0]
        with progress.searching(check.title, check.search.size) as on_round:
            for searched in search.rounds(
                check, state, begun.searched or search.start(check, state), executor
            ):
                on_round(searched.inputs, max(worst, searched.part["worst"]["rank"][0]))
                yield Begun(state, searched)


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


def _with_baseline(check: Check, baseline: Baseline) -> Check:
    """A check whose search also starts from its baseline's worst inputs. The two must compare."""
    subject, inputs = check.subjects[0], describe_inputs(check.job.inputs)
    baseline.check_comparable(subject, inputs, check.identities[0], bool(check.search))
    if check.search and (old := baseline.results.get(subject)) and not baseline.is_gate:
        worst = [tuple(int(bits, 16) for bits in entry.input) for entry in old.worst]
        return replace(check, search=check.search._replace(earlier_worst=worst))
    return check


def _compared(results: list[Any], baseline: Baseline | None) -> list[Any]:
    for result in results:
        if isinstance(result, Result):
            result.baseline = baseline.compare(result) if baseline else None
    return results


def run_plan(
    plan: Plan,
    executor: Executor,
    progress: Progress,
    out: Path | None,
    resume: bool = False,
    baseline: Baseline | None = None,
) -> Iterator[list[Any] | FpcheckError]:
    """Each check's results, or what kept it from having them. They are saved if there is `out`."""
    if baseline:
        plan = replace(plan, checks=[_with_baseline(check, baseline) for check in plan.checks])
    if not out:
        yield from (_compared(run_check(c, executor, progress), baseline) for c in plan.checks)
        return
    checkpoints = Checkpoints(out, executor)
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
            for result in _compared(results, baseline):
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
