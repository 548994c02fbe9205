"""`fpcheck run` and `fpcheck diff`."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from fpcheck.cli.settings import settings_of
from fpcheck.cli.summary import exit_status, left_out_text, show_results
from fpcheck.cli.terminal import TerminalProgress, make_console
from fpcheck.exceptions import FpcheckError, Interrupted, UsageError, WriteError
from fpcheck.options import DEFAULT_TIMEOUT
from fpcheck.processes.system import time_limit
from fpcheck.report.html import update_report
from fpcheck.results import store
from fpcheck.results.compare import by_key
from fpcheck.results.model import Result
from fpcheck.results.subject import Subject
from fpcheck.results.unfinished import load_answers
from fpcheck.runs.diff_plan import DiffPlanner
from fpcheck.runs.plan import RunPlanner
from fpcheck.runs.planner import Planner
from fpcheck.runs.probing import gpu_problem
from fpcheck.runs.settings import Settings
from fpcheck.runs.sweeps import load_ops_for_folder, plan_for_folder, run_plan
from fpcheck.spec.target_name import TargetName
from fpcheck.spec.yaml_file import names
from fpcheck.workers.executors import Executor


def run_command(options: Mapping[str, Any], executor: Executor) -> int:
    out, baseline, remarks = options["out"], options["baseline"], []
    with redirect_stdout(sys.stderr):  # A user's op may print.
        settings = _settings(options, heeds_bazel=True)
        if baseline and settings.shard is not None:
            raise UsageError("a shard cannot be compared with a baseline; merge, then compare")
        if baseline and baseline.resolve() == out.resolve():
            raise UsageError(f"this run would overwrite its baseline, {out}; name another --out")
        baseline = by_key(load_answers(baseline)) if baseline else None
        if not options["target"] and (problem := gpu_problem(executor)):
            remarks.append(f"No GPU was checked: {problem}.")
        elif not options["target"]:
            cupy = [TargetName.parse("cupy")]
            settings = replace(settings, targets=[*settings.targets, *cupy], optional_targets=cupy)
        planner = RunPlanner(settings, executor, TerminalProgress())
    return _sweep(planner, options, remarks, baseline)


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
    baseline: Mapping[Subject, Result] | None = None,
) -> int:
    out: Path | None = options["out"]
    with redirect_stdout(sys.stderr):
        plan, executor = plan_for_folder(planner, out), planner.executor
        if any(check.group.on_gpu for check in plan.checks) and (unused := executor.unused_gpus()):
            remarks.append(unused)
        ops = [check.subjects[0].op for check in plan.checks]
        try:
            outcomes = [
                *run_plan(
                    plan,
                    executor,
                    TerminalProgress(),
                    out,
                    options["resume"],
                    baseline,
                    options.get("baseline"),
                )
            ]
        except Interrupted:
            if out and (out / "index.html").exists():  # It would go on showing the older results.
                update_report(out, ops)
            raise

    results = [result for outcome in outcomes if isinstance(outcome, list) for result in outcome]
    errors = [outcome for outcome in outcomes if isinstance(outcome, FpcheckError)]
    if plan.left_out:
        remarks.append(left_out_text(plan.left_out))
    if unrun := len(plan.checks) - len(outcomes):
        remarks.append(f"Stopped at the first failure; checks not run: {unrun}.")
    for error in errors:
        print(f"fpcheck: {error}", file=sys.stderr)
    try:
        is_whole = planner.settings.shard is None
        if out and is_whole and not all(isinstance(each, WriteError) for each in outcomes):
            remarks.append(f"Report: {update_report(out, ops)}")
    finally:
        show_results(results, options["json"], plan.left_out)
    if remarks:
        make_console(stderr=options["json"]).print(
            "", *remarks, sep="\n", style="dim", soft_wrap=True
        )
    return max((e.exit_status for e in errors), default=exit_status(results, options["fail_on"]))
