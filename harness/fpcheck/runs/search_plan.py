"""Which checks have a search, how long it is, and where it starts."""

from collections.abc import Callable, Iterator

import numpy as np

from fpcheck.analyses.job import Job
from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Point
from fpcheck.formats.format import FLOAT32
from fpcheck.inputs import search
from fpcheck.inputs.sample import Guide, dense_layers
from fpcheck.inputs.source import InputSource
from fpcheck.inputs.tuple_sample import sample_of_several
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.reference.load import is_quick
from fpcheck.runs.check import SearchPlan
from fpcheck.runs.selection import SLOW_LAYOUTS
from fpcheck.runs.settings import Case, Settings

_DEFAULT_SIZE, _COMPLEX_SIZE = 1 << 25, 1 << 23
_MOST_SEEDS = 128
_PAIRS_TO_START_FROM = 1 << 14


def can_search(case: Case) -> bool:
    """Whether a case has errors that vary in size, and a reference that is quick enough."""
    op, source = case.op, case.source
    if not op or op.kind in ("predicate", "integer division") or source.width < FLOAT32.width:
        return False
    has_integers = any(part.integers for part in (op, *op.parts))
    return not has_integers and is_quick(op, source, case.result)


def plan_search(
    settings: Settings, case: Case, job: Job, guide_for: Callable[[Case], Guide]
) -> SearchPlan | None:
    """The search after a check's sample or list. Only a default sample has one unasked."""
    selection, inputs, fmt = settings.selection, job.inputs, case.source
    size, is_list = selection.search, inputs.kind == "list"
    is_default = not (is_list or selection.sample or job.targets[0].layout in SLOW_LAYOUTS)
    if size is None and is_default and settings.shard is None:
        size = _COMPLEX_SIZE if case.result.is_complex else _DEFAULT_SIZE
    if not size or inputs.kind == "range" or not can_search(case):
        return None
    axes, guide = job.signature.everything if is_list else inputs.axes, guide_for(case)
    if len(axes) == 1:
        layers = dense_layers(fmt, axes[0], selection.seed, guide)
        boxes = search.boxes_within(fmt, (span for layer in layers for span in layer.spans))
    else:
        pairs = sample_of_several(
            job.signature, axes, _PAIRS_TO_START_FROM, selection.seed, BATCH_SIZE
        )
        boxes = search.boxes_about(fmt, _in_mixed_order(pairs, search.MOST_SCORED), [0])
    quick = spans.without(axes[0], guide.erratic), *axes[1:]
    if case.result.is_complex:  # Zeros, infinities and NaNs go to mpmath, and subnormals may.
        ends = fmt.smallest_normal, fmt.largest
        normal = (*spans.inside(fmt, *ends), *spans.inside(fmt, -ends[1], -ends[0]))
        quick = tuple(spans.intersection(axis, normal) for axis in axes)
    seeds = [*_in_mixed_order(inputs, _MOST_SEEDS)] if is_list else []
    return SearchPlan(size, selection.seed, axes, quick, search.allowed_boxes(boxes, quick), seeds)


def _in_mixed_order(inputs: InputSource, most: int) -> Iterator[Point]:
    """Some inputs, of which any first few are from all over."""
    x = inputs.all_columns()
    golden = np.arange(inputs.size) * 0.6180339887498949 % 1
    return (columns.point_at(x, place) for place in golden.argsort()[:most].tolist())
