"""The reference of an op with no table, such as one of two arguments: its formula, and mpmath."""

import math
import random
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from fpcheck.exceptions import AuditError
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, Bits, Doubles, Format, Real
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import ESTIMATE
from fpcheck.reference.base import Reference, apply_loop
from fpcheck.reference.branches import Branches
from fpcheck.reference.estimates import agrees
from fpcheck.reference.exact import AUDIT_PRECISION, WORKING_PRECISION, Point, exact_value
from fpcheck.reference.pieces import HUGE, TINY
from fpcheck.spec.comparisons import Recorder

_RANDOM_AUDITS, _MOST_LANDMARKS = 200, 400
# Branches are looked for along lines on which one argument has one of these values, and the other
# runs through these binades with either sign.
_HELD = (-2.75, 1.375)
_BINADES = range(-8, 8)


def _on_line(held: float, order: int, bits: int) -> Point:
    return (FLOAT32.value(bits), held)[::order]


class PairReference(Reference):
    def exact(self, *x: float, thorough: bool = False) -> Real:
        return exact_value(self.op, x, AUDIT_PRECISION if thorough else WORKING_PRECISION)

    def estimate(self, *arguments: Bits) -> NDArray[np.void]:
        found = apply_loop(self.formula_addresses[0], *self.decoded(arguments))
        return np.ascontiguousarray(found[:, :3]).view(ESTIMATE).ravel()

    def decoded(self, arguments: Sequence[Bits]) -> list[Doubles]:
        formats = self.op.signature(FLOAT32, FLOAT32).arguments
        return [fmt.decode(bits) for fmt, bits in zip(formats, arguments, strict=True)]

    def audit(self, *arguments: Bits) -> None:
        points = zip(*(values.tolist() for values in self.decoded(arguments)), strict=True)
        for x, estimate in zip(points, self.estimate(*arguments).tolist(), strict=True):
            # An estimate with no finite bound claims nothing, whatever its anchor.
            if not (self.is_specified(x) and estimate[2] < math.inf):
                continue
            exact = self.exact(*x, thorough=True)
            if not agrees(
                exact, self.op.demands_zero_sign(*x), estimate, Fraction(1), (TINY, HUGE - 1)
            ):
                shown = exact if isinstance(exact, float) or abs(exact) < 1e308 else math.inf
                raise AuditError(
                    f"audit failed: {self.op.name}{x!r} is {float(shown)!r}, but its formula gives "
                    "{!r} + {!r} within {:.2g}".format(*estimate)
                )

    def landmarks(self, fmt: Format) -> list[Bits]:
        """Inputs to audit: each special argument with every other, ordinary ones, and branches."""
        signature = self.op.signature(fmt, fmt)
        sizes = [0.0, fmt.value(1), fmt.smallest_normal, 0.5, 1.0, 2.0, 3.0]
        sizes += [fmt.largest, math.inf, math.nan]
        landmarks = (
            {each.round(math.copysign(size, sign)) for size in sizes for sign in (1, -1)}
            for each in signature.arguments
        )
        draw, points = random.Random(0), [*product(*landmarks)]
        points = draw.sample(points, _MOST_LANDMARKS) if len(points) > _MOST_LANDMARKS else points
        for _ in range(_RANDOM_AUDITS // 2):
            points += [tuple(draw.getrandbits(each.width) for each in signature.arguments)]
            points += [tuple(each.round(draw.gauss(0, 4)) for each in signature.arguments)]
        if signature.is_plain and signature.arity == 2:
            points += [(fmt.round(x), fmt.round(y)) for x, y in self._branch_pairs()]
        return signature.columns(points)

    def _branch_pairs(self) -> list[Point]:
        """Pairs at the ends and in the middle of the expression's branches, along a few lines."""
        if self.op.rational:  # It is not given mpmath numbers, whose comparisons show the branches.
            return []
        low, high = self.op.domain or (-math.inf, math.inf)
        binades = [
            Span(FLOAT32.round(sign * 2.0**k), FLOAT32.round(sign * 2.0 ** (k + 1)) - 1)
            for sign, k in product((1, -1), _BINADES)
        ]
        inside = spans.intersection(binades, spans.inside(FLOAT32, low, high))
        found: list[Point] = []
        with Recorder() as recorder:
            for held, order in product({min(max(x, low), high) for x in _HELD}, (1, -1)):
                point_of = partial(_on_line, held, order)
                for span in inside:
                    branches = Branches(self.op, recorder, point_of)
                    found += map(point_of, branches.inputs_to_audit(span, WORKING_PRECISION))
        return found
