"""Feeds results to the compiled judge, with ever better estimates until each input is decided."""

import math

import numpy as np
from numpy.typing import NDArray

from fpcheck.errors import HarnessError
from fpcheck.formats.format import FLOAT32, Bits
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import BLOCK, CASE, CRASH, TILE, TRUTH, WORKSPACE
from fpcheck.reference.truths import make_grid, truth_of
from fpcheck.sweep.job import Job
from fpcheck.sweep.summary import Summary

# More close calls than this in one task would take mpmath minutes, and a sweep hours.
MOST_CLOSE_CALLS = 1 << 15


class Judge:
    """Inputs must rise within each call, and there may be a block of them at most."""

    def __init__(self, job: Job) -> None:
        self._job, self._table, self._kernels = job, job.table, job.kernels
        self._judge_run = job.kernels["judge_run"]
        # Leftovers are settled once there is a block of them, and one more block must still fit.
        self._leftovers = np.empty((2, 2 * BLOCK), np.uint32)
        self._points = np.empty((3, BLOCK), np.uint32)  # Inputs, the same widened, and results.
        self._formula = np.empty((2, BLOCK))
        self._ramp = np.arange(-TILE / 2, TILE)
        self.wide_patterns = np.empty(0, np.uint32)
        if job.result.width < FLOAT32.width:
            every_result = np.arange(1 << job.result.width, dtype=np.uint32)
            self.wide_patterns = np.asarray(job.result.widen(every_result), np.uint32)

        self._work = work = np.zeros((), WORKSPACE)
        self._work_at, self._leftover_count = work.ctypes.data, work["leftover_count"]
        work["grid"] = self.grid = make_grid(job.table, job.source, job.result)
        work["piece_count"], work["rotation_piece"] = len(job.pieces), -1
        work["region_shift"], work["first_region"] = (
            job.inputs.region_shift,
            job.inputs.first_region,
        )
        work["counting"][:TILE] = np.arange(TILE)
        self._point_at(
            pieces=job.pieces,
            ramp=self._ramp,
            rules=job.rules.records,
            leftover_inputs=self._leftovers[0],
            leftover_results=self._leftovers[1],
            formula_values=self._formula[0],
            formula_bounds=self._formula[1],
        )
        self.reset()

    def _point_at(self, **arrays: NDArray[np.generic]) -> None:
        for name, array in arrays.items():
            self._work[f"{name}_at"] = array.ctypes.data

    def reset(self) -> None:
        self.summary, self._close_calls = self._job.empty_summary(), 0
        self._leftover_count[...] = 0
        self._point_at(**vars(self.summary))

    def finish(self) -> Summary:
        """All that has been judged since the last reset."""
        self._refine_leftovers()
        return self.summary

    def judge_run(self, run: Span, results: Bits) -> None:
        if self._table.formulas:
            self._table.apply_formulas_to_run(run, *self._formula)
        results_at = results.ctypes.data
        if self.wide_patterns.size:
            lookup, wide_at = self.wide_patterns.ctypes.data, self._points[2].ctypes.data
            self._kernels["widen_results"](
                lookup, self._job.result.width, results_at, wide_at, run.size
            )
            results_at = wide_at
        self._judge_run(self._work_at, run.first, len(results), results_at)
        if int(self._leftover_count) >= BLOCK:
            self._refine_leftovers()

    def judge_points(self, inputs: Bits, results: Bits) -> None:
        wide_results = self._job.result.widen(results)
        if self._job.uses_estimates:
            self.judge_widened(inputs, wide_results)
        else:
            self._judge_exactly(self._cases(inputs, wide_results), thorough=False)

    def judge_widened(self, inputs: Bits, results: Bits) -> None:
        """With an estimate for each input, and then mpmath for the close calls."""
        points, earlier = self._points[:, : len(inputs)], int(self._leftover_count)
        points[0], points[1], points[2] = inputs, self._job.source.widen(inputs), results
        self._table.apply_formulas(points[1], *self._formula)
        addresses = points[0].ctypes.data, points[2].ctypes.data
        self._kernels["judge_points"](self._work_at, *addresses, len(inputs))
        close_calls = self._cases(*self._leftovers[:, earlier : self._leftover_count])
        self._leftover_count[...] = earlier
        self._close_calls += len(close_calls)
        if self._close_calls > MOST_CLOSE_CALLS:
            raise too_many_close_calls(self._job, close_calls["x"])
        self._judge_exactly(close_calls, thorough=False)

    def judge_crashes(self, inputs: Bits) -> None:
        cases = self._cases(inputs, np.zeros_like(inputs))
        cases["outcome"] = CRASH
        self._judge(cases, np.array([truth_of(math.nan, self._job.result)] * len(cases), TRUTH))

    def examine(self, inputs: Bits, results: Bits) -> tuple[NDArray[np.void], list[int]]:
        """The `records.CASE`s by mpmath alone, and the correctly rounded results."""
        cases = self._cases(inputs, self._job.result.widen(results))
        truths = self._judge_exactly(cases, thorough=True)
        return cases, [self._job.result.round(value) for value in truths["expected"].tolist()]

    def _refine_leftovers(self) -> None:
        leftovers = self._leftovers[:, : self._leftover_count]
        inputs, results = leftovers[:, leftovers[0].argsort(kind="stable")]
        self._leftover_count[...] = 0
        for start in range(0, len(inputs), BLOCK):
            self.judge_widened(inputs[start : start + BLOCK], results[start : start + BLOCK])

    def _cases(self, inputs: Bits, wide_results: Bits) -> NDArray[np.void]:
        cases = np.zeros(len(inputs), CASE)
        cases["input"], cases["x"] = inputs, self._job.source.decode(inputs)
        cases["result"], cases["got"] = wide_results, self._job.result.wide.decode(wide_results)
        return cases

    def _judge_exactly(self, cases: NDArray[np.void], thorough: bool) -> NDArray[np.void]:
        values = (self._table.exact(x, thorough=thorough) for x in cases["x"].tolist())
        truths = np.array([truth_of(value, self._job.result) for value in values], TRUTH)
        self._judge(cases, truths)
        return truths

    def _judge(self, cases: NDArray[np.void], truths: NDArray[np.void]) -> None:
        self._kernels["judge_cases"](
            self._work_at, cases.ctypes.data, truths.ctypes.data, len(cases)
        )


def too_many_close_calls(job: Job, x: NDArray[np.float64]) -> HarnessError:
    return HarnessError(
        f"op {job.table.op.name}: from {x.min():.9g} to {x.max():.9g}, too many results lie on a "
        "rounding tie or on the tolerance for mpmath to settle. If the op is exact in float64 "
        "there, declare estimates=[fpcheck.Formula(low, high, lambda x: (values, 0))]; otherwise "
        "move the tolerance slightly"
    )
