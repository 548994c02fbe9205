"""Pieces for inputs that no table fits. mpmath judges a few; a run with many is refused."""

import math
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from fpcheck.exceptions import UsageError
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32
from fpcheck.formats.spans import Span, Spans
from fpcheck.kernels.records import POLYNOMIAL
from fpcheck.reference.curves import constant_curve
from fpcheck.reference.exact import PRECISION_CAP, WORKING_PRECISION
from fpcheck.reference.pieces import Piece
from fpcheck.spec.op import Op

# mpmath judges this many inputs in seconds. It is more than all of a 16-bit format, and less
# than one batch.
FEW_INPUTS = 100_000
_SLIGHT_GAP = 1 << 22  # Half a binade.


class UnfitReason(IntEnum):
    """The reason that no table fits a piece."""

    ERRATIC = 1
    ROUGH_WAVE = 2
    CANCELS = 3  # mpmath cannot be trusted there either, so not even one input is judged.


_REASONS = {
    UnfitReason.ERRATIC: "it jumps or oscillates too often",
    UnfitReason.ROUGH_WAVE: "the amplitudes of its Wave are not smooth",
    UnfitReason.CANCELS: (
        f"its expression still cancels at {PRECISION_CAP} bits and needs rewriting"
    ),
}


def unfit_piece(span: Span, reason: UnfitReason, precision: int = WORKING_PRECISION) -> Piece:
    """A piece with an infinite bound. It has no formula, so that field holds the reason."""
    curve = constant_curve(0.0, math.inf)
    return Piece(*span, formula=reason, precision=precision, constant=1.0, curve=curve)


def is_unfit(pieces: NDArray[np.void], reason: UnfitReason | None = None) -> NDArray[np.bool_]:
    """For each piece, whether it is unfit for this reason, or by default for any."""
    reasons = np.where(pieces["kind"] == POLYNOMIAL, pieces["formula"], 0)
    return np.asarray(reasons != 0 if reason is None else reasons == reason)


def unfit_spans(pieces: NDArray[np.void], reason: UnfitReason | None = None) -> Spans:
    """The float32 patterns that are unfit for this reason, or by default for any."""
    ends = pieces[is_unfit(pieces, reason)][["first", "last"]]
    return spans.union(map(Span._make, ends.tolist()))


def unfit_error(op: Op, pieces: NDArray[np.void], bits: int) -> UsageError:
    """The error that names the unfit range around a float32 pattern."""
    reason = UnfitReason(pieces["formula"][pieces["last"].searchsorted(np.uint64(bits))])
    # A few inputs that do fit, such as those around a breakpoint, do not end the range.
    ranges: list[Span] = []
    for span in unfit_spans(pieces, reason):
        if ranges and span.first - ranges[-1].last < _SLIGHT_GAP:
            span = Span(ranges.pop().first, span.last)
        ranges.append(span)
    low, high = sorted(map(FLOAT32.value, next(span for span in ranges if span.last >= bits)))
    fallback = (
        ""
        if reason == UnfitReason.CANCELS
        else f". mpmath alone can judge {FEW_INPUTS:,} inputs there"
    )
    return UsageError(
        f"op {op.name}: no table fits from {low:.9g} to {high:.9g}, where {_REASONS[reason]}. "
        "Declare its jumps, poles and zeros there as breakpoints=[...], give "
        "estimates=[fpcheck.Formula(...)] or [fpcheck.Wave(...)] for that range, or leave it "
        f"out with domain=(low, high){fallback}"
    )
