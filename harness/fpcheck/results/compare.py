"""What changed between a baseline and a new result."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from typing import Literal, TypeAlias

from msgspec.structs import replace

from fpcheck.exceptions import UsageError
from fpcheck.formats import text
from fpcheck.formats.spans import Box, Span
from fpcheck.results.model import Bounded, Change, Comparison, FailingRange, Inputs, Result
from fpcheck.results.ranges import bounded, overlap
from fpcheck.results.searched import without_search
from fpcheck.results.subject import Subject
from fpcheck.results.worse_ranges import (
    boxes_of,
    changed_regions,
    has_risen,
    place,
    times_worse,
    worse_ranges,
)

FailOn: TypeAlias = Literal["any", "max", "tolerance"]
_REGRESSIONS = {
    "any": {"tolerance", "max", "other"},
    "max": {"tolerance", "max"},
    "tolerance": {"tolerance"},
}
_SHOWN_PLACES, _STORED_PLACES = 3, 64
VANISHED = Comparison(
    status="vanished", changes=[Change(kind="tolerance", text="it is no longer checked")]
)


def counts_as_regression(comparison: Comparison, fail_on: FailOn) -> bool:
    return any(change.kind in _REGRESSIONS[fail_on] for change in comparison.changes)


def by_key(results: Sequence[Result]) -> dict[Subject, Result]:
    for result in results:
        if result.shard:
            raise UsageError(
                f"{result.title} is only shard {result.shard.index}; merge the shards first"
            )
    return {result.key: result for result in results}


def compare_all(
    old: Sequence[Result], new: Sequence[Result], same_search: bool = False
) -> list[tuple[Result, Comparison]]:
    """A comparison for each new result, and for each old one that has vanished."""
    before, after = by_key(old), by_key(new)
    found = [
        (result, compare(before.get(key), result, same_search)) for key, result in after.items()
    ]
    return found + [(result, VANISHED) for key, result in before.items() if key not in after]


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


def compare(old: Result | None, new: Result, same_search: bool = False) -> Comparison:
    """What has changed. With `same_search`, the two searches would agree if the targets did."""
    if new.error:
        return Comparison(status="regressed", changes=[Change(kind="tolerance", text=new.error)])
    if old is None:
        failing = f"it is not in the baseline, and its verdict is {new.verdict}"
        changes = [] if new.conforms else [Change(kind="tolerance", text=failing)]
        return Comparison(status="new", changes=changes)
    check_comparable(old, new.inputs)
    by_search = [*_worse_search(old, new)] if same_search else [*_failures_of_search(old, new)]
    old, new = without_search(old), without_search(new)
    if len(old.regions.digest) != len(new.regions.digest):
        raise UsageError(f"cannot compare {new.title}, because one of the two files is damaged")
    changes = [
        *worse_ranges(old, new),
        *_verdict(old, new),
        *by_search,
        *_measures(old, new),
        *_large_errors(old, new),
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
        yield Change(kind="tolerance" if is_worse else "context", text=_first_failures(new))


def _first_failures(new: Result) -> str:
    return f"the search found {new.unexcused:,} unexcused failures, and the baseline has none"


def _worse_search(old: Result, new: Result) -> Iterator[Change]:
    """What a search found beyond the baseline's own, and its sample does not show.

    A search goes where the errors lead it, so how many failures it meets says nothing.
    """
    if not (sample := new.sample_alone):
        return
    if new.unexcused and not (old.unexcused or without_search(new).unexcused):
        yield Change(kind="tolerance", text=_first_failures(new))
    if has_risen(max(old.max_ulp, sample.max_ulp), new.max_ulp):
        where, rise = ", ".join(new.worst[0].input), times_worse(old.max_ulp, new.max_ulp)
        yield Change(kind="max", text=f"{new.op} at {where}: {rise}, found by the search")
    earlier = [*_ranges(old), *_ranges(without_search(new))]
    if fresh := _fresh(_ranges(new), earlier):
        yield Change(kind="other", text=f"the search finds new failures on {_listed(new, fresh)}")
    for found in new.failing_ranges:
        before = max((r.max_ulp for r in earlier if overlap(r.box, found.box)), default=0)
        if before and has_risen(before, found.max_ulp):
            rise = times_worse(before, found.max_ulp)
            yield Change(kind="other", text=f"{place(new, found.box)}: {rise}, found by the search")


def _verdict(old: Result, new: Result) -> Iterator[Change]:
    if not new.is_complete:
        why = f"{new.skipped:,} inputs were skipped" if new.skipped else "its verdict is incomplete"
        yield Change(kind="tolerance", text=why)
    before, after = old.unexcused, new.unexcused
    if before != after:
        kind: Literal["tolerance", "improvement"] = "tolerance" if after > before else "improvement"
        yield Change(kind=kind, text=f"unexcused failures {before:,} -> {after:,}")
    # Under other demands, fewer failures may be other and worse ones.
    if 0 < after <= before and changed_regions(old, new) and _demands(old) != _demands(new):
        unsure = (
            "its outputs have changed, and so have its tolerance or known issues, "
            "so its failures cannot be matched with the baseline's"
        )
        yield Change(kind="tolerance", text=unsure)
    # A crash at a mirror image outside the check is in no count, and hides comparisons.
    for crash in () if new.conforms else new.crashes:
        if not any(overlap(crash.box, earlier.box) for earlier in old.crashes):
            yield Change(kind="tolerance", text=f"now crashes on {_listed(new, [crash.box])}")
            break
    causes = {incident.cause for incident in old.incidents if not incident.excused}
    for incident in new.incidents:
        if not (incident.excused or incident.cause in causes):
            yield Change(kind="tolerance", text=f"the target now {incident.cause}")


def _demands(result: Result) -> tuple[object, ...]:
    return replace(result.tolerance, source=""), result.identity.known_issues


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


def _large_errors(old: Result, new: Result) -> Iterator[Change]:
    """More results beyond some error, which shows damage that stays under a region's maximum."""
    if old.histogram.edges != new.histogram.edges or not changed_regions(old, new):
        return

    def beyond_each_edge(result: Result) -> list[int]:
        """A result whose error is not measured, such as a wrong NaN, is beyond all of them."""
        results = result.counts.checked * len(result.signature.outputs)
        return [results - within for within in accumulate(result.histogram.counts)]

    # Those beyond the first edge are the misrounded results, which are compared as such.
    counts = [*zip(new.histogram.edges, beyond_each_edge(old), beyond_each_edge(new), strict=False)]
    for edge, before, after in counts[:0:-1]:
        if after > before:
            described = f"results over {edge:,g} ULP off {before:,} -> {after:,}"
            yield Change(kind="other", text=described)
            return


