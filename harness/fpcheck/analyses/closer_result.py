"""Which of two results is nearer the exact value."""

from fractions import Fraction

import numpy as np

from fpcheck.errors import UsageError
from fpcheck.formats import spans
from fpcheck.formats.columns import Columns, Mask, point_at
from fpcheck.formats.format import Bits, Doubles, Format, Real
from fpcheck.formats.signature import Signature
from fpcheck.reference.base import Reference
from fpcheck.reference.load import has_estimates
from fpcheck.reference.unfit import FEW_INPUTS, unfit_error, unfit_spans


class CloserResult:
    def __init__(self, reference: Reference, signature: Signature) -> None:
        self._reference, self._signature = reference, signature
        self._unestimated = 0  # How many inputs have gone to mpmath for want of an estimate.

    def side(self, x: Columns, a: Bits, b: Bits) -> Doubles:
        """A number for each input: positive where `a` is nearer, negative where `b` is, else 0."""
        reference, source, fmt = self._reference, self._signature.source, self._signature.result
        side, close = np.zeros(len(a)), np.ones(len(a), bool)
        if has_estimates(reference.op, source, fmt):
            side, close = self._side_by_estimates(x, a, b)
        if open_boxes := reference.open_inputs(source):
            is_open = spans.in_boxes(x, open_boxes)
            side[is_open], close[is_open] = 0, False
        for i in np.flatnonzero(close).tolist():
            exact = reference.exact(*self._signature.values(point_at(x, i)))
            side[i] = _nearer_exactly(exact, fmt, fmt.value(int(a[i])), fmt.value(int(b[i])))
        return side

    def _side_by_estimates(self, x: Columns, a: Bits, b: Bits) -> tuple[Doubles, Mask]:
        """The sides, and which of them are too close to call."""
        signature, fmt = self._signature, self._signature.result
        estimates, limit = self._reference.estimate(*signature.widen(x)), float(fmt.limit)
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
        unestimated = ~(estimates["bound"] < np.inf)
        if signature.input_bits > 16 and not signature.source.is_integer:  # Or else all are few.
            self._count_unestimated(signature.source.widen(x[0][unestimated]))
        return side, close | unestimated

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


def _nearer_exactly(exact: Real, fmt: Format, a: float, b: float) -> int:
    if exact != exact or a != a or b != b:
        return int((a != a) == (exact != exact)) - int((b != b) == (exact != exact))
    if a == b:
        negative = np.signbit(exact) if isinstance(exact, float) else exact < 0
        return 1 if np.signbit(a) == negative else -1
    p, q, v = (
        Fraction(value) if fmt.holds(value) else fmt.limit * (1 if value > 0 else -1)
        for value in (a, b, exact)
    )
    return int(abs(p - v) < abs(q - v)) - int(abs(p - v) > abs(q - v))
