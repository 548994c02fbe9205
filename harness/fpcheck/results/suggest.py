"""Known-issue entries that excuse just what a result failed."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import ROUND_CEILING, Context
from functools import reduce
from typing import NamedTuple, TypeAlias

from fpcheck.exceptions import UsageError
from fpcheck.formats import spans, text
from fpcheck.formats.spans import Axes, Box, Span
from fpcheck.results.entry_ranges import entry_ranges, unexcused_clusters
from fpcheck.results.model import ERROR_NOISE, Result
from fpcheck.results.ranges import Cluster, joined_ranges, overlap
from fpcheck.spec.catalogue import USER_PREFIX, in_catalogue
from fpcheck.spec.target_name import LABEL_PREFIX, LIBRARIES, TargetName

# Runs a result's check again over some inputs, and gives None if it cannot. A survey, which the
# second argument asks for, must take every one of the inputs, and checks the properties too.
Rerun: TypeAlias = Callable[[Axes, bool], Result | None]

# Another sample may find larger errors. A search climbs to those in ULP, and not to absolute ones.
_SAMPLED_ULP_MARGIN, _SAMPLED_ABSOLUTE_MARGIN = 1.25, 2.0
_EVERY_INPUT = "checked on every input"
_SAMPLED = "checked on a sample only"
_UNCHECKED = "not checked beyond the run's own inputs"


class _Measured(NamedTuple):
    cluster: Cluster
    max_abs_error: float
    evidence: str


def covering_error(max_ulp: float) -> str:
    """Three digits that are surely no less than the true error."""
    return _rounded_up(max_ulp * (1 + 1e-9) + ERROR_NOISE)


def covering_absolute_error(error: float) -> str:
    """The same for an absolute error, which is good to the noise of an error of about a half."""
    return _rounded_up(min(error * (1 + 4 * ERROR_NOISE) + math.ulp(0), sys.float_info.max))


def _rounded_up(value: float) -> str:
    return f"{float(Context(3, ROUND_CEILING).create_decimal_from_float(value)):.3g}"


def suggest_entries(result: Result, rerun: Rerun = lambda axes, is_survey: None) -> Iterator[str]:
    """Entries for a result's unexcused failures, each measured by a `rerun` of its range."""
    if not result.unexcused:
        return
    # Another sample would fail beyond this one's ranges, so all of its inputs are surveyed.
    survey = (result.sampled and rerun(result.inputs.axes, True)) or result
    yield from suggest_clamps(survey if survey.crashes else result)
    library = " ".join(next(iter(result.environment.versions.items())))
    if ":" in result.target and library.startswith("numpy "):  # That only held a user's arrays.
        library = result.environment.function
    clusters = entry_ranges(survey)
    # A fault that depends on an input's place in its array may show only in the run itself.
    unseen = [c for c in entry_ranges(result) if not any(overlap(c.box, s.box) for s in clusters)]
    for source, found in (survey, clusters), (result, unseen):
        for cluster, absolute, evidence in (_measure(each, source, rerun) for each in found):
            handled = ("accuracy", "crash") if source.crashes else ("accuracy",)
            faults = [name for name in cluster.faults if name not in handled]
            yield _entry(
                result,
                cluster.box,
                f"{cluster.failed:,} inputs are outside {result.tolerance.text} with {library}.",
                action=f"expect  # {evidence}",
                **_bounds(result, cluster, absolute),
                faults=faults and f"[{', '.join(faults)}]",
            )
    evidence = _EVERY_INPUT if _is_enumerated(survey) else _UNCHECKED
    for name in result.properties:
        for cluster in _violations(name, survey, result):
            reason = f"{cluster.failed:,} results violate `{name}` with {library}."
            action = f"expect  # {evidence}"
            yield _entry(result, cluster.box, reason, action=action, faults=f"[{name}]")


def _is_enumerated(result: Result) -> bool:
    return result.inputs.kind == "range" and result.is_complete


def _measure(cluster: Cluster, source: Result, rerun: Rerun) -> _Measured:
    """What fails in a cluster's range. Its source has just one absolute error, for all inputs."""
    again = rerun(spans.axes_of(cluster.box), False)
    if not (again and (failing := unexcused_clusters(again.failing_ranges))):
        return _Measured(cluster, source.max_abs_error, _UNCHECKED)
    # The entry may take the place of another that overlaps it, so it covers that one's errors too.
    largest = max(found.max_ulp for found in again.failing_ranges)
    found = reduce(Cluster.join, failing)._replace(max_ulp=largest)
    both = found.join(cluster)
    if not _is_enumerated(again):
        both = both._replace(failed=cluster.failed, max_ulp=both.max_ulp * _SAMPLED_ULP_MARGIN)
        absolute = again.max_abs_error * _SAMPLED_ABSOLUTE_MARGIN
        if again.counts.inputs < source.counts.inputs:  # Then it may well have found less.
            absolute = max(absolute, source.max_abs_error)
        return _Measured(both, absolute, _SAMPLED)
    both = both._replace(failed=found.failed, box=_narrowed(cluster.box, found.box, source))
    if both.box != cluster.box:  # The largest absolute error may be that of an input left outside.
        return _measure(both, source, rerun)
    return _Measured(both, again.max_abs_error, _EVERY_INPUT)


def _narrowed(box: Box, failing: Box, source: Result) -> Box:
    """The failing part of a box. An end at which the source has a failure stays where it is."""
    narrowed = []
    for place, (given, found) in enumerate(zip(box, failing, strict=True)):
        known = {end for each in source.failing_ranges for end in each.box[place]}
        ends = zip(given, found, strict=True)
        narrowed.append(Span(*(end if end in known else inner for end, inner in ends)))
    return (*narrowed,)


def _bounds(result: Result, cluster: Cluster, absolute: float) -> dict[str, str]:
    if "accuracy" not in cluster.faults:
        return {}
    bounds = {"max_ulp": covering_error(cluster.max_ulp)}
    # An integer's two errors are one. Of a complex number's parts, only one has both measured.
    if (
        absolute
        and not result.signature.result.is_integer
        and result.tolerance.complex_error != "parts"
    ):
        bounds["max_abs_error"] = covering_absolute_error(absolute)
    return bounds


def _violations(name: str, survey: Result, result: Result) -> Sequence[Cluster]:
    """Where a property is violated. A sample's neighbours are not the survey's, so both count."""
    surveyed, own = (unexcused_clusters(r.properties[name].ranges) for r in (survey, result))
    beyond = [c for c in own if not any(s.join(c).box == s.box for s in surveyed)]
    return joined_ranges(result.signature, [*surveyed, *beyond], 1)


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
