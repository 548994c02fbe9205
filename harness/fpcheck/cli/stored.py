"""The commands that work on stored results: merge, compare, accept and report."""

import webbrowser
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from rich.text import Text

from fpcheck.cli.summary import exit_status, show_results
from fpcheck.cli.terminal import make_console
from fpcheck.exceptions import UsageError
from fpcheck.report import ci
from fpcheck.report.html import update_report, write_report
from fpcheck.results import store
from fpcheck.results.compare import FailOn, as_baseline, by_key, compare_all, counts_as_regression
from fpcheck.results.model import DiffResult, Result
from fpcheck.results.unfinished import (
    Notice,
    load_answers,
    notices_in,
    post_over_older_results,
    save_finished,
    with_unfinished,
)
from fpcheck.runs.merge import merge_folders
from fpcheck.storage import write_output

_STYLES = {"regressed": "bold red", "vanished": "bold red", "improved": "bold green"}


def merge_command(folders: Sequence[Path], out: Path, as_json: bool) -> int:
    store.check_writable(out)
    results, misfits = merge_folders(folders)
    for result in results:
        save_finished(result, out)
    ops = [result.key.op for result in results]
    for subject, error in misfits.items():
        ops += post_over_older_results([Notice(subject, None)], out, error)
    if ops:
        update_report(out, ops)
    if misfits:
        raise UsageError("\n".join(dict.fromkeys(map(str, misfits.values()))))
    show_results(results, as_json)
    return exit_status(results)


def _whole_results(folder: Path) -> list[Result]:
    """A folder's results. Shards that lie beside their merged result are passed over."""
    results = load_answers(folder)
    merged = {result.key for result in results if not result.shard}
    return list(by_key([r for r in results if not (r.shard and r.key in merged)]).values())


def _compared(old: Path, new: Path) -> list[Result]:
    pairs = compare_all(_whole_results(old), _whole_results(new))
    return [replace(result, baseline=replace(found, folder=str(old))) for result, found in pairs]


def compare_command(old: Path, new: Path, fail_on: FailOn, as_json: bool) -> int:
    results, console = _compared(old, new), make_console(stderr=as_json)
    comparisons = [(result, result.baseline) for result in results if result.baseline]
    for result, comparison in comparisons:
        if comparison.changes or comparison.status != "same":
            status = (comparison.status, _STYLES.get(comparison.status, "bold"))
            console.print(Text.assemble(f"{result.title}: ", status), soft_wrap=True)
            for change in comparison.changes:
                console.print(f"  {change.text}", soft_wrap=True)
    regressed = sum(counts_as_regression(comparison, fail_on) for _, comparison in comparisons)
    console.print(f"{len(results)} compared; regressions that count: {regressed}.")
    if as_json:
        show_results(results, as_json=True)
    return int(regressed > 0)


def accept_command(folder: Path, out: Path, prune: bool) -> None:
    if out.resolve() == folder.resolve():
        raise UsageError(f"{out} holds the run itself; name another folder with --out")
    store.check_writable(out)
    accepted = [as_baseline(result) for result in _whole_results(folder)]
    kept = {store.file_name(result.key) for result in accepted}
    # Each is loaded first, so that nothing but a result is ever deleted.
    dropped = [
        p for p in store.result_files(out) if prune and p.name not in kept and store.load_file(p)
    ]
    for result in accepted:
        save_finished(result, out)
    for path in dropped:
        path.unlink()
    print(f"{out}: {len(accepted)} accepted, {len(dropped)} removed.")


def report_command(
    folder: Path, baseline: Path | None, junit: Path | None, markdown: Path | None, open_it: bool
) -> None:
    diffs = with_unfinished(store.load_all(folder, DiffResult), folder, DiffResult)
    diffs, results = [diff for diff in diffs if not diff.shard], []
    has_results = store.result_files(folder) or notices_in(folder)
    if has_results or baseline or junit or markdown or not diffs:
        results = _compared(baseline, folder) if baseline else _whole_results(folder)
    index = write_report([*results, *diffs], folder)
    for path, render in (junit, ci.junit), (markdown, ci.markdown):
        if path:
            write_output(path, render(results))
    print(index)
    if open_it:
        webbrowser.open(index.resolve().as_uri())
