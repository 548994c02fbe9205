"""How a GPU's threads share out a batch.

Every kernel is `kernel(batch, strip_index, thread, threads)`, and has one group of threads
for each strip. The group's warps take the strip's tiles in turn. Within a tile, lane l of
the warp takes the inputs l, l + WARP and so on, so that a warp reads neighbouring results.
"""

from typing import NamedTuple

from fpcheck.kernels.compiler import (
    Array,
    Record,
    inline,
    longs_at,
    smaller,
    u32,
    widen,
)
from fpcheck.kernels.records import TILE, WARP, X, Y

assert TILE <= 64 * WARP  # A thread has one bit of a 64-bit mask for each of its inputs in a tile.


class Inputs(NamedTuple):
    """The fields of a `records.STRIP` that say which inputs it holds."""

    first: int
    partner: int
    width: int


class Tile(NamedTuple):
    slot: int  # Its place among the batch's plans.
    start: int  # The place of its first input in the strip,
    offset: int  # and in the batch's arrays.
    size: int


@inline
def read_inputs(strip: Record) -> Inputs:
    return Inputs(strip.first[X], strip.first[Y], strip.width)


@inline
def arguments_at(inputs: Inputs, i: int) -> tuple[int, int]:
    """The patterns of a strip's input `i` and of its partner."""
    row = i if inputs.width == 1 else widen(u32(i) // u32(inputs.width))
    return inputs.first + row, inputs.partner + i - row * inputs.width


@inline
def tile_count(strip: Record, length: int) -> int:
    return widen(u32(strip.count + length - 1) // u32(length))


@inline
def tile_of(strip: Record, length: int, number: int) -> Tile:
    start = number * length
    size = smaller(length, strip.count - start)
    return Tile(strip.first_tile + number, start, strip.offset + start, size)


@inline
def turns_in(tile: Tile, lane: int) -> int:
    """How many of a tile's inputs a lane takes."""
    return (tile.size - lane + WARP - 1) // WARP


@inline
def doubtful_mask(batch: Record, tile: Tile, lane: int) -> Array:
    """A pointer to the mask of those inputs of a lane that no shortcut has cleared."""
    return longs_at(batch.doubtful_at, tile.slot * WARP + lane)
