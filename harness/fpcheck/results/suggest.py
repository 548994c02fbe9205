"""Known-issue entries that excuse just what a result failed."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import ROUND_CEILING, Context

from fpcheck.exceptions import UsageError
from fpcheck.formats import text
from fpcheck.formats.spans import Box
from fpcheck.results.model import FailingRange, Result
from fpcheck.results.ranges import Cluster, gather
from fpcheck.spec.catalogue import USER_PREFIX, in_catalogue
from fpcheck.spec.target_name import LABEL_PREFIX, LIBRARIES, TargetName

_MOST_ENTRIES = 3  # On each side of zero.


def unexcused_clusters(ranges: Iterable[FailingRange]) -> list[Cluster]:
    return [Cluster(r.box, r.failed, tuple(r.faults), r.max_ulp) for r in ranges if not r.excused]


def covering_error(max_ulp: float) -> str:
    """Three digits that are surely no less than the true error."""
    padded = max_ulp * (1 + 1e-9) + 1e-5
    return f"{float(Context(3, ROUND_CEILING).create_decimal_from_float(padded)):.3g}"


def suggest_entries(result: Result) -> Iterator[str]:
    yield from suggest_clamps(result)
    library = " ".join(next(iter(result.environment.versions.items())))
    # An unwritten result is a crash too, but there is nothing to keep the target from.
    clamped = ("crash",) if result.crashes else ()
    clusters = [c for c in unexcused_clusters(result.failing_ranges) if c.faults != clamped]
    for cluster in gather(result.signature, clusters, _MOST_ENTRIES):
        faults = [name for name in cluster.faults if name not in ("accuracy", *clamped)]
        yield _entry(
            result,
            cluster.box,
            f"{cluster.failed:,} inputs are outside {result.tolerance.text} with {library}.",
            action="expect",
            max_ulp="accuracy" in cluster.faults and covering_error(cluster.max_ulp),
            faults=faults and f"[{', '.join(faults)}]",
        )
    for name, found in result.properties.items():
        for cluster in unexcused_clusters(found.ranges):
            reason = f"{cluster.failed:,} results are not {name} with {library}."
            yield _entry(result, cluster.box, reason, action="expect", faults=f"[{name}]")


def suggest_clamps(result: Result) -> Iterator[str]:
    for crash in (crash for crash in result.crashes if crash.proved):
        yield _entry(result, crash.box, f"The target {crash.cause}", action="clamp")


def _target(result: Result) -> str:
    """The result's target as an entry spells it. A label may be no spelling of a target."""
    with suppress(UsageError):
        if TargetName.parse(result.target).spelling == result.target:
            return result.target
    return LABEL_PREFIX + result.target


def _entry(result: Result, box: Box, reason: str, **excuses: object) -> str:
    typed = [*zip(result.signature.arguments, box, strict=True)]
    ends = [f"[{fmt.hex(first)}, {fmt.hex(last)}]" for fmt, (first, last) in typed]
    values = " by ".join(
        f"{text.decimal(fmt, first)} to {text.decimal(fmt, last)}" for fmt, (first, last) in typed
    )
    ours = ":" not in result.invocation.op and in_catalogue(result.op)
    target = _target(result)
    # JSON's strings are YAML's too.
    lines = {
        "op": result.op if ours else json.dumps(USER_PREFIX + result.op),
        "target": target if target in LIBRARIES else json.dumps(target),
        **result.key.options,
        "bits": f"{ends[0] if len(box) == 1 else '[' + ', '.join(ends) + ']'}  # {values}",
        **excuses,
        "reason": json.dumps(reason),
    }
    return "- " + "\n  ".join(f"{key}: {value}" for key, value in lines.items() if value)
