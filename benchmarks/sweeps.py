"""Full sweeps beside the two baselines and the op alone. Usage: sweeps.py [--full] [TARGET] [OP...]

Without --full, the baselines and the op alone run one batch in seven, evenly spread, and their
time after start-up is scaled. fpcheck always sweeps everything.

fpcheck's checking cost is smaller than the noise in a whole run's time, so it is not found by
subtraction: it is timed by checking.py, on all cores at once.
"""

import multiprocessing
import os
import subprocess
import sys
from statistics import fmean, geometric_mean

from checking import become_like_a_worker, cost, job_for
from timing import (
    CORES,
    HERE,
    SCRATCH,
    header,
    nanoseconds_an_input,
    row,
    run_seconds,
    seconds,
    start_up_seconds,
)

STRIDE = 1 if "--full" in sys.argv else 7
TARGETS = [name for name in ("libm", "numpy") if name in sys.argv] or ["libm", "numpy"]
OPS = [name for name in sys.argv[1:] if name not in ("--full", *TARGETS)] or [
    "exp",
    "log",
    "sin",
    "tanh",
    "erf",
]


def c_checker(op: str) -> list[str]:
    program = SCRATCH / f"checker-{op}"
    flags = ["-O3", "-march=native", "-fopenmp", "-fno-plt", f"-DOP={op}"]
    subprocess.run(["cc", *flags, HERE / "checker.c", "-o", program, "-lm"], check=True)
    return [str(program)]


def numpy_script(op: str) -> list[str]:
    return [sys.executable, str(HERE / "numpy_script.py"), op]


def full_seconds(command: list[str], *mode: str, repeats: int = 1) -> tuple[float, float]:
    """A baseline's start-up, and its time after that for all inputs."""
    start_up = seconds(*command, str(1 << 17), *mode, repeats=2)
    return start_up, STRIDE * (seconds(*command, str(STRIDE), *mode, repeats=repeats) - start_up)


def our_checking(op: str, target: str) -> float:
    job = job_for(op, target)
    assert job
    return cost(job, most_batches=1100).checking


become_like_a_worker()
os.environ["OMP_NUM_THREADS"] = str(CORES)  # For the C checker, which that would hold to one.
for target in TARGETS:
    name, baseline = ("C checker", c_checker) if target == "libm" else ("script", numpy_script)
    header(
        *(f"op ({target})", "op alone, s", f"{name}, s", "fpcheck, s", "start-up, s", "speed-up"),
        *(f"{name}'s checking, ns", "fpcheck's checking, ns"),
    )
    speed_ups, their_costs, our_costs = [], [], []
    for op in OPS:
        command, start_up = baseline(op), start_up_seconds(op, target)
        their_start_up, their_sweep = full_seconds(command)
        theirs, alone = their_start_up + their_sweep, full_seconds(command, "alone", repeats=2)[1]
        ours = run_seconds(op, "--target", target, "--shards", "48")
        speed_ups.append(theirs / ours)
        their_costs.append(nanoseconds_an_input(their_sweep - alone))
        with multiprocessing.get_context("fork").Pool(CORES) as pool:
            our_costs.append(fmean(pool.starmap(our_checking, CORES * [(op, target)])))
        row(op, alone, theirs, ours, start_up, speed_ups[-1], their_costs[-1], our_costs[-1])
    cheaper = geometric_mean(their_costs) / geometric_mean(our_costs)
    faster = geometric_mean(speed_ups)
    print(f"\nGeometric means: {faster:.2f}x as fast; checking {cheaper:.1f}x cheaper.")
