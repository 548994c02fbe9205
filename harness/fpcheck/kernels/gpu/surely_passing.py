"""The GPU's kernels that clear results which surely pass, by the shortcuts of their tiles' plans.

Each takes the strips of some kinds of piece, and marks what it cannot clear for `gpu.classify`.
They are separate kernels so that each needs only its own registers.

A function `_clear_*` puts one lane's results of one tile in `found`, a `records.THREAD_TALLY`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Array, Record, inline, reload_from_here
from fpcheck.kernels.estimate import consecutive
from fpcheck.kernels.estimate.consecutive import Phase, Quartic
from fpcheck.kernels.gpu import layout, tally
from fpcheck.kernels.gpu.layout import Tile, turns_in
from fpcheck.kernels.memory import (
    WORD,
    address_of,
    local_copy,
    phase_at,
    plan_at,
    rule_at,
    strip_at,
    words_at,
)
from fpcheck.kernels.records import SURELY_PASSING, WARP, X
from fpcheck.kernels.rules import flushing
from fpcheck.kernels.scalars import f64, i64, larger, single_of_bits, smaller, u32
from fpcheck.kernels.shortcuts import measure
from fpcheck.kernels.shortcuts.constant_run import follow_the_first
from fpcheck.kernels.shortcuts.edges import is_near_half
from fpcheck.kernels.shortcuts.measure import Trust
from fpcheck.kernels.shortcuts.surely_right import surely_right
from fpcheck.kernels.tally.coarse import coarse
from fpcheck.kernels.tally.errors import digest_term
from fpcheck.kernels.tally.signed import Spread, millionths, spread_of_copies


class _Verdict(NamedTuple):
    cleared: bool  # Whether a result surely passes. If not, the other fields mean nothing.
    misrounded: bool
    error: float
    ulp: float


@inline
def _read_quartic(stored: Record, tile: Tile) -> Quartic:
    return Quartic(stored.c0, stored.c1, stored.c2, stored.c3, stored.c4, tile.size >> 1, 0.0)


@inline
def _prefetch(results: Array, tile: Tile, i: int) -> int:
    """A tile's result `i`, or its last. Loading it a turn early hides the wait for memory."""
    result: int = results[smaller(u32(i), u32(tile.size - 1))]
    return result


@inline
def _count(found: Record, x_bits: int, result: int, error: float, misrounded: bool) -> None:
    """Count a cleared result. The caller adds its error, once for a tile if it has one ULP."""
    if misrounded:
        tally.count_misrounded(found, digest_term(x_bits, result), error, True)
    found.checked += 1


@inline
def _screen_error(result: int, error: float, ulp: float, edges: Record) -> _Verdict:
    """The verdict of a plan's edges on a measured result."""
    # A GPU's absolute value may leave a NaN negative. Unsigned, that too is above every edge.
    miss = u32(coarse(abs(error)))
    value = single_of_bits(result)
    misrounded = miss > edges.over_half
    doubtful = (
        (miss > edges.passing)
        | is_near_half(miss, edges.under_half, edges.over_half)
        | (result == edges.wrong_zero)
        | measure.is_below(value, edges.power_of_two)
        | (misrounded & flushing.may_explain(value, edges.at_zero))
    )
    return _Verdict(not doubtful, misrounded, error, ulp)


@inline
def _screen_value(result: int, value: float, bound: float, trust: Trust, edges: Record) -> _Verdict:
    """The verdict on a result that is measured against a wave's or a formula's value."""
    gap, ulp = measure.value_gap(result, value, bound, trust)
    return _screen_error(result, gap, ulp, edges)


@inline
def _count_or_doubt(found: Record, turn: int, x_bits: int, result: int, verdict: _Verdict) -> None:
    if verdict.cleared:
        _count(found, x_bits, result, verdict.error, verdict.misrounded)
        tally.add_spread(found, spread_of_copies(verdict.error, 1), verdict.ulp)
    else:
        found.doubtful |= 1 << turn


@inline
def _doubt_all(found: Record, tile: Tile, lane: int) -> None:
    for turn in range(turns_in(tile, lane)):
        found.doubtful |= 1 << turn


@inline
def _clear_constant_run(
    found: Record, batch: Record, strip: Record, plan: Record, tile: Tile, lane: int
) -> None:
    results_at = batch.wide_results_at + WORD * tile.offset
    first = strip.first[X] + tile.start
    signed_zeros = rule_at(batch.rules_at, strip.rule).signed_zeros != 0
    stride = plan.stride
    error = plan.error
    misrounded = plan.misrounded != 0
    checked_before = i64(found.checked)
    turns = turns_in(tile, lane)
    if not misrounded and follow_the_first(results_at, lane, turns, WARP, stride, signed_zeros):
        found.checked += turns
    else:
        for turn in range(turns):
            i = lane + WARP * turn
            if follow_the_first(results_at, i, 1, 1, stride, signed_zeros):
                _count(found, first + i, words_at(results_at, i)[0], error, misrounded)
            else:
                found.doubtful |= 1 << turn
    tally.add_spread(found, spread_of_copies(error, i64(found.checked) - checked_before), plan.ulp)


