"""A result in words, for the terminal, assertion messages and JUnit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from msgspec import UNSET, UnsetType

from fpcheck.analyses.properties.property import Property
from fpcheck.analyses.registry import PROPERTIES
from fpcheck.formats import text
from fpcheck.formats.format import Format
from fpcheck.formats.signature import Signature
from fpcheck.results import model
from fpcheck.results.diff_model import AnyResult
from fpcheck.results.model import ERROR_NOISE, Result, span_of
from fpcheck.results.searched import without_search
from fpcheck.spec.integer_casts import CAST_CASES
from fpcheck.spec.integer_division import DIVISION_CASES

_SHOWN_RANGES = 3
_SEVERITY = ("fail", "incomplete", "known", "pass")


def ulps(error: float) -> str:
    return f"{error:.6f}" if error < 1e6 else f"{error:.4g}"


def beyond(error: float, limits: Iterable[float], digits: Callable[[float], str] = ulps) -> str:
    """An error that fails, in enough digits that it does not read as one of the limits."""
    shown = digits(error)
    for limit in limits:
        if float(shown) <= limit <= error * (1 + 1e-9) + ERROR_NOISE:
            if float(ulps(error)) > limit:
                return ulps(error)
            # A tie that is broken the wrong way fails with an error of exactly a half.
            return "0.5 or just over" if limit == 0.5 else f"just over {limit:g}"
    return shown


def limits(bounds: Iterable[Any]) -> list[float]:
    """The errors, in ULP, at which some bounds end. Correct rounding ends at a half."""
    return [0.5, *(bound.ulp for bound in bounds if bound.ulp)]


def max_error(result: Result, digits: Callable[[float], str] = ulps) -> str:
    """A result's largest error, as it should read beside the tolerance."""
    if not result.faults.get("accuracy"):
        return digits(result.max_ulp)
    return beyond(result.max_ulp, limits(result.tolerance.bounds), digits)


def short_max_error(result: Result) -> str:
    return max_error(result, "{:.4g}".format)


def rounds_correctly(result: Result) -> str:
    """The words that stand for a directed mode's largest error, 1.000000, if no result is wrong."""
    return "correctly rounded" * (result.rounding != "nearest" and result.correctly_rounded)


def spelt_out(fmt: Format, bits: int) -> str:
    as_hex_float = [] if fmt.is_integer else [text.hex_float(fmt, bits)]
    return " = ".join(dict.fromkeys([text.decimal(fmt, bits), *as_hex_float, fmt.hex(bits)]))


def inputs(result: AnyResult, *patterns: str) -> str:
    """One input in decimal and in bits, or the first argument of one."""
    return _numbers(result.signature.arguments, patterns)


def outputs(result: AnyResult, given: model.Output | None, column: int | UnsetType = 0) -> str:
    """A stored output in decimal and in bits. `column` says which of two results a lone one is."""
    patterns = [given] if isinstance(given, str) else given or []
    return _numbers(result.signature.results[column or 0 :], patterns) if patterns else "nothing"


def _numbers(formats: Sequence[Format], patterns: Sequence[str]) -> str:
    return text.numbers_text(formats, [int(pattern, 16) for pattern in patterns])


def which_result(entry: model.Named) -> str:
    """The words for which of two results an entry is about; empty if there is only one."""
    return "" if entry.column is UNSET else f" ({('first', 'second')[entry.column]} result)"


def box(result: AnyResult, place: model.Bounded) -> str:
    return text.box_text(result.signature, place.box)


def complex_errors(result: Result) -> str:
    errors = result.max_complex_ulp or {}
    return f"{ulps(errors['norm'])} ULP of the modulus, and {ulps(errors['parts'])} in one part"


def behaviours(result: Result) -> Iterator[tuple[str, str]]:
    """What became of each property that was required, and of each open case."""
    for name, found in result.properties.items():
        extent = _extent(name, found, result.signature)
        excused = f" ({found.excused:,} excused)" * bool(found.excused)
        detail = f"{'at least ' * found.has_more}{found.violations:,} violations{excused}{extent}"
        for first in found.examples[:1]:
            where = inputs(result, *first.input)
            detail += f", such as {where}, which gives {outputs(result, first.got)}"
            detail += f" and {first.detail}" * bool(first.detail)
            if first.other_input:
                other = inputs(result, *first.other_input)
                detail += f" where {other} gives {outputs(result, first.other_got)}"
        if found.comparisons == 0 and not found.violations:
            yield name, "not checked: these inputs gave nothing to compare"
        else:
            yield name, detail if found.violations else f"holds{extent}"
    for case, outcomes in result.open_cases.items():
        happened = ", ".join(f"{name} ({count:,})" for name, count in outcomes.items())
        yield (
            (DIVISION_CASES | CAST_CASES)[case],
            f"{happened}; allowed: {', '.join(result.tolerance.open_cases[case]) or 'nothing'}",
        )


def _extent(name: str, found: model.Property, signature: Signature) -> str:
    """Over what a property was checked, if the result records that."""
    if found.comparisons is None:
        return ""
    stretches = [text.box_text(signature, (span_of(ends),)) for ends in found.spans or []]
    more = f" and {len(stretches) - _SHOWN_RANGES} more" * (len(stretches) > _SHOWN_RANGES)
    where = f" within {'; '.join(stretches[:_SHOWN_RANGES])}{more}" * bool(stretches)
    return f" {PROPERTIES.get(name, Property).counted.format(found.comparisons)}{where}"


def incidents(result: AnyResult) -> Iterator[str]:
    for incident in result.incidents:
        target = incident.target or "the target"
        during = incident.during and box(result, incident.during)
        yield (
            f"{target} {incident.cause}{f', in a call on {during}' if during else ''}; "
            f"no one input is to blame{' (excused)' * incident.excused}"
        )


