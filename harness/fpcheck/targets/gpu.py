"""Whether there is a GPU, and the few things that fpcheck asks of it through CuPy."""

import ctypes
import importlib
import os
from functools import cache
from types import ModuleType
from typing import Any

from fpcheck.errors import UsageError


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UsageError(f"{error}; fpcheck's [{extra}] extra installs it") from None


def driver_problem() -> str | None:
    """Needs no import and starts nothing, so that a machine without a GPU loses no time."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed (libcuda.so.1 is missing)"
    return None


def visible_gpus() -> list[str]:
    """What CUDA_VISIBLE_DEVICES must be for each GPU. Raises if none works."""
    if problem := driver_problem():
        raise UsageError(problem)
    cupy = require("cupy", "gpu")
    try:
        count = cupy.cuda.runtime.getDeviceCount()
        int(cupy.arange(2).sum())  # This needs the toolkit's compiler too.
    except Exception as error:
        raise UsageError(f"CuPy cannot use the GPU: {type(error).__name__}: {error}") from None
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",")[:count] if listed else [str(index) for index in range(count)]


class Gpu:
    def __init__(self) -> None:
        visible_gpus()
        self.xp: Any = importlib.import_module("cupy")
        self.name: str = self.xp.cuda.runtime.getDeviceProperties(0)["name"].decode()
        self.architecture = f"sm_{self.xp.cuda.Device().compute_capability}"
        self._modules: dict[bytes, Any] = {}

    def free_bytes(self) -> int:
        return int(
            self.xp.cuda.Device().mem_info[0] + self.xp.get_default_memory_pool().free_bytes()
        )

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def to_host(self, array: Any) -> Any:
        return array.get()

    def synchronize(self) -> None:
        self.xp.cuda.Device().synchronize()

    def load(self, code: bytes) -> Any:
        """PTX or a cubin, as it is: CuPy would add -ftz=true to anything that it compiled."""
        module = self.xp.cuda.function.Module()
        module.load(code + b"\0")
        return module

    def launch(self, code: bytes, kernel: str, groups: int, threads: int, record: Any) -> None:
        if code not in self._modules:
            self._modules[code] = self.load(code)
        self._modules[code].get_function(kernel)((groups,), (threads,), (record,))


@cache
def current_gpu() -> Gpu:
    return Gpu()
