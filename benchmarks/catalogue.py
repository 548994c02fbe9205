"""For each op: the time to build its table, and the cost of checking. Usage: catalogue.py [OP...]

Full sweeps of the catalogue take over half an hour, so this times one block in 31, in one process,
and subtracts the time spent inside the target. Where no library has the op, the target is the
correctly rounded estimate.
"""

import os
import sys
import time
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from fpcheck.errors import UnavailableError
from fpcheck.formats.format import FLOAT32
from fpcheck.native.library import load_kernels
from fpcheck.reference.table import Table, load_table
from fpcheck.runs.plan import Settings, make_plan
from fpcheck.runs.progress import Progress
from fpcheck.spec.catalogue import all_ops, find_op
from fpcheck.spec.target_name import TargetName
from fpcheck.sweep import bootstrap
from fpcheck.sweep.job import Job
from fpcheck.sweep.pool import Pool
from fpcheck.sweep.sweeper import Sweeper
from fpcheck.targets.guard import Target
from timing import SCRATCH, header, row

STRIDE = 31
TABLE: Table


def rounded_estimate(x: Any) -> Any:
    estimates = sys.modules["__main__"].TABLE.estimate(x.view("u4"))
    total = estimates["anchor"] + estimates["remainder"]
    total[estimates["remainder"] == 0] = estimates["anchor"][estimates["remainder"] == 0]
    return total.astype("f4")


def checking_nanoseconds(job: Job) -> float:
    inside, call = [0.0], Target.__call__

    def timed(target: Target, inputs: Any) -> Any:
        start = time.perf_counter()
        results = call(target, inputs)
        inside[0] += time.perf_counter() - start
        return results

    sweeper, start = Sweeper(job), time.perf_counter()
    with patch.object(Target, "__call__", timed):
        summary = sweeper.run([range(STRIDE // 2, job.inputs.block_count, STRIDE)])
    return (time.perf_counter() - start - inside[0]) / summary.covered * 1e9


def job_for(op: str, target: str) -> Job | None:
    with Pool(1) as pool:
        try:
            settings = Settings(ops=[op], targets=[TargetName.parse(target)])
            return make_plan(settings, pool, Progress()).checks[0].job
        except UnavailableError:
            return None


if __name__ == "__main__":
    if not bootstrap.ENVIRONMENT.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | bootstrap.ENVIRONMENT)
    load_kernels()
    os.environ["FPCHECK_CACHE"] = str(SCRATCH)
    header("op", "table, s", "numpy, ns", "libm, ns", "rounded estimate, ns")
    for op in [find_op(name) for name in sys.argv[1:]] or all_ops():
        started = time.perf_counter()
        TABLE = load_table(op)
        built = time.perf_counter() - started
        jobs = [job_for(op.name, "numpy"), job_for(op.name, "libm"), None]
        if not any(jobs) and (job := job_for(op.name, "numpy:negative")):
            name = TargetName.parse("__main__:rounded_estimate")
            jobs[2] = replace(job, request=replace(job.request, target=name, result=FLOAT32))
        row(op.name, built, *(checking_nanoseconds(job) if job else "" for job in jobs))
