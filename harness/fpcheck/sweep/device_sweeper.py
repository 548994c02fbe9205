"""The loop for a GPU target. Inputs are made, evaluated and judged on the device.

What comes back is a tally for each strip, the close calls, and the few strips that hold the worst
results or the first failures.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32
from fpcheck.formats.spans import Span, Spans
from fpcheck.kernels.records import (
    BATCH,
    BLOCK,
    EXAMPLES,
    FAULT_CLASSES,
    STRIP,
    STRIP_THREADS,
    WORST,
)
from fpcheck.sweep import heartbeat
from fpcheck.sweep.job import Job
from fpcheck.sweep.judge import Judge, too_many_close_calls
from fpcheck.sweep.shards import Task
from fpcheck.sweep.summary import Summary, fold
from fpcheck.sweep.trouble import Trouble
from fpcheck.targets.guard import Target

# Input, result, a formula's value and bound, and ten float32 temporaries of the target's.
_BYTES_PER_INPUT = 64
_LARGEST_BATCH = 1 << 28
_FORMULA_SHARE = 8  # A formula takes this fraction of a batch at a time, for its own temporaries.
_LEFTOVER_CAPACITY = 1 << 20


class DeviceSweeper:
    def __init__(self, job: Job, target: Target) -> None:
        assert target.gpu
        self._job, self._target, self._gpu, self._judge = job, target, target.gpu, Judge(job)
        self._xp = xp = target.gpu.xp
        room = min(self._gpu.free_bytes() // _BYTES_PER_INPUT, _LARGEST_BATCH, job.inputs.size)
        self._capacity = max(room, BLOCK)
        formula_room = self._capacity if job.table.formulas else 1
        self._arrays = {
            "pieces": self._upload(job.pieces),
            "rules": self._upload(job.rules.records),
            "wide_patterns": self._upload(self._judge.wide_patterns),
            "inputs": xp.empty(self._capacity, np.uint32),
            "values": xp.empty(formula_room, np.float64),
            "bounds": xp.empty(formula_room, np.float64),
            "leftovers": xp.empty((_LEFTOVER_CAPACITY, 2), np.uint32),
        }

    def run(self, task: Task, trouble: Trouble) -> Summary:
        job, judge = self._job, self._judge
        judge.reset()
        hulls = (
            Span(
                job.inputs.hull(job.inputs.block(r[0])).first,
                job.inputs.hull(job.inputs.block(r[-1])).last,
            )
            for r in task
        )
        inputs = spans.intersection(spans.union(hulls), job.inputs.within)
        for span in spans.intersection(spans.without(inputs, job.rules.left_out), trouble.proved):
            judge.judge_crashes(np.arange(span.size, dtype=np.uint32) + span.first)
        strips = self._strips(inputs, trouble.avoided)
        ends = strips["count"].cumsum()
        start = 0
        while start < len(strips) and not (job.fail_fast and judge.summary.has_unexcused_failure):
            before = ends[start] - strips["count"][start]
            stop = int(ends.searchsorted(before + self._capacity, "right"))
            self._sweep_batch(strips[start:stop])
            start = stop
        return judge.finish()

    def _strips(self, inputs: Spans, avoided: Spans) -> NDArray[np.void]:
        """Count the inputs that are left out, and cut up the rest."""
        length = min(BLOCK, 1 << self._job.inputs.region_shift)
        by_formula = spans.union(span for span, _ in self._job.table.formulas)
        cuts = {end for span, _ in self._job.table.formulas for end in (span.first, span.last + 1)}
        stretches = tuple(Span(a, b - 1) for a, b in pairwise(sorted(cuts | {0, 1 << 32})))
        parts = [np.zeros(0, STRIP)]
        for index, rule in enumerate(self._job.rules.records):
            ruled = spans.intersection([Span(int(rule["first"]), int(rule["last"]))], inputs)
            if not rule["judged"]:
                self._judge.summary.rule_counts["left_out"][index] += spans.size(ruled)
                continue
            ruled = spans.without(ruled, avoided)
            for first, last in spans.intersection(ruled, stretches):
                starts = np.arange(first - first % length, last + 1, length).clip(first)
                part = np.zeros(len(starts), STRIP)
                part["first"], part["count"] = starts, np.diff(starts, append=last + 1)
                part["rule"], part["by_formula"] = index, spans.contains(by_formula, first)
                parts.append(part)
        strips = np.concatenate(parts, dtype=STRIP)
        for field in "failures", "excused":
            strips["region"][field]["first"] = np.iinfo(np.uint64).max
        return strips

    def _sweep_batch(self, strips: NDArray[np.void]) -> None:
        strips["offset"] = strips["count"].cumsum() - strips["count"]
        on_device = self._upload(strips)
        self._launch("fill_strips", len(strips), strips=on_device)
        heartbeat.OURS.calling(heartbeat.NOWHERE)
        results = self._target.in_place(self._arrays["inputs"][: int(strips["count"].sum())])
        heartbeat.OURS.returned()
        self._apply_formulas(strips)
        batch = self._launch("judge_strips", len(strips), strips=on_device, results=results)

        strips = self._gpu.to_host(on_device).view(STRIP)
        count = int(self._gpu.to_host(batch).view(BATCH)["leftover_count"][0])
        leftovers = self._gpu.to_host(self._arrays["leftovers"][:count])
        if count > _LEFTOVER_CAPACITY:
            raise too_many_close_calls(self._job, FLOAT32.decode(leftovers[:, 0]))

        # The host's judge takes over the strips whose inputs a result may name.
        named = np.zeros(len(strips), bool)
        named[[*self._strips_to_name(strips)]] = True
        for first, length, offset in strips[named][["first", "count", "offset"]].tolist():
            copied = self._gpu.to_host(results[offset : offset + length])
            self._judge.judge_run(Span(first, first + length - 1), copied)
        self._add_tallies(strips[~named])
        leftovers = leftovers[leftovers[:, 0].argsort()]
        leftovers = leftovers[~named[strips["first"].searchsorted(leftovers[:, 0], "right") - 1]]
        for start in range(0, len(leftovers), BLOCK):
            self._judge.judge_widened(*leftovers[start : start + BLOCK].T)

    def _apply_formulas(self, strips: NDArray[np.void]) -> None:
        """`fill_strips` has put the inputs' values where the estimates go."""
        values, bounds, table = self._arrays["values"], self._arrays["bounds"], self._job.table
        chosen = strips[strips["by_formula"] != 0][["first", "count", "offset"]].tolist()
        chunk = max(self._capacity // _FORMULA_SHARE, 1)

        def span_of(strip: tuple[int, int, int]) -> tuple[Span, Any]:
            return next(pair for pair in table.formulas[::-1] if spans.contains(pair[:1], strip[0]))

        for (_, formula), group in groupby(chosen, span_of):
            places = spans.union(Span(offset, offset + count - 1) for _, count, offset in group)
            for first, last in places:
                for start in range(first, last + 1, chunk):
                    part = slice(start, min(start + chunk, last + 1))
                    values[part], bounds[part] = table.apply(formula, values[part].copy())

    def _strips_to_name(self, strips: NDArray[np.void]) -> Iterator[int]:
        summary, regions = self._judge.summary, strips["region"]
        # Strips rise, so a stable sort breaks ties by input.
        largest = np.argsort(-regions["max_error"], kind="stable")[:WORST]
        yield from largest[regions["max_error"][largest] > summary.worst["rank"][-1]]
        for row, examples in enumerate(summary.examples):
            flags = regions["excused" if row >= FAULT_CLASSES else "failures"]["faults"]
            if not examples["rank"].all():
                yield from np.flatnonzero(flags >> np.uint64(row % FAULT_CLASSES) & np.uint64(1))[
                    :EXAMPLES
                ]

    def _add_tallies(self, strips: NDArray[np.void]) -> None:
        summary, space, regions = self._judge.summary, self._job.inputs, strips["region"]
        strips["totals"]["unexcused"] = regions["failures"]["count"]
        fold(summary.regions, (strips["first"] >> space.region_shift) - space.first_region, regions)
        fold(summary.totals.reshape(1), np.zeros(len(strips), np.intp), strips["totals"])
        np.add.at(summary.rule_counts["excused"], strips["rule"], regions["excused"]["count"])

    def _launch(self, kernel: str, strip_count: int, **arrays: Any) -> Any:
        batch = np.zeros(1, BATCH)
        batch["grid"], batch["piece_count"] = self._judge.grid, len(self._job.pieces)
        batch["result_width"], batch["leftover_capacity"] = (
            self._job.result.width,
            _LEFTOVER_CAPACITY,
        )
        for name, array in (self._arrays | arrays).items():
            batch[f"{name}_at"] = self._gpu.address(array)
        on_device = self._upload(batch)
        self._gpu.launch(kernel, strip_count, STRIP_THREADS, on_device)
        self._gpu.synchronize()  # The target may read its input from another stream.
        return on_device

    def _upload(self, array: NDArray[Any]) -> Any:
        return self._xp.array(np.frombuffer(array.tobytes(), np.uint8))
