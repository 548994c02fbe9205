"""Measures a tile of results quickly, and says how far the measurements can be trusted."""

import math
from typing import NamedTuple

from fpcheck.kernels.classify import same_sign
from fpcheck.kernels.compiler import (
    Record,
    choose,
    f32,
    f64,
    i32,
    inline,
    kernel,
    larger,
    single_value,
    singles_at,
    smaller,
    words_at,
)
from fpcheck.kernels.estimate import anchor_terms, anchor_value
from fpcheck.kernels.locate import Truth, binade_of, is_directed, locate, read_grid, reciprocal
from fpcheck.kernels.records import MAX_SLACK
from fpcheck.kernels.run_estimate import Quartic, distances, expand, quartic_spread, quartic_value
from fpcheck.kernels.tally import coarse

# The measurement's own roundings (2^-26 ULP), and the coarse form's at a half (2^-25).
_ROUNDING = 2.0**-24
# The coarse error of the largest float32, which is above every edge. An error that really is this
# large only takes the slower way.
UNTRUSTED = 0x7F7FFFFF


class Measured(NamedTuple):
    """Holds for every input of a tile whose coarse error is not UNTRUSTED."""

    done: bool
    margin: float  # An error is within this of the truth.
    ulp: float  # 0 if it varies.
    least: float  # The exact magnitudes lie between these.
    most: float
    elbow_room: float  # Within so many floats of the exact value, results are evenly spaced.


@kernel
def truth_at_input(work: Record, piece: Record, bits: int, remainder: float) -> Truth:
    anchor, rest, _ = anchor_value(anchor_terms(piece), single_value(bits))
    return locate(anchor, rest + remainder, 0.0, read_grid(work.grid))


@inline
def _bias(work: Record, value: float) -> float:
    """How far a right result lies above the middle of the values that round to it, in ULP."""
    bias: float = choose(value < 0, -0.5 * work.grid.negative_lean, 0.5 * work.grid.positive_lean)
    return bias


@kernel
def _has_result_below(work: Record, least: float) -> bool:
    results, edge, found = singles_at(work.results.low_at, 0), f32(least), i32(0)
    for i in range(work.count):
        found = i32(found + (abs(results[i]) < edge))
    return bool(found)


@kernel
def measure_polynomial(work: Record, piece: Record, first: int, count: int) -> Measured:
    """Done only for a tile that has one sign and one ULP throughout, as nearly all have."""
    curve = expand(piece.curve, first, count)
    spread, x = quartic_spread(curve), single_value(first + curve.middle)
    # An anchor is monotonic, so these enclose every exact value in the tile.
    rising = (piece.linear + 2 * piece.quadratic * x) * x >= 0
    lowest, highest = (first, first + count - 1) if rising else (first + count - 1, first)
    low = truth_at_input(work, piece, lowest, curve.c0 - spread)
    high = truth_at_input(work, piece, highest, curve.c0 + spread)
    ulp, scale, largest = low.ulp, reciprocal(low.ulp), work.grid.largest
    least, most = smaller(abs(low.units), abs(high.units)), larger(abs(low.units), abs(high.units))
    uniform = (ulp == high.ulp) & same_sign(low.units, high.units)
    in_range = (abs(low.units) * ulp <= largest) & (abs(high.units) * ulp <= largest)
    done = uniform & in_range & (curve.bound <= MAX_SLACK * ulp)
    directed, bias = is_directed(work), _bias(work, math.copysign(1.0, low.units))
    below, above = least - 1 / work.grid.epsilon, 2 / work.grid.epsilon - most
    if done & (below >= 0) & (below < 4):
        # Below the power of two, floats are closer, which matters only if a result is there.
        if not _has_result_below(work, ulp / work.grid.epsilon):
            below = math.inf
        elif directed & (below == 0):
            done = False  # The first of them would have a miss of under a half too.
    if done:
        dx = single_value(first | 1) - single_value(first & ~1)
        anchor, rest, _ = anchor_value(anchor_terms(piece), x)
        exact = Quartic(
            scale * (anchor + (rest + curve.c0)),
            scale * (curve.c1 + dx * (piece.linear / piece.divisor + 2 * piece.quadratic * x)),
            scale * (curve.c2 + dx * dx * piece.quadratic),
            scale * curve.c3,
            scale * curve.c4,
            curve.middle,
            0.0,
        )
        results, distance = words_at(work.results.low_at, 0), distances(work, exact)
        for i in range(count):
            gap = single_value(results[i]) * scale - quartic_value(exact, distance[i])
            work.error[i], work.coarse_error[i] = abs(gap), coarse(abs(gap))
            if directed:
                work.coarse_miss[i] = coarse(abs(gap - bias))
    room = smaller(below, above) - 1
    return Measured(done, curve.bound * scale + _ROUNDING, ulp, least * ulp, most * ulp, room)


@kernel
def measure_values(work: Record, room: float) -> Measured:
    """Against any anchors. Each is trusted only if it is good and has that much room."""
    values, bounds, directed = work.anchor, work.bound, is_directed(work)
    above, below, room = _bias(work, 1.0), _bias(work, -1.0), larger(room, f64(directed))
    results = words_at(work.results.low_at, 0)
    epsilon = work.grid.epsilon
    smallest = 2 * work.grid.smallest_normal
    largest = work.grid.top_binade
    # In ULP, a binade runs from 1 / epsilon to 2 / epsilon.
    middle, reach = 1.5 / epsilon, 0.5 / epsilon - room
    for i in range(work.count):
        binade = binade_of(values[i])
        # A value that is too small or too large is then far from the middle.
        ulp = choose(binade < largest, larger(binade, smallest), smallest) * epsilon
        scale = reciprocal(ulp)
        units, slack = values[i] * scale, bounds[i] * scale
        clearance = reach - abs(abs(units) - middle)
        trusted = smaller(MAX_SLACK, clearance) >= slack
        gap = choose(trusted, single_value(results[i]) * scale - units, single_value(UNTRUSTED))
        work.ulp[i], work.error[i], work.coarse_error[i] = ulp, abs(gap), coarse(abs(gap))
        if directed:
            work.coarse_miss[i] = coarse(abs(gap - choose(units < 0, below, above)))
    return Measured(True, MAX_SLACK + _ROUNDING, 0.0, smallest, largest, room)
