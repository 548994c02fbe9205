"""Finds the inputs at which a target crashes.

Every crash may cost a new process, while a call that returns costs next to nothing. So the search
walks in from where the target works, and the worker's heartbeat says where it fell.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fpcheck.analyses.job import Job
from fpcheck.errors import OutOfMemory, TargetError, TargetHung, TargetKilled
from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Span
from fpcheck.workers import worker
from fpcheck.workers.crash_ranges import CrashRange, Trouble
from fpcheck.workers.executors import Executor
from fpcheck.workers.process import WorkerGroup

_BUDGET = 40.0  # Seconds of narrowing for one job.
_LISTING_BUDGET = 6.0  # For listing the crashes between the first and the last of one stretch.
_CHUNK = 256
_CALLS_TO_NAME_AN_INPUT = 3


class _OutOfTime(Exception):
    pass


class CrashSearch:
    def __init__(self, job: Job, executor: Executor, group: WorkerGroup) -> None:
        self._job, self._executor, self._group = job, executor, group
        self._spent, self._crashes = 0.0, 0
        self._has_proof = False
        self.blames_state = False  # Whether the target fails once it has been called for a while.
        self.errors: list[TargetError] = []  # Those that the latest search met.

    @property
    def exhausted(self) -> bool:
        """However long the timeout, there is time to name one input."""
        return self._spent > _BUDGET and self._crashes >= _CALLS_TO_NAME_AN_INPUT

    def narrow(self, suspects: Sequence[int], trouble: Trouble) -> list[CrashRange]:
        """What to avoid in the first of these blocks that crashes again. Empty if none does."""
        self._trouble, self._cause, self.errors = trouble, "", []
        with suppress(_OutOfTime):
            block = self._crashing_block(suspects)
            return self._among_mirror_images(suspects[0]) if block is None else self._around(block)
        return []

    def _around(self, block: int) -> list[CrashRange]:
        cause, space = self._cause, self._job.inputs
        proved: list[int] = []
        # All that must be avoided, should time run out now.
        unsure: Span | None = space.hull(space.block(block))
        with suppress(_OutOfTime):
            if found := self._crashing_input(self._inputs(block)):
                proved += found
                low, high = self._stretch_end(block, -1), self._stretch_end(block, 1)
                unsure = Span(
                    space.hull(space.block(low)).first, space.hull(space.block(high)).last
                )
                proved += self._crashing_input(self._inputs(low)) if low < block else []
                proved += self._crashing_input(self._inputs(high)[::-1])
                unsure = Span(min(proved), max(proved))
                if high - low <= 1 and self._list_between(unsure, {low, high}, proved):
                    unsure = None
        singles = spans.union(Span(bits, bits) for bits in proved)
        if unsure:
            return [CrashRange(unsure, singles, cause)]
        if space.kind == "range" or not space.searchable:
            return [CrashRange(span, (span,), cause) for span in singles]
        # Neighbours in a sample or a list make one range.
        keys = space.keys(space.block(block))
        places = keys.searchsorted(np.array(proved, keys.dtype)).tolist()
        hulls = [
            Span(int(keys[a]), int(keys[b])) for a, b in spans.union(map(Span, places, places))
        ]
        return [CrashRange(hull, spans.intersection([hull], singles), cause) for hull in hulls]

    def _among_mirror_images(self, block: int) -> list[CrashRange]:
        """A check of symmetry calls the target on these too, and they need not be the run's."""
        space, operands = self._job.inputs, self._job.operands
        if "symmetric" not in self._job.properties:
            return []
        images = operands.mirror(operands.split(space.keys(space.block(block))))
        for key in self._crashing_input(self._kept(np.sort(operands.join(images)))):
            if space.surely_holds(np.array([key], operands.dtype)):
                home = self._crashing_block([space.block_near(key)])
                return [] if home is None else self._around(home)
            return [CrashRange(Span(key, key), (Span(key, key),), self._cause, True)]
        return []

    def _list_between(self, ends: Span, blocks: set[int], proved: list[int]) -> bool:
        """Whether all were found in time."""
        rest = np.concatenate([self._inputs(block) for block in sorted(blocks)])
        rest = rest[(rest > ends.first) & (rest < ends.last)]
        deadline = self._spent + _LISTING_BUDGET
        while found := self._crashing_input(rest):
            proved += found
            rest = rest[rest > found[0]]
            if self._spent > deadline:
                return not len(rest)
        return True

    def _stretch_end(self, block: int, direction: int) -> int:
        """The last crashing block in one direction, among those of the same sign."""
        space = self._job.inputs
        if space.kind != "range":
            return block

        def beyond(index: int) -> bool:
            if not 0 <= index < space.block_count:
                return True
            signs = (
                space.hull(space.block(i)).first > space.operands.everything.last >> 1
                for i in (block, index)
            )
            return len(set(signs)) > 1

        near, stride = block, 1
        while (
            not beyond(far := near + direction * stride) and self._crashing_block([far]) is not None
        ):
            near, stride = far, stride * 8
        for step in (_CHUNK // 4, 1):
            inwards = [i for i in range(far - direction, near, -direction * step) if not beyond(i)]
            found = self._crashing_block(inwards)
            near = near if found is None else found
            far = near + direction * min(step, abs(far - near))
        return near

    def _inputs(self, block: int) -> Bits:
        return self._kept(self._job.inputs.keys(self._job.inputs.block(block)))

    def _kept(self, keys: Bits) -> Bits:
        return self._job.rules.left_out.plus(self._trouble.avoided).kept(self._job.operands, keys)

    def _crashing_input(self, inputs: Bits) -> list[int]:
        """The first that crashes on its own, if one does."""
        start = self._attempt(worker.try_inputs, inputs, _CHUNK) if len(inputs) > _CHUNK else 0
        if start is None:
            return []
        place = self._attempt(worker.try_inputs, inputs[start : start + _CHUNK], 1)
        if place is None:
            return []
        found = inputs[start + place :][:1]
        return [int(found[0])] if self._crashes_alone(found) else []

    def _crashes_alone(self, found: Bits) -> bool:
        """Whether an input is to blame, and not what earlier calls did to the process.

        Those may have closed a file or used up the memory. A new process is dear, and another hang
        dearer, so after one such proof only a lack of memory is doubted.
        """
        error = self.errors[-1]
        is_trusted = self._has_proof and not isinstance(error, OutOfMemory | TargetKilled)
        if is_trusted or isinstance(error, TargetHung):
            return True
        is_alone = self._attempt(worker.try_inputs, found, 1, fresh=True) is not None
        self._has_proof |= is_alone
        self.blames_state |= not is_alone
        return is_alone

    def _crashing_block(self, blocks: Sequence[int]) -> int | None:
        return self._attempt(worker.try_blocks, blocks, self._trouble) if blocks else None

    def _attempt(
        self, function: Callable[..., None], *arguments: Any, fresh: bool = False
    ) -> int | None:
        """The position of the crash, if there is one."""
        if self.exhausted and not fresh:
            raise _OutOfTime
        started = time.monotonic()
        try:
            self._executor.call(replace(self._group, fresh=fresh), function, self._job, *arguments)
        except TargetError as error:
            self._cause, self._crashes = str(error), self._crashes + 1
            self.errors.append(error)
            return error.position if error.position >= 0 else None
        finally:
            self._spent += time.monotonic() - started
        return None
