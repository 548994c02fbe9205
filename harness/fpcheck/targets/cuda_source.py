"""A device function from a user's .cu file, compiled by NVRTC with the user's flags."""

from contextlib import suppress
from typing import Any

import numpy as np

from fpcheck.exceptions import UsageError
from fpcheck.formats.format import FLOAT64, Format
from fpcheck.spec.user_code import local_path
from fpcheck.storage import checksum
from fpcheck.targets.gpu import current_gpu
from fpcheck.targets.nvrtc import Compiled, NvrtcError, compile_source
from fpcheck.targets.target import Function, Origin, Request

_INTEGERS = {8: ["char"], 16: ["short"], 32: ["int"], 64: ["long long", "long"]}
_TYPES = {
    "float64": "double",
    "float32": "float",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "bool": "bool",
    "complex64": "float2",  # These are cuComplex.h's types too.
    "complex128": "double2",
} | {
    f"{prefix}int{width}": f"{sign} {names[0]}"
    for prefix, sign in (("", "signed"), ("u", "unsigned"))
    for width, names in _INTEGERS.items()
}
_HEADERS = {"float16": "cuda_fp16.h", "bfloat16": "cuda_bf16.h"}
_THREADS = 256
_WRAPPER = """
#line 1 "fpcheck's wrapper"
template <class A, class B> struct fpcheck_same {{ enum {{ value = false }}; }};
template <class A> struct fpcheck_same<A, A> {{ enum {{ value = true }}; }};

extern "C" __global__ void fpcheck_apply({arrays}, long long count) {{
  long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  {body};
}}
"""
_STORE = """auto result = {call};
  static_assert({is_right_type}, "it must return {result}; see --to");
  out0[i] = result"""


def _wrapper(request: Request) -> str:
    inputs, outputs = request.signature.inputs, request.signature.outputs
    arrays = [f"const {_TYPES[fmt.name]} *x{k}" for k, fmt in enumerate(inputs)]
    arrays += [f"{_TYPES[fmt.name]} *out{k}" for k, fmt in enumerate(outputs)]
    free = (f"x{k}[i]" for k in range(len(inputs)))
    passed = [
        next(free) if isinstance(each, Format) else _constant(*each)
        for each in request.scalar_arguments
    ]
    passed += [f"out{k} + i" for k in range(request.c_returns, len(outputs))]
    body = f"{request.target.symbol}({', '.join(passed)})"
    if request.c_returns:
        tests = (f"fpcheck_same<decltype(result), {t}>::value" for t in _return_types(outputs[0]))
        result = _TYPES[outputs[0].name]
        body = _STORE.format(call=body, is_right_type=" || ".join(tests), result=result)
    return _WRAPPER.format(arrays=", ".join(arrays), body=body)


def _constant(fmt: Format, value: float) -> str:
    bits = FLOAT64.round(float(value))
    return f"({_TYPES[fmt.name]})__longlong_as_double((long long){bits:#x}ull)"


def compile_function(request: Request, architecture: str) -> Compiled:
    """Compile the function into a kernel that applies it to arrays. This needs no GPU."""
    target, formats = request.target, (request.source.name, request.result.name)
    if not {*formats} <= _TYPES.keys():
        raise UsageError(f"{target}: a CUDA function takes one of {', '.join(_TYPES)}")
    path = local_path(target.place)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"cannot load {target}: {error}") from None
    wrapper = _wrapper(request)
    flags = [f"--gpu-architecture={architecture}", f"-I{path.parent}", *target.nvrtc_flags]

    def compiled_after(*headers: str) -> Compiled:
        includes = [f"#include <{header}>" for header in headers]
        return compile_source("\n".join([*includes, "#line 1", text, wrapper]), path.name, flags)

    needed = [_HEADERS[name] for name in formats if name in _HEADERS]
    # A file for nvcc may rely on math.h without naming it, and one for NVRTC may have its own
    # INFINITY, which math.h would break. So each kind of file gets an attempt.
    with suppress(NvrtcError):
        return _loadable(compiled_after(*needed), request)
    try:
        return _loadable(compiled_after(*needed, "cmath"), request)
    except NvrtcError as error:
        raise UsageError(f"cannot compile {target}:\n{error}") from None


def _return_types(result: Format) -> list[str]:
    """Return the C++ types whose values are stored in the result's format with no rounding."""
    if not (result.is_integer or result.name == "bool"):
        return [_TYPES[result.name]]
    names = _INTEGERS[8 * result.dtype.itemsize]
    signed = [f"{sign}{name}" for sign in ("", "signed ", "unsigned ") for name in names]
    return [*signed, "bool"] if result.dtype.itemsize == 1 else signed


def _loadable(compiled: Compiled, request: Request) -> Compiled:
    if not compiled.cubin:
        raise UsageError(
            f"cannot load {request.target}: with these --nvrtc-flags NVRTC makes no machine code; "
            "leave out -dlto"
        )
    return compiled


def load(request: Request) -> Function:
    gpu = current_gpu()
    cubin, ptx = compile_function(request, gpu.architecture)
    gpu.kernel(cubin, "fpcheck_apply")  # A failure to load is not the fault of any input.

    def apply(*x: Any) -> Any:
        count = len(x[0])
        out = [gpu.xp.empty(count, fmt.dtype) for fmt in request.signature.outputs]
        groups = -(-count // _THREADS)
        gpu.launch(cubin, "fpcheck_apply", groups, _THREADS, *x, *out, np.int64(count))
        return out if out[1:] else out[0]

    flags = " ".join(request.target.nvrtc_flags)
    # The PTX changes with any header that matters and with NVRTC, so results that differ in those
    # are never merged or resumed as one.
    versions = {"cupy": gpu.xp.__version__, "ptx": checksum([ptx])}
    origin = Origin(f"{request.target.symbol} {flags}".strip(), versions)
    return Function(apply, origin, layouts=["contiguous"])
