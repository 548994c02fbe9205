"""NumPy's function for an op, or SciPy's where NumPy has none."""

import importlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fpcheck.formats.format import BOOL
from fpcheck.kernels.records import BLOCK
from fpcheck.targets.target import Function, Origin, Request

# Their `round` takes halves to even, which is C's `rint`. The op of that name is C's.
_FALSE_FRIENDS = {"round"}


def load(request: Request) -> Function:
    # With --to, the function works in the wider format and the library's own cast does the rest.
    widens = request.result.width > request.source.width
    working = request.result if widens else request.source
    returns = BOOL if request.result == BOOL else working
    for module, name, function in _candidates(request.op_names):
        if function(np.full(1, 0.5, working.dtype)).dtype != returns.dtype:
            continue
        package = module.partition(".")[0]
        libraries = [package, "numpy"]
        if working.dtype.type.__module__ == "ml_dtypes":
            libraries.insert(0, "ml_dtypes")
        versions = {library: sys.modules[library].__version__ for library in libraries}
        origin = Origin(f"{module}.{name}", versions, "numpy" if package == "numpy" else None)
        return Function(_caller(function, request, working.dtype, returns.dtype), origin)
    raise request.unavailable()


def _candidates(names: tuple[str, ...]) -> Iterator[tuple[str, str, Callable[..., Any]]]:
    for module in "numpy", "scipy.special":
        for name in names:
            function = getattr(importlib.import_module(module), name, None)
            if callable(function) and name not in _FALSE_FRIENDS:
                yield module, name, function


def _caller(
    function: Callable[..., Any], request: Request, working: np.dtype[Any], returns: np.dtype[Any]
) -> Callable[[Any], Any]:
    result = request.result.dtype
    if isinstance(function, np.ufunc) and (working, returns) == (request.source.dtype, result):
        out = np.empty(BLOCK, result)
        return lambda x: function(x, out=out[: len(x)])
    return lambda x: function(x.astype(working, copy=False)).astype(result, copy=False)
