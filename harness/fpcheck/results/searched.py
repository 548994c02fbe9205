"""Adds what a search found to its sample's result, and takes it out again for a baseline."""

from collections import Counter
from itertools import groupby, islice

from msgspec.structs import replace

from fpcheck.kernels.records import EXAMPLES, FAULTS, WORST
from fpcheck.results.model import FailingRange, Failure, IssueApplied, Property, Result, SampleAlone
from fpcheck.results.ranges import MOST_RANGES, Cluster, failing_range, joined_ranges
from fpcheck.results.verdict import verdict_of


def with_search(sample: Result, search: Result) -> Result:
    """The sample's result, with the faults and the errors that the search found too."""
    ours, theirs = sample.counts, search.counts
    worst = {entry.key: entry for entry in (*search.worst, *sample.worst)}.values()
    result = replace(
        sample,
        sample_alone=SampleAlone(
            **{name: getattr(sample, name) for name in SampleAlone.__struct_fields__}
        ),
        counts=replace(
            ours,
            searched=theirs.checked,
            misrounded_in_search=theirs.misrounded,
            failed=ours.failed + theirs.failed,
            excused=ours.excused + theirs.excused,
        ),
        faults={name: count + search.faults[name] for name, count in sample.faults.items()},
        max_ulp=max(sample.max_ulp, search.max_ulp),
        max_abs_error=max(sample.max_abs_error, search.max_abs_error),
        worst=sorted(worst, key=lambda entry: (-entry.ulp, entry.key))[:WORST],
        max_complex_ulp=sample.max_complex_ulp
        and {
            k: max(v, sample.max_complex_ulp[k]) for k, v in (search.max_complex_ulp or {}).items()
        },
        failures=_first_failures(sample, search),
        failing_ranges=_joined_ranges(sample, sample.failing_ranges + search.failing_ranges),
        widest_passing=None,
        properties=sample.properties
        | {
            name: _joined_property(sample, name, found) for name, found in search.properties.items()
        },
        known_issues=_issues_applied(sample, search),
        crashes=search.crashes,
        incidents=sample.incidents + search.incidents,
        notes=list(dict.fromkeys(sample.notes + search.notes)),
        identity=search.identity,
    )
    has_gap = not sample.is_complete or (theirs.inputs > 0 and not search.is_complete)
    return replace(result, verdict=verdict_of(result, has_gap))


def without_search(result: Result) -> Result:
    """A result as far as it is the same however lucky its search was."""
    if not (alone := result.sample_alone):
        return result
    fields = {name: getattr(alone, name) for name in alone.__struct_fields__}
    return replace(result, **fields, sample_alone=None)


def _first_failures(*results: Result) -> list[Failure]:
    found = {(f.excused, FAULTS.index(f.fault), *f.key): f for r in results for f in r.failures}
    kept, seen = [], Counter[tuple[object, ...]]()
    for key in sorted(found):
        seen[key[:2]] += 1
        kept += [found[key]] if seen[key[:2]] <= EXAMPLES else []
    return kept


def _joined_ranges(sample: Result, both: list[FailingRange]) -> list[FailingRange]:
    signature, found = sample.signature, []
    for excused in False, True:
        ranges = (r for r in both if r.excused == excused)
        clusters = (Cluster(r.box, r.failed, tuple(r.faults), r.max_ulp) for r in ranges)
        gathered = joined_ranges(signature, clusters, MOST_RANGES // len(sample.inputs.axes))
        found += [failing_range(signature, each, excused) for each in gathered]
    return found


def _joined_property(sample: Result, name: str, searched: Property) -> Property:
    sampled = sample.properties[name]
    ranges = _joined_ranges(sample, sampled.ranges + searched.ranges)
    examples = sorted(sampled.examples + searched.examples, key=lambda w: (w.excused, w.input))
    return replace(
        sampled,
        violations=sampled.violations + searched.violations,
        excused=sampled.excused + searched.excused,
        comparisons=(sampled.comparisons or 0) + (searched.comparisons or 0),
        ranges=[replace(found, faults=[name]) for found in ranges],
        examples=[
            w
            for _, alike in groupby(examples, lambda w: w.excused)
            for w in islice(alike, EXAMPLES)
        ],
    )


def _issues_applied(sample: Result, search: Result) -> list[IssueApplied]:
    """The known issues. A clamp's count stays the sample's, as `counts.clamped` does."""
    found = {issue.where: issue for issue in sample.known_issues}
    for issue in (issue for issue in search.known_issues if issue.action != "clamp"):
        before = found[issue.where].inputs if issue.where in found else 0
        found[issue.where] = replace(issue, inputs=issue.inputs + before)
    return list(found.values())
