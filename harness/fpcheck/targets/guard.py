"""Loads a target, and trusts nothing that it does."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import mpmath
import numpy as np

from fpcheck import __version__
from fpcheck.errors import TargetError, UsageError
from fpcheck.formats.format import Bits
from fpcheck.fp_mode import FloatingPointMode, mode_of
from fpcheck.native.machine import cpu_features, host_processor
from fpcheck.spec.user_code import local_path
from fpcheck.targets import c_library, cuda_source, gpu, python_function
from fpcheck.targets.cupy_library import CupyArrays
from fpcheck.targets.jax_library import JaxArrays
from fpcheck.targets.numpy_library import NumpyArrays
from fpcheck.targets.target import Arrays, Function, Request
from fpcheck.targets.torch_library import TorchArrays

ARRAYS: dict[str, Callable[[], Arrays]] = {
    "numpy": NumpyArrays,
    "cupy": CupyArrays,
    "torch": partial(TorchArrays, on_gpu=False),
    "torch-cuda": partial(TorchArrays, on_gpu=True),
    "jax": partial(JaxArrays, on_gpu=False),
    "jax-cuda": partial(JaxArrays, on_gpu=True),
}
_ADAPTERS: dict[str, Callable[[Request], Function]] = {
    "libm": c_library.load_libm,
    "shared library": c_library.load_shared_library,
    "python": python_function.load,
    "callable": python_function.load,
    "cuda": cuda_source.load,
}
# The CPU features by which math libraries choose their code.
_NOTABLE_FEATURES = "sse4.*|avx.*|fma.*|f16c|neon|sve.*|fullfp16"
_POISON = 0x5A  # In every byte, this is an ordinary number in each format.


class Target:
    """Maps bit patterns to bit patterns. It may overwrite its input; its output lasts one call."""

    def __init__(self, request: Request) -> None:
        self.name = name = request.target
        self._source, self.result = request.source, request.result
        self._recent: list[Any] = []
        self.mode = mode_of(str(local_path(name.place)) if "/" in name.place else name.place)
        if name.mode:
            self.mode = FloatingPointMode()
            self.mode.state.raw = name.mode
        with self.mode, np.errstate(all="ignore"):
            self.gpu = gpu.current_gpu() if name.on_gpu else None
            self._arrays = ARRAYS[name.arrays]()
            adapter = _ADAPTERS.get(name.place if name.kind == "library" else name.kind)
            function = (adapter or self._arrays.load)(request)
        self._apply = function.apply
        self.origin = replace(
            function.origin,
            versions=function.origin.versions
            | self._arrays.versions
            | {"fpcheck": __version__, "mpmath": mpmath.__version__},
            cpu=host_processor()[0],
            cpu_features=function.origin.cpu_features or cpu_features(_NOTABLE_FEATURES),
            gpu=self.gpu.name if self.gpu else None,
        )

    def __call__(self, inputs: Bits) -> Bits:
        """With the patterns on the host, wherever the target runs."""
        results: Bits = (
            self.gpu.to_host(self.in_place(self.gpu.xp.asarray(inputs)))
            if self.gpu
            else self.in_place(inputs)
        )
        return results

    def in_place(self, inputs: Any) -> Any:
        """With the patterns where the target runs."""
        self._release_old_output()
        try:
            with self.mode:
                dtype, output = self._arrays.unwrap(
                    self._apply(self._arrays.wrap(inputs, self._source))
                )
                if self.gpu:
                    self.gpu.synchronize()  # It may use any stream, and a fault shows only now.
        except UsageError as error:
            raise UsageError(f"{self.name}: {error}") from None
        except (Exception, SystemExit) as error:
            raise TargetError(f"raised {type(error).__name__}: {error}") from error
        if dtype != self.result.name:
            raise UsageError(
                f"{self.name} returned {dtype} for {self._source.name} input, where "
                f"{self.result.name} is needed; return that type, or name the result's with --to"
            )
        if output.shape != inputs.shape:
            raise UsageError(
                f"{self.name} returned shape {output.shape} for shape {inputs.shape}; "
                "it must give one result for each input"
            )
        self._recent.append(output)
        return (output if output.flags.c_contiguous else output.copy()).view(self.result.unsigned)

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
            last.view(np.uint8).fill(_POISON)


def _references_to_a_local() -> int:
    local = object()
    return sys.getrefcount(local)


_UNSHARED = _references_to_a_local()
