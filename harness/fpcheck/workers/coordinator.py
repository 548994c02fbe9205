"""Hands a job's tasks to an executor, and deals with those that crash."""

from collections import Counter, deque
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Summary
from fpcheck.errors import (
    HarnessError,
    OutOfMemory,
    TargetError,
    TargetHung,
    TargetKilled,
    UsageError,
)
from fpcheck.formats import spans
from fpcheck.inputs.shards import Task
from fpcheck.targets.target import Origin
from fpcheck.workers import worker
from fpcheck.workers.crash_ranges import CrashRange, Incident, Trouble
from fpcheck.workers.crash_search import CrashSearch
from fpcheck.workers.executors import Executor
from fpcheck.workers.process import WorkerGroup

_RETRIES = 3  # Of one task, for failures that do not repeat.
_MOST_NOTES = 20

# What came of the first call of the first task, if that has been made: a save, or an error.
FirstCall: TypeAlias = bytes | HarnessError | None


@dataclass(frozen=True)
class State:
    """How far a job has got. It is replaced whole, so it is never seen half updated."""

    summary: Summary
    done: frozenset[int] = frozenset()  # The tasks that the summary covers.
    trouble: Trouble = field(default_factory=Trouble)
    notes: tuple[str, ...] = ()
    incidents: tuple[Incident, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict)  # What the target has loaded.

    def noting(self, *notes: str) -> "State":
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes)))[:_MOST_NOTES])

    def with_incident(self, incident: Incident) -> "State":
        return replace(self, incidents=tuple(dict.fromkeys((*self.incidents, incident))))

    def with_files(self, files: Mapping[str, str]) -> "State":
        for name, checksum in files.items():
            if self.files.get(name, checksum) != checksum:
                raise UsageError(f"the workers loaded different builds of {name}; run it again")
        return replace(self, files={**self.files, **files})


class _Attempt(NamedTuple):
    task: int
    trouble: Trouble  # What was known when it began.
    given_up: bool


def next_finished(executor: Executor, running: Sequence[Future[Any]]) -> Future[Any]:
    while not (finished := wait(running, 5, FIRST_COMPLETED).done):
        executor.check_alive()
    return min(finished, key=running.index)


def unlike(ours: Any, theirs: Any) -> str | None:
    """How two origins, or two results' environments, differ too much for results to be blended."""
    for name in "versions", "cpu_features", "dispatch", "gpu":
        if (this := getattr(ours, name)) != (that := getattr(theirs, name)):
            return f"in their {name.replace('_', ' ')}: {this} and {that}"
    return None


def check_alike(planned: Origin, found: Origin) -> None:
    if difference := unlike(planned, found):
        raise UsageError(f"the workers differ {difference}; their results cannot be blended")


