"""Hyperbolic functions and their inverses."""

from math import inf, nan

import mpmath as mp

from fpcheck_ops.common import KEEPS_INFINITIES, KEEPS_ZEROS, NAN_AT_INFINITIES, Signed

OPS = [
    Signed("sinh", mp.sinh, special=KEEPS_ZEROS | KEEPS_INFINITIES),
    Signed("cosh", mp.cosh, special={"inf": inf, "-inf": inf}),
    Signed("tanh", mp.tanh, special=KEEPS_ZEROS | {"inf": 1, "-inf": -1}),
    Signed("asinh", mp.asinh, special=KEEPS_ZEROS | KEEPS_INFINITIES, aliases=["arcsinh"]),
    Signed(
        "acosh",
        lambda x: mp.acosh(x) if x >= 1 else nan,
        special={"inf": inf, "-inf": nan},
        aliases=["arccosh"],
    ),
    Signed(
        "atanh",
        lambda x: mp.atanh(x) if abs(x) < 1 else nan,
        special=KEEPS_ZEROS | NAN_AT_INFINITIES | {1: inf, -1: -inf},
        aliases=["arctanh"],
    ),
]
