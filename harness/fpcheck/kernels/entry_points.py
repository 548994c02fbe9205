"""The functions that Python calls. Every argument is an integer, most of them addresses."""

from fpcheck.kernels.bulk import classify_by_kind
from fpcheck.kernels.classify import classify_tile, crash_outcome
from fpcheck.kernels.compiler import (
    Record,
    bytes_at,
    call_double,
    call_double_predicate,
    call_single,
    call_single_predicate,
    case_at,
    doubles_at,
    estimate_at,
    i64,
    inline,
    kernel,
    longs_at,
    piece_at,
    rule_at,
    rule_counts_at,
    single_value,
    singles_at,
    smaller,
    truth_at,
    u32,
    u64,
    words_at,
    workspace_at,
)
from fpcheck.kernels.estimate import curve_value, estimate_input, find_piece, wide_result
from fpcheck.kernels.locate import locate, read_grid, store_truth
from fpcheck.kernels.measure import measure_polynomial, measure_values, truth_at_input
from fpcheck.kernels.records import (
    BLOCK,
    CRASH,
    FORMULA,
    POLYNOMIAL,
    REGION,
    TILE,
    UNDECIDED,
    WAVE_TILE,
    WORKSPACE,
)
from fpcheck.kernels.run_estimate import estimate_polynomial, estimate_wave, truncation_error
from fpcheck.kernels.screen import (
    clear_measured_tile,
    clear_trivial_run,
    set_aside,
    steps_allowed,
)
from fpcheck.kernels.tally import next_above, tally_outcomes

_REGION_SIZE = REGION.itemsize
_ANCHOR, _BOUND, _COUNTING, _ZEROS, _LOW_INPUT, _HIGH_INPUT, _LOW_RESULT, _HIGH_RESULT = (
    WORKSPACE.fields[name][1]  # type: ignore[index]
    for name in (
        *("anchor", "bound", "counting", "zeros"),
        *("low_input", "high_input", "low_result", "high_result"),
    )
)


def fill_run(inputs_at: int, first: int, count: int) -> None:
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


def widen_results(patterns_at: int, width: int, results_at: int, out_at: int, count: int) -> None:
    """Look up the float32 pattern of each 8- or 16-bit result."""
    for i in range(count):
        words_at(out_at, i)[0] = wide_result(patterns_at, width, results_at, i)


def call_scalar_function(
    function: int, signature: int, inputs_at: int, results_at: int, count: int
) -> None:
    """Apply a C function. Bit 0 of `signature` says double, not float; bit 1, an int result."""
    singles, doubles = singles_at(inputs_at, 0), doubles_at(inputs_at, 0)
    if signature == 0:
        for i in range(count):
            singles_at(results_at, i)[0] = call_single(function, singles[i])
    elif signature == 1:
        for i in range(count):
            doubles_at(results_at, i)[0] = call_double(function, doubles[i])
    elif signature == 2:
        for i in range(count):
            bytes_at(results_at, i)[0] = call_single_predicate(function, singles[i]) != 0
    else:
        for i in range(count):
            bytes_at(results_at, i)[0] = call_double_predicate(function, doubles[i]) != 0


def estimate_inputs(
    pieces_at: int, piece_count: int, inputs_at: int, estimates_at: int, count: int
) -> None:
    """Estimate float32 inputs from a table. Those that belong to a formula are left as they are."""
    piece = piece_at(pieces_at, 0)
    for i in range(count):
        bits = i64(words_at(inputs_at, i)[0])
        if (bits < i64(piece.first)) | (bits > i64(piece.last)):
            piece = find_piece(pieces_at, piece_count, bits)
        if piece.kind != FORMULA:
            estimate = estimate_at(estimates_at, i)
            estimate.anchor, estimate.remainder, estimate.bound = estimate_input(piece, bits)


