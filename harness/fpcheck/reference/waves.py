"""Pieces for periodic ops, whose phase is the input's significand times a per-binade constant."""

import mpmath

from fpcheck.formats.spans import Span
from fpcheck.kernels.records import MODULATED, SINUSOID, TANGENT, TERMS
from fpcheck.reference.curves import Curve, constant_curve, fit_curve, nodes
from fpcheck.reference.exact import WORKING_PRECISION, evaluate
from fpcheck.reference.fit import value_of
from fpcheck.reference.pieces import Piece
from fpcheck.reference.unfit import Why, unfit_piece
from fpcheck.spec.op import Expression, Op, Wave

_AMPLITUDE_TOLERANCE = 2.0**-49
_MAX_HALVINGS = 6


def wave_pieces(op: Op, wave: Wave, span: Span) -> list[Piece]:
    """Cover a span within one binade."""
    return _cover(op, wave, span, 0) or [unfit_piece(span, Why.ROUGH_WAVE)]


def _cover(op: Op, wave: Wave, span: Span, halvings: int) -> list[Piece] | None:
    """None if the amplitudes are not smooth."""
    piece = _with_phase(wave, span)
    if wave.sine is None and wave.cosine is None:
        return [piece._replace(kind=TANGENT if wave.tangent else SINUSOID)]
    sine = _amplitude(op, wave.sine or (lambda x: 1), span)
    cosine = _amplitude(op, wave.cosine or (lambda x: 0), span)
    if sine and cosine:
        return [piece._replace(kind=MODULATED, curve=sine, cosine_curve=cosine)]
    if halvings == _MAX_HALVINGS:
        return None
    middle = (span.first + span.last) // 2
    lower = _cover(op, wave, Span(span.first, middle), halvings + 1)
    upper = lower and _cover(op, wave, Span(middle + 1, span.last), halvings + 1)
    return lower and upper and lower + upper


def _with_phase(wave: Wave, span: Span) -> Piece:
    # 2^104 / 2 pi has 102 bits before the point, and 64 + 53 are needed after it.
    with mpmath.workprec(320):
        spacing = mpmath.ldexp(mpmath.sign(value_of(span.first)), (span.first >> 23 & 0xFF) - 150)
        turn = mpmath.ldexp(mpmath.frac(spacing / (2 * mpmath.pi)), 64)
        whole = int(mpmath.floor(turn))
        shift = round(wave.shift * 2**64) % 2**64
        return Piece(*span, shift=shift, turn=whole, turn_tail=float(turn - whole))


def _amplitude(op: Op, expression: Expression, span: Span) -> Curve | None:
    points = nodes(span)
    values = [evaluate(op, (value_of(bits),), WORKING_PRECISION, expression) for bits in points]
    with mpmath.workprec(WORKING_PRECISION):
        size = float(max(map(abs, values)))
        if span.size <= TERMS:
            return constant_curve(float(values[0]), size * 2.0**-52) if span.size == 1 else None
        curve = fit_curve(points, values)
    return curve if curve and curve.bound <= _AMPLITUDE_TOLERANCE * size else None
