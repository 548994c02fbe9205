"""CuPy's function for an op, or cupyx.scipy.special's."""

import importlib
from contextlib import AbstractContextManager
from typing import Any

from fpcheck.exceptions import UsageError
from fpcheck.formats.format import Format
from fpcheck.targets.gpu import current_gpu
from fpcheck.targets.target import Arrays, Function, Origin, Request, in_place


class CupyArrays(Arrays):
    def __init__(self) -> None:
        self._cupy = cupy = current_gpu().xp
        self.versions = {
            "cupy": cupy.__version__,
            "cuda": str(cupy.cuda.runtime.runtimeGetVersion()),
        }

    def settings(self, request: Request, poison: int | None) -> AbstractContextManager[Any] | None:
        cuda = self._cupy.cuda
        allocate = cuda.get_allocator()

        def allocate_poisoned(size: int) -> Any:
            memory = allocate(size)
            memory.memset_async(poison, size)
            cuda.get_current_stream().synchronize()  # The target may write from another stream.
            return memory

        return None if poison is None else cuda.using_allocator(allocate_poisoned)

    def wrap(self, bits: Any, fmt: Format) -> Any:
        return bits.view(fmt.dtype)

    def unwrap(self, output: Any) -> tuple[str, Any]:
        if not isinstance(output, self._cupy.ndarray):
            raise UsageError(f"it returned a {type(output).__name__}, not a CuPy array on the GPU")
        return str(output.dtype), output

    def load(self, request: Request) -> Function:
        modules = map(importlib.import_module, ("cupy", "cupyx", "cupyx.scipy.special"))
        for name, found in () if request.call.is_derivative else request.candidates(modules):
            function = request.bound(found)
            try:
                returned = function(*(self._cupy.ones(1, f.dtype) for f in request.working_inputs))
                if request.casts:
                    self._cupy.ones(1, request.source.dtype).astype(request.result.dtype)
            except (TypeError, ValueError, KeyError, AttributeError):
                continue
            if request.is_right_output(returned):
                overwrite = in_place(function) if isinstance(found, self._cupy.ufunc) else None
                origin = Origin(name, profile="cupy")
                return Function(request.with_casts(function), origin, overwrite)
        raise request.unavailable()
