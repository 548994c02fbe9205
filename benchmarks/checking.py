"""Times the checking and the op alone apart, in one process, on batches from all over a sweep."""

import os
import sys
import time
from typing import Any, NamedTuple
from unittest.mock import patch

from fpcheck.analyses.job import Job
from fpcheck.cli.settings import settings_of
from fpcheck.exceptions import UsageError
from fpcheck.options import with_defaults
from fpcheck.processes.environment import THIS_PROCESS, child_environment
from fpcheck.runs.plan import make_plan
from fpcheck.runs.progress import Progress
from fpcheck.targets.runner import Runner
from fpcheck.workers import worker
from fpcheck.workers.executors import InlineExecutor
from fpcheck.workers.process import WorkerGroup


class Cost(NamedTuple):
    """In nanoseconds an input."""

    op: float
    checking: float


def become_like_a_worker() -> None:
    if child_environment() != dict(os.environ):
        os.execve(sys.executable, [sys.executable, *sys.argv], child_environment())
    THIS_PROCESS.has_one_target = True


def job_for(op: str, target: str, **options: Any) -> Job | None:
    """With the options of `fpcheck run`. None if the target lacks the op."""
    settings = settings_of(with_defaults(op=[op], target=[target], no_known_issues=True, **options))
    try:
        return make_plan(settings, InlineExecutor(), Progress()).checks[0].job
    except UsageError:
        return None


def cost(job: Job, most_batches: int = 325) -> Cost:
    inside, call = [0.0], Runner.__call__

    def timed(runner: Runner, *inputs: Any, **how: Any) -> Any:
        start = time.perf_counter()
        try:
            return call(runner, *inputs, **how)
        finally:
            inside[0] += time.perf_counter() - start

    stride = job.inputs.batch_count // most_batches | 1  # Odd, so as not to beat with the binades.
    executor, batches = InlineExecutor(), range(stride // 2, job.inputs.batch_count, stride)
    executor.call(WorkerGroup(()), worker.sweep, job, [range(1)])  # Loads the target.
    start = time.perf_counter()
    with patch.object(Runner, "__call__", timed):
        executor.call(WorkerGroup(()), worker.sweep, job, [batches])
    total, scale = time.perf_counter() - start, 1e9 / job.inputs.count(batches)
    return Cost(inside[0] * scale, (total - inside[0]) * scale)
