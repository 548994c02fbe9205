"""A warm float32 sweep on the GPU, beside copying the results back to judge them on the host."""

import argparse
import sys
import time
from dataclasses import replace
from typing import Any

from fpcheck.processes.system import usable_cores
from fpcheck.results.model import Result
from fpcheck.runs.check import Check
from fpcheck.runs.plan import make_plan
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import Selection
from fpcheck.runs.settings import Settings
from fpcheck.runs.sweeps import run_check
from fpcheck.spec.target_name import TargetName
from fpcheck.workers.executors import LocalExecutor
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


def warm_run(
    op: str, target: TargetName, inputs: Selection, executor: LocalExecutor
) -> tuple[float, Result]:
    """This gives the seconds and the result of a run that follows a small part of itself."""
    settings = Settings(ops=[op], targets=[target], selection=inputs)
    check: Check = make_plan(settings, executor, Progress()).checks[0]
    run_check(replace(check, shards=4800, shard=0), executor, Progress())
    start = time.perf_counter()
    (result,) = run_check(check, executor, Progress())
    return time.perf_counter() - start, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=["exp", "log", "sin", "tanh", "erf"])
    parser.add_argument("--range", metavar="LO:HI", help="only these inputs")
    arguments = parser.parse_args()
    inputs = Selection(range=arguments.range)
    with LocalExecutor(1) as device, LocalExecutor(HOST_JUDGES) as host:
        for index, op in enumerate(arguments.ops):
            ours, on_device = warm_run(op, TargetName.parse("cupy"), inputs, device)
            theirs, on_host = warm_run(op, copied_back(op), inputs, host)
            counts = on_device.counts.misrounded, on_host.counts.misrounded
            if counts[0] != counts[1]:
                sys.exit(f"{op}: the device counts {counts[0]} misrounded, the host {counts[1]}")
            gpu = str(on_device.environment.gpu)
            if "emulator" in gpu:
                print(f"{op}: the device and the host agree. Nothing is timed on the {gpu}.")
                continue
            if index == 0:
                header("op", f"on the {gpu}, s", f"copied to {HOST_JUDGES} cores, s", "ratio")
            row(op, ours, theirs, theirs / ours)


if __name__ == "__main__":
    main()
