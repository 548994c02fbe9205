"""`fpcheck run`."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from fpcheck.cli.options import Given
from fpcheck.cli.settings import make_settings
from fpcheck.cli.summary import print_results
from fpcheck.cli.terminal import TerminalProgress, make_console
from fpcheck.results import store
from fpcheck.results.model import Result
from fpcheck.runs.plan import make_plan
from fpcheck.runs.sweeps import run_check
from fpcheck.sweep.pool import Pool


def run_command(given: Given, pool: Pool) -> int:
    results: list[Result] = []
    progress = TerminalProgress()
    with redirect_stdout(sys.stderr):  # A user's op may print.
        settings = make_settings(given)
        store.check_writable(given.out)
        plan = make_plan(settings, pool, progress)
        for check in plan.checks:
            results.append(run_check(check, settings.shards, pool, progress))
            store.save(results[-1], given.out)
            if settings.fail_fast and results[-1].verdict == "fail":
                break

    console = make_console(stderr=given.json)
    if given.json:
        sys.stdout.buffer.write(store.encode(results))
    else:
        print_results(console, results)
    if plan.unavailable:
        console.print(f"Left out: {'; '.join(plan.unavailable)}.", style="dim")
    if unrun := len(plan.checks) - len(results):
        console.print(f"Stopped at the first failure; checks not run: {unrun}.")
    return exit_status(results)


def exit_status(results: Sequence[Result]) -> int:
    verdicts = {result.verdict for result in results}
    return 1 if "fail" in verdicts else 3 if "incomplete" in verdicts else 0
