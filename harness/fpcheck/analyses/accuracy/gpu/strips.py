"""Cuts a task's inputs into the strips that groups of GPU threads judge, and those into batches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records
from fpcheck.formats import spans
from fpcheck.formats.spans import Axes, Span, Spans
from fpcheck.inputs.buckets import bucket_ends
from fpcheck.inputs.shards import Task
from fpcheck.inputs.source import Cut
from fpcheck.kernels.records import (
    BATCH_SIZE,
    FORMULA,
    PAIR,
    POLYNOMIAL,
    SHORTEST_TILE,
    STRIP,
    STRIP_THREADS,
    TILE,
    WARP,
    WAVE_TILE,
    X,
    Y,
)

Integers = NDArray[np.int64]


class DeviceBatch(NamedTuple):
    """The strips of one call of the target, and how long each of their arrays is."""

    strips: Records
    inputs: int
    tiles: int
    rotations: int
    threads: int  # For each strip.


def task_axes(job: Job, task: Task) -> Axes:
    """The inputs of a task. Where the op has one argument, the second is always 0."""
    inputs = job.inputs
    hulls = (Span(inputs.batch(r[0]).rows.first, inputs.batch(r[-1]).rows.last) for r in task)
    return spans.intersection(spans.union(hulls), inputs.axes[X]), (*inputs.axes, (Span(0, 0),))[Y]


def within_rule(axes: Axes, rule: np.void) -> Axes:
    box = map(Span, rule["first"].tolist(), rule["last"].tolist())
    return tuple(spans.intersection([span], axis) for span, axis in zip(box, axes, strict=False))


def cut_strips(job: Job, axes: Axes) -> Records:
    """The inputs that the device can judge, in rising order. Strips side by side are equally tall.

    Single inputs are cut where the CPU's judge cuts them, so the two have the same tiles.
    """
    rules, pieces = job.rules.records, job.reference.pieces
    cuts = *job.inputs.cuts, Cut()
    width = 1 << cuts[Y].shift
    height = min(BATCH_SIZE // width, 1 << cuts[X].shift)
    rule_top, rule_left = rules["first"].T[:PAIR].astype(np.int64)
    rule_right = rules["last"][:, Y].astype(np.int64)
    starts = (bits.astype(np.int64) for bits in (pieces["first"], bucket_ends(job.inputs) + 1))
    tops, bottoms = _cut_axis(axes[0], height, rule_top, *starts)
    lefts, rights = _cut_axis(axes[1], width)

    # Pair each row with the rules that lie side by side in it, and each of those with its columns.
    rules_end = rule_top.searchsorted(tops, "right")
    row, rule = _enumerate_ranges(rule_top.searchsorted(rule_top[rules_end - 1]), rules_end)
    wanted = ((rules["judged"] != 0) & (rules["reserved"] == 0))[rule]
    row, rule = row[wanted], rule[wanted]
    box, column = _enumerate_ranges(
        rights.searchsorted(rule_left[rule]), lefts.searchsorted(rule_right[rule], "right")
    )
    row, rule = row[box], rule[box]

    strips = np.zeros(len(row), STRIP)
    top, left = tops[row], np.maximum(lefts[column], rule_left[rule])
    strips["first"], strips["rule"] = np.transpose([top, left]), rule
    strips["width"] = np.minimum(rights[column], rule_right[rule]) + 1 - left
    strips["count"] = (bottoms + 1 - tops)[row] * strips["width"]
    if job.signature.arity == 2:
        strips["kind"], strips["formula"] = FORMULA, 0
    else:
        strips["piece"] = piece = pieces["last"].astype(np.int64).searchsorted(top)
        strips["kind"] = kind = pieces["kind"][piece]
        strips["formula"] = np.where(kind == FORMULA, pieces["formula"][piece], -1)
    for field in "failures", "excused":
        strips["region"][field]["first"][:, :PAIR] = np.iinfo(np.uint64).max
    return strips


def _cut_axis(axis: Spans, length: int, *starts: Integers) -> tuple[Integers, Integers]:
    """Cut spans at the multiples of a length and at some starts. Returns the firsts and lasts."""
    edges = np.array([(span.first, span.last + 1) for span in axis], np.int64).reshape(-1)
    multiples = [np.arange(-(-first // length) * length, last + 1, length) for first, last in axis]
    cuts = np.unique(np.concatenate([edges, *multiples, *starts]))
    inside = edges.searchsorted(cuts[:-1], "right") % 2 == 1
    return cuts[:-1][inside], cuts[1:][inside] - 1


def _enumerate_ranges(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Every pair (i, k) with k in `range(starts[i], stops[i])`, as an array of each."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (stops - lengths.cumsum())[owners]


def is_wave(strips: Records) -> NDArray[np.bool_]:
    waves: NDArray[np.bool_] = (strips["kind"] != POLYNOMIAL) & (strips["kind"] != FORMULA)
    return waves


def split_into_batches(strips: Records, capacity: int) -> list[DeviceBatch]:
    """Batches of at most `capacity` inputs, which must be BATCH_SIZE or more."""
    ends, start, batches = strips["count"].cumsum(), 0, []
    while start < len(strips):
        before = ends[start] - strips["count"][start]
        stop = int(ends.searchsorted(before + capacity, "right"))
        batches.append(_lay_out(strips[start:stop]))
        start = stop
    return batches


def _lay_out(strips: Records) -> DeviceBatch:
    """Give each strip its places in the batch's arrays."""
    sizes = {
        "offset": strips["count"],
        "first_tile": -(-strips["count"] // SHORTEST_TILE),
        "first_rotation": np.minimum(strips["count"], WAVE_TILE) * is_wave(strips),
    }
    for field, size in sizes.items():
        strips[field] = size.cumsum() - size
    inputs, tiles, rotations = (int(size.sum()) for size in sizes.values())
    warps = -(-int(strips["count"].max()) // TILE)
    return DeviceBatch(strips, inputs, tiles, rotations, min(warps * WARP, STRIP_THREADS))
