"""The tolerance, the op's open cases and the known issues, resolved for each span of inputs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import Format
from fpcheck.formats.spans import Span, Spans
from fpcheck.formats.text import parse_real
from fpcheck.kernels.records import ACCURACY, ANY_FAULT, FAULTS, RULE
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.op import Op
from fpcheck.spec.tolerance import Bound, Tolerance


@dataclass(frozen=True)
class Rules:
    records: NDArray[np.void]  # `records.RULE`s that cover every pattern, in order.
    issues: tuple[tuple[KnownIssue, ...], ...]  # Those that govern each rule.
    left_out: Spans  # Clamped or unspecified. The target never sees them.

    @property
    def all_issues(self) -> list[KnownIssue]:
        return list(dict.fromkeys(issue for issues in self.issues for issue in issues))


def resolve_rules(
    op: Op, source: Format, result: Format, tolerance: Tolerance, issues: Sequence[KnownIssue]
) -> Rules:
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
    specified = spans.union([*declared, *_specified_inputs(op, source)])
    edges = [*declared, *specified, *(s for inputs, _ in bounds for s in inputs)]
    edges += [span for issue in issues for span in issue.inputs]
    starts = sorted({0, 1 << source.width, *(e for s in edges for e in (s.first, s.last + 1))})

    records = np.zeros(len(starts) - 1, RULE)
    governing, left_out = [], []
    for rule, (first, stop) in zip(records, pairwise(starts), strict=True):
        rule["first"], rule["last"] = first, stop - 1
        here = [issue for issue in issues if spans.contains(issue.inputs, first)]
        clamps = [issue for issue in here if issue.action == "clamp"]
        bound = next((bound for inputs, bound in bounds if spans.contains(inputs, first)), None)
        if clamps or bound is None or not spans.contains(specified, first):
            governing.append(tuple(clamps))
            left_out.append(Span(first, stop - 1))
            continue
        governing.append(tuple(here))
        signed = op.signed_zeros or spans.contains(with_signed_zero, first)
        rule["signed_zeros"] = signed and tolerance.signed_zeros and result.has_negative_zero
        _set_bound(rule, bound)
        _set_excuses(rule, here)
    return Rules(records, tuple(governing), spans.union(left_out))


def _patterns(fmt: Format, values: Iterable[float]) -> Spans:
    """Of those values that the format holds exactly."""
    patterns = (fmt.round(x) for x in values if fmt.value(fmt.round(x)) == x)
    return tuple(Span(bits, bits) for bits in patterns)


def _specified_inputs(op: Op, fmt: Format) -> Spans:
    """The finite inputs of the domain, and the NaNs."""
    largest = fmt.value(fmt.largest_bits)
    low, high = op.domain or (-math.inf, math.inf)
    numbers = spans.inside(fmt, -math.inf, math.inf)
    finite = spans.intersection(spans.inside(fmt, low, high), spans.inside(fmt, -largest, largest))
    return (*finite, *spans.without(spans.everything(fmt), numbers))


def _set_bound(rule: np.void, bound: Bound) -> None:
    rule["judged"], rule["allow_flush"] = True, bound.allow_flush
    rule["atol"], rule["rtol"] = bound.atol or 0, bound.rtol or 0
    # An error of a half is also that of a tie broken the wrong way, which must not pass.
    ulp = None if bound.ulp == 0.5 and not bound.growth else bound.ulp
    for measure, value in ("ulp", ulp), ("steps", bound.steps):
        rule[measure] = -1 if value is None else value
        rule[f"{measure}_growth"] = 0 if value is None else bound.growth


def _set_excuses(rule: np.void, issues: Sequence[KnownIssue]) -> None:
    rule["excused_ulp"] = max((issue.max_ulp or -1 for issue in issues), default=-1)
    for issue in issues:
        faults = sum({1 << FAULTS.index(name) for name in issue.faults})
        if issue.max_ulp is not None:
            faults &= ~ACCURACY
        rule["excused_faults"] |= ANY_FAULT if issue.action == "broken" else faults
