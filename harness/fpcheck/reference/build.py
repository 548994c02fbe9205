"""Builds an op's table: pieces that cover every float32 input."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import FORMULA, PIECE
from fpcheck.reference.exact import WORKING_PRECISION, special_value
from fpcheck.reference.fit import MAX_FITS, CancelsError, Fitter, value_of
from fpcheck.reference.pieces import Piece
from fpcheck.reference.probes import probe_every_scale
from fpcheck.reference.sides import inherit_sides
from fpcheck.reference.unfit import Why, unfit_piece
from fpcheck.reference.waves import wave_pieces
from fpcheck.spec.comparisons import Recorder
from fpcheck.spec.op import Op, Wave

_BINADE, _ONE, _SIGN = 1 << 23, 0x3F800000, 1 << 31
# After so many spans in one direction have used up their fits in vain, the rest get only a few.
_MOST_FAILURES, _FEW_FITS = 4, 8
# After a span has failed, the next is first tried on one of so many parts, with so many fits.
_TRIAL_PARTS, _TRIAL_FITS = 96, 3


def build_pieces(op: Op, on_progress: Callable[[float], None]) -> NDArray[np.void]:
    """`on_progress` is told the fraction that is done."""
    probe_every_scale(op)
    declared = [(spans.inside(FLOAT32, e.low, e.high), e) for e in op.estimates]
    parts = list(_partition(op))
    pieces: list[Piece] = []
    # Cancellation and oscillation grow away from 1, so work outwards from there: up, then down.
    parts.sort(key=lambda span: (_direction(span)[1], abs(span.first % _SIGN - _ONE)))
    with Recorder() as recorder:
        walks = {_direction(span): _Walk(op, recorder) for span in parts}
        for done, span in enumerate(parts):
            on_progress(done / len(parts))
            estimate = next((e for at, e in declared if spans.contains(at, span.first)), None)
            if estimate is None or span.size == 1 or _is_special(op, span):
                pieces += walks[_direction(span)].fit(span)
            elif isinstance(estimate, Wave):
                pieces += wave_pieces(op, estimate, span)
            else:
                pieces.append(Piece(*span, kind=FORMULA, formula=op.estimates.index(estimate)))
    pieces.sort(key=lambda piece: piece.first)
    inherit_sides(op, pieces)
    return np.array(pieces, PIECE)


@dataclass
class _Walk:
    """Fits the spans of one direction in turn, each with what the one before has shown."""

    op: Op
    recorder: Recorder
    precision: int = WORKING_PRECISION
    cancels: bool = False
    erratic: bool = False
    failures: int = 0

    def fit(self, span: Span) -> list[Piece]:
        exempt = _is_special(self.op, span) or value_of(span.first) == 0
        try:
            if exempt or not self.cancels:
                pieces = self._fit(span, exempt)
                self.precision = pieces[-1].precision
                return pieces
        except CancelsError:
            # Further out it cancels so fully that every precision gives the same wrong value.
            self.cancels = True
        return [unfit_piece(span, Why.CANCELS)]

    def _fit(self, span: Span, exempt: bool) -> list[Piece]:
        if self.erratic and not exempt:
            # If one part needs more fits than these, the whole is likely to run out of its own.
            start = span.first + span.size // 3
            part = Span(start, start + span.size // _TRIAL_PARTS)
            trial = Fitter(self.op, part, self.recorder, _TRIAL_FITS)
            precision = trial.pieces(self.precision)[-1].precision
            if trial.gave_up:
                return [unfit_piece(span, Why.ERRATIC, precision)]
        most_fits = MAX_FITS if self.failures < _MOST_FAILURES else _FEW_FITS
        fitter = Fitter(self.op, span, self.recorder, most_fits)
        pieces = fitter.pieces(self.precision)
        self.failures += fitter.gave_up
        if span.size > 1:
            self.erratic = fitter.gave_up
        return pieces


def _is_special(op: Op, span: Span) -> bool:
    return special_value(op, value_of(span.first)) is not None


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
