"""What executors run. Only these functions load a target."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from fpcheck.analyses.accuracy.gpu.sweeper import DeviceSweeper, suits_device
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Summary
from fpcheck.errors import TargetError, TargetRaised
from fpcheck.formats.format import Bits
from fpcheck.inputs.shards import Task
from fpcheck.native.library import Kernels
from fpcheck.processes import journal
from fpcheck.targets.feeder import Feeder, call, load_target
from fpcheck.targets.memory import aligned_copy
from fpcheck.targets.target import Origin, Request
from fpcheck.workers.crash_ranges import Trouble
from fpcheck.workers.saves import read_save
from fpcheck.workers.sweeper import Sweeper

# One input is tried as an array of this many, since a library may treat a short array apart.
_COPIES = 64


@dataclass(frozen=True)
class Report:
    summary: Summary
    origin: Origin
    notes: list[str]
    files: dict[str, str]  # All that the target has loaded so far, with checksums.


def describe(request: Request) -> Origin:
    target = load_target(request)
    return replace(target.origin, files=target.runner.loaded_files())


def check_spelling(request: Request, key: int) -> None:
    """Raise if a C function is of another kind than its name says. It may be called on `key`."""
    load_target(request).runner.check_spelling(request.operands.patterns(key))


def apply(request: Request, _kernels: Kernels, key: int) -> int:
    """One input's result. It is a TargetError if there is none."""
    x = [
        aligned_copy(np.full(_COPIES, bits, request.source.unsigned))
        for bits in request.operands.patterns(key)
    ]
    output = call(load_target(request), x)
    if output.raised.any():
        raise TargetRaised("raised an exception")
    if output.unwritten is not None and output.unwritten[0]:
        raise TargetError("left its output unwritten")
    return int(output.bits[0])


@lru_cache(1)
def _feeder(job: Job) -> Feeder:
    return Feeder(job.request, job.inputs)


@lru_cache(1)
def _sweeper(job: Job) -> Sweeper:
    return Sweeper(job, _feeder(job))


@lru_cache(1)
def _device_sweeper(job: Job) -> DeviceSweeper:
    return DeviceSweeper(job, _feeder(job).target)


def begin(job: Job, task: Task) -> tuple[Origin, bytes | None]:
    """Make and judge a task's first call. Returns the save from which `sweep` goes on."""
    target = _feeder(job).target
    if target.gpu and suits_device(job):
        _device_sweeper(job).begin(task)
    else:
        _sweeper(job).begin(task)
    return target.origin, journal.OURS.latest()


def sweep(job: Job, task: Task, trouble: Trouble, saved: bytes | None = None) -> Report:
    """Once a GPU target has crashed, its blocks go one by one, and the host judges them."""
    sweeper, target = _sweeper(job), _feeder(job).target
    save = read_save(saved) if saved else None
    on_device = target.gpu and suits_device(job) and not trouble.ranges
    if save and save.on_device != bool(on_device):
        save = None  # It counts strips, not blocks.
    summary = (
        _device_sweeper(job).run(task, save) if on_device else sweeper.run(task, trouble, save)
    )
    notes = target.runner.notes()
    if sweeper.left_unwritten:
        notes.append("The target left some of its output unwritten; each such result is a crash.")
    return Report(summary, target.origin, notes, target.runner.loaded_files())


def try_blocks(job: Job, blocks: Iterable[int], trouble: Trouble) -> None:
    """Call the target, and judge nothing. The position of a crash is the block's number."""
    feeder = _feeder(job)
    feeder.withhold(job.rules.left_out.plus(trouble.avoided))
    for index in blocks:
        feeder.feed(job.inputs.block(index), index)


def try_inputs(job: Job, inputs: Bits, step: int) -> None:
    """The same on `step` inputs at a time. The position of a crash is that of their first."""
    for start in range(0, len(inputs), step):
        chunk = np.resize(inputs[start : start + step], max(step, _COPIES))
        call(_feeder(job).target, job.operands.split(chunk), start)
