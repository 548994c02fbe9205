"""Results for the terminal: a table, then the details of each."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from fpcheck.cli.terminal import make_table
from fpcheck.formats import text
from fpcheck.formats.format import Format, stored_format
from fpcheck.results.model import Result

_STYLES = {
    "pass": "bold green",
    "known": "bold yellow",
    "fail": "bold red",
    "incomplete": "bold red",
}
_SHOWN_RANGES = 3


def print_results(console: Console, results: Sequence[Result]) -> None:
    table = make_table(
        *("op", "dtype", "target", "verdict", "max ULP", "tolerance", "checked", "failed"),
        numeric=("max ULP", "checked", "failed"),
    )
    for result in results:
        table.add_row(
            result.op,
            _formats(result),
            result.target,
            Text(result.verdict + _coverage_mark(result), _STYLES[result.verdict]),
            ulps(result.max_ulp),
            result.tolerance.text,
            f"{result.counts.checked:,}",
            f"{result.counts.failed:,}",
        )
    console.print(table)
    for result in results:
        console.print(f"\n{result.op} {_formats(result)} on {result.target}", style="bold")
        for label, detail in _details(result):
            console.print(Text.assemble((f"  {label:<12}", "dim"), detail), soft_wrap=True)


def ulps(error: float) -> str:
    return f"{error:.6f}" if error < 1e6 else f"{error:.4g}"


def spelt_out(fmt: Format, bits: int) -> str:
    return f"{text.decimal(fmt, bits)} = {text.hex_float(fmt, bits)} = {fmt.hex(bits)}"


def _formats(result: Result) -> str:
    return result.dtype if result.to in (result.dtype, "bool") else f"{result.dtype} to {result.to}"


def _coverage_mark(result: Result) -> str:
    return "" if result.exhaustive else " (sampled)" if result.sampled else " (partial)"


def _details(result: Result) -> Iterator[tuple[str, str]]:
    source, to, counts = stored_format(result.dtype), stored_format(result.to), result.counts

    def brief(fmt: Format, pattern: str | None) -> str:
        return f"{text.decimal(fmt, int(pattern, 16))} ({pattern})" if pattern else "nothing"

    kind = "every input" if result.exhaustive else "sampled" if result.sampled else "a subset"
    others = (
        f", {count:,} {name}"
        for name in ("clamped", "unspecified", "skipped", "flushed", "excused")
        if (count := getattr(counts, name))
    )
    seed = f" with seed {result.inputs.seed}" if result.sampled else ""
    yield (
        "inputs",
        f"{counts.inputs:,} ({kind}{seed}), {counts.misrounded:,} misrounded{''.join(others)}",
    )
    if result.worst:
        yield "worst input", spelt_out(source, int(result.worst[0].input[0], 16))
        yield "abs. error", f"at most {result.max_abs_error:.4g}"
    yield "tolerance", result.tolerance.source
    for fault, count in result.faults.items():
        if first := next((f for f in result.failures if f.fault == fault), None):
            yield (
                fault,
                (
                    f"{count:,}, such as {brief(source, first.input[0])}: "
                    f"got {brief(to, first.got)}, expected {brief(to, first.expected)}"
                ),
            )
    ranges = [found for found in result.failing_ranges if not found.excused]
    for found in ranges[:_SHOWN_RANGES]:
        yield (
            "fails on",
            f"{brief(source, found.first)} to {brief(source, found.last)}: {found.failed:,}",
        )
    if len(ranges) > _SHOWN_RANGES:
        yield "", f"and {len(ranges) - _SHOWN_RANGES} more ranges, which the result file lists"
    if counts.failed and (widest := result.widest_passing):
        yield "passes on", f"{brief(source, widest.low)} to {brief(source, widest.high)}"
    for issue in result.known_issues:
        verb = "clamped" if issue.action == "clamp" else "excused"
        yield verb, f"{issue.inputs:,}: {issue.reason} ({issue.where})"
