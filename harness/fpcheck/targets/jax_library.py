"""JAX's functions, each compiled by XLA, on the CPU or the GPU."""

import importlib
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import numpy as np

from fpcheck.exceptions import UsageError
from fpcheck.formats.format import Format
from fpcheck.targets.gpu import current_gpu, require
from fpcheck.targets.target import Arrays, Function, Origin, Request, refuse_broken_gpu

_MODULES = "jax.numpy", "jax.scipy.special", "jax.nn", "jax.lax"
_XLA_ALIGNMENT = 256  # On a GPU, XLA refuses a buffer that is less well aligned.


@contextmanager
def _unless_set(variable: str, text: str) -> Iterator[None]:
    """Inside `with`, an environment variable that the user has not set has this text."""
    was_set = variable in os.environ
    os.environ.setdefault(variable, text)
    try:
        yield
    finally:
        if not was_set:
            del os.environ[variable]


class JaxArrays(Arrays):
    # JAX has no views, and copies what is not aligned.
    layouts = "contiguous", "shuffled", "tail", "ragged", "broadcast"

    def __init__(self, on_gpu: bool) -> None:
        self._gpu = current_gpu() if on_gpu else None
        self._jax: Any = require("jax", "jax")
        try:
            # JAX would take three quarters of the GPU's memory, and the judge needs some too.
            with _unless_set("XLA_PYTHON_CLIENT_PREALLOCATE", "false"):
                self._device = self._jax.devices("cuda" if on_gpu else "cpu")[0]
        except RuntimeError as error:
            raise UsageError(f"JAX cannot use the {'GPU' if on_gpu else 'CPU'}: {error}") from None
        jaxlib = importlib.import_module("jaxlib")
        self.versions = {"jax": self._jax.__version__, "jaxlib": jaxlib.__version__}

    def settings(self, request: Request, poison: int | None) -> AbstractContextManager[Any] | None:
        if max(request.source.width, request.result.width) < 64:
            return None
        # Before JAX 0.8, which another environment may have, the switch was experimental.
        home = self._jax if hasattr(self._jax, "enable_x64") else self._jax.experimental
        switch: AbstractContextManager[Any] = home.enable_x64(True)
        return switch

    def wrap(self, bits: Any, fmt: Format) -> Any:
        if not self._gpu:
            return self._jax.device_put(bits.view(fmt.dtype), self._device, may_alias=True)
        if self._gpu.address(bits) % _XLA_ALIGNMENT:
            bits = bits.copy()
        if fmt.width >= 32:
            return self._jax.numpy.from_dlpack(bits.view(fmt.dtype))
        return self._jax.numpy.from_dlpack(bits).view(fmt.dtype)

    def unwrap(self, output: Any) -> tuple[str, Any]:
        if not isinstance(output, self._jax.Array) or output.devices() != {self._device}:
            raise UsageError(
                f"it returned a {type(output).__name__}, not a JAX array on {self._device}"
            )
        if not self._gpu:
            return str(output.dtype), np.asarray(output)
        size = output.dtype.itemsize
        passable = output if size >= 4 else output.view(f"u{size}")
        return str(output.dtype), self._gpu.xp.from_dlpack(passable.block_until_ready())

    def load(self, request: Request) -> Function:
        jax = self._jax
        modules = map(importlib.import_module, _MODULES)
        found = self._renamed().get(request.function_name) or next(
            request.candidates(modules), None
        )
        if not found:
            raise request.unavailable()
        name, function = found[0], request.bound(found[1])
        if request.call.is_derivative:
            name, function = f"jax.grad({name})", jax.numpy.vectorize(jax.grad(function))
        try:
            arguments = (jax.ShapeDtypeStruct((1,), fmt.dtype) for fmt in request.working_inputs)
            returned = jax.eval_shape(function, *arguments)
            compiled = jax.jit(request.with_casts(function))
            if request.is_cast:  # Whether XLA has a format shows only now.
                compiled(jax.device_put(np.zeros(1, request.source.dtype), self._device))
        except (TypeError, ValueError, RuntimeError) as error:
            refuse_broken_gpu(request, error)
            raise request.unavailable() from None
        if not request.is_right_output(returned):
            raise request.unavailable()
        return Function(compiled, Origin(name, profile=request.target.place))

    def _renamed(self) -> dict[str, tuple[str, Callable[..., Any]]]:
        """Return the full name and the function of each op that JAX knows by another name."""
        jax = self._jax
        gelu = partial(jax.nn.gelu, approximate=False)
        broadcast = jax.numpy.broadcast_arrays
        return {
            "trunc_divide": ("jax.lax.div", lambda *x: jax.lax.div(*broadcast(*x))),
            "round": ("jax.lax.round", jax.lax.round),
            "gelu": ("jax.nn.gelu (exact)", gelu),
            "gelu_tanh": ("jax.nn.gelu", jax.nn.gelu),
        }
