"""This pytest plugin gives a GPU to the tests that are marked as needing one.

| Marker         | With an NVIDIA driver | Without one            |
|----------------|-----------------------|------------------------|
| `gpu`          | runs on the GPU       | runs on the emulator   |
| `real_gpu`     | runs on the GPU       | is skipped             |
| `emulated_gpu` | is skipped            | runs on the emulator   |

The emulator serves the test's own process and every Python that it starts. Other tests see no GPU.
"""

import importlib
import importlib.metadata
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache

import pytest
from packaging.version import Version

import gpu_emulator
from fpcheck.exceptions import UsageError
from fpcheck.targets import gpu
from skip_markers import skip_for_this_machine

# `real_gpu` may name these libraries. Each program succeeds if its library can use the GPU.
_PROBES = {
    "torch": "import torch; torch.ones(1, device='cuda')",
    "jax": "import jax; jax.devices('gpu')",
    "triton": "import triton",
}
_EMULATING = pytest.StashKey[bool]()


def pytest_configure(config):
    for line in (
        "gpu: runs on an NVIDIA GPU if there is one, and otherwise on the emulator",
        "real_gpu(*libraries): needs an NVIDIA GPU, and CUDA builds of torch, jax or triton if named",
        "emulated_gpu: needs the emulator's own settings, such as a small memory",
    ):
        config.addinivalue_line("markers", line)
    config.stash[_EMULATING] = gpu_emulator.is_active() or gpu.driver_problem() is not None
    if config.stash[_EMULATING]:
        # Any test may be the first to import cuda.bindings or CuPy, which read these only then.
        gpu_emulator.hook_imports()
        os.environ |= gpu_emulator.cupy_variables()


def pytest_report_header(config):
    return f"GPU tests run on: {'the emulator, not a GPU' if config.stash[_EMULATING] else 'a GPU'}"


@pytest.fixture(autouse=True)
def marked_gpu(request, monkeypatch):
    markers = {marker.name for marker in request.node.iter_markers()}
    emulating = request.config.stash[_EMULATING]
    if "real_gpu" in markers and emulating:
        skip_for_this_machine(request.node, "needs a real GPU")
    if "emulated_gpu" in markers and not emulating:
        skip_for_this_machine(
            request.node, "needs the emulator, which cannot share a process with a real GPU"
        )
    if not markers & {"gpu", "real_gpu", "emulated_gpu"}:
        yield
        return
    if problem := _emulator_problem() if emulating else _gpu_problem():
        pytest.skip(problem)
    for marker in request.node.iter_markers("real_gpu"):
        for library in marker.args:
            if not _uses_gpu(library):
                skip_for_this_machine(request.node, f"needs {library} for CUDA")
    if emulating:
        for name, value in gpu_emulator.variables().items():
            monkeypatch.setenv(name, value)
        gpu_emulator.install()
    yield
    gpu.current_gpu.cache_clear()  # Or the next test would be handed this one's GPU.


@pytest.fixture
def cupy(marked_gpu):
    """This is CuPy, for a test that has one of the markers."""
    return importlib.import_module("cupy")


def _emulator_problem() -> str | None:
    if sys.platform != "linux" or not shutil.which(os.environ.get("CC", "cc")):
        return "the GPU emulator needs Linux and a C compiler"
    for distribution in "cupy-cuda13x", "cupy-cuda12x":
        with suppress(importlib.metadata.PackageNotFoundError):
            # Earlier releases do not call CUDA through cuda.bindings.
            if Version(importlib.metadata.version(distribution)) >= Version("14.3"):
                return None
    return "the GPU emulator needs CuPy 14.3, which the [emulator] extra installs"


@cache
def _gpu_problem() -> str | None:
    try:
        gpu.visible_gpus()
    except UsageError as error:
        return f"needs a GPU: {error}"
    return None


@cache
def _uses_gpu(library: str) -> bool:
    """It asks in another process, since JAX would keep most of the GPU's memory."""
    return not subprocess.run(
        [sys.executable, "-c", _PROBES[library]], capture_output=True
    ).returncode
