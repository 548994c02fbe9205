"""Fills the memory that a target allocates, so that output which it leaves unwritten shows.

Otherwise a fresh array holds an earlier call's results, which are often right for this one too.
glibc fills whatever goes through `malloc`. NumPy gets a hook as well, because it keeps small
blocks of memory for itself, and for systems with another C library.
"""

import ctypes
import os
import sys
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import Bits
from fpcheck.processes.environment import THIS_PROCESS

# In every byte, this is an ordinary number in each format, and hardly ever a right result.
POISON = 0x5A
# This is a NaN in most formats, so it still shows after arithmetic, a cast or clipping. But it is
# often a right result, so it serves only where it is looked for.
NAN_POISON = 0xFF

_C = ctypes.PyDLL(None)  # These calls are too short to be worth releasing the GIL.
_M_PERTURB = -6
_PERTURB_ON = 0x100  # glibc fills with the complement of the low byte, and takes 0 for off.
_mallopt = _C.mallopt if hasattr(_C, "gnu_get_libc_version") else None
_USUAL_PERTURB = int(os.environ.get("MALLOC_PERTURB_") or 0)
_LARGEST_CACHED = 2048  # NumPy and glibc keep freed blocks of about 1 KiB for reuse, unfilled.
_Search = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_size_t)
_find_word = _Search(("wmemchr", _C))

_Allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
_SET_HANDLER, _DEFAULT_HANDLER = 304, 306  # Places in NumPy's C API, which never move.
_CAPSULE_NAME = b"mem_handler"


class _Handler(ctypes.Structure):
    """NumPy's PyDataMem_Handler."""

    _fields_ = [
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        *((name, ctypes.c_void_p) for name in ("context", "malloc", "calloc", "realloc", "free")),
    ]


def _python_api(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_open_capsule = _python_api(
    "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
)
_new_capsule = _python_api(
    "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)
_keep_forever = _python_api("Py_IncRef", None, ctypes.py_object)


def numpy_core() -> Any:
    """Return NumPy's main extension module, whose package was renamed in 2.0."""
    modules = sys.modules
    return modules.get("numpy._core._multiarray_umath") or modules["numpy.core._multiarray_umath"]


_API = ctypes.cast(_open_capsule(numpy_core()._ARRAY_API, None), ctypes.POINTER(ctypes.c_void_p))
_set_handler = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(_API[_SET_HANDLER])


@cache
def _filling_handler(byte: int) -> Any:
    """Return a copy of NumPy's memory handler whose `malloc` fills with a byte."""
    default = ctypes.py_object.from_address(_API[_DEFAULT_HANDLER]).value
    original = _Handler.from_address(_open_capsule(default, _CAPSULE_NAME))
    handler = _Handler.from_buffer_copy(original)
    most_filled = _LARGEST_CACHED if _mallopt else sys.maxsize
    allocate = _Allocate(handler.malloc)

    def allocate_filled(byte: int, size: int) -> Any:
        address = allocate(0, size)
        return address and ctypes.memset(address, byte, min(size, most_filled))

    callback = _Allocate(allocate_filled)
    # Ctrl-C would break a Python callback, but a guest handles no signal, and may lack llvmlite.
    if THIS_PROCESS.role == "guest":
        handler.malloc = ctypes.cast(callback, ctypes.c_void_p)
    else:
        from fpcheck.native.allocator import filling_allocator

        handler.malloc = filling_allocator(handler.malloc, most_filled)
    handler.name, handler.context = b"fpcheck", byte
    _keep_forever((handler, callback, _CAPSULE_NAME))  # An array may be freed after this module is.
    return _new_capsule(ctypes.addressof(handler), _CAPSULE_NAME, None)


class PoisonedHeap:
    """Inside `with`, the host's memory is filled with a byte as it is allocated."""

    def __init__(self, byte: int) -> None:
        self._handler = _filling_handler(byte)
        self._perturb = _PERTURB_ON | byte ^ 0xFF

    def __enter__(self) -> None:
        self._earlier_handler = _set_handler(self._handler)
        if _mallopt:
            _mallopt(_M_PERTURB, self._perturb)

    def __exit__(self, *_: object) -> None:
        if _mallopt:
            _mallopt(_M_PERTURB, _USUAL_PERTURB)
        _set_handler(self._earlier_handler)


def filled_with(byte: int, bits: Bits) -> NDArray[np.bool_] | None:
    """Return which results consist of that byte; None if none does."""
    if bits.itemsize == 4 and not _find_word(bits.ctypes.data, byte * 0x01010101, bits.size):
        return None  # `wmemchr` is three times as quick as NumPy's.
    found = np.equal(bits, int.from_bytes(bytes([byte]) * bits.itemsize))
    return found if found.any() else None
