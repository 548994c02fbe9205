"""Neural-network activations, each written so that it does not cancel.

No standard gives their zeros a sign, so that is left open.
"""

from math import inf, nan
from typing import Any

import mpmath as mp

from fpcheck import Op
from fpcheck_ops.common import NAN_AT_INFINITIES, RISING, rise_between, valley
from fpcheck_ops.gaussian import erfcx, ndtr


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + mp.exp(-x))


def _softplus(x: Any) -> Any:
    return max(x, 0) + mp.log1p(mp.exp(-abs(x)))


def _logit(x: Any) -> Any:
    if not 0 < x < 1:
        return nan
    return 2 * mp.atanh(2 * x - 1) if x > 0.25 else mp.log(x / (1 - x))


def _gelu_tanh(x: Any) -> Any:
    # (1 + tanh u) / 2 is sigmoid(2u).
    return x * _sigmoid(2 * mp.sqrt(2 / mp.pi) * (x + mp.mpf("0.044715") * x**3))


def _gelu_grad(x: Any) -> Any:
    """ndtr(x) + x npdf(x)."""
    if x > 0:
        return 1 - _gelu_grad(-x)
    return mp.npdf(x) * (x + mp.sqrt(mp.pi / 2) * erfcx(-x / mp.sqrt(2)))


_RAMP = {"inf": inf, "-inf": 0}
_STEP = {"inf": 1, "-inf": 0}

OPS = [
    Op("sigmoid", _sigmoid, special=_STEP, aliases=["expit", "logistic"], bounds=(0, 1), **RISING),
    Op(
        "logit",
        _logit,
        special=NAN_AT_INFINITIES | {"+0": -inf, "-0": -inf, 1: inf},
        rising=[(0, 1)],
    ),
    Op(
        "log_sigmoid",
        lambda x: -_softplus(-x),
        special={"inf": 0, "-inf": -inf},
        aliases=["log_expit", "logsigmoid"],
        bounds=(-inf, 0),
        **RISING,
    ),
    Op("softplus", _softplus, special=_RAMP, bounds=(0, inf), **RISING),
    Op("silu", lambda x: x * _sigmoid(x), special=_RAMP, aliases=["swish"], **valley(-1.2784645)),
    Op("mish", lambda x: x * mp.tanh(_softplus(x)), special=_RAMP, **valley(-1.1924312)),
    Op(
        "elu",
        lambda x: x if x > 0 else mp.expm1(x),
        special={"inf": inf, "-inf": -1},
        bounds=(-1, inf),
        **RISING,
    ),
    Op("gelu", lambda x: x * ndtr(x), special=_RAMP, **valley(-0.7517915)),
    Op("gelu_tanh", _gelu_tanh, special=_RAMP, **valley(-0.7524614)),
    Op(
        "relu",
        lambda x: max(x, 0),
        special=_RAMP,
        correctly_rounded=True,
        bounds=(0, inf),
        **RISING,
    ),
    Op("gelu_grad", _gelu_grad, special=_STEP, derivative_of="gelu", **rise_between(1.4142135)),
    Op(
        "silu_grad",
        lambda x: _sigmoid(x) * (1 + x * _sigmoid(-x)),
        special=_STEP,
        derivative_of="silu",
        **rise_between(2.3993572),
    ),
]
