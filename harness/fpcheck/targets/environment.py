"""Keeps a target's floating-point mode (flush-to-zero, rounding) apart from the judge's."""

import ctypes
from functools import cache

_C = ctypes.PyDLL(None)  # These calls are too short to be worth releasing the GIL.
_get, _set = _C.fegetenv, _C.fesetenv
_SIZE = 64  # More than any platform's fenv_t.


class FloatingPointMode:
    """Inside `with`, the mode is as the target last left it. Outside, it is the harness's."""

    def __init__(self) -> None:
        self._targets = ctypes.create_string_buffer(_SIZE)
        self._ours = ctypes.create_string_buffer(_SIZE)
        _get(self._targets)
        _get(self._ours)

    def __enter__(self) -> None:
        _set(self._targets)

    def __exit__(self, *_: object) -> None:
        _get(self._targets)
        _set(self._ours)


@cache
def mode_of(place: str) -> FloatingPointMode:
    """One for each library or module, since it sets its mode only when it is first loaded."""
    return FloatingPointMode()
