"""What runs in a worker process. Only workers load targets."""

import numpy as np

from fpcheck.native.library import Kernels
from fpcheck.sweep.job import Job
from fpcheck.sweep.shards import Task
from fpcheck.sweep.summary import Summary
from fpcheck.sweep.sweeper import Sweeper
from fpcheck.targets.guard import Target
from fpcheck.targets.target import Origin, Request

_current: list[Sweeper] = []


def describe(request: Request) -> Origin:
    return Target(request).origin


def apply(request: Request, _kernels: Kernels, bits: int) -> int:
    """The result for one input. It fills an array, since a library may treat a short one apart."""
    with np.errstate(all="ignore"):
        return int(Target(request)(np.full(64, bits, request.source.unsigned))[0])


def sweep(job: Job | None, task: Task) -> Summary:
    """A job is sent with its first task only."""
    if job:
        _current[:] = [Sweeper(job)]
    return _current[0].run(task)
