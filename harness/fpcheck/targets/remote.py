"""The host's side of a guest, which runs a target that cannot share this process."""

import json
import math
import os
import pickle
import socket
import subprocess
import sys
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

import fpcheck
from fpcheck.errors import DeviceFault, FpcheckError, OutOfMemory, UsageError, death_of_child
from fpcheck.formats.format import Bits
from fpcheck.processes.lifetime import (
    DYING_SECONDS,
    THIS_PROCESS,
    child_environment,
    library_variables,
    shared_file,
)
from fpcheck.spec.target_name import TargetName
from fpcheck.storage import cache_folder
from fpcheck.targets.guest import SLOT_BYTES, SLOTS, shared_slots
from fpcheck.targets.memory import View
from fpcheck.targets.poison import POISON
from fpcheck.targets.runner import shape_of
from fpcheck.targets.target import Origin, Request, ScalarForm

_SWITCHES = "NPY_DISABLE_CPU_FEATURES", "NPY_ENABLE_CPU_FEATURES", "ATEN_CPU_CAPABILITY"
# It borrows single packages, since putting our folders on its path would show it all the others.
_LAUNCHER = """
import importlib.machinery, importlib.util, json, sys
settings = json.loads(sys.argv[1])
if sys.version_info < (3, 11):
    sys.exit("fpcheck needs Python 3.11 or later, and this is " + sys.version.split()[0])
sys.path[:] = settings["path"] or [entry for entry in sys.path if entry]
for name, folder in settings["lent"]:
    if name == "fpcheck" or not importlib.util.find_spec(name):
        spec = importlib.machinery.PathFinder.find_spec(name, [folder])
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
importlib.import_module("fpcheck.targets.guest").serve(*settings["serve"])
"""


class _Guest:
    def __init__(self, python: str | None, arrays: str, switches: dict[str, str] | None) -> None:
        """With no `switches`, those of our own environment hold."""
        self._python, self._environment = (
            python,
            child_environment(True) | library_variables([arrays]),
        )
        self._environment["FPCHECK_CACHE"] = str(cache_folder())
        if switches is not None:
            kept = {name: text for name, text in self._environment.items() if name not in _SWITCHES}
            self._environment = kept | switches
        # torch does not install NumPy, which carries the bits.
        self._lent = [fpcheck, *[np] * (arrays == "torch")]
        self._process: subprocess.Popen[bytes] | None = None
        self._memory = shared_file()
        self._memory.truncate(SLOTS * SLOT_BYTES)
        self.slots = shared_slots(self._memory.fileno())

    def _start(self) -> "subprocess.Popen[bytes]":
        ours, theirs = socket.socketpair()
        self._connection = Connection(ours.detach())
        descriptors = (theirs.fileno(), self._memory.fileno())
        settings = {
            "path": None if self._python else [*map(str, sys.path)],
            "lent": [
                (package.__name__, str(Path(package.__path__[0]).parent)) for package in self._lent
            ],
            "serve": [os.getpid(), *descriptors],
        }
        command = [self._python or sys.executable, "-c", _LAUNCHER, json.dumps(settings)]
        with theirs:
            try:
                return subprocess.Popen(
                    command,
                    pass_fds=descriptors,
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=2,
                )
            except OSError as error:
                raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None

    def ask(self, question: str, subject: Any, *details: Any) -> Any:
        self._process = self._process or self._start()
        try:
            self._connection.send_bytes(pickle.dumps((question, subject, *details)))
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            raise death_of_child(self.stop(patience=DYING_SECONDS)) from None
        except BaseException:  # Its answer would be taken for that to the next question.
            self.stop()
            raise
        if isinstance(answer, OutOfMemory | DeviceFault):
            self.stop()
        if isinstance(answer, FpcheckError):
            raise answer
        return answer

    def stop(self, patience: float = 0) -> int:
        """End the process, and return its exit status. The next question starts another."""
        process, self._process = self._process, None
        if not process:
            return 0
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(patience)
        process.kill()
        return process.wait()


@cache
def _paths(python: str | None, arrays: str) -> dict[str, dict[str, str]]:
    guest = _Guest(python, arrays, {})
    try:
        return dict(guest.ask("paths", arrays))
    finally:
        guest.stop()


def simd_paths(target: TargetName) -> list[str]:
    """Those of its array library that this CPU has."""
    return list(_paths(target.python, target.arrays))


class _Guests(threading.local):
    """Each thread has its own, since a guest answers one caller and dies with its thread."""

    def __init__(self) -> None:
        self.by_target: dict[TargetName, _Guest] = {}


_guests = _Guests()


def stop_guests() -> None:
    """End this thread's guests, so that its next check loads their targets afresh."""
    while _guests.by_target:
        _guests.by_target.popitem()[1].stop()


def needs_guest(target: TargetName) -> bool:
    """Whether a target must run in a process of its own, and this is not one.

    The loader gives a library the first one of each name that the process has loaded, and Python
    does the same with modules. So only a fresh process is sure to run the files that were named.
    """
    if target.python or target.dispatch:
        return True
    if THIS_PROCESS.has_one_target or target.kind in ("library", "callable"):
        return False
    return "/" in target.place or THIS_PROCESS.role != "caller"  # The caller's modules are its own.


def guest_for(target: TargetName) -> _Guest:
    if target not in _guests.by_target:
        _guests.by_target[target] = _new_guest(target)
    return _guests.by_target[target]


def _new_guest(target: TargetName) -> _Guest:
    if not target.dispatch:
        return _Guest(target.python, target.arrays, None)
    paths = _paths(target.python, target.arrays)
    if target.dispatch not in paths:
        raise UsageError(
            f"{target}: on this CPU {target.arrays} has no path {target.dispatch}; "
            f"choose from {', '.join(paths)}"
        )
    return _Guest(target.python, target.arrays, paths[target.dispatch])


class RemoteRunner:
    """Stands in for a `Runner`."""

    gpu = None

    def __init__(self, request: Request) -> None:
        self._guest, self._unsigned = guest_for(request.target), request.result.unsigned
        self._subject = pickle.dumps((uuid.uuid4().hex, request))  # So that it is loaded afresh.
        self.origin: Origin = self._guest.ask("origin", self._subject)
        if request.target.dispatch not in (None, self.origin.dispatch):
            raise UsageError(
                f"{request.target}: the library says that it runs {self.origin.dispatch}"
            )

    @property
    def input_memory(self) -> Any:
        """Bytes for each argument. One that is made there need not be copied."""
        return self._guest.slots

    def notes(self) -> list[str]:
        return list(self._guest.ask("notes", self._subject))

    def loaded_files(self) -> dict[str, str]:
        return dict(self._guest.ask("loaded_files", self._subject))

    def check_spelling(self, patterns: Sequence[int]) -> None:
        self._guest.ask("check_spelling", self._subject, patterns)

    def __call__(self, *arguments: Bits, poison: int = POISON, form: ScalarForm = "array") -> Bits:
        slots, views, shape = self._guest.slots, [], shape_of(arguments)
        for slot, argument in zip(slots, arguments, strict=False):
            view, content = View.of(argument)
            if not np.may_share_memory(slot, content):  # As one of `input_memory` does.
                slot[view.low : view.high] = content
            views.append(tuple(view))
        self._guest.ask("call", self._subject, views, poison, form)
        results: Bits = slots[-1].view(self._unsigned)[: math.prod(shape)].reshape(shape)
        return results
