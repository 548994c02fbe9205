"""The reference of an integer division, whose expression takes and returns Python's ints."""

import math
from fractions import Fraction

from fpcheck.formats.format import Format, Real
from fpcheck.formats.spans import Box
from fpcheck.reference.exact import Point
from fpcheck.reference.pairs import PairReference
from fpcheck.spec.integer_division import open_boxes


class DivisionReference(PairReference):
    def exact(self, *x: float, thorough: bool = False) -> Real:
        if not self.is_specified(x):
            return math.nan
        return Fraction(self.op.exact(*map(int, x))) or 0.0

    def open_inputs(self, source: Format) -> list[Box]:
        return open_boxes(source)

    def _branch_pairs(self) -> list[Point]:
        return []

    def is_specified(self, x: tuple[float, ...]) -> bool:
        return x[1] != 0
