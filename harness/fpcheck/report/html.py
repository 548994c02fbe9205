"""The static HTML report: an index, and a page for each op."""

import fcntl
import importlib.util
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from fpcheck.errors import UsageError
from fpcheck.formats import text as numbers
from fpcheck.formats.format import stored_format
from fpcheck.report import reproduce, text
from fpcheck.results import store
from fpcheck.results.model import BoundUsed, Result
from fpcheck.storage import write_output

_ASSETS = Path(__file__).with_name("assets")


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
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
            _render("op.html", folder / _page(op), op=op, results=found, plots=_plots(found))
    sizes = Counter((result.formats, result.target) for result in results)
    columns = sorted(sizes, key=lambda column: (-sizes[column], column))
    rows = {op: {(r.formats, r.target): r for r in found} for op, found in by_op.items()}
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
                results += [result for result in store.load_file(path) if not result.shard]
            except UsageError as error:
                problems.append(str(error))
        return write_report(results, folder, ops, problems)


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


def _plots(results: Sequence[Result]) -> list[dict[str, Any]]:
    """One for each format, with its targets overlaid, in the results' order."""
    plots: dict[str, dict[str, Any]] = {}
    for result in results:
        fmt = stored_format(result.dtype)
        grid = {
            "width": fmt.width,
            "precision": fmt.precision,
            "emin": fmt.emin,
            "largest": fmt.largest_bits,
        }
        plot = plots.setdefault(
            result.formats, {"title": result.formats, "format": grid, "series": []}
        )
        clamps = (
            ends for issue in result.known_issues if issue.action == "clamp" for ends in issue.spans
        )
        plot["series"].append(
            {
                "name": result.target
                + (f" ({text.coverage(result)})" if text.coverage(result) else ""),
                "spans": result.inputs.spans,
                "shift": result.regions.shift,
                "first": result.regions.first,
                "errors": [
                    e if n else None
                    for e, n in zip(result.regions.max_ulp, result.regions.checked, strict=True)
                ],
                "bounds": [_bound_line(result, bound) for bound in result.tolerance.bounds],
                "shaded": [
                    *(
                        (r.first, r.last, "excused" if r.excused else "failing")
                        for r in result.failing_ranges
                    ),
                    *((*ends, "clamped") for ends in clamps),
                ],
                "edges": result.histogram.edges,
                "histogram": result.histogram.counts,
            }
        )
    return list(plots.values())


def _bound_line(result: Result, bound: BoundUsed) -> dict[str, Any]:
    """A bound as an error. N steps allow about N + 1/2; an absolute bound has no fixed line."""
    relative = (bound.rtol or 0) * 2.0 ** stored_format(result.to).precision
    level = max(bound.ulp or 0, -1 if bound.steps is None else bound.steps + 0.5, relative)
    ends = [
        max(min(numbers.parse_float(end), 1e308), -1e308) for end in bound.range or ("-inf", "inf")
    ]
    return {"range": ends, "level": level or None, "growth": bound.growth}
