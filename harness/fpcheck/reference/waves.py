"""Pieces for periodic ops, whose phase is the input's significand times a per-binade constant."""

import mpmath

from fpcheck.formats.format import FLOAT32
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import MODULATED, SINUSOID, TANGENT, TERMS
from fpcheck.reference.curves import Curve, constant_curve, fit_curve, nodes
from fpcheck.reference.exact import WORKING_PRECISION, evaluate
from fpcheck.reference.fit import halve
from fpcheck.reference.pieces import Piece
from fpcheck.reference.unfit import UnfitReason, unfit_piece
from fpcheck.spec.op import Expression, Op, Wave

_AMPLITUDE_TOLERANCE = 2.0**-49
_MAX_HALVINGS = 6


def wave_pieces(op: Op, wave: Wave, span: Span) -> list[Piece]:
    """The pieces of a Wave over a span within one binade, or else one unfit piece."""
    return _cover(op, wave, span, 0) or [unfit_piece(span, UnfitReason.ROUGH_WAVE)]


def _cover(op: Op, wave: Wave, span: Span, halvings: int) -> list[Piece] | None:
    """The span's pieces, halving it until the amplitudes fit; None if they never do."""
    piece = _piece_with_phase(wave, span)
    if wave.sine is None and wave.cosine is None:
        return [piece._replace(kind=TANGENT if wave.tangent else SINUSOID)]
    sine = _fit_amplitude(op, wave.sine or (lambda x: 1), span)
    cosine = _fit_amplitude(op, wave.cosine or (lambda x: 0), span)
    if sine and cosine:
        return [piece._replace(kind=MODULATED, curve=sine, cosine_curve=cosine)]
    if halvings == _MAX_HALVINGS:
        return None
    pieces = []
    for half in halve(span):
        if (covered := _cover(op, wave, half, halvings + 1)) is None:
            return None
        pieces += covered
    return pieces


def _piece_with_phase(wave: Wave, span: Span) -> Piece:
    # 2^104 / 2 pi has 102 bits before the point, and 64 + 53 are needed after it.
    with mpmath.workprec(320):
        ulp_exponent = (span.first >> 23 & 0xFF) - 150
        spacing = mpmath.ldexp(mpmath.sign(FLOAT32.value(span.first)), ulp_exponent)
        turn = mpmath.ldexp(mpmath.frac(spacing / (2 * mpmath.pi)), 64)
        whole = int(mpmath.floor(turn))
        shift = round(wave.shift * 2**64) % 2**64
        return Piece(*span, shift=shift, turn=whole, turn_tail=float(turn - whole))


def _fit_amplitude(op: Op, expression: Expression, span: Span) -> Curve | None:
    points = nodes(span)
    values = [evaluate(op, (x,), WORKING_PRECISION, expression) for x in map(FLOAT32.value, points)]
    with mpmath.workprec(WORKING_PRECISION):
        size = float(max(map(abs, values)))
        if span.size <= TERMS:
            return constant_curve(float(values[0]), size * 2.0**-52) if span.size == 1 else None
        curve = fit_curve(points, values)
    return curve if curve and curve.bound <= _AMPLITUDE_TOLERANCE * size else None
