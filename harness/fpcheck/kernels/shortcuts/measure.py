"""Measures a tile's errors quickly, and says how far the measurements can be trusted.

A result's gap is its signed error in ULP, which is positive away from zero. Its miss is its
distance from the middle of the values that round to it, so it is right if that is under a half.
When rounding to nearest, the miss is the size of the gap.
"""

import math
from typing import NamedTuple

from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.estimate import consecutive
from fpcheck.kernels.estimate.consecutive import Quartic
from fpcheck.kernels.estimate.locate import binade_of, is_directed, reciprocal
from fpcheck.kernels.estimate.pointwise import anchor_terms, anchor_value, truth_with_remainder
from fpcheck.kernels.memory import singles_at, words_at
from fpcheck.kernels.records import MAX_SLACK
from fpcheck.kernels.scalars import choose, f32, f64, i32, larger, same_sign, single_value, smaller
from fpcheck.kernels.tally.coarse import coarse

# This covers a measurement's own roundings (2^-26 ULP), and the coarse form's at a half (2^-25).
_ROUNDING = 2.0**-24
# The coarse error of the largest float32, which is above every edge. An error that really is this
# large only takes the slower way.
UNTRUSTED = 0x7F7FFFFF
_NEARBY = 4  # A power of two is nearby if the exact values are within so many ULP above it.


class Measured(NamedTuple):
    """What holds for every input of a tile whose coarse error is not UNTRUSTED."""

    done: bool  # Whether the tile could be measured at all.
    margin: float  # A measured error is within this of the true one.
    ulp: float  # This is 0 if it varies.
    least: float  # The rounded exact magnitudes lie between these two.
    most: float
    even_steps: float  # Within so many steps of an exact value, floats are evenly spaced.


class Enclosure(NamedTuple):
    """Where the exact values of a polynomial's tile lie among the result format's floats."""

    measurable: bool  # Whether they have one sign and one ULP, and the curve is close to them.
    curve: Quartic  # The remainder.
    sign: float
    ulp: float
    least: float  # The rounded magnitudes lie between these two, in ULP.
    most: float


class Trust(NamedTuple):
    """Which estimates `value_gap` measures against: those well inside an ordinary binade."""

    epsilon: float
    smallest: float  # The ordinary binades lie between these two.
    largest: float
    middle: float  # The middle of a binade, which spans 1 / epsilon to 2 / epsilon ULP.
    reach: float  # How far from the middle an estimate may be.
    room: float  # What that leaves at each end of the binade.


@inline
def _bias(params: Record, value: float) -> float:
    """How far a right result lies beyond the middle of the values that round to it, in ULP."""
    return 0.5 * float(choose(value < 0, params.negative_direction, params.positive_direction))


@inline
def _store_gap(work: Record, i: int, gap: float, directed: bool, bias: float) -> None:
    work.error[i], work.coarse_error[i] = gap, coarse(abs(gap))
    if directed:
        work.coarse_miss[i] = coarse(abs(gap - bias))


@inline
def enclose(params: Record, piece: Record, first: int, count: int) -> Enclosure:
    """Bound the exact values of `count` consecutive inputs of a polynomial piece."""
    curve = consecutive.expand(piece.curve, first, count)
    spread = consecutive.quartic_spread(curve)
    x = single_value(first + curve.middle)
    # An anchor is monotonic, so `low` and `high` enclose every exact value in the tile.
    rising = (piece.linear + 2 * piece.quadratic * x) * x >= 0
    lowest, highest = (first, first + count - 1) if rising else (first + count - 1, first)
    low = truth_with_remainder(params, piece, lowest, curve.c0 - spread)
    high = truth_with_remainder(params, piece, highest, curve.c0 + spread)
    ulp = low.ulp
    largest = params.largest
    least, most = smaller(abs(low.units), abs(high.units)), larger(abs(low.units), abs(high.units))
    alike = (ulp == high.ulp) & same_sign(low.units, high.units)
    in_range = (abs(low.units) * ulp <= largest) & (abs(high.units) * ulp <= largest)
    measurable = alike & in_range & (curve.bound <= MAX_SLACK * ulp)
    return Enclosure(measurable, curve, math.copysign(1.0, low.units), ulp, least, most)


@inline
def _room_below(params: Record, values: Enclosure) -> float:
    """The distance from the least magnitude down to the start of its binade, in ULP."""
    return float(values.least - 1 / params.epsilon)


@inline
def nearby_power_of_two(params: Record, values: Enclosure) -> float:
    """The power of two that the exact magnitudes lie just above, or 0 if there is none.

    Floats are closer below it, which matters only if a result is there.
    """
    below = _room_below(params, values)
    return float(choose((below >= 0) & (below < _NEARBY), values.ulp / params.epsilon, 0.0))


@inline
def is_below(result: float, power_of_two: float) -> bool:
    """Whether a float32 result lies below what `nearby_power_of_two` gave."""
    return bool(abs(result) < f32(power_of_two))


