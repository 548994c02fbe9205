"""The compiled kernels and formulas: their cached machine code, and calling it."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cloudpickle
import llvmlite
import llvmlite.binding as llvm

from fpcheck.code_fingerprint import describe
from fpcheck.exceptions import HarnessError
from fpcheck.kernels.records import ENTRY_POINTS
from fpcheck.native.machine import processor, target_machine
from fpcheck.storage import CacheEntry, checksum, source_of


class CompileError(HarnessError):
    """The kernels or a formula did not compile. The message is the compiler's."""


def device_code() -> bytes:
    """The GPU's kernels as PTX."""
    return _compiled("gpu")


def formula_code(formula: Callable[..., Any], arguments: int, kind: str) -> bytes:
    """A formula's loop, exported as `formula`: PTX if its kind is `gpu`, or else an object file."""
    return _compiled(kind, (formula, arguments))


def _host() -> tuple[str, ...]:
    return *processor(), llvm.get_process_triple()


@cache
def _engine() -> str:
    """A checksum of the source and the compilers that all compiled code depends on."""
    return checksum([source_of("kernels", "native"), llvmlite.__version__, _numba_version()])


def _numba_version() -> bytes:
    """The file that states Numba's version. Importing Numba to ask would take a second."""
    spec = find_spec("numba")
    if spec is None or spec.origin is None:
        return b""
    try:
        return Path(spec.origin).with_name("_version.py").read_bytes()
    except OSError:
        return metadata.version("numba").encode()


def _compiled(kind: str, formula: Sequence[Any] = ()) -> bytes:
    """The code of the kernels, or of a formula if one is given, from the cache if it is there."""
    machine = () if kind == "gpu" else _host()
    name = "formula" if formula else "kernels"
    described = describe(formula)
    entry = CacheEntry(f"{name}-{kind}", [_engine(), *machine, *described]) if described else None
    if entry and (code := entry.read()) is not None:
        return code
    # Numba would optimise each function again at every level of the call tree, so that is turned
    # off and the builder does it once. The user's own settings for Numba do not apply.
    environment = {name: text for name, text in os.environ.items() if not name.startswith("NUMBA_")}
    build = subprocess.run(
        [sys.executable, "-P", "-m", "fpcheck.native.build", kind, *["formula"] * bool(formula)],
        input=cloudpickle.dumps(formula),
        env=environment | {"NUMBA_OPT": "0", "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        capture_output=True,
    )
    if build.returncode:
        raise CompileError(f"could not compile the {name}:\n{build.stderr.decode()}")
    if entry:
        entry.write(build.stdout)
    return bytes(build.stdout)


@cache
def linked(code: bytes) -> llvm.ExecutionEngine:
    """An engine that has loaded an object file, and gives the addresses of its functions."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


class Kernels:
    """Loaded machine code. `kernels.entry_points` documents each function."""

    def __init__(self, code: bytes) -> None:
        self._code = code
        self._functions: dict[str, Callable[..., None]] = {
            name: ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * arguments)(
                linked(code).get_function_address(name)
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
        _loaded.append(Kernels((offered or {}).get(_host()) or _compiled("cpu")))
    return _loaded[0]
