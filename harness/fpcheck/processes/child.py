"""A child process that answers its parent's questions, and may die or hang at any of them.

A worker (`workers/process.py`) and a guest (`targets/remote.py`) are both such children. A guest
may be another Python, so this package imports nothing but the standard library.
"""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fpcheck.exceptions import (
    DeviceFault,
    FpcheckError,
    OutOfMemory,
    TargetError,
    TargetKilled,
    UsageError,
)
from fpcheck.processes import system
from fpcheck.storage import cache_folder

_POLL_SECONDS = 0.1
_DYING_SECONDS = 30.0  # How long a child whose connection has ended is given to exit.
_CONNECTION_CLOSED = 113  # The exit status of a child whose target closed its file descriptors.
# Packages are lent one by one, since our folders on the child's path would show it all the others.
_LAUNCHER = """
import sys
if sys.version_info < (3, 11):
    sys.exit("fpcheck needs Python 3.11 or later, and this is " + sys.version.split()[0])
own_path = sys.path[:] = [entry for entry in sys.path if entry]
import importlib.machinery, importlib.util, json
path, lent, module, arguments = json.loads(sys.argv[1])
sys.path[:] = path or own_path
for name, folder in lent.items():
    if name == "fpcheck" or not importlib.util.find_spec(name):
        spec = importlib.machinery.PathFinder.find_spec(name, [folder])
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
importlib.import_module("fpcheck.processes.child").serve(module, arguments)
"""


class Child:
    """The parent's end of one child process."""

    def __init__(
        self,
        module: str,
        shared: Sequence[int],
        *arguments: Any,
        environment: Mapping[str, str],
        folder: str | None = None,
        python: str | None = None,
        lend: Sequence[str] = (),
        own_group: bool = False,
    ) -> None:
        """Start a process that serves `module`, with these descriptors and arguments.

        Another `python` keeps its own path. It gets our fpcheck, and any package of `lend` that it
        lacks. A child in its `own_group` gets no Ctrl-C, and takes its children with it when it is
        stopped.
        """
        path = None if python else [*map(str, sys.path)]
        lent = {
            name: str(Path(sys.modules[name].__path__[0]).parent) for name in ("fpcheck", *lend)
        }
        settings = json.dumps([path, lent, module, [*shared, *arguments]])
        command = [python or sys.executable, "-c", _LAUNCHER, settings]
        variables = {**environment, "FPCHECK_CACHE": str(cache_folder())}
        self._process, self._connection = system.spawn(
            command, variables, folder, shared, own_group
        )
        self._own_group = own_group
        self._watchdog = (
            None if system.HAS_DEATH_SIGNAL else system.Watchdog(self._process.pid, own_group)
        )
        self.is_stopped = False

    def has_exited(self) -> bool:
        if self._process.poll() is None:
            return False
        self._dismiss_watchdog()
        return True

    def _dismiss_watchdog(self) -> None:
        if self._watchdog:
            self._watchdog.dismiss()

    def ask(self, question: bytes, while_waiting: Callable[[], None] | None = None) -> Any:
        """Return the child's answer, or raise it if it is an error. A death is raised too.

        `while_waiting` is called now and then. If it raises, the child is stopped.
        """
        try:
            self._connection.send_bytes(question)
            while while_waiting and not self._connection.poll(_POLL_SECONDS):
                if self.has_exited():
                    raise EOFError
                while_waiting()
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_DYING_SECONDS)
            raise _error_for_death(self.stop()) from None
        except BaseException:
            self.stop()  # Otherwise this question's answer would be taken for the next one's.
            raise
        if isinstance(answer, OutOfMemory | DeviceFault):
            self.stop()  # Otherwise the inputs that come next would be blamed too.
        if isinstance(answer, FpcheckError):
            raise answer
        return answer

    def stop(self) -> int:
        """Kill the child, and return its exit status. Any thread may call this at any time."""
        was_stopped, self.is_stopped = self.is_stopped, True
        if self._own_group and not was_stopped:
            system.kill_group(self._process.pid)
        self._process.kill()
        self._dismiss_watchdog()
        return self._process.wait()


def _error_for_death(status: int) -> FpcheckError:
    if status == _CONNECTION_CLOSED:
        return UsageError("the target closed file descriptors that it did not open")
    kind = TargetKilled if status in system.KILLED_FROM_OUTSIDE else TargetError
    return kind(system.describe_exit(status))


def serve(module: str, arguments: Sequence[Any]) -> None:
    """Answer the parent until it goes away. This is the child's main function.

    The module's `Server` is made from the arguments, and its `answer` is given each question.
    """
    connection = system.join_parent(*sys.argv[-2:])
    server = importlib.import_module(module).Server(*arguments)
    while True:
        try:
            question = connection.recv_bytes()
        except (EOFError, ConnectionError):
            return
        try:
            answer = server.answer(question)
        except FpcheckError as error:
            answer = error
        except MemoryError:
            answer = OutOfMemory("ran out of memory")
        with suppress(OSError, ValueError, AttributeError):  # A target may close or replace stdout.
            sys.stdout.flush()
        try:
            connection.send(answer)
        except OSError:
            os._exit(_CONNECTION_CLOSED)
