"""The data that the scripts in `assets` draw."""

from collections.abc import Sequence
from typing import Any

from fpcheck.formats import text as numbers
from fpcheck.formats.format import Format
from fpcheck.formats.names import stored_format
from fpcheck.report import text
from fpcheck.report.heat_map_axes import cells_along
from fpcheck.results.model import BoundUsed, Result


def plots_of(results: Sequence[Result]) -> list[dict[str, Any]]:
    """A plot for each format, with its targets together, in the results' order."""
    plots: dict[str, dict[str, Any]] = {}
    for result in (result for result in results if not result.error):
        paired = len(result.inputs.axes) > 1
        about = {
            "title": result.key.formats,
            "format": _format(stored_format(result.dtype)),
            "paired": paired,
            "names": result.signature.names,
        }
        plot = plots.setdefault(result.key.formats, {**about, "series": []})
        drawn = _heat_map if paired else _line
        plot["series"].append(
            {
                "name": result.key.runner
                + f" ({text.coverage(result)})" * bool(text.coverage(result)),
                "edges": result.histogram.edges,
                "histogram": result.histogram.counts,
                "compact": not result.regions.checked,  # It is a baseline's.
                "errors": drawn(result) if result.regions.max_ulp else None,
            }
        )
    return list(plots.values())


def _format(fmt: Format) -> dict[str, Any]:
    """What `float_axis.js` needs to decode a pattern."""
    return {
        "width": fmt.width,
        "precision": fmt.precision,
        "emin": 0 if fmt.is_integer else fmt.emin,
        "largestBits": hex(fmt.largest_bits),
        "integer": fmt.is_integer,
        "hasInfinity": fmt.has_infinity,
        "hasNegativeZero": fmt.has_negative_zero,
    }


def _region_errors(result: Result) -> list[float | None]:
    """Each region's largest error, or None where nothing was checked. A baseline cannot tell."""
    errors = result.regions.max_ulp
    checked = result.regions.checked or [1] * len(errors)
    return [error if count else None for error, count in zip(errors, checked, strict=False)]


def _line(result: Result) -> dict[str, Any]:
    clamps = (
        ends for issue in result.known_issues if issue.action == "clamp" for ends in issue.spans
    )
    ranges = [
        *result.failing_ranges,
        *(r for found in result.properties.values() for r in found.ranges),
    ]
    return {
        **_steps(result),
        "bounds": [_bound_line(result, bound) for bound in result.tolerance.bounds],
        "bands": [
            *((r.first, r.last, "excused" if r.excused else "failing") for r in ranges),
            *((*ends, "clamped") for ends in clamps),
            *((place.first, place.last, "changed") for place in result.changed_places),
        ],
    }


def _steps(result: Result) -> dict[str, Any]:
    """A result's buckets. Without those, its regions stand in, and have no `lowest`."""
    if buckets := result.buckets:
        return {"cuts": buckets.cuts, "lowest": buckets.lowest, "highest": buckets.highest}
    shift, first, errors = result.regions.shift, result.regions.first, _region_errors(result)
    axis = result.inputs.axes[0]
    held = (errors[(a >> shift) - first : (b >> shift) - first + 1] for a, b in axis)
    return {
        "cuts": [(*ends, shift) for ends in result.inputs.spans],
        "lowest": None,
        "highest": [error for some in held for error in some],
    }


def _heat_map(result: Result) -> dict[str, Any]:
    regions, errors = result.regions, _region_errors(result)
    assert regions.second
    shift, first, width = regions.second
    (x_format, y_format, *_), (x_axis, y_axis, *_) = result.signature.arguments, result.inputs.axes
    across = cells_along(x_format, x_axis, regions.shift, regions.first, len(errors) // width)
    up = cells_along(y_format, y_axis, shift, first, width)

    def grid(values: Sequence[Any]) -> list[list[Any]]:
        return [[values[x * width + y] for x in across] for y in up]

    return {
        "x": list(across.values()),
        "y": list(up.values()),
        "largest": grid(errors),
        "failed": grid(regions.failed) if regions.failed else None,
    }


def _bound_line(result: Result, bound: BoundUsed) -> dict[str, Any]:
    """A bound as an error. An absolute one has no fixed line."""
    relative = (bound.rtol or 0) * 2.0 ** stored_format(result.to).precision
    if_right = 0.5 if result.rounding == "nearest" else 1
    level = max(bound.ulp or 0, -1 if bound.steps is None else bound.steps + if_right, relative)
    ends = [
        max(min(numbers.parse_float(end), 1e308), -1e308) for end in bound.range or ("-inf", "inf")
    ]
    return {"range": ends, "level": level or None, "growth": bound.growth}
