"""The functions that Python calls. Every argument is an integer, most of them addresses.

Those named `judge_*` cut their inputs into tiles. Given estimates, they take the results as float32
patterns, and leave each close call in the workspace's list of undecided inputs.
"""

from fpcheck.kernels import memory, records, tiles
from fpcheck.kernels.compiler import Record, inline
from fpcheck.kernels.complex_tiles import classify_complex_tile
from fpcheck.kernels.estimate.consecutive import tile_length
from fpcheck.kernels.estimate.locate import store_truth
from fpcheck.kernels.estimate.pointwise import estimate_points, find_piece
from fpcheck.kernels.memory import WORD, address_of, words_at
from fpcheck.kernels.patterns import input_value, wide_result
from fpcheck.kernels.records import TILE, W, X, Y, Z
from fpcheck.kernels.rules.classify import classify_tile, crash_outcome
from fpcheck.kernels.scalars import i64, smaller, u32, u64
from fpcheck.kernels.shortcuts.constant_run import clear_constant_run
from fpcheck.kernels.tally.outcomes import tally_outcomes
from fpcheck.kernels.tally.signed import NO_ERROR, size_of
from fpcheck.kernels.tile_extent import (
    current_rule,
    enter,
    gather,
    holds,
    holds_further,
    is_judged,
    point,
    point_at_halves,
)


def fill_consecutive(inputs_at: int, first: int, count: int) -> None:
    """Write consecutive 32-bit patterns."""
    inputs = words_at(inputs_at, 0)
    bits = u32(first)
    for i in range(count):
        inputs[i] = bits
        bits = u32(bits + u32(1))


def widen_results(patterns_at: int, size: int, results_at: int, out_at: int, count: int) -> None:
    """Look up the float32 pattern of each result of one or two bytes."""
    for i in range(count):
        words_at(out_at, i)[0] = wide_result(patterns_at, size, results_at, i)


def estimate_inputs(work_at: int, inputs_at: int, estimates_at: int, count: int) -> None:
    """Estimate float32 inputs from a table."""
    work = memory.workspace_at(work_at, 0)
    for start in range(0, count, TILE):
        size = smaller(TILE, count - start)
        estimate_points(work, inputs_at + WORD * start, size)
        for i in range(size):
            estimate = memory.estimate_at(estimates_at, start + i)
            estimate.anchor, estimate.remainder = work.anchor[i], work.remainder[i]
            estimate.bound = work.bound[i]


def judge_consecutive(work_at: int, first: int, count: int, results_at: int) -> None:
    """Judge consecutive float32 inputs."""
    work = memory.workspace_at(work_at, 0)
    counting_at, zeros_at = address_of(work.counting), address_of(work.zeros)
    start = first
    while start < first + count:
        piece = find_piece(work.pieces_at, work.piece_count, start)
        last = i64(smaller(enter(work, u64(start), u64(0)).last_x, piece.last))
        stop = smaller(last + 1, first + count)
        rule = current_rule(work)
        _select(work, start, counting_at, 0, zeros_at, results_at + WORD * (start - first))
        # The inputs of a trivial piece are tried all at once, and failing that, tile by tile.
        if is_judged(work, stop - start) and not (
            piece.trivial and clear_constant_run(work, piece, rule, stop - start)
        ):
            length = tile_length(piece)
            while start < stop:
                _select(work, start, counting_at, 0, zeros_at, results_at + WORD * (start - first))
                work.count = smaller(length, stop - start)
                if not (piece.trivial and clear_constant_run(work, piece, rule, work.count)):
                    tiles.judge_consecutive_tile(work, piece, rule)
                start += length
        start = stop


def judge_points(
    work_at: int, inputs_at: int, widened_at: int, results_at: int, count: int, estimates_at: int
) -> None:
    """Judge any rising inputs, by the table's estimates unless `estimates_at` has others.

    `inputs_at` holds the source format's patterns, and `widened_at` the same as float32.
    """
    work = memory.workspace_at(work_at, 0)
    start = 0
    while start < count:
        x_at = inputs_at + WORD * start
        _select(work, 0, x_at, 0, address_of(work.zeros), results_at + WORD * start)
        if is_judged(work, _gather(work, count - start)):
            estimate_points(work, widened_at + WORD * start, work.count)
            for i in range(work.count if estimates_at else 0):
                given = memory.estimate_at(estimates_at, start + i)
                work.anchor[i] = given.anchor
                work.remainder[i] = 0.0
                work.bound[i] = given.bound
            tiles.judge_estimated_tile(work, current_rule(work))
        start += work.count


