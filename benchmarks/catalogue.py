"""For each unary op: the time to build its table, and its costs. Usage: catalogue.py [OP...]

Full sweeps of the catalogue take many minutes, so this times about one block in a hundred.
Where no library has the op, the target is its rounded estimate.
"""

import os
import sys
import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from checking import become_like_a_worker, cost, job_for
from fpcheck.kernels.records import PARTS
from fpcheck.native.library import load_kernels
from fpcheck.reference.base import Reference
from fpcheck.reference.load import load_reference
from fpcheck.runs.settings import resolve_ops
from timing import SCRATCH, header, row


def rounded_estimate(reference: Reference, x: Any) -> Any:
    estimates = reference.estimate(x.view("u4"))
    anchor, remainder = estimates["anchor"], estimates["remainder"]
    return np.where(remainder == 0, anchor, anchor + remainder).astype("f4")


become_like_a_worker()
load_kernels().prepare(PARTS)
load_kernels().codes()
os.environ["FPCHECK_CACHE"] = str(SCRATCH)
header("op", "table, s", "target", "op alone, ns", "checking, ns")
for _, op in resolve_ops(sys.argv[1:] or ["unary"]):
    started = time.perf_counter()
    reference = load_reference(op)
    built = time.perf_counter() - started
    # SciPy's erfinv takes microseconds outside its domain, where checking costs least.
    options: dict[str, Any] = {"range": "-1:1"} if op.name == "erfinv" else {}
    options |= {"to": ["bfloat16"]} if op.kind == "cast" else {}
    jobs = {name: job for name in ("numpy", "libm") if (job := job_for(op.name, name, **options))}
    if not jobs and (job := job_for(op.name, "numpy:negative")):
        target = replace(job.targets[0].target, function=partial(rounded_estimate, reference))
        jobs["estimate"] = replace(job, targets=(replace(job.targets[0], target=target),))
    for name, job in jobs.items():
        row(op.name, built, name, *cost(job))
