"""Loads a target into this process and makes single calls of it, trusting nothing that it does.

Another environment imports this too, so what it imports at the top needs nothing but NumPy.
"""

import importlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fpcheck.errors import InexpressibleError, TargetError, TargetRaised, UsageError
from fpcheck.fp_mode import FloatingPointMode, mode_of
from fpcheck.spec.user_code import local_path
from fpcheck.targets import gpu
from fpcheck.targets.cupy_library import CupyArrays
from fpcheck.targets.jax_library import JaxArrays
from fpcheck.targets.numpy_library import NumpyArrays
from fpcheck.targets.target import POISON, Arrays, Function, Request
from fpcheck.targets.torch_library import TorchArrays

ARRAYS: dict[str, Callable[[], Arrays]] = {
    "numpy": NumpyArrays,
    "cupy": CupyArrays,
    "torch": partial(TorchArrays, on_gpu=False),
    "torch-cuda": partial(TorchArrays, on_gpu=True),
    "jax": partial(JaxArrays, on_gpu=False),
    "jax-cuda": partial(JaxArrays, on_gpu=True),
}
# Each is a module of this package, and its function from `Request` to `Function`.
_ADAPTERS = {
    "libm": ("c_library", "load_libm"),
    "shared library": ("c_library", "load_shared_library"),
    "array function": ("c_library", "load_shared_library"),
    "python": ("python_function", "load"),
    "callable": ("python_function", "load"),
    "cuda": ("cuda_source", "load"),
}


class Runner:
    def __init__(self, request: Request) -> None:
        self._request, name = request, request.target
        self._recent: list[Any] = []
        self._mode = mode_of(str(local_path(name.place)) if "/" in name.place else name.place)
        if name.mode:
            self._mode = FloatingPointMode()
            self._mode.state.raw = name.mode
        adapter = _ADAPTERS.get(name.place if name.kind == "library" else name.kind)
        load = adapter and getattr(
            importlib.import_module(f"{__package__}.{adapter[0]}"), adapter[1]
        )
        with self._mode, np.errstate(all="ignore"):
            self.gpu = gpu.current_gpu() if name.on_gpu else None
            self._arrays = ARRAYS[name.arrays]()
            function = (load or self._arrays.load)(request)
        self._apply, self.filler = function.apply, function.filler
        self._choose_layout(function)
        if (rounding := request.result.rounding) != "nearest":
            if not name.is_c:
                raise InexpressibleError(
                    f"{name} cannot be run rounding {rounding}; only C functions can"
                )
            self._mode = self._mode.with_rounding(rounding)
        self.origin = replace(
            function.origin,
            versions=function.origin.versions | self._arrays.versions,
            gpu=self.gpu.name if self.gpu else None,
            dispatch=None if name.is_c else next(reversed(self._arrays.paths()), None),
        )

    def _choose_layout(self, function: Function) -> None:
        request, layout = self._request, self._request.layout
        # One argument is broadcast with a stride of 0.
        needs = "strided" if (layout, request.arguments) == ("broadcast", 1) else layout
        possible = layout in function.layouts and needs in self._arrays.layouts
        if layout == "inplace":
            possible &= (
                function.overwrite is not None and request.result.name == request.source.name
            )
            self._apply, self.filler = function.overwrite or function.apply, None
        if not possible:
            # Only this one can depend on the op.
            by_op = layout == "inplace" and request.op_names
            subject = f"{request.op_names[0]} on " if by_op else ""
            raise InexpressibleError(f"{subject}{request.target} cannot take the {layout} layout")

    def departures(self) -> list[str]:
        """Of its floating-point mode from the one that it was given."""
        return self._mode.departures(self._request.result.rounding)

    def __call__(self, *arguments: Any) -> Any:
        """From patterns to patterns, both where the target runs. The result lasts one call."""
        self._release_old_output()
        name, source, result = self._request.target, self._request.source, self._request.result
        try:
            with self._mode:
                wrapped = [self._arrays.wrap(bits, source) for bits in arguments]
                dtype, output = self._arrays.unwrap(self._apply(*wrapped))
                if self.gpu:
                    self.gpu.synchronize()  # It may use any stream, and a fault shows only now.
        except UsageError as error:
            raise UsageError(f"{name}: {error}") from None
        except TargetError:
            raise
        except (Exception, SystemExit) as error:
            hint = " (see --arrays)" if "ndarray" in str(error) else ""
            raise TargetRaised(f"raised {type(error).__name__}{hint}: {error}") from error
        if dtype != result.name:
            raise UsageError(
                f"{name} returned {dtype} for {source.name} input, where "
                f"{result.name} is needed; return that type, or name the result's with --to"
            )
        if output.shape != (shape := shape_of(arguments)):
            raise UsageError(
                f"{name} returned shape {output.shape} for shape {shape}; "
                "it must give one result for each input"
            )
        self._recent.append(output)
        return (output if output.flags.c_contiguous else output.copy()).view(result.unsigned)

    def _release_old_output(self) -> None:
        """The allocator hands this memory out again, so unwritten output could look right.

        The very last output is held back, because the caller may still have a view of it.
        """
        if len(self._recent) < 2:
            return
        last = self._recent.pop(0)
        # Only an array that is provably no one else's: the target might keep and reuse another.
        ours = sys.getrefcount(last) <= _UNSHARED and isinstance(last, np.ndarray)
        if ours and last.flags.owndata and last.flags.carray:
            last.view(np.uint8).fill(POISON)
        elif self._request.target.kind != "library":
            # Whose it is cannot be told, but once it is free an array of its size takes its place.
            size = last.nbytes
            del last
            self._arrays.fill_and_free(size, POISON)


def shape_of(arguments: Sequence[Any]) -> tuple[int, ...]:
    first, last = arguments[0].shape, arguments[-1].shape
    return tuple(first) if first == last else np.broadcast_shapes(first, last)


def _references_to_a_local() -> int:
    local = object()
    return sys.getrefcount(local)


_UNSHARED = _references_to_a_local()
