"""The GPU's kernel that chooses each tile's shortcut. One thread plans one tile.

The tiles are the CPU's, and so is the code that decides what holds throughout one. The CPU gives
up on a tile that has a result which its error does not describe, such as a zero of the wrong sign.
A plan names those results instead, so that the GPU gives up on them alone.
"""

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, inline, reload_from_here
from fpcheck.kernels.estimate import consecutive
from fpcheck.kernels.estimate.locate import is_directed
from fpcheck.kernels.gpu.layout import is_wave, tile_count, tile_of
from fpcheck.kernels.memory import WORD, phase_at, piece_at, plan_at, rule_at, strip_at
from fpcheck.kernels.records import NO_SHORTCUT, POLYNOMIAL, X
from fpcheck.kernels.rules import flushing
from fpcheck.kernels.rules.classify import classify
from fpcheck.kernels.scalars import MAGNITUDE, larger, single_value, smaller
from fpcheck.kernels.shortcuts import constant_run, edges, measure
from fpcheck.kernels.shortcuts.surely_passing import may_hide_wrong_zero, wrong_zero

_NO_WRONG_ZERO = MAGNITUDE  # This is a NaN, which no measurement clears in any case.


def plan_tiles(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    """Fill in a `records.TILE_PLAN` for each of a strip's tiles, and a wave's rotations."""
    params = batch.params
    strip = strip_at(batch.strips_at, strip_index)
    rule = rule_at(batch.rules_at, strip.rule)
    piece = piece_at(batch.pieces_at, strip.piece)
    longest = records.TILE if params.paired else consecutive.tile_length(piece)
    length = larger(longest, records.SHORTEST_TILE)
    if thread == 0:
        strip.tile_length = length
    # No GPU target can be given a directed mode, so that is left to the classifier.
    measurable = not (params.paired or is_directed(params) or longest < length)

    for number in range(thread, tile_count(strip, length), threads):
        reload_from_here()
        tile = tile_of(strip, length, number)
        first = strip.first[X] + tile.start
        plan = plan_at(batch.plans_at, tile.slot)
        plan.shortcut = NO_SHORTCUT
        if strip.kind == POLYNOMIAL and piece.trivial:
            inputs = constant_run.constant_run(params, piece, first, tile.size)
            results_at = batch.wide_results_at + WORD * tile.offset
            _plan_constant_run(plan, params, piece, rule, inputs, results_at)
        if measurable and plan.shortcut == NO_SHORTCUT:
            if strip.kind == POLYNOMIAL:
                _plan_polynomial(plan, params, piece, rule, first, tile.size)
            else:
                _plan_values(plan, params, piece, rule, first, tile.size)

    if is_wave(strip):
        for i in range(thread, smaller(strip.count, records.WAVE_TILE), threads):
            rotation = phase_at(batch.rotations_at, strip.first_rotation + i)
            rotation.sine, rotation.cosine = consecutive.wave_rotation(piece, i)


@inline
def _plan_constant_run(
    plan: Record, params: Record, piece: Record, rule: Record, inputs: Record, results_at: int
) -> None:
    """Classify the specimens, whose outcome is that of every result which follows the first."""
    # The last specimen speaks for the results before it only if it is in line with them.
    last_follows = constant_run.follow_the_first(
        results_at, inputs.size - 1, 1, 1, inputs.stride, rule.signed_zeros != 0
    )
    if not (inputs.possible and last_follows):
        return
    plan.stride = inputs.stride
    plan.ulp = inputs.ulp
    first_error, first_outcome = 0.0, 0
    for number in range(constant_run.SPECIMENS):
        reload_from_here()
        x, got, truth = constant_run.specimen(params, piece, inputs, results_at, number)
        error, outcome = classify(x, got, truth, flushing.of_input(x, params), rule, params)
        if number == constant_run.FIRST_NEAREST:
            first_error, first_outcome = error, outcome
        if not constant_run.passes_alike(error, outcome, first_error, first_outcome):
            return
    plan.shortcut = records.CONSTANT_RUN
    plan.error = first_error
    plan.misrounded = first_outcome != 0


@inline
def _plan_polynomial(
    plan: Record, params: Record, piece: Record, rule: Record, first: int, count: int
) -> None:
    """Plan a polynomial's tile, if it can be measured against one quartic."""
    values = measure.enclose(params, piece, first, count)
    power_of_two = measure.nearby_power_of_two(params, values)
    tile = measure.polynomial_measurement(params, values, power_of_two > 0)
    if tile.done:
        _plan_edges(plan, params, rule, first, tile)
        _store_quartic(plan.curve, measure.exact_units(piece, values, first))
        plan.ulp, plan.scale = tile.ulp, measure.outward_scale(values)
        plan.edges.power_of_two = power_of_two
        if may_hide_wrong_zero(rule, tile):
            plan.edges.wrong_zero = wrong_zero(params, piece, first)


@inline
def _plan_values(
    plan: Record, params: Record, piece: Record, rule: Record, first: int, count: int
) -> None:
    """Plan a tile of a wave or of a formula, in which each input has an estimate of its own."""
    tile = measure.value_measurement(measure.trust_with_room(params, 0.0))
    _plan_edges(plan, params, rule, first, tile)
    if piece.kind != records.FORMULA:
        plan.start.sine, plan.start.cosine = consecutive.wave_start(piece, first)
    if piece.kind == records.MODULATED:
        p = consecutive.expand(piece.curve, first, count)
        q = consecutive.expand(piece.cosine_curve, first, count)
        _store_quartic(plan.curve, p)
        _store_quartic(plan.cosine_curve, q)
        plan.bound = consecutive.modulated_bound(p, q)


@inline
def _plan_edges(
    plan: Record, params: Record, rule: Record, first: int, tile: measure.Measured
) -> None:
    plan.shortcut = records.SURELY_PASSING
    miss_edge, error_edge = edges.passing(params, rule, first, tile)
    plan.edges.passing = larger(miss_edge, error_edge)  # To nearest, a miss is an error.
    plan.edges.under_half, plan.edges.over_half = edges.around_half(tile)
    plan.edges.at_zero = flushing.of_tile(single_value(first), tile.least, params).result
    plan.edges.wrong_zero = _NO_WRONG_ZERO
    plan.edges.power_of_two = 0.0


@inline
def _store_quartic(stored: Record, quartic: consecutive.Quartic) -> None:
    stored.c0, stored.c1, stored.c2, stored.c3, stored.c4, _, _ = quartic
