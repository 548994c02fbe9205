"""`fpcheck issues check` and `fpcheck issues suggest`."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any

from rich.text import Text

from fpcheck.cli.settings import settings_of
from fpcheck.cli.terminal import TerminalProgress, make_console, make_table
from fpcheck.exceptions import FpcheckError, UnavailableError
from fpcheck.formats.format import FLOAT32
from fpcheck.results.model import Result
from fpcheck.results.suggest import suggest_entries
from fpcheck.results.unfinished import load_answers
from fpcheck.runs.issue_check import Review, review
from fpcheck.runs.probing import describe
from fpcheck.runs.rerun import Rerun
from fpcheck.runs.settings import Case, resolve_ops
from fpcheck.spec.catalogue import in_catalogue
from fpcheck.spec.known_issues import DEFAULT_FILE
from fpcheck.workers.executors import Executor, LocalExecutor
from fpcheck.workers.process import WorkerGroup

_STYLES = {"needed": "green", "stale": "bold red", "too wide": "bold red", "not checked": "yellow"}


def check_command(options: Mapping[str, Any], executor: Executor) -> int:
    file, targets = options["known_issues"] or DEFAULT_FILE, options["target"] or ["numpy", "libm"]
    settings = settings_of({**options, "known_issues": file, "target": targets})
    spellings = {op.name: spelling for spelling, op in resolve_ops(settings.ops or ["all"])}
    for target in settings.targets if options["target"] else []:
        with suppress(UnavailableError):  # A target that is named must at least load.
            request = Case("sqrt", None, True, FLOAT32, FLOAT32).request(target)
            describe(request, executor, WorkerGroup((target,)))
    reviews, progress = [], TerminalProgress()
    for issue in settings.issues:
        # An entry does not say whose arrays its target takes, so the options do.
        covered = (
            t for t in settings.targets if issue.target and issue.target.covers(t, t.dispatch)
        )
        named_target = next(covered, None)
        if (options["target"] and issue.target and not named_target) or (
            options["op"] and issue.op not in spellings
        ):
            continue
        # An op with values, such as pow(y=2.5), is in no list but can be found by its name.
        is_ours = "(" in issue.op and in_catalogue(issue.op)
        if op := spellings.get(issue.op, issue.op if is_ours else None):
            only = named_target or issue.target
            reviews.append(review(issue, op, only, settings, executor, progress))
        else:
            reviews.append(Review(issue, "not checked", "give its op with --op file.py:name"))

    table = make_table("entry", "op", "target", "action", "state", "")
    for found in reviews:
        issue, state = found.issue, Text(found.state, _STYLES[found.state])
        table.add_row(
            issue.where, issue.op, str(issue.target or "*"), issue.action, state, found.detail
        )
    make_console().print(table if reviews else f"{file} has no entry to check.")
    return int(any(found.state in ("stale", "too wide") for found in reviews))


def suggest_command(folder: Path, options: Mapping[str, Any]) -> None:
    results = [result for result in load_answers(folder) if not result.error]
    progress, entries = TerminalProgress(), list[str]()
    for_users_code = any(":" in result.target for result in results)
    # A target or an op may print, and standard output is for the entries.
    with (
        redirect_stdout(sys.stderr),
        LocalExecutor(options["workers"], for_users_code=for_users_code) as executor,
    ):
        for result in results:
            rerun = Rerun(result, options["sample"], executor, progress, partial(_warn, result))
            entries += suggest_entries(result, rerun)
    # Only now, since the output may be going to the very file that the reruns read.
    for entry in entries:
        print(entry)
    if not entries:
        print(f"{folder} has no failure that needs an entry.", file=sys.stderr)


def _warn(result: Result, error: FpcheckError) -> None:
    print(
        f"fpcheck: {result.title} cannot be run again to check its entries: {error}",
        file=sys.stderr,
    )
