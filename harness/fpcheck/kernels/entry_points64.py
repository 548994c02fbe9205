"""The functions that Python calls to judge inputs of 64 bits. See `entry_points`."""

from fpcheck.kernels import memory, records, tiles
from fpcheck.kernels.compiler import Array, Record, inline
from fpcheck.kernels.estimate import doubles
from fpcheck.kernels.memory import address_of, bytes_at, doubles_at, longs_at
from fpcheck.kernels.scalars import smaller, u32, u64
from fpcheck.kernels.tile_extent import current_rule, gather, is_judged, point_at_halves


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
        size, is_cleared = (
            gather(work, x_bits, y_bits, smaller(records.DOUBLE_TILE, stop - start)),
            True,
        )
        if is_judged(work, size):
            _read(work, batch.x, start, work.x, work.low_x, work.high_x)
            _read(work, batch.results, start, work.got, work.low_result, work.high_result)
            if paired:
                _read(work, batch.y, start, work.y, work.low_y, work.high_y)
            is_cleared = tiles.judge_tile64(work, piece_at, current_rule(work))
        is_open = bytes_at(batch.open_at, start)
        for i in range(size):
            is_open[i] = False if is_cleared else work.outcome[i] >= records.UNDECIDED
        start += size


@inline
def _read(
    work: Record, column: Record, start: int, values: Array, lows: Array, highs: Array
) -> None:
    patterns, given = longs_at(column.patterns_at, start), doubles_at(column.values_at, start)
    for i in range(work.count):
        values[i], lows[i], highs[i] = given[i], u32(patterns[i]), u32(patterns[i] >> u64(32))
