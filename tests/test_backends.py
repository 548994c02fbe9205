"""The examples of whole backends."""

import importlib.util
import shutil
import subprocess
import sys

import pytest

from support import ROOT, run_json

pytestmark = pytest.mark.slow
EXAMPLES = ROOT / "examples"


@pytest.fixture
def python_with_onnxruntime(pytestconfig):
    """This Python if it has ONNX Runtime, or else an environment of one that it has builds for."""
    if importlib.util.find_spec("onnxruntime"):
        return sys.executable
    older = next(filter(None, (shutil.which(f"python3.{n}") for n in (14, 13, 12))), None)
    if not older:
        pytest.skip("needs onnxruntime, or Python 3.12 to 3.14 to install it for")
    folder = pytestconfig.cache.mkdir("onnxruntime")
    subprocess.run([older, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", "onnx", "onnxruntime"], check=True)
    return folder / "bin/python"


@pytest.mark.machine_specific
def test_onnxruntime(python_with_onnxruntime):
    target = f"{EXAMPLES}/onnxruntime_backend.py:{{op}}@{python_with_onnxruntime}"
    options = "--target", target, "--sample", 20_000, "--search", 0, "--range", "0.5:2"
    results = run_json("--op", "exp,sqrt,rint,divide,negative", *options)
    assert {result["verdict"] for result in results} == {"pass"}
    assert results[0]["environment"]["settings"]["provider"] == "CPUExecutionProvider"
    assert "onnxruntime_backend" in results[0]["environment"]["versions"]
    (tanh,) = run_json("--op", "tanh", *options, "--ulp", 0.5, status=1)
    assert tanh["max_ulp"] > 0.5


@pytest.mark.needs("c++")
@pytest.mark.imports("torch")
def test_torch_compile():
    target = "--target", f"{EXAMPLES}/torch_compile_backend.py:{{op}}", "--arrays", "torch"
    options = *target, "--sample", 20_000, "--search", 0, "--range", "0.5:2", "--workers", 1
    results = run_json("--op", "exp,rint,hypot", *options)
    assert {result["verdict"] for result in results} == {"pass"}
    assert results[0]["environment"]["settings"] == {"backend": "inductor"}
    (tanh,) = run_json("--op", "tanh", *options, "--ulp", 0.5, status=1)
    assert tanh["max_ulp"] > 0.5
