"""Exponentials and logarithms."""

from math import inf, nan
from typing import Any

import mpmath as mp

from fpcheck_ops.common import KEEPS_ZEROS, POSITIVE, RISING, Signed

_EXPONENTIAL = {"inf": inf, "-inf": 0.0}
_LOGARITHM = {"+0": -inf, "-0": -inf, "inf": inf, "-inf": nan}
_LESS_ONE: dict[str, Any] = {
    "special": KEEPS_ZEROS | {"inf": inf, "-inf": -1},
    "bounds": (-1, inf),
    **RISING,
}
_OF_ONE_MORE: dict[str, Any] = {
    "special": KEEPS_ZEROS | {-1: -inf, "inf": inf, "-inf": nan},
    "rising": [(-1, inf)],
}

OPS = [
    Signed("exp", mp.exp, special=_EXPONENTIAL, bounds=(0, inf), **RISING),
    Signed("exp2", lambda x: mp.exp(x * mp.ln2), special=_EXPONENTIAL, bounds=(0, inf), **RISING),
    Signed("exp10", lambda x: mp.exp(x * mp.ln10), special=_EXPONENTIAL, bounds=(0, inf), **RISING),
    Signed("expm1", mp.expm1, **_LESS_ONE),
    Signed("exp2m1", lambda x: mp.expm1(x * mp.ln2), **_LESS_ONE),
    Signed("exp10m1", lambda x: mp.expm1(x * mp.ln10), **_LESS_ONE),
    Signed(
        "log",
        lambda x: mp.log(x) if x > 0 else nan,
        special=_LOGARITHM,
        aliases=["ln"],
        rising=POSITIVE,
    ),
    Signed(
        "log2", lambda x: mp.log(x) / mp.ln2 if x > 0 else nan, special=_LOGARITHM, rising=POSITIVE
    ),
    Signed(
        "log10",
        lambda x: mp.log(x) / mp.ln10 if x > 0 else nan,
        special=_LOGARITHM,
        rising=POSITIVE,
    ),
    Signed("log1p", lambda x: mp.log1p(x) if x > -1 else nan, **_OF_ONE_MORE),
    Signed("log2p1", lambda x: mp.log1p(x) / mp.ln2 if x > -1 else nan, **_OF_ONE_MORE),
    Signed("log10p1", lambda x: mp.log1p(x) / mp.ln10 if x > -1 else nan, **_OF_ONE_MORE),
]
