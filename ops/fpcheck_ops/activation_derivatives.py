"""The derivatives of the activations, each written so that it does not cancel.

At a kink at zero, an expression gives what JAX does, whose subnormal inputs are flushed to there.
"""

from math import inf
from typing import Any

import mpmath as mp

from fpcheck import Op, parametric
from fpcheck_ops import activations, rectifiers
from fpcheck_ops.activations import (
    SELU_DEPTH,
    SELU_SCALE,
    gelu_tanh_logit,
    log1p_exp,
    scaled,
    sigmoid,
)
from fpcheck_ops.common import EVERYWHERE, RISING, rise_between
from fpcheck_ops.derivative import EVEN_PEAK, at_zero, derivative
from fpcheck_ops.gaussian import erfcx
from fpcheck_ops.rectifiers import STEP, in_sixths

_BELOW_ZERO = [(-inf, -(2.0**-149))]


def _gelu_grad(x: Any) -> Any:
    """ndtr(x) + x npdf(x)."""
    if x > 0:
        return 1 - _gelu_grad(-x)
    return mp.npdf(x) * (x + mp.sqrt(mp.pi / 2) * erfcx(-x / mp.sqrt(2)))


def _gelu_tanh_slope(x: Any) -> Any:
    logit = gelu_tanh_logit(x)
    return sigmoid(logit) * (1 + gelu_tanh_logit(x, cubic_weight=3) * sigmoid(-logit))


def _mish_slope(x: Any) -> Any:
    softplus = log1p_exp(x)
    return mp.tanh(softplus) + x * sigmoid(x) * mp.sech(softplus) ** 2


def _softplus_grad(beta: float = 1.0) -> Op:
    direction: dict[str, Any] = RISING if beta > 0 else {"falling": EVERYWHERE}
    function = activations.softplus(beta)
    return derivative(function, lambda x: sigmoid(beta * x), bounds=(0, 1), **direction)


def _elu_grad(alpha: float = 1.0) -> Op:
    direction: dict[str, Any] = {"rising" if alpha >= 0 else "falling": _BELOW_ZERO}
    return derivative(
        activations.elu(alpha),
        lambda x: 1 if x > 0 else alpha * mp.exp(x),
        kinks=() if alpha == 1 else (0,),
        bounds=(min(alpha, 0), max(alpha, 1)),
        **direction,
    )


def _celu_grad(alpha: float = 1.0) -> Op:
    direction: dict[str, Any] = RISING if alpha > 0 else {"falling": EVERYWHERE}
    return derivative(
        activations.celu(alpha),
        lambda x: 1 if x > 0 else mp.exp(x / alpha),
        bounds=(0, 1) if alpha > 0 else (1, inf),
        **direction,
    )


def _leaky_relu_grad(negative_slope: float = 0.01) -> Op:
    return derivative(
        rectifiers.leaky_relu(negative_slope),
        lambda x: negative_slope if x < 0 else 1,
        kinks=() if negative_slope == 1 else (0,),
        bounds=(min(negative_slope, 1), max(negative_slope, 1)),
    )


OPS = [
    derivative("sigmoid", lambda x: sigmoid(x) * sigmoid(-x), bounds=(0, 0.25), **EVEN_PEAK),
    derivative(
        "logit",
        lambda x: 1 / (x * (1 - x)),
        domain=(0, 1),
        poles=at_zero(inf, inf) | {1: inf},
        falling=[(0, 0.5)],
        rising=[(0.5, 1)],
        bounds=(4, inf),
    ),
    derivative("log_sigmoid", lambda x: sigmoid(-x), falling=EVERYWHERE, bounds=(0, 1)),
    parametric(_softplus_grad),
    derivative("mish", _mish_slope),
    parametric(_elu_grad),
    parametric(_celu_grad),
    derivative(
        "selu",
        lambda x: scaled(SELU_SCALE) if x > 0 else scaled(SELU_DEPTH, mp.exp(x)),
        kinks=(0,),
        rising=_BELOW_ZERO,
    ),
    # These two are specified everywhere, with their limits at the infinities.
    Op("gelu_grad", _gelu_grad, special=STEP, derivative_of="gelu", **rise_between(1.4142135)),
    Op(
        "silu_grad",
        lambda x: sigmoid(x) * (1 + x * sigmoid(-x)),
        special=STEP,
        derivative_of="silu",
        **rise_between(2.3993572),
    ),
    derivative("gelu_tanh", _gelu_tanh_slope),
    derivative("relu", lambda x: 1 if x > 0 else 0, kinks=(0,), correctly_rounded=True, **RISING),
    parametric(_leaky_relu_grad),
    derivative(
        "hardsigmoid", lambda x: mp.mpf(1) / 6 if abs(x) < 3 else 0, kinks=(-3, 3), **EVEN_PEAK
    ),
    derivative(
        "hardswish",
        lambda x: 0 if x <= -3 else 1 if x >= 3 else (2 * x + 3) / 6,
        kinks=(-3, 3),
        estimates=in_sixths(lambda x: (1.0, 2 * x + 3)),
        rational=True,
        bounds=(-0.5, 1.5),
    ),
    derivative("softsign", lambda x: 1 / (1 + abs(x)) ** 2, bounds=(0, 1), **EVEN_PEAK),
]
