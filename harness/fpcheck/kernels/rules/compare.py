"""When two floats are the same result, and how many steps apart they are."""

from fpcheck.kernels.compiler import Record, inline
from fpcheck.kernels.scalars import bits_of_double, choose, double_of_bits, same_sign, smaller

_MAX_STEPS = 1 << 50
_BITS_OF_2_52 = 0x433 << 52


@inline
def matches(got: float, expected: float, signed_zeros: bool) -> bool:
    """Whether a result is the expected one. All NaNs match, and zeros do unless they are signed."""
    equal = (got == expected) & (same_sign(got, expected) | (not signed_zeros))
    return equal | ((got != got) & (expected != expected))


@inline
def _ordinal(value: float, params: Record) -> int:
    """The steps from zero to the value's magnitude, times 2^(53 - precision)."""
    magnitude = smaller(abs(value), 2 * params.half_limit)
    subnormal = magnitude < params.smallest_normal
    # Adding the smallest normal lifts a subnormal, exactly, to where patterns are evenly spaced.
    lifted = magnitude + choose(subnormal, params.smallest_normal, 0.0)
    above = bits_of_double(lifted) - bits_of_double(params.smallest_normal)
    place: int = above + choose(subnormal, 0, 1 << 52)
    return place


@inline
def steps_between(a: float, b: float, params: Record) -> float:
    """The number of steps from one of the result format's floats to another, capped at 2^50."""
    here, there = _ordinal(a, params), _ordinal(b, params)
    apart = choose(same_sign(a, b), abs(here - there), here + there)
    steps = smaller((apart >> (53 - params.precision)), _MAX_STEPS)
    steps = choose(apart < 0, _MAX_STEPS, steps)  # A negative count has wrapped around.
    # This makes a float of the count without a 64-bit conversion, which AVX2 lacks.
    return double_of_bits(steps | _BITS_OF_2_52) - 2.0**52
