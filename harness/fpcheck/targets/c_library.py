"""Scalar C functions: the system's libm, or a symbol of a shared library."""

import ctypes
import os
import platform
import sys
from pathlib import Path
from typing import Any

import numpy as np

from fpcheck.errors import UsageError
from fpcheck.formats.format import BOOL, FLOAT32, FLOAT64
from fpcheck.kernels.records import BLOCK
from fpcheck.native.library import load_kernels
from fpcheck.native.machine import cpu_features
from fpcheck.spec.user_code import local_path
from fpcheck.storage import checksum
from fpcheck.targets.target import Function, Origin, Request

SYSTEM_LIBM = "libm.dylib" if sys.platform == "darwin" else "libm.so.6"
# glibc's `gamma` is lgamma, and `abs` is for integers. The predicates are macros in C.
_C_NAMES = {"gamma": "tgamma", "abs": "fabs", "isfinite": "finite", "signbit": "__signbit"}


_builds: dict[Path, list[str]] = {}


class _SymbolInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_char_p) for name in ("file", "base", "name", "address")]


def load_libm(request: Request) -> Function:
    name = _C_NAMES.get(request.op_names[0], request.op_names[0])
    symbol = name + "f" * (request.source == FLOAT32)
    function = getattr(ctypes.CDLL(SYSTEM_LIBM), symbol, None)
    if function is None or not _has_c_types(request):
        raise request.unavailable()
    library, version = platform.libc_ver()
    if library != "glibc":
        return _wrap(request, function, Origin(symbol, {library or "libm": version}))
    # glibc's scalar functions choose their code by these features alone.
    features = cpu_features(r"sse4\.1|avx2?|fma4?")
    return _wrap(
        request, function, Origin(symbol, {library: version}, "glibc", cpu_features=features)
    )


def load_shared_library(request: Request) -> Function:
    target, path = request.target, local_path(request.target.place)
    if not _has_c_types(request):
        raise UsageError(f"{target}: a C function must map float32 or float64 to the same type")
    try:
        # Without deep binding, the library's calls to its own expf would go to the system's.
        library = ctypes.CDLL(_name_of_build(path), os.RTLD_LOCAL | getattr(os, "RTLD_DEEPBIND", 0))
    except OSError as error:
        raise UsageError(f"cannot load {target}: {error}") from None
    function = getattr(library, target.symbol, None)
    home = function and _file_that_defines(function)
    if not home or not home.samefile(path):
        elsewhere = f"; that name belongs to {home}" if home else ""
        raise UsageError(
            f"cannot load {target}: the file does not export {target.symbol}{elsewhere}. "
            'The function must not be static, and in C++ it needs extern "C"'
        )
    return _wrap(request, function, Origin(target.symbol))


def _name_of_build(path: Path) -> str:
    """The loader never reads a name twice, so each build of a file gets another spelling of it."""
    builds = _builds.setdefault(path, [])
    if (build := checksum(path.read_bytes())) not in builds[-1:]:
        builds.append(build)
    return f"{path.parent}/{'./' * (len(builds) - 1)}{path.name}"


def _file_that_defines(function: Any) -> Path:
    info = _SymbolInfo()
    ctypes.CDLL(None).dladdr(function, ctypes.byref(info))
    return Path(os.fsdecode(info.file))


def _has_c_types(request: Request) -> bool:
    return request.source in (FLOAT32, FLOAT64) and request.result.name in (
        request.source.name,
        "bool",
    )


def _wrap(request: Request, function: Any, origin: Origin) -> Function:
    address = ctypes.cast(function, ctypes.c_void_p).value
    signature = (request.source == FLOAT64) | (request.result == BOOL) << 1
    out = np.empty(BLOCK, request.result.dtype)
    out_address = out.ctypes.data

    def apply(x: Any) -> Any:
        load_kernels()["call_scalar_function"](
            address, signature, x.ctypes.data, out_address, len(x)
        )
        return out[: len(x)]

    return Function(apply, origin)
