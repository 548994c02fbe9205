"""Results for the terminal: a table, then the details of each."""

import re
from collections.abc import Iterable, Sequence

from rich.text import Text

from fpcheck.cli.terminal import make_console, make_table, print_bytes
from fpcheck.report import diff_text, text
from fpcheck.results import store
from fpcheck.results.compare import FailOn, counts_as_regression
from fpcheck.results.model import AnyResult, DiffResult, Result
from fpcheck.results.suggest import suggest_clamps

_SHOWN_CLAMPS = 8
_STYLES = {"pass": "bold green", "known": "bold yellow"}


def left_out_text(reasons: Iterable[str]) -> str:
    """The reasons as one sentence, in which ops that are left out alike are listed together."""
    ops: dict[tuple[str, str], list[str]] = {}
    for reason in reasons:
        lack = re.fullmatch(r"(.+? has no (?:bound for )?)(\S+)( (?:for|in) .+)", reason)
        before, op, after = lack.groups() if lack else (reason, "", "")
        ops.setdefault((before, after), []).append(op)
    clauses = (before + ", ".join(names) + after for (before, after), names in ops.items())
    return f"Left out: {'; '.join(clauses)}."


def show_results(results: Sequence[AnyResult], as_json: bool, left_out: Sequence[str] = ()) -> None:
    if as_json:
        print_bytes(store.encode(results, left_out))
        return
    if judged := [result for result in results if isinstance(result, Result)]:
        _print_results(judged)
    _print_diffs([result for result in results if isinstance(result, DiffResult)])


def _print_details(title: str, details: Iterable[tuple[str, str]]) -> None:
    console = make_console()
    console.print(title, style="bold")
    for label, detail in details:
        console.print(Text.assemble((f"  {label:<12}", "dim"), detail), soft_wrap=True)


def _print_diffs(results: Sequence[DiffResult]) -> None:
    for result in results:
        _print_details(result.title, diff_text.details(result))
    if len(results) > 1:
        differing = [result for result in results if result.unexcused]
        ops = ", ".join(dict.fromkeys(result.op for result in differing if result.op))
        summary = f"{len(differing)} of {len(results)} comparisons differ"
        make_console().print(f"\n{summary}: {ops}." if ops else f"\n{summary}.", soft_wrap=True)


def _print_results(results: Sequence[Result]) -> None:
    console = make_console()
    table = make_table(
        *("op", "dtype", "target", "verdict", "max ULP", "tolerance", "checked", "failed"),
        numeric=("max ULP", "checked", "failed"),
    )
    for result in results:
        table.add_row(
            result.op,
            result.key.formats,
            result.key.runner,
            Text(text.verdict(result), _STYLES.get(result.verdict, "bold red")),
            text.max_error(result),
            result.tolerance.text,
            f"{result.counts.checked + result.counts.searched:,}",
            f"{result.counts.failed:,}",
        )
    console.print(table)
    for result in results:
        _print_details(f"\n{result.title}", text.details(result))
    if clamps := [entry for result in results for entry in suggest_clamps(result)]:
        console.print("\nTo keep the crashes from the target, add to known_issues.yaml:")
        console.print(*clamps[:_SHOWN_CLAMPS], sep="\n", soft_wrap=True)
        if len(clamps) > _SHOWN_CLAMPS:
            console.print(f"# `fpcheck issues suggest` prints all {len(clamps)}.")


def exit_status(results: Sequence[AnyResult], fail_on: FailOn = "any") -> int:
    verdicts = {result.verdict for result in results}
    if "fail" in verdicts:
        return 1
    if "incomplete" in verdicts:
        return 3
    comparisons = (result.baseline for result in results if isinstance(result, Result))
    return int(any(each and counts_as_regression(each, fail_on) for each in comparisons))
