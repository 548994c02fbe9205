"""The tolerance, the op's domain and the known issues, resolved for each box of inputs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.issue_sets import IssueSets
from fpcheck.formats import spans
from fpcheck.formats.columns import Mask
from fpcheck.formats.format import Bits, Format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Box, Span, Spans
from fpcheck.formats.text import parse_real
from fpcheck.inputs.excluded_inputs import ExcludedInputs
from fpcheck.inputs.partition import BoxIndex, Cell, cut
from fpcheck.kernels.records import RULE
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.op import Op
from fpcheck.spec.tolerance import Bound, Tolerance

# Counting an input under every known issue that holds it takes a rule for each overlap, and a list
# of issues for each rule. Beyond this many rules and listed issues, redundant issues are dropped.
MOST_LISTED = 500_000


@dataclass(frozen=True)
class Rules:
    records: NDArray[np.void]  # `records.RULE`s that cover every input, row by row.
    boxes: BoxIndex  # Of the records.
    issues: tuple[tuple[KnownIssue, ...], ...]  # Those that govern each rule.
    left_out: ExcludedInputs  # Clamped or unspecified.
    tolerance: Tolerance

    @property
    def all_issues(self) -> list[KnownIssue]:
        return list(dict.fromkeys(issue for issues in self.issues for issue in issues))

    def excusing(self, fault: str) -> Mask:
        """Which rules excuse a class of fault, or the violations of a property."""
        return np.array([any(issue.excuses(fault) for issue in here) for here in self.issues])

    def index_of(self, x: Sequence[Bits]) -> NDArray[np.intp]:
        return self.boxes.find(x)

    def at(self, x: Sequence[Bits]) -> NDArray[np.void]:
        """The rule of each input."""
        return self.records[self.index_of(x)]


class _Demands(NamedTuple):
    """What the op and the tolerance ask of a box, before any known issue."""

    bound: Bound | None  # None where the result is unspecified.
    signed_zeros: bool
    reserved: bool


def resolve_rules(
    op: Op,
    signature: Signature,
    tolerance: Tolerance,
    issues: Sequence[KnownIssue],
    exact: bool = False,
    reserved: Sequence[Box] = (),
) -> Rules:
    """The rules of one check.

    With `exact`, they look for results that miss an exact value too. The judge's tiles pass over
    the `reserved` boxes, which the analysis deals with in its own way.
    """
    demanded = list(_demands(op, signature, tolerance, reserved))
    return _resolve(signature, demanded, tolerance, issues, exact)


def clamping_rules(signature: Signature, issues: Sequence[KnownIssue]) -> Rules:
    """The rules of a diff, which has no tolerance and heeds only the clamps."""
    clamps, bound = [issue for issue in issues if issue.action == "clamp"], Bound(steps=0)
    everywhere = signature.everything, _Demands(bound, signed_zeros=True, reserved=False)
    return _resolve(signature, [everywhere], Tolerance((bound,), ""), clamps, exact=False)


def _resolve(
    signature: Signature,
    demanded: Sequence[tuple[Axes, _Demands]],
    tolerance: Tolerance,
    issues: Sequence[KnownIssue],
    exact: bool,
) -> Rules:
    whole, issue_sets = signature.everything, IssueSets(issues)
    cells = _cut(signature, [axes for axes, _ in demanded], issue_sets)

    @cache
    def rule_for(value: int) -> tuple[NDArray[np.void], tuple[KnownIssue, ...]]:
        here, place = divmod(value, len(demanded))
        rule, demands = np.zeros(1, RULE), demanded[place][1]
        if demands.bound is None or here & issue_sets.clamps:
            return rule, issue_sets.members(here & issue_sets.clamps)
        rule["signed_zeros"], rule["exact"] = demands.signed_zeros, exact
        _set_bound(rule[0], demands.bound, tolerance)
        rule["excused_ulp"], rule["excused_faults"] = issue_sets.excuses(here)
        rule["paired_ulp"], rule["paired_absolute"] = issue_sets.paired_bounds(here)
        rule["reserved"] = demands.reserved
        return rule, issue_sets.members(here)

    boxes, values = zip(*cells, strict=True)
    records = np.frombuffer(bytearray().join(rule_for(value)[0].data for value in values), RULE)
    firsts, lasts = np.array(boxes, np.uint64).T
    records["first"].T[: len(whole)], records["last"].T[: len(whole)] = firsts, lasts
    left_out = (boxes[place] for place in np.flatnonzero(records["judged"] == 0).tolist())
    governing = tuple(rule_for(value)[1] for value in values)
    return Rules(
        records, BoxIndex.of(firsts), governing, ExcludedInputs(signature, left_out), tolerance
    )


def _cut(signature: Signature, parts: Sequence[Axes], issue_sets: IssueSets) -> list[Cell]:
    """The rules' boxes, from parts that cover every input once and from the known issues.

    A box's value is the number of its part, plus its set of issues times the number of parts.
    """
    count, whole = len(parts), signature.everything
    sets = [(axes, place) for place, axes in enumerate(parts)]
    sets += [(issue.axes(signature), bit * count) for issue, bit in issue_sets.bits.items()]

    def with_every_issue(total: int) -> int:
        clamps = total // count & issue_sets.clamps
        return clamps * count if clamps else total

    def with_needed_issues(total: int) -> int:
        here, place = divmod(total, count)
        return with_every_issue(issue_sets.needed(here) * count + place)

    cells, listed = [], 0
    for box, value in cut(whole, sets, with_every_issue):
        cells.append((box, value))
        listed += 1 + (value // count).bit_count()
        if listed > MOST_LISTED:
            return list(cut(whole, sets, with_needed_issues))
    return cells


def _demands(
    op: Op, signature: Signature, tolerance: Tolerance, reserved: Sequence[Box]
) -> Iterator[tuple[Axes, _Demands]]:
    """Parts that cover every input once, each with what is demanded in it.

    A bound's range, like its growth, goes by the first argument.
    """
    source, result, whole = signature.source, signature.result, signature.everything
    ranges = [
        spans.by_value(source, *map(parse_real, bound.range)) if bound.range else whole[0]
        for bound in tolerance.bounds
    ]
    # An int 0 has no sign to declare.
    with_signed_zero = _patterns(source, (x for x, y in op.special_cases if isinstance(y, float)))
    specified = tuple(_specified_inputs(op, fmt, result, tolerance) for fmt in signature.arguments)
    unspecified = _absorbed_signalling_nans(op, source)

    sets = [(_patterns(source, (x for x, _ in op.special_cases)),), specified, *unspecified]
    sets += [(inputs,) for inputs in (with_signed_zero, *ranges)]
    sets += (reserved_axes := [*map(spans.axes_of, reserved)])

    for box, _ in cut(whole, ((axes, 1 << i) for i, axes in enumerate(sets))):
        corner = [span.first for span in box]
        defined = _holds(specified, corner) and not any(_holds(a, corner) for a in unspecified)
        bounds = (
            bound
            for inputs, bound in zip(ranges, tolerance.bounds, strict=True)
            if defined and _holds((inputs,), corner)
        )
        signed = op.signed_zeros or op.lists_zero_signs or _holds((with_signed_zero,), corner)
        signed = signed and tolerance.signed_zeros and result.has_negative_zero
        is_reserved = any(_holds(axes, corner) for axes in reserved_axes)
        yield spans.axes_of(box), _Demands(next(bounds, None), signed, is_reserved)


def _holds(axes: Axes, corner: Sequence[int]) -> bool:
    """Whether a set holds the box with this corner. A box lies wholly inside it or outside."""
    return all(spans.contains(axis, bits) for axis, bits in zip(axes, corner, strict=False))


def _patterns(fmt: Format, values: Iterable[float]) -> Spans:
    """The patterns of those values that the format holds exactly."""
    patterns = (fmt.round(x) for x in values if fmt.value(fmt.round(x)) == x)
    return tuple(Span(bits, bits) for bits in patterns)


def _nans(fmt: Format) -> Spans:
    return spans.without(spans.everything(fmt), spans.inside(fmt, -math.inf, math.inf))


def _left_open(op: Op, fmt: Format) -> Iterator[Span]:
    """The patterns of the op's `unspecified` values. A zero has both signs."""
    for value in op.unspecified:
        if isinstance(value, str):
            yield from spans.signalling_nans(fmt)
        else:
            yield from _nans(fmt) if value != value else spans.inside(fmt, value, value)


