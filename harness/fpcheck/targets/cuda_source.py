"""A device function from a user's .cu file, compiled by NVRTC with the user's flags."""

from typing import Any

import numpy as np

from fpcheck.errors import UsageError
from fpcheck.spec.user_code import local_path
from fpcheck.targets.gpu import current_gpu, require
from fpcheck.targets.target import Function, Origin, Request

_TYPES = {
    "float64": ("double", ""),
    "float32": ("float", ""),
    "float16": ("__half", "#include <cuda_fp16.h>"),
    "bfloat16": ("__nv_bfloat16", "#include <cuda_bf16.h>"),
    "bool": ("bool", ""),
} | {
    f"{prefix}int{width}": (f"{sign} {name}", "")
    for prefix, sign in (("", "signed"), ("u", "unsigned"))
    for width, name in ((8, "char"), (16, "short"), (32, "int"), (64, "long long"))
}
_THREADS = 256
_WRAPPER = """
#line 1 "fpcheck's wrapper"
extern "C" __global__ void fpcheck_apply(
    const {source} *x, const {source} *y, {result} *out, long long count) {{
  long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  static_assert(sizeof({call}) == sizeof(*out), "it must return {result}; see --to");
  if (i < count) out[i] = {call};
}}
"""


def compile_function(request: Request, architecture: str) -> tuple[bytes, str]:
    """A cubin, and the PTX that it came from. This needs no GPU."""
    target, nvrtc = request.target, require("cupy_backends.cuda.libs.nvrtc", "gpu")
    if not {request.source.name, request.result.name} <= _TYPES.keys():
        raise UsageError(f"{target}: a CUDA function takes one of {', '.join(_TYPES)}")
    (source, source_header), (result, result_header) = (
        _TYPES[fmt.name] for fmt in (request.source, request.result)
    )
    path = local_path(target.place)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"cannot load {target}: {error}") from None
    call = f"{target.symbol}({', '.join(('x[i]', 'y[i]')[: request.arguments])})"
    wrapper = _WRAPPER.format(source=source, result=result, call=call)
    whole = "\n".join([source_header, result_header, "#line 1", text, wrapper])
    # The first says only which GPU to compile for, and the others where headers are.
    flags = [f"--gpu-architecture={architecture}", f"-I{path.parent}", *_toolkit_headers()]
    program = nvrtc.createProgram(whole, path.name, [], [])
    try:
        nvrtc.compileProgram(program, [*flags, *target.nvrtc_flags])
        return nvrtc.getCUBIN(program), nvrtc.getPTX(program).decode()
    except nvrtc.NVRTCError:
        raise UsageError(f"cannot compile {target}:\n{nvrtc.getProgramLog(program)}") from None
    finally:
        nvrtc.destroyProgram(program)


def _toolkit_headers() -> list[str]:
    folder = require("cuda.pathfinder", "gpu").find_nvidia_header_directory("cudart")
    return [f"-I{folder}"] if folder else []


def load(request: Request) -> Function:
    gpu = current_gpu()
    kernel = gpu.load(compile_function(request, gpu.architecture)[0]).get_function("fpcheck_apply")

    def apply(*x: Any) -> Any:
        out = gpu.xp.empty(len(x[0]), request.result.dtype)
        kernel((-(-len(out) // _THREADS),), (_THREADS,), (x[0], x[-1], out, np.int64(len(out))))
        return out

    flags = " ".join(request.target.nvrtc_flags)
    return Function(
        apply, Origin(f"{request.target.symbol} {flags}".strip()), layouts=["contiguous"]
    )
