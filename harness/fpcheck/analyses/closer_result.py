"""Which of two results is nearer the exact value."""

from fractions import Fraction
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fpcheck.exceptions import UsageError
from fpcheck.formats import spans
from fpcheck.formats.columns import Columns, Mask, point_at
from fpcheck.formats.format import Bits, Doubles, Format, Real
from fpcheck.formats.signature import Signature
from fpcheck.reference.base import Reference
from fpcheck.reference.integer_results import IntegerReference
from fpcheck.reference.load import can_estimate
from fpcheck.reference.unfit import FEW_INPUTS, unfit_error, unfit_spans
from fpcheck.spec.integer_casts import fits

_ZERO_SIGN, _NAN = 2.0**-400, 2.0**400  # The weights of those differences in a part of a complex64.


class CloserResult:
    def __init__(self, reference: Reference, signature: Signature) -> None:
        self._reference, self._signature = reference, signature
        self._unestimated = 0  # How many inputs have gone to mpmath for want of an estimate.

    def side(self, x: Columns, a: Columns, b: Columns) -> Doubles:
        """A number for each input: positive where `a` is nearer, negative where `b` is, else 0.

        Each has a column for each part of the result.
        """
        reference, source, fmt = self._reference, self._signature.source, self._signature.result
        if isinstance(reference, IntegerReference):
            whole = reference.whole_numbers(source.decode(x[0]))
            nearer = np.abs(fmt.decode(b[0]) - whole) - np.abs(fmt.decode(a[0]) - whole)
            return np.where(fits(fmt, whole), nearer, 0)
        side, close = np.zeros(len(x[0])), np.ones(len(x[0]), bool)
        if can_estimate(reference.op, source, fmt):
            side, close = self._side_by_estimates(x, a, b)
        if open_boxes := reference.open_inputs(source):
            is_open = spans.in_boxes(x, open_boxes)
            side[is_open], close[is_open] = 0, False
        for i in np.flatnonzero(close).tolist():
            exact = reference.parts((*self._signature.values(point_at(x, i)),))
            p, q = (map(fmt.value, point_at(results, i)) for results in (a, b))
            total = sum(map(partial(_advantage, fmt), exact, p, q))
            side[i] = (total > 0) - (total < 0)
        return side

    def _side_by_estimates(self, x: Columns, a: Columns, b: Columns) -> tuple[Doubles, Mask]:
        """The sides, and which of them are too close to call."""
        signature, fmt = self._signature, self._signature.result
        estimates = self._reference.estimate(*signature.widen(x)).reshape(len(a), -1)
        sides, close = zip(*map(self._side_of_part, estimates, a, b), strict=True)
        unestimated = ~(estimates["bound"] < np.inf).all(axis=0)
        if signature.input_bits > 16 and signature.is_plain and not signature.source.is_integer:
            self._count_unestimated(signature.source.widen(x[0][unestimated]))  # Else they are few.
        if not fmt.is_complex:
            return sides[0], close[0] | unestimated
        # A part's share of the squared distance is its side times how far apart the two are.
        limit, total = float(fmt.limit), np.zeros(len(x[0]))
        for side, is_close, p, q in zip(sides, close, a, b, strict=True):
            apart = np.abs(fmt.decode(p).clip(-limit, limit) - fmt.decode(q).clip(-limit, limit))
            total += np.where(p != q, side * np.nan_to_num(apart + _ZERO_SIGN, nan=_NAN), 0)
            unestimated |= is_close & (p != q)
        return total, unestimated

    def _side_of_part(self, estimates: NDArray[np.void], a: Bits, b: Bits) -> tuple[Doubles, Mask]:
        fmt, limit = self._signature.result, float(self._signature.result.limit)
        anchor, remainder = estimates["anchor"], estimates["remainder"]
        p, q = fmt.decode(a).clip(-limit, limit), fmt.decode(b).clip(-limit, limit)
        middle, apart = (p + q) / 2, p - q
        past_middle = (anchor - middle) + remainder
        # The midpoint of two results that are very far apart is rounded.
        close = np.abs(past_middle) < estimates["bound"] + np.abs(apart) * 2.0**-51
        side = past_middle * np.sign(apart)
        zeros = np.flatnonzero(apart == 0)
        total = np.where(remainder[zeros] == 0, anchor[zeros], anchor[zeros] + remainder[zeros])
        side[zeros], close[zeros] = np.copysign(1, total) * np.copysign(1, p[zeros]), False
        if (nans := np.flatnonzero(np.isnan(past_middle))).size:
            wanted = np.isnan(anchor[nans])
            side[nans] = 1.0 * (np.isnan(p[nans]) == wanted) - (np.isnan(q[nans]) == wanted)
        return side, close

    def _count_unestimated(self, patterns: Bits) -> None:
        """Stop a diff before it gives mpmath more inputs than that can judge in some seconds."""
        op, pieces = self._reference.op, self._reference.pieces
        self._unestimated += len(patterns)
        if self._unestimated <= FEW_INPUTS or not len(patterns):
            return
        if (unfit := patterns[spans.among(patterns, unfit_spans(pieces))]).size:
            raise unfit_error(op, pieces, int(unfit[0]))
        raise UsageError(
            f"op {op.name}: its formula has no finite bound at over {FEW_INPUTS:,} of the "
            "inputs where the targets differ, which is too many for mpmath; narrow the --range or "
            "take a --sample"
        )


def _advantage(fmt: Format, exact: Real, a: float, b: float) -> Fraction:
    """By how much the square of a's error is less than b's. A NaN outweighs every number."""
    if exact != exact or a != a or b != b:
        return (((a != a) == (exact != exact)) - ((b != b) == (exact != exact))) * fmt.limit**3
    if a == b:
        negative = np.signbit(exact) if isinstance(exact, float) else exact < 0
        return (int(np.signbit(a) == negative) - int(np.signbit(b) == negative)) / fmt.limit**5
    p, q, v = (
        Fraction(value) if fmt.holds(value) else fmt.limit * (1 if value > 0 else -1)
        for value in (a, b, exact)
    )
    return (q - v) ** 2 - (p - v) ** 2
