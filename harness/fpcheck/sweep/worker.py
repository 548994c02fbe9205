"""What executors run. Only these functions load a target."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.native.library import Kernels
from fpcheck.sweep.device_sweeper import DeviceSweeper
from fpcheck.sweep.feeder import Feeder, call, load_target
from fpcheck.sweep.job import Job
from fpcheck.sweep.shards import Task
from fpcheck.sweep.summary import Summary
from fpcheck.sweep.sweeper import Sweeper
from fpcheck.sweep.trouble import Trouble
from fpcheck.targets.target import Origin, Request

# One input is tried as an array of this many, since a library may treat a short array apart.
_COPIES = 64


@dataclass(frozen=True)
class Report:
    summary: Summary
    origin: Origin
    departures: list[str]  # Of the target's floating-point mode from the default.


def describe(request: Request) -> Origin:
    return load_target(request).origin


def apply(request: Request, _kernels: Kernels, bits: int) -> int:
    return int(call(load_target(request), np.full(_COPIES, bits, request.source.unsigned))[0])


@lru_cache(1)
def _feeder(job: Job) -> Feeder:
    return Feeder(job.request, job.inputs)


@lru_cache(1)
def _sweeper(job: Job) -> Sweeper | DeviceSweeper:
    feeder = _feeder(job)
    on_device = feeder.target.gpu and job.takes_runs
    return DeviceSweeper(job, feeder.target) if on_device else Sweeper(job, feeder)


def sweep(job: Job, task: Task, trouble: Trouble) -> Report:
    summary, target = _sweeper(job).run(task, trouble), _feeder(job).target
    return Report(summary, target.origin, target.mode.departures())


def try_blocks(job: Job, blocks: Iterable[int], trouble: Trouble) -> None:
    """Call the target, and judge nothing. The position of a crash is the block's number."""
    feeder = _feeder(job)
    feeder.withhold(spans.union([*job.rules.left_out, *trouble.avoided]))
    for index in blocks:
        feeder.results(job.inputs.block(index), index)


def try_inputs(job: Job, inputs: Bits, step: int) -> None:
    """The same on `step` inputs at a time. The position of a crash is that of their first."""
    for start in range(0, len(inputs), step):
        chunk = np.resize(inputs[start : start + step], max(step, _COPIES))
        call(_feeder(job).target, chunk, start)
