"""The GPU's kernels that clear results which surely pass, by the shortcuts of their tiles' plans.

They find no fault. Each takes the strips of some kinds of piece, and marks what it cannot clear
for `device_classify`. They are separate kernels so that each needs only its own registers.
"""

from collections.abc import Callable
from typing import NamedTuple

from fpcheck.kernels.compiler import (
    Array,
    Record,
    address_of,
    doubles_at,
    f64,
    inline,
    larger,
    phase_at,
    plan_at,
    reload_from_here,
    rule_at,
    single_of_bits,
    smaller,
    strip_at,
    u32,
    words_at,
)
from fpcheck.kernels.estimate.consecutive import (
    ROTATION_ERROR,
    Phase,
    Quartic,
    modulated_value,
    rotate,
    tangent_and_bound,
)
from fpcheck.kernels.estimate.locate import read_format_params, reciprocal
from fpcheck.kernels.gpu.layout import (
    Tile,
    doubtful_mask,
    tile_count,
    tile_of,
    turns_in,
)
from fpcheck.kernels.gpu.tally import (
    Largest,
    Misrounded,
    add_checked,
    no_misrounded,
    with_error,
    with_misrounded,
)
from fpcheck.kernels.records import (
    FORMULA,
    MEASURED,
    MODULATED,
    POLYNOMIAL,
    SINUSOID,
    UNIFORM,
    WARP,
    X,
)
from fpcheck.kernels.shortcuts.constant_run import follow_the_first
from fpcheck.kernels.shortcuts.measure import is_below, polynomial_gap, trust_with_room, value_gap
from fpcheck.kernels.shortcuts.surely_passing import is_flush_like, is_near_half, surely_right
from fpcheck.kernels.tally.outcomes import coarse, digest_term


class _Found(NamedTuple):
    """What a thread has cleared in its strip, and what it has not cleared in its current tile."""

    cleared: int
    misrounded: Misrounded
    largest: Largest
    doubtful: int  # Bit k stands for the input of turn k.


class _Edges(NamedTuple):
    """The fields of a `records.TILE_PLAN` that say which measured results pass."""

    under_half: int
    over_half: int
    passing: int
    wrong_zero: int
    at_zero: float
    power_of_two: float


@inline
def _read_edges(plan: Record) -> _Edges:
    return _Edges(
        plan.under_half,
        plan.over_half,
        plan.passing,
        plan.wrong_zero,
        plan.at_zero,
        plan.power_of_two,
    )


@inline
def _read_quartic(stored: Record, tile: Tile) -> Quartic:
    return Quartic(stored.c0, stored.c1, stored.c2, stored.c3, stored.c4, tile.size >> 1, 0.0)


@inline
def _prefetch(results: Array, tile: Tile, i: int) -> int:
    """A tile's result `i`, or its last. Loading it a turn early hides the wait for memory."""
    result: int = results[smaller(u32(i), u32(tile.size - 1))]
    return result


@inline
def _screen_error(result: int, error: float, edges: _Edges) -> tuple[bool, bool]:
    """Whether a measured result surely passes, and if so whether it is misrounded."""
    # A GPU's absolute value may leave a NaN negative. Unsigned, that too is above every edge.
    miss, value = u32(coarse(error)), single_of_bits(result)
    misrounded = miss > edges.over_half
    doubtful = (
        (miss > edges.passing)
        | is_near_half(miss, edges.under_half, edges.over_half)
        | (result == edges.wrong_zero)
        | is_below(value, edges.power_of_two)
        | (misrounded & is_flush_like(value, edges.at_zero))
    )
    return not doubtful, misrounded


@inline
def _with_cleared(found: _Found, bits: int, result: int, error: float, misrounded: bool) -> _Found:
    """Count a cleared result. The caller sees to the largest error."""
    wrong = found.misrounded
    if misrounded:
        wrong = with_misrounded(wrong, digest_term(bits, result), error, True)
    return _Found(u32(found.cleared + 1), wrong, found.largest, found.doubtful)


