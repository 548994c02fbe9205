"""The tolerance, the op's open cases and the known issues, resolved for each box of inputs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import Bits, Format
from fpcheck.formats.integers import open_cases
from fpcheck.formats.spans import Axes, Box, Span, Spans
from fpcheck.formats.text import parse_real
from fpcheck.kernels.records import ACCURACY, FAULTS, RULE
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.op import PROPERTIES, Op
from fpcheck.spec.tolerance import Bound, Tolerance
from fpcheck.sweep.withheld import Withheld


@dataclass(frozen=True)
class Rules:
    records: NDArray[np.void]  # `records.RULE`s that cover every input, row by row.
    starts: tuple[NDArray[np.uint64], ...]  # Of the rows, and for pairs of the columns.
    issues: tuple[tuple[KnownIssue, ...], ...]  # Those that govern each rule.
    left_out: Withheld  # Clamped or unspecified.
    allowed_outcomes: tuple[tuple[str, ...], ...]  # See `Tolerance.open_cases`.

    @property
    def all_issues(self) -> list[KnownIssue]:
        return list(dict.fromkeys(issue for issues in self.issues for issue in issues))

    def index_of(self, x: Sequence[Bits]) -> NDArray[np.intp]:
        places = [
            starts.searchsorted(bits, "right") - 1
            for starts, bits in zip(self.starts, x, strict=True)
        ]
        return np.ravel_multi_index(places, [*map(len, self.starts)])

    def at(self, x: Sequence[Bits]) -> NDArray[np.void]:
        """The rule of each input."""
        return self.records[self.index_of(x)]


def resolve_rules(
    op: Op,
    source: Format,
    result: Format,
    tolerance: Tolerance,
    issues: Sequence[KnownIssue],
    exact: bool = False,
) -> Rules:
    """A bound's range, like its growth, goes by the first argument."""
    everything = spans.everything(source)
    bounds = [
        (
            spans.by_value(source, *map(parse_real, bound.range)) if bound.range else everything,
            bound,
        )
        for bound in tolerance.bounds
    ]
    declared = _patterns(source, (x for x, _ in op.special_cases))
    # An int 0 has no sign to declare.
    with_signed_zero = _patterns(source, (x for x, y in op.special_cases if isinstance(y, float)))
    specified = spans.union([*declared, *_specified_inputs(op, source, result)])
    covered = {issue: issue.axes(op.arguments) for issue in issues}
    unspecified = _absorbed_signalling_nans(op, source)

    regions = [op.arguments * (declared,), op.arguments * (specified,), *unspecified]
    regions += [*covered.values(), *((inputs,) for inputs, _ in bounds)]
    if op.kind == "integer division":  # Sets MIN apart, and the divisors 0 and -1.
        regions.append(
            ((Span(source.sign_bit, source.sign_bit),), (Span(1, everything[0].last - 1),))
        )
    cuts = [_cuts(source, regions, argument) for argument in range(op.arguments)]
    boxes: list[Box] = list(
        product(*([Span(a, b - 1) for a, b in pairwise(axis)] for axis in cuts))
    )

    records = np.zeros(len(boxes), RULE)
    governing, left_out = [], []
    for rule, box in zip(records, boxes, strict=True):
        rule["first"], rule["last"] = box[0]
        rule["partner_first"], rule["partner_last"] = box[1] if op.arguments > 1 else (0, 0)
        here = [issue for issue, axes in covered.items() if _holds(axes, box)]
        clamps = [issue for issue in here if issue.action == "clamp"]
        bound = next((bound for inputs, bound in bounds if _holds((inputs,), box[:1])), None)
        defined = _holds(op.arguments * (specified,), box) and not any(
            _holds(axes, box) for axes in unspecified
        )
        if clamps or bound is None or not defined:
            governing.append(tuple(clamps))
            left_out.append(box)
            continue
        governing.append(tuple(here))
        signed = op.signed_zeros or op.lists_zero_signs or _holds((with_signed_zero,), box[:1])
        rule["signed_zeros"] = signed and tolerance.signed_zeros and result.has_negative_zero
        rule["exact"] = exact
        _set_bound(rule, bound, tolerance)
        _set_excuses(rule, here)
    if op.kind == "integer division":
        for number, mask in enumerate(
            open_cases(source, records["first"], records["partner_first"]), start=1
        ):
            records["open_case"][mask & (records["judged"] != 0)] = number
    starts = tuple(np.array(axis[:-1], np.uint64) for axis in cuts)
    return Rules(records, starts, tuple(governing), Withheld.of(left_out), tolerance.open_cases)


