"""`fpcheck run`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace

from fpcheck.cli.options import LATEST, Given
from fpcheck.cli.settings import make_settings
from fpcheck.cli.summary import exit_status, show_results
from fpcheck.cli.terminal import TerminalProgress, make_console
from fpcheck.errors import FpcheckError, Interrupted, UsageError, WriteError
from fpcheck.report.html import update_report
from fpcheck.results import store
from fpcheck.results.compare import by_key
from fpcheck.results.model import Result
from fpcheck.results.unfinished import load_answers
from fpcheck.runs.probing import gpu_problem
from fpcheck.runs.sweeps import load_ops_for_folder, plan_for_folder, run_plan
from fpcheck.spec.target_name import TargetName
from fpcheck.spec.yaml_file import names
from fpcheck.workers.executors import Executor
from fpcheck.workers.process import DEFAULT_TIMEOUT

_LONGEST_TIMER = 1e8  # Seconds. The system takes no infinite one.


@contextmanager
def _time_limit_on_ops(timeout: float | None) -> Iterator[None]:
    """An op's file is imported in this process, and it may hold the target too."""
    seconds = min(timeout, _LONGEST_TIMER) if timeout and timeout > 0 else DEFAULT_TIMEOUT

    def expire(*_: object) -> None:
        raise UsageError(f"cannot load the op: its import hung for over {seconds:g} s")

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def run_command(given: Given, executor: Executor) -> int:
    out, progress, remarks = given.out or LATEST, TerminalProgress(), []
    with redirect_stdout(sys.stderr):  # A user's op may print.
        with _time_limit_on_ops(given.timeout):
            load_ops_for_folder(names(given.op or []), out)
        settings = make_settings(given)
        store.check_writable(out)
        if given.baseline and settings.shard is not None:
            raise UsageError("a shard cannot be compared with a baseline; merge, then compare")
        if given.baseline and given.baseline.resolve() == out.resolve():
            raise UsageError(f"this run would overwrite its baseline, {out}; name another --out")
        baseline = by_key(load_answers(given.baseline)) if given.baseline else None
        if not given.target and (problem := gpu_problem(executor)):
            remarks.append(f"No GPU was checked: {problem}.")
        elif not given.target:
            cupy = [TargetName.parse("cupy")]
            settings = replace(settings, targets=[*settings.targets, *cupy], optional_targets=cupy)
        plan = plan_for_folder(settings, executor, progress, out)
        if any(check.group.on_gpu for check in plan.checks) and (unused := executor.unused_gpus()):
            remarks.append(unused)
        ops = [check.key.op for check in plan.checks]
        try:
            outcomes = list(run_plan(plan, executor, progress, out, given.resume, baseline))
        except Interrupted:
            if (out / "index.html").exists():  # It would go on showing the older results.
                update_report(out, ops)
            raise

    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    errors = [outcome for outcome in outcomes if isinstance(outcome, FpcheckError)]
    if plan.left_out:
        remarks.append(f"Left out: {'; '.join(plan.left_out)}.")
    if unrun := len(plan.checks) - len(outcomes):
        remarks.append(f"Stopped at the first failure; checks not run: {unrun}.")
    for error in errors:
        print(f"fpcheck: {error}", file=sys.stderr)
    try:
        if settings.shard is None and not all(isinstance(each, WriteError) for each in outcomes):
            remarks.append(f"Report: {update_report(out, ops)}")
    finally:
        show_results(results, given.json, plan.left_out)
    if remarks:
        make_console(stderr=given.json).print("", *remarks, sep="\n", style="dim", soft_wrap=True)
    return max((error.exit_status for error in errors), default=exit_status(results, given.fail_on))
