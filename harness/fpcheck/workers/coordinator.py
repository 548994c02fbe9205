"""Hands a job's tasks to an executor, and deals with those that crash."""

from collections import Counter, deque
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple, TypeAlias

from fpcheck.analyses.analysis import merge_summaries
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Summary
from fpcheck.exceptions import (
    HarnessError,
    OutOfMemory,
    TargetError,
    TargetHung,
    TargetKilled,
    UsageError,
)
from fpcheck.inputs.crash_ranges import CrashRange, CrashRanges, Incident
from fpcheck.inputs.shards import Task
from fpcheck.results.identity import different_machines
from fpcheck.targets.target import Origin
from fpcheck.workers import worker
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

    summaries: list[Summary]  # For each of the job's targets.
    done: frozenset[int] = frozenset()  # The tasks that the summaries cover.
    crashes: CrashRanges = ()
    notes: tuple[worker.Note, ...] = ()
    incidents: tuple[Incident, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict)  # What the targets have loaded.

    def noting(self, *notes: worker.Note) -> "State":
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
    crashes: CrashRanges  # What was known when it began.
    given_up: bool


def check_alike(planned: Sequence[Origin], found: Sequence[Origin]) -> None:
    for difference in filter(None, map(different_machines, planned, found)):
        raise UsageError(f"the workers differ {difference}; their results cannot be blended")
    if [origin.build for origin in planned] != [origin.build for origin in found]:
        raise UsageError("the workers compiled different code; was the source edited meanwhile?")


class Coordinator:
    def __init__(
        self,
        job: Job,
        origins: Sequence[Origin],
        tasks: Sequence[Task],
        executor: Executor,
        group: WorkerGroup,
    ) -> None:
        self._job, self._origins, self._tasks = job, origins, tasks
        self._executor, self._group, self._capacity = executor, group, executor.capacity(group)
        self._searches = [CrashSearch(job, side, executor, group) for side in range(len(origins))]
        self._waiting: deque[int] = deque()
        self._running: dict[Future[worker.Report], _Attempt] = {}
        self._retries: Counter[int] = Counter()
        self._given_up: set[int] = set()
        self._saved: dict[int, bytes] = {}  # The journals of the tasks that workers died in.
        self._timeouts = 0

    def states(self, state: State, first_call: FirstCall = None) -> Generator[State, None, None]:
        """Go on from a state, and yield it whenever it changes."""
        self._waiting.extend(index for index in range(len(self._tasks)) if index not in state.done)
        for origin in self._origins:
            state = state.with_files(origin.files)
        if isinstance(first_call, TargetError):
            state = self._after_error(state, _Attempt(0, (), False), first_call)
            yield state
        elif isinstance(first_call, HarnessError):
            raise first_call
        elif first_call:
            self._saved[0] = first_call
        try:
            while self._waiting or self._running:
                self._hand_out(state.crashes)
                future = self._next_finished()
                attempt, error = self._running.pop(future), future.exception()
                if isinstance(error, TargetError) and not attempt.given_up:
                    self._waiting.appendleft(attempt.task)
                    state = self._after_error(state, attempt, error)
                else:
                    self._hand_out(state.crashes)
                    state = self._after_report(state, attempt.task, future.result())
                yield state
                if self._job.fail_fast and any(map(self._job.has_failure, state.summaries)):
                    return
        finally:
            if self._running:
                self._executor.abandon()

    def _next_finished(self) -> Future[worker.Report]:
        while not (finished := wait(self._running, 5, FIRST_COMPLETED).done):
            self._executor.check_alive()
        return next(future for future in self._running if future in finished)

    def _hand_out(self, crashes: CrashRanges) -> None:
        while self._waiting and len(self._running) < self._capacity:
            task = self._waiting.popleft()
            attempt = _Attempt(task, crashes, task in self._given_up)
            # A task that is given up calls no target, and still counts the crashes proved in it.
            avoided = (*crashes, *self._everything()) if attempt.given_up else crashes
            future = self._executor.submit(
                self._group,
                worker.sweep,
                self._job,
                self._tasks[task],
                avoided,
                self._saved.get(task),
            )
            self._running[future] = attempt

    def _everything(self) -> list[CrashRange]:
        first, last = zip(*(axis[0] for axis in self._job.signature.everything), strict=True)
        return [CrashRange(first, last, (), "", side) for side in range(len(self._origins))]

    def _after_report(self, state: State, task: int, report: worker.Report) -> State:
        check_alike(self._origins, report.origins)
        pairs = zip(state.summaries, report.summaries, strict=True)
        summaries = [merge_summaries(self._job.analyses, *pair) for pair in pairs]
        state = replace(state, summaries=summaries, done=state.done | {task})
        return state.noting(*report.notes).with_files(report.files)

    def _after_error(self, state: State, attempt: _Attempt, error: TargetError) -> State:
        if error.saved:
            self._saved[attempt.task] = error.saved
        if self._is_explained(error, attempt, state):
            return state
        return self._after_crash(state, attempt.task, error)

    def _is_explained(self, error: TargetError, attempt: _Attempt, state: State) -> bool:
        """Whether the attempt may have met inputs that were found to crash after it began."""
        fresh = [c for c in state.crashes[len(attempt.crashes) :] if c.side == error.side]
        if error.position < 0 or self._job.calls_targets_again:  # It may be any other input.
            return bool(fresh)
        first, last = self._job.inputs.batch(error.position).ends
        return any(crash.first <= last and first <= crash.last for crash in fresh)

    def _after_crash(self, state: State, task: int, error: TargetError) -> State:
        batch, search = error.position if error.position >= 0 else None, self._searches[error.side]
        if search.exhausted:
            # After a hang, each of the others could cost another timeout.
            self._given_up.update(self._waiting if isinstance(error, TargetHung) else [task])
            state = self._holding_against_target(state, [error], batch)
            return state.noting(
                (error.side, f"There was no time left to narrow down where the target {error}.")
            )

        suspects = [*chain.from_iterable(self._tasks[task])] if batch is None else [batch]
        found = search.search(suspects, state.crashes)
        if not any(crash.proved for crash in found):
            state = self._holding_against_target(state, [error, *search.errors], batch)
            # Then it would only fail again and again.
            if state.incidents and (isinstance(error, OutOfMemory) or search.blames_state):
                self._given_up.update(self._waiting)
                return state
        if found:
            return replace(state, crashes=(*state.crashes, *found))
        self._retries[task] += 1
        if self._retries[task] > _RETRIES:
            self._given_up.add(task)
        outcome = "left unchecked" if task in self._given_up else "retried"
        hint = " It may have run out of memory." if str(error).endswith("SIGKILL") else ""
        return state.noting(
            (
                error.side,
                f"A worker {error}, but not when tried again; its work was {outcome}.{hint}",
            )
        )

    def _holding_against_target(
        self, state: State, errors: Sequence[TargetError], batch: int | None
    ) -> State:
        """Record the first error that is the target's own doing.

        A kill from outside is not, and one timeout may be a busy machine's.
        """
        for error in errors:
            self._timeouts += isinstance(error, TargetHung)
            is_lone_timeout = isinstance(error, TargetHung) and self._timeouts == 1
            if not (isinstance(error, TargetKilled) or is_lone_timeout):
                return state.with_incident(Incident(str(error), errors[0].side, batch))
        return state
