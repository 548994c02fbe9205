"""Integer division. In float64, a quotient of 16-bit integers never rounds across an integer."""

import operator
from functools import partial

import numpy as np

from fpcheck import Op

_Division = partial(Op, arguments=2, kind="integer division", correctly_rounded=True, rational=True)


def _truncated(x: int, y: int) -> int:
    return x // y if (x < 0) == (y < 0) else -(-x // y)


# These two are the integer forms of the float ops of the same names.
REMAINDER = _Division(
    "remainder", operator.mod, formula=lambda x, y: (x - y * np.floor(x / y), 0.0, 0.0)
)
FMOD = _Division(
    "fmod",
    lambda x, y: x - y * _truncated(x, y),
    formula=lambda x, y: (x - y * np.trunc(x / y), 0.0, 0.0),
)

OPS = [
    _Division("floor_divide", operator.floordiv, formula=lambda x, y: (np.floor(x / y), 0.0, 0.0)),
    _Division("trunc_divide", _truncated, formula=lambda x, y: (np.trunc(x / y), 0.0, 0.0)),
]
