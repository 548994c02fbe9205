"""`fpcheck run` and `fpcheck diff`."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from fpcheck.cli.settings import settings_of
from fpcheck.cli.summary import exit_status, show_results
from fpcheck.cli.terminal import TerminalProgress, make_console
from fpcheck.errors import FpcheckError, Interrupted, UsageError, WriteError
from fpcheck.options import DEFAULT_TIMEOUT
from fpcheck.processes.system import time_limit
from fpcheck.report.html import update_report
from fpcheck.results import store
from fpcheck.results.compare import by_key
from fpcheck.results.model import Result, Subject
from fpcheck.results.unfinished import load_answers
from fpcheck.runs.diff_plan import DiffPlanner
from fpcheck.runs.plan import RunPlanner
from fpcheck.runs.planner import Plan, Planner
from fpcheck.runs.probing import gpu_problem
from fpcheck.runs.sweeps import load_ops_for_folder, plan_for_folder, run_check, run_plan
from fpcheck.spec.target_name import TargetName
from fpcheck.spec.yaml_file import names
from fpcheck.workers.executors import Executor


def run_command(options: Mapping[str, Any], executor: Executor) -> int:
    out, baseline, remarks = options["out"], options["baseline"], []
    with redirect_stdout(sys.stderr):  # A user's op may print.
        # An op's file is imported in this process, and it may hold the target too.
        seconds = options["timeout"] if (options["timeout"] or 0) > 0 else DEFAULT_TIMEOUT
        hung = UsageError(f"cannot load the op: its import hung for over {seconds:g} s")
        with time_limit(seconds, hung):
            load_ops_for_folder(names(options["op"]), out)
        settings = settings_of(options, heeds_bazel=True)
        store.check_writable(out)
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
    return _sweep_into_folder(planner, options, remarks, baseline)


def diff_command(options: Mapping[str, Any], executor: Executor) -> int:
    with redirect_stdout(sys.stderr):  # A user's op may print.
        if options["out"]:
            store.check_writable(options["out"])
        elif options["resume"] or options["shard"] is not None:
            raise UsageError("--resume and --shard need --out, for diff to keep its results in")
        planner = DiffPlanner(settings_of(options), executor, progress := TerminalProgress())
        plan = None if options["out"] else planner.plan()
        results = [
            r
            for check in (plan.checks if plan else [])
            for r in run_check(check, executor, progress)
        ]
    if not plan:
        return _sweep_into_folder(planner, options, [])
    show_results(results, options["json"], plan.left_out)
    _show_remarks(_left_out(plan), options["json"])
    return exit_status(results)


def _sweep_into_folder(
    planner: Planner,
    options: Mapping[str, Any],
    remarks: list[str],
    baseline: Mapping[Subject, Result] | None = None,
) -> int:
    out: Path = options["out"]
    with redirect_stdout(sys.stderr):
        plan, executor = plan_for_folder(planner, out), planner.executor
        if any(check.group.on_gpu for check in plan.checks) and (unused := executor.unused_gpus()):
            remarks.append(unused)
        ops = [check.subjects[0].op for check in plan.checks]
        try:
            outcomes = [
                *run_plan(plan, executor, TerminalProgress(), out, options["resume"], baseline)
            ]
        except Interrupted:
            if (out / "index.html").exists():  # It would go on showing the older results.
                update_report(out, ops)
            raise

    results = [result for outcome in outcomes if isinstance(outcome, list) for result in outcome]
    errors = [outcome for outcome in outcomes if isinstance(outcome, FpcheckError)]
    remarks += _left_out(plan)
    if unrun := len(plan.checks) - len(outcomes):
        remarks.append(f"Stopped at the first failure; checks not run: {unrun}.")
    for error in errors:
        print(f"fpcheck: {error}", file=sys.stderr)
    try:
        is_whole = planner.settings.shard is None
        if is_whole and not all(isinstance(each, WriteError) for each in outcomes):
            remarks.append(f"Report: {update_report(out, ops)}")
    finally:
        show_results(results, options["json"], plan.left_out)
    _show_remarks(remarks, options["json"])
    return max((e.exit_status for e in errors), default=exit_status(results, options["fail_on"]))


def _left_out(plan: Plan) -> list[str]:
    return [f"Left out: {'; '.join(plan.left_out)}."] if plan.left_out else []


def _show_remarks(remarks: list[str], as_json: bool) -> None:
    if remarks:
        make_console(stderr=as_json).print("", *remarks, sep="\n", style="dim", soft_wrap=True)
