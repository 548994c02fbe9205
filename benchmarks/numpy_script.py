"""The script that a careful NumPy user would write: float32 against float64, in cached batches.

Usage: numpy_script.py OP STRIDE [alone]. It takes one batch in STRIDE, and with `alone` it calls
only the float32 function.
"""

import importlib
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from fpcheck.processes.system import usable_cores

DEVICE_BATCH = 1 << 15
TASKS = 64


def sweep(task: int) -> tuple[float, int]:
    name, stride, alone = sys.argv[1], int(sys.argv[2]), len(sys.argv) > 3
    function = getattr(np, name, None) or getattr(importlib.import_module("scipy.special"), name)
    counting = np.arange(DEVICE_BATCH, dtype=np.uint32)
    bits, got = np.empty(DEVICE_BATCH, np.uint32), np.empty(DEVICE_BATCH, np.float32)
    exact, error, ulp = np.empty((3, DEVICE_BATCH))
    x, over = bits.view(np.float32), np.empty(DEVICE_BATCH, bool)
    worst, misrounded = 0.0, 0
    np.seterr(all="ignore")
    for first in range(task * stride * DEVICE_BATCH, 1 << 32, TASKS * stride * DEVICE_BATCH):
        np.add(counting, first, out=bits)
        function(x, out=got)
        if alone:
            continue
        np.copyto(exact, x)
        function(exact, out=exact)
        np.bitwise_and(exact.view(np.uint64), 0x7FF << 52, out=ulp.view(np.uint64))
        np.maximum(ulp, 2.0**-126, out=ulp)
        np.subtract(got, exact, out=error)
        np.divide(np.abs(error, out=error), ulp, out=error)
        np.putmask(error, np.isinf(got, out=over), 0)
        worst = max(worst, np.fmax.reduce(error, initial=0) * 2.0**23)
        misrounded += int(np.count_nonzero(np.greater(error, 2.0**-24, out=over)))
    return worst, misrounded


if __name__ == "__main__":
    with ProcessPoolExecutor(usable_cores()) as pool:
        worsts, counts = zip(*pool.map(sweep, range(TASKS)), strict=True)
    print(f"max {max(worsts):.6f} ULP, {sum(counts)} misrounded")