@inline
def polynomial_measurement(params: Record, values: Enclosure, none_below: bool) -> Measured:
    """What holds of a tile's gaps. With `none_below`, no result is below a nearby power of two."""
    below = choose(none_below, math.inf, _room_below(params, values))
    room = smaller(below, 2 / params.epsilon - values.most) - 1
    # In a directed mode, the first float below the power would have a miss of under a half too.
    done = values.measurable & (not (is_directed(params) & (below == 0)))
    margin = values.curve.bound * reciprocal(values.ulp) + _ROUNDING
    ulp = values.ulp
    return Measured(done, margin, ulp, values.least * ulp, values.most * ulp, room)


@inline
def outward_scale(values: Enclosure) -> float:
    """The factor that turns a value into ULP, and makes the tile's exact values positive."""
    return values.sign * reciprocal(values.ulp)


@inline
def exact_units(piece: Record, values: Enclosure, first: int) -> Quartic:
    """The tile's exact magnitudes in ULP: the anchor and the remainder as one polynomial."""
    curve = values.curve
    scale = outward_scale(values)
    x = single_value(first + curve.middle)
    dx = single_value(first | 1) - single_value(first & ~1)
    anchor, rest, _ = anchor_value(anchor_terms(piece), x)
    c0 = scale * (anchor + (rest + curve.c0))
    c1 = scale * (curve.c1 + dx * (piece.linear / piece.divisor + 2 * piece.quadratic * x))
    c2 = scale * (curve.c2 + dx * dx * piece.quadratic)
    return Quartic(c0, c1, c2, scale * curve.c3, scale * curve.c4, curve.middle, 0.0)


@inline
def polynomial_gap(result: int, scale: float, exact: Quartic, distance: float) -> float:
    """A result's gap, given its tile's `outward_scale`."""
    return single_value(result) * scale - consecutive.quartic_value(exact, distance)


@kernel
def _has_result_below(work: Record, power_of_two: float) -> bool:
    results = singles_at(work.results.low_at, 0)
    found = i32(0)
    for i in range(work.count):
        found = i32(found + is_below(results[i], power_of_two))
    return bool(found)


@inline
def _store_gaps(work: Record, exact: Quartic, scale: float, directed: bool, bias: float) -> None:
    results = words_at(work.results.low_at, 0)
    distance = consecutive.distances(work, exact)
    for i in range(work.count):
        _store_gap(work, i, polynomial_gap(results[i], scale, exact, distance[i]), directed, bias)


@kernel
def measure_polynomial(work: Record, piece: Record, first: int, count: int) -> Measured:
    """Measure a polynomial's tile, provided that it has one sign and one ULP, as nearly all do."""
    values = enclose(work.params, piece, first, count)
    power = nearby_power_of_two(work.params, values)
    none_below = values.measurable and power > 0 and not _has_result_below(work, power)
    tile = polynomial_measurement(work.params, values, none_below)
    if tile.done:
        exact = exact_units(piece, values, first)
        scale = outward_scale(values)
        # Each call has a loop of its own, so that the usual one has no branch.
        if is_directed(work.params):
            _store_gaps(work, exact, scale, True, _bias(work.params, values.sign))
        else:
            _store_gaps(work, exact, scale, False, 0.0)
    return tile


@inline
def trust_with_room(params: Record, room: float) -> Trust:
    """Trust for estimates at least `room` ULP inside a binade. A directed mode needs at least 1."""
    room = larger(room, f64(is_directed(params)))
    epsilon = params.epsilon
    smallest = 2 * params.smallest_normal
    return Trust(epsilon, smallest, params.top_binade, 1.5 / epsilon, 0.5 / epsilon - room, room)


@inline
def value_measurement(trust: Trust) -> Measured:
    """What holds of the gaps that `value_gap` trusts."""
    return Measured(True, MAX_SLACK + _ROUNDING, 0.0, trust.smallest, trust.largest, trust.room)


@inline
def value_gap(result: int, value: float, bound: float, trust: Trust) -> tuple[float, float]:
    """A result's gap from its estimate, and the ULP. The gap is huge if it is not trusted."""
    binade = binade_of(value)
    smallest = trust.smallest
    # A value that is too small or too large gets the smallest ULP, which puts it out of reach.
    ulp = choose(binade < trust.largest, larger(binade, smallest), smallest) * trust.epsilon
    scale = reciprocal(ulp)
    units = abs(value) * scale
    slack = bound * scale
    clearance = trust.reach - abs(units - trust.middle)
    trusted = smaller(MAX_SLACK, clearance) >= slack
    gap = single_value(result) * math.copysign(scale, value) - units
    return choose(trusted, gap, single_value(UNTRUSTED)), ulp


@kernel
def measure_values(work: Record, room: float) -> Measured:
    """Measure a tile against its anchors. Each is trusted only if it is good and has that room."""
    trust = trust_with_room(work.params, room)
    directed = is_directed(work.params)
    above, below = _bias(work.params, 1.0), _bias(work.params, -1.0)
    results = words_at(work.results.low_at, 0)
    for i in range(work.count):
        value = work.anchor[i]
        gap, work.ulp[i] = value_gap(results[i], value, work.bound[i], trust)
        _store_gap(work, i, gap, directed, choose(value < 0, below, above))
    return value_measurement(trust)
