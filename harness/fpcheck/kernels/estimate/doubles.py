"""Estimates of an op at float64 inputs, from a `records.DOUBLE_PIECE`."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from fpcheck.kernels import double_double as dd
from fpcheck.kernels import records
from fpcheck.kernels.compiler import Array, Record, inline, inline_unfused, kernel
from fpcheck.kernels.double_double import DoubleDouble, two_product, two_sum
from fpcheck.kernels.memory import local_copy
from fpcheck.kernels.records import LONG_STRIDE, SHORT_STRIDE
from fpcheck.kernels.scalars import bits_of_double, double_of_bits

_FRACTION, _BITS_OF_2_52 = (1 << 52) - 1, 0x433 << 52
# The absolute error of a root's place, and of a phase in radians. Each is under 2^-101.
_PLACE_ERROR = 2.0**-99

# Taylor's series of cos(2 pi r), and of sin(2 pi r) / r, in r^2. For |r| <= 1/8, the terms left
# out come to under 2^-86 of the value, and the roundings to under 2^-81.
_WAVE_TERMS, _WAVE_LONG_TERMS, _WAVE_ERROR = 12, 6, 2.0**-80
_TWO_PI = Fraction("6.28318530717958647692528676655900576839433879875021")


def _taylor(parity: int) -> tuple[Any, Any]:
    powers = range(parity, 2 * _WAVE_TERMS, 2)
    exact = [(-1) ** (n // 2) * _TWO_PI**n / math.factorial(n) for n in powers]
    return np.array(exact, float), np.array([c - Fraction(float(c)) for c in exact], float)


_COSINE, _COSINE_LOWS = _taylor(0)
_SINE, _SINE_LOWS = _taylor(1)


@kernel
def estimate_tile(work: Record, stored: Record) -> None:
    """Estimate the op at each of the tile's x, as an estimate for `scaled`.

    It takes many short passes. In one long loop, the processor would wait on each step in turn.
    """
    piece = local_copy(stored)
    for i in range(work.count):
        work.exponent[i] = piece.scale
    if piece.kind == records.CONSTANT:
        for i in range(work.count):
            _store(work, i, (piece.constant, 0.0), 0.0)
    elif piece.kind == records.LINEAR:
        for i in range(work.count):
            product = two_product(piece.slope, _significand(work.x[i], piece))
            _store(work, i, dd.add((piece.constant, 0.0), product), 0.0)
    else:
        for i in range(work.count):
            work.y[i] = (_significand(work.x[i], piece) - piece.centre) * piece.inverse_radius
            work.bound[i] = stored.curve.bound
        if piece.kind == records.POLYNOMIAL:
            _evaluate(work, stored.curve, work.anchor, work.remainder)
        else:
            _estimate_wave(work, stored)
    if piece.order:
        _apply_root(work, stored)


@kernel
def _evaluate(work: Record, curve: Record, highs: Array, lows: Array) -> None:
    """Evaluate a curve at each t, which is in `work.y`, by Horner's rule."""
    count, terms = work.count, curve.terms
    for i in range(count):
        highs[i] = lows[i] = 0.0
    for k in range(terms - SHORT_STRIDE, curve.long_terms - 1, -SHORT_STRIDE):
        c0, c1, c2, c3 = curve.highs[k], curve.highs[k + 1], curve.highs[k + 2], curve.highs[k + 3]
        for i in range(count):
            t = work.y[i]
            highs[i] = dd.fma(dd.fma(dd.fma(dd.fma(highs[i], t, c3), t, c2), t, c1), t, c0)
    for k in range(curve.long_terms - LONG_STRIDE, -1, -LONG_STRIDE):
        high0, low0, high1, low1 = (
            curve.highs[k],
            curve.lows[k],
            curve.highs[k + 1],
            curve.lows[k + 1],
        )
        for i in range(count):
            total = dd.horner_step((highs[i], lows[i]), work.y[i], high1, low1)
            highs[i], lows[i] = dd.horner_step(total, work.y[i], high0, low0)


@kernel
def _apply_root(work: Record, stored: Record) -> None:
    """Multiply each estimate by its distance from a zero, or divide it by that from a pole."""
    piece = local_copy(stored)
    for i in range(work.count):
        high, low = dd.add((work.y[i], 0.0), (-piece.root_high, -piece.root_low))
        distance, smooth = two_sum(high, low), (work.anchor[i], work.remainder[i])
        value = dd.multiply(smooth, distance) if piece.order > 0 else dd.divide(smooth, distance)
        relative = work.bound[i] / abs(smooth[0]) + _PLACE_ERROR / abs(distance[0])
        _store(work, i, value, relative * abs(value[0]))


