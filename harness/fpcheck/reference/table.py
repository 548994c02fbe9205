"""The reference of an op of one argument: a table of pieces, and mpmath."""

import math
import random
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpcheck.errors import AuditError, UsageError
from fpcheck.formats.format import FLOAT32, Bits, Real
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import ESTIMATE, POLYNOMIAL, STICKY
from fpcheck.reference.anchors import Anchor
from fpcheck.reference.base import Reference
from fpcheck.reference.branches import Branches
from fpcheck.reference.exact import (
    HIGHEST_POWER,
    WORKING_PRECISION,
    Side,
    evaluate,
    exact_value,
    reach_of,
    special_value,
)
from fpcheck.reference.pieces import agrees, audit_precision
from fpcheck.reference.sides import side_at
from fpcheck.reference.unfit import Why, no_table_fits
from fpcheck.spec.comparisons import Recorder

_SMALLEST = FLOAT32.value(1)
# The smallest inputs have a piece each, and only a longer piece knows the side of its anchor.
_NEAREST_ZERO = FLOAT32.value(64)
# Beyond the table, the side is looked at again after every so many binades.
_STRETCH = 128


class _Hints(NamedTuple):
    """What a piece tells of an exact value in or beyond it."""

    precision: int
    cancels: bool
    anchor: Anchor
    side: int  # The sign of a remainder that is negligible, and otherwise 0.


