"""The loop over a task's batches: make the inputs, call the targets, add to the analyses."""

import io
import struct
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import ClassVar

from fpcheck.analyses.analysis import Sweep
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Summary
from fpcheck.inputs.batch import Batch
from fpcheck.inputs.crash_ranges import CrashRanges
from fpcheck.inputs.shards import Task
from fpcheck.processes import journal
from fpcheck.targets.feeder import Feeder

# A save begins with how much of the task is done, whether that was on a GPU, and whether any output
# was left unwritten. The analyses' memory follows.
_HEADER = struct.Struct("=q??6x")


class Sweeper:
    """Sweeps one job's tasks, in a worker.

    Whenever a batch may have failed, it saves its work in the journal. A retry goes on from there,
    so a failure is not forgotten if the target then dies and does not repeat it.
    """

    on_gpu: ClassVar[bool] = False

    def __init__(self, job: Job, feeders: Sequence[Feeder]) -> None:
        """There is a feeder for each of the job's sides."""
        self._job, self._feeders = job, feeders
        self._sweeps = [Sweep(job, feeder) for feeder in feeders[: len(job.targets)]]
        for sweep in self._sweeps:
            sweep.analyses += [kind(sweep) for kind in job.analyses]
        self._analyses = [analysis for sweep in self._sweeps for analysis in sweep.analyses]
        self._keeps_results = job.calls_targets_again

    def run(self, task: Task, crashes: CrashRanges, saved: bytes | None = None) -> list[Summary]:
        """A summary for each target. `saved` is what an earlier attempt left in its journal."""
        done = self._start(saved) or 0
        for feeder in self._feeders:
            feeder.avoid(crashes)
        last_saved = self._suspicion()
        for index in islice(chain.from_iterable(task), done, None):
            self._add(self._job.inputs.batch(index))
            done += 1
            if (suspicion := self._suspicion()) != last_saved:
                self._save(done)
                last_saved = suspicion
            if self._job.fail_fast and self._has_failure():
                break
        return self._finish()

    def begin(self, task: Task) -> None:
        """Add the task's first batch, and save that in the journal."""
        self.run([task[0][:1]], ())
        self._save(1)

    def _add(self, batch: Batch) -> None:
        # Two targets may share an output buffer, and a target may reuse its own.
        against = self._feeders[-1].feed(batch).kept() if self._job.against else None
        for sweep in self._sweeps:
            outputs, sweep.against = sweep.feeder.feed(batch), against
            outputs = outputs.kept() if self._keeps_results else outputs
            for analysis in sweep.analyses:
                analysis.add(batch, outputs)

    def _suspicion(self) -> list[object]:
        return [analysis.suspicion() for analysis in self._analyses]

    def _has_failure(self) -> bool:
        return any(a.has_failure(a.part) for a in self._analyses)

    def _start(self, saved: bytes | None) -> int | None:
        """Begin a task, from a save if there is one that suits. Returns how much that had done."""
        for analysis in self._analyses:
            analysis.reset()
        if not saved:
            return None
        stream = io.BytesIO(saved)
        done, on_gpu, left_unwritten = _HEADER.unpack(stream.read(_HEADER.size))
        if on_gpu != self.on_gpu:  # One counts strips, and the other batches.
            return None
        self._feeders[0].left_unwritten |= left_unwritten
        for memory in self._memory():
            stream.readinto(memory)
        return int(done)

    def _save(self, done: int) -> None:
        left_unwritten = any(feeder.left_unwritten for feeder in self._feeders)
        header = memoryview(_HEADER.pack(done, self.on_gpu, left_unwritten))
        journal.OURS.save([header, *self._memory()])

    def _memory(self) -> Iterator[memoryview]:
        return chain.from_iterable(analysis.memory() for analysis in self._analyses)

    def _finish(self) -> list[Summary]:
        for analysis in self._analyses:
            analysis.finish()
        return [
            {a.name: {name: array.copy() for name, array in a.part.items()} for a in sweep.analyses}
            for sweep in self._sweeps
        ]
