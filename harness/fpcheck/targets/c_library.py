"""C functions: the system's libm, or a library's own, of scalars, of vectors or over arrays."""

import ctypes
import platform
import re
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fpcheck.exceptions import TargetError, UsageError
from fpcheck.formats.format import BOOL, Format
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.native.machine import cpu_features
from fpcheck.processes import system
from fpcheck.targets import c_names
from fpcheck.targets.c_abi import check_spelling
from fpcheck.targets.c_loops import Convention, compiled_loop
from fpcheck.targets.fp_status import STATUS, errno_address
from fpcheck.targets.memory import aligned_bytes
from fpcheck.targets.poison import POISON
from fpcheck.targets.shared_library import SharedLibrary, open_target
from fpcheck.targets.target import Function, Origin, Request

_ARRAY_LAYOUTS = "contiguous", "unaligned", "inplace", "shuffled", "tail", "ragged"
_MARGIN = 128  # Bytes after the output, in which a stray write shows.
# The libraries whose math_errhandling lacks MATH_ERRNO, or whose manual says as much.
_NEED_NOT_SET_ERRNO = "libopenlibm", "libsleef"


def load_libm(request: Request) -> Function:
    libm, source = ctypes.CDLL(system.MATH_LIBRARY), request.source
    symbol = next((name for name in c_names.libm_symbols(request) if hasattr(libm, name)), None)
    if not symbol or source.is_integer or request.call.is_derivative or not _has_c_types(request):
        raise request.unavailable()
    convention = c_names.convention_of(symbol, request)
    return _elementwise(request, getattr(libm, symbol), convention, _systems_origin(symbol))


def _systems_origin(symbol: str) -> Origin:
    library, version = platform.libc_ver()
    if library != "glibc":  # Neither musl nor Apple's library promises errno.
        return Origin(symbol, {library or "libm": version}, errno="optional")
    # glibc's scalar functions choose their code by these features alone.
    features = cpu_features(r"sse4\.1|avx2?|fma4?")
    return Origin(symbol, {library: version}, "glibc", cpu_features=features, errno="promised")


def load_shared_library(request: Request) -> Function:
    target = request.target
    if target.kind != "array function" and not _has_c_types(request):
        if target.has_many_ops:
            raise request.unavailable()
        raise UsageError(
            f"{target}: a scalar C function must map float16, float32, float64 or integers to the "
            f"same type, unless it is a cast. One over arrays, {target}[], can have any"
        )
    library = open_target(target)
    symbol = _find_symbol(request, library)
    function, origin = library.own(symbol), _origin(library, symbol)
    if c_names.is_vector_name(symbol) and target.kind == "array function":
        raise UsageError(f"{symbol} takes vectors, not arrays; name it without the []")
    if target.kind == "array function":
        loaded = _over_arrays(request, function, replace(origin, errno=None))
    else:
        loaded = _elementwise(request, function, c_names.convention_of(symbol, request), origin)
    # The trials know the registers of only the plainest prototypes.
    is_plain = request.signature.is_plain and not (request.call.fixed or request.call.parameters)
    if not is_plain or loaded.origin.lanes > 1:
        return loaded
    return replace(loaded, check_spelling=partial(check_spelling, request, _address(function)))


def _find_symbol(request: Request, library: SharedLibrary) -> str:
    symbols = c_names.symbols(request)
    if found := next(filter(library.own, symbols), None):
        return found
    if request.target.has_many_ops:
        raise request.unavailable()
    home = library.home_of(symbols[0])
    elsewhere = f"; that name belongs to {home}" if home else ""
    raise UsageError(
        f"cannot load {request.target}: the file does not export {symbols[0]}{elsewhere}. "
        'The function must not be static, and in C++ it needs extern "C"'
    )


def _origin(library: SharedLibrary, symbol: str) -> Origin:
    home = library.home_of(symbol) or Path()
    if sys.platform == "linux" and home == system.file_that_defines(_systems_exp()):
        return _systems_origin(symbol)
    origin = Origin(symbol, settings=library.settings, build=library.build, errno="promised")
    if library.own("__errno_location"):  # It is a whole C library, such as musl, with its own.
        return replace(origin, errno=None)
    if home.name.startswith(_NEED_NOT_SET_ERRNO):
        origin = replace(origin, errno="optional")
    if home.name.startswith("libmvec."):
        return replace(origin, profile="libmvec")
    if home.name.startswith("libsleef") or symbol.startswith("Sleef_"):
        return replace(origin, profile="sleef-u35" if re.search("_u35(?!0)", symbol) else "sleef")
    return origin


def _systems_exp() -> Any:
    return ctypes.CDLL(system.MATH_LIBRARY).exp


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _has_c_types(request: Request) -> bool:
    formats = request.source, *request.signature.outputs
    narrow = BOOL.name, "float16"
    is_native = all(fmt.is_integer or fmt.width >= 32 or fmt.name in narrow for fmt in formats)
    return is_native and (request.is_cast or not request.casts)


def _elementwise(
    request: Request, function: Any, convention: Convention, origin: Origin
) -> Function:
    """Wrap a C function of scalars or of vectors in a compiled loop."""
    address, outputs, lanes = _address(function), request.signature.outputs, convention.lanes
    records_status = request.wants_status and lanes == 1
    loop = compiled_loop(request.scalar_arguments, outputs, convention, records_status)
    buffers = [np.empty(BATCH_SIZE + lanes, fmt.dtype) for fmt in outputs]
    statuses = np.empty(BATCH_SIZE * records_status, STATUS)
    buffers_at, statuses_at = [buffer.ctypes.data for buffer in buffers], statuses.ctypes.data
    written = slice(convention.returns != "nothing", None)

    def apply(*x: Any) -> Any:
        out = [buffer[: len(x[0])] for buffer in buffers]
        for array in out[written]:  # Or else an earlier call's results could pass.
            array.view(np.uint8).fill(POISON)
        if spare := -len(x[0]) % lanes:  # The last vector is filled up with the first inputs.
            x = tuple(np.resize(array, len(array) + spare) for array in x)
        errno_at = errno_address() if records_status else 0
        loop(address, len(x[0]), statuses_at, errno_at, *(a.ctypes.data for a in x), *buffers_at)
        return out if out[1:] else out[0]

    if lanes > 1:
        origin = replace(origin, lanes=lanes, errno=None)
        return Function(apply, origin, layouts=["contiguous", "shuffled"], allocates=False)
    return Function(
        apply,
        origin,
        layouts=["contiguous"],
        allocates=False,
        statuses=statuses if records_status else None,
    )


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
