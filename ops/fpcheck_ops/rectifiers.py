"""Neural-network activations that are rational between their kinks.

Many of their values are floats or ties, which only an exact formula can decide. No standard gives
their zeros a sign, so that is left open.
"""

from collections.abc import Callable
from math import copysign, inf
from typing import Any

from fpcheck import Formula, Op, parametric
from fpcheck import double_double as dd
from fpcheck_ops.arithmetic64 import product
from fpcheck_ops.common import NEGATIVE, ODD_RISING, POSITIVE, RISING, Estimate64, require_finite
from fpcheck_ops.constants64 import DoubleDouble
from fpcheck_ops.elementary import ROUNDOFF

RAMP = {"inf": inf, "-inf": 0}
STEP = {"inf": 1, "-inf": 0}
# From this magnitude up, x + 3 is exact in float64. Below it, the hard activations are nearer to
# 1/2 or to x / 2 than any tie is, and a table holds them as a remainder from that.
_LEAST_SUMMAND = 2.0**-26


def times(factor: float) -> Callable[[float], DoubleDouble]:
    """A function that multiplies a float32 by a factor: exactly, or else far out of range."""
    clamped = copysign(min(max(abs(factor), 2.0**-400), 2.0**400), factor) if factor else 0.0
    return lambda x: dd.two_product(clamped, x)


def rectifier_directions(slope: float) -> dict[str, Any]:
    """The ranges of an op that rises above zero, and below it has a slope of this sign."""
    return RISING if slope >= 0 else {"falling": NEGATIVE, "rising": POSITIVE}


def in_sixths(factors: Callable[[float], tuple[float, float]]) -> list[Formula]:
    """The estimates between -3 and 3 of an op that is a sixth of the product of two factors."""

    def evaluate(x: float) -> tuple[float, float]:
        first, second = factors(x)
        high, low = dd.two_product(first, second)
        sixth = high / 6
        rest = (dd.fma(-sixth, 6.0, high) + low) / 6  # The residual is exact, so this has 2 units.
        return dd.rounded_to_odd(sixth, rest, 3 * ROUNDOFF * abs(rest))

    inside = 3 - 2.0**-22  # The last float32 before the kink.
    return [Formula(-inside, -_LEAST_SUMMAND, evaluate), Formula(_LEAST_SUMMAND, inside, evaluate)]


def leaky_relu(negative_slope: float = 0.01) -> Op:
    require_finite("leaky_relu", "negative_slope", negative_slope)
    slope = float(negative_slope)
    numerator, denominator = slope.as_integer_ratio()
    times_slope = times(slope)

    def below_zero(x: float) -> tuple[float, float]:
        high, low = times_slope(x)
        return dd.rounded_to_odd(high, low, 0.0)

    def formula64(x: float) -> Estimate64:
        return product(max(x, -1.0) if slope == 0 and x < 0 else x, slope if x < 0 else 1.0)

    return Op(
        "leaky_relu",
        lambda x: x if x > 0 else x * numerator / denominator,
        special={"inf": inf, "-inf": -inf * slope if slope else 0},
        estimates=[Formula(-inf, -(2.0**-149), below_zero)],
        formula64=formula64,
        rational=True,
        bounds=(0, inf) if slope <= 0 else None,
        **rectifier_directions(slope),
    )


OPS = [
    Op(
        "relu",
        lambda x: max(x, 0),
        special=RAMP,
        correctly_rounded=True,
        bounds=(0, inf),
        **RISING,
    ),
    parametric(leaky_relu),
    Op(
        "hardsigmoid",
        lambda x: 0 if x <= -3 else 1 if x >= 3 else (x + 3) / 6,
        special=STEP,
        estimates=in_sixths(lambda x: (1.0, x + 3)),
        rational=True,
        aliases=["hard_sigmoid"],
        bounds=(0, 1),
        **RISING,
    ),
    Op(
        "hardswish",
        lambda x: 0 if x <= -3 else x if x >= 3 else x * (x + 3) / 6,
        special=RAMP,
        estimates=in_sixths(lambda x: (x, x + 3)),
        rational=True,
        aliases=["hard_swish", "hard_silu"],
        falling=[(-inf, -1.5)],
        rising=[(-1.5, inf)],
        bounds=(-0.375, inf),
    ),
    Op(
        "softsign",
        lambda x: x / (1 + abs(x)),
        special={"inf": 1, "-inf": -1},
        rational=True,
        aliases=["soft_sign"],
        bounds=(-1, 1),
        **ODD_RISING,
    ),
]
