"""How a GPU's threads share out a batch.

Every kernel is `kernel(batch, strip_index, thread, threads)`, and has one group of threads for each
strip. The group's warps take the strip's tiles in order. Within a tile, lane l of a warp takes the
input l + WARP * t on its turn t, so that a warp reads neighbouring results.
"""

from typing import NamedTuple

from fpcheck.kernels.compiler import Array, Record, inline
from fpcheck.kernels.memory import doubles_at, longs_at
from fpcheck.kernels.records import FORMULA, POLYNOMIAL, TILE, WARP, X, Y
from fpcheck.kernels.scalars import smaller, u32, widen

assert TILE <= 64 * WARP  # A thread has one bit of a 64-bit mask for each of its turns in a tile.


class Inputs(NamedTuple):
    """The fields of a `records.STRIP` that say which inputs it holds."""

    first_x: int
    first_y: int
    width: int


class Tile(NamedTuple):
    slot: int  # Its place among the batch's plans.
    start: int  # The place of its first input in the strip.
    offset: int  # The place of that input in the batch's arrays.
    size: int


@inline
def is_wave(strip: Record) -> bool:
    return bool(strip.kind != POLYNOMIAL and strip.kind != FORMULA)


@inline
def read_inputs(strip: Record) -> Inputs:
    return Inputs(strip.first[X], strip.first[Y], strip.width)


@inline
def arguments_at(inputs: Inputs, i: int) -> tuple[int, int]:
    """The patterns of x and y in a strip's input `i`."""
    row = i if inputs.width == 1 else widen(u32(i) // u32(inputs.width))
    return inputs.first_x + row, inputs.first_y + i - row * inputs.width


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
    """A pointer to a lane's mask, in which bit t is set if no shortcut cleared its turn t."""
    return longs_at(batch.doubtful_at, tile.slot * WARP + lane)


@inline
def formula_estimate(batch: Record, place: int) -> tuple[float, float, float]:
    """The anchor, remainder and bound that a formula's kernel left for one of a batch's inputs."""
    remainder = doubles_at(batch.remainders_at, place)[0] if batch.params.paired else 0.0
    return doubles_at(batch.anchors_at, place)[0], remainder, doubles_at(batch.bounds_at, place)[0]
