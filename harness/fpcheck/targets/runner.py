"""Loads a target into this process and makes single calls of it, trusting nothing that it does.

Another environment imports this too, so what it imports at the top needs nothing but NumPy.
"""

import importlib
import mmap
import operator
import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from fpcheck.exceptions import (
    DeviceFault,
    FpcheckError,
    InexpressibleError,
    OutOfMemory,
    TargetError,
    TargetRaised,
    UsageError,
)
from fpcheck.formats.format import Bits, Format
from fpcheck.fp_mode import FloatingPointMode, mode_of
from fpcheck.processes.environment import THIS_PROCESS
from fpcheck.spec.target_name import TargetName
from fpcheck.spec.user_code import local_path
from fpcheck.targets import gpu
from fpcheck.targets.cupy_library import CupyArrays
from fpcheck.targets.fp_status import FlagRecorder
from fpcheck.targets.jax_library import JaxArrays
from fpcheck.targets.loaded_code import watch
from fpcheck.targets.memory import View
from fpcheck.targets.numeric_settings import numeric_settings
from fpcheck.targets.numpy_library import NumpyArrays
from fpcheck.targets.poison import NAN_POISON, POISON, PoisonedHeap
from fpcheck.targets.target import Arrays, Function, Request, ScalarForm, is_number
from fpcheck.targets.torch_library import TorchArrays

Adapter: TypeAlias = Callable[[Request], Function]

ARRAYS: dict[str, Callable[[], Arrays]] = {
    "numpy": NumpyArrays,
    "cupy": CupyArrays,
    "torch": partial(TorchArrays, on_gpu=False),
    "torch-cuda": partial(TorchArrays, on_gpu=True),
    "jax": partial(JaxArrays, on_gpu=False),
    "jax-cuda": partial(JaxArrays, on_gpu=True),
}
# Each kind of target has a module of this package, and an adapter in it.
_ADAPTERS = {
    "libm": ("c_library", "load_libm"),
    "shared library": ("c_library", "load_shared_library"),
    "array function": ("c_library", "load_shared_library"),
    "python": ("python_function", "load"),
    "callable": ("python_function", "load"),
    "cuda": ("cuda_source", "load"),
}
_NO_CONTEXT = nullcontext()
# torch and XLA raise errors of their own in place of MemoryError, with these messages.
_OUT_OF_MEMORY = "CUDA out of memory|can't allocate memory|RESOURCE_EXHAUSTED"
# A library may take another path for `2 ** x` than for `pow(2, x)`.
_OPERATORS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "pow": operator.pow,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


class ScalarFormRefused(FpcheckError):
    """The target does not take a scalar in that form, which is no fault."""


def import_libraries(name: TargetName) -> None:
    """Do the slow part of loading a target that is not the user's own code."""
    if THIS_PROCESS.role != "caller":
        watch()
    with _mode_of(name):
        if name.on_gpu:
            gpu.current_gpu()
        ARRAYS[name.arrays]()
    _adapter(name)


def _mode_of(name: TargetName) -> FloatingPointMode:
    if not name.mode:
        return mode_of(str(local_path(name.place)) if "/" in name.place else name.place)
    mode = FloatingPointMode()
    mode.state.raw = name.mode
    return mode


def _adapter(name: TargetName) -> Adapter | None:
    """Import and return a target's adapter; None if its array library has the function itself."""
    kind = name.place if name.kind == "library" else name.kind
    if kind not in _ADAPTERS:
        return None
    module, function = _ADAPTERS[kind]
    adapter: Adapter = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    return adapter


