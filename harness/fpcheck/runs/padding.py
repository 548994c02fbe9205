"""Pads a range that is run alone, so that the target sees its inputs as a whole run gives them.

A library often computes a short array, and the end of a long one, with other code than the rest.
"""

from dataclasses import replace

from fpcheck.formats import spans
from fpcheck.formats.format import ROUNDINGS
from fpcheck.formats.spans import Span
from fpcheck.runs.selection import MOST_ENUMERATED
from fpcheck.runs.settings import Settings
from fpcheck.spec.catalogue import find_op
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.target_name import LAYOUTS

_BLOCK = 256  # No vector loop takes more at a time.


def padded(settings: Settings) -> Settings:
    """One op's settings, with the range of its one argument filled to whole blocks by a clamp."""
    selection, (op,), (fmt,) = settings.selection, settings.ops, settings.formats
    if len(selection.within) != 1:
        return settings
    (axis,) = selection.within
    if spans.size(axis) > (selection.sample or MOST_ENUMERATED):
        return settings
    blocks = (Span(first - first % _BLOCK, last | _BLOCK - 1) for first, last in axis)
    whole = spans.intersection(spans.union(blocks), spans.everything(fmt))
    clamp = KnownIssue(
        where="",
        inputs_where="",
        op=find_op(op).name,
        target=None,
        format=fmt,
        to=None,
        versions=None,
        layouts=LAYOUTS,
        roundings=ROUNDINGS,
        inputs=(spans.without(whole, axis),),
        action="clamp",
        max_ulp=None,
        max_abs_error=None,
        faults=(),
        reason="padding",
        link=None,
    )
    sample = selection.sample and max(selection.sample, spans.size(whole))
    selection = replace(selection, within=(whole,), sample=sample)
    return replace(settings, selection=selection, issues=[*settings.issues, clamp])
