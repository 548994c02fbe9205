"""Places an estimate on the result format's grid: the vector form of `Format.locate`."""

import math
from typing import NamedTuple

import numpy as np

from fpcheck.kernels.compiler import (
    Record,
    bits_of_double,
    choose,
    double_of_bits,
    inline,
    kernel,
    larger,
)
from fpcheck.kernels.records import MAX_SLACK, OFFSET_BITS

_EXPONENT_MASK = 0x7FF << 52
_OFFSET_SCALE = 2.0**OFFSET_BITS
_RECIPROCAL_BITS = 2046 << 52


class FormatParams(NamedTuple):
    """`records.FORMAT_PARAMS` by value, which a loop need not reload after each store."""

    precision: int
    epsilon: float
    smallest_normal: float
    flush_limit: float
    largest: float
    half_limit: float
    overflow_result: float
    positive_direction: float
    negative_direction: float
    smallest_normal_input: float
    at_positive_zero: float
    at_negative_zero: float
    paired: bool


class Truth(NamedTuple):
    """See `records.TRUTH`."""

    expected: float
    units: float
    offset: float
    tail: float
    ulp: float
    slack: float


@inline
def read_format_params(params: Record) -> FormatParams:
    return FormatParams(
        params.precision,
        params.epsilon,
        params.smallest_normal,
        params.flush_limit,
        params.largest,
        params.half_limit,
        params.overflow_result,
        params.positive_direction,
        params.negative_direction,
        params.smallest_normal_input,
        params.at_positive_zero,
        params.at_negative_zero,
        params.paired != 0,
    )


@inline
def store_truth(work: Record, i: int, truth: Truth) -> None:
    work.expected[i], work.units[i], work.offset[i] = truth.expected, truth.units, truth.offset
    work.tail[i], work.ulp[i], work.slack[i] = truth.tail, truth.ulp, truth.slack


@inline
def is_directed(params: Record) -> bool:
    directed: bool = params.positive_direction != 0
    return directed


@inline
def binade_of(value: float) -> float:
    """The largest power of two that is at most its magnitude."""
    power: float = double_of_bits(bits_of_double(value) & _EXPONENT_MASK)
    return power


@inline
def reciprocal(power_of_two: float) -> float:
    inverse: float = double_of_bits(_RECIPROCAL_BITS - bits_of_double(power_of_two))
    return inverse


@inline
def locate(anchor: float, remainder: float, bound: float, params: FormatParams) -> Truth:
    """For results of up to 32 bits. The slack is infinite where the estimate is not good enough."""
    # Knuth's two-sum: head + rest is exactly anchor + remainder. The choice keeps -0 + 0 negative.
    head = choose(remainder == 0, anchor, anchor + remainder)
    absorbed = head - anchor
    rest = (anchor - (head - absorbed)) + (remainder - absorbed)
    sign = math.copysign(1.0, head)
    magnitude, outward = abs(head), rest * sign

    # A value just under a power of two belongs to the binade below, where the ULP is half as big.
    binade = binade_of(double_of_bits(bits_of_double(magnitude) - (outward < 0)))
    ulp = larger(binade, params.smallest_normal) * params.epsilon
    scale = reciprocal(ulp)
    units = np.rint(magnitude * scale)
    offset, tail, slack = magnitude * scale - units, outward * scale, bound * scale
    past_tie = (abs(offset) == 0.5) & (offset * tail > 0)
    units += choose(past_tie, 2 * offset, 0.0)
    offset = choose(past_tie, -offset, offset)

    rounding_direction = choose(sign > 0, params.positive_direction, params.negative_direction)
    from_tie = (0.5 - abs(offset)) - math.copysign(1.0, offset) * tail
    limit = 2 * params.half_limit
    past_limit = (magnitude - limit) + outward
    unsure = (
        (not slack <= MAX_SLACK)
        | (choose(rounding_direction == 0, from_tie, abs(offset + tail)) < slack)
        | ((magnitude - binade) + outward < bound)
        | ((2 * binade - magnitude) - outward < bound)
    )
    finite = past_limit < 0
    # A bound that is infinite or NaN says nothing, even of an anchor that is infinite or NaN too.
    unsure = (finite & unsure) | (abs(past_limit) < bound) | (not bound < math.inf)
    # Otherwise the offset of a value far below one ULP would vanish beside a whole step.
    short = np.rint(offset * _OFFSET_SCALE) / _OFFSET_SCALE
    offset, tail = short, tail + (offset - short)
    step = choose(rounding_direction * (offset + tail) > 0, rounding_direction, 0.0)
    units, offset = choose(finite, units + step, magnitude * math.inf), offset - step
    rounded = choose(finite, units * ulp, units)
    overflow = choose(
        (rounding_direction < 0) & (magnitude < math.inf), params.largest, params.overflow_result
    )
    expected = choose(rounded > params.largest, overflow, rounded)
    return Truth(
        sign * expected,
        sign * units,
        sign * offset,
        sign * tail,
        ulp,
        choose(unsure, math.inf, choose(finite, slack, 0.0)),
    )


@kernel
def locate_tile(work: Record) -> None:
    params = read_format_params(work.params)
    for i in range(work.count):
        store_truth(work, i, locate(work.anchor[i], work.remainder[i], work.bound[i], params))
