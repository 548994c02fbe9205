"""`fpcheck run` and `fpcheck diff`."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from fpcheck.cli.settings import settings_of
from fpcheck.cli.summary import show_remarks, show_results
from fpcheck.cli.terminal import TerminalProgress
from fpcheck.exceptions import FpcheckError, Interrupted, UsageError, WriteError
from fpcheck.options import DEFAULT_TIMEOUT
from fpcheck.processes.system import time_limit
from fpcheck.report.html import update_report
from fpcheck.results import store
from fpcheck.results.baseline import Baseline, exit_status
from fpcheck.results.model import Result
from fpcheck.results.unfinished import Notice, post_over_older_results
from fpcheck.runs.diff_plan import DiffPlanner
from fpcheck.runs.plan import RunPlanner
from fpcheck.runs.planner import Plan, Planner
from fpcheck.runs.probing import gpu_problem
from fpcheck.runs.settings import Settings
from fpcheck.runs.sweeps import load_ops_for_folder, plan_for_folder, run_plan
from fpcheck.spec.target_name import TargetName
from fpcheck.spec.yaml_file import names
from fpcheck.workers.executors import Executor


def run_command(options: Mapping[str, Any], executor: Executor) -> int:
    remarks, absent = [], []
    with redirect_stdout(sys.stderr):  # A user's op may print.
        settings = _settings(options, heeds_bazel=True)
        if options["baseline"] and settings.shard is not None:
            raise UsageError("a shard cannot be compared with a baseline; merge, then compare")
        baseline = Baseline.of(options)
        if not options["target"] and (problem := gpu_problem(executor)):
            remarks.append(f"No GPU was checked: {problem}.")
            absent.append("cupy")
        elif not options["target"]:
            cupy = [TargetName.parse("cupy")]
            settings = replace(settings, targets=[*settings.targets, *cupy], optional_targets=cupy)
        planner = RunPlanner(settings, executor, TerminalProgress())
    return _sweep(planner, options, remarks, baseline, absent)


def diff_command(options: Mapping[str, Any], executor: Executor) -> int:
    if not options["out"] and (options["resume"] or options["shard"] is not None):
        raise UsageError("--resume and --shard need --out, for diff to keep its results in")
    with redirect_stdout(sys.stderr):
        planner = DiffPlanner(_settings(options), executor, TerminalProgress())
    return _sweep(planner, options, [])


def _settings(options: Mapping[str, Any], heeds_bazel: bool = False) -> Settings:
    if options["out"]:
        # An op's file is imported in this process, and it may hold the target too.
        seconds = options["timeout"] if options["timeout"] > 0 else DEFAULT_TIMEOUT
        hung = UsageError(f"cannot load the op: its import hung for over {seconds:g} s")
        with time_limit(seconds, hung):
            load_ops_for_folder(names(options["op"] or []), options["out"])
    settings = settings_of(options, heeds_bazel)
    if options["out"]:
        store.check_writable(options["out"])
    return settings


def _sweep(
    planner: Planner,
    options: Mapping[str, Any],
    remarks: list[str],
    baseline: Baseline | None = None,
    absent_targets: Sequence[str] = (),
) -> int:
    out: Path | None = options["out"]
    with redirect_stdout(sys.stderr):
        plan, executor = plan_for_folder(planner, out), planner.executor
        if any(check.group.on_gpu for check in plan.checks) and (unused := executor.unused_gpus()):
            remarks.append(unused)
        ops = [check.subjects[0].op for check in plan.checks]
        progress = TerminalProgress(len(plan.checks))
        try:
            outcomes = [*run_plan(plan, executor, progress, out, options["resume"], baseline)]
        except Interrupted:
            if out and (out / "index.html").exists():  # It would go on showing the older results.
                update_report(out, ops)
            raise

    results = [result for outcome in outcomes if isinstance(outcome, list) for result in outcome]
    errors = [outcome for outcome in outcomes if isinstance(outcome, FpcheckError)]
    if out and baseline and baseline.is_gate:
        vanished = _vanished(baseline, planner, plan, absent_targets)
        lost = UsageError("its target or its tolerance no longer has it")
        ops += post_over_older_results(map(Notice.of, vanished), out, lost)
        asked = {result.key for result in vanished} | {check.subjects[0] for check in plan.checks}
        if unasked := len(baseline.results.keys() - asked):
            remarks.append(f"Results of the baseline that this run did not ask for: {unasked}.")
        results += vanished
    if unrun := len(plan.checks) - len(outcomes):
        remarks.append(f"Stopped at the first failure; checks not run: {unrun}.")
    for error in errors:
        print(f"fpcheck: {error}", file=sys.stderr)
    try:
        is_whole = planner.settings.shard is None
        if out and is_whole and not all(isinstance(each, WriteError) for each in outcomes):
            remarks.append(f"Report: {update_report(out, ops)}")
    finally:
        show_results(results, options, plan.left_out)
    show_remarks(plan.left_out, remarks, options["json"])
    status = exit_status(results, options["fail_on"], options["only_regressions"])
    return max((error.exit_status for error in errors), default=status)


def _vanished(
    baseline: Baseline, planner: Planner, plan: Plan, absent_targets: Sequence[str]
) -> list[Result]:
    """The baseline's results for checks that the run asked for and had to leave out."""
    asked = [*planner.subjects()]
    asked += [subject._replace(target=name) for name in absent_targets for subject in asked]
    planned = {check.subjects[0] for check in plan.checks}
    return baseline.vanished(subject for subject in asked if subject not in planned)
