"""Known-issue entries that excuse just what a result failed."""

import json
from collections.abc import Iterator
from decimal import ROUND_CEILING, Context

from fpcheck.formats import text
from fpcheck.formats.format import stored_format
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import FAULTS
from fpcheck.results.model import Result
from fpcheck.results.ranges import Cluster, gather
from fpcheck.spec.catalogue import USER_PREFIX, all_ops

_MOST_ENTRIES = 3  # On each side of zero.


def unexcused_clusters(result: Result) -> list[Cluster]:
    return [
        Cluster(Span(int(r.first, 16), int(r.last, 16)), r.failed, frozenset(r.faults), r.max_ulp)
        for r in result.failing_ranges
        if not r.excused
    ]


def covering_error(max_ulp: float) -> str:
    """Three digits that are surely no less than the true error."""
    padded = max_ulp * (1 + 1e-9) + 1e-5
    return f"{float(Context(3, ROUND_CEILING).create_decimal_from_float(padded)):.3g}"


def suggest_entries(result: Result) -> Iterator[str]:
    fmt = stored_format(result.dtype)
    ours = any(op.name == result.op for op in all_ops())
    library = " ".join(next(iter(result.environment.versions.items())))
    for cluster in gather(fmt, unexcused_clusters(result), _MOST_ENTRIES):
        first, last = cluster.span
        faults = [name for name in FAULTS if name in cluster.faults and name != "accuracy"]
        reason = f"{cluster.failed:,} inputs fail the tolerance ({result.tolerance.text}) with {library}."
        # JSON's strings are YAML's too.
        lines = {
            "op": result.op if ours else json.dumps(USER_PREFIX + result.op),
            "target": result.target if result.target.isalnum() else json.dumps(result.target),
            "dtype": result.dtype != "float32" and result.dtype,
            "to": result.to not in (result.dtype, "bool") and result.to,
            "bits": f"[{fmt.hex(first)}, {fmt.hex(last)}]  "
            f"# {text.decimal(fmt, first)} to {text.decimal(fmt, last)}",
            "action": "expect",
            "max_ulp": "accuracy" in cluster.faults and covering_error(cluster.max_ulp),
            "faults": faults and f"[{', '.join(faults)}]",
            "reason": json.dumps(reason),
        }
        yield "- " + "\n  ".join(f"{key}: {value}" for key, value in lines.items() if value)