class Coordinator:
    def __init__(
        self,
        job: Job,
        origin: Origin,
        tasks: Sequence[Task],
        executor: Executor,
        group: WorkerGroup,
    ) -> None:
        self._job, self._origin, self._tasks = job, origin, tasks
        self._executor, self._group, self._capacity = executor, group, executor.capacity(group)
        self._narrower = CrashSearch(job, executor, group)
        self._waiting: deque[int] = deque()
        self._running: dict[Future[worker.Report], _Attempt] = {}
        self._retries: Counter[int] = Counter()
        self._given_up: set[int] = set()
        self._saved: dict[
            int, bytes
        ] = {}  # What workers had judged of the tasks that they died in.
        self._timeouts = 0

    def states(self, state: State, first_call: FirstCall = None) -> Generator[State, None, None]:
        """Go on from a state, and yield it whenever it changes."""
        self._waiting.extend(index for index in range(len(self._tasks)) if index not in state.done)
        state = state.with_files(self._origin.files)
        if isinstance(first_call, TargetError):
            state = self._after_error(state, _Attempt(0, Trouble(), False), first_call)
            yield state
        elif isinstance(first_call, HarnessError):
            raise first_call
        elif first_call:
            self._saved[0] = first_call
        try:
            while self._waiting or self._running:
                self._hand_out(state.trouble)
                future = next_finished(self._executor, list(self._running))
                attempt, error = self._running.pop(future), future.exception()
                if isinstance(error, TargetError) and not attempt.given_up:
                    self._waiting.appendleft(attempt.task)
                    state = self._after_error(state, attempt, error)
                else:
                    self._hand_out(state.trouble)
                    state = self._after_report(state, attempt.task, future.result())
                yield state
                if self._job.fail_fast and state.summary.has_unexcused_failure:
                    return
        finally:
            if self._running:
                self._executor.abandon()

    def _hand_out(self, trouble: Trouble) -> None:
        while self._waiting and len(self._running) < self._capacity:
            task = self._waiting.popleft()
            attempt = _Attempt(task, trouble, task in self._given_up)
            # A task that is given up calls no target, and still counts the crashes proved in it.
            everything = CrashRange(self._job.operands.everything, (), "")
            avoid = trouble.plus([everything]) if attempt.given_up else trouble
            future = self._executor.submit(
                self._group,
                worker.sweep,
                self._job,
                self._tasks[task],
                avoid,
                self._saved.get(task),
            )
            self._running[future] = attempt

    def _after_report(self, state: State, task: int, report: worker.Report) -> State:
        check_alike(self._origin, report.origin)
        state = replace(
            state, summary=state.summary.merge(report.summary), done=state.done | {task}
        )
        return state.noting(*report.notes).with_files(report.files)

    def _after_error(self, state: State, attempt: _Attempt, error: TargetError) -> State:
        if error.saved:
            self._saved[attempt.task] = error.saved
        if self._is_explained(error, attempt, state):
            return state
        return self._after_crash(state, attempt.task, error)

    def _is_explained(self, error: TargetError, attempt: _Attempt, state: State) -> bool:
        """Whether the attempt may have met inputs that were found to crash after it began."""
        fresh = state.trouble.ranges[len(attempt.trouble.ranges) :]
        # A property calls the target on other blocks too.
        if error.position < 0 or self._job.properties:
            return bool(fresh)
        hull = self._job.inputs.hull(self._job.inputs.block(error.position))
        return bool(spans.intersection((found.span for found in fresh), (hull,)))

    def _after_crash(self, state: State, task: int, error: TargetError) -> State:
        block = error.position if error.position >= 0 else None
        if self._narrower.exhausted:
            # After a hang, each of the others could cost another timeout.
            self._given_up.update(self._waiting if isinstance(error, TargetHung) else [task])
            state = self._holding_against_target(state, [error], block)
            return state.noting(f"There was no time left to narrow down where the target {error}.")

        suspects = [*chain.from_iterable(self._tasks[task])] if block is None else [block]
        found = self._narrower.narrow(suspects, state.trouble)
        if not any(crash.proved for crash in found):
            state = self._holding_against_target(state, [error, *self._narrower.errors], block)
            # Then it would only fail again and again.
            if state.incidents and (isinstance(error, OutOfMemory) or self._narrower.blames_state):
                self._given_up.update(self._waiting)
                return state
        if found:
            return replace(state, trouble=state.trouble.plus(found))
        self._retries[task] += 1
        if self._retries[task] > _RETRIES:
            self._given_up.add(task)
        outcome = "left unchecked" if task in self._given_up else "retried"
        hint = " It may have run out of memory." * str(error).endswith("SIGKILL")
        return state.noting(
            f"A worker {error}, but not when tried again; its work was {outcome}.{hint}"
        )

    def _holding_against_target(
        self, state: State, errors: Sequence[TargetError], block: int | None
    ) -> State:
        """Record the first error that is the target's own doing.

        A kill from outside is not, and one timeout may be a busy machine's.
        """
        for error in errors:
            self._timeouts += isinstance(error, TargetHung)
            is_lone_timeout = isinstance(error, TargetHung) and self._timeouts == 1
            if not (isinstance(error, TargetKilled) or is_lone_timeout):
                return state.with_incident(Incident(str(error), block))
        return state
