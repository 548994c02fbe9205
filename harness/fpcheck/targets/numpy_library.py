"""NumPy's function for an op, or SciPy's where NumPy has none."""

import importlib
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from fpcheck.formats.format import Format
from fpcheck.kernels.records import BLOCK
from fpcheck.targets.target import Function, Origin, Request


class NumpyArrays:
    def __init__(self) -> None:
        self.versions = {"numpy": np.__version__}

    def wrap(self, bits: Any, fmt: Format) -> Any:
        return bits.view(fmt.dtype)

    def unwrap(self, output: Any) -> tuple[str, Any]:
        array = np.asarray(output)
        return _dtype_name(array.dtype), array

    def load(self, request: Request) -> Function:
        working = request.working.dtype
        modules = map(importlib.import_module, ("numpy", "scipy.special"))
        for name, function in request.candidates(modules):
            if function(np.full(1, 0.5, working)).dtype != request.working_result.dtype:
                continue
            package = name.partition(".")[0]
            libraries = ["ml_dtypes"] * (working.type.__module__ == "ml_dtypes") + [package]
            versions = {library: sys.modules[library].__version__ for library in libraries}
            profile = "numpy" if package == "numpy" else None
            origin = Origin(name, versions, profile, cpu_features=_features_in_use())
            return Function(_caller(function, request), origin)
        raise request.unavailable()


_dtype_name = cache(str)  # NumPy takes microseconds to name a dtype.


def _features_in_use() -> tuple[str, ...]:
    """By NumPy's own account, which heeds NPY_DISABLE_CPU_FEATURES."""
    simd = np.show_config("dicts")["SIMD Extensions"]
    return *simd.get("baseline", ()), *simd.get("found", ())


def _caller(function: Callable[..., Any], request: Request) -> Callable[[Any], Any]:
    working, result = request.working.dtype, request.result.dtype
    casts = (working, request.working_result.dtype) != (request.source.dtype, result)
    if isinstance(function, np.ufunc) and not casts:
        out = np.empty(BLOCK, result)
        return lambda x: function(x, out=out[: len(x)])
    return lambda x: function(x.astype(working, copy=False)).astype(result, copy=False)
