"""C functions: the system's libm, or a symbol of a shared library, scalar or over arrays."""

import ctypes
import platform
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fpcheck.exceptions import TargetError, UnavailableError, UsageError
from fpcheck.formats.format import BOOL, FLOAT32, Format
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.native.c_calls import scalar_loop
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
_MARGIN = 128  # Bytes after the output, in which a stray write shows.


def load_libm(request: Request) -> Function:
    name, source = request.function_name, request.source
    if name == "remainder":
        raise UnavailableError("libm has no floored remainder; C's is --op ieee_remainder")
    name = f"c{name.replace('angle', 'arg')}" if source.is_complex else _C_NAMES.get(name, name)
    symbol = name + "f" * (source.part == FLOAT32)
    function = getattr(ctypes.CDLL(system.MATH_LIBRARY), symbol, None)
    is_of_floats = not (source.is_integer or request.call.is_derivative)
    if function is None or not (is_of_floats and _has_c_types(request)):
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
            f"type, unless it is a cast. One over arrays, {target}[], can have any"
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
    # The trials know the registers of only the plainest prototypes.
    is_plain = request.signature.is_plain and not (request.call.fixed or request.call.parameters)
    return replace(
        wrap(request, function, Origin(target.symbol)),
        check_spelling=partial(check_spelling, request, _address(function)) if is_plain else None,
    )


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _has_c_types(request: Request) -> bool:
    formats = request.source, *request.signature.outputs
    is_native = all(fmt.is_integer or fmt.width >= 32 or fmt.name == BOOL.name for fmt in formats)
    return is_native and (request.is_cast or not request.casts)


def _scalar(request: Request, function: Any, origin: Origin) -> Function:
    """Wrap a scalar C function in a compiled loop."""
    address, outputs = _address(function), request.signature.outputs
    loop = scalar_loop(request.scalar_arguments, outputs, request.c_returns)
    buffers = [np.empty(BATCH_SIZE, fmt.dtype) for fmt in outputs]
    buffers_at = [buffer.ctypes.data for buffer in buffers]

    def apply(*x: Any) -> Any:
        out = [buffer[: len(x[0])] for buffer in buffers]
        for array in out[request.c_returns :]:  # Or else an earlier call's results could pass.
            array.view(np.uint8).fill(POISON)
        loop(address, len(x[0]), *(argument.ctypes.data for argument in x), *buffers_at)
        return out if out[1:] else out[0]

    return Function(apply, origin, layouts=["contiguous"], allocates=False)


def _over_arrays(request: Request, function: Any, origin: Origin) -> Function:
    """Wrap a C function that takes a pointer for each argument and each result, and a length."""
    dtypes, poison = [fmt.dtype for fmt in request.signature.outputs], bytearray([POISON])
    pointers = [ctypes.c_void_p] * (len(request.c_arguments) + len(dtypes))
    call = ctypes.CFUNCTYPE(None, *pointers, ctypes.c_size_t)(_address(function))
    is_unaligned = request.layout == "unaligned"
    memories = [
        aligned_bytes((BATCH_SIZE + 1) * dtype.itemsize + _MARGIN)[dtype.itemsize * is_unaligned :]
        for dtype in dtypes
    ]

    def apply(*x: Any, in_place: bool = False) -> Any:
        count, free, out = len(x[0]), iter(x), []
        for memory, dtype in zip(memories, dtypes, strict=True):
            memory[: count * dtype.itemsize + _MARGIN] = poison[0]
            out.append(memory[: count * dtype.itemsize].view(dtype))
        if in_place:
            out[0][:] = x[0]
            free = iter((out[0], *x[1:]))
        arrays = [
            next(free) if isinstance(each, Format) else np.full(count, each[1], each[0].dtype)
            for each in request.c_arguments
        ]
        call(*(array.ctypes.data for array in (*arrays, *out)), count)
        for memory, array in zip(memories, out, strict=True):
            if memory[array.nbytes :][:_MARGIN].tobytes() != poison * _MARGIN:
                raise TargetError(f"wrote past the end of an output of {count} elements")
        return out if out[1:] else out[0]

    overwrite = partial(apply, in_place=True)
    return Function(apply, origin, overwrite, _ARRAY_LAYOUTS, allocates=False, output_poison=poison)
