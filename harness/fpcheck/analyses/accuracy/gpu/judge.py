"""The GPU's side of a sweep: its arrays, and the launches of its kernels.

The methods named `start_*` return while their kernels run, so that the host can work meanwhile.
Kernels are ordered among themselves by sharing a stream. Between a kernel and anything else, be it
a copy or the target, stands a wait for the whole device, so no other stream's order matters.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fpcheck.analyses.accuracy.gpu.strips import DeviceBatch, is_wave
from fpcheck.analyses.accuracy.judge import Judge, too_many_close_calls
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records
from fpcheck.formats.format import Bits
from fpcheck.kernels.records import (
    BATCH_SIZE,
    DEVICE_BATCH,
    FORMULA,
    PHASE,
    POLYNOMIAL,
    STRIP,
    TILE_PLAN,
    WARP,
)
from fpcheck.targets.gpu import Gpu

COPIED_STRIPS = 16  # How many strips' results the host has room for at once.
_UNDECIDED_CAPACITY = 1 << 20


class DeviceJudge:
    """The arrays for any one of some batches. Each batch goes through the methods in order."""

    def __init__(
        self,
        job: Job,
        judge: Judge,
        gpu: Gpu,
        code: bytes,
        formulas: Mapping[int, bytes],
        batches: Sequence[DeviceBatch],
    ) -> None:
        self._job, self._gpu, self._code, self._formulas = job, gpu, code, formulas
        self._narrow_results = judge.wide_patterns.size > 0
        self._arrays = self._allocate(judge, batches)
        self._results: Any = None

        # A record for each formula, which differ only in naming it. Other kernels take the first.
        self._records = records = self._pinned(max(formulas, default=0) + 1, DEVICE_BATCH)
        records[:] = np.zeros((), DEVICE_BATCH)
        records["params"], records["formula"] = judge.params, np.arange(len(records))
        records["input_bytes"] = job.signature.source.unsigned.itemsize
        records["result_bytes"] = job.signature.result.unsigned.itemsize
        records["undecided_capacity"] = len(self._arrays["undecided"])
        for name, array in self._arrays.items():
            records[f"{name}_at"] = gpu.address(array)
        self._device_records = gpu.xp.empty((len(records), DEVICE_BATCH.itemsize), np.uint8)
        self._all_strips = self._pinned(len(self._arrays["strips"]), STRIP)
        self._copied_results = self._pinned(
            COPIED_STRIPS * BATCH_SIZE, job.signature.result.unsigned
        )

    def _allocate(self, judge: Judge, batches: Sequence[DeviceBatch]) -> dict[str, Any]:
        """The arrays that a `records.DEVICE_BATCH` points at, apart from the target's results."""
        job, xp, paired = self._job, self._gpu.xp, self._job.signature.arity == 2
        inputs, tiles = max(b.inputs for b in batches), max(b.tiles for b in batches)
        strips, rotations = max(len(b.strips) for b in batches), max(b.rotations for b in batches)
        estimates = inputs * any((b.strips["kind"] == FORMULA).any() for b in batches)
        # The largest come first, so that no small one is cut from a large block of the pool.
        arrays = {
            "anchors": xp.empty(estimates, np.float64),
            "remainders": xp.empty(estimates * paired, np.float64),
            "bounds": xp.empty(estimates, np.float64),
            "wide_results": xp.empty(inputs * self._narrow_results, np.uint32),
            "inputs": xp.empty(inputs, job.signature.source.unsigned),
            "y_bits": xp.empty(inputs * paired, job.signature.source.unsigned),
            "doubtful": xp.empty((tiles, WARP), np.uint64),
            "plans": xp.empty((tiles, TILE_PLAN.itemsize), np.uint8),
            "rotations": xp.empty((rotations, PHASE.itemsize), np.uint8),
            "undecided": xp.empty((min(inputs, _UNDECIDED_CAPACITY), 4), np.uint32),
            "strips": xp.empty((strips, STRIP.itemsize), np.uint8),
        }
        tables = {
            # At least one, since a kernel may read the first piece even where there is none.
            "pieces": job.reference.pieces
            if len(job.reference.pieces)
            else np.zeros(1, job.reference.pieces.dtype),
            "rules": job.rules.records,
            "wide_patterns": judge.wide_patterns,
            "input_values": judge.input_values,
        }
        return arrays | {name: xp.array(_bytes_of(t)) for name, t in tables.items() if t.size}

    def _pinned(self, count: int, dtype: DTypeLike) -> NDArray[Any]:
        """An array on the host that the GPU can copy to and from at full speed."""
        memory = self._gpu.xp.cuda.alloc_pinned_memory(count * np.dtype(dtype).itemsize)
        return np.frombuffer(memory, dtype, count)

    def start_filling(self, batch: DeviceBatch) -> None:
        """Make a batch's inputs, and its formulas' estimates."""
        self._batch, self._strips = batch, self._all_strips[: len(batch.strips)]
        self._results, self._strips[:] = None, batch.strips
        self._arrays["strips"][: len(batch.strips)].set(_bytes_of(self._strips))
        self._upload_records()
        self._launch(self._code, "fill_strips")
        for formula in np.unique(batch.strips["formula"][batch.strips["kind"] == FORMULA]).tolist():
            self._launch(self._formulas[formula], "formula", formula)

    def arguments(self) -> list[Any]:
        """The target's arguments, once they are ready for any stream to read."""
        self._gpu.synchronize()
        names = ("inputs", "y_bits")[: self._job.signature.arity]
        return [self._arrays[name][: self._batch.inputs] for name in names]

    def start_judging(self, results: Any) -> None:
        self._results = results
        self._records["results_at"] = self._gpu.address(results)
        if not self._narrow_results:
            self._records["wide_results_at"] = self._records["results_at"]
        self._upload_records()
        needed = {
            "widen_strips": self._narrow_results,
            "plan_tiles": True,
            "clear_polynomials": (self._strips["kind"] == POLYNOMIAL).any(),
            "clear_waves": is_wave(self._strips).any(),
            "clear_formulas": (self._strips["kind"] == FORMULA).any(),
            "judge_strips": True,
        }
        for kernel, is_needed in needed.items():
            if is_needed:
                self._launch(self._code, kernel)

    def findings(self) -> tuple[Records, NDArray[np.uint32]]:
        """The strips with their tallies, and the close calls: x, y, result and strip."""
        gpu = self._gpu
        gpu.synchronize()
        self._arrays["strips"][: len(self._strips)].get(out=_bytes_of(self._strips))
        count = int(gpu.to_host(self._device_records[0]).view(DEVICE_BATCH)["undecided_count"][0])
        undecided = gpu.to_host(self._arrays["undecided"][:count])
        if count > len(undecided):
            raise too_many_close_calls(self._job, undecided[:, 0])
        return self._strips.copy(), undecided

    def copy_results(self, strips: Records) -> list[Bits]:
        """The results of up to COPIED_STRIPS strips. They last until the next such call."""
        copies = []
        for slot, (offset, count) in enumerate(strips[["offset", "count"]].tolist()):
            copies.append(self._copied_results[slot * BATCH_SIZE :][:count])
            self._results[offset : offset + count].get(out=copies[-1], blocking=False)
        self._gpu.synchronize()
        return copies

    def _upload_records(self) -> None:
        """This also waits for every earlier copy, and sets the count of undecided inputs to 0."""
        self._device_records.set(_bytes_of(self._records))
        self._gpu.synchronize()

    def _launch(self, code: bytes, kernel: str, formula: int = 0) -> None:
        record = self._device_records[formula]
        self._gpu.launch(code, kernel, len(self._strips), self._batch.threads, record)


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view with a row of bytes for each element, since CuPy has no nested records."""
    return array.view(np.uint8).reshape(len(array), array.itemsize)
