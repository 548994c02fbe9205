"""When flushing subnormals to zero explains a result, and when a rule allows that.

A target flushes an input if it takes a subnormal argument for zero. It flushes a result if it
gives zero where the exact value is subnormal.
"""

import math
from typing import NamedTuple

from fpcheck.kernels.compiler import Record, inline, kernel
from fpcheck.kernels.estimate.locate import Truth
from fpcheck.kernels.memory import address_of, local_copy
from fpcheck.kernels.records import FLUSH, ZERO_SIGN
from fpcheck.kernels.rules.compare import matches
from fpcheck.kernels.scalars import choose, f32, same_sign


class InputFlush(NamedTuple):
    """What flushing an input would do."""

    possible: bool  # Whether an argument is subnormal.
    result: float  # The right result with zeros in the place of subnormal arguments.


@inline
def is_zero_or_subnormal(x: float, params: Record) -> bool:
    return bool(abs(x) < params.smallest_normal_input)


@inline
def is_subnormal(x: float, params: Record) -> bool:
    return is_zero_or_subnormal(x, params) & (x != 0)


@inline
def flushed_argument(x: float, params: Record) -> float:
    """An argument as a flushing target takes it: a subnormal becomes the zero of its sign."""
    return float(x * choose(is_subnormal(x, params), 0.0, 1.0))


@kernel
def point_at_flushed_arguments(work: Record, call: Record) -> None:
    """Make a formula's call take the tile's arguments as a flushing target does."""
    params = local_copy(work.params)
    for i in range(work.count):
        work.flushed_x[i] = flushed_argument(work.x[i], params)
        work.flushed_y[i] = flushed_argument(work.y[i], params)
        work.flushed_z[i] = flushed_argument(work.z[i], params)
        work.flushed_w[i] = flushed_argument(work.w[i], params)
    call.x_at, call.y_at = address_of(work.flushed_x), address_of(work.flushed_y)
    call.z_at, call.w_at = address_of(work.flushed_z), address_of(work.flushed_w)


@inline
def is_possible_for_pair(x: float, y: float, params: Record) -> bool:
    return is_subnormal(x, params) | is_subnormal(y, params)


@inline
def of_input(x: float, params: Record) -> InputFlush:
    """What flushing x would do, for an op of one argument."""
    at_zero = choose(x < 0, params.at_negative_zero, params.at_positive_zero)
    return InputFlush(is_subnormal(x, params), at_zero)


@inline
def of_input_or_pair(x: float, of_pair: InputFlush, params: Record) -> InputFlush:
    """What flushing would do for any op. A pair's takes an estimate, so the caller supplies it."""
    of_x = of_input(x, params)
    possible = choose(params.paired, of_pair.possible, of_x.possible)
    return InputFlush(possible, choose(params.paired, of_pair.result, of_x.result))


@inline
def is_flushed_input(got: float, flush: InputFlush) -> bool:
    """Whether a result is what flushing the input gives, apart from the sign of a zero."""
    return flush.possible & matches(got, flush.result, False)


@inline
def is_flushed_result(got: float, truth: Truth, params: Record) -> bool:
    """Whether a result is zero where the exact value, before any rounding, is subnormal."""
    nearest = abs(truth.units * truth.ulp)
    rounded_outward = math.copysign(1.0, truth.units) * (truth.offset + truth.tail) < 0
    subnormal = (nearest < params.flush_limit) | ((nearest == params.flush_limit) & rounded_outward)
    return bool((got == 0) & subnormal)


@inline
def fault(got: float, truth: Truth, flush: InputFlush, rule: Record, params: Record) -> int:
    """The fault of a result that only flushing explains, or 0 if the rule allows it."""
    signed_zeros = rule.signed_zeros != 0
    allowed_input = is_flushed_input(got, flush) & (rule.flush_inputs != 0)
    allowed_result = is_flushed_result(got, truth, params) & (rule.flush_results != 0)
    input_kept_sign = matches(got, flush.result, signed_zeros)
    result_kept_sign = same_sign(got, truth.units * truth.ulp) | (not signed_zeros)
    kept_sign = (allowed_input & input_kept_sign) | (allowed_result & result_kept_sign)
    found: int = choose(allowed_input | allowed_result, choose(kept_sign, 0, ZERO_SIGN), FLUSH)
    return found


# The shortcuts ask the rest about a whole tile. These may answer True where the classifier would
# find no flush, which only sends a result to the classifier.


@inline
def may_flush_results(least: float, params: Record) -> bool:
    """Whether a tile whose rounded magnitudes are at least `least` may have subnormal values."""
    return bool(least <= params.smallest_normal)


@inline
def of_tile(first_x: float, least: float, params: Record) -> InputFlush:
    """Whether either flush can affect a tile, and the float32 besides 0 that it may then give."""
    flush = of_input(first_x, params)
    possible = flush.possible | may_flush_results(least, params)
    return InputFlush(possible, f32(choose(flush.possible, flush.result, 0.0)))


@inline
def may_explain(result: float, tile_result: float) -> bool:
    """Whether flushing may have given a float32 result. `tile_result` comes from `of_tile`."""
    return bool((result == f32(0)) | (result == tile_result))
