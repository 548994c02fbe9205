"""Known-issue entries that excuse just what a result failed."""

import json
from collections.abc import Iterator
from decimal import ROUND_CEILING, Context

from fpcheck.formats import text
from fpcheck.formats.format import stored_format
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import FAULTS
from fpcheck.results.model import Result
from fpcheck.results.ranges import Cluster, from_hex, gather
from fpcheck.spec.catalogue import USER_PREFIX, all_ops
from fpcheck.spec.target_name import LIBRARIES

_MOST_ENTRIES = 3  # On each side of zero.


def unexcused_clusters(result: Result) -> list[Cluster]:
    return [
        Cluster(from_hex(r.first, r.last), r.failed, frozenset(r.faults), r.max_ulp)
        for r in result.failing_ranges
        if not r.excused
    ]


def covering_error(max_ulp: float) -> str:
    """Three digits that are surely no less than the true error."""
    padded = max_ulp * (1 + 1e-9) + 1e-5
    return f"{float(Context(3, ROUND_CEILING).create_decimal_from_float(padded)):.3g}"


def suggest_entries(result: Result) -> Iterator[str]:
    yield from suggest_clamps(result)
    library = " ".join(next(iter(result.environment.versions.items())))
    clusters = [c for c in unexcused_clusters(result) if c.faults != {"crash"}]
    for cluster in gather(stored_format(result.dtype), clusters, _MOST_ENTRIES):
        faults = [name for name in FAULTS if name in cluster.faults - {"accuracy", "crash"}]
        yield _entry(
            result,
            cluster.span,
            f"{cluster.failed:,} inputs are outside {result.tolerance.text} with {library}.",
            action="expect",
            max_ulp="accuracy" in cluster.faults and covering_error(cluster.max_ulp),
            faults=faults and f"[{', '.join(faults)}]",
        )


def suggest_clamps(result: Result) -> Iterator[str]:
    for crash in result.crashes:
        yield _entry(
            result, from_hex(crash.first, crash.last), f"The target {crash.cause}", action="clamp"
        )


def _entry(result: Result, span: Span, reason: str, **excuses: object) -> str:
    fmt, (first, last) = stored_format(result.dtype), span
    ours = ":" not in result.invocation.op and any(op.name == result.op for op in all_ops())
    # JSON's strings are YAML's too.
    lines = {
        "op": result.op if ours else json.dumps(USER_PREFIX + result.op),
        "target": result.target if result.target in LIBRARIES else json.dumps(result.target),
        "dtype": result.dtype != "float32" and result.dtype,
        "to": result.needs_to and result.to,
        "bits": f"[{fmt.hex(first)}, {fmt.hex(last)}]  "
        f"# {text.decimal(fmt, first)} to {text.decimal(fmt, last)}",
        **excuses,
        "reason": json.dumps(reason),
    }
    return "- " + "\n  ".join(f"{key}: {value}" for key, value in lines.items() if value)
