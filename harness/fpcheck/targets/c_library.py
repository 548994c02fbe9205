"""C functions: the system's libm, or a symbol of a shared library, scalar or over arrays."""

import ctypes
import platform
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fpcheck.errors import TargetError, UnavailableError, UsageError
from fpcheck.formats.format import BOOL, FLOAT32, FLOAT64
from fpcheck.kernels import records
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.native.library import load_kernels
from fpcheck.native.machine import cpu_features
from fpcheck.processes import system
from fpcheck.spec.user_code import local_path
from fpcheck.targets.c_abi import check_spelling, refuse_vector_function
from fpcheck.targets.memory import aligned_bytes
from fpcheck.targets.poison import POISON
from fpcheck.targets.target import Function, Origin, Request

# glibc's `gamma` is lgamma, and `abs` is for integers. The predicates are macros in C.
_C_NAMES = {"gamma": "tgamma", "abs": "fabs", "isfinite": "finite", "signbit": "__signbit"}
_C_NAMES |= {"minimum": "fminimum", "maximum": "fmaximum", "ieee_remainder": "remainder"}
_ARRAY_LAYOUTS = "contiguous", "unaligned", "inplace", "shuffled", "tail", "ragged"
# The prototypes of scalar functions, by the names of their formats. Any other is of integers.
_PROTOTYPES = {
    ("float32", "float32"): records.FLOAT_FUNCTION,
    ("float64", "float64"): records.DOUBLE_FUNCTION,
    ("float32", "bool"): records.FLOAT_PREDICATE,
    ("float64", "bool"): records.DOUBLE_PREDICATE,
}
_MARGIN = 128  # Bytes after the output, in which a stray write shows.


def load_libm(request: Request) -> Function:
    if request.op_names[0] == "remainder":
        raise UnavailableError("libm has no floored remainder; C's is --op ieee_remainder")
    name = _C_NAMES.get(request.op_names[0], request.op_names[0])
    symbol = name + "f" * (request.source == FLOAT32)
    function = getattr(ctypes.CDLL(system.MATH_LIBRARY), symbol, None)
    if function is None or request.source.is_integer or not _has_c_types(request):
        raise request.unavailable()
    library, version = platform.libc_ver()
    if library != "glibc":
        return _scalar(request, function, Origin(symbol, {library or "libm": version}))
    # glibc's scalar functions choose their code by these features alone.
    features = cpu_features(r"sse4\.1|avx2?|fma4?")
    origin = Origin(symbol, {library: version}, "glibc", cpu_features=features)
    return _scalar(request, function, origin)


def load_shared_library(request: Request) -> Function:
    target, path = request.target, local_path(request.target.place)
    if target.kind != "array function" and not _has_c_types(request):
        raise UsageError(
            f"{target}: a scalar C function must map float32, float64 or integers to the same "
            f"type. One over arrays, {target}[], can have any"
        )
    try:
        library = system.open_library(path)
    except OSError as error:
        raise UsageError(f"cannot load {target}: {error}") from None
    function = getattr(library, target.symbol, None)
    home = function and system.file_that_defines(function)
    if not home or not home.samefile(path):
        elsewhere = f"; that name belongs to {home}" if home else ""
        raise UsageError(
            f"cannot load {target}: the file does not export {target.symbol}{elsewhere}. "
            'The function must not be static, and in C++ it needs extern "C"'
        )
    wrap = _over_arrays if target.kind == "array function" else _scalar
    refuse_vector_function(target)
    return replace(
        wrap(request, function, Origin(target.symbol)),
        check_spelling=partial(check_spelling, request, _address(function)),
    )


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _has_c_types(request: Request) -> bool:
    native = request.source in (FLOAT32, FLOAT64) or request.source.is_integer
    return native and request.result.name in (request.source.name, BOOL.name)


def _scalar(request: Request, function: Any, origin: Origin) -> Function:
    """Wrap a scalar C function in a compiled loop."""
    address, dtype = _address(function), request.result.dtype
    integers = request.source.is_integer
    prototype = _PROTOTYPES.get((request.source.name, request.result.name), records.INT64_FUNCTION)
    out = np.empty(BATCH_SIZE, np.int64 if integers else dtype)
    out_at = out.ctypes.data

    def apply(*x: Any) -> Any:
        if integers:  # In a register, every width is passed as 64 bits.
            x = tuple(argument.astype(np.int64) for argument in x)
        x_at = [argument.ctypes.data for argument in x]
        loop = load_kernels()["call_scalar_function"]
        loop(address, prototype, x_at[0], x_at[-1], out_at, len(x[0]))
        return out[: len(x[0])].astype(dtype, copy=False)

    return Function(apply, origin, layouts=["contiguous"], allocates=False)


def _over_arrays(request: Request, function: Any, origin: Origin) -> Function:
    """Wrap a C function of the form `void f(const T *x, [const T *y,] R *out, size_t n)`."""
    pointers = [ctypes.c_void_p] * (request.arguments + 1)
    call = ctypes.CFUNCTYPE(None, *pointers, ctypes.c_size_t)(_address(function))
    dtype = request.result.dtype
    poison = bytearray([POISON])
    offset = dtype.itemsize if request.layout == "unaligned" else 0
    memory = aligned_bytes((BATCH_SIZE + 1) * dtype.itemsize + _MARGIN)[offset:]

    def apply(*x: Any, in_place: bool = False) -> Any:
        size = len(x[0]) * dtype.itemsize
        memory[: size + _MARGIN] = poison[0]
        out = memory[:size].view(dtype)
        if in_place:
            out[:] = x[0]
            x = (out, *x[1:])
        call(*(argument.ctypes.data for argument in x), out.ctypes.data, len(out))
        if memory[size : size + _MARGIN].tobytes() != poison * _MARGIN:
            raise TargetError(f"wrote past the end of an output of {len(out)} elements")
        return out

    overwrite = partial(apply, in_place=True)
    return Function(apply, origin, overwrite, _ARRAY_LAYOUTS, allocates=False, output_poison=poison)
