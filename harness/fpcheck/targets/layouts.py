"""Presents a block's inputs to a target in each layout, and puts the results back in order."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import cycle, pairwise, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import Bits
from fpcheck.targets.memory import aligned_copy

# One call of the target. What it returns lasts until the next.
Call: TypeAlias = Callable[..., Bits]

_STRIDE = 3
_SHORT_LENGTHS = 1, 2, 3, 5, 7  # All under the eight float32 of an AVX vector.
_COMPANY = 4  # In a shuffled array, one element in this many is a stranger.
_UNIT_AXES, _FULL_AXES = (3, 1, 1, 1), (3, 7, 8, 9)
_COPIES = 3


def arrange(
    layout: str, call: Call, x: Sequence[Bits], out: Bits, strangers: Sequence[Bits]
) -> None:
    """Fill `out`. `strangers` are inputs from elsewhere in the run, for a shuffled array."""
    match layout:
        case "reversed":
            out[:] = call(*(a[::-1].copy()[::-1] for a in x))
        case "strided":
            out[:] = call(*map(_strided, x))
        case "unaligned":
            out[:] = call(*(aligned_copy(a, offset=1) for a in x))
        case "shuffled":
            _shuffled(call, x, out, strangers)
        case "tail":
            start, lengths = 0, cycle(_SHORT_LENGTHS)
            while start < len(out):
                part = slice(start, start := start + next(lengths))
                out[part] = call(*(a[part] for a in x))
        case "broadcast" if len(x) == 1:
            repeated = np.lib.stride_tricks.as_strided(
                x[0], (len(out), _COPIES), (x[0].itemsize, 0)
            )
            places = np.arange(len(out))
            out[:] = call(repeated)[places, places % _COPIES]
        case "broadcast":
            _broadcast(call, x[0], x[1], out)


def _strided(values: Bits) -> Bits:
    view = np.zeros(_STRIDE * len(values), values.dtype)[::_STRIDE]
    view[:] = values
    return view


@lru_cache(4)
def _order(count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """With its inverse. It is the same with every NumPy, which `permutation` need not be."""
    order = np.random.PCG64(count).random_raw(count).argsort(kind="stable")
    return order, order.argsort()


def _shuffled(call: Call, x: Sequence[Bits], out: Bits, strangers: Sequence[Bits]) -> None:
    """A block's inputs are all alike, so on their own they would never mix a vector's lanes."""
    size = len(out) + (len(out) // (_COMPANY - 1) if strangers else 0)
    (order, inverse), results = _order(size), np.empty(size, out.dtype)
    mixed = [
        np.concatenate([a, np.resize(b, size - len(a))])
        for a, b in zip(x, strangers or x, strict=True)
    ]
    length = -(-size // 2)  # No longer than a block.
    for half in (slice(start, start + length) for start in range(0, size, length)):
        results[half] = call(*(a.take(order[half], mode="clip") for a in mixed))
    results.take(inverse[: len(out)], out=out, mode="clip")


def _broadcast(call: Call, x: Bits, y: Bits, out: Bits) -> None:
    """The shapes form a Latin square, so every value of each argument meets all four."""
    count = len(_SHAPES)
    for rows, columns, table in _tables(x, y, out):
        for i, j in product(range(min(count, len(rows))), range(min(count, len(columns)))):
            down, across = rows[i::count].copy(), columns[j::count].copy()
            _SHAPES[(i + j) % count](call, down, across, table[i::count, j::count])


def _tables(x: Bits, y: Bits, out: Bits) -> Iterator[tuple[Bits, Bits, Bits]]:
    """The pairs as values of x against values of y: all at once if they are that, else by row."""
    ends = [0, *np.flatnonzero(x[1:] != x[:-1]) + 1, len(x)]
    width = ends[1]
    if (np.diff(ends) == width).all() and (y.reshape(-1, width) == y[:width]).all():
        yield x[::width], y[:width], out.reshape(-1, width)
    else:
        yield from ((x[a : a + 1], y[a:b], out[None, a:b]) for a, b in pairwise(ends))


def _scalar_first(call: Call, x: Bits, y: Bits, out: Bits) -> None:
    for i in range(len(x)):
        out[i] = call(x[i, ...].copy(), y.copy())


def _scalar_second(call: Call, x: Bits, y: Bits, out: Bits) -> None:
    if len(y) > 64 * len(x):  # That would be a call for every few results.
        _scalar_first(call, x, y, out)
    else:
        _scalar_first(lambda b, a: call(a, b), y, x, out.T)


def _column_against_row(call: Call, x: Bits, y: Bits, out: Bits) -> None:
    out[:] = call(x[:, None], y[None, :])


def _unit_axes(call: Call, x: Bits, y: Bits, out: Bits) -> None:
    height, width = _UNIT_AXES[0], int(np.prod(_FULL_AXES[1:]))
    for top, left in product(range(0, len(x), height), range(0, len(y), width)):
        part: Any = out[top : top + height, left : left + width]
        # Too few values are repeated, and the copy that is judged moves from call to call.
        shift = top // height * part.shape[1]
        row = np.roll(np.resize(y[left : left + width], width), shift)
        results = call(np.resize(x[top : top + height], _UNIT_AXES), np.resize(row, _FULL_AXES))
        part[:] = np.roll(results.reshape(height, width), -shift, 1)[: len(part), : part.shape[1]]


_SHAPES = _scalar_first, _scalar_second, _column_against_row, _unit_axes
