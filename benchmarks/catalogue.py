"""For each op: the time to build its table, and the cost of checking. Usage: catalogue.py [OP...]

Full sweeps of the catalogue take over half an hour, so this times one block in 101, in one process,
and subtracts the time spent inside the target. Where no library has the op, the target is the
correctly rounded estimate.
"""

import os
import sys
import time
from functools import partial
from typing import Any
from unittest.mock import patch

from fpcheck.errors import UnavailableError
from fpcheck.native.library import load_kernels
from fpcheck.reference.load import load_reference
from fpcheck.runs.plan import make_plan
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import Selection
from fpcheck.runs.settings import Settings
from fpcheck.spec.catalogue import all_ops, find_op
from fpcheck.spec.target_name import TargetName
from fpcheck.sweep import worker
from fpcheck.sweep.executors import InlineExecutor
from fpcheck.sweep.job import Job
from fpcheck.sweep.process import ENVIRONMENT, Lane
from fpcheck.sweep.trouble import Trouble
from fpcheck.targets.guard import Target
from timing import SCRATCH, header, row


def rounded_estimate(table: Table, x: Any) -> Any:
    estimates = table.estimate(x.view("u4"))
    total = estimates["anchor"] + estimates["remainder"]
    total[estimates["remainder"] == 0] = estimates["anchor"][estimates["remainder"] == 0]
    return total.astype("f4")


def checking_nanoseconds(job: Job, stride: int = 101) -> float:
    inside, call = [0.0], Target.__call__

    def timed(target: Target, inputs: Any) -> Any:
        start = time.perf_counter()
        results = call(target, inputs)
        inside[0] += time.perf_counter() - start
        return results

    executor, blocks = InlineExecutor(), range(stride // 2, job.inputs.block_count, stride)
    executor.call(Lane(()), worker.sweep, job, [range(1)], Trouble())  # Loads the target.
    start = time.perf_counter()
    with patch.object(Target, "__call__", timed):
        report = executor.call(Lane(()), worker.sweep, job, [blocks], Trouble())
    return (time.perf_counter() - start - inside[0]) / report.summary.covered * 1e9


def job_for(op: str, target: TargetName) -> Job | None:
    # SciPy's erfinv takes microseconds outside its domain, where checking costs least.
    inputs = Selection(range="-1:1" if op == "erfinv" else None)
    try:
        settings = Settings(ops=[op], targets=[target], selection=inputs)
        return make_plan(settings, InlineExecutor(), Progress()).checks[0].job
    except UnavailableError:
        return None


if __name__ == "__main__":
    if not ENVIRONMENT.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | ENVIRONMENT)
    load_kernels()
    os.environ["FPCHECK_CACHE"] = str(SCRATCH)
    header("op", "table, s", "numpy, ns", "libm, ns", "rounded estimate, ns")
    for op in [find_op(name) for name in sys.argv[1:]] or all_ops():
        started = time.perf_counter()
        table = load_reference(op)
        built = time.perf_counter() - started
        jobs = [job_for(op.name, TargetName.parse(name)) for name in ("numpy", "libm")]
        stand_in = TargetName("", "callable", "", function=partial(rounded_estimate, table))
        jobs.append(None if any(jobs) else job_for(op.name, stand_in))
        row(op.name, built, *(checking_nanoseconds(job) if job else "" for job in jobs))
