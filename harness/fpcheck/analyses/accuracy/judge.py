"""Feeds results to the compiled judge, with ever better estimates until each input is decided."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.accuracy import cases
from fpcheck.analyses.accuracy.estimates64 import Estimates64
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Part, Records, bytes_of
from fpcheck.exceptions import HarnessError
from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Columns, Places, Point
from fpcheck.formats.format import FLOAT32, Bits
from fpcheck.inputs.batch import Batch, ConsecutiveBatch
from fpcheck.inputs.buckets import bucket_ends
from fpcheck.inputs.source import Cut
from fpcheck.kernels.records import BATCH_SIZE, CRASH, EXAMPLE, PAIR, TILE, TRACE, X, Y
from fpcheck.reference.table import Table
from fpcheck.reference.truths import format_params
from fpcheck.reference.unfit import FEW_INPUTS, unfit_spans

# More close calls than this in one task would take mpmath minutes, and a sweep hours.
MOST_CLOSE_CALLS = 1 << 15
_SHORTEST_ROW = 64  # Shorter ones cost more in calls than their pairs do one by one.
_STRIDE, _SHORTEST_RUN = 251, 24  # Pairs in shorter runs than this are worth sorting.
_WORTH_COMPILING = 64  # So many close calls among float32 pairs go to the op's formula64 first.
_IN_KERNELS = "totals", "regions", "buckets", "rule_counts", "worst", "examples"


def judges_in_tiles(job: Job) -> bool:
    """Whether a job's inputs are consecutive ones, which the kernels can make for themselves."""
    has_kernel = job.signature.source == FLOAT32 or job.signature.arity == 2
    return has_kernel and job.uses_estimates and job.inputs.kind == "range"


