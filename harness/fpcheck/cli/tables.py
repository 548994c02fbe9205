"""The terminal's tables of results. Rows come in the order of their results."""

from collections.abc import Iterator, Sequence

from rich.table import Table
from rich.text import Text

from fpcheck.cli.terminal import make_table
from fpcheck.report import diff_text, text
from fpcheck.results.diff_model import DiffResult
from fpcheck.results.model import Result

_STYLES = {"pass": "bold green", "known": "bold yellow"}
_MOST_TARGETS = 4  # In one table.
_WIDEST_NAME, _WIDEST_CELL = 60, 50


def row_name(result: Result) -> tuple[str, str]:
    """The op, and the formats and manner, which the results in one row have in common."""
    return result.op, ", ".join([result.key.formats, *result.key.manner])


def listing(results: Sequence[Result]) -> Table:
    """A row for each result."""
    table = make_table(
        *("op", "dtype", "target", "verdict", "max ULP", "tolerance", "checked", "failed"),
        *["faults"] * any(map(text.troubles, results)),
        numeric=("max ULP", "checked", "failed"),
        widest=_WIDEST_NAME,
    )
    for result in results:
        table.add_row(
            result.op,
            result.key.formats,
            result.key.runner,
            _verdict(result),
            text.rounds_correctly(result) or text.max_error(result),
            result.tolerance.text,
            f"{result.counts.checked + result.counts.searched:,}",
            f"{result.counts.failed:,}",
            *filter(None, [text.troubles(result)]),
        )
    return table


def side_by_side(results: Sequence[Result], targets: Sequence[str]) -> Iterator[Table]:
    """Tables with a column for each target, and a row for each op and format."""
    for start in range(0, len(targets), _MOST_TARGETS):
        columns = targets[start : start + _MOST_TARGETS]
        rows: dict[tuple[str, str], dict[str, Text]] = {}
        for result in (result for result in results if result.target in columns):
            rows.setdefault(row_name(result), {})[result.target] = _cell(result)
        table = make_table("op", "dtype", *columns, widest=_WIDEST_CELL)
        for name, cells in rows.items():
            table.add_row(*name, *(cells.get(target, Text("-", "dim")) for target in columns))
        if rows:
            yield table


def differences(results: Sequence[DiffResult]) -> Table:
    table = make_table("comparison", "verdict", "different", "of", numeric=("different", "of"))
    for result in results:
        counts = (f"{result.counts[name]:,}" for name in ("different", "inputs"))
        table.add_row(result.title, diff_text.verdict(result), *counts)
    return table


def _cell(result: Result) -> Text:
    error = text.rounds_correctly(result) or f"{text.short_max_error(result)} ULP"
    troubles = text.troubles(result)
    return Text.assemble(_verdict(result), f" {error}", f": {troubles}" * bool(troubles))


def _verdict(result: Result) -> Text:
    words = text.verdict(result)
    if text.regressed(result):
        return Text(f"{words}, regressed", "bold red")
    return Text(words, _STYLES.get(result.verdict, "bold red"))
