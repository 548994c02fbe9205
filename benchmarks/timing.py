"""Times whole processes, for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fpcheck.processes.system import usable_cores

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
HERE = Path(__file__).parent
CORES = usable_cores()
FPCHECK = str(Path(sys.executable).with_name("fpcheck"))
_scratch = tempfile.TemporaryDirectory(prefix="fpcheck-bench-")
SCRATCH = Path(_scratch.name)


def seconds(*command: str | Path, repeats: int = 1, env: dict[str, str] | None = None) -> float:
    """The best wall time. Status 1 is allowed, since a wrong target is timed too."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=SCRATCH, env=os.environ | (env or {}), capture_output=True
        )
        times.append(time.perf_counter() - start)
        if done.returncode not in (0, 1) or b"Traceback" in done.stderr:
            sys.exit(f"{command} failed:\n{done.stderr.decode()}")
    return min(times)


def run_seconds(
    op: str, *options: str, repeats: int = 1, env: dict[str, str] | None = None
) -> float:
    return seconds(FPCHECK, "run", "--op", op, *options, repeats=repeats, env=env)


def start_up_seconds(op: str, target: str) -> float:
    """A run with one block for each worker. The first of these also warms the cache."""
    return run_seconds(op, "--target", target, "--bits", f"0x0:{(CORES << 17) - 1:#x}", repeats=3)


def nanoseconds_an_input(wall: float) -> float:
    return wall * CORES / 2**32 * 1e9


def row(*cells: object) -> None:
    """One row of a Markdown table."""
    print(
        "|",
        " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))
