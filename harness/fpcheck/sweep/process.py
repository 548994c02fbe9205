"""The parent's side of one worker process, which may die or hang at any call."""

import io
import json
import mmap
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from fpcheck.errors import FpcheckError, TargetError, TargetHung, UsageError, cause_of_death
from fpcheck.spec.target_name import TargetName
from fpcheck.sweep.bootstrap import KEPT
from fpcheck.sweep.heartbeat import SIZE, Heartbeat

ENVIRONMENT = {
    # There is a worker for each core already. The last is XLA's.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "PJRT_NPROC": "1",
    # Otherwise glibc returns each freed temporary to the system, and page faults cost 4x the op.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}
DEFAULT_TIMEOUT = 120.0
_POLL = 0.1


@dataclass(frozen=True)
class Lane:
    """Whose work a call is. Lanes never share a process, so no target can disturb another."""

    targets: tuple[TargetName, ...]
    timeout: float = DEFAULT_TIMEOUT

    @property
    def on_gpu(self) -> bool:
        return any(target.on_gpu for target in self.targets)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        """By name, or an op would get a copy of mpmath whose precision nothing can set."""
        if callable(thing) or type(thing).__name__ == "MPContext":
            mpmath = sys.modules.get("mpmath")
            name = "mp" if type(thing).__name__ == "MPContext" else getattr(thing, "__name__", "")
            if isinstance(name, str) and name and getattr(mpmath, name, None) is thing:
                return getattr, (mpmath, name)
        return super().reducer_override(thing)


class WorkerProcess:
    def __init__(self, folder: str | None = None, preload: Sequence[str] = ()) -> None:
        self._folder, self._preload = folder, preload
        self._start()

    def _start(self) -> None:
        self._lane: Lane | None = None
        self._token = None
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile(buffering=0) as memory:
            memory.write(bytes(SIZE))
            self._heartbeat = Heartbeat(mmap.mmap(memory.fileno(), SIZE))
            descriptors = theirs.fileno(), memory.fileno()
            arguments = json.dumps(
                [os.getpid(), *descriptors, [*map(str, sys.path)], self._preload]
            )
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "fpcheck.sweep.bootstrap", arguments],
                pass_fds=descriptors,
                env=os.environ | ENVIRONMENT,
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
        lane: Lane,
        variables: Mapping[str, str],
        function: Callable[..., Any],
        *arguments: Any,
    ) -> Any:
        """`variables` are added to the worker's environment."""
        if self._process.poll() is not None or (self._lane and self._lane.targets != lane.targets):
            self.kill()
            self._start()
        self._lane = lane
        self._heartbeat.reset()
        message = self._message(variables, function, arguments)
        try:
            self._connection.send_bytes(message)
            while not self._connection.poll(_POLL):
                if self._process.poll() is not None:
                    raise EOFError
                if self._heartbeat.overdue(lane.timeout):
                    raise self._lost(TargetHung(f"hung for over {lane.timeout:g} s"))
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            raise self._lost(TargetError(cause_of_death(self._process.wait()))) from None
        if isinstance(answer, FpcheckError):
            if lane.on_gpu and isinstance(answer, TargetError):
                self.kill()  # After a fault, a GPU's context is unusable.
            raise answer
        return answer

    def _message(
        self, variables: Mapping[str, str], function: Any, arguments: tuple[Any, ...]
    ) -> bytes:
        tokens = [getattr(argument, "token", None) for argument in arguments]
        sent = [
            KEPT if t and t == self._token else a for a, t in zip(arguments, tokens, strict=True)
        ]
        message = io.BytesIO()
        try:
            _Pickler(message).dump((variables, function, sent))
        except Exception as error:
            raise UsageError(
                f"the op or the target cannot be sent to a worker process ({error}); "
                "with workers=1 it runs in this one"
            ) from error
        self._token = next(filter(None, tokens), self._token)
        return message.getvalue()

    def _lost(self, error: TargetError) -> TargetError:
        self.kill()
        error.position = self._heartbeat.position
        return error
