"""Workers, Dask, the commands on stored results, the Python API and the pytest plugin."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import fpcheck
from fpcheck.results import store
from timing import CORES, FPCHECK, SCRATCH, header, row, run_seconds, seconds

# `scaling.py unary` takes the catalogue, less SciPy's erfinv, which would need hours.
OPS, SKIP = ",".join(sys.argv[1:]) or "exp,log,sqrt,tanh,sin,erf", ("--skip-op", "erfinv")
DASK = str(Path(sys.executable).with_name("dask"))

header("what", "s")
run_seconds(OPS, *SKIP, "--sample", "100")
one, two = (run_seconds("sin", "--target", "libm", "--workers", workers) for workers in "12")
row("sin on libm, one worker", one)
row(f"two workers ({one / two:.2f}x)", two)

local = run_seconds(OPS, *SKIP)
row(f"{OPS}, local workers", local)
address = "tcp://127.0.0.1:18786"
commands = [[DASK, "scheduler", "--host", "127.0.0.1", "--port", "18786", "--no-dashboard"]]
commands += CORES * [
    [DASK, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-dashboard"]
]
cluster = [
    subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=SCRATCH) for command in commands
]
try:
    run_seconds("exp", "--sample", "100", "--scheduler", address, repeats=2)
    on_dask = run_seconds(OPS, *SKIP, "--scheduler", address)
finally:
    for process in reversed(cluster):
        process.terminate()
        process.wait()
row(f"the same on Dask ({on_dask / local:.2f}x)", on_dask)

(result,) = store.load_file(SCRATCH / "reports/latest/sin-float32-libm.json")
for index in range(300):
    store.save(replace(result, op=f"op{index // 4}", target=f"target{index % 4}"), SCRATCH / "many")
row("`report` of 300 results", seconds(FPCHECK, "report", "many"))
row("`compare` of 300 results", seconds(FPCHECK, "compare", "many", "many"))
for shard in range(16):
    run_seconds("exp", "--shards", "16", "--shard", str(shard), "--out", "shards")
row("`merge` of 16 shards", seconds(FPCHECK, "merge", "shards"))
row("`explain`", seconds(FPCHECK, "explain", "--op", "exp", "1.5"))

for function in np.exp, np.log, np.sin:
    times = []
    for _ in range(6):
        start = time.perf_counter()
        fpcheck.check(function.__name__, function, sample=2**20)
        times.append(time.perf_counter() - start)
    row(f"`fpcheck.check` of 2^20 inputs of {function.__name__}", f"{min(times):.3f}")
start = time.perf_counter()
fpcheck.check("exp", np.exp)
row("`fpcheck.check` of all of exp", time.perf_counter() - start)

(SCRATCH / "test_exp.py").write_text("def test(assert_conforms): assert_conforms('exp')")
(SCRATCH / "test_nothing.py").write_text("def test(): pass")
for arguments in "test_nothing.py", "test_exp.py", "test_exp.py --fpcheck-exhaustive":
    row(f"`pytest {arguments}`", seconds(sys.executable, "-m", "pytest", *arguments.split()))
