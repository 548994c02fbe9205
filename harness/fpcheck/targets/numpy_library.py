"""NumPy's function for an op, or SciPy's where NumPy has none."""

import importlib.util
import sys
from collections.abc import Callable, Iterator
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from fpcheck.formats.format import Format
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.targets.poison import POISON
from fpcheck.targets.target import Arrays, Function, Origin, Request, in_place

# NumPy's names for the AVX2 and AVX-512 paths have changed between releases.
_PATH_NAMES = {"X86_V3": "avx2", "X86_V4": "avx512", "AVX512_SKX": "avx512"}


class NumpyArrays(Arrays):
    def __init__(self) -> None:
        self.versions = {"numpy": np.__version__}

    def paths(self) -> dict[str, dict[str, str]]:
        found = _simd().get("found", [])
        names = ["baseline", *(_PATH_NAMES.get(feature, feature.lower()) for feature in found)]
        return {
            name: {"NPY_DISABLE_CPU_FEATURES": " ".join(found[i:])} for i, name in enumerate(names)
        }

    def wrap(self, bits: Any, fmt: Format) -> Any:
        return bits.view(fmt.dtype)

    def unwrap(self, output: Any) -> tuple[str, Any]:
        array = np.asarray(output)
        return _dtype_name(array.dtype), array

    def load(self, request: Request) -> Function:
        working = request.working.dtype
        for name, function in request.candidates(_modules()):
            try:
                returned = function(*request.arguments * [np.ones(1, working)]).dtype
            except TypeError:
                continue
            if returned != request.working_result.dtype:
                continue
            package = "scipy" if name.startswith("scipy") else "numpy"
            homes = {fmt.dtype.type.__module__ for fmt in (request.source, request.result)}
            libraries = [*homes & {"ml_dtypes"}, package]
            versions = {library: sys.modules[library].__version__ for library in libraries}
            features = *_simd().get("baseline", ()), *_simd().get("found", ())
            profile = "numpy" if package == "numpy" else None
            origin = Origin(name, versions, profile, cpu_features=features)
            return _function(function, request, origin)
        raise request.unavailable()


_dtype_name = cache(str)  # NumPy takes microseconds to name a dtype.


def _modules() -> Iterator[ModuleType]:
    yield np
    if importlib.util.find_spec("scipy"):  # Another environment need not have it.
        yield importlib.import_module("scipy.special")


@cache
def _simd() -> dict[str, Any]:
    """Return the CPU features that NumPy says it uses, which heeds NPY_DISABLE_CPU_FEATURES."""
    return dict(np.show_config("dicts")["SIMD Extensions"])


def _function(function: Callable[..., Any], request: Request, origin: Origin) -> Function:
    """Wrap a function. A plain ufunc is given an output array, so that it allocates nothing."""
    casts = request.working_result.name != request.result.name or request.working != request.source
    if casts or not isinstance(function, np.ufunc):
        return Function(request.with_casts(function), origin)
    if request.layout == "broadcast":
        return Function(function, origin)
    out = np.empty(BATCH_SIZE, request.result.dtype)
    memory, size = out.view(np.uint8), out.itemsize

    def apply(*x: Any) -> Any:
        memory[: size * len(x[0])].fill(POISON)
        return function(*x, out=out[: len(x[0])])

    return Function(apply, origin, in_place(function), allocates=False)