@inline
def _clear_polynomial(
    found: Record, batch: Record, strip: Record, plan: Record, tile: Tile, lane: int
) -> None:
    if plan.shortcut == records.CONSTANT_RUN:
        _clear_constant_run(found, batch, strip, plan, tile, lane)
        return
    if plan.shortcut != SURELY_PASSING:
        _doubt_all(found, tile, lane)
        return
    results = words_at(batch.wide_results_at, tile.offset)
    first = strip.first[X] + tile.start
    edges = local_copy(plan.edges)
    exact = _read_quartic(plan.curve, tile)
    scale = plan.scale
    distance = f64(lane - exact.middle)
    upcoming = _prefetch(results, tile, lane)
    checked_before, total, highest, lowest = i64(found.checked), 0, -math.inf, math.inf
    for turn in range(turns_in(tile, lane)):
        i = lane + WARP * turn
        result, upcoming = upcoming, _prefetch(results, tile, i + WARP)
        error = measure.polynomial_gap(result, scale, exact, distance)
        verdict = _screen_error(result, error, plan.ulp, edges)
        if verdict.cleared:
            _count(found, first + i, result, error, verdict.misrounded)
            total += millionths(error)
            highest, lowest = larger(highest, error), smaller(lowest, error)
        else:
            found.doubtful |= 1 << turn
        distance += WARP
    cleared = i64(found.checked) - checked_before
    tally.add_spread(found, Spread(cleared, total, highest, -lowest), plan.ulp)


@inline
def _wave_estimate(
    kind: int, plan: Record, tile: Tile, i: int, phase: Phase
) -> tuple[float, float]:
    """The value of a tile's input `i`, and its bound."""
    if kind == records.SINUSOID:
        return phase.sine, consecutive.ROTATION_ERROR
    if kind == records.MODULATED:
        reload_from_here()  # Loaded early, the amplitudes would cost every wave twenty registers.
        p, q = _read_quartic(plan.curve, tile), _read_quartic(plan.cosine_curve, tile)
        return consecutive.modulated_value(p, q, f64(i - p.middle), phase), plan.bound
    return consecutive.tangent_and_bound(phase)


@inline
def _clear_wave(
    found: Record, batch: Record, strip: Record, plan: Record, tile: Tile, lane: int
) -> None:
    if plan.shortcut != SURELY_PASSING:
        _doubt_all(found, tile, lane)
        return
    results = words_at(batch.wide_results_at, tile.offset)
    first = strip.first[X] + tile.start
    edges = local_copy(plan.edges)
    trust = measure.trust_with_room(batch.params, 0.0)
    kind = strip.kind
    start = Phase(plan.start.sine, plan.start.cosine)
    rotations_at = address_of(phase_at(batch.rotations_at, strip.first_rotation))
    upcoming = _prefetch(results, tile, lane)
    for turn in range(turns_in(tile, lane)):
        i = lane + WARP * turn
        result, upcoming = upcoming, _prefetch(results, tile, i + WARP)
        rotation = phase_at(rotations_at, i)
        phase = consecutive.rotate(start, Phase(rotation.sine, rotation.cosine))
        value, bound = _wave_estimate(kind, plan, tile, i, phase)
        verdict = _screen_value(result, value, bound, trust, edges)
        _count_or_doubt(found, turn, first + i, result, verdict)


@inline
def _clear_formula(
    found: Record, batch: Record, strip: Record, plan: Record, tile: Tile, lane: int
) -> None:
    first = strip.first[X] + tile.start
    edges = local_copy(plan.edges)
    params = local_copy(batch.params)
    trust = measure.trust_with_room(params, 0.0)
    signed_zeros = rule_at(batch.rules_at, strip.rule).signed_zeros != 0
    for turn in range(turns_in(tile, lane)):
        i = lane + WARP * turn
        result = words_at(batch.wide_results_at, tile.offset + i)[0]
        estimate = layout.formula_estimate(batch, tile.offset + i)
        anchor, _, bound = estimate
        verdict = _Verdict(False, False, 0.0, 0.0)
        if plan.shortcut == SURELY_PASSING:
            verdict = _screen_value(result, anchor, bound, trust, edges)
        # A result that is not measured, or is too near a tie for that, may still be surely right.
        if not verdict.cleared:
            right, error, ulp = surely_right(result, estimate, signed_zeros, params)
            verdict = _Verdict(right, False, error, ulp)
        _count_or_doubt(found, turn, first + i, result, verdict)


def _over_tiles(clear_tile: Callable[..., None]) -> Callable[[Record, Record, int, int], None]:
    """Make a function that applies a `_clear_*` to one thread's share of a strip."""

    @inline
    def clear_strip(batch: Record, strip: Record, thread: int, threads: int) -> None:
        found = tally.new_tally()
        tally.begin(found)
        warp, lane = thread // WARP, thread % WARP
        length = strip.tile_length
        for number in range(warp, layout.tile_count(strip, length), threads // WARP):
            reload_from_here()
            tile = layout.tile_of(strip, length, number)
            plan = plan_at(batch.plans_at, tile.slot)
            found.doubtful = 0
            clear_tile(found, batch, strip, plan, tile, lane)
            layout.doubtful_mask(batch, tile, lane)[0] = found.doubtful
        tally.add_tally(strip, found)

    return clear_strip


_polynomial_strip = _over_tiles(_clear_polynomial)
_wave_strip = _over_tiles(_clear_wave)
_formula_strip = _over_tiles(_clear_formula)


def clear_polynomials(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    strip = strip_at(batch.strips_at, strip_index)
    if strip.kind == records.POLYNOMIAL:
        _polynomial_strip(batch, strip, thread, threads)


def clear_waves(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    strip = strip_at(batch.strips_at, strip_index)
    if layout.is_wave(strip):
        _wave_strip(batch, strip, thread, threads)


def clear_formulas(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    strip = strip_at(batch.strips_at, strip_index)
    if strip.kind == records.FORMULA:
        _formula_strip(batch, strip, thread, threads)
