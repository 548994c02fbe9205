"""Many inputs as columns of bit patterns, one column for each argument.

Inputs are ordered as tuples are: by the first argument's pattern, then by the second's. Inputs
that are in this order are said to rise.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Box, Span

Columns: TypeAlias = list[Bits]
Point: TypeAlias = tuple[int, ...]  # One input: a pattern for each argument.
Mask: TypeAlias = NDArray[np.bool_]
Places: TypeAlias = NDArray[np.intp]


def select(x: Columns, chosen: Mask | Places | slice) -> Columns:
    return [bits[chosen] for bits in x]


def point_at(x: Columns, place: int) -> Point:
    return tuple(int(bits[place]) for bits in x)


def concatenate(parts: Iterable[Columns]) -> Columns:
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def hull(x: Columns) -> Box:
    """The smallest box that holds the inputs."""
    return tuple(Span(int(bits.min()), int(bits.max())) for bits in x)


def either(*masks: Mask | None) -> Mask | None:
    """The union of some masks, in which None stands for an empty one."""
    present = [mask for mask in masks if mask is not None]
    return np.logical_or.reduce(present) if present else None


def precedes(x: Columns, y: Sequence[Any]) -> Mask:
    """Which inputs come before their counterparts in the columns `y`, or before a point."""
    before = np.zeros(len(x[0]), bool)
    for ours, theirs in zip(x[::-1], y[::-1], strict=True):
        before = (ours < theirs) | (before & (ours == theirs))
    return before


def place_of(x: Columns, point: Point) -> int:
    """Where a point stands among rising inputs."""
    return int(np.count_nonzero(precedes(x, point)))


def rising_order(x: Sequence[Bits]) -> Places:
    return np.lexsort(x[::-1])


def sorted_distinct(x: Columns, nearly_rising: bool = False) -> Columns:
    if len(x) == 2 and x[0].itemsize + x[1].itemsize <= 8:
        # Sorting words takes a tenth of the time that sorting places does.
        words = x[0].astype(np.uint64) << 32 | x[1]
        # A stable sort is the quicker one for a few inputs that were added to rising ones.
        words.sort(kind="stable" if nearly_rising else None)
        rising = [(words >> 32).astype(x[0].dtype), words.astype(x[1].dtype)]
    else:
        rising = select(x, rising_order(x))
    is_new = np.ones(len(x[0]), bool)
    is_new[1:] = np.logical_or.reduce([bits[1:] != bits[:-1] for bits in rising])
    return select(rising, is_new)


def among(x: Columns, held: Columns) -> Mask:
    """Which inputs are among some rising ones."""
    wanted, rising = _searchable(x), _searchable(held)
    return np.asarray(rising[rising.searchsorted(wanted) % len(rising)] == wanted)


def _searchable(x: Columns) -> NDArray[Any]:
    """One array whose elements compare as the inputs do."""
    if len(x) == 1:
        return x[0]
    return np.stack(x, axis=1).astype(">u8").view(f"S{8 * len(x)}").ravel()
