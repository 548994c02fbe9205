"""Where the exact value lies, for results at the two ends of their format's range.

An infinite result is a pole or an overflow, and a tiny one is exact or an underflow. The result
cannot tell these apart, so the op's estimates do, or else mpmath.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.job import Job
from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Columns
from fpcheck.formats.format import FLOAT32, Doubles, Real
from fpcheck.formats.spans import Span
from fpcheck.kernels.double_double import two_sum
from fpcheck.kernels.records import CONSTANT, POLYNOMIAL
from fpcheck.reference.doubles.formula import Formula64
from fpcheck.reference.load import can_estimate, double_table, formula64_spans, uses_pieces

Kinds = NDArray[np.int8]
_ROUNDING = 2.0**-50  # More than the relative error of adding up an estimate.


class Exact:
    """What the exact value is, beside a result."""

    UNDECIDED = 0
    RESULT = 1  # The result itself.
    INFINITE = 2
    BEYOND_LIMIT = 3  # It overflows in every rounding mode.
    BEYOND_LARGEST = 4  # It overflows in some.
    SUBNORMAL = 5  # It is at most the largest subnormal number, and is not the result.
    OTHER = 6


class RangeEnds:
    """Classifies the exact values of one of a job's results."""

    def __init__(self, job: Job) -> None:
        self._job, self._signature, fmt = job, job.signature, job.signature.result
        self._largest_subnormal = fmt.smallest_normal - fmt.value(1)

    def classify(self, x: Columns, got: Doubles) -> Kinds:
        """An `Exact` for each of some rising inputs, whose results are tiny or huge."""
        kinds = self._by_estimates(got, *self._estimates(x))
        for i in np.flatnonzero(kinds == Exact.UNDECIDED).tolist():
            point = self._signature.values(columns.point_at(x, i))
            kinds[i] = self._by_value(float(got[i]), self._job.reference.exact(*point))
        return kinds

    def is_constant_over(self, inputs: Span) -> bool:
        """Whether the op's table has one and the same estimate for all these inputs."""
        if not (self._job.uses_estimates and self._signature.arguments == (FLOAT32,)):
            return False
        pieces = self._job.reference.pieces
        piece = pieces[self._lasts.searchsorted(inputs.first)]
        is_flat = piece["kind"] == POLYNOMIAL and piece["curve"]["terms"] == 1
        has_slope = piece["linear"] or piece["quadratic"] or piece["curve"]["bound"]
        return bool(is_flat and not has_slope and inputs.last <= piece["last"])

    @cached_property
    def _lasts(self) -> NDArray[np.int64]:
        return self._job.reference.pieces["last"].astype(np.int64)

    def _by_value(self, got: float, exact: Real) -> int:
        fmt = self._signature.result
        size = -exact if exact < 0 else exact
        if size == math.inf:
            return Exact.INFINITE
        if exact == got:
            return Exact.RESULT
        if size > fmt.largest:
            return Exact.BEYOND_LIMIT if size >= fmt.limit else Exact.BEYOND_LARGEST
        return Exact.SUBNORMAL if size <= self._largest_subnormal else Exact.OTHER

    def _by_estimates(
        self,
        got: Doubles,
        anchor: Doubles,
        remainder: Doubles,
        bound: Doubles,
        exponent: NDArray[np.int32] | int,
    ) -> Kinds:
        """The same as `_by_value`, where an estimate leaves no doubt."""
        total, lost = two_sum(anchor, remainder)  # type: ignore[arg-type]  # Either may be larger.
        size, apart = np.abs(total), np.abs(total - np.ldexp(got, -exponent) + lost)
        limit = np.ldexp(float(self._signature.result.limit / 2), 1 - exponent)
        subnormal = np.ldexp(self._largest_subnormal, -exponent)
        is_subnormal = (apart > bound) & (size + bound <= subnormal * (1 - _ROUNDING))
        kinds = np.zeros(len(got), np.int8)
        kinds[(apart == 0) & (bound == 0)] = Exact.RESULT
        kinds[is_subnormal] = Exact.SUBNORMAL
        kinds[size - bound >= limit * (1 + _ROUNDING)] = Exact.BEYOND_LIMIT
        kinds[np.isinf(anchor) & (bound < math.inf)] = Exact.INFINITE
        return kinds

    def _estimates(self, x: Columns) -> tuple[Doubles, Doubles, Doubles, NDArray[np.int32] | int]:
        """Each input's anchor, remainder and bound, and the power of two that multiplies them."""
        reference, signature = self._job.reference, self._signature
        op, source = reference.op, signature.source
        if can_estimate(op, source, signature.result):
            found = reference.estimate(*signature.widen(x))
            return found["anchor"], found["remainder"], found["bound"], 0
        rows = np.tile([0.0, 0.0, math.inf, 0.0], (len(x[0]), 1))  # These claim nothing.
        if self._job.uses_estimates64:
            by_formula = spans.among(x[0], formula64_spans(op, source))
            if by_formula.any():
                rows[by_formula] = self._formula.estimate(columns.select(x, by_formula))
            places = np.flatnonzero(~by_formula)
            if uses_pieces(op, source, signature.result):
                # Only constant pieces are read, but nearly all that overflows lies in those.
                for piece, low, high in double_table(reference).cover(x[0][places].view(np.uint64)):
                    if piece["kind"] == CONSTANT:
                        row = piece["constant"], piece["sticky"], 0, piece["scale"]
                        rows[places[low:high]] = row
        anchor, remainder, bound, exponent = rows.T
        return anchor, remainder, bound, np.nan_to_num(exponent).clip(-5000, 5000).astype(np.int32)

    @cached_property
    def _formula(self) -> Formula64:
        return Formula64(self._job.reference, self._signature.source)
