"""The commands that work on stored results: merge, compare, accept and report."""

import webbrowser
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fpcheck.cli.changes import print_changes
from fpcheck.cli.summary import show_results
from fpcheck.cli.terminal import make_console, print_bytes
from fpcheck.exceptions import UsageError
from fpcheck.report import ci
from fpcheck.report.html import update_report, write_report
from fpcheck.results import store
from fpcheck.results.baseline import NEEDS_BASELINE, accept, exit_status
from fpcheck.results.compare import by_key, compare_all
from fpcheck.results.diff_model import DiffResult
from fpcheck.results.model import Result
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


def merge_command(folders: Sequence[Path], out: Path, options: Mapping[str, Any]) -> int:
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
    show_results(results, options)
    return exit_status(results)


def _whole_results(folder: Path) -> list[Result]:
    """A folder's results. Shards that lie beside their merged result are passed over."""
    results = load_answers(folder)
    merged = {result.key for result in results if not result.shard}
    return list(by_key([r for r in results if not (r.shard and r.key in merged)]).values())


def _compared(old: Path, new: Path, is_gate: bool) -> list[Result]:
    pairs = compare_all(_whole_results(old), _whole_results(new), same_search=is_gate)
    return [replace(result, baseline=replace(found, folder=str(old))) for result, found in pairs]


def compare_command(old: Path, new: Path, options: Mapping[str, Any]) -> int:
    results, fail_on = _compared(old, new, options["only_regressions"]), options["fail_on"]
    print_changes(make_console(stderr=options["json"]), results, fail_on, options["verbose"])
    if options["json"]:
        print_bytes(store.encode(results))
    return exit_status(results, fail_on, only_regressions=True)


def accept_command(folder: Path, out: Path, prune: bool) -> None:
    if out.resolve() == folder.resolve():
        raise UsageError(f"{out} holds the run itself; name another folder with --out")
    store.check_writable(out)
    accepted = _whole_results(folder)
    kept = {store.file_name(result.key) for result in accepted}
    # Each is loaded first, so that nothing but a result is ever deleted.
    dropped = [
        p for p in store.result_files(out) if prune and p.name not in kept and store.load_file(p)
    ]
    accept(accepted, out)
    for path in dropped:
        path.unlink()
    print(f"{out}: {len(accepted)} accepted, {len(dropped)} removed.")


def report_command(
    folder: Path,
    junit: Path | None,
    markdown: Path | None,
    open_it: bool,
    options: Mapping[str, Any],
) -> None:
    baseline, is_gate = options["baseline"], options["only_regressions"]
    if is_gate and not baseline:
        raise UsageError(NEEDS_BASELINE)
    diffs = with_unfinished(store.load_all(folder, DiffResult), folder, DiffResult)
    diffs, results = [diff for diff in diffs if not diff.shard], []
    has_results = store.result_files(folder) or notices_in(folder)
    if has_results or baseline or junit or markdown or not diffs:
        results = _compared(baseline, folder, is_gate) if baseline else _whole_results(folder)
    index = write_report([*results, *diffs], folder)
    if junit:
        write_output(junit, ci.junit(results, is_gate))
    if markdown:
        write_output(markdown, ci.markdown(results))
    print(index)
    if open_it:
        webbrowser.open(index.resolve().as_uri())
