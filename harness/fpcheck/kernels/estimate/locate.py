"""Places an estimate among the result format's floats: the vector form of `Format.locate`."""

import math
from typing import NamedTuple

import numpy as np

from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.memory import local_copy
from fpcheck.kernels.records import MAX_SLACK, OFFSET_BITS
from fpcheck.kernels.scalars import bits_of_double, choose, double_of_bits, larger

_EXPONENT_MASK = 0x7FF << 52
_OFFSET_SCALE = 2.0**OFFSET_BITS
_RECIPROCAL_BITS = 2046 << 52  # The patterns of 2^k and 2^-k add up to this.


class Truth(NamedTuple):
    """An exact value among the result format's floats. `records.TRUTH` explains the fields."""

    expected: float
    units: float
    offset: float
    tail: float
    ulp: float
    slack: float


@inline
def load_truth(work: Record, i: int) -> Truth:
    return Truth(
        work.expected[i], work.units[i], work.offset[i], work.tail[i], work.ulp[i], work.slack[i]
    )


@inline
def store_truth(work: Record, i: int, truth: Truth) -> None:
    work.expected[i], work.units[i], work.offset[i] = truth.expected, truth.units, truth.offset
    work.tail[i], work.ulp[i], work.slack[i] = truth.tail, truth.ulp, truth.slack


@inline
def is_directed(params: Record) -> bool:
    """Whether results are rounded in a direction, and not to nearest."""
    return bool(params.positive_direction != 0)


@inline
def binade_of(value: float) -> float:
    """The largest power of two that is at most the value's magnitude."""
    return double_of_bits(bits_of_double(value) & _EXPONENT_MASK)


@inline
def reciprocal(power_of_two: float) -> float:
    return double_of_bits(_RECIPROCAL_BITS - bits_of_double(power_of_two))


@inline
def locate(anchor: float, remainder: float, bound: float, params: Record) -> Truth:
    """The truth that an estimate gives, for results of up to 32 bits.

    Its slack is infinite where the estimate is not good enough to round.
    """
    # Knuth's two-sum: head + rest is exactly anchor + remainder. The choice keeps -0 + 0 negative.
    head = choose(remainder == 0, anchor, anchor + remainder)
    absorbed = head - anchor
    rest = (anchor - (head - absorbed)) + (remainder - absorbed)
    sign = math.copysign(1.0, head)
    magnitude = abs(head)
    outward = rest * sign

    # A value just under a power of two belongs to the binade below, where the ULP is half as big.
    binade = binade_of(double_of_bits(bits_of_double(magnitude) - (outward < 0)))
    ulp = larger(binade, params.smallest_normal) * params.epsilon
    scale = reciprocal(ulp)
    units = np.rint(magnitude * scale)
    offset = magnitude * scale - units
    tail = outward * scale
    slack = bound * scale
    past_tie = (abs(offset) == 0.5) & (offset * tail > 0)
    units += choose(past_tie, 2 * offset, 0.0)
    offset = choose(past_tie, -offset, offset)

    past_limit = (magnitude - 2 * params.half_limit) + outward
    near_edge = ((magnitude - binade) + outward < bound) | (
        (2 * binade - magnitude) - outward < bound
    )
    # A bound that is infinite or NaN says nothing, even of an anchor that is infinite or NaN too.
    unsure = (abs(past_limit) < bound) | (not bound < math.inf)
    place = Truth(magnitude, units, offset, tail, ulp, slack)
    return rounded_truth(sign, place, past_limit < 0, near_edge, unsure, params)


@inline
def rounded_truth(
    sign: float, place: Truth, finite: bool, near_edge: bool, unsure: bool, params: Record
) -> Truth:
    """The truth in the format's rounding mode, from a magnitude's `place` by the nearest float.

    The place's `expected` is the magnitude, on any scale. It is `finite` if it is under the
    format's limit, and `near_edge` if it may lie in the next binade.
    """
    magnitude, units, offset, tail, ulp, slack = place
    direction = choose(sign > 0, params.positive_direction, params.negative_direction)
    from_tie = (0.5 - abs(offset)) - math.copysign(1.0, offset) * tail
    near_threshold = choose(direction == 0, from_tie, abs(offset + tail)) < slack
    unsure |= finite & ((not slack <= MAX_SLACK) | near_threshold | near_edge)

    # The offset's low bits move to the tail, where adding a whole step cannot round them away.
    short = np.rint(offset * _OFFSET_SCALE) / _OFFSET_SCALE
    tail += offset - short
    step = choose(direction * (short + tail) > 0, direction, 0.0)
    units = choose(finite, units + step, magnitude * math.inf)
    offset = short - step
    rounded = choose(finite, units * ulp, units)
    overflow = choose(
        (direction < 0) & (magnitude < math.inf), params.largest, params.overflow_result
    )
    expected = choose(rounded > params.largest, overflow, rounded)
    slack = choose(unsure, math.inf, choose(finite, slack, 0.0))
    return Truth(sign * expected, sign * units, sign * offset, sign * tail, ulp, slack)


@kernel
def locate_tile(work: Record) -> None:
    """Turn each of the tile's estimates into a truth."""
    params = local_copy(work.params)
    for i in range(work.count):
        store_truth(work, i, locate(work.anchor[i], work.remainder[i], work.bound[i], params))
