"""The values that every sample has."""

from collections.abc import Iterable

import numpy as np

from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT64, Bits, Format
from fpcheck.formats.spans import Spans

_MOST_MIDPOINTS = 1 << 15


def edge_values(
    fmt: Format, special_inputs: Iterable[float] = (), subnormals: bool = False
) -> set[int]:
    """Zeros, infinities, NaNs, the ends of each kind of number, and the op's own special inputs."""
    if fmt.is_integer:
        powers = [0, 2, *(1 << k for k in (7, 8, 15, 16, 24, 31, 32, 53, 63) if k < fmt.width)]
        return {
            sign * (p + step) % (1 << fmt.width)
            for p in powers
            for step in (-1, 0, 1)
            for sign in (1, -1)
        }
    landmarks = [0, 1 << (fmt.precision - 1), fmt.extreme_bits, *map(fmt.round, (0.5, 1.0, 2.0))]
    landmarks += [fmt.round(abs(x)) for x in special_inputs]
    magnitudes = {bits + step for bits in landmarks for step in (-1, 0, 1)} | {fmt.nan_bits}
    if subnormals:  # Even stretches would miss all but the top few of their powers of two.
        magnitudes |= {1 << k for k in range(fmt.precision - 1)}
    return {sign + m for m in magnitudes if 0 <= m < fmt.sign_bit for sign in (0, fmt.sign_bit)}


def cast_edges(source: Format, result: Format) -> set[int]:
    """The inputs at which a cast is hard, for a source that has too many to enumerate."""
    if source.is_integer:
        return _integer_midpoints(source, result)
    if not result.is_integer:
        return _midpoints(result) if source == FLOAT64 else set()
    limits = [sign * 2.0**k for k in (result.width - 1, result.width) for sign in (1, -1)]
    near = (source.round(limit + step) for limit in limits for step in (-1, -0.5, 0, 0.5, 1))
    return {bits + step for bits in near for step in (-1, 0, 1)}


def _integer_midpoints(source: Format, result: Format) -> set[int]:
    """Integers of each length at and beside some ties of a format, where rounding twice shows."""
    least, precision = 1 << result.precision - 1, result.precision
    significands = [least + k for k in range(4)] + [2 * least - 1 - k for k in range(2)]
    ties = [2 * m + 1 << shift for m in significands for shift in range(source.width - precision)]
    end = 1 << source.width
    return {sign * (tie + step) % end for tie in ties for step in (-1, 0, 1) for sign in (1, -1)}


def _midpoints(result: Format) -> set[int]:
    """The float64 at and beside each tie of a format, where rounding twice shows.

    float32 has too many, so it gives some from every binade.
    """
    stride = 1 if result.largest_bits < _MOST_MIDPOINTS else result.sign_bit // _MOST_MIDPOINTS + 1
    below = np.arange(result.largest_bits, -1, -stride, dtype=np.uint32)
    above = result.decode(below + 1)
    above[0] = float(result.limit)
    ties = ((result.decode(below) + above) / 2).view(np.uint64)
    beside = np.concatenate([ties - 1, ties, ties + 1])
    return {*beside.tolist(), *(beside + FLOAT64.sign_bit).tolist()}


def patterns_within(fmt: Format, axis: Spans, patterns: Iterable[int]) -> Bits:
    """Those of some patterns that lie in some spans, in rising order."""
    distinct = np.unique(np.array([*patterns], fmt.unsigned))
    return distinct[spans.among(distinct, axis)]
