"""What changed between a baseline and a new result."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, product
from typing import Literal, TypeAlias

from msgspec.structs import replace

from fpcheck.exceptions import UsageError
from fpcheck.formats import spans, text
from fpcheck.formats.spans import Box, Span, Spans
from fpcheck.results.model import ERROR_NOISE, Bounded, Change, Comparison, Inputs, Result
from fpcheck.results.ranges import bounded
from fpcheck.results.searched import without_search
from fpcheck.results.subject import Subject

FailOn: TypeAlias = Literal["any", "max", "tolerance"]
_REGRESSIONS = {
    "any": {"tolerance", "max", "other"},
    "max": {"tolerance", "max"},
    "tolerance": {"tolerance"},
}
_SHOWN_PLACES, _STORED_PLACES = 3, 64


def counts_as_regression(comparison: Comparison, fail_on: FailOn) -> bool:
    return any(change.kind in _REGRESSIONS[fail_on] for change in comparison.changes)


def by_key(results: Sequence[Result]) -> dict[Subject, Result]:
    for result in results:
        if result.shard:
            raise UsageError(
                f"{result.title} is only shard {result.shard.index}; merge the shards first"
            )
    return {result.key: result for result in results}


def compare_all(old: Sequence[Result], new: Sequence[Result]) -> list[tuple[Result, Comparison]]:
    """A comparison for each new result, and for each old one that has vanished."""
    before, after = by_key(old), by_key(new)
    gone = Comparison(
        status="vanished", changes=[Change(kind="tolerance", text="it is no longer checked")]
    )
    found = [(result, compare(before.get(key), result)) for key, result in after.items()]
    return found + [(result, gone) for key, result in before.items() if key not in after]


def check_comparable(baseline: Result, inputs: Inputs) -> None:
    if not baseline.is_complete:
        raise UsageError(
            f"cannot compare {baseline.title}, because the baseline's run was incomplete"
        )
    for field in Inputs.__struct_fields__:
        if (old := getattr(baseline.inputs, field)) != (new := getattr(inputs, field)):
            raise UsageError(
                f"cannot compare {baseline.title}, because the two cover other inputs: their "
                f"{field} is {old} in the baseline and {new} now"
            )


def compare(old: Result | None, new: Result) -> Comparison:
    if new.error:
        return Comparison(status="regressed", changes=[Change(kind="tolerance", text=new.error)])
    if old is None:
        changes = (
            [] if new.conforms else [Change(kind="tolerance", text=f"its verdict is {new.verdict}")]
        )
        return Comparison(status="new", changes=changes)
    check_comparable(old, new.inputs)
    by_search = [*_failures_of_search(old, new)]
    old, new = without_search(old), without_search(new)
    if len(old.regions.digest) != len(new.regions.digest):
        raise UsageError(f"cannot compare {new.title}, because one of the two files is damaged")
    changes = [
        *_verdict(old, new),
        *by_search,
        *_measures(old, new),
        *_properties(old, new),
        *_places(old, new),
        *_context(old, new),
    ]
    kinds = {change.kind for change in changes}
    if kinds & _REGRESSIONS["any"]:
        return Comparison(status="regressed", changes=changes)
    if "improvement" in kinds:
        return Comparison(status="improved", changes=changes)
    return Comparison(status="changed" if "outputs" in kinds else "same", changes=changes)


def _failures_of_search(old: Result, new: Result) -> Iterator[Change]:
    """Failures that only the new search found. They count unless it may just have been luckier.

    The same search of another target has no more luck, since it is seeded. A function from the
    API cannot be told from another of its name, so it is taken for another.
    """
    if new.unexcused and not (old.unexcused or without_search(new).unexcused):
        is_another = old.identity.target != new.identity.target or not new.invocation.target
        is_worse = is_another and old.identity.inputs == new.identity.inputs
        described = (
            f"the search found {new.unexcused:,} unexcused failures, and the baseline has none"
        )
        yield Change(kind="tolerance" if is_worse else "context", text=described)


def _verdict(old: Result, new: Result) -> Iterator[Change]:
    if not new.is_complete:
        why = f"{new.skipped:,} inputs were skipped" if new.skipped else "its verdict is incomplete"
        yield Change(kind="tolerance", text=why)
    before, after = old.unexcused, new.unexcused
    if before != after:
        kind: Literal["tolerance", "improvement"] = "tolerance" if after > before else "improvement"
        yield Change(kind=kind, text=f"unexcused failures {before:,} -> {after:,}")


def _measures(old: Result, new: Result) -> Iterator[Change]:
    # With the same outputs, another maximum comes from how releases of fpcheck measure.
    same_outputs = (old.regions.digest, old.counts.checked) == (
        new.regions.digest,
        new.counts.checked,
    )
    if old.max_ulp != new.max_ulp and not (same_outputs and old.invocation.options is None):
        where = f" at {', '.join(new.worst[0].input)}" if new.worst else ""
        described = f"max ULP {old.max_ulp:.7g} -> {new.max_ulp:.7g}{where}"
        yield Change(kind="max" if new.max_ulp > old.max_ulp else "improvement", text=described)
    if old.tolerance.complex_error != new.tolerance.complex_error:
        raise UsageError(f"cannot compare {new.title}, because the two differ in --complex-error")
    counted = ("misrounded", "clamped", "unspecified", "flushed")
    pairs = {name: (getattr(old.counts, name), getattr(new.counts, name)) for name in counted}
    pairs |= {
        f"{name} faults": (old.faults.get(name, 0), count) for name, count in new.faults.items()
    }
    for name, (before, after) in pairs.items():
        if before != after:
            yield Change(
                kind="other" if after > before else "improvement",
                text=f"{name} {before:,} -> {after:,}",
            )


def _properties(old: Result, new: Result) -> Iterator[Change]:
    for name, before in old.properties.items():
        if name not in new.properties:
            yield Change(kind="other", text=f"{name} is no longer required")
        elif before.violations != (after := new.properties[name].violations):
            kind: Literal["other", "improvement"] = (
                "other" if after > before.violations else "improvement"
            )
            yield Change(kind=kind, text=f"{name} violations {before.violations:,} -> {after:,}")
    for case, outcomes in new.open_cases.items():
        if outcomes != (earlier := old.open_cases.get(case, {})):
            yield Change(
                kind="outputs", text=f"{case}: {', '.join(earlier)} -> {', '.join(outcomes)}"
            )


def _places(old: Result, new: Result) -> Iterator[Change]:
    signature = new.signature

    def listed(boxes: Sequence[Box]) -> str:
        more = f" and {len(boxes) - _SHOWN_PLACES} more" * (len(boxes) > _SHOWN_PLACES)
        return "; ".join(text.box_text(signature, box) for box in boxes[:_SHOWN_PLACES]) + more

    # Only a range's ends are sure to fail, so only they can show that it is new.
    def failed_before(corner: tuple[int, ...]) -> bool:
        boxes = (zip(found.box, corner, strict=True) for found in old.failing_ranges)
        return any(all(span.first <= bits <= span.last for span, bits in box) for box in boxes)

    if fresh := [r.box for r in new.failing_ranges if not all(map(failed_before, product(*r.box)))]:
        yield Change(kind="other", text=f"now fails on {listed(fresh)}")
    digests = enumerate(zip(old.regions.digest, new.regions.digest, strict=True))
    changed = [index for index, (before, after) in digests if before != after]
    yield from _worse_regions(old, new, changed, listed)
    if boxes := _boxes_of(changed, new):
        places = [Bounded(**bounded(signature, box)) for box in boxes[:_STORED_PLACES]]
        yield Change(kind="outputs", text=f"outputs changed within {listed(boxes)}", places=places)


def _worse_regions(
    old: Result, new: Result, changed: Sequence[int], listed: Callable[[Sequence[Box]], str]
) -> Iterator[Change]:
    """A range can get far worse and still stay below the largest error of all."""
    before, after = old.regions.max_ulp, new.regions.max_ulp
    if changed and not (before and after):
        advice = (
            "this baseline is too old to tell whether the changed outputs are worse; "
            "review them, and run `fpcheck accept` again"
        )
        yield Change(kind="other", text=advice)
    elif worse := [i for i in changed if after[i] > before[i] * (1 + 1e-9) + ERROR_NOISE]:
        most = max(worse, key=lambda i: after[i] / max(before[i], 0.5))
        where, rise = listed(_boxes_of([most], new)), f"{before[most]:.7g} -> {after[most]:.7g}"
        others = f", and rose in {len(worse) - 1:,} more regions" * (len(worse) > 1)
        yield Change(kind="other", text=f"max ULP within {where}: {rise}{others}")


def _boxes_of(changed: Sequence[int], result: Result) -> list[Box]:
    """The inputs of some regions, whose numbers rise."""
    regions, axes = result.regions, result.inputs.axes
    shift, first, columns = regions.second or (0, 0, 1)
    # For each set of changed columns, the rows that have it.
    rows: dict[Spans, list[Span]] = {}
    for row, indices in groupby(changed, lambda index: index // columns):
        across = spans.union(spans.region(first + index % columns, shift) for index in indices)
        rows.setdefault(across, []).append(spans.region(regions.first + row, regions.shift))
    return sorted(
        (*box, *map(spans.hull, axes[2:]))
        for across, down in rows.items()
        for box in product(*map(spans.intersection, (spans.union(down), across), axes))
    )


def _context(old: Result, new: Result) -> Iterator[Change]:
    before, after = old.environment, new.environment
    pairs: dict[str, tuple[object, object]] = {
        name: (before.versions.get(name), after.versions.get(name))
        for name in before.versions | after.versions
        if name not in ("mpmath", "fpcheck")
    }
    for name in before.settings | after.settings:
        pairs[name] = before.settings.get(name), after.settings.get(name)
    pairs["CPU features"] = " ".join(before.cpu_features), " ".join(after.cpu_features)
    pairs["SIMD path"] = before.dispatch, after.dispatch
    pairs["GPU"] = (before.gpu, after.gpu)
    pairs["tolerance"] = (old.tolerance.text, new.tolerance.text)
    for name, (was, now) in pairs.items():
        if was != now:
            yield Change(kind="context", text=f"{name}: {was or 'none'} -> {now or 'none'}")


def as_baseline(result: Result) -> Result:
    """A copy without what only a report needs, so that it is small enough to commit."""
    if not result.is_complete:
        why = result.error or "it is incomplete"
        raise UsageError(f"{result.title} cannot be a baseline: {why}")
    maxima = [error or 0 for error in result.regions.max_ulp]  # 0 is shorter than 0.0.
    return replace(
        result,
        regions=replace(result.regions, checked=[], misrounded=[], failed=[], max_ulp=maxima),
        worst=result.worst[:1],
        failures=[],
        buckets=None,
        identity=replace(result.identity, files={}),
        baseline=None,
    )
