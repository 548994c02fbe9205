"""Fast passes over runs of float32 results.

A pass may clear an input that is surely within its tolerance. It finds no fault: whatever it
cannot clear goes to `classify`.
"""

import math

from fpcheck.kernels.classify import same_sign
from fpcheck.kernels.compiler import (
    Record,
    bits_of_double,
    bits_of_single,
    choose,
    double_of_bits,
    doubles_at,
    f32,
    i32,
    i64,
    inline,
    kernel,
    larger,
    region_at,
    single_value,
    smaller,
    totals_at,
    u32,
    words_at,
)
from fpcheck.kernels.estimate import anchor_value, curve_value
from fpcheck.kernels.locate import EXPONENT_MASK, Truth, locate, read_grid, reciprocal
from fpcheck.kernels.records import MAX_SLACK, RESOLUTION
from fpcheck.kernels.run_estimate import Quartic, expand, quartic_spread, quartic_value
from fpcheck.kernels.tally import (
    COARSE_HALF,
    coarse,
    next_above,
    tally_errors,
    tally_misrounded,
)

# Covers an estimate's slack, the measurement's own rounding (2^-27) and the coarse form's (2^-25).
_MARGIN = 1.0625 * MAX_SLACK
_MAX_CLEARED_ERROR = 2.0**20
_SIGN = 1 << 31
_INFINITY = 0x7F800000


@kernel
def _truth_at(work: Record, piece: Record, bits: int, remainder: float) -> Truth:
    anchor = anchor_value(piece.constant, piece.linear, piece.quadratic, single_value(bits))
    return locate(anchor, remainder, 0.0, read_grid(work.grid))


@kernel
def clear_trivial_run(work: Record, piece: Record, rule: Record, first: int, count: int) -> bool:
    """Clear a run whose exact values are floats, or as good as, by comparing bit patterns.

    The patterns must be the same throughout or rise with the inputs', as for f(x) = 1 or x / 2.
    """
    remainder = curve_value(piece.curve, first)
    low = _truth_at(work, piece, first, remainder)
    high = _truth_at(work, piece, first + count - 1, remainder)
    start = u32(bits_of_single(f32(low.expected)))
    rise = i64(u32(bits_of_single(f32(high.expected)))) - i64(start)
    # An error this small is reported as 0.
    off = larger(abs(low.offset) + abs(low.tail), abs(high.offset) + abs(high.tail))
    if (abs(low.units) < math.inf) & (off >= 0.25 / RESOLUTION):
        return False
    if (piece.linear != 0) & ((rise != count - 1) | (low.ulp != high.ulp)):
        return False

    results = words_at(work.low_results_at, 0)
    wrong = u32(0)
    if low.expected != low.expected:
        least = u32(_SIGN)
        for i in range(count):
            least = smaller(least, u32(results[i] & u32(_SIGN - 1)))
        wrong = u32(least <= _INFINITY)
    else:
        stride, expected = u32(piece.linear != 0), start
        for i in range(count):
            wrong = u32(wrong | (results[i] ^ expected))
            expected = u32(expected + stride)
        if (high.expected == 0) & (not rule.signed_zeros):
            wrong = u32(wrong & u32(_SIGN - 1))
    if wrong:
        return False
    region_at(work.region_at, 0).checked += count
    totals_at(work.totals_at, 0).histogram[0] += count
    return True


@kernel
def measure_polynomial(work: Record, piece: Record, first: int, count: int) -> float:
    """Fill in the errors of a tile that has one ULP throughout, and return it; else return 0."""
    curve = expand(piece.curve, first, count)
    spread = quartic_spread(curve)
    # An anchor is monotonic, so these enclose every exact value in the tile.
    rising = (piece.linear + piece.quadratic * single_value(first)) * single_value(first) >= 0
    lowest, highest = (first, first + count - 1) if rising else (first + count - 1, first)
    low = _truth_at(work, piece, lowest, curve.c0 - spread)
    high = _truth_at(work, piece, highest, curve.c0 + spread)
    ulp = low.ulp
    uniform = (ulp == high.ulp) & same_sign(low.units, high.units)
    if not (uniform & (abs(low.units + high.units) < math.inf) & (curve.bound <= MAX_SLACK * ulp)):
        return 0.0

    results = words_at(work.low_results_at, 0)
    if smaller(abs(low.units), abs(high.units)) == 0:
        # An error cannot tell the two zeros apart.
        sign, flipped = u32(bits_of_single(f32(low.units))), u32(0)
        for i in range(count):
            flipped = u32(flipped | (results[i] ^ sign))
        if flipped & _SIGN:
            return 0.0

    scale = reciprocal(ulp)
    x = single_value(first + curve.middle)
    dx = single_value(first | 1) - single_value(first & ~1)
    exact = Quartic(
        scale * (curve.c0 + anchor_value(piece.constant, piece.linear, piece.quadratic, x)),
        scale * (curve.c1 + dx * (piece.linear + 2 * piece.quadratic * x)),
        scale * (curve.c2 + dx * dx * piece.quadratic),
        scale * curve.c3,
        scale * curve.c4,
        curve.middle,
        0.0,
    )
    for i in range(count):
        error = abs(single_value(results[i]) * scale - quartic_value(exact, i))
        work.error[i] = error
        work.coarse_error[i] = coarse(error)
    return ulp


