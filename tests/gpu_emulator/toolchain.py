"""The host's C compiler builds the emulated machine and each translated module, into a cache."""

import ctypes
import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from gpu_emulator import settings

_C_FOLDER = settings.PACKAGE / "c"
_FLAGS = [
    *("-O1", "-march=native", "-shared", "-fPIC", f"-I{_C_FOLDER}"),
    # Integers wrap, memory has no type, and each float operation rounds as it is written.
    *("-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno"),
    # Some distributions turn on checks that forbid a jump to another stack.
    *("-U_FORTIFY_SOURCE", "-fcf-protection=none"),
]


class CompileError(Exception):
    """The C compiler is missing, or it refused the code."""


@cache
def machine_library() -> ctypes.CDLL:
    """It goes by the driver's name, so that once it is loaded a search for the driver finds it."""

    def source() -> str:
        return '#include "memory.c"\n#include "threads.c"\n'

    return ctypes.CDLL(str(_built("machine", source, "-Wl,-soname,libcuda.so.1")))


def module_library(ptx: str) -> ctypes.CDLL:
    def source() -> str:
        from gpu_emulator.translate import translate  # Most processes find everything cached.

        return translate(ptx)

    name = hashlib.sha256(ptx.encode()).hexdigest()[:32]
    return ctypes.CDLL(str(_built(name, source, machine_library()._name)))


@cache
def _folder() -> Path:
    """Each version of the emulator has its own folder, for each kind of processor."""
    digest = hashlib.sha256()
    for path in sorted([*settings.PACKAGE.rglob("*.py"), *_C_FOLDER.iterdir()]):
        digest.update(path.read_bytes())
    features = re.search(r"^(flags|Features).*", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    digest.update(features[0].encode() if features else b"")
    return settings.cache_folder() / digest.hexdigest()[:16]


def _built(name: str, source: Callable[[], str], link_option: str) -> Path:
    """The C stays beside the library, for reading. Other processes may be building it too."""
    library = _folder() / f"{name}.so"
    if library.exists():
        return library
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        c_file, output = Path(scratch, "code.c"), Path(scratch, "code.so")
        c_file.write_text(source())
        command = [os.environ.get("CC", "cc"), *_FLAGS, c_file, link_option, "-lm", "-o", output]
        try:
            done = subprocess.run(command, capture_output=True, text=True)
        except OSError as error:
            raise CompileError(f"the GPU emulator needs a C compiler: {error}") from None
        c_file.replace(library.with_suffix(".c"))
        if done.returncode:
            raise CompileError(
                f"{library.with_suffix('.c')} does not compile:\n{done.stderr[:2000]}"
            )
        output.replace(library)
    return library
