"""Cells of float64 patterns, and the pieces that stand for an op on them."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import FLOAT64
from fpcheck.kernels.records import DOUBLE_PIECE

BINADE = 52  # The width of a binade's cell.
_HIDDEN_BIT = 1 << BINADE


class Cell(NamedTuple):
    """2^width patterns from a multiple of that, all in one binade.

    Its piece leaves the first pattern to mpmath. That is the roundest, so it is where an op is most
    likely to have a jump, a zero or a pole.
    """

    first: int
    width: int

    @property
    def last(self) -> int:
        return self.first + (1 << self.width) - 1

    @property
    def centre(self) -> int:
        return self.first + (1 << self.width - 1)

    @property
    def exponent(self) -> int:
        """The binary exponent of the spacing of its values."""
        return max(self.first % FLOAT64.sign_bit >> BINADE, 1) - 1075

    @property
    def sign(self) -> int:
        return -1 if self.first >= FLOAT64.sign_bit else 1

    def significand(self, bits: int) -> int:
        is_normal = self.first % FLOAT64.sign_bit >= _HIDDEN_BIT
        return bits % _HIDDEN_BIT + (_HIDDEN_BIT if is_normal else 0)

    def piece(self, kind: int, scale: int, **fields: Any) -> NDArray[np.void]:
        """A `records.DOUBLE_PIECE`, whose values are the op's divided by 2^scale."""
        piece = np.zeros((), DOUBLE_PIECE)
        fields |= {
            "first": self.first,
            "width": self.width,
            "kind": kind,
            "hidden_bit": self.significand(0),
            "centre": self.significand(self.centre),
            "inverse_radius": math.ldexp(1, 1 - self.width),
            "scale": scale,
        }
        for name, value in fields.items():
            piece[name] = value
        return piece
