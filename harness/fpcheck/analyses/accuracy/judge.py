"""Feeds results to the compiled judge, with ever better estimates until each input is decided."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.accuracy.cases import (
    crashed_cases,
    exact_cases,
    has_open_zero_sign,
    open_divisions,
)
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records, Summary
from fpcheck.errors import HarnessError
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, Bits
from fpcheck.formats.spans import Span
from fpcheck.inputs.source import Rectangle
from fpcheck.kernels.records import BATCH_SIZE, EXAMPLE, TILE
from fpcheck.reference.table import Table
from fpcheck.reference.truths import format_params
from fpcheck.reference.unfit import FEW_INPUTS, unfit_spans

# More close calls than this in one task would take mpmath minutes, and a sweep hours.
MOST_CLOSE_CALLS = 1 << 15
_SHORTEST_ROW = 64  # Shorter ones cost more in calls than their pairs do one by one.


class Judge:
    """Within each call, inputs must rise, and there may be a block of them at most."""

    takes_shortcuts = True  # Tests turn this off, to hold the shortcuts to the plain classifier.

    def __init__(self, job: Job) -> None:
        self._job, self._reference, self._kernels = job, job.reference, job.kernels
        self._operands, self._uses_estimates = job.operands, job.uses_estimates
        self._unfit = unfit_spans(job.pieces)
        # Leftovers are settled once there is a block of them, and one more block must still fit.
        self._undecided = np.empty((2 * BATCH_SIZE, 3), np.uint32)
        # Inputs; their partners, or else the inputs widened; and results.
        self._points = np.empty((3, BATCH_SIZE), np.uint32)
        self._inexact = np.empty(3 * BATCH_SIZE, EXAMPLE)
        self._ramp = np.arange(-TILE / 2, TILE)
        self._open: list[tuple[Bits, Bits, NDArray[np.bool_]]] = []
        self.wide_patterns, self.input_values = np.empty(0, np.uint32), np.empty(0)
        if job.result.width < FLOAT32.width:
            self.wide_patterns = np.asarray(
                job.result.widen(_every(job.result.unsigned)), np.uint32
            )

        self._work = work = job.reference.new_workspace()
        self._work_at, self._undecided_count = work.ctypes.data, work["undecided_count"]
        self._suspect_count, self.shortcut_counts = work["suspect_count"], work["shortcut_counts"]
        work["takes_shortcuts"] = self.takes_shortcuts
        work["params"] = self.params = format_params(job.reference, job.source, job.result)
        work["rows"], work["columns"] = job.inputs.rows, job.inputs.columns
        work["counting"][:TILE] = np.arange(TILE)
        self._point_at(
            ramp=self._ramp,
            rules=job.rules.records,
            undecided=self._undecided,
            inexact=self._inexact,
            misses=work["coarse_error" if job.result.rounding == "nearest" else "coarse_miss"],
        )
        if job.operands.count == 2 and job.source.width < FLOAT32.width:
            self.input_values = job.source.decode(_every(job.source.unsigned))
            self._point_at(input_values=self.input_values)
        self.reset()

    def _point_at(self, **arrays: NDArray[np.generic]) -> None:
        for name, array in arrays.items():
            self._work[f"{name}_at"] = array.ctypes.data

    def reset(self) -> None:
        self.summary, self._close_calls, self._open = self._job.empty_summary(), 0, []
        self._undecided_count[...] = self._work["inexact_count"] = 0
        self._views: list[memoryview] = []
        in_kernels = "totals", "regions", "rule_counts", "worst", "examples"
        self._point_at(**{name: getattr(self.summary, name) for name in in_kernels})

    def finish(self) -> Summary:
        """All that has been judged since the last reset."""
        self._settle_undecided()
        self._settle_open()
        return self.summary

    @property
    def suspect_count(self) -> int:
        """How many results have been set aside for a better estimate as likely failures."""
        return int(self._suspect_count)

    def progress(self) -> list[memoryview]:
        """The bytes that hold all that it has been given since the last reset."""
        self._settle_open()
        self._views = self._views or [
            array.reshape(-1).view(np.uint8).data for array in vars(self.summary).values()
        ]
        return [*self._views, self._undecided[: self._undecided_count].data]

    def restore(self, progress: bytes) -> None:
        """Go on from those bytes."""
        start = 0
        for array in vars(self.summary).values():
            array.reshape(-1)[:] = np.frombuffer(progress, array.dtype, array.size, start)
            start += array.nbytes
        undecided_inputs = np.frombuffer(progress, np.uint32, offset=start).reshape(-1, 3)
        self._undecided[: len(undecided_inputs)], self._undecided_count[...] = (
            undecided_inputs,
            len(undecided_inputs),
        )

    def take_inexact(self) -> Records:
        """The results that missed a representable value. Take them after each block."""
        count, self._work["inexact_count"] = int(self._work["inexact_count"]), 0
        return self._inexact[:count]

    def judge_consecutive(self, block: Span | Rectangle, results: Bits) -> None:
        if isinstance(block, Rectangle) and spans.size(block.columns) < _SHORTEST_ROW:
            self.judge_keys(self._job.inputs.keys(block), results)
            return
        results_at = results.ctypes.data
        if self.wide_patterns.size:
            lookup, wide_at = self.wide_patterns.ctypes.data, self._points[2].ctypes.data
            self._kernels["widen_results"](
                lookup, results.itemsize, results_at, wide_at, len(results)
            )
            results_at = wide_at
        if isinstance(block, Span):
            self._kernels["judge_consecutive"](self._work_at, block.first, len(results), results_at)
        else:
            for row in range(block.rows.first, block.rows.last + 1):
                for span in block.columns:
                    self._kernels["judge_row"](
                        self._work_at, row, span.first, span.size, results_at
                    )
                    results_at += 4 * span.size
        if int(self._undecided_count) >= BATCH_SIZE:
            self._settle_undecided()

    def judge_keys(self, keys: Bits, results: Bits) -> None:
        """Open divisions are passed over, since they come to `judge_open`."""
        x, results = self._operands.split(keys), self._job.result.widen(results)
        if self._uses_estimates:
            self.judge_widened(x, results)
            return
        rules = self._job.rules.at(x)
        left_out, wanted = rules["judged"] == 0, (rules["judged"] != 0) & (rules["reserved"] == 0)
        self._judge(*crashed_cases([bits[left_out] for bits in x]))  # Which only counts them.
        self._judge_exactly([bits[wanted] for bits in x], results[wanted])

    def judge_widened(self, x: Sequence[Bits], results: Bits) -> None:
        """With an estimate for each input, and then mpmath for the close calls."""
        x, results = self._estimate(x, results)
        if isinstance(self._reference, Table) and self._reference.op.refine and len(results):
            x, results = self._estimate(
                x, results, self._reference.refined(self._job.source.widen(x[0]))
            )
        self._settle(x, results)

    def judge_crashes(self, keys: Bits) -> None:
        self._judge(*crashed_cases(self._operands.split(keys)))

    def judge_open(self, keys: Bits, results: Bits, raised: NDArray[np.bool_]) -> None:
        """A block has only a few, so they are gathered."""
        self._open.append((keys, results, raised))
        if len(self._open) >= 256 or len(keys) >= TILE or self._job.fail_fast:
            self._settle_open()

    def examine(self, key: int, result: int) -> tuple[np.void, int | None]:
        """One `records.CASE` by mpmath alone, and the right result if there is just one."""
        job, x = self._job, self._operands.split(np.array([key], self._operands.dtype))
        got = np.array([result], job.result.unsigned)
        if job.rules.at(x)["reserved"][0]:
            return self._judge(*open_divisions(job, x, got, np.zeros(1, bool))[:2])[0], None
        cases, truths = exact_cases(job, x, job.result.widen(got), thorough=True)
        right = (
            job.reference.exact(*self._operands.values(key))
            if job.source.is_integer
            else float(truths["expected"][0])
        )
        signed_zeros = not has_open_zero_sign(job, x, cases)[0]
        return self._judge(cases, truths, signed_zeros)[0], job.result.round(right)

    def _estimate(
        self, x: Sequence[Bits], results: Bits, given: Records | None = None
    ) -> tuple[list[Bits], Bits]:
        """Judge what the estimates decide, and return the rest."""
        count, earlier = len(results), int(self._undecided_count)
        points, order = self._points[:, :count], self._tile_order(x)
        points[0], points[2] = x[0][order], results[order]
        points[1] = x[1][order] if len(x) > 1 else self._job.source.widen(x[0])
        addresses = self._work_at, points[0].ctypes.data, points[2].ctypes.data
        if len(x) > 1:
            self._kernels["judge_pairs"](*addresses, count)
        else:
            self._kernels["judge_points"](
                *addresses, count, 0 if given is None else given.ctypes.data
            )
        return self._take_undecided(earlier)

    def _tile_order(self, x: Sequence[Bits]) -> slice | NDArray[np.intp]:
        """Pairs make long tiles once those that share a column of regions and of rules adjoin."""
        if len(x) == 1:
            return slice(None)
        cut, starts = self._job.inputs.columns, self._job.rules.starts[1]
        columns = cut.region_of(x[1]).astype(np.uint16)
        if len(starts) > 1:
            columns += starts.searchsorted(x[1], "right").astype(np.uint16)
        return columns.argsort(kind="stable")

    def _take_undecided(self, start: int) -> tuple[list[Bits], Bits]:
        undecided_inputs = self._undecided[start : self._undecided_count]
        self._undecided_count[...] = start
        *x, results = undecided_inputs[np.lexsort(undecided_inputs.T[1::-1])].T
        return [
            bits.astype(self._job.source.unsigned) for bits in x[: self._operands.count]
        ], results

    def _settle_undecided(self) -> None:
        x, results = self._take_undecided(0)
        for start in range(0, len(results), BATCH_SIZE):
            part = (
                [bits[start : start + BATCH_SIZE] for bits in x],
                results[start : start + BATCH_SIZE],
            )
            # A row's estimates are as good as any that its pairs would get one by one.
            (self.judge_widened if len(x) == 1 else self._settle)(*part)

    def _settle(self, x: Sequence[Bits], results: Bits) -> None:
        foreseen = np.zeros(len(results), bool)
        if self._reference.op.lists_zero_signs:  # A zero comes here however good its estimate is.
            foreseen = results << 1 == 0
        elif self._unfit:  # The job has made sure that these are few.
            foreseen = spans.among(self._job.source.widen(x[0]), self._unfit)
        self._close_calls += int(np.count_nonzero(~foreseen))
        if self._close_calls > MOST_CLOSE_CALLS and self._job.inputs.size > FEW_INPUTS:
            raise too_many_close_calls(self._job, x[0][~foreseen])
        if len(results):
            self._judge_exactly(x, results)

    def _judge_exactly(self, x: Sequence[Bits], results: Bits) -> None:
        cases, truths = exact_cases(self._job, x, results, thorough=False)
        open_signs = has_open_zero_sign(self._job, x, cases)
        self._judge(cases[~open_signs], truths[~open_signs])
        if open_signs.any():
            self._judge(cases[open_signs], truths[open_signs], signed_zeros=False)

    def _settle_open(self) -> None:
        if self._open:
            keys, results, raised = map(np.concatenate, zip(*self._open, strict=True))
            order, self._open = keys.argsort(kind="stable"), []
            x = self._operands.split(keys[order])
            cases, truths, places = open_divisions(self._job, x, results[order], raised[order])
            np.add.at(self.summary.open_outcomes.reshape(-1), places, 1)
            self._judge(cases, truths)

    def _judge(self, cases: Records, truths: Records, signed_zeros: bool = True) -> Records:
        """Without `signed_zeros`, either zero will do, whatever the rules say."""
        order = self._tile_order(cases["input"].T[: self._operands.count])
        cases, truths, rules = cases[order], truths[order], self._job.rules.records
        if not signed_zeros:
            rules = rules.copy()
            rules["signed_zeros"] = False
        self._point_at(rules=rules)
        self._kernels["judge_cases"](
            self._work_at, cases.ctypes.data, truths.ctypes.data, len(cases)
        )
        self._point_at(rules=self._job.rules.records)
        return cases


def _every(dtype: np.dtype[np.unsignedinteger]) -> Bits:
    return np.arange(1 << 8 * dtype.itemsize, dtype=dtype)


def too_many_close_calls(job: Job, inputs: Bits) -> HarnessError:
    x = job.source.decode(inputs)
    return HarnessError(
        f"op {job.reference.op.name}: from {x.min():.9g} to {x.max():.9g}, too many results lie "
        "on a rounding tie or on the tolerance for mpmath to settle. If the op is exact in float64 "
        "there, declare estimates=[fpcheck.Formula(low, high, lambda x: (value, 0))]; otherwise "
        "move the tolerance slightly"
    )
