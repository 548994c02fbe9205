"""Hands a job's tasks to an executor, and deals with those that crash."""

from collections import Counter, deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from fpcheck.errors import TargetError, TargetHung, UsageError
from fpcheck.formats import spans
from fpcheck.sweep import worker
from fpcheck.sweep.executors import Executor
from fpcheck.sweep.job import Job
from fpcheck.sweep.narrowing import Narrower
from fpcheck.sweep.process import Lane
from fpcheck.sweep.shards import Task
from fpcheck.sweep.summary import Summary
from fpcheck.sweep.trouble import CrashRange, Trouble
from fpcheck.targets.target import Origin

_RETRIES = 3  # Of one task, for failures that do not repeat.
_MOST_NOTES = 20


@dataclass(frozen=True)
class State:
    """How far a job has got. It is replaced whole, so it is never seen half updated."""

    summary: Summary
    done: frozenset[int] = frozenset()  # The tasks that the summary covers.
    trouble: Trouble = field(default_factory=Trouble)
    notes: tuple[str, ...] = ()

    def noting(self, *notes: str) -> "State":
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes)))[:_MOST_NOTES])


def next_finished(executor: Executor, running: Sequence[Future[Any]]) -> Future[Any]:
    while not (finished := wait(running, 5, FIRST_COMPLETED).done):
        executor.check_alive()
    return min(finished, key=running.index)


def check_alike(planned: Origin, found: Origin) -> None:
    for name in "versions", "cpu_features", "gpu":
        if getattr(planned, name) != getattr(found, name):
            raise UsageError(
                f"the workers differ in their {name.replace('_', ' ')}, so their results cannot be "
                f"blended: {getattr(planned, name)} and {getattr(found, name)}"
            )


def coordinate(
    job: Job, origin: Origin, tasks: Sequence[Task], state: State, executor: Executor, lane: Lane
) -> Generator[State, None, None]:
    """Yields the state whenever it changes."""
    waiting = deque(index for index in range(len(tasks)) if index not in state.done)
    running: dict[Future[worker.Report], tuple[int, Trouble, bool]] = {}
    narrower, retries, capacity = (
        Narrower(job, executor, lane),
        Counter[int](),
        executor.capacity(lane),
    )

    given_up: set[int] = set()
    everything = CrashRange(spans.everything(job.source)[0], (), "")

    def refill() -> None:
        while waiting and len(running) < capacity:
            index = waiting.popleft()
            # A task that is given up calls no target, and still counts the crashes proved in it.
            trouble = state.trouble.plus([everything] if index in given_up else [])
            future = executor.submit(lane, worker.sweep, job, tasks[index], trouble)
            running[future] = index, state.trouble, index in given_up

    try:
        while waiting or running:
            refill()
            future = next_finished(executor, list(running))
            index, known_then, given_up_then = running.pop(future)
            error = future.exception()
            if not isinstance(error, TargetError):
                report = future.result()
                check_alike(origin, report.origin)
                if job.fail_fast and report.summary.has_unexcused_failure:
                    yield replace(state, summary=state.summary.merge(report.summary))
                    return
                refill()
                state = replace(
                    state, summary=state.summary.merge(report.summary), done=state.done | {index}
                )
                state = state.noting(
                    *(f"The target switched on {mode}." for mode in report.departures)
                )
            elif given_up_then:
                raise error
            elif known_then is not state.trouble:
                waiting.appendleft(index)  # It may have met what has been found since.
            elif narrower.exhausted:
                state = state.noting(
                    f"There was no time left to narrow down where the target {error}."
                )
                waiting.appendleft(index)
                # After a hang, each of the others could cost another timeout.
                given_up.update(waiting if isinstance(error, TargetHung) else [index])
            else:
                located = error.position is not None and error.position >= 0
                suspects = (
                    [error.position or 0] if located else [*chain.from_iterable(tasks[index])]
                )
                if found := narrower.narrow(suspects, state.trouble):
                    state = replace(state, trouble=state.trouble.plus(found))
                else:
                    retries[index] += 1
                    outcome = "was retried" if retries[index] <= _RETRIES else "was left unchecked"
                    state = state.noting(
                        f"A worker {error}, but not when tried again; its work {outcome}."
                    )
                waiting.appendleft(index)
                if retries[index] > _RETRIES:
                    given_up.add(index)
            yield state
    finally:
        if running:
            executor.abandon()
