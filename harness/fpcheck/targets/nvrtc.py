"""NVRTC compiles CUDA C++ in this process, with no GPU. It is called through cuda.bindings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fpcheck.exceptions import UsageError
from fpcheck.targets.gpu import require

# NVRTC comes with no math.h, float.h or stdint.h, so these stand in for them.
STANDARD_HEADERS = Path(__file__).with_name("cuda_headers")
_FIRST_WITH_CACHE = 12, 9


class Compiled(NamedTuple):
    cubin: bytes
    ptx: str


class NvrtcError(UsageError):
    """The source or the flags were refused. The message is the compiler's log."""


def compile_source(source: str, name: str, flags: Sequence[str]) -> Compiled:
    """Compile a source with these flags, and the folders of the toolkit's and standard headers.

    Those folders come last, so a header in a folder that the caller names is found first.
    """
    nvrtc = require("cuda.bindings.nvrtc", "gpu")
    folders = [*_toolkit_headers(), STANDARD_HEADERS]
    options = [flag.encode() for flag in (*flags, *(f"-I{folder}" for folder in folders))]

    def checked(status: Any, *results: Any) -> Any:
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise NvrtcError(f"NVRTC failed with {status.name}")
        return results[0] if results else None

    # With a driver, NVRTC caches its output. That is the likely reason why, on a GPU,
    # --use_fast_math has given code that did not flush, just after a compilation without it.
    if tuple(nvrtc.nvrtcVersion()[1:]) >= _FIRST_WITH_CACHE:
        options.append(b"--no-cache")

    def output(kind: str) -> bytes:
        buffer = bytes(checked(*getattr(nvrtc, f"nvrtcGet{kind}Size")(program)))
        if buffer:
            checked(*getattr(nvrtc, f"nvrtcGet{kind}")(program, buffer))
        return buffer

    program = checked(*nvrtc.nvrtcCreateProgram(source.encode(), name.encode(), 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise NvrtcError(_text(output("ProgramLog")) or status.name)
        return Compiled(output("CUBIN"), _text(output("PTX")))
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _text(c_string: bytes) -> str:
    return c_string.rstrip(b"\0").decode(errors="replace")


def _toolkit_headers() -> list[str]:
    find = require("cuda.pathfinder", "gpu").find_nvidia_header_directory
    return [folder for folder in map(find, ("cudart", "cccl")) if folder]
