"""Estimates of one input at a time, from a table's pieces. Each comes with its error bound."""

import math

import numpy as np

from fpcheck.kernels.compiler import (
    Record,
    address_of,
    bits_of_double,
    bytes_at,
    call_long,
    choose,
    double_of_bits,
    doubles_at,
    f64,
    halves_at,
    i64,
    inline,
    kernel,
    longs_at,
    piece_at,
    single_value,
    u32,
    u64,
    words_at,
)
from fpcheck.kernels.records import FORMULA, MODULATED, POLYNOMIAL, SINUSOID

# The relative error of `sine_and_cosine`, in units of 2^-53: the angle has four roundings (the
# conversion, the sum, the constant and the product) and the series adds under two.
SINE_ERROR = 6 * 2.0**-53
# The phase itself is known to 2^-27 of 2^-64 turns, which is below 2^-88 radians.
_PHASE_ERROR = 2.0**-88
_RADIANS_PER_UNIT = 2 * math.pi / 2**64

# Taylor's series, highest term first. On [-pi/4, pi/4] the first term left out is below 2^-58.
_SINE_SERIES = np.array([(-1) ** k / math.factorial(2 * k + 1) for k in range(8, 0, -1)])
_COSINE_SERIES = np.array([(-1) ** k / math.factorial(2 * k) for k in range(8, 0, -1)])


@kernel
def find_piece(pieces_at: int, piece_count: int, bits: int) -> Record:
    low, high = 0, piece_count - 1
    while low < high:
        middle = (low + high) >> 1
        if i64(piece_at(pieces_at, middle).last) < bits:
            low = middle + 1
        else:
            high = middle
    return piece_at(pieces_at, low)


@inline
def wide_result(patterns_at: int, size: int, results_at: int, i: int) -> int:
    """The float32 pattern of a result of so many bytes. Narrower formats are looked up."""
    if size == 4:
        pattern = words_at(results_at, i)[0]
    elif size == 2:
        pattern = words_at(patterns_at, halves_at(results_at, i)[0])[0]
    else:
        pattern = words_at(patterns_at, bytes_at(results_at, i)[0])[0]
    wide: int = u32(pattern)
    return wide


@inline
def input_value(values_at: int, bits: int) -> float:
    """Looked up if there is a table of values, and else read as float32."""
    value: float = doubles_at(values_at, bits)[0] if values_at else single_value(bits)
    return value


@inline
def curve_value(curve: Record, bits: int) -> float:
    t = (bits - curve.centre) * curve.inverse_radius
    value = 0.0
    for k in range(curve.terms - 1, -1, -1):
        value = value * t + curve.coefficients[k]
    return value


@inline
def anchor_terms(piece: Record) -> tuple[float, float, float, float]:
    return piece.constant, piece.linear, piece.quadratic, piece.divisor


@inline
def anchor_value(terms: tuple[float, float, float, float], x: float) -> tuple[float, float, float]:
    """A float64, what a division left over, and a bound on that part's error.

    The last two are 0 wherever the anchor is a short number, since only there can it be a tie.
    """
    constant, linear, quadratic, divisor = terms
    # Exact, because the fit takes only anchors whose terms are short enough.
    whole = choose(
        (linear == 0) & (quadratic == 0), constant, constant + x * (linear + quadratic * x)
    )
    if divisor == 1:
        return whole, 0.0, 0.0
    # Cut short, so that multiplying it back is exact.
    head = double_of_bits(bits_of_double(whole / divisor) & -(1 << 13))
    rest = (whole - head * divisor) / divisor
    # The rest is at least 2^-45 of the head, so this also covers a negligible remainder.
    return head, rest, abs(rest) * 2.0**-36


@inline
def significand(bits: int) -> int:
    return (bits & 0x7FFFFF) | 0x800000


@kernel
def sine_and_cosine(piece: Record, multiple: int, shift: int) -> tuple[float, float]:
    """Of shift + multiple * turn. The integer product wraps, which drops the whole turns."""
    phase = u64(shift) + u64(multiple) * piece.turn
    quadrant = (phase + u64(1 << 61)) >> u64(62)
    rest = f64(i64(phase - (quadrant << u64(62)))) + multiple * piece.turn_tail
    angle = rest * _RADIANS_PER_UNIT
    square = angle * angle
    odd = even = 0.0
    for k in range(len(_SINE_SERIES)):
        odd = (odd + _SINE_SERIES[k]) * square
        even = (even + _COSINE_SERIES[k]) * square
    sine, cosine = angle + angle * odd, 1 + even
    if quadrant & u64(1):
        sine, cosine = cosine, -sine
    if quadrant & u64(2):
        sine, cosine = -sine, -cosine
    return sine, cosine


@kernel
def estimate_input(piece: Record, bits: int) -> tuple[float, float, float]:
    """Anchor, remainder and bound, from any piece but a formula's."""
    if piece.kind == POLYNOMIAL:
        anchor, rest, rest_error = anchor_value(anchor_terms(piece), single_value(bits))
        return anchor, rest + curve_value(piece.curve, bits), piece.curve.bound + rest_error
    sine, cosine = sine_and_cosine(piece, significand(bits), piece.shift)
    sine_error = abs(sine) * SINE_ERROR + _PHASE_ERROR
    cosine_error = abs(cosine) * SINE_ERROR + _PHASE_ERROR
    if piece.kind == SINUSOID:
        return sine, 0.0, sine_error
    if piece.kind == MODULATED:
        p, q = curve_value(piece.curve, bits), curve_value(piece.cosine_curve, bits)
        # The factor 2 covers the products' and the sum's roundings.
        bound = 2 * (abs(p) * sine_error + abs(q) * cosine_error)
        bound += piece.curve.bound * abs(sine) + piece.cosine_curve.bound * abs(cosine)
        return p * sine + q * cosine, 0.0, bound
    tangent = sine / cosine
    return tangent, 0.0, 1.25 * (sine_error + abs(tangent) * cosine_error) / abs(cosine)


@kernel
def apply_formula(work: Record, formula: int, count: int) -> None:
    """Estimate the first inputs in `work.x` and `work.y`."""
    call_long(longs_at(work.formulas_at, formula)[0], address_of(work.call), count)


@kernel
def estimate_points(work: Record, inputs_at: int, count: int) -> None:
    """Estimate a tile of any float32 inputs. Neighbours that share a formula share a call of it."""
    inputs, call, start = words_at(inputs_at, 0), work.call, 0
    x_at, anchors_at, bounds_at = call.x_at, call.anchors_at, call.bounds_at
    while start < count:
        piece, stop = find_piece(work.pieces_at, work.piece_count, i64(inputs[start])), start
        while (stop < count) and (inputs[stop] >= piece.first) and (inputs[stop] <= piece.last):
            bits = i64(inputs[stop])
            work.x[stop], work.remainder[stop] = single_value(bits), 0.0
            if piece.kind != FORMULA:
                work.anchor[stop], work.remainder[stop], work.bound[stop] = estimate_input(
                    piece, bits
                )
            stop += 1
        if piece.kind == FORMULA:
            call.x_at, call.anchors_at = x_at + 8 * start, anchors_at + 8 * start
            call.bounds_at = bounds_at + 8 * start
            apply_formula(work, piece.formula, stop - start)
        start = stop
    call.x_at, call.anchors_at, call.bounds_at = x_at, anchors_at, bounds_at