@inline
def _with_error(found: _Found, error: float, ulp: float) -> _Found:
    largest = with_error(found.largest, error, ulp)
    return _Found(found.cleared, found.misrounded, largest, found.doubtful)


@inline
def _with_doubt(found: _Found, turn: int) -> _Found:
    return _Found(found.cleared, found.misrounded, found.largest, found.doubtful | 1 << turn)


@inline
def _doubt_all(found: _Found, tile: Tile, lane: int) -> _Found:
    for turn in range(turns_in(tile, lane)):
        found = _with_doubt(found, turn)
    return found


@inline
def _screen_uniform_tile(
    found: _Found, batch: Record, strip: Record, plan: Record, tile: Tile, lane: int
) -> _Found:
    results_at, first = batch.wide_results_at + 4 * tile.offset, strip.first[X] + tile.start
    signed_zeros = rule_at(batch.rules_at, strip.rule).signed_zeros != 0
    stride, error, misrounded, before = plan.stride, plan.error, plan.misrounded != 0, found.cleared
    if not misrounded and follow_the_first(results_at, lane, tile.size, WARP, stride, signed_zeros):
        found = _Found(u32(before + turns_in(tile, lane)), found.misrounded, found.largest, 0)
    else:
        for turn in range(turns_in(tile, lane)):
            i = lane + WARP * turn
            if follow_the_first(results_at, i, i + 1, 1, stride, signed_zeros):
                result = words_at(results_at, i)[0]
                found = _with_cleared(found, first + i, result, error, misrounded)
            else:
                found = _with_doubt(found, turn)
    return _with_error(found, error, plan.ulp) if found.cleared > before else found


@inline
def _screen_polynomial_tile(
    found: _Found, batch: Record, strip: Record, plan: Record, tile: Tile, lane: int
) -> _Found:
    if plan.shortcut == UNIFORM:
        return _screen_uniform_tile(found, batch, strip, plan, tile, lane)
    if plan.shortcut != MEASURED:
        return _doubt_all(found, tile, lane)
    results, first = words_at(batch.wide_results_at, tile.offset), strip.first[X] + tile.start
    edges, exact, scale = _read_edges(plan), _read_quartic(plan.curve, tile), reciprocal(plan.ulp)
    distance, top, upcoming = f64(lane - exact.middle), 0.0, _prefetch(results, tile, lane)
    for turn in range(turns_in(tile, lane)):
        i = lane + WARP * turn
        result, upcoming = upcoming, _prefetch(results, tile, i + WARP)
        error = abs(polynomial_gap(result, scale, exact, distance))
        cleared, misrounded = _screen_error(result, error, edges)
        if cleared:
            found = _with_cleared(found, first + i, result, error, misrounded)
            top = larger(top, error)
        else:
            found = _with_doubt(found, turn)
        distance += WARP
    return _with_error(found, top, plan.ulp)


@inline
def _wave_estimate(
    kind: int, plan: Record, tile: Tile, i: int, phase: Phase
) -> tuple[float, float]:
    """The value of a tile's input `i`, and its bound."""
    if kind == SINUSOID:
        return phase.sine, ROTATION_ERROR
    if kind == MODULATED:
        reload_from_here()  # Or the amplitudes would take twenty registers from every wave.
        p, q = _read_quartic(plan.curve, tile), _read_quartic(plan.cosine_curve, tile)
        return modulated_value(p, q, f64(i - p.middle), phase), plan.bound
    return tangent_and_bound(phase)


@inline
def _screen_wave_tile(
    found: _Found, batch: Record, strip: Record, plan: Record, tile: Tile, lane: int
) -> _Found:
    if plan.shortcut != MEASURED:
        return _doubt_all(found, tile, lane)
    results, first = words_at(batch.wide_results_at, tile.offset), strip.first[X] + tile.start
    edges, trust = _read_edges(plan), trust_with_room(batch.params, 0.0)
    kind, start = strip.kind, Phase(plan.start.sine, plan.start.cosine)
    rotations_at = address_of(phase_at(batch.rotations_at, strip.first_rotation))
    upcoming = _prefetch(results, tile, lane)
    for turn in range(turns_in(tile, lane)):
        i = lane + WARP * turn
        result, upcoming = upcoming, _prefetch(results, tile, i + WARP)
        rotation = phase_at(rotations_at, i)
        phase = rotate(start, Phase(rotation.sine, rotation.cosine))
        value, bound = _wave_estimate(kind, plan, tile, i, phase)
        gap, ulp = value_gap(result, value, bound, trust)
        cleared, misrounded = _screen_error(result, abs(gap), edges)
        if cleared:
            found = _with_cleared(found, first + i, result, abs(gap), misrounded)
            found = _with_error(found, abs(gap), ulp)
        else:
            found = _with_doubt(found, turn)
    return found


