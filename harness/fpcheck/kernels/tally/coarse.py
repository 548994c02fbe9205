"""The two short forms of an error, and searches among a tile's 32-bit numbers.

An error's coarse form is its float32 pattern. These order as the errors do, and a vector holds
twice as many of them. Its rounded form is in the millionths of an ULP that summaries store.
"""

import numpy as np

from fpcheck.kernels.compiler import inline, kernel
from fpcheck.kernels.memory import ints_at
from fpcheck.kernels.records import HISTOGRAM_EDGES, RESOLUTION
from fpcheck.kernels.scalars import bits_of_single, f32, i32, larger, u32, u64, widen

COARSE_HALF = int(np.float32(0.5).view(np.int32))
COARSE_EDGES = np.array(HISTOGRAM_EDGES, np.float32).view(np.int32)
# An edge has two significant bits at most, so the top bits of a coarse error tell its bin.
_EDGE_SHIFT = 22
assert not (COARSE_EDGES % (1 << _EDGE_SHIFT)).any()
_BINS = COARSE_EDGES.searchsorted(np.arange(0, 1 << 31, 1 << _EDGE_SHIFT), "right").clip(1)
_BINS = _BINS.astype(np.uint8)
_SEARCH_WIDTH = 32  # How many values `next_above` looks at in one go.


@inline
def coarse(error: float) -> int:
    return bits_of_single(f32(error))


@inline
def rounded(error: float) -> float:
    return float(np.rint(error * RESOLUTION) / RESOLUTION)


@inline
def resolved_absolute(error: float, ulp: float) -> float:
    """The absolute size of a `rounded` error, times RESOLUTION, which spares a division."""
    return float(np.rint(error * RESOLUTION) * ulp)


@inline
def misrounded_bin(error: float) -> int:
    """The histogram's bin for a misrounded result. It is never 0, which is for right results."""
    return widen(_BINS[u32(larger(coarse(error), i32(1)) - i32(1)) >> u32(_EDGE_SHIFT)])


@kernel
def count_above(values_at: int, count: int, threshold: int) -> int:
    values = ints_at(values_at, 0)
    total = i32(0)
    for i in range(count):
        total = i32(total + (values[i] > i32(threshold)))
    return widen(total)


@kernel
def next_above(values_at: int, start: int, count: int, threshold: int) -> int:
    """The first index from `start` on whose value is above the threshold, or else `count`."""
    values = ints_at(values_at, 0)
    edge = i32(threshold)
    i = u64(start)
    while i < u64(count):
        if i % u64(_SEARCH_WIDTH) == 0:
            # Reading past `count` is harmless: the arrays are padded, and a hit is looked at again.
            top = i32(0)
            for lane in range(_SEARCH_WIDTH):
                top = larger(top, values[i + u64(lane)])
            if top <= edge:
                i += u64(_SEARCH_WIDTH)
                continue
        if values[i] > edge:
            return widen(i)
        i += u64(1)
    return count
