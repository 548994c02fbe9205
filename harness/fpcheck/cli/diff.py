"""`fpcheck diff`."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout

from rich.text import Text

from fpcheck.cli.options import Given
from fpcheck.cli.settings import make_settings
from fpcheck.cli.terminal import TerminalProgress, make_console, print_bytes
from fpcheck.formats.names import stored_format
from fpcheck.formats.text import box_text
from fpcheck.report.text import brief
from fpcheck.results import store
from fpcheck.results.model import DiffResult
from fpcheck.runs.diffs import run_diffs
from fpcheck.storage import write_output
from fpcheck.workers.executors import Executor

_SHOWN = 3


def diff_command(given: Given, executor: Executor) -> int:
    with redirect_stdout(sys.stderr):  # A user's op may print.
        if given.out:
            store.check_writable(given.out)
        results, left_out = run_diffs(make_settings(given), executor, TerminalProgress())
    console = make_console()
    for result in results:
        first, other = result.sides
        if given.out:
            name = store.slug(
                result.op or "any", result.dtype, result.to, first.runner, other.runner
            )
            write_output(given.out / "diffs" / f"{name}.json", store.encode([result]))
        if not given.json:
            subject = f"{result.op or ''} {other.formats}".strip()
            console.print(f"{subject}: {other.runner} against {first.runner}", style="bold")
            for label, detail in _details(result):
                console.print(Text.assemble((f"  {label:<12}", "dim"), detail), soft_wrap=True)
    if given.json:
        print_bytes(store.encode(results, left_out))
    elif len(results) > 1:
        differing = [r for r in results if r.counts["different"]]
        ops = ", ".join(dict.fromkeys(r.op for r in differing if r.op))
        summary = f"{len(differing)} of {len(results)} comparisons differ"
        console.print(f"\n{summary}: {ops}." if ops else f"\n{summary}.", soft_wrap=True)
    if left_out:
        make_console(stderr=given.json).print(
            f"\nLeft out: {'; '.join(left_out)}.", style="dim", soft_wrap=True
        )
    return int(any(result.counts["different"] for result in results))


def _details(result: DiffResult) -> Iterator[tuple[str, str]]:
    source, to, counts = stored_format(result.dtype), stored_format(result.to), result.counts
    kind = "every input" if result.exhaustive else "sampled" if result.sampled else "a subset"
    clamped = f", {counts['clamped']:,} clamped" * bool(counts["clamped"])
    yield "different", f"{counts['different']:,} of {counts['inputs']:,} ({kind}{clamped})"
    first, other = (environment.versions for environment in result.environments)
    for name in sorted(first.keys() & other.keys()):
        if first[name] != other[name]:
            yield "versions", f"{name} {other[name]} against {first[name]}"
    if counts["nan_payloads"]:
        yield "NaNs", f"{counts['nan_payloads']:,} more differ only in which NaN they give"
    if not counts["different"]:
        return
    edges = [int(edge) for edge in result.steps.edges]
    names = ["the sign of zero", *(f"up to {edge:,}" for edge in edges[1:]), f"over {edges[-1]:,}"]
    bins = (
        *zip(names, result.steps.counts, strict=True),
        ("NaN or no result on one side", counts["one_nan"]),
    )
    yield "steps apart", "; ".join(f"{name}: {count:,}" for name, count in bins if count)
    if nearer := result.nearer:
        sides = (
            (result.sides[0].runner, nearer["first"]),
            (result.sides[1].runner, nearer["other"]),
            ("neither", nearer["neither"]),
        )
        yield "nearer", "; ".join(f"{name}: {count:,}" for name, count in sides)
    for found in sorted(result.ranges, key=lambda found: -found.different)[:_SHOWN]:
        yield "where", f"{box_text(source, found.box)}: {found.different:,}"
    if len(result.ranges) > _SHOWN:
        yield "", f"--json lists all {len(result.ranges)} ranges"
    for example in result.examples[:_SHOWN]:
        outputs = f"{brief(to, example.other)} against {brief(to, example.first)}"
        side = f"; {example.nearer} is nearer" if example.nearer else ""
        yield "furthest", f"at {brief(source, *example.input)}: {outputs}{side}"
