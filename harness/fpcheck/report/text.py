"""A result in words, for the terminal, assertion messages and JUnit."""

from collections.abc import Iterator

from fpcheck.formats import text
from fpcheck.formats.format import Format, stored_format
from fpcheck.results.model import Result

_SHOWN_RANGES = 3
_SEVERITY = ("fail", "incomplete", "known", "pass")


def ulps(error: float) -> str:
    return f"{error:.6f}" if error < 1e6 else f"{error:.4g}"


def spelt_out(fmt: Format, bits: int) -> str:
    return f"{text.decimal(fmt, bits)} = {text.hex_float(fmt, bits)} = {fmt.hex(bits)}"


def brief(fmt: Format, pattern: str | None) -> str:
    return f"{text.decimal(fmt, int(pattern, 16))} ({pattern})" if pattern else "nothing"


def coverage(result: Result) -> str:
    """Empty if every input of the format was enumerated."""
    if result.shard:
        return f"partial: shard {result.shard.index} of {result.shard.count}"
    return "" if result.exhaustive else "sampled" if result.sampled else "partial"


def vanished(result: Result) -> bool:
    """Then all else in it is the baseline's."""
    return result.baseline is not None and result.baseline.status == "vanished"


def verdict(result: Result) -> str:
    if vanished(result):
        return "not run"
    return f"{result.verdict} ({coverage(result)})" if coverage(result) else result.verdict


def regressed(result: Result) -> bool:
    return result.baseline is not None and result.baseline.status in ("regressed", "vanished")


def severity(result: Result) -> int:
    """Lower is worse. A regression comes right after the failures."""
    rank = 2 * _SEVERITY.index(result.verdict)
    return min(rank, 3) if regressed(result) else rank


def headline(result: Result) -> str:
    error = f"max {ulps(result.max_ulp)} ULP against {result.tolerance.text}"
    return f"{result.title}: {verdict(result)}, {error}"


def paragraph(result: Result) -> str:
    return "\n".join(
        [headline(result), *(f"  {label:<12}{detail}" for label, detail in details(result))]
    )


def details(result: Result) -> Iterator[tuple[str, str]]:
    source, to, counts = stored_format(result.dtype), stored_format(result.to), result.counts

    def between(first: str, last: str) -> str:
        return brief(source, first) + (f" to {brief(source, last)}" if last != first else "")

    kind = "every input" if result.exhaustive else "a subset"
    if result.sampled:
        kind = f"sampled with seed {result.inputs.seed}"
    others = "".join(
        f", {count:,} {name}"
        for name in ("clamped", "unspecified", "skipped", "flushed", "excused")
        if (count := getattr(counts, name))
    )
    yield "inputs", f"{counts.inputs:,} ({kind}), {counts.misrounded:,} misrounded{others}"
    if result.worst:
        yield "worst input", spelt_out(source, int(result.worst[0].input[0], 16))
        yield "abs. error", f"at most {result.max_abs_error:.4g}"
    yield "tolerance", result.tolerance.source
    for fault, count in result.faults.items():
        if first := next((f for f in result.failures if f.fault == fault), None):
            outcome = f"got {brief(to, first.got)}, expected {brief(to, first.expected)}"
            yield fault, f"{count:,}, such as {brief(source, first.input[0])}: {outcome}"
    ranges = [found for found in result.failing_ranges if not found.excused]
    for found in ranges[:_SHOWN_RANGES]:
        yield "fails on", f"{between(found.first, found.last)}: {found.failed:,}"
    if len(ranges) > _SHOWN_RANGES:
        yield "", f"and {len(ranges) - _SHOWN_RANGES} more ranges, which the report lists"
    for crash in result.crashes[:_SHOWN_RANGES]:
        yield "crashes on", f"{between(crash.first, crash.last)}: {crash.cause}"
    if counts.failed and (widest := result.widest_passing):
        yield "passes on", between(widest.low, widest.high)
    for issue in result.known_issues:
        verb = "clamped" if issue.action == "clamp" else "excused"
        yield verb, f"{issue.inputs:,}: {issue.reason} ({issue.where})"
    for note in result.notes:
        yield "note", note
    if result.baseline:
        yield (
            "baseline",
            "; ".join([result.baseline.status, *(c.text for c in result.baseline.changes)]),
        )
