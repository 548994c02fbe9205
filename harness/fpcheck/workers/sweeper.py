"""The loop over a task's batches: make the inputs, call the targets, add to the analyses."""

import io
import struct
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import ClassVar

from fpcheck.analyses.analysis import Analysis, Sweep
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Summary
from fpcheck.inputs.batch import Batch
from fpcheck.inputs.crash_ranges import CrashRanges
from fpcheck.inputs.shards import Task
from fpcheck.processes import journal
from fpcheck.targets.feeder import Feeder

# A save begins with how many of the task's steps are done, and whether that was on a GPU. For each
# side, a byte follows that says whether it left output unwritten. Then comes the analyses' memory.
_HEADER = struct.Struct("=q?")


class Sweeper:
    """Sweeps one job's tasks, in a worker.

    A step adds one batch to one analysis. After any step that may have found a failure, it saves
    its work in the journal. A retry goes on from there, so that a failure is not forgotten if a
    target then dies, and does not repeat it.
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

    def __del__(self) -> None:
        # A sweep and its analyses refer to each other. A search would pile up their buffers.
        for sweep in vars(self).get("_sweeps", ()):
            sweep.analyses.clear()

    def run(self, task: Task, crashes: CrashRanges, saved: bytes | None = None) -> list[Summary]:
        """A summary for each target. `saved` is what an earlier attempt left in its journal."""
        self._steps = self._start(saved) or 0
        for feeder in self._feeders:
            feeder.avoid(crashes)
        self._suspicions = {analysis: analysis.suspicion() for analysis in self._analyses}
        batches_done, steps_done = divmod(self._steps, len(self._analyses))
        for index in islice(chain.from_iterable(task), batches_done, None):
            self._add(self._job.inputs.batch(index), self._analyses[:steps_done])
            steps_done = 0
            if self._job.fail_fast and self._has_failure():
                break
        return self._finish()

    def begin(self, task: Task) -> None:
        """Add the task's first batch, and save that in the journal."""
        self.run([task[0][:1]], ())
        self._save(self._steps)

    def _add(self, batch: Batch, done: Sequence[Analysis]) -> None:
        """Add a batch to each analysis, apart from those that have it from an earlier attempt."""
        # Two targets may share an output buffer, and a target may reuse its own.
        against = self._feeders[-1].feed(batch).kept() if self._job.against else None
        for sweep in self._sweeps:
            if sweep.analyses[-1] in done:
                continue
            outputs, sweep.against = sweep.feeder.feed(batch), against
            outputs = outputs.kept() if self._keeps_results else outputs
            for analysis in sweep.analyses:
                if analysis not in done:
                    analysis.add(batch, outputs)
                    self._steps += 1
                    if (suspicion := analysis.suspicion()) != self._suspicions[analysis]:
                        self._suspicions[analysis] = suspicion
                        self._save(self._steps)

    def _has_failure(self) -> bool:
        return any(a.has_failure(a.part) for a in self._analyses)

    def _start(self, saved: bytes | None) -> int | None:
        """Begin a task, from a save if there is one that suits. Returns how much that had done."""
        for analysis in self._analyses:
            analysis.reset()
        if not saved:
            return None
        stream = io.BytesIO(saved)
        done, on_gpu = _HEADER.unpack(stream.read(_HEADER.size))
        if on_gpu != self.on_gpu:  # One counts strips, and the other steps.
            return None
        for feeder in self._feeders:
            feeder.left_unwritten |= stream.read(1) != b"\0"
        for memory in self._memory():
            stream.readinto(memory)
        return int(done)

    def _save(self, done: int) -> None:
        unwritten = bytes(feeder.left_unwritten for feeder in self._feeders)
        header = memoryview(_HEADER.pack(done, self.on_gpu) + unwritten)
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
