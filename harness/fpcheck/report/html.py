"""The static HTML report: an index, and a page for each op."""

import importlib.util
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fpcheck.exceptions import UsageError
from fpcheck.formats.text import brief
from fpcheck.processes.system import folder_lock
from fpcheck.report import diff_text, page_text, reproduce, shown_comparisons, text
from fpcheck.report.plots import plots_of
from fpcheck.results import store
from fpcheck.results.diff_model import AnyResult, DiffResult
from fpcheck.results.model import Result
from fpcheck.results.unfinished import with_unfinished
from fpcheck.storage import CacheEntry, write_output

if TYPE_CHECKING:
    import jinja2

_ASSETS = Path(__file__).with_name("assets")


@cache
def templates() -> "jinja2.Environment":
    import jinja2  # Not at the top, since most checks from Python write no report.

    class CompiledTemplates(jinja2.BytecodeCache):
        """Compiling them is a tenth of a small run. jinja2 checks that their source is the same."""

        def load_bytecode(self, bucket: Any) -> None:
            bucket.bytecode_from_string(self._entry(bucket).read() or b"")

        def dump_bytecode(self, bucket: Any) -> None:
            self._entry(bucket).write(bucket.bytecode_to_string())

        def _entry(self, bucket: Any) -> CacheEntry:
            return CacheEntry(
                "template", [bucket.key, jinja2.__version__, Path(__file__).read_bytes()]
            )

    environment = jinja2.Environment(
        bytecode_cache=CompiledTemplates(),
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals |= {
        "text": text,
        "diff_text": diff_text,
        "page_text": page_text,
        "reproduce": reproduce,
        "brief": brief,
        "page": _page,
        "plots_of": plots_of,
    }
    environment.filters |= {"count": "{:,}".format, "whole_numbers": page_text.whole_numbers}
    environment.tests |= {"regressed": text.regressed, "vanished": text.vanished}
    return environment


def _page(op: str | None, kind: str = "op") -> str:
    return f"{kind}-{store.slug(op or 'any')}.html"


def write_report(answers: Sequence[AnyResult], folder: Path) -> Path:
    """Write every page, and return the index's path. Later updates keep these comparisons."""
    shown_comparisons.remember([each for each in answers if isinstance(each, Result)], folder)
    return _write_pages(answers, folder)


def _write_pages(
    answers: Sequence[AnyResult],
    folder: Path,
    only: Collection[str] | None = None,
    problems: Sequence[str] = (),
) -> Path:
    """Write the index, and the pages of all ops or of `only` some. Returns the index's path."""
    results = [answer for answer in answers if isinstance(answer, Result)]
    diffs = [answer for answer in answers if isinstance(answer, DiffResult)]
    by_op = _by_op(sorted(results, key=lambda result: (text.severity(result), result.key)))
    diffs_by_op = _by_op(sorted(diffs, key=lambda diff: (diff.conforms, diff.key)))
    if _copy_assets(folder / "assets"):  # Another release's pages do not suit these scripts.
        only = None
    for kind, pages in ("op", by_op), ("diff", diffs_by_op):
        for op, found in pages.items():
            if only is None or op in only or not (folder / _page(op, kind)).exists():
                _render(f"{kind}.html", folder / _page(op, kind), op=op, results=found)
    sizes = Counter((result.key.formats, result.key.runner) for result in results)
    columns = sorted(sizes, key=lambda column: (-sizes[column], column))
    rows = {op: {(r.key.formats, r.key.runner): r for r in found} for op, found in by_op.items()}
    _render(
        "index.html",
        folder / "index.html",
        results=results,
        columns=columns,
        rows=rows,
        diffs=diffs_by_op,
        problems=problems,
    )
    return folder / "index.html"


def _by_op(results: Sequence[Any]) -> dict[str, list[Any]]:
    by_op: dict[str, list[Any]] = {}
    for result in results:
        by_op.setdefault(result.key.op, []).append(result)
    return by_op


def update_report(folder: Path, ops: Collection[str]) -> Path:
    """Write the report after a run. An unreadable file is listed, and stops nothing."""
    with folder_lock(folder):  # Of two runs that end together, the later must see the earlier's.
        answers, problems = [], []
        for kind in Result, DiffResult:
            results = []
            for path in store.result_files(folder, kind):
                try:
                    results += store.load_file(path, kind)
                except UsageError as error:
                    problems.append(str(error))
            try:
                results = with_unfinished(results, folder, kind)
            except UsageError as error:
                problems.append(str(error))
            answers += [result for result in results if not result.shard]
        try:
            answers = shown_comparisons.restore(answers, folder)
        except UsageError as error:
            problems.append(str(error))
        # What cannot be read may have been shown on any page.
        return _write_pages(answers, folder, None if problems else ops, problems)


def _render(template: str, path: Path, **context: Any) -> None:
    write_output(path, templates().get_template(template).render(context).encode(errors="replace"))


def _copy_assets(folder: Path) -> bool:
    """Bring the scripts and styles up to date, and say whether any was not."""
    # Only plotly's JavaScript is used, so the package is never imported.
    plotly = importlib.util.find_spec("plotly")
    assert plotly
    assert plotly.origin
    library = Path(plotly.origin).with_name("package_data") / "plotly.min.js"
    has_changed = False
    for source in library, *_ASSETS.glob("*.js"), *_ASSETS.glob("*.css"):
        content, copy = source.read_bytes(), folder / source.name
        if not copy.exists() or copy.read_bytes() != content:
            write_output(copy, content)
            has_changed = True
    return has_changed