def judge_points(work_at: int, inputs_at: int, results_at: int, count: int) -> None:
    """Judge rising float32 inputs by their widened results. Close calls become leftovers.

    `inputs_at` holds the patterns in the source format, then a block later the same as float32.
    """
    work = workspace_at(work_at, 0)
    work.base, work.high_inputs_at, work.high_results_at = 0, work_at + _ZEROS, work_at + _ZEROS
    piece, start = piece_at(work.pieces_at, 0), 0
    while start < count:
        work.low_inputs_at, work.low_results_at = inputs_at + 4 * start, results_at + 4 * start
        inputs, wide = words_at(inputs_at, start), words_at(inputs_at, BLOCK + start)
        last, n = _enter(work, u64(inputs[0])), 0
        while (n < smaller(TILE, count - start)) and inputs[n] <= last:
            bits = i64(wide[n])
            if (bits < i64(piece.first)) | (bits > i64(piece.last)):
                piece = find_piece(work.pieces_at, work.piece_count, bits)
            if piece.kind == FORMULA:
                work.anchor[n] = doubles_at(work.formula_values_at, start + n)[0]
                work.remainder[n], work.bound[n] = (
                    0.0,
                    doubles_at(work.formula_bounds_at, start + n)[0],
                )
            else:
                work.anchor[n], work.remainder[n], work.bound[n] = estimate_input(piece, bits)
            work.x[n] = single_value(wide[n])
            n += 1
        work.count = n
        rule = rule_at(work.rules_at, work.rule_index)
        if rule.judged:
            _classify_estimates(work, rule)
            _tally_decided(work, 0.0)
        else:
            rule_counts_at(work.rule_counts_at, work.rule_index).left_out += n
        start += n


def judge_cases(work_at: int, cases_at: int, truths_at: int, count: int) -> None:
    """Classify and tally cases, which must rise, against their exact truths."""
    work = workspace_at(work_at, 0)
    work.base = 0
    work.low_inputs_at, work.high_inputs_at = work_at + _LOW_INPUT, work_at + _HIGH_INPUT
    work.low_results_at, work.high_results_at = work_at + _LOW_RESULT, work_at + _HIGH_RESULT
    start = 0
    while start < count:
        last = _enter(work, case_at(cases_at, start).input)
        n = 0
        while (n < smaller(TILE, count - start)) and case_at(cases_at, start + n).input <= last:
            case, truth = case_at(cases_at, start + n), truth_at(truths_at, start + n)
            work.low_input[n], work.high_input[n] = u32(case.input), u32(case.input >> u64(32))
            work.low_result[n], work.high_result[n] = u32(case.result), u32(case.result >> u64(32))
            work.x[n], work.got[n] = case.x, case.got
            store_truth(work, n, truth)
            n += 1
        work.count = n
        rule = rule_at(work.rules_at, work.rule_index)
        if rule.judged:
            classify_tile(work, rule, 0, n)
            for i in range(n):
                case = case_at(cases_at, start + i)
                if case.outcome == CRASH:
                    work.error[i], work.outcome[i] = 0.0, crash_outcome(rule)
                case.error, case.outcome = work.error[i], work.outcome[i]
            tally_outcomes(work, 0.0)
        else:
            rule_counts_at(work.rule_counts_at, work.rule_index).left_out += n
        start += n


def judge_run(work_at: int, first: int, count: int, results_at: int) -> None:
    """Judge consecutive float32 inputs by their widened results. Close calls become leftovers."""
    work = workspace_at(work_at, 0)
    work.low_inputs_at = work_at + _COUNTING
    work.high_inputs_at = work.high_results_at = work_at + _ZEROS
    start = first
    while start < first + count:
        piece = find_piece(work.pieces_at, work.piece_count, start)
        last = i64(smaller(_enter(work, u64(start)), piece.last))
        stop = smaller(last + 1, first + count)
        rule = rule_at(work.rules_at, work.rule_index)
        work.low_results_at = results_at + 4 * (start - first)
        if not rule.judged:
            rule_counts_at(work.rule_counts_at, work.rule_index).left_out += stop - start
        elif not (piece.trivial and clear_trivial_run(work, piece, rule, start, stop - start)):
            tile = _tile_length(piece)
            while start < stop:
                work.base, work.count = start, smaller(tile, stop - start)
                work.low_results_at = results_at + 4 * (start - first)
                values_at, bounds_at = work_at + _ANCHOR, work_at + _BOUND
                if piece.kind == FORMULA:
                    values_at = work.formula_values_at + 8 * (start - first)
                    bounds_at = work.formula_bounds_at + 8 * (start - first)
                _judge_tile(work, piece, rule, values_at, bounds_at)
                start += tile
        start = stop


