"""Judges one tile on the CPU: by each shortcut in turn, and by the classifier if none is sure."""

import math

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, call_long, kernel
from fpcheck.kernels.complex_tiles import classify_complex_tile
from fpcheck.kernels.estimate import doubles, scaled
from fpcheck.kernels.estimate.consecutive import estimate_polynomial, estimate_wave
from fpcheck.kernels.estimate.locate import Truth, locate, locate_tile, store_truth
from fpcheck.kernels.estimate.pointwise import apply_formula, polynomial_truth
from fpcheck.kernels.memory import address_of, double_piece_at, local_copy, words_at
from fpcheck.kernels.records import FLUSH_UNDECIDED, FLUSHABLE, FORMULA, NOT_FLUSHABLE, POLYNOMIAL
from fpcheck.kernels.rules import flushing, tolerance
from fpcheck.kernels.rules.classify import CLOSE_CALL, classify_tile
from fpcheck.kernels.scalars import choose, i64, single_value, u32
from fpcheck.kernels.shortcuts.exact64 import clear_exact_integers, clear_exact_tile
from fpcheck.kernels.shortcuts.many_failures import classify_by_kind
from fpcheck.kernels.shortcuts.measure import measure_polynomial, measure_values
from fpcheck.kernels.shortcuts.scattered import clear_scattered_tile
from fpcheck.kernels.shortcuts.surely_passing import clear_passing_tile
from fpcheck.kernels.shortcuts.surely_right import clear_right_tile
from fpcheck.kernels.tally.outcomes import set_undecided_aside, tally_outcomes
from fpcheck.kernels.tally.signed import NO_ERROR

_PAIR_FORMULA = 0  # An op of two arguments has only one formula.
_MOST_ROOM = 64  # Keeping more ULP than this clear of a binade's ends would distrust too many.


@kernel
def judge_consecutive_tile(work: Record, piece: Record, rule: Record) -> None:
    """Judge a tile of consecutive float32 inputs, all in one piece."""
    first = i64(work.x_bits.base)
    count = work.count
    if piece.kind == POLYNOMIAL:
        tile = measure_polynomial(work, piece, first, count)
    else:
        if piece.kind == FORMULA:
            _fill_consecutive_x(work)
            apply_formula(work, piece.formula, work.call, count)
        else:
            estimate_wave(work, piece, first, count)
        tile = measure_values(work, 0.0)
    if tile.done and clear_passing_tile(work, piece, rule, tile):
        return

    if piece.kind == POLYNOMIAL:
        typical = polynomial_truth(work.params, piece, first)
    else:
        typical = locate(1.0, 0.0, 0.0, work.params)  # Every trusted value is as ordinary as 1.
        # With room for the allowed steps inside the binade, an error tells the number of steps.
        steps = tolerance.whole_steps(rule, single_value(first + count - 1))
        if (steps > 0) & (steps < _MOST_ROOM):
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
        _fill_consecutive_x(work)
        _read_results(work)
        _classify_estimates(work, rule)
        _tally_decided(work, 0.0)


@kernel
def judge_estimated_tile(work: Record, rule: Record) -> None:
    """Judge a tile of any single inputs, whose x and estimates are filled in."""
    _read_results(work)
    if not (clear_scattered_tile(work, rule) or clear_right_tile(work, rule)):
        _classify_estimates(work, rule)
        _tally_decided(work, 0.0)


@kernel
def judge_pair_tile(work: Record, rule: Record) -> None:
    """Judge a tile of any pairs, whose x and y are filled in."""
    _apply_only_formula(work, work.call)
    if clear_right_tile(work, rule):
        return
    _read_results(work)
    if not clear_scattered_tile(work, rule):
        _classify_pairs(work, rule)
        _tally_decided(work, 0.0)


