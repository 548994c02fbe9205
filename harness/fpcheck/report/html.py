"""The static HTML report: an index, and a page for each op."""

import fcntl
import importlib.util
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fpcheck.errors import UsageError
from fpcheck.formats.names import stored_format
from fpcheck.report import reproduce, text
from fpcheck.report.plots import plots_of
from fpcheck.results import store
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
        "reproduce": reproduce,
        "format_of": stored_format,
        "page": _page,
    }
    environment.filters |= {"count": "{:,}".format}
    environment.tests |= {"regressed": text.regressed, "vanished": text.vanished}
    return environment


def _page(op: str) -> str:
    return f"op-{store.slug(op)}.html"


def write_report(
    results: Sequence[Result],
    folder: Path,
    only: Collection[str] | None = None,
    problems: Sequence[str] = (),
) -> Path:
    """Write the index, and the pages of all ops or of `only` some. Returns the index's path."""
    by_op: dict[str, list[Result]] = {}
    for result in sorted(results, key=lambda result: (text.severity(result), result.key)):
        by_op.setdefault(result.op, []).append(result)
    _copy_assets(folder / "assets")
    for op, found in by_op.items():
        if only is None or op in only or not (folder / _page(op)).exists():
            _render("op.html", folder / _page(op), op=op, results=found, plots=plots_of(found))
    sizes = Counter((result.key.formats, result.key.runner) for result in results)
    columns = sorted(sizes, key=lambda column: (-sizes[column], column))
    rows = {op: {(r.key.formats, r.key.runner): r for r in found} for op, found in by_op.items()}
    _render(
        "index.html",
        folder / "index.html",
        results=results,
        columns=columns,
        rows=rows,
        problems=problems,
    )
    return folder / "index.html"


def update_report(folder: Path, ops: Collection[str]) -> Path:
    """After a run. An unreadable file of another run's is listed, and stops nothing."""
    with _alone_in(folder):
        results, problems = [], []
        for path in store.result_files(folder):
            try:
                results += store.load_file(path)
            except UsageError as error:
                problems.append(str(error))
        try:
            results = with_unfinished(results, folder)
        except UsageError as error:
            problems.append(str(error))
        return write_report([r for r in results if not r.shard], folder, ops, problems)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Of two runs that end together, the later must see the earlier's results."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _render(template: str, path: Path, **context: Any) -> None:
    write_output(path, templates().get_template(template).render(context).encode(errors="replace"))


def _copy_assets(folder: Path) -> None:
    # Only plotly's JavaScript is used, so the package is never imported.
    plotly = importlib.util.find_spec("plotly")
    assert plotly
    assert plotly.origin
    library = Path(plotly.origin).with_name("package_data") / "plotly.min.js"
    for source in library, *_ASSETS.glob("*.js"), *_ASSETS.glob("*.css"):
        content, copy = source.read_bytes(), folder / source.name
        if not copy.exists() or copy.read_bytes() != content:
            write_output(copy, content)