@kernel
def measure_values(work: Record, values_at: int, bounds_at: int, count: int) -> None:
    """Fill in the errors against any estimates. Where one cannot be trusted, the error is NaN."""
    values, bounds = doubles_at(values_at, 0), doubles_at(bounds_at, 0)
    results = words_at(work.low_results_at, 0)
    epsilon, smallest, largest = work.grid.epsilon, work.grid.smallest_normal, work.grid.largest
    for i in range(count):
        value, bound = values[i], bounds[i]
        least, most = abs(value) - bound, abs(value) + bound
        ulp = double_of_bits(bits_of_double(least) & EXPONENT_MASK) * epsilon
        one_binade = (bits_of_double(least) ^ bits_of_double(most)) >> 52 == 0
        trusted = one_binade & (bound <= MAX_SLACK * ulp) & (least >= smallest) & (most <= largest)
        error = choose(trusted, abs(single_value(results[i]) - value) * reciprocal(ulp), math.nan)
        work.ulp[i], work.error[i] = ulp, error
        work.coarse_error[i] = coarse(error)


@kernel
def _passing_error(work: Record, rule: Record, first: int, ulp: float) -> float:
    """An error that the rule allows throughout the tile. `ulp` is 0 if it varies."""
    size = abs(single_value(first))
    # Below a power of two a step is half an ULP, so an error of e may be up to 2e steps.
    allowed = (math.floor(smaller(rule.steps + rule.steps_growth * size, 2.0**30)) + 1) / 2
    allowed = larger(allowed, rule.ulp + rule.ulp_growth * size)
    mixed = choose(ulp > 0, rule.atol / ulp, 0.0)
    if ulp != work.grid.smallest_normal * work.grid.epsilon:
        mixed += rule.rtol / work.grid.epsilon
    passing: float = smaller(larger(allowed, mixed), _MAX_CLEARED_ERROR)
    return passing * (1 - 2.0**-22) - _MARGIN


@inline
def set_aside(work: Record, i: int) -> None:
    """Keep an input of a run for a better estimate."""
    words_at(work.leftover_inputs_at, work.leftover_count)[0] = u32(work.base + i)
    words_at(work.leftover_results_at, work.leftover_count)[0] = words_at(work.low_results_at, i)[0]
    work.leftover_count += 1
    work.error[i], work.coarse_error[i] = 0.0, 0


@kernel
def _survey(work: Record, passing: int) -> tuple[int, int, int, int]:
    """The largest passing error, and how many may be over a half, surely are, and do not pass."""
    under, over, edge = i32(coarse(0.5 - _MARGIN)), i32(coarse(0.5 + _MARGIN)), i32(passing)
    top = maybe = surely = beyond = i32(0)
    for i in range(work.count):
        error = work.coarse_error[i]
        top = larger(top, choose(error > edge, i32(0), error))
        maybe = i32(maybe + (error > under))
        surely = i32(surely + (error > over))
        beyond = i32(beyond + (error > edge))
    return top, maybe, surely, beyond


@kernel
def clear_measured_tile(work: Record, rule: Record, first: int, ulp: float) -> bool:
    """Tally a measured tile if all but a few inputs surely pass. Those few are set aside."""
    count = work.count
    passing = coarse(larger(_passing_error(work, rule, first, ulp), 0.5 + _MARGIN))
    top, maybe, surely, beyond = _survey(work, passing)
    doubtful = maybe - surely + beyond
    if doubtful > 2 + (count >> 5):
        return False

    i = -1
    for _ in range(beyond):
        i = next_above(work.coarse_error, i + 1, count, passing)
        set_aside(work, i)
    if maybe > surely:
        for i in range(count):
            if coarse(0.5 - _MARGIN) < work.coarse_error[i] <= coarse(0.5 + _MARGIN):
                set_aside(work, i)
        top = _survey(work, passing)[0]

    region_at(work.region_at, 0).checked += count - doubtful
    tally_errors(work, count - doubtful, surely - beyond, top, ulp)
    tally_misrounded(work, surely - beyond, work.coarse_error, COARSE_HALF)
    return True
