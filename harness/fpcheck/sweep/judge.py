"""Feeds results to the compiled judge, with ever better estimates until each input is decided."""

import numpy as np
from numpy.typing import NDArray

from fpcheck.errors import HarnessError
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, Bits
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import BLOCK, CASE, TILE, TRUTH, UNDECIDED, WORKSPACE
from fpcheck.reference.truths import make_grid, truth_of
from fpcheck.sweep.job import Job
from fpcheck.sweep.summary import Summary

# More close calls than this in one task would take mpmath minutes, and a sweep hours.
_MOST_CLOSE_CALLS = 1 << 16
# A formula's temporary arrays then stay in the level-2 cache.
_FORMULA_CHUNK = 1 << 13


class Judge:
    def __init__(self, job: Job) -> None:
        self._job, self._table = job, job.table
        kernels = job.kernels
        self._judge_run, self._judge_cases = kernels["judge_run"], kernels["judge_cases"]
        self._locate = kernels["locate_estimates"]
        self.takes_runs = job.source == FLOAT32 and job.uses_estimates

        # Leftovers are settled once there is a block of them, and one more block must still fit.
        self._leftovers = np.empty((2, 2 * BLOCK), np.uint32)
        self._ramp = np.arange(-TILE / 2, TILE)
        self._widen, self._widened = kernels["widen_results"], np.empty(BLOCK, np.uint32)
        self._wide_patterns = None
        if job.result.width < FLOAT32.width:
            self._wide_patterns = job.result.widen(
                np.arange(1 << job.result.width, dtype=np.uint32)
            )
        self._formula = np.empty((2, BLOCK))
        self._grid = make_grid(job.table, job.source, job.result)
        self._work = work = np.zeros((), WORKSPACE)
        self._work_at, self._leftover_count = work.ctypes.data, work["leftover_count"]
        work["grid"], work["piece_count"], work["rotation_piece"] = self._grid, len(job.pieces), -1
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
        self._start_summary()

    def _point_at(self, **arrays: NDArray[np.generic]) -> None:
        for name, array in arrays.items():
            self._work[f"{name}_at"] = array.ctypes.data

    def _start_summary(self) -> None:
        self._summary, self._close_calls = self._job.empty_summary(), 0
        self._point_at(**vars(self._summary))

    def take_summary(self) -> Summary:
        """All that has been judged since the last call."""
        self._settle_leftovers()
        summary = self._summary
        self._start_summary()
        return summary

    def has_found_failure(self) -> bool:
        return self._summary.has_unexcused_failure

    def judge_run(self, run: Span, results: Bits) -> None:
        for span, formula in self._table.formulas:
            for first, last in spans.intersection([run], (span,)):
                for start in range(first, last + 1, _FORMULA_CHUNK):
                    bits = np.arange(start, min(start + _FORMULA_CHUNK, last + 1), dtype=np.uint32)
                    values, bounds = self._formula[:, start - run.first :][:, : len(bits)]
                    self._table.apply(formula, FLOAT32.decode(bits), values, bounds)
        results_at = results.ctypes.data
        if self._wide_patterns is not None:
            lookup = self._wide_patterns.ctypes.data, self._job.result.width
            self._widen(*lookup, results_at, results_at := self._widened.ctypes.data, len(results))
        self._judge_run(self._work_at, run.first, len(results), results_at)
        if self._leftover_count >= BLOCK:
            self._settle_leftovers()

    def _settle_leftovers(self) -> None:
        inputs, results = self._leftovers[:, : self._leftover_count]
        self._leftover_count[...] = 0
        if len(inputs):
            order = inputs.argsort(kind="stable")
            self._judge_points(self._cases(inputs[order], results[order]))

    def judge_points(self, inputs: Bits, results: Bits) -> None:
        """`inputs` must rise."""
        self._judge_points(self._cases(inputs, self._job.result.widen(results)))

    def _judge_points(self, cases: NDArray[np.void]) -> None:
        if self._job.uses_estimates:
            estimates = self._table.estimate(self._job.source.widen(cases["input"]))
            truths = np.empty(len(cases), TRUTH)
            self._locate(
                self._grid.ctypes.data, estimates.ctypes.data, truths.ctypes.data, len(cases)
            )
            self._judge(cases, truths)
            cases = cases[cases["outcome"] >= UNDECIDED]
            self._count_close_calls(cases)
        self._judge_exactly(cases, thorough=False)

    def examine(self, inputs: Bits, results: Bits) -> tuple[NDArray[np.void], list[int]]:
        """The `records.CASE`s by mpmath alone, and the correctly rounded results."""
        cases = self._cases(inputs, self._job.result.widen(results))
        truths = self._judge_exactly(cases, thorough=True)
        return cases, [self._job.result.round(value) for value in truths["expected"].tolist()]

    def _cases(self, inputs: Bits, results: Bits) -> NDArray[np.void]:
        cases = np.zeros(len(inputs), CASE)
        cases["input"], cases["x"] = inputs, self._job.source.decode(inputs)
        cases["result"], cases["got"] = results, self._job.result.wide.decode(results)
        return cases

    def _judge_exactly(self, cases: NDArray[np.void], thorough: bool) -> NDArray[np.void]:
        values = (self._table.exact(x, thorough=thorough) for x in cases["x"].tolist())
        truths = np.array([truth_of(value, self._job.result) for value in values], TRUTH)
        self._judge(cases, truths)
        return truths

    def _judge(self, cases: NDArray[np.void], truths: NDArray[np.void]) -> None:
        self._judge_cases(self._work_at, cases.ctypes.data, truths.ctypes.data, len(cases))

    def _count_close_calls(self, cases: NDArray[np.void]) -> None:
        self._close_calls += len(cases)
        if self._close_calls > _MOST_CLOSE_CALLS:
            raise HarnessError(
                f"op {self._table.op.name}: from {cases['x'].min():.9g} to {cases['x'].max():.9g}, "
                "too many results lie on a rounding tie or on the tolerance for mpmath to settle. "
                "If the op is exact in float64 there, declare estimates=[fpcheck.Formula(low, "
                "high, lambda x: (values, 0))]; otherwise move the tolerance slightly"
            )
