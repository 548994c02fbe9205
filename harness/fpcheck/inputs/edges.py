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


def midpoints(result: Format) -> set[int]:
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
