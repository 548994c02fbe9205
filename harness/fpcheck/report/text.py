"""A result in words, for the terminal, assertion messages and JUnit."""

from collections.abc import Iterator

from fpcheck.formats import text
from fpcheck.formats.format import Format
from fpcheck.formats.names import stored_format
from fpcheck.results.model import Result

_SHOWN_RANGES = 3
_OPEN_LABELS = {"division_by_zero": "x / 0", "division_overflow": "MIN / -1"}
_SEVERITY = ("fail", "incomplete", "known", "pass")


def ulps(error: float) -> str:
    return f"{error:.6f}" if error < 1e6 else f"{error:.4g}"


def spelt_out(fmt: Format, bits: int) -> str:
    as_hex_float = [] if fmt.is_integer else [text.hex_float(fmt, bits)]
    return " = ".join(dict.fromkeys([text.decimal(fmt, bits), *as_hex_float, fmt.hex(bits)]))


def brief(fmt: Format, *patterns: str | None) -> str:
    return ", ".join(
        text.brief(fmt, int(pattern, 16)) if pattern else "nothing" for pattern in patterns
    )


def behaviours(result: Result) -> Iterator[tuple[str, str]]:
    """What became of each property that was required, and of each open division."""
    source, to = stored_format(result.dtype), stored_format(result.to)
    for name, found in result.properties.items():
        detail = f"{found.violations:,} violations"
        if found.excused:
            detail += f" ({found.excused:,} excused)"
        for first in found.examples[:1]:
            detail += f", such as {brief(source, *first.input)}, which gives {brief(to, first.got)}"
            if first.other_input:
                detail += (
                    f" where {brief(source, *first.other_input)} gives {brief(to, first.other_got)}"
                )
        yield name, detail if found.violations else "holds"
    for case, outcomes in result.open_cases.items():
        happened = ", ".join(f"{name} ({count:,})" for name, count in outcomes.items())
        yield (
            _OPEN_LABELS[case],
            f"{happened}; allowed: {', '.join(result.tolerance.open_cases[case]) or 'nothing'}",
        )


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


def troubles(result: Result) -> str:
    """The classes of fault and the properties that it fails by, excused or not."""
    broken = [name for name, found in result.properties.items() if found.violations]
    return ", ".join([*(name for name, count in result.faults.items() if count), *broken])


def regressed(result: Result) -> bool:
    return result.baseline is not None and result.baseline.status in ("regressed", "vanished")


def severity(result: Result) -> int:
    """Lower is worse. Regressions come before all but the failures."""
    rank = 2 * _SEVERITY.index(result.verdict)
    return min(rank - 1, 3) if regressed(result) else rank


def headline(result: Result) -> str:
    error = f"max {ulps(result.max_ulp)} ULP against {result.tolerance.text}"
    return f"{result.title}: {verdict(result)}, {error}"


def paragraph(result: Result) -> str:
    return "\n".join(
        [headline(result), *(f"  {label:<12}{detail}" for label, detail in details(result))]
    )


def details(result: Result) -> Iterator[tuple[str, str]]:
    source, to, counts = stored_format(result.dtype), stored_format(result.to), result.counts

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
        yield (
            "worst input",
            ", ".join(spelt_out(source, int(bits, 16)) for bits in result.worst[0].input),
        )
        yield "abs. error", f"up to {result.max_abs_error:.4g}"
    yield "tolerance", result.tolerance.source
    for fault, count in result.faults.items():
        if first := next((f for f in result.failures if f.fault == fault), None):
            expected = brief(to, first.expected) if first.expected else "an allowed outcome"
            outcome = f"got {brief(to, first.got)}, expected {expected}"
            yield fault, f"{count:,}, such as {brief(source, *first.input)}: {outcome}"
    yield from behaviours(result)
    ranges = [found for found in result.failing_ranges if not found.excused]
    for found in ranges[:_SHOWN_RANGES]:
        yield "fails on", f"{text.box_text(source, found.box)}: {found.failed:,}"
    if len(ranges) > _SHOWN_RANGES:
        yield "", f"the report lists all {len(ranges)} ranges"
    for crash in result.crashes[:_SHOWN_RANGES]:
        yield "crashes on", f"{text.box_text(source, crash.box)}: {crash.cause}"
    if counts.failed and (widest := result.widest_passing):
        yield "passes on", f"{brief(source, widest.low)} to {brief(source, widest.high)}"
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
