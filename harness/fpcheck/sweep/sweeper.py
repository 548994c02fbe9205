"""The loop over blocks: make the inputs, call the target, judge the results."""

import bisect
from itertools import chain

import numpy as np

from fpcheck.errors import TargetError
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import BLOCK
from fpcheck.sweep.job import Job
from fpcheck.sweep.judge import Judge
from fpcheck.sweep.rules import Rules
from fpcheck.sweep.shards import Task
from fpcheck.sweep.summary import Summary
from fpcheck.targets.guard import Target


def withhold(rules: Rules, inputs: Bits, hull: Span) -> None:
    """Replace, in place, the inputs that the target must not see. `inputs` rise through `hull`."""
    nearest = bisect.bisect_left(rules.left_out, hull.first, key=lambda span: span.last)
    found = []
    for first, last in rules.left_out[nearest:]:
        if first > hull.last:
            break
        ends = np.array([first, last], inputs.dtype)
        found.append(slice(inputs.searchsorted(ends[0]), inputs.searchsorted(ends[1], "right")))
    for places in found:
        inputs[places] = rules.stand_in


class Sweeper:
    def __init__(self, job: Job) -> None:
        self._job, self._target, self._judge = job, Target(job.request), Judge(job)
        self._fill = job.kernels["fill_run"]
        self._buffer = np.empty(BLOCK, job.source.unsigned)
        self._buffer_at = self._buffer.ctypes.data

    def run(self, task: Task) -> Summary:
        with np.errstate(all="ignore"):
            for index in chain.from_iterable(task):
                self._sweep_block(index)
                if self._job.fail_fast and self._judge.has_found_failure():
                    break
            return self._judge.take_summary()

    def _sweep_block(self, index: int) -> None:
        block = self._job.inputs.block(index)
        if isinstance(block, Span) and self._judge.takes_runs:
            self._fill(self._buffer_at, block.first, block.size)
            self._judge.judge_run(block, self._call(self._buffer[: block.size], block))
        else:
            inputs = self._job.inputs.patterns(block)
            hull = Span(int(inputs[0]), int(inputs[-1]))
            self._judge.judge_points(inputs, self._call(inputs.copy(), hull))

    def _call(self, inputs: Bits, hull: Span) -> Bits:
        if self._job.rules.left_out:
            withhold(self._job.rules, inputs, hull)
        try:
            return self._target(inputs)
        except TargetError as error:
            first, last = map(self._job.source.hex, hull)
            raise TargetError(f"on the inputs {first} to {last}, {error}") from None
