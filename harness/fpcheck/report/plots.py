"""The data that `assets/plots.js` draws."""

from collections.abc import Sequence
from typing import Any

from fpcheck.formats import spans
from fpcheck.formats import text as numbers
from fpcheck.formats.format import Format
from fpcheck.formats.names import stored_format
from fpcheck.formats.spans import Spans
from fpcheck.report import text
from fpcheck.results.model import BoundUsed, Result


def plots_of(results: Sequence[Result]) -> list[dict[str, Any]]:
    """A plot for each format, with its targets together, in the results' order."""
    plots: dict[str, dict[str, Any]] = {}
    for result in (result for result in results if not result.error):
        fmt, paired = stored_format(result.dtype), len(result.inputs.axes) > 1
        grid = {
            "width": fmt.width,
            "precision": fmt.precision,
            "emin": fmt.emin,
            "largest": fmt.largest_bits,
        }
        names = result.signature.names
        about = {"title": result.key.formats, "format": grid, "paired": paired, "names": names}
        plot = plots.setdefault(result.key.formats, {**about, "series": []})
        plot["series"].append(
            {
                "name": result.key.runner
                + f" ({text.coverage(result)})" * bool(text.coverage(result)),
                "edges": result.histogram.edges,
                "histogram": result.histogram.counts,
                **(_heat_map(result, fmt) if paired else _line(result)),
            }
        )
    return list(plots.values())


def _errors(result: Result) -> list[float | None]:
    """Each region's largest error, or None where nothing was checked. A baseline has no regions."""
    pairs = zip(result.regions.max_ulp, result.regions.checked, strict=False)
    return [error if checked else None for error, checked in pairs]


def _line(result: Result) -> dict[str, Any]:
    clamps = (
        ends for issue in result.known_issues if issue.action == "clamp" for ends in issue.spans
    )
    ranges = [
        *result.failing_ranges,
        *(r for found in result.properties.values() for r in found.ranges),
    ]
    return {
        "spans": result.inputs.spans,
        "shift": result.regions.shift,
        "first": str(result.regions.first),  # It may be too long for a JavaScript number.
        "errors": _errors(result),
        "bounds": [_bound_line(result, bound) for bound in result.tolerance.bounds],
        "shaded": [
            *((r.first, r.last, "excused" if r.excused else "failing") for r in ranges),
            *((*ends, "clamped") for ends in clamps),
            *((place.first, place.last, "changed") for place in result.changed_places),
        ],
    }


def _heat_map(result: Result, fmt: Format) -> dict[str, Any]:
    regions, errors = result.regions, _errors(result)
    assert regions.second
    shift, first, width = regions.second
    rows = _bands(fmt, result.inputs.axes[0], regions.shift, regions.first, len(errors) // width)
    columns = _bands(result.signature.arguments[1], result.inputs.axes[1], shift, first, width)
    return {
        "x": list(rows.values()),
        "y": list(columns.values()),
        **{
            name: [[values[row * width + column] for row in rows] for column in columns]
            for name, values in (("errors", errors), ("failed", regions.failed))
        },
    }


def _bands(
    fmt: Format, axis: Spans, shift: int, first: int, count: int
) -> dict[int, tuple[str, str]]:
    """The regions that hold an input, by rising value, each with its lowest and highest."""
    bands = []
    for index in range(count):
        if held := spans.intersection([spans.region(first + index, shift)], axis):
            ends = sorted(spans.hull(held), key=lambda bits: spans.ordinal(fmt, bits))
            low, high = (f"{fmt.value(bits):.6g}" for bits in ends)
            bands.append((spans.ordinal(fmt, ends[0]), -ends[0], index, (low, high)))
    return {index: ends for *_, index, ends in sorted(bands)}


def _bound_line(result: Result, bound: BoundUsed) -> dict[str, Any]:
    """A bound as an error. N steps allow about N + 1/2; an absolute bound has no fixed line."""
    relative = (bound.rtol or 0) * 2.0 ** stored_format(result.to).precision
    level = max(bound.ulp or 0, -1 if bound.steps is None else bound.steps + 0.5, relative)
    ends = [
        max(min(numbers.parse_float(end), 1e308), -1e308) for end in bound.range or ("-inf", "inf")
    ]
    return {"range": ends, "level": level or None, "growth": bound.growth}