@kernel
def _estimate_wave(work: Record, stored: Record) -> None:
    piece, count = local_copy(stored), work.count
    for i in range(count):
        work.quarters[i], (work.anchor[i], work.remainder[i]) = _phase(work.x[i], piece)
    _taylor_series(work, _SINE, _SINE_LOWS, work.sine_high, work.sine_low)
    _taylor_series(work, _COSINE, _COSINE_LOWS, work.cosine_high, work.cosine_low)
    for i in range(count):
        sine = dd.multiply(
            (work.sine_high[i], work.sine_low[i]), (work.anchor[i], work.remainder[i])
        )
        sine, cosine = _turned(sine, (work.cosine_high[i], work.cosine_low[i]), work.quarters[i])
        _store(work, i, sine, _WAVE_ERROR * abs(sine[0]) + _PLACE_ERROR)
        work.cosine_high[i], work.cosine_low[i] = cosine
    if piece.kind == records.TANGENT:
        for i in range(count):
            cosine = two_sum(work.cosine_high[i], work.cosine_low[i])
            value = dd.divide((work.anchor[i], work.remainder[i]), cosine)
            size = abs(value[0])  # The derivative of tan is 1 + tan^2.
            _store(work, i, value, 3 * _WAVE_ERROR * size + 2 * _PLACE_ERROR * (1 + size * size))
    elif piece.kind == records.MODULATED:
        _modulate(work, stored)


@kernel
def _modulate(work: Record, piece: Record) -> None:
    """Add the sine and the cosine, each times its amplitude, which is under 1 on the scale."""
    highs, lows = work.amplitude_high, work.amplitude_low
    sine_error, cosine_error = piece.curve.bound + 2 * _WAVE_ERROR, piece.cosine_curve.bound
    _evaluate(work, piece.curve, highs, lows)
    for i in range(work.count):
        sine = work.anchor[i], work.remainder[i]
        _store(work, i, dd.multiply((highs[i], lows[i]), sine), sine_error * abs(sine[0]))
    _evaluate(work, piece.cosine_curve, highs, lows)
    for i in range(work.count):
        term = dd.multiply((highs[i], lows[i]), (work.cosine_high[i], work.cosine_low[i]))
        bound = work.bound[i] + 2 * _WAVE_ERROR * abs(term[0]) + cosine_error + 2 * _PLACE_ERROR
        _store(work, i, dd.add((work.anchor[i], work.remainder[i]), term), bound)


@inline_unfused
def _phase(x: float, piece: Record) -> tuple[float, DoubleDouble]:
    """An input's phase, as whole quarters of a turn from -2 to 2, and at most an eighth more."""
    significand = _significand(x, piece)
    whole, rest = two_product(significand, piece.turn)
    # `turn` is a multiple of 2^-53, so this sum is one too, and being at most 1 it is exact.
    phase = dd.add(((whole - np.rint(whole)) + rest, 0.0), two_product(significand, piece.turn_low))
    high, low = dd.add(phase, (piece.shift, significand * piece.turn_lowest))
    quarters = np.rint(4 * high)
    return quarters - 4 * np.rint(0.25 * quarters), two_sum(high - 0.25 * quarters, low)


@inline_unfused
def _turned(
    sine: DoubleDouble, cosine: DoubleDouble, quarters: float
) -> tuple[DoubleDouble, DoubleDouble]:
    """The sine and the cosine some quarters of a turn later."""
    keep, swap = 1 - abs(quarters), quarters * (2 - abs(quarters))  # One is 0, and one is 1 or -1.
    return (
        (keep * sine[0] + swap * cosine[0], keep * sine[1] + swap * cosine[1]),
        (keep * cosine[0] - swap * sine[0], keep * cosine[1] - swap * sine[1]),
    )


@kernel
def _taylor_series(work: Record, terms: Array, term_lows: Array, highs: Array, lows: Array) -> None:
    """Sum a series in r^2, where r is the sum of the tile's anchor and remainder."""
    for i in range(work.count):
        square, total = work.anchor[i] * work.anchor[i], terms[_WAVE_TERMS - 1]
        for k in range(_WAVE_TERMS - 2, _WAVE_LONG_TERMS - 1, -1):
            total = dd.fma(total, square, terms[k])
        highs[i], lows[i] = total, 0.0
    for k in range(_WAVE_LONG_TERMS - 2, -1, -2):
        lower, upper = (terms[k], term_lows[k]), (terms[k + 1], term_lows[k + 1])
        for i in range(work.count):
            r = work.anchor[i], work.remainder[i]
            r2 = dd.multiply(r, r)
            partial = dd.add(dd.multiply((highs[i], lows[i]), r2), upper)
            highs[i], lows[i] = dd.add(dd.multiply(partial, r2), lower)


@inline
def _significand(x: float, piece: Record) -> float:
    """An input's significand, as a whole number. `hidden_bit` is 0 for subnormals."""
    fraction = double_of_bits(bits_of_double(x) & _FRACTION | _BITS_OF_2_52) - 2.0**52
    return float(fraction + piece.hidden_bit)


@inline
def _store(work: Record, i: int, value: DoubleDouble, bound: float) -> None:
    work.anchor[i], work.remainder[i], work.bound[i] = value[0], value[1], bound
