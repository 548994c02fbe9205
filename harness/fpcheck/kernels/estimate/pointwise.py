"""Estimates of one input at a time, from a table's pieces. Each comes with its error bound."""

import math

import numpy as np

from fpcheck.kernels import scalars
from fpcheck.kernels.compiler import Array, Record, call_long, inline, kernel
from fpcheck.kernels.estimate.locate import Truth, locate
from fpcheck.kernels.memory import address_of, doubles_at, local_copy, longs_at, piece_at, words_at
from fpcheck.kernels.records import MODULATED, POLYNOMIAL, SINUSOID, TANGENT
from fpcheck.kernels.scalars import choose, f64, i64, single_value, u64
from fpcheck.kernels.tile_extent import Extent, count_within

# The relative error of `sine_and_cosine`, in units of 2^-53: the angle has four roundings (the
# conversion, the sum, the constant and the product) and the series adds under two.
SINE_ERROR = 6 * 2.0**-53
# The phase itself is known to 2^-27 of 2^-64 turns, which is below 2^-88 radians.
_PHASE_ERROR = 2.0**-88
_RADIANS_PER_UNIT = 2 * math.pi / 2**64
_QUARTER_TURN_BITS = 62  # A whole turn is 2^64.
_HEAD_MASK = -(1 << 13)  # This keeps the top 40 bits of a float64's significand.

# Taylor's series, highest term first. On [-pi/4, pi/4] the first term left out is below 2^-58.
_SINE_SERIES = np.array([(-1) ** k / math.factorial(2 * k + 1) for k in range(8, 0, -1)])
_COSINE_SERIES = np.array([(-1) ** k / math.factorial(2 * k) for k in range(8, 0, -1)])


@kernel
def find_piece(pieces_at: int, piece_count: int, bits: int) -> Record:
    """The piece that holds a float32 input, found by bisection."""
    low, high = 0, piece_count - 1
    while low < high:
        middle = (low + high) >> 1
        if i64(piece_at(pieces_at, middle).last) < bits:
            low = middle + 1
        else:
            high = middle
    return piece_at(pieces_at, low)


@inline
def curve_value(curve: Record, bits: int) -> float:
    t, value = (bits - curve.centre) * curve.inverse_radius, 0.0
    for k in range(curve.terms - 1, -1, -1):
        value = value * t + curve.coefficients[k]
    return value


@kernel
def _curve_values(curve: Record, inputs: Array, t: Array, values: Array, count: int) -> None:
    """`curve_value` of many inputs, in passes of two terms. Those beyond `terms` are zero."""
    centre, inverse_radius = curve.centre, curve.inverse_radius
    for i in range(count):
        t[i], values[i] = (inputs[i] - centre) * inverse_radius, 0.0
    for k in range((curve.terms - 1) & ~1, -1, -2):
        lower, upper = curve.coefficients[k], curve.coefficients[k + 1]
        for i in range(count):
            values[i] = (values[i] * t[i] + upper) * t[i] + lower


@inline
def anchor_terms(piece: Record) -> tuple[float, float, float, float]:
    """The numbers that `anchor_value` takes, which a loop can read once before it starts."""
    return piece.constant, piece.linear, piece.quadratic, piece.divisor


@inline
def anchor_value(terms: tuple[float, float, float, float], x: float) -> tuple[float, float, float]:
    """The anchor at x as a float64, the rest that its division leaves, and that rest's bound.

    The last two are 0 wherever the anchor is a short number, since only there can it be a tie.
    """
    constant, linear, quadratic, divisor = terms
    is_constant = (linear == 0) & (quadratic == 0)
    # This sum is exact, because the fit takes only anchors whose terms are short enough.
    whole = choose(is_constant, constant, constant + x * (linear + quadratic * x))
    if divisor == 1:
        return whole, 0.0, 0.0
    # The quotient is cut short, so that multiplying it back is exact.
    head = scalars.double_of_bits(scalars.bits_of_double(whole / divisor) & _HEAD_MASK)
    rest = (whole - head * divisor) / divisor
    # The rest is at least 2^-45 of the head, so this also covers a negligible remainder.
    return head, rest, abs(rest) * 2.0**-36


@kernel
def truth_with_remainder(params: Record, piece: Record, bits: int, remainder: float) -> Truth:
    """The truth of a polynomial piece's anchor plus a given remainder, taken to be exact."""
    anchor, rest, _ = anchor_value(anchor_terms(piece), single_value(bits))
    return locate(anchor, rest + remainder, 0.0, params)


@inline
def polynomial_truth(params: Record, piece: Record, bits: int) -> Truth:
    """The truth that a polynomial piece gives at one input, with its bound ignored."""
    return truth_with_remainder(params, piece, bits, curve_value(piece.curve, bits))


@inline
def significand(bits: int) -> int:
    """A normal float32's significand as an integer, with its leading bit."""
    return (bits & 0x7FFFFF) | 0x800000