def _properties(old: Result, new: Result) -> Iterator[Change]:
    for name, found in new.properties.items():
        if name not in old.properties and found.violations > found.excused:
            described = f"{name} is newly required, and has {found.violations:,} violations"
            yield Change(kind="tolerance", text=described)
    for name, before in old.properties.items():
        if name not in new.properties:
            yield Change(kind="other", text=f"{name} is no longer required")
        elif before.violations != (after := new.properties[name].violations):
            kind: Literal["other", "improvement"] = (
                "other" if after > before.violations else "improvement"
            )
            yield Change(kind=kind, text=f"{name} violations {before.violations:,} -> {after:,}")
        for wrong, count in new.properties[name].kinds.items() if name in new.properties else ():
            if count > (was := before.kinds.get(wrong, 0)):
                yield Change(kind="other", text=f"{name}: {wrong} on {was:,} -> {count:,} inputs")
    for case, outcomes in new.open_cases.items():
        if outcomes != (earlier := old.open_cases.get(case, {})):
            yield Change(
                kind="outputs", text=f"{case}: {', '.join(earlier)} -> {', '.join(outcomes)}"
            )


def _places(old: Result, new: Result) -> Iterator[Change]:
    if fresh := _fresh(new.failing_ranges, old.failing_ranges):
        yield Change(kind="other", text=f"now fails on {_listed(new, fresh)}")
    for name in (name for name in new.properties if name in old.properties):
        if fresh := _fresh(new.properties[name].ranges, old.properties[name].ranges):
            yield Change(kind="other", text=f"now violates {name} on {_listed(new, fresh)}")
    if boxes := boxes_of(changed_regions(old, new), new):
        places = [Bounded(**bounded(new.signature, box)) for box in boxes[:_STORED_PLACES]]
        described = f"outputs changed within {_listed(new, boxes)}"
        yield Change(kind="outputs", text=described, places=places)


def _ranges(result: Result) -> list[FailingRange]:
    """Where a result has failures, and where it has violations."""
    violating = (found for each in result.properties.values() for found in each.ranges)
    return [*result.failing_ranges, *violating]


def _fresh(ranges: Sequence[FailingRange], earlier: Sequence[FailingRange]) -> list[Box]:
    """The ranges that have a failure where the earlier ones have none, or none of its class."""

    def is_fresh(found: FailingRange) -> bool:
        near = [each for each in earlier if overlap(each.box, found.box)]
        # Only a range's ends are sure to fail, so only they can show that it has grown.
        corners = (tuple(Span(bits, bits) for bits in corner) for corner in product(*found.box))
        has_grown = not all(any(overlap(each.box, at) for each in near) for at in corners)
        return has_grown or not {*found.faults} <= {name for each in near for name in each.faults}

    return [found.box for found in ranges if is_fresh(found)]


def _listed(result: Result, boxes: Sequence[Box]) -> str:
    more = f" and {len(boxes) - _SHOWN_PLACES} more" * (len(boxes) > _SHOWN_PLACES)
    return "; ".join(text.box_text(result.signature, box) for box in boxes[:_SHOWN_PLACES]) + more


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
    regions = replace(
        result.regions,
        checked=[],
        misrounded=result.regions.misrounded if result.counts.misrounded else [],
        failed=result.regions.failed if result.counts.failed else [],
        max_ulp=[error or 0 for error in result.regions.max_ulp],  # 0 is shorter than 0.0.
    )
    return replace(
        result,
        regions=regions,
        worst=result.worst[:1],
        failures=[],
        buckets=None,
        identity=replace(result.identity, files={}),
        baseline=None,
    )