def _cuts(fmt: Format, regions: Iterable[Axes], argument: int) -> list[int]:
    """The patterns of one argument at which a region begins or has ended."""
    within = (span for axes in regions if argument < len(axes) for span in axes[argument])
    return sorted({0, 1 << fmt.width, *(e for span in within for e in (span.first, span.last + 1))})


def _holds(axes: Axes, box: Box) -> bool:
    """A rule's box lies wholly inside or wholly outside."""
    return all(spans.contains(axis, span.first) for axis, span in zip(axes, box, strict=True))


def _patterns(fmt: Format, values: Iterable[float]) -> Spans:
    """Of those values that the format holds exactly."""
    patterns = (fmt.round(x) for x in values if fmt.value(fmt.round(x)) == x)
    return tuple(Span(bits, bits) for bits in patterns)


def _absorbed_signalling_nans(op: Op, fmt: Format) -> list[Axes]:
    if not (op.absorbing and fmt.has_infinity):
        return []
    nans = tuple(
        Span(sign + fmt.extreme_bits + 1, sign + fmt.nan_bits - 1) for sign in (0, fmt.sign_bit)
    )
    firsts, seconds = (_patterns(fmt, values) for values in op.absorbing)
    return [(firsts, nans), (nans, seconds)]


def _specified_inputs(op: Op, fmt: Format, result: Format) -> Spans:
    """The domain, less the infinities unless the op has a function for them; and the NaNs."""
    if fmt.is_integer:
        return spans.everything(fmt)
    inside = spans.inside(fmt, *op.domain or (-math.inf, math.inf))
    if not callable(op.special):
        inside = spans.intersection(inside, spans.inside(fmt, -fmt.largest, fmt.largest))
    nans = spans.without(spans.everything(fmt), spans.inside(fmt, -math.inf, math.inf))
    return (*inside, *nans) if result.has_nan else inside


def _set_bound(rule: np.void, bound: Bound, tolerance: Tolerance) -> None:
    rule["judged"] = True
    rule["flush_inputs"] = bound.allow_flush or tolerance.flush_inputs
    rule["flush_results"] = bound.allow_flush or tolerance.flush_results
    rule["atol"], rule["rtol"] = bound.atol or 0, bound.rtol or 0
    # An error of a half is also that of a tie broken the wrong way, which must not pass.
    ulp = None if bound.ulp == 0.5 and not bound.growth else bound.ulp
    for measure, value in ("ulp", ulp), ("steps", bound.steps):
        rule[measure] = -1 if value is None else value
        rule[f"{measure}_growth"] = 0 if value is None else bound.growth


def _set_excuses(rule: np.void, issues: Sequence[KnownIssue]) -> None:
    rule["excused_ulp"] = max((issue.max_ulp or -1 for issue in issues), default=-1)
    for issue in issues:
        faults = _excused_flags(issue, FAULTS)
        rule["excused_faults"] |= faults if issue.max_ulp is None else faults & ~ACCURACY
        rule["excused_properties"] |= _excused_flags(issue, PROPERTIES)


def _excused_flags(issue: KnownIssue, names: Sequence[str]) -> int:
    excused = names if issue.action == "broken" else issue.faults
    return sum(1 << place for place, name in enumerate(names) if name in excused)
