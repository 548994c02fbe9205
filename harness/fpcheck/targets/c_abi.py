"""Tells whether a C function takes its arguments the way that its spelling says.

A symbol has no type. Called the wrong way, a function may leave its argument in the register of its
result, and so pass for abs or relu. But pointers travel in other registers than floats do, so one
call can offer both, and show which the function uses. Each trial is made in a forked process.
"""

import ctypes
import math
import platform
import struct
from collections.abc import Callable, Sequence

import numpy as np

from fpcheck.exceptions import UsageError
from fpcheck.formats.format import FLOAT32
from fpcheck.processes.system import BAD_ADDRESS, run_in_fork
from fpcheck.targets.memory import aligned_bytes
from fpcheck.targets.poison import POISON
from fpcheck.targets.target import Request

# This fills four integer registers and two floating-point ones.
_EITHER_WAY = ctypes.CFUNCTYPE(ctypes.c_double, *4 * [ctypes.c_size_t], *2 * [ctypes.c_double])
_LONG_DOUBLE = ctypes.CFUNCTYPE(ctypes.c_longdouble, ctypes.c_longdouble, *2 * [ctypes.c_double])
_LENGTH = 64
_PATIENCE = 5.0  # Seconds. A trial that takes longer shows nothing.
_NO, _YES = 100, 101  # The exit statuses by which a trial answers.
# The upper halves of some ordinary doubles. A function of a float ignores that half.
_UPPER_HALVES = 0x3FE80001, 0x40035551
# The same for a function of a _Float16, which ignores all of these bits above its own 16.
_UPPER_QUARTERS = 0x3FE800013F41, 0x400355514016


def check_spelling(request: Request, address: int, patterns: Sequence[int]) -> None:
    """Raise if the function is surely of another kind. `patterns` are an input of the run."""
    target, source = request.target, request.source
    call = _EITHER_WAY(address)
    arrays = [aligned_bytes(8 * _LENGTH) for _ in range(request.arguments + 1)]
    for array, bits in zip(arrays, patterns, strict=False):
        array.view(source.unsigned)[:] = bits
    arrays[-1][:] = POISON
    pointers = [*(array.ctypes.data for array in arrays), _LENGTH, _LENGTH][:4]
    nulls = [register if register == _LENGTH else 0 for register in pointers]
    x, y = _as_double(patterns[0]), _as_double(patterns[-1])
    other = _as_double(source.round(-0.625))
    in_float_register = not source.is_integer and request.result.name == source.name

    def writes(registers: Sequence[int]) -> bool:
        before = np.concatenate(arrays)
        call(*registers, x, y)
        return not np.array_equal(before, np.concatenate(arrays))

    with_arrays = _trial(lambda: writes(pointers))
    if with_arrays not in (_NO, _YES):
        return  # It crashes at this input, which the sweep will find.
    takes_pointers = with_arrays == _YES or _trial(lambda: writes(nulls)) in BAD_ADDRESS
    if target.kind == "array function":
        # A function that does nothing at all is left for the sweep to fail.
        if not takes_pointers and (
            not in_float_register or _trial(lambda: call(*nulls, other, other) != other) != _NO
        ):
            raise UsageError(
                f"{target} neither reads nor writes its arrays. "
                f"If it is a scalar function, name it as {target.spelling.removesuffix('[]')}"
            )
        return
    if takes_pointers:
        raise UsageError(
            f"{target} takes pointers, so it is no scalar function. "
            f"If it works on arrays, name it as {target.spelling}[]"
        )

    def changes_result(*others: tuple[float, float]) -> bool:
        """Say whether other registers give another result, while the same ones give the same."""
        usual, again, *varied = (
            struct.pack("<d", call(*nulls, *floats))[: source.width // 8]
            for floats in ((x, y), (x, y), *others)
        )
        return usual == again and any(result != usual for result in varied)

    if not in_float_register:
        return
    as_long_double = _LONG_DOUBLE(address)
    # On x86-64 a long double is returned on the x87 stack, and an empty one reads as NaN.
    has_x87 = platform.machine() == "x86_64"
    if has_x87 and _trial(lambda: not math.isnan(as_long_double(0.625, x, y))) == _YES:
        raise UsageError(f"{target} returns a long double, which fpcheck cannot check")
    if source == FLOAT32:
        as_doubles = [(_as_double(upper << 32 | patterns[0]), y) for upper in _UPPER_HALVES]
        if _trial(lambda: changes_result(*as_doubles)) == _YES:
            raise UsageError(f"{target} takes a double, not a float; give --dtype float64")
    if source.name == "float16":
        as_wider = [(_as_double(upper << 16 | patterns[0]), y) for upper in _UPPER_QUARTERS]
        if _trial(lambda: changes_result(*as_wider)) == _YES:
            raise UsageError(f"{target} takes a float or a double, not a _Float16; check --dtype")
    if request.arguments == 1 and _trial(lambda: changes_result((x, other))) == _YES:
        raise UsageError(f"{target} takes two arguments, and is asked for an op of one")


def _as_double(bits: int) -> float:
    """Return the double that fills a register with these bits. A float lies in the lower half."""
    return float(struct.unpack("<d", struct.pack("<Q", bits))[0])


def _trial(question: Callable[[], bool]) -> int:
    """Return `_YES` or `_NO`, or the exit status of a fork that ended before it could answer."""
    return run_in_fork(lambda: _YES if question() else _NO, _PATIENCE)
