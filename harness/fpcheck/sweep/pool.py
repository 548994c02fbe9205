"""Local worker processes."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TYPE_CHECKING, Any, Self, TypeVar

import loky
from loky.process_executor import BrokenProcessPool

from fpcheck.errors import TargetError
from fpcheck.sweep import bootstrap

if TYPE_CHECKING:
    from fpcheck.sweep.job import Job
    from fpcheck.sweep.shards import Task
    from fpcheck.sweep.summary import Summary

Answer = TypeVar("Answer")


def usable_cores() -> int:
    """Heeds the affinity mask and a container's quota."""
    return int(loky.cpu_count())


class Worker:
    """One process, in an executor of its own so that its death leaves the others be."""

    def __init__(self) -> None:
        self._executor = loky.ProcessPoolExecutor(
            1,
            initializer=bootstrap.prepare_worker,
            initargs=(os.getpid(),),
            env=bootstrap.ENVIRONMENT,
        )
        self._executor.submit(int)  # Starts the process now.
        self.job: Job | None = None

    def submit(self, function: Callable[..., Answer], *arguments: Any) -> Future[Answer]:
        future: Future[Answer] = self._executor.submit(function, *arguments)
        return future

    def stop(self) -> None:
        self._executor.shutdown(kill_workers=True)


class Pool:
    """Workers for one target at a time, so that no target can disturb another."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._workers = [Worker()]
        self._target: object = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _stop(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def grow(self, count: int, target: object = None) -> list[Worker]:
        if self._target not in (None, target):
            self._stop()
        self._target = target
        self._workers += [Worker() for _ in range(min(count, self.size) - len(self._workers))]
        return self._workers[:count]

    def call(self, target: object, function: Callable[..., Answer], *arguments: Any) -> Answer:
        return self._answer(self.grow(1, target)[0].submit(function, *arguments))

    def sweep(self, job: "Job", tasks: Iterable["Task"]) -> Iterator["Summary"]:
        """Each task's summary, in order of completion."""
        from fpcheck.sweep.worker import sweep

        waiting = deque(tasks)
        running: dict[Future[Summary], Worker] = {}
        # Two tasks each, so that a worker never waits for the parent.
        idle = 2 * self.grow(len(waiting), job.request.target)
        while waiting or running:
            while waiting and idle:
                worker = idle.pop()
                news, worker.job = None if worker.job is job else job, job
                running[worker.submit(sweep, news, waiting.popleft())] = worker
            for future in sorted(
                wait(running, return_when=FIRST_COMPLETED).done, key=[*running].index
            ):
                idle.append(running.pop(future))
                yield self._answer(future)

    def _answer(self, future: Future[Answer]) -> Answer:
        try:
            return future.result()
        except BrokenProcessPool:
            self._stop()
            raise TargetError(f"a worker died while it ran {self._target}") from None
