"""Executors run calls in this process or in local workers. `cluster` has the one for Dask."""

import queue
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

from fpcheck.exceptions import DeviceFault, FpcheckError, HarnessError, OutOfMemory, UsageError
from fpcheck.processes.system import usable_cores
from fpcheck.workers.bootstrap import perform
from fpcheck.workers.process import WorkerGroup, WorkerProcess

Answer = TypeVar("Answer")
# After a GPU fault or a failed allocation, any input would fail, so none can be blamed.
_CANNOT_GO_ON = (
    "the target {}, in this process. To go on after that, it must run in a worker: "
    "give a timeout, and a target that can be pickled"
)


class Executor(ABC):
    @abstractmethod
    def capacity(self, group: WorkerGroup) -> int:
        """Return how many calls may be under way at once."""

    @abstractmethod
    def submit(
        self, group: WorkerGroup, function: Callable[..., Answer], *arguments: Any
    ) -> Future[Answer]: ...

    def call(self, group: WorkerGroup, function: Callable[..., Answer], *arguments: Any) -> Answer:
        return self.submit(group, function, *arguments).result()

    def unused_gpus(self) -> str | None:
        """Return a sentence that names the GPUs which are left unused, if there are any."""
        return None

    def abandon(self) -> None:  # noqa: B027
        """Stop the calls that are under way."""

    def check_alive(self) -> None:  # noqa: B027
        """Raise if no call can ever finish. A caller that is waiting asks this now and then."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.abandon()


class InlineExecutor(Executor):
    """Runs calls in this process. That is quick, but a target's death or hang is the caller's."""

    def capacity(self, group: WorkerGroup) -> int:
        return 1

    def submit(
        self, group: WorkerGroup, function: Callable[..., Answer], *arguments: Any
    ) -> Future[Answer]:
        future: Future[Answer] = Future()
        try:
            future.set_result(perform(function, arguments))
        except (DeviceFault, OutOfMemory) as error:
            from fpcheck.targets.remote import needs_guest

            in_guest = all(map(needs_guest, group.targets))
            future.set_exception(error if in_guest else HarnessError(_CANNOT_GO_ON.format(error)))
        except FpcheckError as error:
            future.set_exception(error)
        return future

    def __exit__(self, *_: object) -> None:
        from fpcheck.targets.remote import stop_guests

        stop_guests()


class _Gpus(NamedTuple):
    usable: list[str]
    passed_over: str | None


def _survey_gpus() -> _Gpus:
    from fpcheck.targets.gpu import passed_over_gpus, visible_gpus

    return _Gpus(visible_gpus(), passed_over_gpus())


class LocalExecutor(Executor):
    """Runs calls in up to `size` worker processes, each with a thread that waits for it."""

    def __init__(
        self,
        size: int | None = None,
        started: int = 1,
        preload: Sequence[str] = (),
        for_users_code: bool = False,
    ) -> None:
        """`started` workers start at once, so that their imports overlap with the caller's.

        They are ready for a Python function of the user's only with `for_users_code`.
        """
        self._size = size or usable_cores()
        self._threads = ThreadPoolExecutor(self._size)
        self._workers = {
            slot: WorkerProcess(None, preload, for_users_code)
            for slot in range(min(started, self._size))
        }
        self._running: set[Future[Any]] = set()
        # The lowest free slot is always taken, so slot i can have GPU i to itself.
        self._free: queue.PriorityQueue[int] = queue.PriorityQueue()
        for slot in range(self._size):
            self._free.put(slot)

    @cached_property
    def _gpus(self) -> _Gpus:
        from fpcheck.targets.gpu import driver_problem

        if problem := driver_problem():
            raise UsageError(problem)
        return self.call(WorkerGroup(()), _survey_gpus)

    def unused_gpus(self) -> str | None:
        return self._gpus.passed_over

    def capacity(self, group: WorkerGroup) -> int:
        return min(self._size, len(self._gpus.usable)) if group.on_gpu else self._size

    def submit(
        self, group: WorkerGroup, function: Callable[..., Answer], *arguments: Any
    ) -> Future[Answer]:
        gpus = self._gpus.usable if group.on_gpu else []
        future = self._threads.submit(self._run, group, gpus, function, arguments)
        self._running = {other for other in self._running if not other.done()} | {future}
        return future

    def _run(
        self,
        group: WorkerGroup,
        gpus: list[str],
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
    ) -> Any:
        slot = self._free.get()
        try:
            if slot not in self._workers:
                self._workers[slot] = WorkerProcess(for_users_code=group.has_users_python)
            variables = {"CUDA_VISIBLE_DEVICES": gpus[slot]} if gpus else {}
            return self._workers[slot].call(group, variables, function, *arguments)
        finally:
            self._free.put(slot)

    def abandon(self) -> None:
        # A thread may be just about to start its worker, so go on until every call has ended.
        while any(not (future.cancel() or future.done()) for future in self._running):
            self._kill_workers()
            wait(self._running, timeout=0.05)

    def __exit__(self, *_: object) -> None:
        self.abandon()
        self._kill_workers()
        self._threads.shutdown()

    def _kill_workers(self) -> None:
        for worker in list(self._workers.values()):
            worker.kill()
