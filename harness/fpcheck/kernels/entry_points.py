"""The functions that Python calls. Every argument is an integer, most of them addresses."""

from fpcheck.kernels.compiler import (
    Record,
    address_of,
    bytes_at,
    call_double,
    call_double_predicate,
    call_long,
    call_single,
    call_single_predicate,
    case_at,
    doubles_at,
    estimate_at,
    i64,
    inline,
    kernel,
    longs_at,
    rule_at,
    rule_counts_at,
    singles_at,
    smaller,
    truth_at,
    u32,
    u64,
    words_at,
    workspace_at,
)
from fpcheck.kernels.estimate.consecutive import tile_length
from fpcheck.kernels.estimate.locate import store_truth
from fpcheck.kernels.estimate.pointwise import estimate_points, find_piece, input_value, wide_result
from fpcheck.kernels.records import BATCH_SIZE, CRASH, TILE, X, Y, offset_of
from fpcheck.kernels.rules.classify import classify_tile, crash_outcome
from fpcheck.kernels.shortcuts.constant_run import clear_uniform_run
from fpcheck.kernels.shortcuts.surely_passing import clear_right_tile
from fpcheck.kernels.tally.outcomes import point, tally_outcomes
from fpcheck.kernels.tiles import classify_estimates, enter, judge_pair_tile, judge_run_tile

_COUNTING, _ZEROS = map(offset_of, ("counting", "zeros"))
_LOW_INPUT, _HIGH_INPUT, _LOW_PARTNER, _HIGH_PARTNER, _LOW_RESULT, _HIGH_RESULT = (
    offset_of(f"{half}_{name}")
    for name in ("input", "partner", "result")
    for half in ("low", "high")
)


def fill_consecutive(inputs_at: int, first: int, count: int) -> None:
    """Write consecutive 32-bit patterns."""
    inputs, bits = words_at(inputs_at, 0), u32(first)
    for i in range(count):
        inputs[i] = bits
        bits = u32(bits + u32(1))


def draw_sample(out_at: int, first: int, count: int, stretch: int, longer: int, seed: int) -> None:
    """A random place in each of some stretches, of which the first `longer` have one place more."""
    out = longs_at(out_at, 0)
    for i in range(count):
        draw = u64(first + i)
        # SplitMix64 (Steele, Lea and Flood), which can start anywhere in its stream.
        noise = u64(seed) + draw * u64(0x9E3779B97F4A7C15)
        noise = (noise ^ (noise >> u64(30))) * u64(0xBF58476D1CE4E5B9)
        noise = (noise ^ (noise >> u64(27))) * u64(0x94D049BB133111EB)
        noise ^= noise >> u64(31)
        length = u64(stretch) + u64(draw < u64(longer))
        # Where it fits, a product is several times as quick as a remainder.
        place = noise % length if length >> u64(32) else (noise >> u64(32)) * length >> u64(32)
        out[i] = draw * u64(stretch) + smaller(draw, u64(longer)) + place


def widen_results(patterns_at: int, size: int, results_at: int, out_at: int, count: int) -> None:
    """Look up the float32 pattern of each result of one or two bytes."""
    for i in range(count):
        words_at(out_at, i)[0] = wide_result(patterns_at, size, results_at, i)


def call_scalar_function(
    function: int, signature: int, x_at: int, y_at: int, results_at: int, count: int
) -> None:
    """Apply a C function. Bit 0 of `signature` says double, not float; bit 1, an int result.

    4 stands for 64-bit integers throughout.
    """
    x = singles_at(x_at, 0)
    y = singles_at(y_at, 0)
    long_x = doubles_at(x_at, 0)
    long_y = doubles_at(y_at, 0)
    if signature == 0:
        for i in range(count):
            singles_at(results_at, i)[0] = call_single(function, x[i], y[i])
    elif signature == 1:
        for i in range(count):
            doubles_at(results_at, i)[0] = call_double(function, long_x[i], long_y[i])
    elif signature == 2:
        for i in range(count):
            bytes_at(results_at, i)[0] = call_single_predicate(function, x[i], y[i]) != 0
    elif signature == 3:
        for i in range(count):
            bytes_at(results_at, i)[0] = call_double_predicate(function, long_x[i], long_y[i]) != 0
    else:
        for i in range(count):
            longs_at(results_at, i)[0] = call_long(
                function, longs_at(x_at, i)[0], longs_at(y_at, i)[0]
            )


