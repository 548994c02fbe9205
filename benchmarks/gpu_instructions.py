"""The PTX instructions that a float32 sweep on a GPU runs for each input, and its registers.

Usage: gpu_instructions.py [OP...]

The instructions are counted on the tests' emulator, so this needs no GPU and says nothing about
time. The count covers every kernel, those of CuPy's own function among them.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Any

import fpcheck
from fpcheck.native.library import device_code
from timing import header, row

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path.append(str(TESTS))

emulator = import_module("gpu_emulator")
counts = import_module("gpu_emulator.counts")

# Each run is a check of its own, whose short strips cost more for each input than a full sweep's.
RUNS, LENGTH = 64, 1 << 19


def launches_of(op: str) -> Any:
    """A `counts.Launch` for each kernel that a check of evenly spaced float32 runs starts."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "counts")
        os.environ[emulator.settings.COUNTS] = str(log)
        for run in range(RUNS):
            first = (2 * run + 1) * 2**31 // RUNS
            result = fpcheck.check(op, "cupy", bits=(first, first + LENGTH - 1), workers=1)
            if result.counts.checked != LENGTH:
                sys.exit(f"{op}: only {result.counts.checked} inputs from {first:#x} were checked")
        return counts.read_launches(log)


def print_instructions(ops: list[str]) -> None:
    header("op", "instructions an input", "in float64", "by kernel")
    for op in ops:
        by_kernel: Counter[str] = Counter()
        float64 = 0
        for launch in launches_of(op):
            by_kernel[launch.kernel] += launch.instructions
            float64 += launch.float64
        inputs = RUNS * LENGTH
        shares = [f"{name} {n / inputs:.1f}" for name, n in by_kernel.most_common()]
        main_shares = ", ".join(share for share in shares if not share.endswith(" 0.0"))
        row(op, f"{by_kernel.total() / inputs:.1f}", f"{float64 / inputs:.1f}", main_shares)


def print_registers(architecture: str) -> None:
    """The figures are those of the ptxas inside nvJitLink."""
    nvjitlink = import_module("cuda.bindings.nvjitlink")
    options = [f"-arch={architecture}", "-verbose", "-no-cache", "-Xptxas=-v"]
    link, code = nvjitlink.create(len(options), options), device_code()
    nvjitlink.add_data(link, nvjitlink.InputType.PTX, code, len(code), "kernels")
    nvjitlink.complete(link)
    log = bytearray(nvjitlink.get_info_log_size(link))
    nvjitlink.get_info_log(link, log)
    pattern = r"entry function '(\w+)'.*?(\d+) bytes spill stores.*?Used (\d+) registers"
    if not (kernels := re.findall(pattern, log.decode(), re.DOTALL)):
        sys.exit(f"nvJitLink's log gives no registers:\n{log.decode()}")
    header("kernel", f"registers on {architecture}", "bytes spilled")
    for name, spilled, registers in sorted(kernels):
        row(name, registers, spilled)


if __name__ == "__main__":
    if not emulator.is_active():
        emulated = [sys.executable, str(TESTS / "gpu_emulator"), sys.executable, *sys.argv]
        sys.exit(subprocess.run(emulated).returncode)
    print_instructions(sys.argv[1:] or ["exp", "log", "tanh"])
    print_registers("sm_90")
