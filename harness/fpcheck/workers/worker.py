"""The calls that a worker answers. Only these functions load a target."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Summary
from fpcheck.exceptions import TargetError, TargetRaised
from fpcheck.formats.columns import Columns, Point
from fpcheck.inputs.crash_ranges import CrashRanges
from fpcheck.inputs.shards import Task
from fpcheck.processes import heartbeat, journal
from fpcheck.targets.broadcasting import VECTOR_LENGTH
from fpcheck.targets.feeder import Feeder, load_target
from fpcheck.targets.memory import aligned_copy
from fpcheck.targets.target import Origin, Request
from fpcheck.workers.gpu_sweeper import GpuSweeper, suits_gpu
from fpcheck.workers.sweeper import Sweeper

_UNWRITTEN = "The target left some of its output unwritten; each such result is a crash."
Note = tuple[int, str]  # A side of the job, and a sentence about it.


@dataclass(frozen=True)
class Report:
    """What came of one task."""

    summaries: list[Summary]  # For each of the job's targets.
    origins: list[Origin]  # For each of its sides.
    notes: list[Note]
    files: dict[str, str]  # All that the targets have loaded so far, with checksums.


def describe(request: Request) -> Origin:
    target = load_target(request)
    return replace(target.origin, files=target.runner.loaded_files())


def check_spelling(request: Request, point: Point) -> None:
    """Raise if a C function is of another kind than its name says. It may be called on `point`."""
    load_target(request).runner.check_spelling(point)


def apply(job: Job, point: Point) -> Point:
    """The target's result for one input, column by column. It is a TargetError if there is none."""
    x = [*map(aligned_copy, job.signature.columns(VECTOR_LENGTH * [point]))]
    target = load_target(job.targets[0])
    heartbeat.OURS.calling(heartbeat.NOWHERE)
    outputs = target(x)
    if outputs.raised.any():
        raise TargetRaised("raised an exception")
    if outputs.crashed is not None and outputs.crashed[0]:
        raise TargetError("left its output unwritten")
    # If one lane of a vector disagrees with the others, it is the one to look at.
    results, counts = np.unique(np.stack(outputs.columns, 1), axis=0, return_counts=True)
    return tuple(results[counts.argmin()].tolist())


@lru_cache(1)
def _feeders(job: Job) -> list[Feeder]:
    return [Feeder(r, job.inputs, job.rules.left_out, side) for side, r in enumerate(job.sides)]


@lru_cache(1)
def _sweeper(job: Job, has_crashed: bool) -> Sweeper:
    """Once a GPU target has crashed, its batches go one by one, and the host judges them."""
    feeders = _feeders(job)
    on_gpu = feeders[0].target.gpu and suits_gpu(job) and not has_crashed
    return (GpuSweeper if on_gpu else Sweeper)(job, feeders)


def _origins(job: Job) -> list[Origin]:
    return [feeder.target.origin for feeder in _feeders(job)]


def begin(job: Job, task: Task) -> tuple[list[Origin], bytes | None]:
    """Make and analyse a task's first call. Returns the save from which `sweep` goes on."""
    _sweeper(job, False).begin(task)
    return _origins(job), journal.OURS.latest()


def sweep(job: Job, task: Task, crashes: CrashRanges = (), saved: bytes | None = None) -> Report:
    summaries = _sweeper(job, bool(crashes)).run(task, crashes, saved)
    notes, files = list[Note](), dict[str, str]()
    for side, feeder in enumerate(_feeders(job)):
        notes += [(side, note) for note in feeder.target.runner.notes()]
        notes += [(side, _UNWRITTEN)] if feeder.left_unwritten else []
        files |= feeder.target.runner.loaded_files()
    return Report(summaries, _origins(job), notes, files)


def try_batches(job: Job, side: int, batches: Iterable[int], crashes: CrashRanges) -> None:
    """Call a target, and analyse nothing. The position of a crash is the batch's number."""
    feeder = _feeders(job)[side]
    feeder.avoid(crashes)
    for index in batches:
        feeder.feed(job.inputs.batch(index))


def try_inputs(job: Job, side: int, x: Columns, step: int) -> None:
    """Call a target on `step` inputs at a time. The position of a crash is that of their first."""
    for start in range(0, len(x[0]), step):
        chunk = [np.resize(bits[start : start + step], max(step, VECTOR_LENGTH)) for bits in x]
        _feeders(job)[side].call(chunk, start)
