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
# Its time grows with -x, to half a second for one input at -1e7, so no default run would end.
_NEVER_ENDS = "scipy.special.polygamma"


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
        ones = [np.ones(1, fmt.dtype) for fmt in request.working_inputs]
        for name, function in () if request.call.is_derivative else request.candidates(_modules()):
            try:
                returned = request.bound(function)(*ones)
                if name == _NEVER_ENDS or not request.is_right_output(returned):
                    continue
            except TypeError:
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
    """Wrap a function. A plain ufunc is given its output arrays, so that it allocates nothing."""
    is_ufunc, function = isinstance(function, np.ufunc), request.bound(function)
    if request.casts or not is_ufunc or request.layout == "broadcast":
        return Function(request.with_casts(function), origin)
    buffers = [np.empty(BATCH_SIZE, fmt.dtype) for fmt in request.signature.outputs]

    def apply(*x: Any) -> Any:
        out = tuple([buffer[: len(x[0])] for buffer in buffers])
        for array in out:
            array.view(np.uint8).fill(POISON)
        return function(*x, out=out)

    return Function(apply, origin, in_place(function), allocates=False)
