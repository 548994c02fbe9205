"""The functions that Python calls. Every argument is an integer, most of them addresses.

Those named `judge_*` cut their inputs into tiles. Given estimates, they take the results as float32
patterns, and leave each close call in the workspace's list of undecided inputs.
"""

from typing import NamedTuple

from fpcheck.kernels import compiler, memory, records, tiles
from fpcheck.kernels.compiler import Array, Record, inline, kernel
from fpcheck.kernels.estimate import doubles
from fpcheck.kernels.estimate.consecutive import tile_length
from fpcheck.kernels.estimate.locate import store_truth
from fpcheck.kernels.estimate.pointwise import estimate_points, find_piece
from fpcheck.kernels.memory import WORD, address_of, bytes_at, doubles_at, longs_at, words_at
from fpcheck.kernels.patterns import input_value, wide_result
from fpcheck.kernels.records import BATCH_SIZE, TILE, X, Y
from fpcheck.kernels.rules.classify import classify_tile, crash_outcome
from fpcheck.kernels.scalars import choose, double_of_bits, i64, larger, smaller, u32, u64
from fpcheck.kernels.shortcuts.constant_run import clear_constant_run
from fpcheck.kernels.tally.outcomes import tally_outcomes

_BITS_OF_ONE = 0x3FF << 52
_ODD = 0x2545F4914F6CDD1D  # A product with this sets neighbouring seeds far apart.


def fill_consecutive(inputs_at: int, first: int, count: int) -> None:
    """Write consecutive 32-bit patterns."""
    inputs = words_at(inputs_at, 0)
    bits = u32(first)
    for i in range(count):
        inputs[i] = bits
        bits = u32(bits + u32(1))


def draw_sample(out_at: int, first: int, count: int, stretch: int, longer: int, seed: int) -> None:
    """Draw a random place in each of some stretches. The first `longer` have one place more."""
    out = longs_at(out_at, 0)
    for i in range(count):
        draw = u64(first + i)
        noise = _noise(u64(seed), draw)
        length = u64(stretch) + u64(draw < u64(longer))
        # Where it fits, a product is several times as quick as a remainder.
        place = noise % length if length >> u64(32) else (noise >> u64(32)) * length >> u64(32)
        out[i] = draw * u64(stretch) + smaller(draw, u64(longer)) + place


def draw_strata(out_at: int, strata_at: int, count: int, seed: int) -> None:
    """Draw the inputs of some `records.STRATUM`s: one at random from each of equal stretches."""
    for index in range(count):
        stratum, out = memory.stratum_at(strata_at, index), longs_at(out_at, 0)
        first, stretch = stratum.first, stratum.size // stratum.count
        longer = stratum.size - stretch * stratum.count
        for i in range(stratum.count):
            start = first + u64(i * stretch + smaller(i, longer))
            fraction = (
                double_of_bits(i64(_noise(u64(seed) * u64(_ODD), start) >> u64(12)) | _BITS_OF_ONE)
                - 1
            )
            out[i] = start + u64(i64(fraction * (stretch + (i < longer))))
        out_at += 8 * stratum.count


