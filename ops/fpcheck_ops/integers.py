"""Integer division. In float64, a quotient of 16-bit integers never rounds across an integer.

Wider integers use Numba's // and %, which trap neither on x / 0 nor on MIN / -1.
"""

import operator
from functools import partial

import numpy as np

from fpcheck import Op

_Division = partial(Op, arguments=2, kind="integer division", correctly_rounded=True, rational=True)


def _truncated(x: int, y: int) -> int:
    return x // y if (x < 0) == (y < 0) else -(-x // y)


def _rounds_up(x: int, y: int) -> bool:
    """Whether truncating x / y gives one more than its floor. Negating MIN would overflow."""
    return (x % y != 0) & ((x < 0) != (y < 0))


# These three are the integer forms of the float ops of the same names.
FLOOR_DIVIDE = _Division(
    "floor_divide",
    operator.floordiv,
    formula=lambda x, y: (np.floor(x / y), 0.0, 0.0),
    formula64=lambda x, y: x // y,
)
REMAINDER = _Division(
    "remainder",
    operator.mod,
    formula=lambda x, y: (x - y * np.floor(x / y), 0.0, 0.0),
    formula64=lambda x, y: x % y,
)
FMOD = _Division(
    "fmod",
    lambda x, y: x - y * _truncated(x, y),
    formula=lambda x, y: (x - y * np.trunc(x / y), 0.0, 0.0),
    formula64=lambda x, y: x % y - y * _rounds_up(x, y),
)

OPS = [
    _Division(
        "trunc_divide",
        _truncated,
        formula=lambda x, y: (np.trunc(x / y), 0.0, 0.0),
        formula64=lambda x, y: x // y + _rounds_up(x, y),
    ),
]
