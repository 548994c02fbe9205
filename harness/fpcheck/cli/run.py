"""`fpcheck run`."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace

from fpcheck.cli.options import LATEST, Given
from fpcheck.cli.settings import make_settings
from fpcheck.cli.summary import exit_status, show_results
from fpcheck.cli.terminal import TerminalProgress, make_console
from fpcheck.errors import FpcheckError, UsageError
from fpcheck.report.html import update_report
from fpcheck.results import store
from fpcheck.results.compare import by_key
from fpcheck.results.model import Result
from fpcheck.runs.plan import make_plan
from fpcheck.runs.probing import gpu_problem
from fpcheck.runs.sweeps import run_plan
from fpcheck.spec.target_name import TargetName
from fpcheck.sweep.executors import Executor


def run_command(given: Given, executor: Executor) -> int:
    out, progress, remarks = given.out or LATEST, TerminalProgress(), []
    with redirect_stdout(sys.stderr):  # A user's op may print.
        settings = make_settings(given)
        store.check_writable(out)
        if given.baseline and settings.shard is not None:
            raise UsageError("a shard cannot be compared with a baseline; merge, then compare")
        if given.baseline and given.baseline.resolve() == out.resolve():
            raise UsageError(f"this run would overwrite its baseline, {out}; name another --out")
        baseline = by_key(store.load_folder(given.baseline)) if given.baseline else None
        if not given.target and (problem := gpu_problem(executor)):
            remarks.append(f"No GPU was checked: {problem}.")
        elif not given.target:
            cupy = [TargetName.parse("cupy")]
            settings = replace(settings, targets=[*settings.targets, *cupy], optional_targets=cupy)
        plan = make_plan(settings, executor, progress)
        outcomes = list(run_plan(plan, executor, progress, out, given.resume, baseline))

    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    errors = [outcome for outcome in outcomes if isinstance(outcome, FpcheckError)]
    if plan.left_out:
        remarks.append(f"Left out: {'; '.join(plan.left_out)}.")
    if unrun := len(plan.checks) - len(outcomes):
        remarks.append(f"Stopped at the first failure; checks not run: {unrun}.")
    for error in errors:
        print(f"fpcheck: {error}", file=sys.stderr)
    try:
        if results and settings.shard is None:
            remarks.append(f"Report: {update_report(out, [result.op for result in results])}")
    finally:
        show_results(results, given.json, plan.left_out)
    if remarks:
        make_console(stderr=given.json).print("", *remarks, sep="\n", style="dim", soft_wrap=True)
    return max((error.exit_status for error in errors), default=exit_status(results, given.fail_on))