def estimate_inputs(work_at: int, inputs_at: int, estimates_at: int, count: int) -> None:
    """Estimate float32 inputs from a table."""
    work = workspace_at(work_at, 0)
    for start in range(0, count, TILE):
        n = smaller(TILE, count - start)
        estimate_points(work, inputs_at + 4 * start, n)
        for i in range(n):
            estimate = estimate_at(estimates_at, start + i)
            estimate.anchor, estimate.remainder = work.anchor[i], work.remainder[i]
            estimate.bound = work.bound[i]


def judge_consecutive(work_at: int, first: int, count: int, results_at: int) -> None:
    """Judge consecutive float32 inputs by their widened results. Close calls become leftovers."""
    work, start = workspace_at(work_at, 0), first
    while start < first + count:
        piece = find_piece(work.pieces_at, work.piece_count, start)
        last = i64(smaller(enter(work, u64(start), u64(0))[0], piece.last))
        stop = smaller(last + 1, first + count)
        rule = rule_at(work.rules_at, work.rule_index)
        _select(work, start, _COUNTING, 0, _ZEROS, results_at + 4 * (start - first))
        if _is_judged(work, stop - start) and not (
            piece.trivial and clear_uniform_run(work, piece, rule, stop - start)
        ):
            tile = tile_length(piece)
            while start < stop:
                _select(work, start, _COUNTING, 0, _ZEROS, results_at + 4 * (start - first))
                work.count = smaller(tile, stop - start)
                if not (piece.trivial and clear_uniform_run(work, piece, rule, work.count)):
                    judge_run_tile(work, piece, rule)
                start += tile
        start = stop


def judge_points(
    work_at: int, inputs_at: int, results_at: int, count: int, estimates_at: int
) -> None:
    """Judge rising inputs by their widened results. Close calls become leftovers.

    `inputs_at` holds the patterns in the source format, then a block later the same as float32.
    The estimates are the table's, unless `estimates_at` has others.
    """
    work, start = workspace_at(work_at, 0), 0
    while start < count:
        _select(work, 0, inputs_at + 4 * start - work_at, 0, _ZEROS, results_at + 4 * start)
        if _is_judged(work, _gather(work, count - start)):
            rule = rule_at(work.rules_at, work.rule_index)
            estimate_points(work, inputs_at + 4 * (BATCH_SIZE + start), work.count)
            for i in range(work.count if estimates_at else 0):
                given = estimate_at(estimates_at, start + i)
                work.anchor[i], work.remainder[i], work.bound[i] = given.anchor, 0.0, given.bound
            if not clear_right_tile(work, rule):
                classify_estimates(work, rule)
        start += work.count


def judge_row(work_at: int, bits: int, first: int, count: int, results_at: int) -> None:
    """Judge one input with consecutive partners, as `judge_consecutive` does."""
    work, start = workspace_at(work_at, 0), first
    values_at = work.input_values_at
    x = input_value(values_at, bits)
    while start < first + count:
        last = i64(enter(work, u64(bits), u64(start))[2])
        work.count = n = smaller(TILE, smaller(last + 1, first + count) - start)
        _select(work, bits, _ZEROS, start, _COUNTING, results_at + 4 * (start - first))
        if _is_judged(work, n):
            for i in range(n):
                work.x[i], work.y[i] = x, input_value(values_at, start + i)
            judge_pair_tile(work, rule_at(work.rules_at, work.rule_index))
        start += n


