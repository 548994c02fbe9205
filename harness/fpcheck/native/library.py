"""The compiled kernels: their cached machine code, and calling it."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Callable, Mapping

import llvmlite.binding as llvm

from fpcheck.errors import HarnessError
from fpcheck.kernels.records import ENTRY_POINTS
from fpcheck.native.machine import processor, target_machine
from fpcheck.storage import CacheEntry, source_of


def device_code() -> bytes:
    """The GPU's kernels as PTX."""
    return _compiled("gpu", ())


def _host() -> tuple[str, ...]:
    return *processor(), llvm.get_process_triple()


def _compiled(device: str, machine: tuple[str, ...]) -> bytes:
    entry = CacheEntry(f"kernels-{device}", [*source_of("kernels", "native"), *machine])
    if (code := entry.read()) is not None:
        return code
    # Numba would optimise each function again at every level of the call tree, so that is turned
    # off and the builder does it once. The user's own settings for Numba do not apply.
    environment = {name: text for name, text in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-P", "-m", "fpcheck.native.build", device]
    build = subprocess.run(command, env=environment | {"NUMBA_OPT": "0"}, capture_output=True)
    if build.returncode:
        raise HarnessError(f"could not compile the kernels:\n{build.stderr.decode()}")
    entry.write(build.stdout)
    return build.stdout


class Kernels:
    """Loaded machine code. `kernels.entry_points` documents each function."""

    def __init__(self, code: bytes) -> None:
        self._code = code
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self._functions: dict[str, Callable[..., None]] = {
            name: ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * arguments)(
                self._engine.get_function_address(name)
            )
            for name, arguments in ENTRY_POINTS.items()
        }

    def __getitem__(self, name: str) -> Callable[..., None]:
        return self._functions[name]

    def __reduce__(self) -> tuple[Callable[..., "Kernels"], tuple[object, ...]]:
        # Workers are handed the code, so that they need not compile where no cache can be written.
        return load_kernels, ({_host(): self._code},)


_loaded: list[Kernels] = []


def load_kernels(offered: Mapping[tuple[str, ...], bytes] | None = None) -> Kernels:
    """This process's kernels. Code that is offered is used only if it is for this processor."""
    if not _loaded:
        _loaded.append(Kernels((offered or {}).get(_host()) or _compiled("cpu", _host())))
    return _loaded[0]
