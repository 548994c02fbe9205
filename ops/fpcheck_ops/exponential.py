"""Exponentials and logarithms."""

from math import inf, nan

import mpmath as mp

from fpcheck_ops.common import KEEPS_ZEROS, Signed

_EXPONENTIAL = {"inf": inf, "-inf": 0.0}
_LOGARITHM = {"+0": -inf, "-0": -inf, "inf": inf, "-inf": nan}

OPS = [
    Signed("exp", mp.exp, special=_EXPONENTIAL),
    Signed("exp2", lambda x: mp.exp(x * mp.ln2), special=_EXPONENTIAL),
    Signed("exp10", lambda x: mp.exp(x * mp.ln10), special=_EXPONENTIAL),
    Signed("expm1", mp.expm1, special=KEEPS_ZEROS | {"inf": inf, "-inf": -1}),
    Signed("log", lambda x: mp.log(x) if x > 0 else nan, special=_LOGARITHM, aliases=["ln"]),
    Signed("log2", lambda x: mp.log(x) / mp.ln2 if x > 0 else nan, special=_LOGARITHM),
    Signed("log10", lambda x: mp.log(x) / mp.ln10 if x > 0 else nan, special=_LOGARITHM),
    Signed(
        "log1p",
        lambda x: mp.log1p(x) if x > -1 else nan,
        special=KEEPS_ZEROS | {-1: -inf, "inf": inf, "-inf": nan},
    ),
]
