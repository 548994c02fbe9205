"""The loop for a GPU target. Inputs are made, evaluated and judged on the device."""

import gc
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fpcheck.analyses.accuracy.analysis import Accuracy
from fpcheck.analyses.accuracy.gpu.findings import Findings
from fpcheck.analyses.accuracy.gpu.judge import DeviceJudge
from fpcheck.analyses.accuracy.gpu.memory import OutOfGpuMemory, release_pool, watching_memory
from fpcheck.analyses.accuracy.gpu.strips import (
    DeviceBatch,
    cut_strips,
    split_into_batches,
    task_axes,
    within_rule,
)
from fpcheck.analyses.accuracy.judge import judges_in_tiles
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records, Summary
from fpcheck.exceptions import HarnessError
from fpcheck.formats import spans
from fpcheck.formats.spans import Axes
from fpcheck.inputs.batch import ConsecutiveBatch
from fpcheck.inputs.crash_ranges import CrashRanges
from fpcheck.inputs.shards import Task
from fpcheck.kernels.records import BATCH_SIZE, STRIP
from fpcheck.native.library import device_code
from fpcheck.processes import heartbeat
from fpcheck.targets.feeder import Feeder
from fpcheck.workers.sweeper import Sweeper

# The judge takes 6 bytes for each input, or up to 34 with a formula, besides 16 MiB for close
# calls. The rest is for the target.
_BYTES_PER_INPUT = 64
_LARGEST_BATCH = 1 << 28


def suits_gpu(job: Job) -> bool:
    """Whether the GPU's kernels can do all that a job asks."""
    if len(job.analyses) > 1 or not issubclass(job.analyses[0], Accuracy):
        return False
    if not job.signature.is_plain:
        return False
    whole_rows = job.signature.arity == 1 or job.signature.source.width <= 16
    is_plain = job.targets[0].layout == "contiguous" and not job.reference.op.lists_zero_signs
    return judges_in_tiles(job) and whole_rows and is_plain


class GpuSweeper(Sweeper):
    """Sweeps one job's tasks, and holds no memory on the GPU between them.

    CuPy's pool keeps that memory for the next task. The pool is emptied when a job begins, and
    once this sweeper has covered all of the job's inputs.
    """

    on_gpu = True

    def __init__(self, job: Job, feeders: Sequence[Feeder]) -> None:
        super().__init__(job, feeders)
        self._accuracy, self._target = self._sweeps[0].analysis(Accuracy), feeders[0].target
        assert self._target.gpu
        self._gpu, self._judge = self._target.gpu, self._accuracy.judge
        self._code = device_code()
        self._formulas = {
            i: job.reference.code(f, "gpu") for i, f in enumerate(job.reference.formulas) if f
        }
        release_pool(self._gpu)
        room = self._gpu.free_bytes() // _BYTES_PER_INPUT
        self._capacity = max(min(room, _LARGEST_BATCH), BATCH_SIZE)
        self._inputs_left = job.inputs.size
        self._strip_count = 0  # The task's.
        self._has_one_batch = False  # Whether to stop after the first.
        self._waiting: Records = np.zeros(0, STRIP)  # The task's strips that are left.

    def run(self, task: Task, crashes: CrashRanges, saved: bytes | None = None) -> list[Summary]:
        axes, done = task_axes(self._job, task), self._start(saved)
        if done is None:
            self._account_for_the_rest(axes)
        strips = cut_strips(self._job, axes)
        self._strip_count, self._waiting = len(strips), strips[done:]
        findings = Findings(self._job, self._judge)
        while len(self._waiting) and not self._should_stop():
            batches = split_into_batches(self._waiting, self._capacity)
            try:
                self._sweep_batches(batches, findings)
                continue
            except OutOfGpuMemory as error:
                reason = str(error)
            # The error's frames hold the batch's arrays and the target's, perhaps in a cycle.
            gc.collect()
            release_pool(self._gpu)
            self._halve_capacity(max(batch.inputs for batch in batches), reason)
        findings.judge_copied_strips()
        findings.add_other_strips()
        self._inputs_left -= math.prod(map(spans.size, axes))
        if self._inputs_left <= 0 or self._should_stop():
            release_pool(self._gpu)
        return self._finish()

    def begin(self, task: Task) -> None:
        inputs_left, self._has_one_batch = self._inputs_left, True
        try:
            self.run(task, ())
        finally:
            self._inputs_left, self._has_one_batch = inputs_left, False
        self._save_strips()

    def _save_strips(self) -> None:
        self._save(self._strip_count - len(self._waiting))

    def _should_stop(self) -> bool:
        if self._has_one_batch and len(self._waiting) < self._strip_count:
            return True
        return self._job.fail_fast and self._has_failure()

    def _account_for_the_rest(self, axes: Axes) -> None:
        """Count the inputs that the rules leave out, and judge on the host those they reserve."""
        rules, left_out = self._job.rules.records, self._judge.part["rule_counts"]["left_out"]
        for index in np.flatnonzero((rules["judged"] == 0) | (rules["reserved"] != 0)):
            down, across = within_rule(axes, rules[index])
            if not rules[index]["judged"]:
                left_out[index] += spans.size(down) * spans.size(across)
                continue
            for rows in down if across else ():
                batch = ConsecutiveBatch(0, self._job.signature, rows, (across,))
                self._accuracy.add(batch, self._feeders[0].call(batch.columns(), heartbeat.NOWHERE))

    def _sweep_batches(self, batches: list[DeviceBatch], findings: Findings) -> None:
        """The host adds each batch's findings to the summary while the next batch's kernels run.

        Memory is watched only in the steps before a batch's findings are taken. So a batch that
        runs out of it has added nothing, and is still waiting.
        """
        with watching_memory():
            device = DeviceJudge(
                self._job, self._judge, self._gpu, self._code, self._formulas, batches
            )
        try:
            for batch in batches:
                with watching_memory():
                    device.start_filling(batch)
                findings.judge_copied_strips()
                if self._should_stop():
                    return
                with watching_memory():
                    device.start_judging(self._call_target(device.arguments()))
                findings.add_other_strips()
                if self._judge.part["totals"]["faults"].any():
                    self._save_strips()
                has_failures = findings.take(device)
                self._waiting = self._waiting[len(batch.strips) :]
                # The next call may end this process, so the first failures do not wait for it.
                if has_failures and not self._has_failure():
                    findings.judge_copied_strips()
                    findings.add_other_strips()
                    self._save_strips()
        finally:
            # No kernel may outlive its arrays. A GPU that has faulted runs none, and cannot be
            # waited for.
            with suppress(Exception):
                self._gpu.synchronize()

    def _call_target(self, arguments: list[Any]) -> Any:
        heartbeat.OURS.calling(heartbeat.NOWHERE)
        try:
            return self._target.runner(*arguments)
        finally:
            heartbeat.OURS.returned()

    def _halve_capacity(self, tried: int, reason: str) -> None:
        if tried <= BATCH_SIZE:
            raise HarnessError(
                f"the GPU has too little free memory to check even {tried:,} inputs at "
                f"once ({reason}); end other work on it, or choose another with "
                "CUDA_VISIBLE_DEVICES"
            )
        self._capacity = max(tried // 2, BATCH_SIZE)
