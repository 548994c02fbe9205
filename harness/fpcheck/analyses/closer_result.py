"""Which of two results is nearer the exact value."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from fpcheck.errors import UsageError
from fpcheck.formats import spans
from fpcheck.formats.format import Bits, Doubles, Format, Real
from fpcheck.formats.integers import open_cases
from fpcheck.reference.base import Reference
from fpcheck.reference.load import has_estimates
from fpcheck.reference.unfit import FEW_INPUTS, no_table_fits, unfit_spans


def nearer_side(
    reference: Reference, source: Format, fmt: Format, x: Sequence[Bits], a: Bits, b: Bits
) -> Doubles:
    """Positive where `a` is nearer the exact value, negative where `b` is, and else 0."""
    side, close = np.zeros(len(a)), np.ones(len(a), bool)
    if has_estimates(reference.op, source, fmt):
        estimates, limit = reference.estimate(*map(source.widen, x)), float(fmt.limit)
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
        close |= unestimated
        if source.width * len(x) > 16 and not source.is_integer:  # Or else all inputs are few.
            _count_unestimated(reference, source.widen(x[0][unestimated]))
    if source.is_integer:
        undefined = np.logical_or(*open_cases(source, *x))
        side[undefined], close[undefined] = 0, False
    for i in np.flatnonzero(close).tolist():
        exact = reference.exact(*(source.value(int(bits[i])) for bits in x))
        side[i] = _nearer_exactly(exact, fmt, fmt.value(int(a[i])), fmt.value(int(b[i])))
    return side


def _count_unestimated(reference: Reference, patterns: Bits) -> None:
    """Stop a diff before it gives mpmath more inputs than that can judge in some seconds."""
    reference.unestimated += len(patterns)
    if reference.unestimated <= FEW_INPUTS or not len(patterns):
        return
    if (unfit := patterns[spans.among(patterns, unfit_spans(reference.pieces))]).size:
        raise no_table_fits(reference.op, reference.pieces, int(unfit[0]))
    raise UsageError(
        f"op {reference.op.name}: its formula has no finite bound at over {FEW_INPUTS:,} of the "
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