@kernel
def judge_tile64(work: Record, piece_at: int, rule: Record) -> bool:
    """Judge a tile for `judge_inputs64`, and say whether a shortcut cleared it.

    If none did, its outcomes say which inputs are close calls.
    """
    if piece_at:
        piece = double_piece_at(piece_at, 0)
        doubles.estimate_tile(work, piece)
        is_exact = piece.kind == records.CONSTANT or piece.kind == records.LINEAR
        if clear_exact_tile(work, piece, rule) if is_exact else clear_scattered_tile(work, rule):
            return True
        scaled.locate_tile(work, piece.sticky)
        classify_tile(work, rule, 0, work.count)
    elif work.params.complex:
        classify_complex_tile(work, rule, 0)
    elif work.params.integers:
        call_long(work.formula64_at, address_of(work.call), work.count)
        if clear_exact_integers(work):
            return True
        _classify_distances(work, rule)
    else:
        _apply_only_formula(work, work.call)
        if (not work.params.scaled and clear_right_tile(work, rule)) or clear_scattered_tile(
            work, rule
        ):
            return True
        if work.params.paired:
            _classify_pairs(work, rule)
        else:
            _classify_estimates(work, rule)
    tally_outcomes(work, 0.0)
    return False


@kernel
def _apply_only_formula(work: Record, call: Record) -> None:
    """Estimate the tile by the op's formula64, or else by its formula for pairs."""
    if work.formula64_at:
        call_long(work.formula64_at, address_of(call), work.count)
        scaled.normalise_tile(work)
        if not work.params.scaled:
            scaled.unscale_tile(work)
    else:
        apply_formula(work, _PAIR_FORMULA, call, work.count)


@kernel
def _classify_distances(work: Record, rule: Record) -> None:
    """Classify integer results by how far off they are, as if each should have been 0."""
    for i in range(work.count):
        work.x[i], work.got[i] = 0.0, work.anchor[i]
        store_truth(work, i, Truth(0.0, 0.0, 0.0, 0.0, 1.0, 0.0))
    classify_tile(work, rule, 0, work.count)


@kernel
def _classify_pairs(work: Record, rule: Record) -> None:
    params = local_copy(work.params)
    any_flushable = 0
    for i in range(work.count):
        flushable = flushing.is_possible_for_pair(work.x[i], work.y[i], params)
        flushable |= flushing.is_subnormal(work.z[i], params)
        work.flushable[i] = choose(flushable, FLUSHABLE, NOT_FLUSHABLE)
        any_flushable |= flushable
    if any_flushable:
        _round_with_flushed_arguments(work)
        _apply_only_formula(work, work.call)
    _classify_estimates(work, rule)
    if any_flushable or work.params.listed_zero_signs:
        _reopen_doubtful_pairs(work)


@kernel
def _round_with_flushed_arguments(work: Record) -> None:
    """Fill in each pair's `if_flushed`. This replaces the tile's estimates and truths."""
    call = local_copy(work.call)
    flushing.point_at_flushed_arguments(work, call)
    _apply_only_formula(work, call)
    _locate(work)
    for i in range(work.count):
        work.if_flushed[i] = work.expected[i]
        undecided = (work.flushable[i] == FLUSHABLE) & (work.slack[i] == math.inf)
        work.flushable[i] = choose(undecided, FLUSH_UNDECIDED, work.flushable[i])


@kernel
def _reopen_doubtful_pairs(work: Record) -> None:
    """Make close calls of the wrong results whose outcome rests on more than their estimate."""
    for i in range(work.count):
        outcome = work.outcome[i]
        maybe_flushed = (work.flushable[i] == FLUSH_UNDECIDED) & (outcome & records.MISROUNDED != 0)
        either_zero = (work.params.listed_zero_signs != 0) & (outcome & records.ZERO_SIGN != 0)
        if maybe_flushed | either_zero:
            work.error[i], work.outcome[i] = NO_ERROR, CLOSE_CALL


@kernel
def _read_results(work: Record) -> None:
    results = words_at(work.results.low_at, 0)
    for i in range(work.count):
        work.got[i] = single_value(results[i])


@kernel
def _locate(work: Record) -> None:
    if work.params.scaled:
        scaled.locate_tile(work, 0.0)
    else:
        locate_tile(work)


@kernel
def _classify_estimates(work: Record, rule: Record) -> None:
    _locate(work)
    classify_tile(work, rule, 0, work.count)


@kernel
def _tally_decided(work: Record, ulp: float) -> None:
    set_undecided_aside(work)
    tally_outcomes(work, ulp)


@kernel
def _fill_consecutive_x(work: Record) -> None:
    first = u32(work.x_bits.base)
    for i in range(work.count):
        work.x[i] = single_value(u32(first + work.counting[i]))
