"""Neural-network activations that are built on exp or erf, each written so as not to cancel.

No standard gives their zeros a sign, so that is left open.
"""

from fractions import Fraction
from math import inf, nan
from typing import Any

import mpmath as mp

from fpcheck import Formula, Op, parametric
from fpcheck import double_double as dd
from fpcheck_ops.common import NAN_AT_INFINITIES, RISING, require_finite, valley
from fpcheck_ops.elementary import ROUNDOFF
from fpcheck_ops.gaussian import ndtr
from fpcheck_ops.rectifiers import RAMP, STEP, rectifier_directions, times

# selu's constants, with the digits that torch and JAX give them.
SELU_SCALE = Fraction("1.0507009873554804934193349852946")
SELU_DEPTH = SELU_SCALE * Fraction("1.6732632423543772848170429916717")


def sigmoid(x: Any) -> Any:
    return 1 / (1 + mp.exp(-x))


def log1p_exp(x: Any) -> Any:
    return max(x, 0) + mp.log1p(mp.exp(-abs(x)))


def _logit(x: Any) -> Any:
    if not 0 < x < 1:
        return nan
    return 2 * mp.atanh(2 * x - 1) if x > 0.25 else mp.log(x / (1 - x))


def gelu_tanh_logit(x: Any, cubic_weight: int = 1) -> Any:
    """2u, where gelu_tanh is x (1 + tanh u) / 2, or x sigmoid(2u). A weight of 3 gives 2u' x."""
    return 2 * mp.sqrt(2 / mp.pi) * (x + cubic_weight * mp.mpf("0.044715") * x**3)


def scaled(factor: Fraction, x: Any = 1) -> Any:
    return mp.mpf(factor.numerator) * x / factor.denominator


def softplus(beta: float = 1.0) -> Op:
    require_finite("softplus", "beta", beta, nonzero=True)
    return Op(
        "softplus",
        lambda x: log1p_exp(beta * x) / beta,
        special=RAMP if beta > 0 else {"inf": 0, "-inf": -inf},
        bounds=(0, inf) if beta > 0 else (-inf, 0),
        **RISING,
    )


def elu(alpha: float = 1.0) -> Op:
    require_finite("elu", "alpha", alpha)
    times_alpha = times(alpha)

    def near_zero(x: float) -> tuple[float, float]:
        """alpha expm1(x) to its cubic term, which leaves out under 2^-63 of the quadratic one."""
        high, low = times_alpha(x)
        tail = high * x * (0.5 + x * (1 / 6))
        return dd.rounded_to_odd(high, low + tail, 6 * ROUNDOFF * (abs(low) + abs(tail)))

    # With an alpha such as 1.673, many products lie too near a tie for a table to tell their side.
    is_long = abs(Fraction(alpha).numerator) >= 2**12
    return Op(
        "elu",
        lambda x: x if x > 0 else alpha * mp.expm1(x),
        special={"inf": inf, "-inf": -alpha or 0},
        estimates=[Formula(-(2.0**-30), -(2.0**-149), near_zero)] if is_long else (),
        bounds=(min(-alpha, 0), inf),
        **rectifier_directions(alpha),
    )


def celu(alpha: float = 1.0) -> Op:
    require_finite("celu", "alpha", alpha, nonzero=True)
    lowest = -alpha if alpha > 0 else -inf
    return Op(
        "celu",
        lambda x: x if x > 0 else alpha * mp.expm1(x / alpha),
        special={"inf": inf, "-inf": lowest},
        bounds=(lowest, inf),
        **RISING,
    )


OPS = [
    Op("sigmoid", sigmoid, special=STEP, aliases=["expit", "logistic"], bounds=(0, 1), **RISING),
    Op(
        "logit",
        _logit,
        special=NAN_AT_INFINITIES | {"+0": -inf, "-0": -inf, 1: inf},
        rising=[(0, 1)],
    ),
    Op(
        "log_sigmoid",
        lambda x: -log1p_exp(-x),
        special={"inf": 0, "-inf": -inf},
        aliases=["log_expit", "logsigmoid"],
        bounds=(-inf, 0),
        **RISING,
    ),
    parametric(softplus),
    Op("silu", lambda x: x * sigmoid(x), special=RAMP, aliases=["swish"], **valley(-1.2784645)),
    Op("mish", lambda x: x * mp.tanh(log1p_exp(x)), special=RAMP, **valley(-1.1924312)),
    parametric(elu),
    parametric(celu),
    Op(
        "selu",
        lambda x: scaled(SELU_SCALE, x) if x > 0 else scaled(SELU_DEPTH, mp.expm1(x)),
        special={"inf": inf, "-inf": lambda: -scaled(SELU_DEPTH)},
        bounds=(-float(SELU_DEPTH), inf),
        **RISING,
    ),
    Op("gelu", lambda x: x * ndtr(x), special=RAMP, **valley(-0.7517915)),
    Op("gelu_tanh", lambda x: x * sigmoid(gelu_tanh_logit(x)), special=RAMP, **valley(-0.7524614)),
]