def judge_pairs(work_at: int, inputs_at: int, results_at: int, count: int) -> None:
    """Judge pairs as `judge_points` does. The partners are a block after the inputs."""
    work, start = workspace_at(work_at, 0), 0
    values_at = work.input_values_at
    while start < count:
        here = inputs_at + 4 * start - work_at
        _select(work, 0, here, 0, here + 4 * BATCH_SIZE, results_at + 4 * start)
        if _is_judged(work, _gather(work, count - start)):
            inputs, partners = words_at(inputs_at, start), words_at(inputs_at, BATCH_SIZE + start)
            for i in range(work.count):
                work.x[i] = input_value(values_at, inputs[i])
                work.y[i] = input_value(values_at, partners[i])
            judge_pair_tile(work, rule_at(work.rules_at, work.rule_index))
        start += work.count


def judge_cases(work_at: int, cases_at: int, truths_at: int, count: int) -> None:
    """Classify and tally cases against their exact truths."""
    work, start = workspace_at(work_at, 0), 0
    point(work.inputs, 0, work_at + _LOW_INPUT, work_at + _HIGH_INPUT)
    point(work.partners, 0, work_at + _LOW_PARTNER, work_at + _HIGH_PARTNER)
    point(work.results, 0, work_at + _LOW_RESULT, work_at + _HIGH_RESULT)
    while start < count:
        head, n = case_at(cases_at, start), 0
        last, left, right = enter(work, head.input[X], head.input[Y])
        while n < smaller(TILE, count - start):
            case = case_at(cases_at, start + n)
            if not _continues(case.input[X], case.input[Y], head.input[X], last, left, right):
                break
            work.low_input[n], work.high_input[n] = (
                u32(case.input[X]),
                u32(case.input[X] >> u64(32)),
            )
            work.low_partner[n] = u32(case.input[Y])
            work.high_partner[n] = u32(case.input[Y] >> u64(32))
            work.low_result[n], work.high_result[n] = u32(case.result), u32(case.result >> u64(32))
            work.x[n], work.got[n] = case.x, case.got
            work.flushable[n], work.if_flushed[n] = case.flushable, case.if_flushed
            store_truth(work, n, truth_at(truths_at, start + n))
            n += 1
        work.count, rule = n, rule_at(work.rules_at, work.rule_index)
        if rule.reserved or _is_judged(work, n):
            classify_tile(work, rule, 0, n)
            for i in range(n):
                case = case_at(cases_at, start + i)
                if case.outcome == CRASH:
                    work.error[i], work.outcome[i] = 0.0, crash_outcome(rule)
                case.error, case.outcome = work.error[i], work.outcome[i]
            tally_outcomes(work, 0.0)
        start += n


@inline
def _select(
    work: Record, base: int, inputs: int, partner_base: int, partners: int, results_at: int
) -> None:
    """Say where a tile of 32-bit patterns is. `inputs` and `partners` count from the workspace."""
    work_at = address_of(work)
    point(work.inputs, base, work_at + inputs, work_at + _ZEROS)
    point(work.partners, partner_base, work_at + partners, work_at + _ZEROS)
    point(work.results, 0, results_at, work_at + _ZEROS)


@kernel
def _gather(work: Record, most: int) -> int:
    """Make a tile of the inputs that share the first one's rule and region. Returns its size."""
    inputs, partners = words_at(work.inputs.low_at, 0), words_at(work.partners.low_at, 0)
    first, n = u64(inputs[0]), 0
    last, left, right = enter(work, first, u64(partners[0]))
    while n < smaller(TILE, most) and _continues(inputs[n], partners[n], first, last, left, right):
        n += 1
    work.count = n
    return n


@inline
def _continues(bits: int, partner: int, first: int, last: int, left: int, right: int) -> bool:
    return (first <= bits) & (bits <= last) & (left <= partner) & (partner <= right)


@kernel
def _is_judged(work: Record, count: int) -> bool:
    """If the current rule leaves these inputs out, they are counted as that."""
    rule = rule_at(work.rules_at, work.rule_index)
    if not rule.judged:
        rule_counts_at(work.rule_counts_at, work.rule_index).left_out += count
    return bool(rule.judged and not rule.reserved)
