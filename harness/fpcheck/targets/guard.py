"""Loads a target, and trusts nothing that it does."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from fpcheck.errors import TargetError, UsageError
from fpcheck.formats.format import Bits
from fpcheck.targets import c_library, numpy_library, python_function
from fpcheck.targets.environment import mode_of
from fpcheck.targets.target import Function, Request

LIBRARY_ADAPTERS: dict[str, Callable[[Request], Function]] = {
    "numpy": numpy_library.load,
    "libm": c_library.load_libm,
}
_FILE_ADAPTERS = {"python": python_function.load, "shared library": c_library.load_shared_library}
_POISON = 0x5A  # In every byte, this is an ordinary number in each format.


class Target:
    """Maps bit patterns to bit patterns. It may overwrite its input; its output lasts one call."""

    def __init__(self, request: Request) -> None:
        name = request.target
        adapter = _FILE_ADAPTERS.get(name.kind) or LIBRARY_ADAPTERS.get(name.place)
        if adapter is None:
            raise UsageError(f"this version has no {name} target; use numpy, libm or a file")
        self._name, self._mode = name, mode_of(name.place)
        self._source, self._result = request.source.dtype, request.result.dtype
        self._result_bits = request.result.unsigned
        self._last: Any = None
        with self._mode, np.errstate(all="ignore"):
            function = adapter(request)
        self._apply, self.origin = function.apply, function.origin

    def __call__(self, inputs: Bits) -> Bits:
        self._poison_last_output()
        try:
            with self._mode:
                output = np.asarray(self._apply(inputs.view(self._source)))
        except (Exception, SystemExit) as error:
            raise TargetError(f"{self._name} raised {type(error).__name__}: {error}") from error
        if output.dtype != self._result:
            raise UsageError(
                f"{self._name} returned {output.dtype} for {self._source} input, where "
                f"{self._result} is needed; return that type, or name the result's with --to"
            )
        if output.shape != inputs.shape:
            raise UsageError(
                f"{self._name} returned shape {output.shape} for shape {inputs.shape}; "
                "it must give one result for each input"
            )
        self._last = output
        return np.ascontiguousarray(output).view(self._result_bits)

    def _poison_last_output(self) -> None:
        """The allocator hands this memory out again, so unwritten output could look right."""
        last, self._last = self._last, None
        unshared = sys.getrefcount(last) <= _UNSHARED
        if last is not None and unshared and last.flags.owndata and last.flags.carray:
            last.view(np.uint8).fill(_POISON)


def _references_to_a_local() -> int:
    local = object()
    return sys.getrefcount(local)


_UNSHARED = _references_to_a_local()