@kernel
def _judge_tile(work: Record, piece: Record, rule: Record, values_at: int, bounds_at: int) -> None:
    """By the quickest way that is sure."""
    first, count, grid = i64(work.base), work.count, read_grid(work.grid)
    if piece.kind == POLYNOMIAL:
        tile = measure_polynomial(work, piece, first, count)
    else:
        if piece.kind != FORMULA:
            estimate_wave(work, piece, first, count)
        tile = measure_values(work, values_at, bounds_at, 0.0)
    if tile.done and clear_measured_tile(work, piece, rule, tile):
        return

    if piece.kind == POLYNOMIAL:
        typical = truth_at_input(work, piece, first, curve_value(piece.curve, first))
    else:
        typical = locate(1.0, 0.0, 0.0, grid)  # A trusted value is as ordinary as this one.
        steps = steps_allowed(rule, first + count - 1)
        if (steps > 0) & (steps < 64):
            tile = measure_values(work, values_at, bounds_at, steps + 1)
    constant = (piece.trivial != 0) & (piece.linear == 0) & (piece.curve.bound == 0)
    if not classify_by_kind(work, rule, tile, typical, constant):
        _classify_each(work, piece, rule, values_at, bounds_at)
    _tally_decided(work, tile.ulp if tile.done else 0.0)


@kernel
def _tally_decided(work: Record, ulp: float) -> None:
    i = next_above(work.outcome, 0, work.count, UNDECIDED - 1)
    while i < work.count:
        set_aside(work, i)
        i = next_above(work.outcome, i + 1, work.count, UNDECIDED - 1)
    tally_outcomes(work, ulp)


@kernel
def _classify_each(
    work: Record, piece: Record, rule: Record, values_at: int, bounds_at: int
) -> None:
    first, count = i64(work.base), work.count
    if piece.kind == POLYNOMIAL:
        estimate_polynomial(work, piece, first, count)
    else:
        for i in range(count):
            work.remainder[i] = 0.0
    if piece.kind == FORMULA:
        values, bounds = doubles_at(values_at, 0), doubles_at(bounds_at, 0)
        for i in range(count):
            work.anchor[i], work.bound[i] = values[i], bounds[i]
    for i in range(count):
        work.x[i] = single_value(u32(first + i))
    _classify_estimates(work, rule)


@kernel
def _classify_estimates(work: Record, rule: Record) -> None:
    count, grid, results = work.count, read_grid(work.grid), words_at(work.low_results_at, 0)
    for i in range(count):
        work.got[i] = single_value(results[i])
    for i in range(count):
        store_truth(work, i, locate(work.anchor[i], work.remainder[i], work.bound[i], grid))
    classify_tile(work, rule, 0, count)


@inline
def _tile_length(piece: Record) -> int:
    """The longest tile over which a quartic adds little to the piece's own error."""
    length = TILE if piece.kind == POLYNOMIAL else WAVE_TILE
    while length > 1 and (
        truncation_error(piece.curve, length) + truncation_error(piece.cosine_curve, length)
        > 4 * piece.curve.bound
    ):
        length >>= 1
    return length


@kernel
def _enter(work: Record, bits: int) -> int:
    """Select an input's rule and region. Returns the last input that shares both."""
    index = work.rule_index
    while rule_at(work.rules_at, index).first > bits:
        index -= 1
    while rule_at(work.rules_at, index).last < bits:
        index += 1
    work.rule_index = index
    work.region_at = work.regions_at + _REGION_SIZE * i64(
        (bits >> work.region_shift) - work.first_region
    )
    region_last = bits | ((u64(1) << work.region_shift) - u64(1))
    last: int = smaller(region_last, rule_at(work.rules_at, index).last)
    return last
