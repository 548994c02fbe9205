"""The GPU's kernel that chooses each tile's shortcut. One thread plans one tile.

The tiles are the CPU's, and so is the code that decides what holds throughout one. The CPU gives
up on a tile that has a result which its error does not describe, such as a zero of the wrong sign.
A plan names those results instead, so that the GPU gives up on them alone.
"""

from fpcheck.kernels.compiler import (
    Record,
    inline,
    larger,
    phase_at,
    piece_at,
    plan_at,
    reload_from_here,
    rule_at,
    smaller,
    strip_at,
)
from fpcheck.kernels.estimate.consecutive import (
    Quartic,
    expand,
    modulated_bound,
    tile_length,
    wave_rotation,
    wave_start,
)
from fpcheck.kernels.estimate.locate import is_directed, read_format_params
from fpcheck.kernels.gpu.layout import tile_count, tile_of
from fpcheck.kernels.records import (
    FORMULA,
    MEASURED,
    MODULATED,
    NO_SHORTCUT,
    POLYNOMIAL,
    SHORTEST_TILE,
    TILE,
    UNIFORM,
    WAVE_TILE,
    X,
)
from fpcheck.kernels.rules.classify import classify, read_rule, unary_flush
from fpcheck.kernels.shortcuts.constant_run import (
    SPECIMENS,
    follow_the_first,
    passes_alike,
    specimen,
    uniform_run,
)
from fpcheck.kernels.shortcuts.measure import (
    Measured,
    enclose,
    exact_units,
    nearby_power_of_two,
    polynomial_measurement,
    trust_with_room,
    value_measurement,
)
from fpcheck.kernels.shortcuts.surely_passing import (
    MAGNITUDE,
    half_edges,
    may_hide_wrong_zero,
    tile_flush,
    tolerance_edges,
    wrong_zero,
)

_NO_WRONG_ZERO = MAGNITUDE  # A NaN, which no measurement clears in any case.


def plan_tiles(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    strip = strip_at(batch.strips_at, strip_index)
    params, rule = batch.params, rule_at(batch.rules_at, strip.rule)
    piece = piece_at(batch.pieces_at, strip.piece)
    longest = TILE if params.paired else tile_length(piece)
    length = larger(longest, SHORTEST_TILE)
    if thread == 0:
        strip.tile_length = length
    # No GPU target can be given a directed mode, so that is left to the classifier.
    measurable = not (params.paired or is_directed(params) or longest < length)

    for number in range(thread, tile_count(strip, length), threads):
        reload_from_here()
        tile = tile_of(strip, length, number)
        plan, first = plan_at(batch.plans_at, tile.slot), strip.first[X] + tile.start
        plan.shortcut = NO_SHORTCUT
        if strip.kind == POLYNOMIAL and piece.trivial:
            results_at = batch.wide_results_at + 4 * tile.offset
            _plan_uniform(plan, params, piece, rule, first, tile.size, results_at)
        if measurable and plan.shortcut == NO_SHORTCUT:
            if strip.kind == POLYNOMIAL:
                _plan_polynomial(plan, params, piece, rule, first, tile.size)
            else:
                _plan_values(plan, params, piece, rule, first, tile.size)

    if strip.kind != POLYNOMIAL and strip.kind != FORMULA:
        for i in range(thread, smaller(strip.count, WAVE_TILE), threads):
            rotation = phase_at(batch.rotations_at, strip.first_rotation + i)
            rotation.sine, rotation.cosine = wave_rotation(piece, i)


@inline
def _plan_uniform(
    plan: Record,
    params: Record,
    piece: Record,
    rule: Record,
    first: int,
    count: int,
    results_at: int,
) -> None:
    """Classify the specimens, whose outcome is that of every result which follows the first."""
    run = uniform_run(params, piece, first, count)
    # The last specimen speaks for the results before it only if it is in line with them.
    last_follows = follow_the_first(
        results_at, count - 1, count, 1, run.stride, rule.signed_zeros != 0
    )
    if not (run.possible and last_follows):
        return
    plan.stride, plan.ulp = run.stride, run.ulp
    first_error, first_outcome = 0.0, 0
    for number in range(SPECIMENS):
        reload_from_here()
        x, got, truth = specimen(params, piece, run, results_at, number)
        flush = unary_flush(x, read_format_params(params))
        error, outcome = classify(x, got, truth, flush, read_rule(rule), read_format_params(params))
        if number == 0:
            first_error, first_outcome = error, outcome
        if not passes_alike(error, outcome, first_error, first_outcome):
            return
    plan.shortcut, plan.error, plan.misrounded = UNIFORM, first_error, first_outcome != 0


@inline
def _plan_polynomial(
    plan: Record, params: Record, piece: Record, rule: Record, first: int, count: int
) -> None:
    values = enclose(params, piece, first, count)
    power_of_two = nearby_power_of_two(params, values)
    tile = polynomial_measurement(params, values, power_of_two > 0)
    if tile.done:
        _plan_measurement(plan, params, rule, first, tile)
        _store_quartic(plan.curve, exact_units(piece, values, first))
        plan.ulp, plan.power_of_two = tile.ulp, power_of_two
        if may_hide_wrong_zero(rule, tile):
            plan.wrong_zero = wrong_zero(params, piece, first)


@inline
def _plan_values(
    plan: Record, params: Record, piece: Record, rule: Record, first: int, count: int
) -> None:
    """Plan a tile of a wave or of a formula, in which each input has an estimate of its own."""
    _plan_measurement(plan, params, rule, first, value_measurement(trust_with_room(params, 0.0)))
    if piece.kind != FORMULA:
        plan.start.sine, plan.start.cosine = wave_start(piece, first)
    if piece.kind == MODULATED:
        p, q = expand(piece.curve, first, count), expand(piece.cosine_curve, first, count)
        _store_quartic(plan.curve, p)
        _store_quartic(plan.cosine_curve, q)
        plan.bound = modulated_bound(p, q)


@inline
def _plan_measurement(
    plan: Record, params: Record, rule: Record, first: int, tile: Measured
) -> None:
    by_steps, by_error = tolerance_edges(params, rule, first, tile)
    plan.shortcut, plan.passing = MEASURED, larger(by_steps, by_error)
    plan.under_half, plan.over_half = half_edges(tile)
    plan.at_zero = tile_flush(params, first, tile).result
    plan.wrong_zero, plan.power_of_two = _NO_WRONG_ZERO, 0.0


@inline
def _store_quartic(stored: Record, quartic: Quartic) -> None:
    stored.c0, stored.c1, stored.c2 = quartic.c0, quartic.c1, quartic.c2
    stored.c3, stored.c4 = quartic.c3, quartic.c4
