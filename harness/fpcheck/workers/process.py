"""The parent's end of a worker process, which it replaces whenever a call needs a fresh one."""

import io
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle

from fpcheck.exceptions import TargetError, TargetHung, UsageError
from fpcheck.options import DEFAULT_TIMEOUT
from fpcheck.processes import heartbeat, journal
from fpcheck.processes.child import Child
from fpcheck.processes.environment import child_environment, library_variables
from fpcheck.processes.system import shared_file
from fpcheck.spec.target_name import TargetName
from fpcheck.workers import bootstrap


@dataclass(frozen=True)
class WorkerGroup:
    """The targets that a call is for. Groups never share a process, so none disturbs another."""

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
        """Pickle mpmath's objects by name, since nothing could set the precision of a copy."""
        is_context = type(thing).__name__ == "MPContext"
        if is_context or callable(thing):
            mpmath = sys.modules.get("mpmath")
            name = "mp" if is_context else getattr(thing, "__name__", "")
            if isinstance(name, str) and name and getattr(mpmath, name, None) is thing:
                return getattr, (mpmath, name)
        return super().reducer_override(thing)


def pickled(thing: Any) -> bytes:
    """Pickle something for a worker, or raise UsageError if that cannot be done."""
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
        self._folder, self._preload = folder, preload
        self._start(for_users_code)

    def __del__(self) -> None:
        self._journal.close()

    def _start(self, for_users_code: bool) -> None:
        self._for_users_code = for_users_code
        self._group: WorkerGroup | None = None
        self._kept_token = None
        self._journal = shared_file()
        self._journal.write(journal.EMPTY)
        with shared_file() as heartbeat_file:
            heartbeat_file.write(bytes(heartbeat.SIZE))
            self._heartbeat = heartbeat.Heartbeat()
            self._heartbeat.attach(heartbeat_file.fileno())
            self._child = Child(
                bootstrap.__name__,
                [heartbeat_file.fileno(), self._journal.fileno()],
                *self._preload,
                environment=child_environment(for_users_code),
                folder=self._folder,
                own_group=True,
            )

    def kill(self) -> None:
        """Kill the worker and whatever its target has started. Any thread may call this."""
        self._child.stop()

    def call(
        self,
        group: WorkerGroup,
        variables: Mapping[str, str],
        function: Callable[..., Any],
        *arguments: Any,
    ) -> Any:
        """Return `function(*arguments)`, called in the worker with these environment variables."""
        is_used = self._group and (group.fresh or self._group.targets != group.targets)
        is_unfit = group.has_users_python and not self._for_users_code
        if is_used or is_unfit or self._child.has_exited():
            self.kill()
            self._journal.close()
            self._start(group.has_users_python)
        self._group = group
        self._heartbeat.reset()

        def raise_if_hung() -> None:
            if self._heartbeat.is_overdue(group.timeout):
                raise TargetHung(f"hung for over {group.timeout:g} s")

        variables = {**variables, **library_variables([target.arrays for target in group.targets])}
        has_one_target = len(group.targets) == 1
        question = pickle.dumps((variables, has_one_target)) + self._pickled(function, arguments)
        try:
            return self._child.ask(question, raise_if_hung)
        except TargetError as error:
            if error.position == heartbeat.NOWHERE:  # A worker that died or hung could not say.
                error.position = self._heartbeat.note.position
                error.side = self._heartbeat.note.side
                error.saved = journal.read_journal(self._journal.fileno())
            raise

    def _pickled(self, function: Callable[..., Any], arguments: Sequence[Any]) -> bytes:
        """Pickle a call, without the large argument that the worker has kept from the last one."""
        tokens = [getattr(argument, "token", None) for argument in arguments]
        sent = [
            bootstrap.KEPT if token and token == self._kept_token else argument
            for argument, token in zip(arguments, tokens, strict=True)
        ]
        call = pickled((function, sent))
        self._kept_token = next(filter(None, tokens), self._kept_token)
        return call
