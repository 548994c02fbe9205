"""What the families of ops share. Special cases follow IEEE 754 (9.2) and C's Annex F."""

from functools import partial
from math import inf

from fpcheck import Op

# An op whose zeros have a defined sign.
Signed = partial(Op, signed_zeros=True)

KEEPS_ZEROS = {"+0": 0.0, "-0": -0.0}
KEEPS_INFINITIES = {"inf": inf, "-inf": -inf}
NAN_AT_INFINITIES = {"inf": float("nan"), "-inf": float("nan")}
