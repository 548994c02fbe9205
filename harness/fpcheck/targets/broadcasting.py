"""Presents pairs to a target as arrays of different shapes, which it must broadcast."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import Bits
from fpcheck.targets.runner import ScalarFormRefused
from fpcheck.targets.target import ScalarForm

# This makes one call of the target. What it returns lasts until the next call.
Call: TypeAlias = Callable[..., Bits]

_UNIT_AXES, _FULL_AXES = (3, 1, 1, 1), (3, 7, 8, 9)
VECTOR_LENGTH = 64  # A shorter array may never reach a library's vector loop.


class PartialResults(NamedTuple):
    """Results for some of a batch's inputs."""

    places: NDArray[np.intp]
    bits: Bits

    def plus(self, more: "PartialResults | None") -> "PartialResults":
        if not more:
            return self
        return PartialResults(np.append(self.places, more.places), np.append(self.bits, more.bits))

    def without(self, places: NDArray[np.intp]) -> "PartialResults":
        kept = ~np.isin(self.places, places)
        return PartialResults(self.places[kept], self.bits[kept])


def edge_pairs_in_every_shape(
    call: Call, x: Bits, y: Bits, edges: Bits
) -> dict[str, PartialResults]:
    """Return the results of a batch's pairs of edge values, for each shape that the target takes.

    A library's fast paths are for scalars such as 0.5 and 2, and go wrong at zeros and infinities.
    """
    found: dict[str, PartialResults] = {}
    for places, rows, columns in _edge_tables(x, y, edges):
        at = rows.searchsorted(x[places]), columns.searchsorted(y[places])
        for name, shape, form in _EDGE_SHAPES:
            down = _lengthened(rows) if shape is _scalar_second else rows.copy()
            across = columns.copy() if shape is _scalar_second else _lengthened(columns)
            table = np.empty((len(down), len(across)), np.uint64)
            with suppress(ScalarFormRefused):
                shape(partial(call, form=form), down, across, table)
                found[name] = PartialResults(places, table[at]).plus(found.get(name))
    return found


def _edge_tables(x: Bits, y: Bits, edges: Bits) -> Iterator[tuple[NDArray[np.intp], Bits, Bits]]:
    """Yield full tables of the edge pairs: their places, their values of x, and those of y."""
    places = np.flatnonzero(np.isin(x, edges))
    places = places[np.isin(y[places], edges)]
    rows_by_columns: dict[bytes, list[Any]] = {}
    for row in np.unique(x[places]):
        columns = np.unique(y[places[x[places] == row]])
        rows_by_columns.setdefault(columns.tobytes(), []).append(row)
    for key, rows in rows_by_columns.items():
        yield places[np.isin(x[places], rows)], np.array(rows), np.frombuffer(key, y.dtype)


def _lengthened(values: Bits) -> Bits:
    return np.resize(values, max(len(values), VECTOR_LENGTH))


def broadcast_pairs(call: Call, x: Bits, y: Bits, out: Bits) -> None:
    """Put the pairs' results in `out`. The shapes form a Latin square, so all values meet each."""
    count = len(_SHAPES)
    for rows, columns, table in _tables(x, y, out):
        for i, j in product(range(min(count, len(rows))), range(min(count, len(columns)))):
            down, across = rows[i::count].copy(), columns[j::count].copy()
            _SHAPES[(i + j) % count](call, down, across, table[i::count, j::count])


def _tables(x: Bits, y: Bits, out: Bits) -> Iterator[tuple[Bits, Bits, Bits]]:
    """Yield the pairs as tables of x against y: one if they form one, else one for each x."""
    ends = [0, *np.flatnonzero(x[1:] != x[:-1]) + 1, len(x)]
    width = ends[1]
    if (np.diff(ends) == width).all() and (y.reshape(-1, width) == y[:width]).all():
        yield x[::width], y[:width], out.reshape(-1, width)
    else:
        yield from ((x[a : a + 1], y[a:b], out[None, a:b]) for a, b in pairwise(ends))


def _scalar_first(call: Call, x: Bits, y: Bits, out: Bits) -> None:
    for i in range(len(x)):
        out[i] = call(x[i, ...].copy(), y.copy())


def _scalar_second_if_cheap(call: Call, x: Bits, y: Bits, out: Bits) -> None:
    if len(y) > 64 * len(x):  # A scalar y would cost a call for every few results.
        _scalar_first(call, x, y, out)
    else:
        _scalar_second(call, x, y, out)


def _scalar_second(call: Call, x: Bits, y: Bits, out: Bits) -> None:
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


_SHAPES = _scalar_first, _scalar_second_if_cheap, _column_against_row, _unit_axes
_EDGE_SHAPES: list[tuple[str, Callable[[Call, Bits, Bits, Bits], None], ScalarForm]] = [
    *((f"{form} first", _scalar_first, form) for form in get_args(ScalarForm)),
    *((f"{form} second", _scalar_second, form) for form in get_args(ScalarForm)),
    ("column against row", _column_against_row, "array"),
    ("unit axes", _unit_axes, "array"),
]
