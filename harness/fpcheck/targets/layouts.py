"""Presents a batch's inputs to a target in each layout, and puts the results back in order."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import Bits
from fpcheck.targets.broadcasting import Call, broadcast_pairs
from fpcheck.targets.memory import aligned_copy

_STRIDE = 3
_SHORT_LENGTHS = 1, 2, 3, 5, 7  # All under the eight float32 of an AVX vector.
# Every length from 8 to 64, then at, above and between the powers of two. One batch has no room
# for them all and for the last order of length too, so some batches begin with that.
_SHORTEST_FIRST = (
    *range(8, 64),
    *(length for k in range(6, 13) for length in (1 << k, (1 << k) + 1, (3 << k - 1) + 3)),
    *((1 << k) + k for k in range(13, 16)),
)
_LONGEST_FIRST = ((1 << 16) + 1021, *_SHORTEST_FIRST[::-1])
_FILLER_EVERY = 4  # In a shuffled array, one element in this many is a filler input.
_COPIES = 3  # How often a single argument is repeated, to broadcast it.


def arrange(
    layout: str, call: Call, x: Sequence[Bits], out: Bits, filler_inputs: Sequence[Bits], batch: int
) -> None:
    """Call the target on the run's batch number `batch` in a layout, and put the results in `out`.

    `filler_inputs` are inputs from elsewhere in the run, for a shuffled array.
    """
    match layout:
        case "reversed":
            out[:] = call(*(a[::-1].copy()[::-1] for a in x))
        case "strided":
            out[:] = call(*map(_strided, x))
        case "unaligned":
            out[:] = call(*(aligned_copy(a, offset=1) for a in x))
        case "shuffled":
            _shuffled(call, x, out, filler_inputs)
        case "tail":
            _in_parts(call, x, out, _SHORT_LENGTHS)
        case "ragged":
            _in_parts(call, x, out, _LONGEST_FIRST if batch % 4 == 1 else _SHORTEST_FIRST)
        case "broadcast" if len(x) == 1:
            shape, strides = (len(out), _COPIES), (x[0].itemsize, 0)
            repeated = np.lib.stride_tricks.as_strided(x[0], shape, strides)
            places = np.arange(len(out))
            out[:] = call(repeated)[places, places % _COPIES]
        case "broadcast":
            broadcast_pairs(call, x[0], x[1], out)


def _in_parts(call: Call, x: Sequence[Bits], out: Bits, lengths: Sequence[int]) -> None:
    start = 0
    for length in cycle(lengths):
        if start >= len(out):
            return
        out[start : start + length] = call(*(a[start : start + length] for a in x))
        start += length


def _strided(values: Bits) -> Bits:
    view = np.zeros(_STRIDE * len(values), values.dtype)[::_STRIDE]
    view[:] = values
    return view


@lru_cache(4)
def _permutation(count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return a random permutation and its inverse."""
    # This is the same with every NumPy, which `Generator.permutation` need not be.
    order = np.random.PCG64(count).random_raw(count).argsort(kind="stable")
    return order, order.argsort()


def _shuffled(call: Call, x: Sequence[Bits], out: Bits, filler_inputs: Sequence[Bits]) -> None:
    """Shuffle in filler inputs, since a batch's own are too alike to mix a vector's lanes."""
    size = len(out) + (len(out) // (_FILLER_EVERY - 1) if filler_inputs else 0)
    order, inverse = _permutation(size)
    results = np.empty(size, out.dtype)
    mixed = [
        np.concatenate([a, np.resize(b, size - len(a))])
        for a, b in zip(x, filler_inputs or x, strict=True)
    ]
    length = -(-size // 2)  # There are two calls, so that neither is longer than a batch.
    for start in range(0, size, length):
        half = slice(start, start + length)
        results[half] = call(*(a.take(order[half], mode="clip") for a in mixed))
    results.take(inverse[: len(out)], out=out, mode="clip")
