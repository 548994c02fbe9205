"""Keeps the floating-point mode of users' code (flush-to-zero, rounding) apart from ours."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_C = ctypes.PyDLL(None)  # These calls are too short to be worth releasing the GIL.
_get, _set = _C.fegetenv, _C.fesetenv
_SIZE = 64  # More than any platform's fenv_t.
_DEFAULT = (
    ctypes.byref(ctypes.c_char.in_dll(_C, "_FE_DFL_ENV"))
    if sys.platform == "darwin"
    else ctypes.c_void_p(-1)
)


class FloatingPointMode:
    """Inside `with`, the mode is as the user's code last left it. Outside, it is the default."""

    def __init__(self) -> None:
        self.state = ctypes.create_string_buffer(_SIZE)
        with default_mode():
            _get(self.state)

    def __enter__(self) -> None:
        _set(self.state)

    def __exit__(self, *_: object) -> None:
        _get(self.state)
        _set(_DEFAULT)

    def departures(self) -> list[str]:
        """How this mode differs from the default."""
        smallest, one = sys.float_info.min, 1.0
        with self:
            halved = smallest / 2
            doubled = float.fromhex("0x1p-1023") * 2
            to_nearest = one + 2.0**-60 == one == one - 2.0**-60
        flushes = ["flush-to-zero"] if 0 in (halved, doubled) else []
        return flushes + ([] if to_nearest else ["a directed rounding mode"])


@cache
def mode_of(place: str) -> FloatingPointMode:
    """One for each library or module, since it sets its mode only when it is first loaded."""
    return FloatingPointMode()


@contextmanager
def default_mode() -> Iterator[bytes]:
    """Yields the state of the mode that was in force, and restores it afterwards."""
    before = ctypes.create_string_buffer(_SIZE)
    _get(before)
    _set(_DEFAULT)
    try:
        yield before.raw
    finally:
        _set(before)