def judge_row(work_at: int, x_bits: int, first_y: int, count: int, results_at: int) -> None:
    """Judge the pairs of one x with consecutive patterns of y."""
    work = memory.workspace_at(work_at, 0)
    counting_at, zeros_at = address_of(work.counting), address_of(work.zeros)
    values_at = work.input_values_at
    x = input_value(values_at, x_bits)
    start = first_y
    while start < first_y + count:
        last = i64(enter(work, u64(x_bits), u64(start)).last_y)
        work.count = size = smaller(TILE, smaller(last + 1, first_y + count) - start)
        _select(work, x_bits, zeros_at, start, counting_at, results_at + WORD * (start - first_y))
        if is_judged(work, size):
            for i in range(size):
                work.x[i], work.y[i] = x, input_value(values_at, start + i)
            tiles.judge_pair_tile(work, current_rule(work))
        start += size


def judge_pairs(work_at: int, xs_at: int, ys_at: int, results_at: int, count: int) -> None:
    """Judge any pairs."""
    work = memory.workspace_at(work_at, 0)
    values_at = work.input_values_at
    start = 0
    while start < count:
        x_at, y_at = xs_at + WORD * start, ys_at + WORD * start
        _select(work, 0, x_at, 0, y_at, results_at + WORD * start)
        if is_judged(work, _gather(work, count - start)):
            for i in range(work.count):
                work.x[i] = input_value(values_at, words_at(x_at, i)[0])
                work.y[i] = input_value(values_at, words_at(y_at, i)[0])
            tiles.judge_pair_tile(work, current_rule(work))
        start += work.count


def judge_cases(work_at: int, cases_at: int, truths_at: int, count: int) -> None:
    """Judge `records.CASE`s by their exact truths, and fill in each one's error and outcome."""
    work = memory.workspace_at(work_at, 0)
    point_at_halves(work)
    start = 0
    while start < count:
        head = memory.case_at(cases_at, start)
        work.first_z, work.first_w = head.input[Z], head.input[W]
        extent = enter(work, head.input[X], head.input[Y])
        rule = current_rule(work)
        size = 0
        while size < smaller(TILE, count - start):
            case = memory.case_at(cases_at, start + size)
            is_in_rule = holds_further(rule, case.input[Z], case.input[W])
            if not (is_in_rule and holds(extent, case.input[X], case.input[Y])):
                break
            _store_case(work, size, case)
            store_truth(work, size, memory.truth_at(truths_at, start + size))
            size += 1
        work.count = size
        if rule.reserved or is_judged(work, size):
            if work.params.complex:
                first_truth = memory.truth_at(truths_at, records.COMPLEX_TRUTHS * start)
                classify_complex_tile(work, rule, address_of(first_truth))
            else:
                classify_tile(work, rule, 0, size)
            for i in range(size):
                case = memory.case_at(cases_at, start + i)
                if case.outcome == records.CRASH:
                    work.error[i], work.outcome[i] = NO_ERROR, crash_outcome(rule)
                case.error, case.outcome = size_of(work.error[i]), work.outcome[i]
            tally_outcomes(work, 0.0)
        start += size


@inline
def _store_case(work: Record, i: int, case: Record) -> None:
    for place in range(records.MAX_ARGUMENTS):
        _store_pattern(memory.column_at(address_of(work.x_bits), place), i, case.input[place])
    _store_pattern(work.results, i, case.result)
    _store_pattern(work.imaginaries, i, case.imaginary)
    work.x[i], work.got[i], work.im_got[i] = case.x, case.got, case.im_got
    work.flushable[i], work.if_flushed[i] = case.flushable, case.if_flushed


@inline
def _store_pattern(column: Record, i: int, bits: int) -> None:
    words_at(column.low_at, i)[0], words_at(column.high_at, i)[0] = u32(bits), u32(bits >> u64(32))


@inline
def _select(work: Record, x_base: int, x_at: int, y_base: int, y_at: int, results_at: int) -> None:
    """Point the tile at arrays of 32-bit patterns. Each argument's are added to its base."""
    zeros_at = address_of(work.zeros)
    point(work.x_bits, x_base, x_at, zeros_at)
    point(work.y_bits, y_base, y_at, zeros_at)
    point(work.results, 0, results_at, zeros_at)


@inline
def _gather(work: Record, most: int) -> int:
    x_bits, y_bits = words_at(work.x_bits.low_at, 0), words_at(work.y_bits.low_at, 0)
    return gather(work, x_bits, y_bits, smaller(TILE, most))
