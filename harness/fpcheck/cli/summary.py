"""Results for the terminal: a table, then the details of each."""

from collections.abc import Sequence

from rich.text import Text

from fpcheck.cli.terminal import make_console, make_table, print_bytes
from fpcheck.report import text
from fpcheck.results import store
from fpcheck.results.compare import FailOn, counts_as_regression
from fpcheck.results.model import Result
from fpcheck.results.suggest import suggest_clamps

_SHOWN_CLAMPS = 8
_STYLES = {"pass": "bold green", "known": "bold yellow"}


def show_results(results: Sequence[Result], as_json: bool, left_out: Sequence[str] = ()) -> None:
    if as_json:
        print_bytes(store.encode(results, left_out))
    elif results:
        _print_results(results)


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
            f"{result.counts.checked:,}",
            f"{result.counts.failed:,}",
        )
    console.print(table)
    for result in results:
        console.print(f"\n{result.title}", style="bold")
        for label, detail in text.details(result):
            console.print(Text.assemble((f"  {label:<12}", "dim"), detail), soft_wrap=True)
    if clamps := [entry for result in results for entry in suggest_clamps(result)]:
        console.print("\nTo keep the crashes from the target, add to known_issues.yaml:")
        console.print(*clamps[:_SHOWN_CLAMPS], sep="\n", soft_wrap=True)
        if len(clamps) > _SHOWN_CLAMPS:
            console.print(f"# `fpcheck issues suggest` prints all {len(clamps)}.")


def exit_status(results: Sequence[Result], fail_on: FailOn = "any") -> int:
    verdicts = {result.verdict for result in results}
    if "fail" in verdicts:
        return 1
    if "incomplete" in verdicts:
        return 3
    return int(any(r.baseline and counts_as_regression(r.baseline, fail_on) for r in results))
