"""Prepares a worker process. It imports little, so that workers can start early."""

import ctypes
import importlib
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1

ENVIRONMENT = {
    # There is a worker for each core already.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Otherwise glibc returns each freed temporary to the system, and page faults cost 4x the op.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}


def prepare_worker(parent: int) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A target may print; --json owns stdout.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)
    importlib.import_module("fpcheck.sweep.worker")
