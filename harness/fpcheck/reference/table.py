"""The reference of an op of one argument: a table of pieces, and mpmath."""

import math
import random
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpcheck.exceptions import AuditError, UsageError
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, FLOAT64, Bits, Real
from fpcheck.formats.spans import Span, Spans
from fpcheck.kernels.records import ESTIMATE, FORMULA, POLYNOMIAL, STICKY
from fpcheck.native.library import Kernels
from fpcheck.reference.anchors import Anchor
from fpcheck.reference.base import Reference
from fpcheck.reference.branches import Branches
from fpcheck.reference.exact import (
    HIGHEST_POWER,
    WORKING_PRECISION,
    Asymptote,
    binades_from_one,
    evaluate,
    exact_value,
    special_value,
)
from fpcheck.reference.pieces import agrees, audit_precision
from fpcheck.reference.remainder_signs import sign_at
from fpcheck.reference.unfit import UnfitReason, is_unfit, unfit_error
from fpcheck.spec.comparisons import Recorder
from fpcheck.spec.op import Op

_SMALLEST = FLOAT32.value(1)
# The smallest inputs have a piece each, and only a longer piece knows its remainder's sign.
_NEAREST_ZERO = FLOAT32.value(64)
# Beyond the table, the remainder's sign is found afresh after each stretch of this many binades.
_STRETCH = 128


class _Hints(NamedTuple):
    """What a piece knows that helps mpmath to find an exact value in it or beyond it."""

    precision: int
    cancels: bool
    anchor: Anchor
    sign: int  # The sign of a remainder that is negligible, and otherwise 0.