@inline
def sine_and_cosine(piece: Record, multiple: int, shift: int) -> tuple[float, float]:
    """The sine and the cosine of the phase shift + multiple * turn."""
    # The integer product wraps, which drops the whole turns.
    phase = u64(shift) + u64(multiple) * piece.turn
    quadrant = (phase + u64(1 << _QUARTER_TURN_BITS - 1)) >> u64(_QUARTER_TURN_BITS)
    rest = f64(i64(phase - (quadrant << u64(_QUARTER_TURN_BITS)))) + multiple * piece.turn_tail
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
    """The anchor, remainder and bound of one input. The piece may not be a formula's."""
    p = curve_value(piece.curve, bits) if _has_curve(piece.kind) else 0.0
    q = curve_value(piece.cosine_curve, bits) if piece.kind == MODULATED else 0.0
    return _estimate(piece, piece.kind, bits, p, q)


@inline
def _has_curve(kind: int) -> bool:
    return (kind == POLYNOMIAL) | (kind == MODULATED)


@inline
def _estimate(
    piece: Record, kind: int, bits: int, p: float, q: float
) -> tuple[float, float, float]:
    """An estimate, given the values p and q of the piece's curves."""
    if kind == POLYNOMIAL:
        anchor, rest, rest_error = anchor_value(anchor_terms(piece), single_value(bits))
        return anchor, rest + p, piece.curve.bound + rest_error
    sine, cosine = sine_and_cosine(piece, significand(bits), piece.shift)
    sine_error = abs(sine) * SINE_ERROR + _PHASE_ERROR
    cosine_error = abs(cosine) * SINE_ERROR + _PHASE_ERROR
    if kind == SINUSOID:
        return sine, 0.0, sine_error
    if kind == MODULATED:
        # The factor 2 covers the products' and the sum's roundings.
        bound = 2 * (abs(p) * sine_error + abs(q) * cosine_error)
        bound += piece.curve.bound * abs(sine) + piece.cosine_curve.bound * abs(cosine)
        return p * sine + q * cosine, 0.0, bound
    tangent = sine / cosine
    # The bound is the quotient's error to first order, and a quarter more for all the rest.
    return tangent, 0.0, 1.25 * (sine_error + abs(tangent) * cosine_error) / abs(cosine)


@kernel
def apply_formula(work: Record, formula: int, call: Record, count: int) -> None:
    """Estimate the first inputs in the arrays that a `records.FORMULA_CALL` points at."""
    call_long(longs_at(work.formulas_at, formula)[0], address_of(call), count)


@inline
def _estimate_all(
    work: Record, piece: Record, kind: int, inputs_at: int, start: int, count: int
) -> None:
    inputs, t = words_at(inputs_at, start), doubles_at(address_of(work.y), 0)
    anchors, bounds = (
        doubles_at(address_of(work.anchor), start),
        doubles_at(address_of(work.bound), start),
    )
    remainders = doubles_at(address_of(work.remainder), start)
    if _has_curve(kind):
        _curve_values(piece.curve, inputs, t, remainders, count)
    if kind == MODULATED:
        _curve_values(piece.cosine_curve, inputs, t, bounds, count)
    if kind == POLYNOMIAL and piece.divisor == 1:  # The other loop divides, even where it need not.
        terms, bound = (piece.constant, piece.linear, piece.quadratic, 1.0), piece.curve.bound
        for i in range(count):
            anchors[i], bounds[i] = anchor_value(terms, single_value(inputs[i]))[0], bound
        return
    for i in range(count):
        estimate = _estimate(piece, kind, i64(inputs[i]), remainders[i], bounds[i])
        anchors[i], remainders[i], bounds[i] = estimate


@kernel
def estimate_points(work: Record, inputs_at: int, count: int) -> None:
    """Estimate a tile of any float32 inputs. Neighbours that share a piece share a loop."""
    inputs, zeros = words_at(inputs_at, 0), words_at(address_of(work.zeros), 0)
    for i in range(count):
        work.x[i], work.remainder[i] = single_value(inputs[i]), 0.0
    start = 0
    while start < count:
        piece = find_piece(work.pieces_at, work.piece_count, i64(inputs[start]))
        extent = Extent(piece.first, piece.last, u64(0), u64(0))
        stop = start + count_within(extent, words_at(inputs_at, start), zeros, count - start)
        # Each kind has a loop of its own, so that none has a branch.
        if piece.kind == POLYNOMIAL:
            _estimate_all(work, piece, POLYNOMIAL, inputs_at, start, stop - start)
        elif piece.kind == SINUSOID:
            _estimate_all(work, piece, SINUSOID, inputs_at, start, stop - start)
        elif piece.kind == MODULATED:
            _estimate_all(work, piece, MODULATED, inputs_at, start, stop - start)
        elif piece.kind == TANGENT:
            _estimate_all(work, piece, TANGENT, inputs_at, start, stop - start)
        else:
            call = local_copy(work.call)
            call.x_at = address_of(doubles_at(call.x_at, start))
            call.anchors_at = address_of(doubles_at(call.anchors_at, start))
            call.bounds_at = address_of(doubles_at(call.bounds_at, start))
            apply_formula(work, piece.formula, call, stop - start)
        start = stop
