"""Measures a tile of results quickly, and says how far the measurements can be trusted."""

import math
from typing import NamedTuple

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
from fpcheck.kernels.estimate.consecutive import (
    Quartic,
    distances,
    expand,
    quartic_spread,
    quartic_value,
)
from fpcheck.kernels.estimate.locate import (
    Truth,
    binade_of,
    is_directed,
    locate,
    read_format_params,
    reciprocal,
)
from fpcheck.kernels.estimate.pointwise import anchor_terms, anchor_value
from fpcheck.kernels.records import MAX_SLACK
from fpcheck.kernels.rules.classify import same_sign
from fpcheck.kernels.tally.outcomes import coarse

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


class Enclosure(NamedTuple):
    """Where the exact values of a polynomial's tile lie on the result format's grid."""

    measurable: bool  # They have one sign and one ULP, and the curve is close enough to them.
    curve: Quartic  # The remainder.
    sign: float
    ulp: float
    least: float  # The rounded magnitudes lie between these, in ULP.
    most: float


class Trust(NamedTuple):
    """Which estimates `value_gap` measures against: those well inside an ordinary binade."""

    epsilon: float
    smallest: float  # The ordinary binades begin here,
    largest: float  # and end here.
    middle: float  # In ULP, a binade runs from 1 / epsilon to 2 / epsilon.
    reach: float  # How far from the middle an estimate may be.
    room: float  # What that leaves at each end.


@kernel
def truth_at_input(params: Record, piece: Record, bits: int, remainder: float) -> Truth:
    anchor, rest, _ = anchor_value(anchor_terms(piece), single_value(bits))
    return locate(anchor, rest + remainder, 0.0, read_format_params(params))


@inline
def _bias(params: Record, value: float) -> float:
    """How far a right result lies above the middle of the values that round to it, in ULP."""
    bias: float = choose(
        value < 0, -0.5 * params.negative_direction, 0.5 * params.positive_direction
    )
    return bias


@inline
def enclose(params: Record, piece: Record, first: int, count: int) -> Enclosure:
    curve = expand(piece.curve, first, count)
    spread, x = quartic_spread(curve), single_value(first + curve.middle)
    # An anchor is monotonic, so these enclose every exact value in the tile.
    rising = (piece.linear + 2 * piece.quadratic * x) * x >= 0
    lowest, highest = (first, first + count - 1) if rising else (first + count - 1, first)
    low = truth_at_input(params, piece, lowest, curve.c0 - spread)
    high = truth_at_input(params, piece, highest, curve.c0 + spread)
    ulp, largest = low.ulp, params.largest
    least, most = smaller(abs(low.units), abs(high.units)), larger(abs(low.units), abs(high.units))
    uniform = (ulp == high.ulp) & same_sign(low.units, high.units)
    in_range = (abs(low.units) * ulp <= largest) & (abs(high.units) * ulp <= largest)
    measurable = uniform & in_range & (curve.bound <= MAX_SLACK * ulp)
    return Enclosure(measurable, curve, math.copysign(1.0, low.units), ulp, least, most)


@inline
def _room_below(params: Record, values: Enclosure) -> float:
    room: float = values.least - 1 / params.epsilon
    return room


@inline
def nearby_power_of_two(params: Record, values: Enclosure) -> float:
    """The power of two that the exact magnitudes lie just above, or 0 if there is none.

    Floats are closer below it, which matters only if a result is there.
    """
    below = _room_below(params, values)
    power: float = choose((below >= 0) & (below < 4), values.ulp / params.epsilon, 0.0)
    return power


@inline
def is_below(result: float, power_of_two: float) -> bool:
    """Whether a float32 result lies below what `nearby_power_of_two` gave."""
    below: bool = abs(result) < f32(power_of_two)
    return below


@inline
def polynomial_measurement(params: Record, values: Enclosure, none_below: bool) -> Measured:
    """What holds of a tile's gaps. With `none_below`, no result is below a nearby power of two."""
    below = choose(none_below, math.inf, _room_below(params, values))
    room = smaller(below, 2 / params.epsilon - values.most) - 1
    # In a directed mode, the first float below the power would have a miss of under a half too.
    done = values.measurable & (not (is_directed(params) & (below == 0)))
    margin, ulp = values.curve.bound * reciprocal(values.ulp) + _ROUNDING, values.ulp
    return Measured(done, margin, ulp, values.least * ulp, values.most * ulp, room)


