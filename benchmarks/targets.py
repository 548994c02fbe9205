"""One full sweep on each kind of target, and diffs, through the command line."""

import subprocess
import sys

from timing import FPCHECK, HERE, SCRATCH, header, row, run_seconds, seconds, start_up_seconds

VECTOR = SCRATCH / "libmvec_exp.so"
flags = "-O2", "-mavx2", "-shared", "-fPIC"
subprocess.run(
    ["cc", *flags, HERE / "../examples/libmvec_exp.c", "-o", VECTOR, "-lmvec"], check=True
)

header("exp on", "s")
start_up_seconds("exp", "numpy")
for target in (
    *("numpy", f"numpy@{sys.executable}", "numpy[avx2]", f"{HERE}/wrong_targets.py:right"),
    *("libm", f"{VECTOR}:vector_exp[]", "torch", "jax"),
):
    row(target.rpartition("/")[2], run_seconds("exp", "--target", target))

header("diff of exp", "s")
for options in (
    ("--target", "numpy,libm"),
    ("--target", f"numpy,numpy@{sys.executable}"),
    ("--layout", "contiguous,strided"),
):
    row(options[1].split("/")[0], seconds(FPCHECK, "diff", "--op", "exp", *options))
