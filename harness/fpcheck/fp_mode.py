"""Keeps the floating-point mode of users' code (flush-to-zero, rounding) apart from ours."""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from fpcheck.errors import UsageError

_C = ctypes.PyDLL(None)  # These calls are too short to be worth releasing the GIL.
_get, _set = _C.fegetenv, _C.fesetenv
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
            _get(self.state)

    def __enter__(self) -> None:
        _set(self.state)

    def __exit__(self, *_: object) -> None:
        _get(self.state)
        _set(_DEFAULT)

    def with_rounding(self, rounding: str) -> "FloatingPointMode":
        """A copy that rounds another way."""
        copy = FloatingPointMode()
        copy.state.raw = self.state.raw
        with copy:
            _C.fesetround(_ROUNDING_CODES.get(platform.machine(), {}).get(rounding, 0))
        if copy.rounding() != rounding:
            raise UsageError(f"rounding {rounding} is not supported on {platform.machine()}")
        return copy

    def rounding(self) -> str:
        one, tiny = 1.0, sys.float_info.epsilon / 256
        with self:
            moves = one + tiny != one, one - tiny != one, -one - tiny != -one
        return "up" if moves[0] else "down" if moves[2] else "zero" if moves[1] else "nearest"

    def departures(self, rounding: str) -> list[str]:
        """How this mode differs from the default one with that rounding."""
        smallest = sys.float_info.min
        with self:
            halved = smallest / 2
            doubled = float.fromhex("0x1p-1023") * 2
        flushes = ["flush-to-zero"] if 0 in (halved, doubled) else []
        return flushes + ([] if self.rounding() == rounding else ["another rounding mode"])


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
