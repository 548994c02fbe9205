"""Hyperbolic functions and their inverses."""

from math import inf, nan

import mpmath as mp

from fpcheck_ops.common import (
    EVEN_VALLEY,
    KEEPS_INFINITIES,
    KEEPS_ZEROS,
    NAN_AT_INFINITIES,
    ODD_RISING,
    Signed,
)

OPS = [
    Signed("sinh", mp.sinh, special=KEEPS_ZEROS | KEEPS_INFINITIES, **ODD_RISING),
    Signed("cosh", mp.cosh, special={"inf": inf, "-inf": inf}, bounds=(1, inf), **EVEN_VALLEY),
    Signed(
        "tanh", mp.tanh, special=KEEPS_ZEROS | {"inf": 1, "-inf": -1}, bounds=(-1, 1), **ODD_RISING
    ),
    Signed(
        "asinh", mp.asinh, special=KEEPS_ZEROS | KEEPS_INFINITIES, aliases=["arcsinh"], **ODD_RISING
    ),
    Signed(
        "acosh",
        lambda x: mp.acosh(x) if x >= 1 else nan,
        special={"inf": inf, "-inf": nan},
        aliases=["arccosh"],
        rising=[(1, inf)],
        bounds=(0, inf),
    ),
    Signed(
        "atanh",
        lambda x: mp.atanh(x) if abs(x) < 1 else nan,
        special=KEEPS_ZEROS | NAN_AT_INFINITIES | {1: inf, -1: -inf},
        aliases=["arctanh"],
        **ODD_RISING,
    ),
]
