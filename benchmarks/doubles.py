"""float64: the cost of checking, a C checker beside it, and what the search reaches.

Usage: doubles.py [checking|checker|search] [OP...]
"""

import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from checking import become_like_a_worker, cost, job_for
from timing import header, row

# The largest known errors of glibc 2.36 on x86-64 with FMA. Their inputs are published ones, most
# from Gladman, Innocente, Mather and Zimmermann's "Accuracy of Mathematical Functions".
RECORDS = {
    **{"exp": 0.51036, "log": 0.51902, "sin": 0.51562, "tan": 0.61837, "acos": 0.52218},
    **{"expm1": 0.91246, "log10": 1.6183, "cbrt": 3.6671, "tanh": 2.2064, "erfc": 5.1817},
    **{"lgamma": 11.041, "j0": 4.5018e14, "pow": 0.52291},
}
COMMON = "exp", "log", "sin", "tanh", "erf"
INPUTS = 1 << 28


def timed_run(op: str, *options: str) -> tuple[float, Any]:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "fpcheck", "run", "--op", op, "--target", "libm"]
        command += ["--dtype", "float64", "--no-known-issues", "--json", "--out", out, *options]
        start = time.perf_counter()
        output = subprocess.run(command, capture_output=True).stdout
        return time.perf_counter() - start, json.loads(output)["results"][0]


def checking(ops: list[str]) -> None:
    header("op", "op alone, ns", "checking, ns")
    for op in ops or COMMON:
        job = job_for(op, "libm", dtype=["float64"], range="0.125:4", sample=INPUTS)
        assert job
        cost(job)  # This fits the pieces.
        row(op, *cost(job))


def checker(ops: list[str]) -> None:
    header("op", "C checker, M inputs/s", "fpcheck, M inputs/s", "ratio")
    for op in ops or COMMON:
        with tempfile.TemporaryDirectory() as folder:
            source, program = Path(__file__).with_name("checker64.c"), f"{folder}/checker"
            flags = "-O3", "-march=native", "-fopenmp", "-fno-builtin", f"-DOP={op}"
            subprocess.run(["cc", *flags, source, "-o", program, "-lm"], check=True)
            start = time.perf_counter()
            subprocess.run([program, str(INPUTS >> 2)], check=True, capture_output=True)
            theirs = (INPUTS >> 2) / (time.perf_counter() - start) / 1e6
        options = "--range", "0.125:4", "--sample", str(2 * INPUTS)
        ours = 2 * INPUTS / timed_run(op, *options)[0] / 1e6
        row(op, theirs, ours, ours / theirs)


def search(ops: list[str]) -> None:
    header("op", "default, s", "its max ULP", "--search 2e9, s", "its max ULP", "of the record")
    shares = []
    for op in ops or RECORDS:
        runs = [timed_run(op), timed_run(op, "--search", "2e9")]
        shares.append(runs[1][1]["max_ulp"] / RECORDS.get(op, math.nan))
        cells = (cell for seconds, result in runs for cell in (seconds, f"{result['max_ulp']:.5g}"))
        row(op, *cells, f"{shares[-1]:.1%}")
    mean = statistics.geometric_mean(min(share, 1) for share in shares)
    print(f"Geometric mean, with each at most 100%: {mean:.1%}")


become_like_a_worker()
for name in sys.argv[1:2] or ["checking", "checker", "search"]:
    globals()[name](sys.argv[2:])
