"""Judges one tile, by the quickest way that is sure."""

import math

from fpcheck.kernels.compiler import (
    Record,
    choose,
    i64,
    kernel,
    larger,
    rule_at,
    single_value,
    smaller,
    u32,
    u64,
    words_at,
)
from fpcheck.kernels.estimate.consecutive import estimate_polynomial, estimate_wave
from fpcheck.kernels.estimate.locate import locate, locate_tile, read_format_params
from fpcheck.kernels.estimate.pointwise import apply_formula, curve_value
from fpcheck.kernels.records import (
    FLUSH_UNDECIDED,
    FLUSHABLE,
    FORMULA,
    MISROUNDED,
    NOT_FLUSHABLE,
    POLYNOMIAL,
    REGION,
    UNDECIDED,
    UNMEASURED,
    ZERO_SIGN,
    X,
    Y,
)
from fpcheck.kernels.rules.classify import classify_tile, is_subnormal
from fpcheck.kernels.shortcuts.many_failures import classify_by_kind
from fpcheck.kernels.shortcuts.measure import measure_polynomial, measure_values, truth_at_input
from fpcheck.kernels.shortcuts.surely_passing import (
    clear_measured_tile,
    clear_right_tile,
    steps_allowed,
)
from fpcheck.kernels.tally.outcomes import set_undecided_aside, tally_outcomes

_REGION_SIZE = REGION.itemsize


@kernel
def enter(work: Record, bits: int, partner: int) -> tuple[int, int, int]:
    """Select an input's rule and region.

    Returns the last input that shares both, and the first and the last partner that do.
    """
    index = work.rule_index
    while True:
        rule = rule_at(work.rules_at, index)
        in_row = (rule.first[X] <= bits) & (bits <= rule.last[X])
        if in_row & (rule.first[Y] <= partner) & (partner <= rule.last[Y]):
            break
        index += choose(choose(in_row, partner > rule.last[Y], bits > rule.last[X]), 1, -1)
    work.rule_index, rows, columns = index, work.rows, work.columns
    row, column = (bits >> rows.shift) - rows.first, (partner >> columns.shift) - columns.first
    work.region_at = work.regions_at + _REGION_SIZE * (i64(row) * columns.count + i64(column))
    down, across = (u64(1) << rows.shift) - u64(1), (u64(1) << columns.shift) - u64(1)
    return (
        smaller(bits | down, rule.last[X]),
        larger(partner & ~across, rule.first[Y]),
        smaller(partner | across, rule.last[Y]),
    )


@kernel
def judge_run_tile(work: Record, piece: Record, rule: Record) -> None:
    """Consecutive float32 inputs of one piece."""
    first, count, params = i64(work.inputs.base), work.count, read_format_params(work.params)
    if piece.kind == POLYNOMIAL:
        tile = measure_polynomial(work, piece, first, count)
    else:
        if piece.kind == FORMULA:
            _count_inputs(work)
            apply_formula(work, piece.formula, count)
        else:
            estimate_wave(work, piece, first, count)
        tile = measure_values(work, 0.0)
    if tile.done and clear_measured_tile(work, piece, rule, tile):
        return

    if piece.kind == POLYNOMIAL:
        typical = truth_at_input(work.params, piece, first, curve_value(piece.curve, first))
    else:
        typical = locate(1.0, 0.0, 0.0, params)  # A trusted value is as ordinary as this one.
        steps = steps_allowed(rule, first + count - 1)
        if (steps > 0) & (steps < 64):
            tile = measure_values(work, steps + 1)
    constant = (piece.trivial != 0) & (piece.linear == 0) & (piece.curve.bound == 0)
    if classify_by_kind(work, rule, tile, typical, constant):
        _tally_decided(work, tile.ulp if tile.done else 0.0)
        return
    if piece.kind == POLYNOMIAL:
        estimate_polynomial(work, piece, first, count)
    else:
        for i in range(count):
            work.remainder[i] = 0.0
    if not clear_right_tile(work, rule):
        _count_inputs(work)
        classify_estimates(work, rule)


@kernel
def judge_pair_tile(work: Record, rule: Record) -> None:
    """Any pairs, whose values are in `work.x` and `work.y`."""
    count, params = work.count, read_format_params(work.params)
    apply_formula(work, 0, count)
    if clear_right_tile(work, rule):
        return
    flushable = 0
    for i in range(count):
        subnormal = is_subnormal(work.x[i], params) | is_subnormal(work.y[i], params)
        work.flushable[i] = choose(subnormal, FLUSHABLE, NOT_FLUSHABLE)
        flushable |= subnormal
    if flushable:
        _round_with_flushed_arguments(work)
        apply_formula(work, 0, count)
    _classify_against_estimates(work, rule)
    if flushable or work.params.listed_zero_signs:
        _reopen_doubtful_pairs(work)
    _tally_decided(work, 0.0)


@kernel
def _round_with_flushed_arguments(work: Record) -> None:
    count, params = work.count, read_format_params(work.params)
    for i in range(count):
        x, y = work.got[i], work.error[i] = work.x[i], work.y[i]  # Both are free until later.
        work.x[i] = x * choose(is_subnormal(x, params), 0.0, 1.0)
        work.y[i] = y * choose(is_subnormal(y, params), 0.0, 1.0)
    apply_formula(work, 0, count)
    locate_tile(work)
    for i in range(count):
        work.if_flushed[i], work.x[i], work.y[i] = work.expected[i], work.got[i], work.error[i]
        undecided = (work.flushable[i] == FLUSHABLE) & (work.slack[i] == math.inf)
        work.flushable[i] = choose(undecided, FLUSH_UNDECIDED, work.flushable[i])


@kernel
def _reopen_doubtful_pairs(work: Record) -> None:
    """Make close calls of the wrong results whose outcome rests on more than their estimate."""
    for i in range(work.count):
        maybe_flushed = (work.flushable[i] == FLUSH_UNDECIDED) & (work.outcome[i] & MISROUNDED != 0)
        maybe_open = (work.params.listed_zero_signs != 0) & (work.outcome[i] & ZERO_SIGN != 0)
        if maybe_flushed | maybe_open:
            work.error[i], work.outcome[i] = 0.0, UNDECIDED | UNMEASURED


@kernel
def classify_estimates(work: Record, rule: Record) -> None:
    """Classify and tally each result against its estimate. Close calls become leftovers."""
    _classify_against_estimates(work, rule)
    _tally_decided(work, 0.0)


@kernel
def _classify_against_estimates(work: Record, rule: Record) -> None:
    results = words_at(work.results.low_at, 0)
    for i in range(work.count):
        work.got[i] = single_value(results[i])
    locate_tile(work)
    classify_tile(work, rule, 0, work.count)


@kernel
def _tally_decided(work: Record, ulp: float) -> None:
    set_undecided_aside(work)
    tally_outcomes(work, ulp)


@kernel
def _count_inputs(work: Record) -> None:
    first = u32(work.inputs.base)
    for i in range(work.count):
        work.x[i] = single_value(u32(first + work.counting[i]))
