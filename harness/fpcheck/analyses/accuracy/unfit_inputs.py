"""Refuses a check that has more inputs outside the op's table than mpmath can judge."""

from fpcheck.analyses.job import Job
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32
from fpcheck.formats.spans import Spans
from fpcheck.reference.unfit import FEW_INPUTS, UnfitReason, unfit_error, unfit_spans


def refuse_many_unfit_inputs(job: Job) -> None:
    op, pieces = job.reference.op, job.reference.pieces
    for reason, allowed in (UnfitReason.CANCELS, 0), (None, FEW_INPUTS):
        unfit = unfit_spans(pieces, reason)
        if job.uses_estimates and unfit and job.inputs.size > allowed:
            count, example = _count_inputs_in(job, unfit)
            if count > allowed:
                raise unfit_error(op, pieces, example)


def _count_inputs_in(job: Job, chosen: Spans) -> tuple[int, int]:
    """How many inputs are judged among some float32 patterns, and one of those."""
    inputs, left_out = job.inputs, job.rules.left_out
    if job.signature.source == FLOAT32 and inputs.kind == "range":
        holes = (box[0] for box in left_out.boxes)
        found = spans.without(spans.intersection(inputs.axes[0], chosen), holes)
        return spans.size(found), found[0].first if found else 0
    count = example = 0
    for batch in map(inputs.batch, range(inputs.batch_count)):
        (patterns,) = job.signature.widen(left_out.kept(batch.columns()))
        if len(inside := patterns[spans.among(patterns, chosen)]):
            count, example = count + len(inside), example if count else int(inside[0])
    return count, example
