"""A target in a process of its own: another Python's, or one that is held to a SIMD path."""

import json
import math
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Sequence
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

import fpcheck
from fpcheck.errors import FpcheckError, TargetError, UsageError, cause_of_death
from fpcheck.formats.format import Bits
from fpcheck.spec.target_name import TargetName
from fpcheck.targets.guest import SLOT_BYTES, SLOTS, shared_slots
from fpcheck.targets.memory import View
from fpcheck.targets.runner import shape_of
from fpcheck.targets.target import Origin, Request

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
        self._python, self._environment = python, dict(os.environ)
        if switches is not None:
            kept = {name: text for name, text in os.environ.items() if name not in _SWITCHES}
            self._environment = kept | switches
        # torch does not install NumPy, which carries the bits.
        self._lent = [fpcheck, *[np] * (arrays == "torch")]
        self._process: subprocess.Popen[bytes] | None = None
        in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        self._memory = tempfile.TemporaryFile(dir=in_memory)  # noqa: SIM115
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

    def ask(self, question: str, subject: Any, views: Sequence[tuple[Any, ...]] = ()) -> Any:
        self._process = self._process or self._start()
        try:
            self._connection.send_bytes(pickle.dumps((question, subject, views)))
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            raise TargetError(cause_of_death(self.stop())) from None
        except BaseException:  # Its answer would be taken for that to the next question.
            self._process.kill()
            self.stop()
            raise
        if isinstance(answer, FpcheckError):
            raise answer
        return answer

    def stop(self) -> int:
        process, self._process = self._process, None
        if not process:
            return 0
        self._connection.close()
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


@cache
def _guest(target: TargetName) -> _Guest:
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

    gpu = filler = None

    def __init__(self, request: Request) -> None:
        self._guest, self._unsigned = _guest(request.target), request.result.unsigned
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

    def departures(self) -> list[str]:
        return list(self._guest.ask("departures", self._subject))

    def __call__(self, *arguments: Bits) -> Bits:
        slots, views, shape = self._guest.slots, [], shape_of(arguments)
        for slot, argument in zip(slots, arguments, strict=False):
            view, content = View.of(argument)
            if not np.may_share_memory(slot, content):  # As one of `input_memory` does.
                slot[view.low : view.high] = content
            views.append(tuple(view))
        self._guest.ask("call", self._subject, views)
        results: Bits = slots[-1].view(self._unsigned)[: math.prod(shape)].reshape(shape)
        return results
