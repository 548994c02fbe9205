"""The installed product, and its machine code on processors other than this one."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, run_json

ASSEMBLY = """
from fpcheck.native.build import cpu_module, kernels, target_machine
print(cpu_module(target_machine(), kernels("cpu")))
"""


def test_a_wheel_runs_from_another_folder():
    pip = [sys.executable, "-m", "pip", "-q"]
    subprocess.run([*pip, "install", "--no-deps", "--target", "site", ROOT], check=True)
    environment = os.environ | {"PYTHONPATH": str(Path("site").resolve())}
    where = [sys.executable, "-c", "import fpcheck, fpcheck_ops; print(fpcheck, fpcheck_ops)"]
    assert subprocess.check_output(where, env=environment, text=True).count("/site/") == 2
    installed = {path.name for path in Path("site").rglob("*")}
    assert {"math.h", "cmath"} <= installed  # A .cu file may include these.
    assert not [name for name in installed if "emulator" in name]
    (result,) = run_json("--op", "exp", "--sample", 1000, env=environment)
    assert (result["verdict"], result["tolerance"]["text"]) == ("pass", "3 steps")


@pytest.mark.parametrize(
    ("cpu", "lanes"),
    [("haswell", 4), ("znver4", 8)] if platform.machine() == "x86_64" else [("generic", 2)],
)
@pytest.mark.slow
def test_the_hot_loops_vectorise(cpu, lanes):
    environment = os.environ | {"FPCHECK_CPU": cpu, "NUMBA_OPT": "0"}
    code = subprocess.check_output([sys.executable, "-c", ASSEMBLY], env=environment, text=True)
    for sign_of_a_loop in (
        rf"fpext <{lanes} x float>",  # Measuring.
        rf"llvm\.rint\.v{lanes}f64",  # Locating.
        rf"fdiv[a-z ]* <{lanes} x double>",  # Classifying.
        rf"llvm\.smax\.v{2 * lanes}i32",  # Surveying.
        rf"mul <{2 * lanes} x i32>",  # The digest.
    ):
        assert re.search(sign_of_a_loop, code), sign_of_a_loop


@pytest.mark.slow
def test_a_processor_without_avx_or_fma_gives_the_same_result():
    options = "--op", "sin,exp", "--target", "libm", "--range", "0.9:9", "--ulp", 0.55
    plain = os.environ | {"FPCHECK_CPU": "x86-64" if platform.machine() == "x86_64" else "generic"}
    for ours, theirs in zip(
        run_json(*options, status=1), run_json(*options, status=1, env=plain), strict=True
    ):
        for name in "counts", "max_ulp", "failures", "failing_ranges":
            assert ours[name] == theirs[name]
        assert ours["regions"]["digest"] == theirs["regions"]["digest"]


def test_a_formulas_loop_vectorises():
    script = "from fpcheck.native.build import *; from fpcheck.spec.catalogue import find_op\n"
    script += "print(cpu_module(target_machine(), {'f': loop(find_op('pow').formula, 2, 'cpu')}))"
    environment = os.environ | {"NUMBA_OPT": "0"}
    code = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert re.search(r"fdiv[a-z ]* <\d x double>", code)
