"""Judges inputs as columns of 64 bits, by the op's formulas and pieces, as far as those decide."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.job import Job
from fpcheck.formats.columns import Columns, Places
from fpcheck.formats.format import Bits
from fpcheck.reference.doubles.formula import Formula64, argument_values, values64
from fpcheck.reference.doubles.table import DoubleTable
from fpcheck.reference.load import (
    double_table,
    formula64_spans,
    uses_formula_on_columns,
    uses_pieces,
)


class Estimates64:
    def __init__(self, job: Job, work: NDArray[np.void]) -> None:
        """`work` is the judge's `records.WORKSPACE`."""
        self._job, self._work = job, work
        op, source = job.reference.op, job.signature.source
        self._uses_pieces = uses_pieces(op, source, job.signature.result)
        self._uses_narrow_formula = uses_formula_on_columns(op, source)
        self._formula_ends = np.array(formula64_spans(op, source), np.uint64)

    @cached_property
    def _judge(self) -> Callable[..., None]:
        return self._job.kernels["judge_inputs64"]  # Only now, since it may have to be compiled.

    @cached_property
    def _table(self) -> DoubleTable:
        return double_table(self._job.reference)

    def judge(self, x: Columns, wide_results: Bits) -> Places:
        """Judge inputs that are in the order of tiles. Returns the places of those left open."""
        signature, work_at = self._job.signature, self._work.ctypes.data
        is_open = np.ones(len(wide_results), bool)
        results = [*map(np.ascontiguousarray, np.atleast_2d(wide_results.T))]
        values = argument_values(signature, x)
        values += [values64(signature.result.wide, bits) for bits in results]
        patterns = [np.ascontiguousarray(bits, np.uint64) for bits in (*x, *results)]
        names = [*"xyzw"[: len(x)], "results", "imaginaries"]
        for name, bits, given in zip(names, patterns, values, strict=False):
            self._work["batch64"][name] = bits.ctypes.data, given.ctypes.data
        self._work["batch64"]["open_at"] = is_open.ctypes.data
        if not self._uses_pieces:
            self._by_formula(0, len(is_open))
        else:
            bits, done = patterns[0], 0
            for first, last in [*self._formula_ends, (None, None)]:
                start = len(bits) if first is None else int(bits.searchsorted(first))
                for piece, low, high in self._table.cover(bits[done:start]):
                    self._judge(work_at, piece.ctypes.data, done + low, done + high)
                done = start if last is None else int(bits.searchsorted(last, "right"))
                self._by_formula(start, done)
            self._table.store()
        return np.flatnonzero(is_open) if is_open.any() else np.empty(0, np.intp)

    @cached_property
    def _formula(self) -> Formula64:
        return Formula64(self._job.reference, self._job.signature.source)

    def _by_formula(self, start: int, stop: int) -> None:
        if start < stop:
            self._work["formula64_at"] = 0 if self._uses_narrow_formula else self._formula.address
            self._judge(self._work.ctypes.data, 0, start, stop)
            self._work["formula64_at"] = 0  # A float32 pair has its own formula tried first.
