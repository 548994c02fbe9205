"""Cuts a task's inputs into the strips that groups of GPU threads judge."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.spans import Axes, Span, Spans
from fpcheck.kernels.records import BLOCK, FORMULA, STRIP
from fpcheck.sweep.job import Job
from fpcheck.sweep.shards import Task


def task_axes(job: Job, task: Task) -> Axes:
    """With partners of 0 where the op has one argument."""
    space = job.inputs

    def rows(index: int) -> Span:
        return space.operands.box(space.hull(space.block(index)))[0]

    hulls = spans.union(Span(rows(blocks[0]).first, rows(blocks[-1]).last) for blocks in task)
    return spans.intersection(hulls, space.axes[0]), (*space.axes, (Span(0, 0),))[1]


def within_rule(axes: Axes, rule: np.void) -> Axes:
    ends = ("first", "last"), ("partner_first", "partner_last")
    box = (Span(int(rule[first]), int(rule[last])) for first, last in ends)
    return tuple(spans.intersection([span], axis) for span, axis in zip(box, axes, strict=True))


def _by_formula(job: Job) -> dict[int, Spans]:
    """The first arguments that each formula estimates. The table has those of -1."""
    if job.operands.count == 2:
        return {0: spans.everything(job.source)}
    formulas = np.where(job.pieces["kind"] == FORMULA, job.pieces["formula"], -1)
    ends = job.pieces[["first", "last"]]
    return {
        f: spans.union(map(Span._make, ends[formulas == f].tolist()))
        for f in set(formulas.tolist())
    }


def _aligned(span: Span, length: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    starts = np.arange(span.first - span.first % length, span.last + 1, length).clip(span.first)
    return starts, np.diff(starts, append=span.last + 1)


def cut_strips(job: Job, axes: Axes) -> NDArray[np.void]:
    """Of the inputs that the device can judge, in rising order. Side by side, they are as tall."""
    width = 1 << job.inputs.columns.shift
    height = min(BLOCK // width, 1 << job.inputs.rows.shift)
    parts, by_formula = [np.zeros(0, STRIP)], _by_formula(job)
    for index, rule in enumerate(job.rules.records):
        if not rule["judged"] or rule["open_case"]:
            continue
        down, across = within_rule(axes, rule)
        for formula, inputs in by_formula.items():
            for rows, columns in product(spans.intersection(down, inputs), across):
                (firsts, heights) = _aligned(rows, height)
                (partners, widths) = _aligned(columns, width)
                part = np.zeros((len(firsts), len(partners)), STRIP)
                part["first"], part["partner"], part["width"] = firsts[:, None], partners, widths
                part["count"] = np.outer(heights, widths)
                part["rule"] = index
                part["formula"] = formula
                parts.append(part.ravel())
    strips = np.concatenate(parts, dtype=STRIP)
    for field, end in product(("failures", "excused"), ("first", "partner_first")):
        strips["region"][field][end] = np.iinfo(np.uint64).max
    return strips[np.lexsort((strips["partner"], strips["first"]))]
