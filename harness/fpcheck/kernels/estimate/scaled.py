"""Estimates that are to be multiplied by 2^exponent, and the truths that they give in float64.

A float64's ULP may be subnormal and its exact value beyond the largest float64. So an estimate is
kept near 1, and all is done on that scale until the last step.
"""

import math

import numpy as np

from fpcheck.kernels.compiler import Record, inline, inline_unfused, kernel
from fpcheck.kernels.double_double import two_sum
from fpcheck.kernels.estimate.locate import Truth, binade_of, reciprocal, rounded_truth, store_truth
from fpcheck.kernels.memory import local_copy
from fpcheck.kernels.records import STICKY
from fpcheck.kernels.scalars import bits_of_double, choose, double_of_bits, larger, smaller

_BITS_OF_2_52, _BIAS = 0x433 << 52, 2.0**52 + 1023
_LEAST_NORMAL, _LIMIT = -1022.0, 1024.0  # float64's exponents.
# Beyond these exponents, all values of one sign are alike: in float64, and in a narrower format.
_LEAST, _MOST, _FAR_FROM_NARROW = -1300.0, 1100.0, 300.0
_FAR = 900.0  # A threshold so many binades from an estimate might as well be further.
_LIFT = 200.0  # A shift of so many binades towards 1 makes any float64 and its reciprocal normal.


@inline
def power_of_two(exponent: float) -> float:
    """2^exponent, for a whole exponent of a normal float64."""
    return double_of_bits(bits_of_double(exponent + _BIAS) << 52)


@inline
def clamped(value: float, least: float, most: float) -> float:
    return float(smaller(larger(value, least), most))


@inline_unfused
def _seen(part: float, scaled: float) -> float:
    """A scaled part of an estimate, raised if it is so small that only its sign matters."""
    return float(choose((part != 0) & (abs(scaled) < STICKY), math.copysign(STICKY, part), scaled))


@inline_unfused
def _normalised(
    anchor: float, remainder: float, bound: float, exponent: float
) -> tuple[float, float, float, float]:
    size, lesser = larger(abs(anchor), abs(remainder)), smaller(abs(anchor), abs(remainder))
    shift = choose(size < 1, _LIFT, -_LIFT)
    lift = power_of_two(shift)
    binade = binade_of(size * lift)
    down = reciprocal(binade)
    high, low = two_sum(
        _seen(anchor, anchor * lift * down), _seen(remainder, remainder * lift * down)
    )
    # Where a part has been raised, the bound must go on saying whether its sign is known.
    is_exact = (bound == 0) | ((bound < lesser) & (lesser * lift * down < STICKY))
    scaled_bound = choose(is_exact, 0.0, larger(2 * STICKY, bound * lift * down))
    exponent += double_of_bits(bits_of_double(binade) >> 52 | _BITS_OF_2_52) - _BIAS - shift
    if (abs(anchor) < math.inf) & (abs(remainder) < math.inf) & (anchor != -remainder):
        return high, low, scaled_bound, clamped(exponent, _LEAST, _MOST)
    special = choose(remainder == 0, anchor, anchor + remainder)
    return special, 0.0, choose(bound == 0, 0.0, math.inf), _LEAST_NORMAL


@kernel
def normalise_tile(work: Record) -> None:
    """Bring a formula's estimates near 1, each with a remainder under half an ULP of its anchor."""
    for i in range(work.count):
        estimate = _normalised(work.anchor[i], work.remainder[i], work.bound[i], work.exponent[i])
        work.anchor[i], work.remainder[i], work.bound[i], work.exponent[i] = estimate


@kernel
def unscale_tile(work: Record) -> None:
    """Multiply out normalised estimates, for a result format that is narrower than float64."""
    for i in range(work.count):
        up = power_of_two(clamped(work.exponent[i], -_FAR_FROM_NARROW, _FAR_FROM_NARROW))
        work.anchor[i] *= up
        work.remainder[i] *= up
        work.bound[i] *= up
        work.exponent[i] = 0.0


@inline_unfused
def locate_scaled(work: Record, i: int, sticky: float, params: Record) -> Truth:
    """The truth that an estimate gives for a float64 result, as `locate` does for narrower ones.

    `sticky` is a further remainder, which is too small to matter in anything but its sign.
    """
    anchor, remainder, bound, exponent = (
        work.anchor[i],
        work.remainder[i],
        work.bound[i],
        work.exponent[i],
    )
    head, rest = two_sum(anchor, remainder)
    head = choose(remainder == 0, anchor, head)  # This keeps -0 negative.
    sign, magnitude = math.copysign(1.0, head), abs(head)
    outward, sticky = rest * sign, sticky * sign
    is_inside = choose(outward == 0, sticky, outward) < 0
    binade = binade_of(double_of_bits(bits_of_double(magnitude) - is_inside))
    ulp = larger(binade, power_of_two(larger(_LEAST_NORMAL - exponent, -_FAR))) * params.epsilon
    scale = reciprocal(ulp)
    units = np.rint(magnitude * scale)
    offset, tail = two_sum(magnitude * scale - units, outward * scale)
    tail = choose(tail == 0, sticky, tail)
    past_tie = (abs(offset) > 0.5) | ((abs(offset) == 0.5) & (offset * tail > 0))
    step = choose(past_tie, math.copysign(1.0, offset), 0.0)

    # The limit is a power of two, so a value near it is near the edge of its binade too.
    near_edge = ((magnitude - binade) + outward < bound) | (
        (2 * binade - magnitude) - outward < bound
    )
    finite = (binade < power_of_two(smaller(_LIMIT - exponent, _FAR))) & (magnitude < math.inf)
    half = np.rint(0.5 * exponent)
    true_ulp = choose(finite, ulp * power_of_two(half) * power_of_two(exponent - half), 1.0)
    offset, tail = choose(finite, offset - step, 0.0), choose(finite, tail, 0.0)
    place = Truth(magnitude, units + step, offset, tail, true_ulp, bound * scale)
    return rounded_truth(sign, place, finite, near_edge, near_edge | (not bound < math.inf), params)


@kernel
def locate_tile(work: Record, sticky: float) -> None:
    params = local_copy(work.params)
    for i in range(work.count):
        store_truth(work, i, locate_scaled(work, i, sticky, params))