@inline
def _noise(seed: int, place: int) -> int:
    """SplitMix64 (Steele, Lea and Flood), which can start at any place in its stream."""
    noise = seed + place * u64(0x9E3779B97F4A7C15)
    noise = (noise ^ (noise >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    noise = (noise ^ (noise >> u64(27))) * u64(0x94D049BB133111EB)
    mixed: int = noise ^ noise >> u64(31)
    return mixed


def widen_results(patterns_at: int, size: int, results_at: int, out_at: int, count: int) -> None:
    """Look up the float32 pattern of each result of one or two bytes."""
    for i in range(count):
        words_at(out_at, i)[0] = wide_result(patterns_at, size, results_at, i)


def call_scalar_function(
    function: int, signature: int, x_at: int, y_at: int, results_at: int, count: int
) -> None:
    """Apply a C function, whose signature is one of those in `records`, to each x and y."""
    single_x, single_y = memory.singles_at(x_at, 0), memory.singles_at(y_at, 0)
    double_x, double_y = doubles_at(x_at, 0), doubles_at(y_at, 0)
    long_x, long_y = longs_at(x_at, 0), longs_at(y_at, 0)
    if signature == records.FLOAT_FUNCTION:
        for i in range(count):
            result = compiler.call_single(function, single_x[i], single_y[i])
            memory.singles_at(results_at, i)[0] = result
    elif signature == records.DOUBLE_FUNCTION:
        for i in range(count):
            doubles_at(results_at, i)[0] = compiler.call_double(function, double_x[i], double_y[i])
    elif signature == records.FLOAT_PREDICATE:
        for i in range(count):
            holds = compiler.call_single_predicate(function, single_x[i], single_y[i])
            bytes_at(results_at, i)[0] = holds != 0
    elif signature == records.DOUBLE_PREDICATE:
        for i in range(count):
            holds = compiler.call_double_predicate(function, double_x[i], double_y[i])
            bytes_at(results_at, i)[0] = holds != 0
    else:
        for i in range(count):
            longs_at(results_at, i)[0] = compiler.call_long(function, long_x[i], long_y[i])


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
        last = i64(smaller(_enter(work, u64(start), u64(0)).last_x, piece.last))
        stop = smaller(last + 1, first + count)
        rule = _current_rule(work)
        _select(work, start, counting_at, 0, zeros_at, results_at + WORD * (start - first))
        # The inputs of a trivial piece are tried all at once, and failing that, tile by tile.
        if _is_judged(work, stop - start) and not (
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
    work_at: int, inputs_at: int, results_at: int, count: int, estimates_at: int
) -> None:
    """Judge any rising inputs, by the table's estimates unless `estimates_at` has others.

    `inputs_at` holds the source format's patterns and, BATCH_SIZE words later, the same as float32.
    """
    work = memory.workspace_at(work_at, 0)
    start = 0
    while start < count:
        x_at = inputs_at + WORD * start
        _select(work, 0, x_at, 0, address_of(work.zeros), results_at + WORD * start)
        if _is_judged(work, _gather(work, count - start)):
            estimate_points(work, x_at + WORD * BATCH_SIZE, work.count)
            for i in range(work.count if estimates_at else 0):
                given = memory.estimate_at(estimates_at, start + i)
                work.anchor[i] = given.anchor
                work.remainder[i] = 0.0
                work.bound[i] = given.bound
            tiles.judge_estimated_tile(work, _current_rule(work))
        start += work.count


def judge_row(work_at: int, x_bits: int, first_y: int, count: int, results_at: int) -> None:
    """Judge the pairs of one x with consecutive patterns of y."""
    work = memory.workspace_at(work_at, 0)
    counting_at, zeros_at = address_of(work.counting), address_of(work.zeros)
    values_at = work.input_values_at
    x = input_value(values_at, x_bits)
    start = first_y
    while start < first_y + count:
        last = i64(_enter(work, u64(x_bits), u64(start)).last_y)
        work.count = size = smaller(TILE, smaller(last + 1, first_y + count) - start)
        _select(work, x_bits, zeros_at, start, counting_at, results_at + WORD * (start - first_y))
        if _is_judged(work, size):
            for i in range(size):
                work.x[i], work.y[i] = x, input_value(values_at, start + i)
            tiles.judge_pair_tile(work, _current_rule(work))
        start += size


def judge_pairs(work_at: int, inputs_at: int, results_at: int, count: int) -> None:
    """Judge any pairs. `inputs_at` holds the patterns of x and, BATCH_SIZE words later, of y."""
    work = memory.workspace_at(work_at, 0)
    values_at = work.input_values_at
    start = 0
    while start < count:
        x_at, y_at = inputs_at + WORD * start, inputs_at + WORD * (BATCH_SIZE + start)
        _select(work, 0, x_at, 0, y_at, results_at + WORD * start)
        if _is_judged(work, _gather(work, count - start)):
            for i in range(work.count):
                work.x[i] = input_value(values_at, words_at(x_at, i)[0])
                work.y[i] = input_value(values_at, words_at(y_at, i)[0])
            tiles.judge_pair_tile(work, _current_rule(work))
        start += work.count


def judge_cases(work_at: int, cases_at: int, truths_at: int, count: int) -> None:
    """Judge `records.CASE`s by their exact truths, and fill in each one's error and outcome."""
    work = memory.workspace_at(work_at, 0)
    _point(work.x_bits, 0, address_of(work.low_x), address_of(work.high_x))
    _point(work.y_bits, 0, address_of(work.low_y), address_of(work.high_y))
    _point(work.results, 0, address_of(work.low_result), address_of(work.high_result))
    start = 0
    while start < count:
        head = memory.case_at(cases_at, start)
        extent = _enter(work, head.input[X], head.input[Y])
        size = 0
        while size < smaller(TILE, count - start):
            case = memory.case_at(cases_at, start + size)
            if not _holds(extent, case.input[X], case.input[Y]):
                break
            _store_case(work, size, case)
            store_truth(work, size, memory.truth_at(truths_at, start + size))
            size += 1
        work.count = size
        rule = _current_rule(work)
        if rule.reserved or _is_judged(work, size):
            classify_tile(work, rule, 0, size)
            for i in range(size):
                case = memory.case_at(cases_at, start + i)
                if case.outcome == records.CRASH:
                    work.error[i], work.outcome[i] = 0.0, crash_outcome(rule)
                case.error, case.outcome = work.error[i], work.outcome[i]
            tally_outcomes(work, 0.0)
        start += size


def estimate_doubles(work_at: int, piece_at: int) -> None:
    """Estimate the float64 inputs that are in the workspace's `x`, for an audit."""
    doubles.estimate_tile(memory.workspace_at(work_at, 0), memory.double_piece_at(piece_at, 0))


def judge_doubles(
    work_at: int, piece_at: int, inputs_at: int, results_at: int, count: int, open_at: int
) -> None:
    """Judge rising float64 inputs of one piece. Each has a byte at `open_at`: 1 if a close call."""
    work, piece = memory.workspace_at(work_at, 0), memory.double_piece_at(piece_at, 0)
    _point(work.x_bits, 0, address_of(work.low_x), address_of(work.high_x))
    _point(work.y_bits, 0, address_of(work.zeros), address_of(work.zeros))
    _point(work.results, 0, address_of(work.low_result), address_of(work.high_result))
    start = 0
    while start < count:
        inputs, results = longs_at(inputs_at, start), longs_at(results_at, start)
        last, size = (
            _enter(work, inputs[0], u64(0)).last_x,
            smaller(records.DOUBLE_TILE, count - start),
        )
        while inputs[size - 1] > last:
            size -= 1
        work.count, is_open, is_settled = size, bytes_at(open_at, start), True
        if _is_judged(work, size):
            _store_doubles(work, inputs, work.x, work.low_x, work.high_x)
            _store_doubles(work, results, work.got, work.low_result, work.high_result)
            is_settled = tiles.judge_double_tile(work, piece, _current_rule(work))
        for i in range(size):
            is_open[i] = (not is_settled) & (work.outcome[i] >= records.UNDECIDED)
        start += size


@inline
def _store_doubles(work: Record, patterns: Array, values: Array, lows: Array, highs: Array) -> None:
    for i in range(work.count):
        bits = patterns[i]
        values[i], lows[i], highs[i] = double_of_bits(i64(bits)), u32(bits), u32(bits >> u64(32))


@inline
def _store_case(work: Record, i: int, case: Record) -> None:
    work.low_x[i], work.high_x[i] = u32(case.input[X]), u32(case.input[X] >> u64(32))
    work.low_y[i], work.high_y[i] = u32(case.input[Y]), u32(case.input[Y] >> u64(32))
    work.low_result[i], work.high_result[i] = u32(case.result), u32(case.result >> u64(32))
    work.x[i], work.got[i] = case.x, case.got
    work.flushable[i], work.if_flushed[i] = case.flushable, case.if_flushed


class _Extent(NamedTuple):
    """The inputs that may share a tile with its first: they have its rule and its region."""

    first_x: int
    last_x: int
    first_y: int
    last_y: int


@inline
def _holds(extent: _Extent, x_bits: int, y_bits: int) -> bool:
    in_rows = (extent.first_x <= x_bits) & (x_bits <= extent.last_x)
    return in_rows & (extent.first_y <= y_bits) & (y_bits <= extent.last_y)


@kernel
def _enter(work: Record, x_bits: int, y_bits: int) -> _Extent:
    """Make an input's rule and region the current ones, and return the extent of its tile."""
    # The rules cover all inputs in order, so the search walks from the last one that was used.
    while True:
        rule = _current_rule(work)
        in_row = (rule.first[X] <= x_bits) & (x_bits <= rule.last[X])
        if in_row & (rule.first[Y] <= y_bits) & (y_bits <= rule.last[Y]):
            break
        is_later = choose(in_row, y_bits > rule.last[Y], x_bits > rule.last[X])
        work.rule_index += choose(is_later, 1, -1)
    rows, columns = work.rows, work.columns
    row = i64((x_bits >> rows.shift) - rows.first)
    column = i64((y_bits >> columns.shift) - columns.first)
    work.region_at = address_of(memory.region_at(work.regions_at, row * columns.count + column))
    # The patterns in one region differ only in these bits.
    x_mask, y_mask = (u64(1) << rows.shift) - u64(1), (u64(1) << columns.shift) - u64(1)
    last_x = smaller(x_bits | x_mask, rule.last[X])
    first_y = larger(y_bits & ~y_mask, rule.first[Y])
    return _Extent(x_bits, last_x, first_y, smaller(y_bits | y_mask, rule.last[Y]))


@inline
def _current_rule(work: Record) -> Record:
    return memory.rule_at(work.rules_at, work.rule_index)


@inline
def _point(column: Record, base: int, low_at: int, high_at: int) -> None:
    column.base, column.low_at, column.high_at = base, low_at, high_at


@inline
def _select(work: Record, x_base: int, x_at: int, y_base: int, y_at: int, results_at: int) -> None:
    """Point the tile at arrays of 32-bit patterns. Each argument's are added to its base."""
    zeros_at = address_of(work.zeros)
    _point(work.x_bits, x_base, x_at, zeros_at)
    _point(work.y_bits, y_base, y_at, zeros_at)
    _point(work.results, 0, results_at, zeros_at)


@kernel
def _gather(work: Record, most: int) -> int:
    """Make a tile of the inputs that share the first one's rule and region, and return its size."""
    x_bits, y_bits = words_at(work.x_bits.low_at, 0), words_at(work.y_bits.low_at, 0)
    extent = _enter(work, u64(x_bits[0]), u64(y_bits[0]))
    size = 0
    while size < smaller(TILE, most) and _holds(extent, x_bits[size], y_bits[size]):
        size += 1
    work.count = size
    return size


@kernel
def _is_judged(work: Record, count: int) -> bool:
    """Whether tiles judge the current rule's inputs. Any that the rule leaves out are counted."""
    rule = _current_rule(work)
    if not rule.judged:
        memory.rule_counts_at(work.rule_counts_at, work.rule_index).left_out += count
    return bool(rule.judged and not rule.reserved)
