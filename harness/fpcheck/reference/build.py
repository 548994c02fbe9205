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
from fpcheck.reference.exact import WORKING_PRECISION, probe, special_value
from fpcheck.reference.fit import MAX_FITS, CancelsError, Fitter
from fpcheck.reference.pieces import Piece
from fpcheck.reference.remainder_signs import inherit_remainder_signs
from fpcheck.reference.unfit import UnfitReason, unfit_piece
from fpcheck.reference.waves import wave_pieces
from fpcheck.spec.comparisons import Recorder
from fpcheck.spec.op import Op, Wave

_BINADE, _ONE, _SIGN, _FIRST_NAN = 1 << 23, 0x3F800000, 1 << 31, 0x7F800001  # float32 patterns.
# Once _MOST_FAILURES spans in one direction have run out of fits, the rest get _FEW_FITS each.
_MOST_FAILURES, _FEW_FITS = 4, 8
# After a span has failed, 1 / _TRIAL_PARTS of the next is tried first, with _TRIAL_FITS fits.
_TRIAL_PARTS, _TRIAL_FITS = 96, 3


def build_pieces(op: Op, on_progress: Callable[[float], None]) -> NDArray[np.void]:
    """The op's table, as sorted `records.PIECE`s. `on_progress` is told the fraction done."""
    _probe_every_scale(op)
    declared = [(spans.inside(FLOAT32, e.low, e.high), e) for e in op.estimates]
    pieces: list[Piece] = []
    # Cancellation and oscillation grow away from 1, so work outwards from there: up, then down.
    parts = sorted(_partition(op), key=_outward_order)
    with Recorder() as recorder:
        fitters = {_direction(span): _OutwardFitter(op, recorder) for span in parts}
        for done, span in enumerate(parts):
            on_progress(done / len(parts))
            estimate = next((e for at, e in declared if spans.contains(at, span.first)), None)
            if estimate is None or span.size == 1 or _is_special(op, span):
                pieces += fitters[_direction(span)].fit(span)
            elif isinstance(estimate, Wave):
                pieces += wave_pieces(op, estimate, span)
            else:
                pieces.append(Piece(*span, kind=FORMULA, formula=op.estimates.index(estimate)))
    pieces.sort(key=lambda piece: piece.first)
    inherit_remainder_signs(op, pieces)
    return np.array(pieces, PIECE)


@dataclass
class _OutwardFitter:
    """Fits spans in order from 1 or -1 outwards, using what each has shown for the next."""

    op: Op
    recorder: Recorder
    precision: int = WORKING_PRECISION
    cancels: bool = False
    erratic: bool = False
    failures: int = 0

    def fit(self, span: Span) -> list[Piece]:
        always_fit = _is_special(self.op, span) or FLOAT32.value(span.first) == 0
        try:
            if always_fit or not self.cancels:
                pieces = self._fit(span, always_fit)
                self.precision = pieces[-1].precision
                return pieces
        except CancelsError:
            # Further out it cancels so fully that every precision gives the same wrong value.
            self.cancels = True
        return [unfit_piece(span, UnfitReason.CANCELS)]

    def _fit(self, span: Span, always_fit: bool) -> list[Piece]:
        if self.erratic and not always_fit:
            # If a small part runs out of fits, the whole span is likely to, at far greater cost.
            start = span.first + span.size // 3
            part = Span(start, start + span.size // _TRIAL_PARTS)
            trial = Fitter(self.op, part, self.recorder, _TRIAL_FITS)
            precision = trial.pieces(self.precision)[-1].precision
            if trial.gave_up:
                return [unfit_piece(span, UnfitReason.ERRATIC, precision)]
        most_fits = MAX_FITS if self.failures < _MOST_FAILURES else _FEW_FITS
        fitter = Fitter(self.op, span, self.recorder, most_fits)
        pieces = fitter.pieces(self.precision)
        if fitter.gave_up:
            self.failures += 1
        if span.size > 1:
            self.erratic = fitter.gave_up
        return pieces


def _probe_every_scale(op: Op) -> None:
    """Probe the op in every eighth binade, from 1 outwards, and then at its domain's ends."""
    sizes = [2.0**exponent for exponent in sorted(range(-144, 128, 8), key=abs)]
    ends = op.domain or (-math.inf, math.inf)
    for x in (*sizes, *(-size for size in sizes), *ends):
        x = max(-FLOAT32.largest, min(x, FLOAT32.largest))
        if special_value(op, x) is None:
            probe(op, (x,))


def _is_special(op: Op, span: Span) -> bool:
    return special_value(op, FLOAT32.value(span.first)) is not None


def _outward_order(span: Span) -> tuple[bool, int]:
    _, below_one = _direction(span)
    return below_one, abs(span.first % _SIGN - _ONE)


def _direction(span: Span) -> tuple[int, bool]:
    """A span's sign, and whether its magnitudes are below 1."""
    return span.first // _SIGN, span.first % _SIGN < _ONE


def _partition(op: Op) -> Iterator[Span]:
    """All float32 patterns, cut at binades, breakpoints, special inputs and declared ranges."""
    # Subnormals are cut at powers of two as well, so that no span's inputs differ twofold.
    magnitudes = [*range(0, _SIGN, _BINADE), *(1 << k for k in range(23)), _FIRST_NAN]
    starts = {sign + magnitude for sign in (0, _SIGN) for magnitude in magnitudes}
    for x in (*op.breakpoints, *(x for x, _ in op.special_cases if not math.isnan(x))):
        starts |= {FLOAT32.round(x), FLOAT32.round(x) + 1}
    ranges = [(estimate.low, estimate.high) for estimate in op.estimates]
    if op.domain:
        ranges.append(op.domain)
    for low, high in ranges:
        for span in spans.inside(FLOAT32, low, high):
            starts |= {span.first, span.last + 1}
    return (Span(first, stop - 1) for first, stop in pairwise(sorted(starts | {1 << 32})))