class Table(Reference):
    """Estimates for every float32 input, and so for every narrower one."""

    def __init__(self, op: Op, pieces: NDArray[np.void], kernels: Kernels) -> None:
        super().__init__(op, pieces, kernels)
        self._lasts = pieces["last"].astype(np.uint32)
        self._known_hints: dict[int, _Hints] = {}  # By the piece's index.
        self._known_signs: dict[tuple[float, int], int] = {}  # By edge and number of stretches.

    @cached_property
    def _work(self) -> NDArray[np.void]:
        return self.new_workspace()

    def estimate(self, *arguments: Bits) -> NDArray[np.void]:
        bits = np.ascontiguousarray(arguments[0], np.uint32)
        estimates = np.empty(len(bits), ESTIMATE)
        addresses = (array.ctypes.data for array in (self._work, bits, estimates))
        self.kernels["estimate_inputs"](*addresses, len(bits))
        return estimates

    def refined(self, bits: Bits) -> NDArray[np.void]:
        """The estimates that the op's slower `refine` gives for float32 patterns."""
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
        """The exact value, starting from the precision that the fit found the op to need."""
        (x,) = arguments
        if self.op.rational or not math.isfinite(x):
            return exact_value(self.op, arguments, WORKING_PRECISION)
        beyond = abs(x) > FLOAT32.largest or 0 < abs(x) < _SMALLEST
        edge = math.copysign(FLOAT32.largest if abs(x) > 1 else _NEAREST_ZERO, x)
        nearest = np.float32(edge if beyond else x)
        bits = int(nearest.view(np.uint32))
        hints = self._hints(bits)
        if hints.cancels and special_value(self.op, x) is None:
            raise unfit_error(self.op, self.pieces, bits)
        asymptote = None
        if beyond and hints.sign:
            asymptote = Asymptote(partial(self._sign_beyond, x, edge, hints), hints.anchor.at)
        elif not beyond:
            # x lies between two float32, which may be on different branches.
            step = int(np.sign(abs(x) - abs(float(nearest))))
            other = self._hints(bits + step)
            signed = hints if hints.sign else other
            if signed.sign:
                sign = partial(self._sign_between, x, signed, hints.sign, other.sign)
                asymptote = Asymptote(sign, signed.anchor.at)
        precision = _precision_at(x, hints.precision)
        if thorough:
            precision = audit_precision(precision)
        return exact_value(self.op, arguments, precision, asymptote)

    def erratic_doubles(self) -> Spans:
        """The float64 patterns between which the op has a Formula, or no piece fits it."""
        erratic = self.pieces[is_unfit(self.pieces) | (self.pieces["kind"] == FORMULA)]
        found = []
        for span in spans.union(map(Span._make, erratic[["first", "last"]].tolist())):
            first, last = (FLOAT64.round(FLOAT32.value(bits)) for bits in span)
            # A float64 has a fraction for another 29 binades, so there it may go on.
            magnitude = abs(FLOAT32.value(span.last))
            reach = 1 << 29 if magnitude < 2**22 else 30 << 52 if magnitude < 2**127 else 897 << 52
            found.append(Span(first, last + reach - 1))
        return spans.union(found)

    def precision_at(self, x: float) -> int:
        """The working precision that the op needs near x, by the nearest piece's account."""
        size = min(max(abs(x), _NEAREST_ZERO), FLOAT32.largest)
        return _precision_at(x, self._hints(FLOAT32.round(math.copysign(size, x))).precision)

    def _sign_beyond(self, x: float, edge: float, hints: _Hints) -> int:
        """The remainder's sign beyond the table, where a power of x that was negligible may win."""
        stretch = (binades_from_one((x,)) - 1) // _STRETCH
        before = self._sign_after_stretches(edge, max(stretch - 1, 0))
        return self._sign_between(x, hints, before, self._sign_after_stretches(edge, stretch))

    def _sign_between(self, x: float, hints: _Hints, before: int, after: int) -> int:
        """The remainder's sign at x, given its signs at a point before x and at one after."""
        return before if before == after else self._sign_at(x, hints, lambda: before or after)

    def _sign_at(self, x: float, hints: _Hints, inherited: Callable[[], int]) -> int:
        working = max(_precision_at(x, hints.precision), HIGHEST_POWER * binades_from_one((x,)))
        return sign_at(self.op, x, hints.anchor, working, inherited)

    def _hints(self, bits: int) -> _Hints:
        """The hints of the piece that holds a float32 pattern."""
        index = int(self._lasts.searchsorted(np.uint32(bits)))
        if index not in self._known_hints:
            piece = self.pieces[index]
            remainder, fitted = piece["curve"]["coefficients"][0], piece["kind"] == POLYNOMIAL
            self._known_hints[index] = _Hints(
                precision=int(piece["precision"]),
                cancels=bool(fitted and piece["formula"] == UnfitReason.CANCELS),
                anchor=Anchor(*(float(piece[name]) for name in Anchor._fields)),
                sign=int(np.sign(remainder)) if fitted and abs(remainder) == STICKY else 0,
            )
        return self._known_hints[index]

    def _sign_after_stretches(self, edge: float, stretches: int) -> int:
        """The remainder's sign this many stretches beyond an edge of the table."""
        hints = self._hints(int(np.float32(edge).view(np.uint32)))
        if not stretches:
            return hints.sign
        if (edge, stretches) not in self._known_signs:
            binades = (stretches + 1) * _STRETCH
            exponent = min(binades, 1023) if abs(edge) > 1 else max(-binades, -1074)
            x = math.copysign(math.ldexp(1, exponent), edge)
            low, high = self.op.domain or (x, x)
            x = min(max(x, low), high)
            inherited = partial(self._sign_after_stretches, edge, stretches - 1)
            self._known_signs[edge, stretches] = self._sign_at(x, hints, inherited)
        return self._known_signs[edge, stretches]

    def audit(self, *arguments: Bits) -> None:
        (bits,) = arguments
        estimates = [self.estimate(bits)]
        if self.op.refine:
            estimates.append(self.refined(bits))
        for place, pattern in enumerate(bits.tolist()):
            x, working = FLOAT32.value(pattern), self._hints(pattern).precision
            if (value := special_value(self.op, x)) is None:
                value = evaluate(self.op, (x,), audit_precision(working))
            for column in estimates:
                anchor, remainder, bound = estimate = column[place].tolist()
                if bound < math.inf and not agrees(self.op, value, estimate, working):
                    raise AuditError(
                        f"audit failed: {self.op.name}({x!r}) is {value}, but its estimate is "
                        f"{anchor + remainder!r} within {bound:.2g}. If the op is yours, declare "
                        "this input in `breakpoints`, or correct its Formula or Wave"
                    )

    def audit_declared_pieces(self) -> None:
        """Audit the pieces of Waves and Formulas. The others were audited as they were fitted."""
        choose = random.Random(0).randint
        ends = self.pieces[self.pieces["kind"] != POLYNOMIAL][["first", "last"]].tolist()
        inputs = [bits for a, b in ends for bits in (a, choose(a, b), choose(a, b))]
        with Recorder() as recorder:
            for span in map(Span._make, ends):
                branches = Branches(self.op, recorder, lambda bits: (FLOAT32.value(bits),))
                inputs += branches.inputs_to_audit(span, WORKING_PRECISION)
        self.audit(np.array(inputs, np.uint32))


def _precision_at(x: float, table_precision: int) -> int:
    """The precision for x. An op that cancels needs more the further x is beyond the table."""
    if table_precision <= WORKING_PRECISION:
        return table_precision
    return math.ceil(table_precision * max(1, binades_from_one((x,)) / 128))
