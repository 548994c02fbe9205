"""The loop for a GPU target. Inputs are made, evaluated and judged on the device.

What comes back is a tally for each strip, the close calls, and the few strips that hold the worst
results or the first failures.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.spans import Axes, Span
from fpcheck.kernels.records import BATCH, BLOCK, FAULT_CLASSES, FORMULA_CALL, STRIP, STRIP_THREADS
from fpcheck.native.library import device_code
from fpcheck.sweep import heartbeat
from fpcheck.sweep.feeder import call
from fpcheck.sweep.inputs import Rectangle
from fpcheck.sweep.job import Job
from fpcheck.sweep.judge import Judge, too_many_close_calls
from fpcheck.sweep.shards import Task
from fpcheck.sweep.strips import cut_strips, task_axes, within_rule
from fpcheck.sweep.summary import Records, Summary, fold
from fpcheck.targets.guard import Target

# Inputs, result, a formula's estimate, and eight float32 temporaries of the target's.
_BYTES_PER_INPUT = 64
_LARGEST_BATCH = 1 << 28
_LEFTOVER_CAPACITY = 1 << 20


def suits_device(job: Job) -> bool:
    whole_rows = job.operands.count == 1 or job.source.width <= 16
    needs_host = job.properties or job.reference.op.lists_zero_signs
    return job.takes_runs and whole_rows and job.request.layout == "contiguous" and not needs_host


class DeviceSweeper:
    def __init__(self, job: Job, target: Target) -> None:
        assert target.gpu
        self._job, self._target, self._gpu, self._judge = job, target, target.gpu, Judge(job)
        self._xp = xp = target.gpu.xp
        room = min(self._gpu.free_bytes() // _BYTES_PER_INPUT, _LARGEST_BATCH, job.inputs.size)
        self._capacity, paired = max(room, BLOCK), job.operands.count == 2
        self._code = device_code()
        self._formulas = {
            i: job.reference.code(f, "gpu") for i, f in enumerate(job.reference.formulas) if f
        }
        formula_room = self._capacity if self._formulas else 1
        self._arrays = {
            "pieces": self._upload(job.pieces),
            "rules": self._upload(job.rules.records),
            "wide_patterns": self._upload(self._judge.wide_patterns),
            "inputs": xp.empty(self._capacity, job.source.unsigned),
            "partners": xp.empty(self._capacity if paired else 1, job.source.unsigned),
            "anchors": xp.empty(formula_room, np.float64),
            "remainders": xp.empty(formula_room if paired else 1, np.float64),
            "bounds": xp.empty(formula_room, np.float64),
            "leftovers": xp.empty((_LEFTOVER_CAPACITY, 4), np.uint32),
        }
        if paired:
            self._arrays["input_values"] = self._upload(self._judge.input_values)

    def run(self, task: Task) -> Summary:
        job, judge = self._job, self._judge
        judge.reset()
        axes = task_axes(job, task)
        self._account_for_the_rest(axes)
        strips = cut_strips(job, axes)
        ends = strips["count"].cumsum()
        start = 0
        while start < len(strips) and not (job.fail_fast and judge.summary.has_unexcused_failure):
            before = ends[start] - strips["count"][start]
            stop = int(ends.searchsorted(before + self._capacity, "right"))
            self._sweep_batch(strips[start:stop])
            start = stop
        return judge.finish()

    def _account_for_the_rest(self, axes: Axes) -> None:
        """The inputs that are left out, and the open divisions."""
        for index, rule in enumerate(self._job.rules.records):
            down, across = ruled = within_rule(axes, rule)
            if not rule["judged"]:
                self._judge.summary.rule_counts["left_out"][index] += math.prod(
                    map(spans.size, ruled)
                )
            for rows in down if rule["open_case"] and across else ():
                keys = self._job.inputs.keys(Rectangle(rows, across))
                output = call(self._target, self._job.operands.split(keys))
                self._judge.judge_open(keys, output.bits, output.raised)

    def _sweep_batch(self, strips: Records) -> None:
        job = self._job
        strips["offset"] = strips["count"].cumsum() - strips["count"]
        on_device, count = self._upload(strips), int(strips["count"].sum())
        self._launch("fill_strips", len(strips), strips=on_device)
        heartbeat.OURS.calling(heartbeat.NOWHERE)
        arguments = ("inputs", "partners")[: job.operands.count]
        results = self._target.runner(*(self._arrays[name][:count] for name in arguments))
        heartbeat.OURS.returned()
        self._apply_formulas(strips)
        batch = self._launch("judge_strips", len(strips), strips=on_device, results=results)

        strips = self._gpu.to_host(on_device).view(STRIP)
        count = int(self._gpu.to_host(batch).view(BATCH)["leftover_count"][0])
        leftovers = self._gpu.to_host(self._arrays["leftovers"][:count])
        if count > _LEFTOVER_CAPACITY:
            raise too_many_close_calls(job, leftovers[:, 0])

        again = self._strips_to_name(strips) | self._perhaps_flushed(strips)
        for first, partner, width, length, offset in strips[again][
            ["first", "partner", "width", "count", "offset"]
        ].tolist():
            rows = Span(first, first + length // width - 1)
            block = (
                Rectangle(rows, (Span(partner, partner + width - 1),))
                if job.operands.count == 2
                else rows
            )
            self._judge.judge_run(block, self._gpu.to_host(results[offset : offset + length]))
        self._add_tallies(strips[~again])
        leftovers = leftovers[~again[leftovers[:, 3]]]
        leftovers = leftovers[np.lexsort(leftovers.T[1::-1])]
        for start in range(0, len(leftovers), BLOCK):
            *x, got, _ = leftovers[start : start + BLOCK].T
            self._judge.judge_widened(x[: job.operands.count], got)

    def _apply_formulas(self, strips: Records) -> None:
        """One launch for each run of strips that share a formula."""
        cuts = [0, *np.flatnonzero(np.diff(strips["formula"])) + 1, len(strips)]
        for run in (strips[a:b] for a, b in pairwise(cuts) if strips["formula"][a] >= 0):
            anchors, remainders, bounds = (
                self._gpu.address(self._arrays[name]) + 8 * int(run["offset"][0])
                for name in ("anchors", "remainders", "bounds")
            )
            count = int(run["count"].sum())
            record = self._upload(
                np.array((anchors, remainders, anchors, remainders, bounds, count), FORMULA_CALL)
            )
            code = self._formulas[int(run["formula"][0])]
            self._gpu.launch(code, "formula", -(-count // STRIP_THREADS), STRIP_THREADS, record)

    def _strips_to_name(self, strips: Records) -> NDArray[np.bool_]:
        """Those whose inputs a result may name, which the host's judge takes over."""
        summary, regions = self._judge.summary, strips["region"]
        named = _may_enter(summary.worst, regions["max_error"], strips["first"])
        for row, examples in enumerate(summary.examples):
            flags = regions["excused" if row >= FAULT_CLASSES else "failures"]["faults"]
            named |= _may_enter(
                examples, (flags >> row % FAULT_CLASSES & 1).astype(float), strips["first"]
            )
        return named

    def _perhaps_flushed(self, strips: Records) -> NDArray[np.bool_]:
        """Which strips have a misrounded pair and a subnormal argument. A strip has one sign."""
        source, found = self._job.source, np.zeros(len(strips), bool)
        if self._job.operands.count == 2 and not source.is_integer:
            for start in strips["first"], strips["partner"]:
                found |= start % source.sign_bit < 1 << source.precision - 1
            found &= strips["region"]["misrounded"] > 0
        return found

    def _add_tallies(self, strips: Records) -> None:
        summary, regions = self._judge.summary, strips["region"]
        rows, columns = self._job.inputs.rows, self._job.inputs.columns
        places = rows.region_of(strips["first"]) * columns.regions
        places += columns.region_of(strips["partner"])
        strips["totals"]["unexcused"] = regions["failures"]["count"]
        fold(summary.regions, places, regions)
        fold(summary.totals.reshape(1), np.zeros(len(strips), np.intp), strips["totals"])
        np.add.at(summary.rule_counts["excused"], strips["rule"], regions["excused"]["count"])

    def _launch(self, kernel: str, strip_count: int, **arrays: Any) -> Any:
        batch, job = np.zeros(1, BATCH), self._job
        batch["grid"], batch["piece_count"] = self._judge.grid, len(job.pieces)
        batch["input_bytes"] = job.source.unsigned.itemsize
        batch["result_bytes"] = job.result.unsigned.itemsize
        batch["leftover_capacity"] = _LEFTOVER_CAPACITY
        for name, array in (self._arrays | arrays).items():
            batch[f"{name}_at"] = self._gpu.address(array)
        on_device = self._upload(batch)
        self._gpu.launch(self._code, kernel, strip_count, STRIP_THREADS, on_device)
        self._gpu.synchronize()  # The target may read its input from another stream.
        return on_device

    def _upload(self, array: NDArray[Any]) -> Any:
        """At least one record, since a kernel looks at the first piece even if there is none."""
        return self._xp.array(np.frombuffer(array.tobytes().ljust(array.itemsize), np.uint8))


def _may_enter(
    ranking: Records, ranks: NDArray[np.float64], firsts: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Which strips can have an input for a ranking. Ties go to the lower input."""
    last = ranking[-1]
    able: NDArray[np.bool_] = (ranks > last["rank"]) | (
        (ranks == last["rank"]) & (ranks > 0) & (firsts <= int(last["input"]))
    )
    best = np.flatnonzero(able)[np.argsort(-ranks[able], kind="stable")][: len(ranking)]
    if len(best) < len(ranking):
        return able
    able &= (ranks > ranks[best[-1]]) | ((ranks == ranks[best[-1]]) & (firsts <= firsts[best[-1]]))
    return able