def flushing(result: Result) -> str:
    """What the tolerance lets the target flush, in words; empty if nothing."""
    if any(bound.allow_flush for bound in result.tolerance.bounds):
        return "flushing allowed"
    only = result.tolerance.flush_only
    return f"flushing of {only} allowed" if only else ""


def coverage(result: AnyResult) -> str:
    """Which inputs a result covers, in words. It is empty if that is every one of the format."""
    if result.error:
        return "no result"
    if result.shard:
        return f"partial: shard {result.shard.index} of {result.shard.count}"
    return "" if result.exhaustive else "sampled" if result.sampled else "partial"


def vanished(result: Result) -> bool:
    """Whether only the baseline has this check. Then all else in the result is the baseline's."""
    return result.baseline is not None and result.baseline.status == "vanished"


def verdict(result: Result) -> str:
    if vanished(result):
        return "not run"
    return f"{result.verdict} ({coverage(result)})" if coverage(result) else result.verdict


def troubles(result: Result) -> str:
    """The classes of fault and the properties that it fails by, excused or not."""
    broken = [name for name, found in result.properties.items() if found.violations]
    faults = [name for name, count in result.faults.items() if count]
    return ", ".join(dict.fromkeys([*faults, *["crash"] * bool(result.incidents), *broken]))


def regressed(result: Result) -> bool:
    return result.baseline is not None and result.baseline.status in ("regressed", "vanished")


def severity(result: Result) -> int:
    """A rank that is lower for a worse result. Regressions come before all but the failures."""
    rank = 2 * _SEVERITY.index(result.verdict)
    return min(rank - 1, 3) if regressed(result) else rank


def headline(result: Result) -> str:
    if result.error:
        return f"{result.title}: {verdict(result)}"
    error = (
        rounds_correctly(result) or f"max {max_error(result)} ULP against {result.tolerance.text}"
    )
    return f"{result.title}: {verdict(result)}, {error}"


def paragraph(result: Result) -> str:
    return "\n".join(
        [headline(result), *(f"  {label:<12}{detail}" for label, detail in details(result))]
    )


def _passing_unmeasured(result: Result) -> int:
    """A lower limit on how many results pass though their error is not measured."""
    result = without_search(result)
    faults = result.counts.failed - result.faults["accuracy"]
    results = result.counts.checked * len(result.signature.outputs)
    return max(results - sum(result.histogram.counts) - result.counts.flushed - faults, 0)


def details(result: Result) -> Iterator[tuple[str, str]]:
    """Labelled lines on what a check found, and on what has changed since its baseline."""
    yield from findings(result)
    if result.baseline:
        yield "baseline", result.baseline.status
        yield from (("", change.text) for change in result.baseline.changes)


def findings(result: Result) -> Iterator[tuple[str, str]]:
    counts = result.counts
    if result.error:
        yield "error", result.error
        return

    kind = "every input" if result.exhaustive else "a subset"
    if result.sampled:
        kind = f"sampled with seed {result.inputs.seed}"
    sample_counts = without_search(result).counts
    others = "".join(
        f", {count:,} {name}"
        for name in ("clamped", "unspecified", "skipped", "flushed", "excused")
        if (count := getattr(sample_counts, name))
    )
    yield "inputs", f"{counts.inputs:,} ({kind}), {counts.misrounded:,} misrounded{others}"
    if alone := result.sample_alone:
        error = rounds_correctly(result) or f"max {ulps(alone.max_ulp)} ULP"
        before = f"{error} and {alone.counts.failed:,} failed"
        yield "search", f"{counts.searched:,} more inputs; without them, {before}"
    if result.worst and not rounds_correctly(result):
        patterns = [int(bits, 16) for bits in result.worst[0].input]
        worst = text.numbers_text(result.signature.arguments, patterns, spelt_out)
        yield "worst input", worst + which_result(result.worst[0])
        if result.max_complex_ulp:
            yield "max error", complex_errors(result)
        yield "abs. error", f"up to {result.max_abs_error:.4g}"
    if unmeasured := _passing_unmeasured(result):
        yield (
            "unmeasured",
            f"{unmeasured:,} results pass, but are flushed or infinite, so max ULP leaves them out",
        )
    yield "tolerance", result.tolerance.source
    for fault, count in result.faults.items():
        if first := next((f for f in result.failures if f.fault == fault), None):
            got, expected = (outputs(result, y, first.column) for y in (first.got, first.expected))
            outcome = f"got {got}, expected {expected if first.expected else 'an allowed outcome'}"
            where = inputs(result, *first.input) + which_result(first)
            yield fault, f"{count:,}, such as {where}: {outcome}"
    yield from behaviours(result)
    ranges = [found for found in result.failing_ranges if not found.excused]
    for found in ranges[:_SHOWN_RANGES]:
        yield "fails on", f"{box(result, found)}: {found.failed:,}"
    if len(ranges) > _SHOWN_RANGES:
        yield "", f"the report lists all {len(ranges)} ranges"
    for crash in [crash for crash in result.crashes if crash.proved][:_SHOWN_RANGES]:
        yield "crashes on", f"{box(result, crash)}: {crash.cause}"
    for incident in list(incidents(result))[:_SHOWN_RANGES]:
        yield "crash", incident
    if counts.failed and (widest := result.widest_passing):
        yield "passes on", f"{inputs(result, widest.low)} to {inputs(result, widest.high)}"
    for issue in result.known_issues:
        verb = "clamped" if issue.action == "clamp" else "excused"
        yield verb, f"{issue.inputs:,}: {issue.reason} ({issue.where})"
    for note in result.notes:
        yield "note", note
