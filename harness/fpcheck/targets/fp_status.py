"""The status that a call leaves behind: its floating-point exception flags, and errno.

A status is a number of 16 bits. The lower byte has the flags, as this processor's <fenv.h> numbers
them. The upper one is 0 if errno was left alone, and otherwise errno plus 1.
"""

import ctypes
import platform
from collections.abc import Callable
from typing import Any

import numpy as np

STATUS = np.dtype(np.uint16)
IS_X86 = platform.machine() == "x86_64"
CAN_READ_FLAGS = IS_X86 or platform.machine() in ("aarch64", "arm64")
INVALID, DIVIDE_BY_ZERO, OVERFLOW, UNDERFLOW = (1, 4, 8, 16) if IS_X86 else (1, 2, 4, 8)
# C leaves it open when most functions raise the fifth flag, inexact.
FLAG_NAMES = {
    INVALID: "invalid",
    DIVIDE_BY_ZERO: "divide-by-zero",
    OVERFLOW: "overflow",
    UNDERFLOW: "underflow",
}
ALL_FLAGS = sum(FLAG_NAMES)
ERRNO_SHIFT = 8

_BY_NUMPYS_NAME = {
    "invalid value": INVALID,
    "divide by zero": DIVIDE_BY_ZERO,
    "overflow": OVERFLOW,
    "underflow": UNDERFLOW,
}
_C = ctypes.PyDLL(None)


def errno_address() -> int:
    """Return where this thread's errno is."""
    locate = getattr(_C, "__errno_location", None) or getattr(_C, "__error")
    locate.restype = ctypes.c_void_p
    return int(locate())


class FlagRecorder:
    """Collects the flags that calls over whole arrays raise."""

    def __init__(self) -> None:
        self._raised = 0

    def watching(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*x: Any) -> Any:
            _C.feclearexcept(ALL_FLAGS)
            # NumPy clears the flags before each of its loops, so it must report them itself.
            with np.errstate(all="call", call=self._on_numpys_report):
                output = function(*x)
                self._raised |= _C.fetestexcept(ALL_FLAGS)
            return output

        return watched

    def _on_numpys_report(self, name: str, _: int) -> None:
        self._raised |= _BY_NUMPYS_NAME[name]

    def take(self) -> Any:
        """Return one status for all the calls since it was last taken, as an array of no axes."""
        raised, self._raised = self._raised, 0
        return np.array(raised, STATUS)