@inline
def _screen_formula_tile(
    found: _Found, batch: Record, strip: Record, plan: Record, tile: Tile, lane: int
) -> _Found:
    """A result that is not measured, or is too near a tie for that, may still be surely right."""
    params, first = read_format_params(batch.params), strip.first[X] + tile.start
    edges, trust = _read_edges(plan), trust_with_room(batch.params, 0.0)
    signed_zeros = rule_at(batch.rules_at, strip.rule).signed_zeros != 0
    for turn in range(turns_in(tile, lane)):
        i = lane + WARP * turn
        result = words_at(batch.wide_results_at, tile.offset + i)[0]
        anchor, remainder, bound = formula_estimate(batch, tile.offset + i)
        cleared, misrounded, error, ulp = False, False, 0.0, 0.0
        if plan.shortcut == MEASURED:
            gap, ulp = value_gap(result, anchor, bound, trust)
            error = abs(gap)
            cleared, misrounded = _screen_error(result, error, edges)
        if not cleared:
            estimate, misrounded = (anchor, remainder, bound), False
            cleared, error, ulp = surely_right(result, estimate, signed_zeros, params)
        if cleared:
            found = _with_cleared(found, first + i, result, error, misrounded)
            found = _with_error(found, error, ulp)
        else:
            found = _with_doubt(found, turn)
    return found


@inline
def formula_estimate(batch: Record, place: int) -> tuple[float, float, float]:
    """The anchor, remainder and bound that a formula's kernel left for one of a batch's inputs."""
    remainder = doubles_at(batch.remainders_at, place)[0] if batch.params.paired else 0.0
    return doubles_at(batch.anchors_at, place)[0], remainder, doubles_at(batch.bounds_at, place)[0]


def _over_tiles(screen_tile: Callable[..., _Found]) -> Callable[[Record, Record, int, int], None]:
    """A function that screens one thread's share of a strip, given one that does so for a tile."""

    @inline
    def screen_strip(batch: Record, strip: Record, thread: int, threads: int) -> None:
        found = _Found(u32(0), no_misrounded(), Largest(0.0, 0.0), 0)
        lane, length = thread % WARP, strip.tile_length
        for number in range(thread // WARP, tile_count(strip, length), threads // WARP):
            reload_from_here()
            tile = tile_of(strip, length, number)
            found = screen_tile(found, batch, strip, plan_at(batch.plans_at, tile.slot), tile, lane)
            doubtful_mask(batch, tile, lane)[0] = found.doubtful
            found = _Found(found.cleared, found.misrounded, found.largest, 0)
        add_checked(strip, found.cleared, found.misrounded, found.largest)

    return screen_strip


_screen_polynomial_strip = _over_tiles(_screen_polynomial_tile)
_screen_wave_strip = _over_tiles(_screen_wave_tile)
_screen_formula_strip = _over_tiles(_screen_formula_tile)


def screen_polynomials(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    strip = strip_at(batch.strips_at, strip_index)
    if strip.kind == POLYNOMIAL:
        _screen_polynomial_strip(batch, strip, thread, threads)


def screen_waves(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    strip = strip_at(batch.strips_at, strip_index)
    if strip.kind != POLYNOMIAL and strip.kind != FORMULA:
        _screen_wave_strip(batch, strip, thread, threads)


def screen_formulas(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    strip = strip_at(batch.strips_at, strip_index)
    if strip.kind == FORMULA:
        _screen_formula_strip(batch, strip, thread, threads)
