"""What `cast` becomes between floats and integers."""

from math import inf, nan, trunc

import numpy as np

from fpcheck import Format, Op
from fpcheck_ops.common import RISING, Estimate64, Signed, exactly


def _from_integer(n: int) -> Estimate64:
    return float(n >> 32) * 2.0**32, float(n & 0xFFFFFFFF), 0.0, 0.0


_TO_INTEGER = Op(
    "cast",
    trunc,
    special={"inf": inf, "-inf": -inf, "nan": nan},
    formula64=exactly(np.trunc),
    integers=["result"],
    rational=True,
    kind="cast",
    **RISING,
)
_FROM_INTEGER = Signed(
    "cast",
    lambda n: n,
    formula64=_from_integer,
    integers=["x"],
    rational=True,
    correctly_rounded=True,
    kind="cast",
)


def with_integers(source: Format, result: Format) -> Op | None:
    if source.is_integer == result.is_integer:
        return None
    return _FROM_INTEGER if source.is_integer else _TO_INTEGER
