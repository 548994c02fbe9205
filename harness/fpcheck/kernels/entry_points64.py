"""The functions that Python calls to judge inputs as columns of 64 bits. See `entry_points`.

They serve the widest formats, and ops of any format that have more than a pair's columns.
"""

from fpcheck.kernels import memory, records, tiles
from fpcheck.kernels.compiler import Array, Record, kernel
from fpcheck.kernels.estimate import doubles
from fpcheck.kernels.memory import address_of, bytes_at, doubles_at, longs_at
from fpcheck.kernels.scalars import smaller, u32, u64
from fpcheck.kernels.tile_extent import (
    current_rule,
    gather,
    holds_further,
    is_judged,
    point_at_halves,
)


def estimate_doubles(work_at: int, piece_at: int) -> None:
    """Estimate the float64 inputs that are in the workspace's `x`, for an audit."""
    doubles.estimate_tile(memory.workspace_at(work_at, 0), memory.double_piece_at(piece_at, 0))


def judge_inputs64(work_at: int, piece_at: int, start: int, stop: int) -> None:
    """Judge some inputs of the workspace's `batch64`, by a piece or else by the op's formula64."""
    work = memory.workspace_at(work_at, 0)
    batch, paired = work.batch64, work.params.paired
    point_at_halves(work)
    while start < stop:
        x_bits = longs_at(batch.x.patterns_at, start)
        y_bits = (
            longs_at(batch.y.patterns_at, start) if paired else longs_at(address_of(work.zeros), 0)
        )
        most, is_cleared = smaller(records.DOUBLE_TILE, stop - start), True
        if work.params.arity > records.PAIR:
            size = _gather_tuples(work, start, most)
        else:
            size = gather(work, x_bits, y_bits, most)
        if is_judged(work, size):
            _read(work, batch.x, start, work.x, work.low_x, work.high_x)
            _read(work, batch.results, start, work.got, work.low_result, work.high_result)
            if paired:
                _read(work, batch.y, start, work.y, work.low_y, work.high_y)
            if work.params.arity > records.Z:
                _read(work, batch.z, start, work.z, work.low_z, work.high_z)
            if work.params.arity > records.W:
                _read(work, batch.w, start, work.w, work.low_w, work.high_w)
            if work.params.complex:
                lows, highs = work.low_imaginary, work.high_imaginary
                _read(work, batch.imaginaries, start, work.im_got, lows, highs)
            is_cleared = tiles.judge_tile64(work, piece_at, current_rule(work))
        is_open = bytes_at(batch.open_at, start)
        for i in range(size):
            is_open[i] = False if is_cleared else work.outcome[i] >= records.UNDECIDED
        start += size


@kernel
def _gather_tuples(work: Record, start: int, most: int) -> int:
    """`gather`, for inputs of more than two arguments."""
    batch, has_w = work.batch64, work.params.arity > records.W
    z_bits = longs_at(batch.z.patterns_at, start)
    w_bits = longs_at(batch.w.patterns_at, start) if has_w else longs_at(address_of(work.zeros), 0)
    work.first_z, work.first_w = z_bits[0], w_bits[0]
    x_bits, y_bits = longs_at(batch.x.patterns_at, start), longs_at(batch.y.patterns_at, start)
    size = gather(work, x_bits, y_bits, most)
    rule, outside = current_rule(work), False
    for i in range(size):
        outside |= not holds_further(rule, z_bits[i], w_bits[i])
    if outside:
        size = 1
        while holds_further(rule, z_bits[size], w_bits[size]):
            size += 1
    work.count = size
    return size


@kernel
def _read(
    work: Record, column: Record, start: int, values: Array, lows: Array, highs: Array
) -> None:
    patterns, given = longs_at(column.patterns_at, start), doubles_at(column.values_at, start)
    for i in range(work.count):
        values[i], lows[i], highs[i] = given[i], u32(patterns[i]), u32(patterns[i] >> u64(32))