@inline
def exact_units(piece: Record, values: Enclosure, first: int) -> Quartic:
    """The tile's exact values in ULP: the anchor and the remainder as one polynomial."""
    curve, scale = values.curve, reciprocal(values.ulp)
    x, dx = single_value(first + curve.middle), single_value(first | 1) - single_value(first & ~1)
    anchor, rest, _ = anchor_value(anchor_terms(piece), x)
    return Quartic(
        scale * (anchor + (rest + curve.c0)),
        scale * (curve.c1 + dx * (piece.linear / piece.divisor + 2 * piece.quadratic * x)),
        scale * (curve.c2 + dx * dx * piece.quadratic),
        scale * curve.c3,
        scale * curve.c4,
        curve.middle,
        0.0,
    )


@inline
def polynomial_gap(result: int, scale: float, exact: Quartic, distance: float) -> float:
    """A result less its exact value, in ULP. `scale` is the reciprocal of the ULP."""
    return single_value(result) * scale - quartic_value(exact, distance)


@kernel
def _has_result_below(work: Record, power_of_two: float) -> bool:
    results, found = singles_at(work.results.low_at, 0), i32(0)
    for i in range(work.count):
        found = i32(found + is_below(results[i], power_of_two))
    return bool(found)


@inline
def _store_gaps(work: Record, exact: Quartic, scale: float, directed: bool, bias: float) -> None:
    results, distance = words_at(work.results.low_at, 0), distances(work, exact)
    for i in range(work.count):
        gap = polynomial_gap(results[i], scale, exact, distance[i])
        work.error[i], work.coarse_error[i] = abs(gap), coarse(abs(gap))
        if directed:
            work.coarse_miss[i] = coarse(abs(gap - bias))


@kernel
def measure_polynomial(work: Record, piece: Record, first: int, count: int) -> Measured:
    """Done only for a tile that has one sign and one ULP throughout, as nearly all have."""
    values = enclose(work.params, piece, first, count)
    power = nearby_power_of_two(work.params, values)
    none_below = values.measurable and power > 0 and not _has_result_below(work, power)
    tile = polynomial_measurement(work.params, values, none_below)
    if tile.done:
        exact, scale = exact_units(piece, values, first), reciprocal(values.ulp)
        # Each call has a loop of its own, so that the usual one has no branch.
        if is_directed(work.params):
            _store_gaps(work, exact, scale, True, _bias(work.params, values.sign))
        else:
            _store_gaps(work, exact, scale, False, 0.0)
    return tile


@inline
def trust_with_room(params: Record, room: float) -> Trust:
    epsilon, room = params.epsilon, larger(room, f64(is_directed(params)))
    smallest = 2 * params.smallest_normal
    return Trust(epsilon, smallest, params.top_binade, 1.5 / epsilon, 0.5 / epsilon - room, room)


@inline
def value_measurement(trust: Trust) -> Measured:
    """What holds of the gaps that `value_gap` trusts."""
    return Measured(True, MAX_SLACK + _ROUNDING, 0.0, trust.smallest, trust.largest, trust.room)


@inline
def value_gap(result: int, value: float, bound: float, trust: Trust) -> tuple[float, float]:
    """A result less its estimate, in ULP, and the ULP. The gap is huge if it is not trusted."""
    binade, smallest = binade_of(value), trust.smallest
    # A value that is too small or too large is then far from the middle.
    ulp = choose(binade < trust.largest, larger(binade, smallest), smallest) * trust.epsilon
    scale = reciprocal(ulp)
    units, slack = value * scale, bound * scale
    clearance = trust.reach - abs(abs(units) - trust.middle)
    trusted = smaller(MAX_SLACK, clearance) >= slack
    return choose(trusted, single_value(result) * scale - units, single_value(UNTRUSTED)), ulp


@kernel
def measure_values(work: Record, room: float) -> Measured:
    """Against any anchors. Each is trusted only if it is good and has that much room."""
    trust, directed = trust_with_room(work.params, room), is_directed(work.params)
    above, below = _bias(work.params, 1.0), _bias(work.params, -1.0)
    results = words_at(work.results.low_at, 0)
    for i in range(work.count):
        value = work.anchor[i]
        gap, work.ulp[i] = value_gap(results[i], value, work.bound[i], trust)
        work.error[i], work.coarse_error[i] = abs(gap), coarse(abs(gap))
        if directed:
            work.coarse_miss[i] = coarse(abs(gap - choose(value < 0, below, above)))
    return value_measurement(trust)