class Table(Reference):
    """Estimates for every float32 input, and so for every narrower one."""

    @cached_property
    def _work(self) -> NDArray[np.void]:
        return self.new_workspace()

    @cached_property
    def _lasts(self) -> Bits:
        return self.pieces["last"].astype(np.uint32)

    def estimate(self, *arguments: Bits) -> NDArray[np.void]:
        bits = np.ascontiguousarray(arguments[0], np.uint32)
        estimates = np.empty(len(bits), ESTIMATE)
        addresses = (array.ctypes.data for array in (self._work, bits, estimates))
        self.kernels["estimate_inputs"](*addresses, len(bits))
        return estimates

    def refined(self, bits: Bits) -> NDArray[np.void]:
        """The op's dearer estimates of float32 patterns."""
        assert self.op.refine
        estimates = np.zeros(len(bits), ESTIMATE)
        try:
            with np.errstate(all="ignore"):
                estimates["anchor"], estimates["bound"] = self.op.refine(FLOAT32.decode(bits))
        except Exception as error:
            raise UsageError(
                f"op {self.op.name}: its `refine` must return (values, bounds) for an array; "
                f"{type(error).__name__}: {error}"
            ) from error
        useless = ~(estimates["bound"] < math.inf)
        estimates[useless] = 1.0, 0.0, math.inf
        return estimates

    def exact(self, *arguments: float, thorough: bool = False) -> Real:
        """At the precision that the fit found the op to need."""
        (x,) = arguments
        if self.op.rational:
            return exact_value(self.op, arguments, WORKING_PRECISION)
        if not math.isfinite(x):
            return exact_value(self.op, arguments, WORKING_PRECISION)
        beyond = abs(x) > FLOAT32.largest or 0 < abs(x) < _SMALLEST
        edge = math.copysign(FLOAT32.largest if abs(x) > 1 else _NEAREST_ZERO, x)
        nearest = np.float32(edge if beyond else x)
        bits = int(nearest.view(np.uint32))
        hints = self._hints(self._index(bits))
        if hints.cancels and special_value(self.op, x) is None:
            raise no_table_fits(self.op, self.pieces, bits)
        side = None
        if beyond and hints.side:
            side = Side(partial(self._side_outside, x, edge, hints), hints.anchor.at)
        elif not beyond:
            # x lies between two float32, which may be on different branches.
            step = int(abs(x) > abs(float(nearest))) - int(abs(x) < abs(float(nearest)))
            other = self._hints(self._index(bits + step))
            sided = hints if hints.side else other
            if sided.side:
                sign = partial(self._side_between, x, sided, hints.side, other.side)
                side = Side(sign, sided.anchor.at)
        precision = _precision_at(x, hints.precision)
        return exact_value(
            self.op, arguments, audit_precision(precision) if thorough else precision, side
        )

    def _side_outside(self, x: float, edge: float, hints: _Hints) -> int:
        """A power of x that is negligible in the table may be the largest term beyond its edge."""
        stretch = (reach_of((x,)) - 1) // _STRETCH
        ends = (self._side_beyond(edge, count) for count in (max(stretch - 1, 0), stretch))
        return self._side_between(x, hints, *ends)

    def _side_between(self, x: float, hints: _Hints, before: int, after: int) -> int:
        """The side at x, from those at a place on either side of it."""
        return before if before == after else self._side_at(x, hints, lambda: before or after)

    def _side_at(self, x: float, hints: _Hints, inherited: Callable[[], int]) -> int:
        working = max(_precision_at(x, hints.precision), HIGHEST_POWER * reach_of((x,)))
        return side_at(self.op, x, hints.anchor, working, inherited)

    @cached_property
    def _hints(self) -> Callable[[int], _Hints]:
        """From the index of a piece."""

        def read(index: int) -> _Hints:
            piece = self.pieces[index]
            remainder, tabled = piece["curve"]["coefficients"][0], piece["kind"] == POLYNOMIAL
            return _Hints(
                precision=int(piece["precision"]),
                cancels=bool(tabled and piece["formula"] == Why.CANCELS),
                anchor=Anchor(*(float(piece[name]) for name in Anchor._fields)),
                side=int(np.sign(remainder)) if tabled and abs(remainder) == STICKY else 0,
            )

        return cache(read)

    @cached_property
    def _side_beyond(self) -> Callable[[float, int], int]:
        """From an edge of the table and a number of stretches, to the side at the end of those."""

        @cache
        def side(edge: float, stretches: int) -> int:
            hints = self._hints(self._index(FLOAT32.round(edge)))
            if not stretches:
                return hints.side
            reach = (stretches + 1) * _STRETCH
            exponent = min(reach, 1023) if abs(edge) > 1 else max(-reach, -1074)
            x = math.copysign(math.ldexp(1, exponent), edge)
            low, high = self.op.domain or (x, x)
            x = min(max(x, low), high)
            return self._side_at(x, hints, partial(side, edge, stretches - 1))

        return side

    def audit(self, *arguments: Bits) -> None:
        (bits,) = arguments
        kinds = [self.estimate(bits), *([self.refined(bits)] if self.op.refine else [])]
        for place, pattern in enumerate(bits.tolist()):
            x, working = FLOAT32.value(pattern), self._hints(self._index(pattern)).precision
            if (value := special_value(self.op, x)) is None:
                value = evaluate(self.op, (x,), audit_precision(working))
            for anchor, remainder, bound in (estimates[place].tolist() for estimates in kinds):
                if bound < math.inf and not agrees(
                    self.op, value, (anchor, remainder, bound), working
                ):
                    raise AuditError(
                        f"audit failed: {self.op.name}({x!r}) is {value}, but its estimate is "
                        f"{anchor + remainder!r} within {bound:.2g}. If the op is yours, declare "
                        "this input in `breakpoints`, or correct its Formula or Wave"
                    )

    def audit_declared_pieces(self) -> None:
        """The fit has audited its own pieces. Waves and formulas are only the op's word so far."""
        choose = random.Random(0).randint
        ends = self.pieces[self.pieces["kind"] != POLYNOMIAL][["first", "last"]].tolist()
        inputs = [bits for a, b in ends for bits in (a, choose(a, b), choose(a, b))]
        with Recorder() as recorder:
            for span in map(Span._make, ends):
                branches = Branches(self.op, recorder, lambda bits: (FLOAT32.value(bits),))
                inputs += branches.witnesses(span, WORKING_PRECISION)
        self.audit(np.array(inputs, np.uint32))

    def _index(self, bits: int) -> int:
        return int(self._lasts.searchsorted(np.uint32(bits)))


def _precision_at(x: float, tabled: int) -> int:
    """Where the op cancels, that grows with the exponent, and float64's go eight times as far."""
    cancels = tabled > WORKING_PRECISION
    return math.ceil(tabled * max(1, reach_of((x,)) / 128)) if cancels else tabled
