"""Results for the terminal: a table, then the details of the worst few."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from fpcheck.cli import tables
from fpcheck.cli.changes import print_changes
from fpcheck.cli.left_out import left_out_text
from fpcheck.cli.terminal import make_console, print_bytes, print_wrapped
from fpcheck.report import diff_text, text
from fpcheck.results import store
from fpcheck.results.baseline import is_regression
from fpcheck.results.diff_model import AnyResult, DiffResult
from fpcheck.results.harm import harm
from fpcheck.results.model import Result
from fpcheck.results.suggest import suggest_clamps

_FEW = 4  # Up to so many results, each has its details.
_WORST = 3  # Of more, only so many do.
_MOST_ROWS = 30  # Of a longer table, the rows that need no attention are only named.
_MOST_LINES = 24  # Of one result's details.
_SHOWN_CLAMPS = 8


def show_results(
    results: Sequence[AnyResult], options: Mapping[str, Any], left_out: Sequence[str] = ()
) -> None:
    judged = [result for result in results if isinstance(result, Result)]
    checked = [result for result in judged if not text.vanished(result)]
    if options["json"]:
        print_bytes(store.encode(results, left_out))
    elif checked:
        _print_results(checked, options)
    else:
        _print_diffs([each for each in results if isinstance(each, DiffResult)], options["verbose"])
    if any(result.baseline for result in judged):
        console = make_console(stderr=options["json"])
        console.print()
        print_changes(console, judged, options["fail_on"], options["verbose"])


def show_remarks(left_out: Sequence[str], remarks: Sequence[str], as_json: bool) -> None:
    console = make_console(stderr=as_json)
    if left_out or remarks:
        console.print()
    for remark in [left_out_text(left_out), *remarks] if left_out else remarks:
        print_wrapped(console, remark, whole=True, style="dim")


def _print_results(results: Sequence[Result], options: Mapping[str, Any]) -> None:
    verbose, is_gate = options["verbose"], options["only_regressions"]

    def needs_attention(result: Result) -> bool:
        return is_regression(result, options["fail_on"]) or not (is_gate or result.conforms)

    def needs_row(result: Result) -> bool:
        return verbose or needs_attention(result) or (result.verdict == "known" and not is_gate)

    ranked = sorted(
        results, key=lambda r: (needs_attention(r), -text.severity(r), harm(r)), reverse=True
    )
    targets = [*dict.fromkeys(result.target for result in results)]
    _print_tables(ranked, targets, needs_row, "No regression" if is_gate else "All pass")
    is_few = verbose or len(results) <= _FEW
    detailed = ranked if is_few else [*filter(needs_attention, ranked)][:_WORST]
    for result in detailed:
        _print_details(f"\n{result.title}", text.findings(result), verbose)
    console = make_console()
    if not is_few:
        counts = Counter(result.verdict for result in ranked)
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        console.print(f"\n{len(results)} results: {verdicts}. --verbose shows the details of each.")
    if clamps := [entry for result in results for entry in suggest_clamps(result)]:
        console.print("\nTo keep the crashes from the target, add to known_issues.yaml:")
        console.print(*clamps[:_SHOWN_CLAMPS], sep="\n", soft_wrap=True)
        if len(clamps) > _SHOWN_CLAMPS:
            console.print(f"# `fpcheck issues suggest` prints all {len(clamps)}.")


def _print_tables(
    results: Sequence[Result],
    targets: Sequence[str],
    needs_row: Callable[[Result], bool],
    untroubled: str,
) -> None:
    """The table of results. In a long one, the rows that are not needed come under `untroubled`."""
    console, rows = make_console(), {*map(tables.row_name, results)}
    if len(rows) > _MOST_ROWS:
        rows = {tables.row_name(result) for result in results if needs_row(result)}
    shown = [result for result in results if tables.row_name(result) in rows]
    if targets[1:] and len(results) > _FEW:
        for table in tables.side_by_side(shown, targets):
            console.print(table)
    elif shown:
        console.print(tables.listing(shown))
    ops: dict[str, set[str]] = {}
    for result in (result for result in results if tables.row_name(result) not in rows):
        op, formats = tables.row_name(result)
        ops.setdefault(", ".join(filter(None, [formats, text.coverage(result)])), set()).add(op)
    for formats, names in sorted(ops.items()):
        print_wrapped(
            console, f"{untroubled} in {formats}: {', '.join(sorted(names))}.", whole=True
        )


def _print_details(title: str, details: Iterable[tuple[str, str]], verbose: bool) -> None:
    console, lines = make_console(), [*details]
    console.print(title, style="bold")
    if len(lines) > _MOST_LINES and not verbose:
        lines[_MOST_LINES:] = [("", f"--verbose shows {len(lines) - _MOST_LINES} more lines")]
    for label, detail in lines:
        print_wrapped(console, detail, f"  {label:<11} ", whole=verbose)


def _print_diffs(results: Sequence[DiffResult], verbose: bool) -> None:
    console, detailed = make_console(), results
    if len(results) > _FEW and not verbose:
        worst = [result for result in results if not result.conforms]
        worst.sort(key=lambda result: -result.unexcused / max(result.checked, 1))
        detailed = worst[:_WORST]
        if worst:
            console.print(tables.differences(worst))
            console.print()
    for result in detailed:
        _print_details(result.title, diff_text.details(result), verbose)
    if len(results) > 1:
        differing = [result for result in results if result.unexcused]
        ops = ", ".join(dict.fromkeys(result.op for result in differing if result.op))
        summary = f"{len(differing)} of {len(results)} comparisons differ"
        console.print()
        print_wrapped(console, f"{summary}: {ops}." if ops else f"{summary}.", whole=True)
