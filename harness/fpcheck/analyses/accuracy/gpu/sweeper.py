"""The loop for a GPU target. Inputs are made, evaluated and judged on the device."""

import gc
import math
from contextlib import suppress
from typing import Any

import numpy as np

from fpcheck.analyses.accuracy.gpu.findings import Findings
from fpcheck.analyses.accuracy.gpu.judge import DeviceJudge
from fpcheck.analyses.accuracy.gpu.memory import (
    OutOfGpuMemory,
    release_pool,
    watching_memory,
)
from fpcheck.analyses.accuracy.gpu.strips import (
    Batch,
    cut_strips,
    split_into_batches,
    task_axes,
    within_rule,
)
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records, Summary
from fpcheck.errors import HarnessError
from fpcheck.formats import spans
from fpcheck.formats.spans import Axes
from fpcheck.inputs.shards import Task
from fpcheck.inputs.source import Rectangle
from fpcheck.kernels.records import BATCH_SIZE, STRIP
from fpcheck.native.library import device_code
from fpcheck.processes import heartbeat
from fpcheck.targets.feeder import call
from fpcheck.targets.guard import Target
from fpcheck.workers.saves import Save, write_save

# The judge takes 6 bytes for each input, or up to 34 with a formula, besides 16 MiB for close
# calls. The rest is for the target.
_BYTES_PER_INPUT = 64
_LARGEST_BATCH = 1 << 28


def suits_device(job: Job) -> bool:
    whole_rows = job.operands.count == 1 or job.source.width <= 16
    needs_host = job.properties or job.reference.op.lists_zero_signs
    return job.takes_runs and whole_rows and job.request.layout == "contiguous" and not needs_host


class DeviceSweeper:
    """Sweeps one job's tasks, and holds no memory on the GPU between them.

    CuPy's pool keeps that memory for the next task. The pool is emptied when a job begins, and
    once this sweeper has covered all of the job's inputs.
    """

    def __init__(self, job: Job, target: Target) -> None:
        assert target.gpu
        self._job, self._target, self._gpu, self._judge = job, target, target.gpu, Judge(job)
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

    def run(self, task: Task, save: Save | None = None) -> Summary:
        """`save` is what an earlier attempt at the task left in its journal."""
        self._judge.reset()
        axes = task_axes(self._job, task)
        if save:
            self._judge.restore(save.progress)
        else:
            self._account_for_the_rest(axes)
        strips = cut_strips(self._job, axes)
        self._strip_count, self._waiting = len(strips), strips[save.done if save else 0 :]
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
        summary = self._judge.finish()
        self._inputs_left -= summary.covered
        if self._inputs_left <= 0 or self._should_stop():
            release_pool(self._gpu)
        return summary

    def begin(self, task: Task) -> None:
        """Judge the task's first batch, and save that in the journal."""
        inputs_left, self._has_one_batch = self._inputs_left, True
        try:
            self.run(task)
        finally:
            self._inputs_left, self._has_one_batch = inputs_left, False
        self._save()

    def _save(self) -> None:
        write_save(self._judge, self._strip_count - len(self._waiting), on_device=True)

    def _should_stop(self) -> bool:
        if self._has_one_batch and len(self._waiting) < self._strip_count:
            return True
        return self._job.fail_fast and self._judge.summary.has_unexcused_failure

    def _account_for_the_rest(self, axes: Axes) -> None:
        """Count the inputs that are left out, and judge the open divisions."""
        rules = self._job.rules.records
        for index in np.flatnonzero((rules["judged"] == 0) | (rules["reserved"] != 0)):
            rule = rules[index]
            down, across = ruled = within_rule(axes, rule)
            if not rule["judged"]:
                self._judge.summary.rule_counts["left_out"][index] += math.prod(
                    map(spans.size, ruled)
                )
            for rows in down if rule["reserved"] and across else ():
                keys = self._job.inputs.keys(Rectangle(rows, across))
                output = call(self._target, self._job.operands.split(keys))
                self._judge.judge_open(keys, output.bits, output.raised)

    def _sweep_batches(self, batches: list[Batch], findings: Findings) -> None:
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
                if self._judge.summary.totals["faults"].any():
                    self._save()
                has_failures = findings.take(device)
                self._waiting = self._waiting[len(batch.strips) :]
                # The next call may end this process, so the first failures do not wait for it.
                if has_failures and not self._judge.summary.has_unexcused_failure:
                    findings.judge_copied_strips()
                    findings.add_other_strips()
                    self._save()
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
