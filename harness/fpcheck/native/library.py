"""The compiled kernels and formulas: their cached machine code, and calling it."""

import ctypes
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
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
from fpcheck.kernels.records import PARTS
from fpcheck.native.machine import processor, target_machine
from fpcheck.processes.system import folder_lock
from fpcheck.storage import CacheEntry, cache_folder, checksum, source_of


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
    """The code of some kernels, or of a formula if one is given, from the cache if it is there."""
    machine = () if kind == "gpu" else _host()
    name = "formula" if formula else "kernels"
    described = describe(formula)
    entry = CacheEntry(f"{name}-{kind}", [_engine(), *machine, *described]) if described else None
    if not entry:
        return _build(kind, formula)
    if (code := entry.read()) is None:
        # Processes that want the same kernels at once, as pytest's do, wait for the first.
        with nullcontext() if formula else _turn_to_compile(kind):
            if (code := entry.read()) is None:
                entry.write(code := _build(kind, formula))
    return code


def _turn_to_compile(kind: str) -> AbstractContextManager[None]:
    try:
        (folder := cache_folder() / "locks" / kind).mkdir(parents=True, exist_ok=True)
    except OSError:
        return nullcontext()
    return folder_lock(folder)


def _build(kind: str, formula: Sequence[Any]) -> bytes:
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
        name = "formula" if formula else "kernels"
        raise CompileError(f"could not compile the {name}:\n{build.stderr.decode()}")
    return bytes(build.stdout)


@cache
def linked(code: bytes) -> llvm.ExecutionEngine:
    """An engine that has loaded an object file, and gives the addresses of its functions."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


_PART_OF = {name: part for part, functions in PARTS.items() for name in functions}


class Kernels:
    """The CPU's machine code. `kernels.entry_points` documents each function.

    A part is compiled when one of its functions is first wanted, unless `prepare` has begun that.
    """

    def __init__(self) -> None:
        self._codes: dict[str, Future[bytes]] = {}  # By part.
        self._functions: dict[str, Callable[..., None]] = {}

    def prepare(self, parts: Iterable[str]) -> None:
        """Begin to load some parts. Each that is not cached is compiled by a process of its own."""
        for part in parts:
            if self._codes.setdefault(part, code := Future[bytes]()) is code:
                # An error elsewhere must be able to end the program without waiting for this.
                threading.Thread(target=self._load, args=(part, code), daemon=True).start()

    def _load(self, part: str, code: Future[bytes]) -> None:
        try:
            code.set_result(_compiled(part))
        except Exception as error:
            del self._codes[part]  # A later call may try again, as after Ctrl-C.
            code.set_exception(error)

    def accept(self, codes: Mapping[str, bytes]) -> None:
        for part, code in codes.items():
            if self._codes.setdefault(part, given := Future[bytes]()) is given:
                given.set_result(code)

    def codes(self) -> dict[str, bytes]:
        """The code of each part that has been asked for, once it is ready."""
        return {part: code.result() for part, code in [*self._codes.items()]}

    def __getitem__(self, name: str) -> Callable[..., None]:
        if name not in self._functions:
            part = _PART_OF[name]
            code = self._codes[part].result() if part in self._codes else _compiled(part)
            self.accept({part: code})
            prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * PARTS[part][name])
            self._functions[name] = prototype(linked(code).get_function_address(name))
        return self._functions[name]

    def __reduce__(self) -> tuple[Callable[..., "Kernels"], tuple[object, ...]]:
        # Workers are handed the code, so that they need not compile where no cache can be written.
        return load_kernels, ({_host(): self.codes()},)


_KERNELS = Kernels()


def load_kernels(offered: Mapping[tuple[str, ...], Mapping[str, bytes]] | None = None) -> Kernels:
    """This process's kernels. Code that is offered is used only if it is for this processor."""
    _KERNELS.accept((offered or {}).get(_host(), {}))
    return _KERNELS
