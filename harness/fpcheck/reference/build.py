"""Builds an op's table: pieces that cover every float32 input."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import FORMULA, PIECE, STICKY
from fpcheck.reference.curves import constant_curve
from fpcheck.reference.exact import WORKING_PRECISION, special_value
from fpcheck.reference.fit import Fitter, value_of
from fpcheck.reference.pieces import Piece
from fpcheck.reference.waves import wave_pieces
from fpcheck.spec.op import Op, Wave

_BINADE, _ONE, _SIGN = 1 << 23, 0x3F800000, 1 << 31


def build_pieces(op: Op, on_progress: Callable[[float], None]) -> NDArray[np.void]:
    """`on_progress` is told the fraction that is done."""
    declared = [(spans.inside(FLOAT32, e.low, e.high), e) for e in op.estimates]
    parts = list(_partition(op))
    pieces: list[Piece] = []
    precisions: dict[tuple[int, bool], int] = {}
    # Cancellation and oscillation grow away from 1, so work outwards from there: up, then down.
    parts.sort(key=lambda span: (_direction(span)[1], abs(span.first % _SIGN - _ONE)))
    for done, span in enumerate(parts):
        on_progress(done / len(parts))
        estimate = next((e for inputs, e in declared if spans.contains(inputs, span.first)), None)
        if (
            estimate is None
            or span.size == 1
            or special_value(op, value_of(span.first)) is not None
        ):
            pieces += Fitter(op, span).pieces(precisions.get(_direction(span), WORKING_PRECISION))
            precisions[_direction(span)] = pieces[-1].precision
        elif isinstance(estimate, Wave):
            pieces += wave_pieces(op, estimate, span)
        else:
            pieces.append(Piece(*span, kind=FORMULA, formula=op.estimates.index(estimate)))
    pieces.sort(key=lambda piece: piece.first)
    _inherit_sides(pieces, range(len(pieces)))
    _inherit_sides(pieces, range(len(pieces) - 1, -1, -1))
    return np.array(pieces, PIECE)


def _direction(span: Span) -> tuple[int, bool]:
    """A span's sign, and whether its magnitudes are below 1."""
    return span.first // _SIGN, span.first % _SIGN < _ONE


def _partition(op: Op) -> Iterator[Span]:
    """Spans within which inputs are evenly spaced, the sign is one, and nothing is declared."""
    # Subnormals are cut at powers of two as well, so that no span's inputs differ twofold.
    magnitudes = [*range(0, _SIGN, _BINADE), *(1 << k for k in range(23)), 0x7F800001]
    starts = {sign + magnitude for sign in (0, _SIGN) for magnitude in magnitudes}
    for x in (*op.breakpoints, *(x for x, _ in op.special_cases if not math.isnan(x))):
        starts |= {FLOAT32.round(x), FLOAT32.round(x) + 1}
    ranges = [(estimate.low, estimate.high) for estimate in op.estimates]
    for low, high in [*ranges, op.domain] if op.domain else ranges:
        for span in spans.inside(FLOAT32, low, high):
            starts |= {span.first, span.last + 1}
    return (Span(first, stop - 1) for first, stop in pairwise(sorted(starts | {1 << 32})))


def _inherit_sides(pieces: list[Piece], order: range) -> None:
    """Carry the side on which an op approaches a limit on to where mpmath gives just the limit.

    tanh(1e38) is 1 at any precision, but it is below 1 because tanh(300) is.
    """
    for before, index in pairwise(order):
        neighbour, piece = pieces[before], pieces[index]
        approaching = neighbour.side is not None and abs(neighbour.side) == STICKY
        # A single input may be a special case, such as a zero or an infinity.
        on_limit = piece.side == 0 and piece.last > piece.first
        if approaching and on_limit and piece.anchor == neighbour.anchor:
            pieces[index] = piece._replace(curve=constant_curve(neighbour.side or 0.0))
