"""A warm float32 sweep on the GPU, beside copying the results back to judge them on the host."""

import sys
import time
from dataclasses import replace
from typing import Any

from fpcheck.results.check import Check
from fpcheck.runs.plan import make_plan
from fpcheck.runs.progress import Progress
from fpcheck.runs.settings import Settings
from fpcheck.runs.sweeps import run_check
from fpcheck.spec.target_name import TargetName
from fpcheck.sweep.executors import LocalExecutor, usable_cores
from timing import header, row

# Each of these holds a CUDA context, and they all share one GPU.
HOST_JUDGES = min(usable_cores(), 16)


def copied_back(op: str) -> TargetName:
    def apply(x: Any) -> Any:
        import cupy
        import cupyx.scipy.special

        function = getattr(cupy, op, None) or getattr(cupyx.scipy.special, op)
        return function(cupy.asarray(x)).get()

    return TargetName(f"copied {op}", "callable", "copied", function=apply)


def warm_seconds(op: str, target: TargetName, executor: LocalExecutor) -> tuple[float, int]:
    check: Check = make_plan(Settings(ops=[op], targets=[target]), executor, Progress()).checks[0]
    run_check(replace(check, shards=4800, shard=0), executor, Progress())
    start = time.perf_counter()
    result = run_check(check, executor, Progress())
    return time.perf_counter() - start, result.counts.misrounded


header("op", "on the GPU, s", f"copied to {HOST_JUDGES} cores, s", "ratio")
with LocalExecutor(1) as device, LocalExecutor(HOST_JUDGES) as host:
    for name in sys.argv[1:] or ["exp", "log", "sin", "tanh", "erf"]:
        ours, misrounded = warm_seconds(name, TargetName.parse("cupy"), device)
        theirs, on_host = warm_seconds(name, copied_back(name), host)
        if misrounded != on_host:
            sys.exit(f"{name}: the device counts {misrounded} misrounded, and the host {on_host}")
        row(name, ours, theirs, theirs / ours)
