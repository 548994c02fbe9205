"""CuPy's function for an op, or cupyx.scipy.special's."""

import importlib
from typing import Any

from fpcheck.errors import UsageError
from fpcheck.formats.format import Format
from fpcheck.targets.gpu import current_gpu
from fpcheck.targets.target import Function, Origin, Request


class CupyArrays:
    def __init__(self) -> None:
        self._cupy = cupy = current_gpu().xp
        self.versions = {
            "cupy": cupy.__version__,
            "cuda": str(cupy.cuda.runtime.runtimeGetVersion()),
        }

    def wrap(self, bits: Any, fmt: Format) -> Any:
        return bits.view(fmt.dtype)

    def unwrap(self, output: Any) -> tuple[str, Any]:
        if not isinstance(output, self._cupy.ndarray):
            raise UsageError(f"it returned a {type(output).__name__}, not a CuPy array on the GPU")
        return str(output.dtype), output

    def load(self, request: Request) -> Function:
        working, result = request.working.dtype, request.result.dtype
        modules = map(importlib.import_module, ("cupy", "cupyx", "cupyx.scipy.special"))
        for name, function in request.candidates(modules):  # noqa: B007
            try:
                returned = function(self._cupy.zeros(1, working)).dtype
            except (TypeError, ValueError, KeyError):
                continue
            if returned == request.working_result.dtype:
                break
        else:
            raise request.unavailable()
        return Function(
            lambda x: function(x.astype(working, copy=False)).astype(result, copy=False),
            Origin(name, profile="cupy"),
        )
