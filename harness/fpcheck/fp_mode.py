"""Keeps the floating-point mode of users' code (flush-to-zero, rounding) apart from ours."""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from fpcheck.exceptions import UsageError

_C = ctypes.PyDLL(None)  # These calls are too short to be worth releasing the GIL.
_get_mode, _set_mode = _C.fegetenv, _C.fesetenv
_SIZE = 64  # More than any platform's fenv_t.
_ARM = {"up": 0x400000, "down": 0x800000, "zero": 0xC00000}
_ROUNDING_CODES = {
    "x86_64": {"up": 0x800, "down": 0x400, "zero": 0xC00},
    "aarch64": _ARM,
    "arm64": _ARM,
}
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
            _get_mode(self.state)

    def __enter__(self) -> None:
        _set_mode(self.state)

    def __exit__(self, *_: object) -> None:
        _get_mode(self.state)
        _set_mode(_DEFAULT)

    def with_rounding(self, rounding: str) -> "FloatingPointMode":
        """Return a copy of this mode that rounds another way."""
        copy = FloatingPointMode()
        copy.state.raw = self.state.raw
        with copy:
            _C.fesetround(_ROUNDING_CODES.get(platform.machine(), {}).get(rounding, 0))
        if copy.rounding() != rounding:
            raise UsageError(f"rounding {rounding} is not supported on {platform.machine()}")
        return copy

    def rounding(self) -> str:
        """Return this mode's rounding direction, as three sums show it."""
        one, tiny = 1.0, sys.float_info.epsilon / 256
        with self:
            if one + tiny != one:
                return "up"
            if -one - tiny != -one:
                return "down"
            return "zero" if one - tiny != one else "nearest"

    def departures(self, rounding: str) -> list[str]:
        """List how this mode differs from the default one with that rounding."""
        smallest = sys.float_info.min
        with self:
            halved = smallest / 2
            doubled = float.fromhex("0x1p-1023") * 2
        flushes = ["flush-to-zero"] if 0 in (halved, doubled) else []
        return flushes + ([] if self.rounding() == rounding else ["another rounding mode"])


@cache
def mode_of(place: str) -> FloatingPointMode:
    """Return the mode of a library or module. It is kept, since one sets it only on loading."""
    return FloatingPointMode()


@contextmanager
def default_mode() -> Iterator[bytes]:
    """Use the default mode inside `with`, and yield the state of the mode that it replaces."""
    before = ctypes.create_string_buffer(_SIZE)
    _get_mode(before)
    _set_mode(_DEFAULT)
    try:
        yield before.raw
    finally:
        _set_mode(before)
