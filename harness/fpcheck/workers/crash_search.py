"""Finds the inputs at which a target crashes.

Every crash may cost a new process, while a call that returns costs next to nothing. So the search
walks in from where the target works, and the worker's heartbeat says where it fell.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fpcheck.analyses.job import Job
from fpcheck.exceptions import OutOfMemory, TargetError, TargetHung, TargetKilled
from fpcheck.formats import columns
from fpcheck.formats.columns import Columns, Point
from fpcheck.inputs.crash_ranges import CrashRange, CrashRanges
from fpcheck.workers import worker
from fpcheck.workers.executors import Executor
from fpcheck.workers.process import WorkerGroup

_BUDGET = 40.0  # Seconds of searching for one target of one job.
_LISTING_BUDGET = 6.0  # For listing the crashes between the first and the last of one stretch.
_CHUNK = 256
_CALLS_TO_NAME_AN_INPUT = 3


class _OutOfTime(Exception):
    pass


class CrashSearch:
    """The searches for one side of a job, which share a budget of time."""

    def __init__(self, job: Job, side: int, executor: Executor, group: WorkerGroup) -> None:
        self._job, self._side, self._executor, self._group = job, side, executor, group
        self._spent, self._crash_count = 0.0, 0
        self._has_proof = False
        self.blames_state = False  # Whether the target fails once it has been called for a while.
        self.errors: list[TargetError] = []  # Those that the latest search met.

    @property
    def exhausted(self) -> bool:
        """Whether its time is up. However long the timeout, there is time to name one input."""
        return self._spent > _BUDGET and self._crash_count >= _CALLS_TO_NAME_AN_INPUT

    def search(self, suspects: Sequence[int], known: CrashRanges) -> list[CrashRange]:
        """What to avoid in the first of these batches that crashes again. Empty if none does."""
        self._known, self._cause, self.errors = known, "", []
        avoided = (
            box for c in known if c.side == self._side for box in c.boxes(self._job.signature)
        )
        self._excluded = self._job.rules.left_out.plus(avoided)
        with suppress(_OutOfTime):
            batch = self._crashing_batch(suspects)
            return self._among_other_inputs(suspects[0]) if batch is None else self._around(batch)
        return []

    def _around(self, batch: int) -> list[CrashRange]:
        cause, source = self._cause, self._job.inputs
        proved: list[Point] = []
        # All that must be avoided, should time run out now.
        unsure: tuple[Point, Point] | None = source.batch(batch).ends
        with suppress(_OutOfTime):
            if found := self._crashing_input(self._inputs(batch)):
                proved += found
                low, high = self._stretch_end(batch, -1), self._stretch_end(batch, 1)
                unsure = source.batch(low).ends[0], source.batch(high).ends[1]
                proved += self._crashing_input(self._inputs(low)) if low < batch else []
                proved += self._crashing_input([bits[::-1] for bits in self._inputs(high)])
                unsure = min(proved), max(proved)
                if high - low <= 1 and self._list_between(*unsure, {low, high}, proved):
                    unsure = None
        proved = sorted(set(proved))
        if unsure:
            return [CrashRange(*unsure, tuple(proved), cause, self._side)]
        groups = self._neighbouring(proved, batch)
        return [CrashRange(g[0], g[-1], tuple(g), cause, self._side) for g in groups]

    def _neighbouring(self, points: Sequence[Point], batch: int) -> list[list[Point]]:
        """Rising inputs, in groups that have no other input of the check between them."""
        source, numbers = self._job.inputs, list(points)
        if source.kind != "range" and source.searchable:
            x = source.batch(batch).columns()
            numbers = [(columns.place_of(x, point),) for point in points]
        groups: list[list[Point]] = []
        for i, (*row, last) in enumerate(numbers):
            if i and numbers[i - 1] == (*row, last - 1):
                groups[-1].append(points[i])
            else:
                groups.append([points[i]])
        return groups

    def _among_other_inputs(self, batch: int) -> list[CrashRange]:
        """Search what the analyses give the target beside a batch, which may not be the check's."""
        source = self._job.inputs
        for analysis in self._job.analyses:
            others = analysis.other_inputs(self._job, source.batch(batch).columns())
            if others is None:
                continue
            for point in self._crashing_input(self._excluded.kept(columns.sorted_distinct(others))):
                if source.surely_holds(source.signature.columns([point])):
                    home = self._crashing_batch([source.batch_near(point)])
                    return [] if home is None else self._around(home)
                return [CrashRange(point, point, (point,), self._cause, self._side, True)]
        return []

    def _list_between(
        self, first: Point, last: Point, batches: set[int], proved: list[Point]
    ) -> bool:
        """Add the crashes between two to `proved`, and say whether all were found in time."""
        rest = columns.concatenate(map(self._inputs, sorted(batches)))
        rest = columns.select(
            rest, slice(columns.place_of(rest, first) + 1, columns.place_of(rest, last))
        )
        deadline = self._spent + _LISTING_BUDGET
        while found := self._crashing_input(rest):
            proved += found
            rest = columns.select(rest, slice(columns.place_of(rest, found[0]) + 1, None))
            if self._spent > deadline:
                return not len(rest[0])
        return True

    def _stretch_end(self, batch: int, direction: int) -> int:
        """The last crashing batch in one direction, among those of the same sign."""
        source = self._job.inputs
        if source.kind != "range":
            return batch

        def is_negative(index: int) -> bool:
            return source.batch(index).rows.first >= source.signature.source.sign_bit

        def beyond(index: int) -> bool:
            return not 0 <= index < source.batch_count or is_negative(index) != is_negative(batch)

        near, stride = batch, 1
        while (
            not beyond(far := near + direction * stride) and self._crashing_batch([far]) is not None
        ):
            near, stride = far, stride * 8
        for step in (_CHUNK // 4, 1):
            inwards = [i for i in range(far - direction, near, -direction * step) if not beyond(i)]
            found = self._crashing_batch(inwards)
            near = near if found is None else found
            far = near + direction * min(step, abs(far - near))
        return near

    def _inputs(self, batch: int) -> Columns:
        return self._excluded.kept(self._job.inputs.batch(batch).columns())

    def _crashing_input(self, x: Columns) -> list[Point]:
        """The first input that crashes on its own, if one does."""
        start = self._attempt(worker.try_inputs, x, _CHUNK) if len(x[0]) > _CHUNK else 0
        if start is None:
            return []
        place = self._attempt(worker.try_inputs, columns.select(x, slice(start, start + _CHUNK)), 1)
        if place is None:
            return []
        found = columns.point_at(x, start + place)
        return [found] if self._crashes_alone(found) else []

    def _crashes_alone(self, point: Point) -> bool:
        """Whether an input is to blame, and not what earlier calls did to the process.

        Those may have closed a file or used up the memory. A new process is dear, and another hang
        dearer, so after one such proof only a lack of memory is doubted.
        """
        error = self.errors[-1]
        is_trusted = self._has_proof and not isinstance(error, OutOfMemory | TargetKilled)
        if is_trusted or isinstance(error, TargetHung):
            return True
        x = self._job.signature.columns([point])
        is_alone = self._attempt(worker.try_inputs, x, 1, fresh=True) is not None
        self._has_proof |= is_alone
        self.blames_state |= not is_alone
        return is_alone

    def _crashing_batch(self, batches: Sequence[int]) -> int | None:
        return self._attempt(worker.try_batches, batches, self._known) if batches else None

    def _attempt(
        self, function: Callable[..., None], *arguments: Any, fresh: bool = False
    ) -> int | None:
        """Have a worker try some inputs. Returns the position of the crash, if there is one."""
        if self.exhausted and not fresh:
            raise _OutOfTime
        started, group = time.monotonic(), replace(self._group, fresh=fresh)
        try:
            self._executor.call(group, function, self._job, self._side, *arguments)
        except TargetError as error:
            self._cause, self._crash_count = str(error), self._crash_count + 1
            self.errors.append(error)
            return error.position if error.position >= 0 else None
        finally:
            self._spent += time.monotonic() - started
        return None