class Runner:
    """A target that is loaded in this process."""

    def __init__(self, request: Request) -> None:
        self._request, name = request, request.target
        self._mode = _mode_of(name)
        self._pid = os.getpid()
        self._child_returned = mmap.mmap(-1, 1)  # Shared with any child that the target forks.
        with self._mode, np.errstate(all="ignore"):
            self.gpu = gpu.current_gpu() if name.on_gpu else None
            self._arrays = ARRAYS[name.arrays]()
            load = _adapter(name) or self._arrays.load
            try:
                with self._arrays.settings(request, None) or _NO_CONTEXT:
                    self._function = function = load(request)
            finally:
                self._end_if_forked()
        self._apply = function.apply
        self._inputs, self._outputs = request.signature.inputs, request.signature.outputs
        self._choose_layout(function)
        self._recorder = FlagRecorder()
        if request.wants_status and function.statuses is None:
            self._apply = self._recorder.watching(self._apply)
        poisons = (POISON, NAN_POISON) if function.allocates else ()
        self._heaps = {byte: PoisonedHeap(byte) for byte in poisons}
        if (rounding := request.result.rounding) != "nearest":
            if not name.is_c:
                raise InexpressibleError(
                    f"{name} cannot be run rounding {rounding}; only C functions can"
                )
            self._mode = self._mode.with_rounding(rounding)
        self.origin = replace(
            function.origin,
            versions=function.origin.versions | self._arrays.versions,
            settings=function.origin.settings | numeric_settings(name),
            gpu=self.gpu.name if self.gpu else None,
            dispatch=None if name.is_c else next(reversed(self._arrays.paths()), None),
        )

    def _choose_layout(self, function: Function) -> None:
        request, layout = self._request, self._request.layout
        # One argument is broadcast with a stride of 0.
        needs = "strided" if (layout, request.arguments) == ("broadcast", 1) else layout
        possible = layout in function.layouts and needs in self._arrays.layouts
        possible &= needs != "broadcast" or request.signature.is_plain
        if layout == "inplace":
            keeps_format = [fmt.name for fmt in self._outputs] == [request.source.name]
            possible &= function.overwrite is not None and keeps_format
            self._apply = function.overwrite or function.apply
        if not possible:
            by_op = request.op and (layout == "inplace" or not request.signature.is_plain)
            subject = f"{request.op} on " if by_op else ""
            raise InexpressibleError(f"{subject}{request.target} cannot take the {layout} layout")

    def notes(self) -> list[str]:
        """Return sentences on what the target has done to its process."""
        modes = self._mode.departures(self._request.result.rounding)
        notes = [f"The target switched on {mode}." for mode in modes]
        if settings := self.origin.settings:
            listed = (f"{name}={shlex.quote(value)}" for name, value in settings.items())
            notes.append(f"The target ran with {', '.join(listed)}.")
        if self._child_returned[0]:
            notes.append("The target forked, and let the child return to fpcheck, which ended it.")
        return notes

    def take_status(self, count: int) -> Any:
        """Return the status of each input of the last call, or else one for the calls so far."""
        statuses = self._function.statuses
        return self._recorder.take() if statuses is None else statuses[:count].copy()

    def loaded_files(self) -> dict[str, str]:
        """Return the checksums of the libraries, modules and packages loaded so far."""
        return {} if THIS_PROCESS.role == "caller" else watch().checksums()

    def check_spelling(self, patterns: Sequence[int]) -> None:
        if self._function.check_spelling:
            with self._mode:
                self._function.check_spelling(patterns)

    def __call__(self, *arguments: Any, poison: int = POISON, form: ScalarForm = "array") -> Any:
        """Call the target on bit patterns, and return its own, which last until the next call.

        Two results come as a tuple. A GPU target's stay on the device if its arguments are there.
        """
        name = self._request.target
        apply = self._apply if form != "operator" else self._operator()
        if self._function.output_poison:
            self._function.output_poison[0] = poison
        try:
            found = self._call(apply, arguments, poison, form)
        except UsageError as error:
            raise UsageError(f"{name}: {error}") from None
        except TargetError:
            raise
        except BaseException as error:
            if THIS_PROCESS.role == "caller" and not isinstance(error, Exception | SystemExit):
                raise  # Such as Ctrl-C.
            raise self._failure(error, form) from error
        if len(found) == 1:
            return self._checked(*found[0], self._outputs[0], arguments, form)
        pairs = zip(found, self._outputs, strict=True)
        return tuple(self._checked(*each, fmt, arguments, form) for each, fmt in pairs)

    def _checked(
        self, dtype: str, output: Any, result: Format, arguments: Sequence[Any], form: ScalarForm
    ) -> Any:
        """Return an output's patterns, if it has the right type and shape."""
        name = self._request.target
        if dtype != result.name and form != "array":
            raise ScalarFormRefused
        if dtype != result.name:
            raise UsageError(
                f"{name} returned {dtype} for {self._request.source.name} input, where "
                f"{result.name} is needed; return that type"
                + ", or name the result's with --to"
                * self._request.signature.is_plain
            )
        if output.shape != (shape := shape_of(arguments)):
            raise UsageError(
                f"{name} returned shape {output.shape} for shape {shape}; "
                "it must give one result for each input"
            )
        return (output if output.flags.c_contiguous else output.copy()).view(result.carrier)

    def _unwrapped(self, output: Any) -> list[tuple[str, Any]]:
        if len(self._outputs) == 1:
            return [self._arrays.unwrap(output)]
        if not isinstance(output, tuple | list) or len(output) != len(self._outputs):
            raise UsageError(f"it must return a tuple of two arrays for {self._request.op}")
        return [*map(self._arrays.unwrap, output)]

    def _call(
        self, apply: Callable[..., Any], arguments: Sequence[Any], poison: int, form: ScalarForm
    ) -> list[tuple[str, Any]]:
        arrays, source = self._arrays, self._request.source
        # The plainest call has a short path, since each microsecond here is a percent of a run.
        if form == "array" and not self.gpu and not self._heaps:
            with self._mode:
                output = apply(*map(arrays.wrap, arguments, self._inputs))
            self._end_if_forked()
            return self._unwrapped(output)

        is_from_host = self.gpu and isinstance(arguments[0], np.ndarray)
        if form != "array":  # Numbers are made before the target's mode, which may flush them.
            arguments = [bits if bits.ndim else source.value(int(bits)) for bits in arguments]
        if is_from_host:
            arguments = [bits if is_number(bits) else self._to_device(bits) for bits in arguments]
        settings = arrays.settings(self._request, poison) or _NO_CONTEXT
        try:
            with self._mode, settings, self._heaps.get(poison, _NO_CONTEXT):
                typed = zip(arguments, self._inputs, strict=True)
                wrapped = [a if is_number(a) else arrays.wrap(a, fmt) for a, fmt in typed]
                found = self._unwrapped(apply(*wrapped))
        finally:
            self._end_if_forked()
        if self.gpu:
            self.gpu.synchronize()  # It may use any stream, and a fault shows only now.
            return [(dtype, self.gpu.to_host(a) if is_from_host else a) for dtype, a in found]
        return found

    def _operator(self) -> Callable[..., Any]:
        request = self._request
        is_plain = request.target.kind == "library" and request.working == request.source
        if not (is_plain and request.op in _OPERATORS):
            raise ScalarFormRefused
        return _OPERATORS[request.function_name]

    def _to_device(self, array: Bits) -> Any:
        assert self.gpu
        view, content = View.of(array)
        memory = self.gpu.xp.empty(view.high, np.uint8)
        memory[view.low :] = self.gpu.xp.asarray(content)
        return view.within(memory, self.gpu.xp)

    def _failure(self, error: BaseException, form: ScalarForm) -> FpcheckError:
        if isinstance(error, MemoryError) or re.search(_OUT_OF_MEMORY, str(error)):
            return OutOfMemory("ran out of memory")
        if self.gpu:
            try:
                self.gpu.synchronize()
            except Exception as lasting:
                return DeviceFault(f"faulted on the GPU ({lasting})")
        # A user's function was promised arrays, so it may refuse a number in any way.
        is_refusal = isinstance(error, TypeError | AttributeError | NotImplementedError)
        if form != "array" and (is_refusal or self._request.target.kind != "library"):
            return ScalarFormRefused()
        hint = " (see --arrays)" if "ndarray" in str(error) else ""
        hint = hint if form == "array" else " on a Python number"
        return TargetRaised(f"raised {type(error).__name__}{hint}: {error}")

    def _end_if_forked(self) -> None:
        """End this process if the target forked it, since it would answer for its parent too."""
        if os.getpid() != self._pid:
            self._child_returned[0] = 1
            os._exit(0)


def shape_of(arguments: Sequence[Any]) -> tuple[int, ...]:
    """Return the shape that some arguments broadcast to. Only a pair's two can differ."""
    first, last = arguments[0].shape, arguments[-1].shape
    return tuple(first) if first == last else np.broadcast_shapes(first, last)