def _absorbed_signalling_nans(op: Op, fmt: Format) -> list[Axes]:
    if not (op.absorbing and (nans := spans.signalling_nans(fmt))):
        return []
    firsts, seconds = (_patterns(fmt, values) for values in op.absorbing)
    return [(firsts, nans), (nans, seconds)]


def _specified_inputs(op: Op, fmt: Format, result: Format, tolerance: Tolerance) -> Spans:
    """The values of one argument at which a result is demanded.

    They are the domain, less the infinities unless the op has a function for them; the op's special
    inputs; and the NaNs.
    """
    if fmt.is_integer:
        return spans.everything(fmt)
    finite = spans.inside(fmt, -fmt.largest, fmt.largest)
    inside = spans.inside(fmt, *op.domain or (-math.inf, math.inf))
    if not callable(op.special):
        inside = spans.intersection(inside, finite)
    lists_nan = any(x != x for x, _ in op.special_cases)
    nans = _nans(fmt) if result.has_nan or (result.is_integer and lists_nan) else ()
    found = spans.union([*_patterns(fmt, (x for x, _ in op.special_cases)), *inside, *nans])
    found = spans.intersection(found, finite) if tolerance.finite_only else found
    return spans.without(found, _left_open(op, fmt))


def _set_bound(rule: np.void, bound: Bound, tolerance: Tolerance) -> None:
    rule["judged"] = True
    rule["flush_inputs"], rule["flush_results"] = tolerance.flushing(bound)
    rule["atol"], rule["rtol"] = bound.atol or 0, bound.rtol or 0
    # An error of a half is also that of a tie broken the wrong way, which must not pass.
    ulp = None if bound.ulp == 0.5 and not bound.growth else bound.ulp
    for measure, value in ("ulp", ulp), ("steps", bound.steps):
        rule[measure] = -1 if value is None else value
        rule[f"{measure}_growth"] = 0 if value is None else bound.growth
