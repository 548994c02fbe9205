"""Finds the GPUs, and does the few things that fpcheck asks of one.

Arrays and streams are CuPy's. Code is loaded and launched by the driver, through cuda.bindings.
"""

import ctypes
import importlib
import os
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from fpcheck.exceptions import UsageError

# CUDA 13 needs a driver of its own generation, and dropped every GPU before compute capability 7.5.
_CUDA_13, _OLDEST_FOR_CUDA_13 = 13000, 75


def require(module: str, extra: str) -> ModuleType:
    """Import an optional module, or say which of fpcheck's extras installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        other = ", or [gpu-cuda12] for CUDA 12" if extra == "gpu" else ""
        raise UsageError(f"{error}; fpcheck's [{extra}] extra installs it{other}") from None


def driver_problem() -> str | None:
    """Say why there is no driver, if there is none. This is quick, as it starts nothing."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed (libcuda.so.1 is missing)"
    return None


def visible_gpus() -> list[str]:
    """Return what CUDA_VISIBLE_DEVICES must be for each GPU to use. Raise if none works.

    Only GPUs of the first one's model are used, since a result describes one kind of hardware.
    """
    (first, first_model), *others = _models_of_gpus()
    return [first, *(gpu for gpu, model in others if model == first_model)]


def passed_over_gpus() -> str | None:
    """Say in one sentence which GPUs `visible_gpus` leaves out, if it leaves out any."""
    (_, first), *others = _models_of_gpus()
    if not (unlike := [f"GPU {gpu} ({model})" for gpu, model in others if model != first]):
        return None
    return (
        f"Only GPUs like the first ({first}) were used, and not {' or '.join(unlike)}; "
        "CUDA_VISIBLE_DEVICES chooses others."
    )


def _models_of_gpus() -> list[tuple[str, str]]:
    """Return each GPU's entry in CUDA_VISIBLE_DEVICES, with the name of its model."""
    if problem := driver_problem():
        raise UsageError(problem)
    cupy = require("cupy", "gpu")
    require("cuda.bindings", "gpu")
    try:
        models = [_model(cupy, index) for index in range(cupy.cuda.runtime.getDeviceCount())]
        cupy.arange(2).get()  # This needs the toolkit's compiler too.
    except Exception as error:
        advice = "; install fpcheck's [gpu-cuda12] extra in place of [gpu]" * _needs_cuda_12(cupy)
        reason = f"{type(error).__name__}: {str(error).strip()}"
        raise UsageError(f"CuPy cannot use the GPU: {reason}{advice}") from None
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    entries = listed.split(",") if listed else map(str, range(len(models)))
    return list(zip(entries, models, strict=False))  # The driver stops at an entry that is wrong.


def _model(cupy: ModuleType, index: int) -> str:
    return str(cupy.cuda.runtime.getDeviceProperties(index)["name"].decode())


def _needs_cuda_12(cupy: ModuleType) -> bool:
    """Say whether CuPy is for CUDA 13, and the driver or the GPU is too old for that."""
    try:
        return bool(cupy.cuda.driver.get_build_version() >= _CUDA_13) and (
            0 < cupy.cuda.runtime.driverGetVersion() < _CUDA_13
            or int(cupy.cuda.Device().compute_capability) < _OLDEST_FOR_CUDA_13
        )
    except Exception:  # There is no GPU to ask.
        return False


class Gpu:
    """CuPy's current device."""

    def __init__(self) -> None:
        visible_gpus()
        self.xp: Any = importlib.import_module("cupy")
        self.name = _model(self.xp, self.xp.cuda.Device().id)
        self.architecture = f"sm_{self.xp.cuda.Device().compute_capability}"
        self._driver = require("cuda.bindings.driver", "gpu")
        self._modules: dict[bytes, Any] = {}
        self._kernels: dict[tuple[bytes, str], Any] = {}

    def free_bytes(self) -> int:
        """Return the memory that any library could get, which leaves out CuPy's pool."""
        return int(self.xp.cuda.Device().mem_info[0])

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def to_host(self, array: Any) -> Any:
        return array.get()

    def synchronize(self) -> None:
        self.xp.cuda.Device().synchronize()

    def kernel(self, code: bytes, name: str) -> Any:
        """Load PTX or a cubin as it is. CuPy would add -ftz=true to what it compiled."""
        if code not in self._modules:
            self._modules[code] = self._call("cuModuleLoadData", code + b"\0")
        if (code, name) not in self._kernels:
            module = self._modules[code]
            self._kernels[code, name] = self._call("cuModuleGetFunction", module, name.encode())
        return self._kernels[code, name]

    def launch(self, code: bytes, kernel: str, groups: int, threads: int, *arguments: Any) -> None:
        """Start a kernel on CuPy's current stream, and do not wait for it.

        A CuPy array is passed as its address, and a NumPy scalar or record by value.
        """
        values = [
            np.array(np.uint64(self.address(x)) if isinstance(x, self.xp.ndarray) else x)
            for x in arguments
        ]
        addresses = np.array([value.ctypes.data for value in values], np.uintp)
        shape = int(groups), 1, 1, int(threads), 1, 1
        shared_bytes = 0
        stream = self.xp.cuda.get_current_stream().ptr
        function = self.kernel(code, kernel)
        self._call(
            "cuLaunchKernel", function, *shape, shared_bytes, stream, addresses.ctypes.data, 0
        )

    def _call(self, function: str, *arguments: Any) -> Any:
        """Call the driver, and raise what CuPy would for a failure."""
        runtime = self.xp.cuda.runtime
        runtime.setDevice(runtime.getDevice())  # A thread has no context until it does this.
        status, *results = getattr(self._driver, function)(*arguments)
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise self.xp.cuda.driver.CUDADriverError(int(status))
        return results[0] if results else None


@cache
def current_gpu() -> Gpu:
    return Gpu()