class Judge:
    """Adds its verdicts to a part of a summary. A call takes up to a batch of rising inputs."""

    takes_shortcuts = True  # Tests turn this off, to hold the shortcuts to the plain classifier.

    def __init__(self, job: Job, part: Part) -> None:
        self.job, self._reference, self._kernels = job, job.reference, job.kernels
        self._signature, self.part, self._rules = job.signature, part, self.rule_records(job)
        self._uses_estimates, self._in_tiles = job.uses_estimates, judges_in_tiles(job)
        self._judged_exactly = 0
        self._unfit = unfit_spans(job.reference.pieces)
        source, result = job.signature.source, job.signature.result
        # The undecided are settled once there is a batch of them, and one more must still fit.
        self._undecided = np.empty((2 * BATCH_SIZE, PAIR + 1), np.uint32)
        self._wide_results = np.empty(BATCH_SIZE, np.uint32)
        self._inexact = np.empty(3 * BATCH_SIZE * job.rules.records["exact"].max(), EXAMPLE)
        self._ramp = np.arange(-TILE / 2, TILE)
        self.wide_patterns, self.input_values = np.empty(0, np.uint32), np.empty(0)
        if result.width < FLOAT32.width:
            self.wide_patterns = np.asarray(result.widen(_every(result.unsigned)), np.uint32)

        self._work = work = job.reference.new_workspace()
        self._work_at, self._undecided_count = work.ctypes.data, work["undecided_count"]
        self._suspect_count, self.shortcut_counts = work["suspect_count"], work["shortcut_counts"]
        work["takes_shortcuts"] = self.takes_shortcuts
        work["params"] = self.params = format_params(job.reference, source, result)
        work["params"]["column"] = job.column or 0
        work["params"]["by_norm"] = job.rules.tolerance.complex_error == "norm"
        work["rows"], work["columns"] = (*job.inputs.cuts, Cut())[:PAIR]
        work["counting"][:TILE] = np.arange(TILE)
        self._point_at(
            ramp=self._ramp,
            rules=self._rules,
            undecided=self._undecided,
            inexact=self._inexact,
            misses=work["coarse_error" if result.rounding == "nearest" else "coarse_miss"],
        )
        self._inexact_count, self._inexact_taken = work["inexact_count"], 0
        self._point_at(**{name: part[name] for name in _IN_KERNELS})
        self.bucket_ends = bucket_ends(job.inputs)
        if self.bucket_ends.size:
            work["bucket_count"] = self.bucket_ends.size
            self._point_at(bucket_ends=self.bucket_ends)
        if job.signature.arity == 2 and source.width < FLOAT32.width:
            self.input_values = source.decode(_every(source.unsigned))
            self._point_at(input_values=self.input_values)
        self._estimates64, self._uses_estimates64 = Estimates64(job, work), job.uses_estimates64
        self.reset()

    @classmethod
    def rule_records(cls, job: Job) -> Records:
        """The job's rules, as this kind of judge applies them."""
        return job.rules.records

    def _point_at(self, **arrays: NDArray[np.generic]) -> None:
        for name, array in arrays.items():
            self._work[f"{name}_at"] = array.ctypes.data

    def reset(self) -> None:
        self._close_calls = self._undecided_count[...] = self._inexact_count[...] = 0

    def finish(self) -> None:
        """Settle the inputs that are still undecided."""
        x, results = self._take_undecided(0)
        for start in range(0, len(results), BATCH_SIZE):
            part = slice(start, start + BATCH_SIZE)
            # A row's estimates are as good as any that its pairs would get one by one.
            settle = self.judge_widened if len(x) == 1 else self._settle_close_calls
            settle(columns.select(x, part), results[part])

    @property
    def suspect_count(self) -> int:
        """How many results have been set aside as likely failures, or are inexact."""
        return int(self._suspect_count) + self._inexact_taken + int(self._inexact_count)

    def pending_memory(self) -> Iterator[memoryview]:
        """The bytes of its lists of undecided and of inexact results."""
        for count, entries in (
            (self._undecided_count, self._undecided),
            (self._inexact_count, self._inexact),
        ):
            yield bytes_of(count)
            yield bytes_of(entries[: int(count)])  # By now, a restored count is in place.

    def take_inexact(self) -> Records:
        """The results that missed a representable value. Take them after each batch."""
        count, self._inexact_count[...] = int(self._inexact_count), 0
        self._inexact_taken += count
        return self._inexact[:count]

    def begin_tracing(self) -> None:
        """Send every result to the classifier, and list each for `take_traces`."""
        self._traces = np.empty(BATCH_SIZE, TRACE)
        self._work["takes_shortcuts"] = False
        self._point_at(traces=self._traces)

    def take_traces(self) -> Records:
        """A `records.TRACE` of each result since the last call. Take them after each batch."""
        count, self._work["trace_count"] = int(self._work["trace_count"]), 0
        return self._traces[:count].copy()

    def take_tops(self) -> tuple[int, int, int]:
        """The workspace's `sum_of_tops` and `top`, and mpmath's inputs, since the last call."""
        found = int(self._work["sum_of_tops"]), int(self._work["top"]), self._judged_exactly
        self._work["sum_of_tops"] = self._work["top"] = self._judged_exactly = 0
        return found

    def judge_batch(self, batch: Batch, results: Bits) -> None:
        if not (self._in_tiles and isinstance(batch, ConsecutiveBatch)) or (
            batch.others and spans.size(batch.others[0]) < _SHORTEST_ROW
        ):
            self.judge_scattered(batch.columns(), results)
            return
        results_at, rows = results.ctypes.data, batch.rows
        if self.wide_patterns.size:
            lookup, wide_at = self.wide_patterns.ctypes.data, self._wide_results.ctypes.data
            self._kernels["widen_results"](
                lookup, results.itemsize, results_at, wide_at, batch.size
            )
            results_at = wide_at
        if not batch.others:
            self._kernels["judge_consecutive"](self._work_at, rows.first, batch.size, results_at)
        else:
            for row, span in product(range(rows.first, rows.last + 1), batch.others[0]):
                self._kernels["judge_row"](self._work_at, row, span.first, span.size, results_at)
                results_at += 4 * span.size
        if int(self._undecided_count) >= BATCH_SIZE:
            self.finish()

    def judge_scattered(self, x: Columns, results: Bits) -> None:
        """Judge any inputs. Those that the rules reserve are passed over."""
        results = self._signature.result.widen(results)
        if self._uses_estimates:
            self.judge_widened(x, results)
            return
        if self._uses_estimates64 and len(results):
            x, results = self._judge_by_estimates64(x, results)
            if not len(results):
                return
        rules = self.job.rules.at(x)
        left_out = rules["judged"] == 0
        self.judge_crashes(columns.select(x, left_out))  # Their rule has them only counted.
        wanted = ~left_out & (rules["reserved"] == 0)
        self._judge_exactly(columns.select(x, wanted), results[wanted])

    def judge_widened(self, x: Columns, results: Bits) -> None:
        """Judge by an estimate for each input, and then by mpmath where that is too close."""
        x, results = self._judge_by_estimates(x, results)
        if isinstance(self._reference, Table) and self._reference.op.refine and len(results):
            refined = self._reference.refined(*self._signature.widen(x))
            x, results = self._judge_by_estimates(x, results, refined)
        self._settle_close_calls(x, results)

    def judge_crashes(self, x: Columns) -> None:
        self.judge_cases(*cases.crashed_cases(x, self._signature.result.is_complex))

    def examine(self, point: Point, result: Point | None) -> tuple[np.void, Point | None]:
        """One `records.CASE` by mpmath alone, and the right result if there is just one.

        A result has a pattern for each part. None says that the target raised an exception.
        """
        fmt, x = self._signature.result, self._signature.columns([point])
        given = np.array([result or (0,) * len(self._signature.results)], fmt.unsigned)
        found, truths = self.exact_cases(x, given if fmt.is_complex else fmt.widen(given[0]), True)
        found["outcome"] = CRASH if result is None else 0
        signed_zeros = not cases.has_open_zero_sign(self.job, x, found)[0]
        expected = map(fmt.round, truths["expected"].ravel()[: given.size].tolist())
        return self.judge_cases(found, truths, signed_zeros)[0], (*expected,)

    def exact_cases(self, x: Columns, wide_results: Bits, thorough: bool) -> cases.Cases:
        return cases.exact_cases(self.job, x, wide_results, thorough)

    def judge_cases(self, found: Records, truths: Records, signed_zeros: bool = True) -> Records:
        """Classify and tally cases. Without `signed_zeros`, either zero will do."""
        order = self._tile_order([*found["input"].T[: self._signature.arity]])
        found, truths, rules = found[order], truths[order], self._rules
        if not signed_zeros:
            rules = rules.copy()
            rules["signed_zeros"] = False
        self._point_at(rules=rules)
        self._kernels["judge_cases"](
            self._work_at, found.ctypes.data, truths.ctypes.data, len(found)
        )
        self._point_at(rules=self._rules)
        return found

    def _judge_by_estimates(
        self, x: Columns, results: Bits, given: Records | None = None
    ) -> tuple[Columns, Bits]:
        """Judge what the estimates decide, and return the rest."""
        count, earlier = len(results), int(self._undecided_count)
        order, second = self._tile_order(x), x[Y] if x[1:] else self._signature.source.widen(x[X])
        arrays = [np.ascontiguousarray(bits[order], np.uint32) for bits in (x[X], second, results)]
        arguments = self._work_at, *(array.ctypes.data for array in arrays), count
        if len(x) == 2:
            self._kernels["judge_pairs"](*arguments)
        else:
            self._kernels["judge_points"](*arguments, 0 if given is None else given.ctypes.data)
        return self._take_undecided(earlier)

    def _judge_by_estimates64(self, x: Columns, results: Bits) -> tuple[Columns, Bits]:
        order = self._tile_order(x)
        x, results = columns.select(x, order), results[order]
        undecided = self._estimates64.judge(x, results)
        undecided = undecided[columns.rising_order(columns.select(x, undecided))]
        return columns.select(x, undecided), results[undecided]

    def _tile_order(self, x: Columns) -> slice | Places:
        """An order of the inputs that makes long tiles.

        Pairs make them once those adjoin that share a column of regions and of rules.
        """
        if len(x) == 1:
            return slice(None)
        # A sample mostly comes in such runs already, which a few neighbours are enough to show.
        these, next_ones = (self._column_of(x[Y][k : len(x[Y]) - 1 + k : _STRIDE]) for k in (0, 1))
        if np.count_nonzero(these != next_ones) * _SHORTEST_RUN < len(these):
            return slice(None)
        return self._column_of(x[Y]).argsort(kind="stable")

    def _column_of(self, y: Bits) -> NDArray[np.uint16]:
        column = self.job.inputs.cuts[Y].region_of(y)
        if len(starts := self.job.rules.boxes.starts[Y]) > 1:
            column += starts.searchsorted(y, "right").astype(np.uint16)
        return column

    def _take_undecided(self, start: int) -> tuple[Columns, Bits]:
        *x, results = self._undecided[start : self._undecided_count].T
        self._undecided_count[...], order = start, columns.rising_order(x)
        formats = zip(x, self._signature.arguments, strict=False)
        return [bits[order].astype(fmt.unsigned) for bits, fmt in formats], results[order]

    def _settle_close_calls(self, x: Columns, results: Bits) -> None:
        is_wide_pair = [fmt.part for fmt in self._signature.arguments] == [FLOAT32, FLOAT32]
        if is_wide_pair and self._reference.op.formula64 and len(results) >= _WORTH_COMPILING:
            x, results = self._judge_by_estimates64(x, results)
        foreseen = np.zeros(len(results), bool)
        if self._reference.op.lists_zero_signs:  # A zero comes here however good its estimate is.
            foreseen = results << 1 == 0
        elif self._unfit:  # The plan has made sure that these are few.
            foreseen = spans.among(self._signature.source.widen(x[X]), self._unfit)
        self._close_calls += int(np.count_nonzero(~foreseen))
        if self._close_calls > MOST_CLOSE_CALLS and self.job.inputs.size > FEW_INPUTS:
            raise too_many_close_calls(self.job, x[X][~foreseen])
        if len(results):
            self._judge_exactly(x, results)

    def _judge_exactly(self, x: Columns, results: Bits) -> None:
        self._judged_exactly += len(results)
        found, truths = self.exact_cases(x, results, thorough=False)
        open_signs = cases.has_open_zero_sign(self.job, x, found)
        self.judge_cases(found[~open_signs], truths[~open_signs])
        if open_signs.any():
            self.judge_cases(found[open_signs], truths[open_signs], signed_zeros=False)


def _every(dtype: np.dtype[np.unsignedinteger]) -> Bits:
    return np.arange(1 << 8 * dtype.itemsize, dtype=dtype)


def too_many_close_calls(job: Job, inputs: Bits) -> HarnessError:
    x = job.signature.source.decode(inputs)
    return HarnessError(
        f"op {job.reference.op.name}: from {x.min():.9g} to {x.max():.9g}, too many results lie "
        "on a rounding tie or on the tolerance for mpmath to settle. If the op is exact in float64 "
        "there, declare estimates=[fpcheck.Formula(low, high, lambda x: (value, 0))]; otherwise "
        "move the tolerance slightly"
    )
