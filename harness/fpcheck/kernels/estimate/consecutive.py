"""Estimates of a tile of consecutive inputs, which cost far less than one input at a time."""

from typing import NamedTuple

from fpcheck.kernels.compiler import Array, Record, inline, kernel
from fpcheck.kernels.estimate import pointwise
from fpcheck.kernels.memory import doubles_at
from fpcheck.kernels.records import MODULATED, POLYNOMIAL, SINUSOID, TILE, WAVE_TILE
from fpcheck.kernels.scalars import single_value, u32

# sin(a + b) = sin a cos b + cos a sin b. Each product is off by two SINE_ERRORs and a rounding,
# and their magnitudes sum to at most 1.
ROTATION_ERROR = 2 * pointwise.SINE_ERROR + 2 * 2.0**-53


class Quartic(NamedTuple):
    """A curve over one tile, as a polynomial in the distance from the input at index `middle`."""

    c0: float
    c1: float
    c2: float
    c3: float
    c4: float
    middle: int
    bound: float


class Phase(NamedTuple):
    sine: float
    cosine: float


@inline
def distances(work: Record, quartic: Quartic) -> Array:
    """Each input's distance from the middle. Loading these is quicker than converting integers."""
    return doubles_at(work.ramp_at, (TILE >> 1) - quartic.middle)


@inline
def quartic_value(quartic: Quartic, d: float) -> float:
    # This is Estrin's scheme, because the loops that call it wait on latency, not on throughput.
    square = d * d
    upper = (quartic.c2 + d * quartic.c3) + square * quartic.c4
    return (quartic.c0 + d * quartic.c1) + square * upper


@inline
def quartic_spread(quartic: Quartic) -> float:
    """A bound on the curve's distance from c0, anywhere in the tile."""
    d = quartic.middle
    slope = abs(quartic.c1) + d * (abs(quartic.c2) + d * (abs(quartic.c3) + d * abs(quartic.c4)))
    return d * slope + quartic.bound


@inline
def truncation_error(curve: Record, count: int) -> float:
    """Lagrange's bound on what a quartic leaves out over `count` inputs."""
    radius = (count >> 1) * curve.inverse_radius
    error: float = curve.fifth_order * radius * (radius * radius) * (radius * radius)
    return error


@inline
def tile_length(piece: Record) -> int:
    """The longest tile over which a quartic adds little to the piece's own error."""
    length = TILE if piece.kind == POLYNOMIAL else WAVE_TILE
    while length > 1 and (
        truncation_error(piece.curve, length) + truncation_error(piece.cosine_curve, length)
        > 4 * piece.curve.bound
    ):
        length >>= 1
    return length


@kernel
def expand(curve: Record, first: int, count: int) -> Quartic:
    """A curve's Taylor expansion about a tile's middle, by repeated synthetic division."""
    middle = count >> 1
    step = curve.inverse_radius
    t = (first + middle - curve.centre) * step
    c0 = c1 = c2 = c3 = c4 = 0.0
    for k in range(curve.terms - 1, -1, -1):
        c4, c3, c2, c1 = c4 * t + c3, c3 * t + c2, c2 * t + c1, c1 * t + c0
        c0 = c0 * t + curve.coefficients[k]
    square = step * step
    # The curve's bound allows for one evaluation's rounding; doubling it allows for the second.
    bound = 2 * curve.bound + truncation_error(curve, count)
    return Quartic(c0, c1 * step, c2 * square, c3 * square * step, c4 * square**2, middle, bound)


@kernel
def estimate_polynomial(work: Record, piece: Record, first: int, count: int) -> None:
    """Fill in the tile's anchors, remainders and bounds from a polynomial piece."""
    remainder = expand(piece.curve, first, count)
    distance = distances(work, remainder)
    terms = pointwise.anchor_terms(piece)
    for i in range(count):
        x = single_value(u32(first + i))
        work.anchor[i], rest, rest_error = pointwise.anchor_value(terms, x)
        work.remainder[i] = rest + quartic_value(remainder, distance[i])
        work.bound[i] = remainder.bound + rest_error


@kernel
def estimate_wave(work: Record, piece: Record, first: int, count: int) -> None:
    """Fill in the tile's anchors and bounds from a periodic piece. The remainders are not set."""
    # A piece's inputs are evenly spaced, so all of its tiles have the same rotations.
    if work.rotation_piece != piece.first:
        work.rotation_piece = piece.first
        for i in range(WAVE_TILE):
            work.rotation_sine[i], work.rotation_cosine[i] = wave_rotation(piece, i)
    start = wave_start(piece, first)
    if piece.kind == SINUSOID:
        for i in range(count):
            work.anchor[i] = _phase_at(work, start, i).sine
            work.bound[i] = ROTATION_ERROR
    elif piece.kind == MODULATED:
        p, q = expand(piece.curve, first, count), expand(piece.cosine_curve, first, count)
        distance = distances(work, p)
        bound = modulated_bound(p, q)
        for i in range(count):
            work.anchor[i] = modulated_value(p, q, distance[i], _phase_at(work, start, i))
            work.bound[i] = bound
    else:
        for i in range(count):
            work.anchor[i], work.bound[i] = tangent_and_bound(_phase_at(work, start, i))


@inline
def _phase_at(work: Record, start: Phase, i: int) -> Phase:
    return rotate(start, Phase(work.rotation_sine[i], work.rotation_cosine[i]))


@inline
def wave_start(piece: Record, first: int) -> Phase:
    """The phase of a tile's first input."""
    sine, cosine = pointwise.sine_and_cosine(piece, pointwise.significand(first), piece.shift)
    return Phase(sine, cosine)


@inline
def wave_rotation(piece: Record, i: int) -> Phase:
    """The phase of a tile's input `i`, less that of its first input."""
    sine, cosine = pointwise.sine_and_cosine(piece, i, 0)
    return Phase(sine, cosine)


@inline
def rotate(start: Phase, by: Phase) -> Phase:
    """The sum of two phases. Its sine and its cosine are each within ROTATION_ERROR."""
    return Phase(
        start.sine * by.cosine + start.cosine * by.sine,
        start.cosine * by.cosine - start.sine * by.sine,
    )


@inline
def modulated_value(p: Quartic, q: Quartic, distance: float, phase: Phase) -> float:
    return quartic_value(p, distance) * phase.sine + quartic_value(q, distance) * phase.cosine


@inline
def modulated_bound(p: Quartic, q: Quartic) -> float:
    """The bound on the error of `modulated_value`, anywhere in the tile."""
    amplitude = abs(p.c0) + quartic_spread(p) + abs(q.c0) + quartic_spread(q)
    return p.bound + q.bound + 1.25 * ROTATION_ERROR * amplitude


@inline
def tangent_and_bound(phase: Phase) -> tuple[float, float]:
    tangent = phase.sine / phase.cosine
    # To first order the error is (1 + |tan|) / |cos| <= sqrt(2) (1 + tan^2) times a rotation's.
    # Where the first order is not enough, the bound is already useless.
    return tangent, 1.5 * ROTATION_ERROR * (1 + tangent * tangent)
