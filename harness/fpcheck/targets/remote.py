"""The parent's end of a guest, which runs a target that cannot share this process."""

import math
import pickle
import sys
import threading
import uuid
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from fpcheck.exceptions import UsageError
from fpcheck.formats.format import Bits
from fpcheck.processes.child import Child
from fpcheck.processes.environment import THIS_PROCESS, child_environment, library_variables
from fpcheck.processes.system import shared_file
from fpcheck.spec.target_name import TargetName
from fpcheck.targets import guest
from fpcheck.targets.memory import View
from fpcheck.targets.poison import POISON
from fpcheck.targets.runner import shape_of
from fpcheck.targets.target import Origin, Request, ScalarForm

_SIMD_VARIABLES = "NPY_DISABLE_CPU_FEATURES", "NPY_ENABLE_CPU_FEATURES", "ATEN_CPU_CAPABILITY"


class _Guest:
    """A guest process starts at the first question, and again at the first after it has ended."""

    def __init__(self, python: str | None, arrays: str, simd: dict[str, str] | None) -> None:
        """The variables in `simd` select a SIMD path. If it is None, this process's own do."""
        self._python = python
        self._environment = child_environment(for_users_code=True) | library_variables([arrays])
        if simd is not None:
            for name in _SIMD_VARIABLES:
                self._environment.pop(name, None)
            self._environment |= simd
        self._lend = ["numpy"] if arrays == "torch" else []  # torch does not install NumPy.
        self._child: Child | None = None
        self._slots_file = shared_file()
        self._slots_file.truncate(guest.SLOTS * guest.SLOT_BYTES)
        self.slots = guest.shared_slots(self._slots_file.fileno())

    def ask(self, *question: Any) -> Any:
        """Return what `guest.Server.answer` gives for a question."""
        if not self._child or self._child.is_stopped:
            try:
                # It stays in our process group, so what it starts is killed with a worker.
                self._child = Child(
                    guest.__name__,
                    [self._slots_file.fileno()],
                    environment=self._environment,
                    python=self._python,
                    lend=self._lend,
                )
            except OSError as error:
                python = self._python or sys.executable
                raise UsageError(f"cannot run {python}: {error.strerror}") from None
        return self._child.ask(pickle.dumps(question))

    def stop(self) -> None:
        if self._child:
            self._child.stop()
            self._child = None


class _Guests(threading.local):
    """Each thread has its own guests, since a guest answers one caller and dies with its thread."""

    def __init__(self) -> None:
        self.by_target: dict[TargetName, _Guest] = {}


_guests = _Guests()


def needs_guest(target: TargetName) -> bool:
    """Say whether a target must run in a process of its own, and this is not one.

    The loader gives a library the first one of each name that the process has loaded, and Python
    does the same with modules. So only a fresh process is sure to run the files that were named.
    """
    if target.python or target.dispatch:
        return True
    if THIS_PROCESS.has_one_target or target.kind in ("library", "callable"):
        return False
    # In the API, `module:function` means the module that the caller has imported.
    return "/" in target.place or target.is_c or THIS_PROCESS.role != "caller"


def guest_for(target: TargetName) -> _Guest:
    """Return this thread's guest for a target."""
    if target not in _guests.by_target:
        simd = None
        if target.dispatch:
            paths = _paths(target.python, target.arrays)
            if target.dispatch not in paths:
                raise UsageError(
                    f"{target}: on this CPU {target.arrays} has no path {target.dispatch}; "
                    f"choose from {', '.join(paths)}"
                )
            simd = paths[target.dispatch]
        _guests.by_target[target] = _Guest(target.python, target.arrays, simd)
    return _guests.by_target[target]


def stop_guests() -> None:
    """End this thread's guests, so that its next check loads their targets afresh."""
    while _guests.by_target:
        _, running = _guests.by_target.popitem()
        running.stop()


def simd_paths(target: TargetName) -> list[str]:
    """Return the SIMD paths that a target's array library has on this CPU."""
    return list(_paths(target.python, target.arrays))


@cache
def _paths(python: str | None, arrays: str) -> dict[str, dict[str, str]]:
    unrestricted = _Guest(python, arrays, simd={})
    try:
        return dict(unrestricted.ask("paths", arrays))
    finally:
        unrestricted.stop()


class RemoteRunner:
    """A remote runner has the methods of a `Runner`, and passes each call to one in a guest."""

    gpu = None

    def __init__(self, request: Request) -> None:
        self._guest = guest_for(request.target)
        self._carriers = [fmt.carrier for fmt in request.signature.outputs]
        # The guest keeps a runner for each of these, so the random part makes it load a new one.
        self._request = pickle.dumps((uuid.uuid4().hex, request))
        self.input_memory = self._guest.slots  # An argument that is made there is not copied.
        self.origin: Origin = self._guest.ask("origin", self._request)
        if request.target.dispatch not in (None, self.origin.dispatch):
            raise UsageError(
                f"{request.target}: the library says that it runs {self.origin.dispatch}"
            )

    def notes(self) -> list[str]:
        return list(self._guest.ask("notes", self._request))

    def take_status(self, count: int) -> Any:
        return self._guest.ask("take_status", self._request, count)

    def loaded_files(self) -> dict[str, str]:
        return dict(self._guest.ask("loaded_files", self._request))

    def check_spelling(self, patterns: Sequence[int]) -> None:
        self._guest.ask("check_spelling", self._request, patterns)

    def __call__(self, *arguments: Bits, poison: int = POISON, form: ScalarForm = "array") -> Any:
        slots, shape = self._guest.slots, shape_of(arguments)
        views = []
        for slot, argument in zip(slots, arguments, strict=False):
            view, content = View.of(argument)
            if not np.may_share_memory(slot, content):
                slot[view.low : view.high] = content
            views.append(tuple(view))
        self._guest.ask("call", self._request, views, poison, form)
        found = [
            slots[-place].view(carrier)[: math.prod(shape)].reshape(shape)
            for place, carrier in enumerate(self._carriers, start=1)
        ]
        return found[0] if len(found) == 1 else tuple(found)
