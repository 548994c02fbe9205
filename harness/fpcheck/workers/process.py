"""The parent's side of one worker process, which may die or hang at any call."""

import io
import json
import mmap
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from fpcheck.errors import (
    DeviceFault,
    FpcheckError,
    OutOfMemory,
    TargetError,
    TargetHung,
    UsageError,
    death_of_child,
)
from fpcheck.processes import journal
from fpcheck.processes.heartbeat import SIZE, Heartbeat
from fpcheck.processes.lifetime import (
    DYING_SECONDS,
    child_environment,
    library_variables,
    shared_file,
)
from fpcheck.spec.target_name import TargetName
from fpcheck.storage import cache_folder
from fpcheck.workers.bootstrap import KEPT

# fpcheck itself may be found only through the parent's path.
_LAUNCHER = """
import json, sys
sys.path[:], arguments = json.loads(sys.argv[1])
from fpcheck.workers.bootstrap import serve
serve(*arguments)
"""
DEFAULT_TIMEOUT = 120.0
_POLL = 0.1


@dataclass(frozen=True)
class WorkerGroup:
    """Whose work a call is. Lanes never share a process, so no target can disturb another."""

    targets: tuple[TargetName, ...]
    timeout: float = DEFAULT_TIMEOUT
    fresh: bool = False  # Whether the call must be its process's first.

    @property
    def on_gpu(self) -> bool:
        return any(target.on_gpu for target in self.targets)

    @property
    def has_users_python(self) -> bool:
        return any(target.kind in ("python", "callable") for target in self.targets)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        """By name, or an op would get a copy of mpmath whose precision nothing can set."""
        if callable(thing) or type(thing).__name__ == "MPContext":
            mpmath = sys.modules.get("mpmath")
            name = "mp" if type(thing).__name__ == "MPContext" else getattr(thing, "__name__", "")
            if isinstance(name, str) and name and getattr(mpmath, name, None) is thing:
                return getattr, (mpmath, name)
        return super().reducer_override(thing)


def pickled(thing: Any) -> bytes:
    message = io.BytesIO()
    try:
        _Pickler(message).dump(thing)
    except Exception as error:
        raise UsageError(
            f"the op or the target cannot be sent to a worker process ({error}); "
            "with workers=1 it runs in this one"
        ) from error
    return message.getvalue()


class WorkerProcess:
    def __init__(
        self, folder: str | None = None, preload: Sequence[str] = (), for_users_code: bool = False
    ) -> None:
        self._folder, self._preload, self._for_users_code = folder, preload, for_users_code
        self._start()

    def __del__(self) -> None:
        self._journal.close()

    def _start(self) -> None:
        self._group: WorkerGroup | None = None
        self._token = None
        ours, theirs = socket.socketpair()
        self._journal = shared_file()
        self._journal.write(journal.EMPTY)
        with theirs, shared_file() as memory:
            memory.write(bytes(SIZE))
            self._heartbeat = Heartbeat(mmap.mmap(memory.fileno(), SIZE))
            descriptors = theirs.fileno(), memory.fileno(), self._journal.fileno()
            arguments = [[*map(str, sys.path)], [os.getpid(), *descriptors, self._preload]]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _LAUNCHER, json.dumps(arguments)],
                pass_fds=descriptors,
                env=child_environment(self._for_users_code)
                | {"FPCHECK_CACHE": str(cache_folder())},
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=2,  # A target may print, and standard output is for results.
                process_group=0,  # The parent alone decides what Ctrl-C means.
            )
        self._connection, self._alive = Connection(ours.detach()), True

    def kill(self) -> None:
        """With whatever the target has started. Any thread may call this."""
        process, was_alive = self._process, self._alive
        self._alive = False
        if was_alive:  # Even if it has died by now, since its children may not have.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def call(
        self,
        group: WorkerGroup,
        variables: Mapping[str, str],
        function: Callable[..., Any],
        *arguments: Any,
    ) -> Any:
        """`variables` are added to the worker's environment."""
        is_used = self._group and (group.fresh or self._group.targets != group.targets)
        is_unfit = group.has_users_python and not self._for_users_code
        if is_used or is_unfit or self._process.poll() is not None:
            self._for_users_code = group.has_users_python
            self.kill()
            self._journal.close()
            self._start()
        self._group = group
        self._heartbeat.reset()
        message = self._message(group, variables, function, arguments)
        try:
            self._connection.send_bytes(message)
            while not self._connection.poll(_POLL):
                if self._process.poll() is not None:
                    raise EOFError
                if self._heartbeat.overdue(group.timeout):
                    raise self._lost(TargetHung(f"hung for over {group.timeout:g} s"))
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(DYING_SECONDS)
            self.kill()
            raise self._lost(death_of_child(self._process.returncode)) from None
        if isinstance(answer, OutOfMemory | DeviceFault):
            self.kill()  # Or the inputs that come next would be blamed too.
        if isinstance(answer, FpcheckError):
            raise answer
        return answer

    def _message(
        self,
        group: WorkerGroup,
        variables: Mapping[str, str],
        function: Any,
        arguments: tuple[Any, ...],
    ) -> bytes:
        tokens = [getattr(argument, "token", None) for argument in arguments]
        sent = [
            KEPT if t and t == self._token else a for a, t in zip(arguments, tokens, strict=True)
        ]
        variables = {**variables, **library_variables([target.arrays for target in group.targets])}
        message = pickle.dumps((variables, len(group.targets) == 1)) + pickled((function, sent))
        self._token = next(filter(None, tokens), self._token)
        return message

    def _lost(self, error: FpcheckError) -> FpcheckError:
        self.kill()
        if isinstance(error, TargetError):
            error.position, error.side = self._heartbeat.position, self._heartbeat.side
            error.saved = journal.read_journal(self._journal.fileno())
        return error
