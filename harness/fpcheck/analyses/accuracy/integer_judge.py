"""The judge of the integers that an op gives for floats. They are compared exactly."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.accuracy import cases
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records
from fpcheck.formats import columns
from fpcheck.formats.columns import Columns, Mask, Point
from fpcheck.formats.format import Bits, Doubles
from fpcheck.inputs.batch import Batch, ConsecutiveBatch
from fpcheck.kernels.records import CRASH
from fpcheck.reference.integer_results import IntegerReference
from fpcheck.spec import integer_casts
from fpcheck.spec.integer_casts import CAST_CASES, CAST_OUTCOMES, CONSTANT_OUTCOMES


class IntegerJudge(Judge):
    """A wrong result goes to the kernels as how far off it is. The right ones are only counted."""

    @classmethod
    def rule_records(cls, job: Job) -> Records:
        """Rules that allow no error, whatever they allow an op's other result."""
        records = job.rules.records.copy()
        records["ulp"] = -1
        for limit in "steps", "atol", "rtol", "ulp_growth", "steps_growth":
            records[limit] = 0
        return records

    @cached_property
    def _integers(self) -> IntegerReference:
        assert isinstance(self.job.reference, IntegerReference)
        return self.job.reference

    def judge_batch(self, batch: Batch, results: Bits) -> None:
        if not (self.takes_shortcuts and self._clears_as_constant(batch, results)):
            self.judge_scattered(batch.columns(), results)

    def _clears_as_constant(self, batch: Batch, results: Bits) -> bool:
        """Count a batch whose results are all one number, if its two ends show that to be right."""
        if not isinstance(batch, ConsecutiveBatch) or results.min() != results.max():
            return False
        job, op, source = self.job, self.job.definition, self.job.signature.source
        x = [np.array(batch.rows, source.unsigned)]
        (low, high), rules = sorted(map(source.value, batch.rows)), job.rules.index_of(x)
        is_steady = any(a <= low and high <= b for a, b in (*op.rising, *op.falling))
        is_steady &= not any(low <= special <= high for special, _ in op.special_cases)
        regions, has_one_sign = job.inputs.region_of(x), x[0][0] ^ x[0][1] < source.sign_bit
        if not (has_one_sign and (is_steady or (low != low and high != high))):
            return False
        if rules[0] != rules[1] or regions[0] != regions[1] or not self._rules["judged"][rules[0]]:
            return False
        distances, cells = self._distances(x, results[[0, 0]])
        varies = cells[0] >= 0 and cells[0] % len(CAST_OUTCOMES) >= CONSTANT_OUTCOMES
        if distances.any() or cells[0] != cells[1] or varies:
            return False
        self._count_right(regions[:1], batch.size)
        self._count_outcomes(cells[:1], batch.size)
        return True

    def judge_scattered(self, x: Columns, results: Bits) -> None:
        if (left_out := self.job.rules.left_out.mask(x)) is not None:
            self.judge_crashes(columns.select(x, left_out))  # Their rule has them only counted.
            x, results = columns.select(x, ~left_out), results[~left_out]
        distances, cells = self._distances(x, results)
        self._count_outcomes(cells)
        if distances.any():
            is_wrong = (distances != 0) & ~self._flushed(x, results, distances)
            wrong = columns.select(x, is_wrong)
            self.judge_cases(*self._cases(wrong, results[is_wrong], distances[is_wrong]))
            x = columns.select(x, ~is_wrong)
        self._count_right(self.job.inputs.region_of(x))

    def examine(self, point: Point, result: Point | None) -> tuple[np.void, Point | None]:
        signature, fmt = self.job.signature, self.job.signature.result
        x, results = signature.columns([point]), np.array(result or (0,), fmt.unsigned)
        whole = np.array([float(self._integers.exact(*signature.values(point)))])
        distances = self._distances(x, results, whole)[0]
        found, truths = self._cases(x, results, distances * ~self._flushed(x, results, distances))
        found["outcome"] = CRASH if result is None else 0
        expected = (fmt.round(whole.item()),) if integer_casts.fits(fmt, whole)[0] else None
        return self.judge_cases(found, truths)[0], expected

    def _cases(self, x: Columns, results: Bits, distances: Doubles) -> cases.Cases:
        found, truths = cases.blank_cases(x, self.job.signature.result.widen(results))
        found["got"] = np.abs(distances)
        return found, truths

    def _distances(
        self, x: Columns, results: Bits, whole: Doubles | None = None
    ) -> tuple[Doubles, NDArray[np.int8]]:
        """How far off each result is; and its cell of `open_outcomes`, or else -1.

        An outcome that is not allowed is off by 1. `whole` may have the right results.
        """
        fmt, values = self.job.signature.result, self.job.signature.source.decode(x[0])
        got, cells = results.view(fmt.dtype), np.full(len(results), -1, np.int8)
        whole = self._integers.whole_numbers(values) if whole is None else whole
        distances = _difference(got, whole)
        if self.job.definition.kind != "cast":
            for special, _ in self.job.definition.special_cases:
                if not (chosen := _are(values, special)).any():
                    continue
                gaps = [
                    abs(_difference(got[chosen], n)) for n in self._integers.allowed(special) or ()
                ]
                distances[chosen] = np.min(gaps, axis=0) if gaps else 0
        elif (is_open := ~integer_casts.fits(fmt, whole)).any():
            distances[is_open], cells[is_open] = self._open(whole[is_open], results[is_open])
        return distances, cells

    def _flushed(self, x: Columns, results: Bits, distances: Doubles) -> Mask:
        """Which wrong results are a zero's, for a subnormal that may be flushed. It counts them."""
        source = self.job.signature.source
        found = (np.abs(source.decode(x[0])) < source.smallest_normal) & (distances != 0)
        found &= self._rules["flush_inputs"][self.job.rules.index_of(x)] != 0
        zeros = x[0][found] & source.unsigned.type(source.sign_bit)
        found[found] = self._distances([zeros], results[found])[0] == 0
        self.part["totals"]["flushed"] += np.uint64(np.count_nonzero(found))
        return np.asarray(found)

    def _open(self, whole: Doubles, results: Bits) -> tuple[Mask, NDArray[Any]]:
        """For casts that do not fit: which have an outcome that is not allowed, and their cells."""
        allowed, is_nan = self.job.rules.tolerance.open_cases, np.isnan(whole)
        happened = integer_casts.cast_outcomes(self.job.signature.result, whole, results)
        in_range, at_nan = (np.isin(CAST_OUTCOMES, allowed[case])[:, None] for case in CAST_CASES)
        excused = happened & np.where(is_nan, at_nan, in_range)
        is_wrong = ~excused.any(axis=0)
        counted = np.where(is_wrong, happened, excused).argmax(axis=0)  # The first that is allowed.
        return is_wrong, is_nan * len(CAST_OUTCOMES) + counted

    def _count_right(self, regions: NDArray[np.uint16], times: int = 1) -> None:
        counts = np.bincount(regions, minlength=self.job.inputs.region_count) * times
        self.part["regions"]["checked"] += counts.astype(np.uint64)
        self.part["totals"]["histogram"][0] += len(regions) * times
        self.part["totals"]["in_buckets"] += len(regions) * times  # No bucket is read for these.

    def _count_outcomes(self, cells: NDArray[np.int8], times: int = 1) -> None:
        if (cells := cells[cells >= 0]).size:
            counts = self.part["open_outcomes"].reshape(-1)
            counts += (np.bincount(cells, minlength=len(counts)) * times).astype(np.uint64)


def _difference(got: NDArray[Any], whole: Doubles | float) -> Doubles:
    """got - whole, which is 0 only if they are equal, though a float64 cannot hold every int64."""
    if got.itemsize < 8:
        return np.asarray(got.astype(np.float64) - whole)
    low = got & 0xFFFFFFFF
    return np.asarray(((got - low).astype(np.float64) - whole) + low)


def _are(values: Doubles, special: float) -> Mask:
    if math.isnan(special):
        return np.isnan(values)
    return np.asarray(values.view(np.uint64) == np.float64(special).view(np.uint64))
