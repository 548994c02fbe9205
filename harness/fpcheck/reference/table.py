"""The reference of an op of one argument: a table of pieces, and mpmath."""

import math
import random
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fpcheck.errors import AuditError, UsageError
from fpcheck.formats.format import FLOAT32, Bits, Real
from fpcheck.kernels.records import ESTIMATE, POLYNOMIAL, STICKY
from fpcheck.reference.base import Reference
from fpcheck.reference.exact import WORKING_PRECISION, Side, evaluate, exact_value, special_value
from fpcheck.reference.pieces import agrees, audit_precision

_SMALLEST = FLOAT32.value(1)
# The smallest inputs have a piece each, and only a longer piece knows the side of its anchor.
_NEAREST_ZERO = FLOAT32.value(64)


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
        magnitude = abs(x)
        if x and math.isfinite(x):
            magnitude = _NEAREST_ZERO if magnitude < _SMALLEST else min(magnitude, FLOAT32.largest)
        piece = self._piece(int(np.float32(math.copysign(magnitude, x)).view(np.uint32)))
        precision = int(piece["precision"])
        if precision > WORKING_PRECISION:
            # The op cancels. That grows with the exponent, and float64's go eight times as far.
            precision = math.ceil(precision * max(1, abs(math.frexp(x)[1]) / 128))
        remainder = piece["curve"]["coefficients"][0]
        side = None
        if (
            piece["kind"] == POLYNOMIAL
            and abs(remainder) == STICKY
            and piece["first"] < piece["last"]
        ):
            anchored = piece["constant"] or piece["linear"] or piece["quadratic"]
            side = Side(1 if remainder > 0 else -1, of_zero=not anchored)
        return exact_value(
            self.op, (x,), audit_precision(precision) if thorough else precision, side
        )

    def audit(self, *arguments: Bits) -> None:
        (bits,) = arguments
        kinds = [self.estimate(bits), *([self.refined(bits)] if self.op.refine else [])]
        for place, pattern in enumerate(bits.tolist()):
            x, working = FLOAT32.value(pattern), int(self._piece(pattern)["precision"])
            if (value := special_value(self.op, x)) is None:
                value = evaluate(self.op, (x,), audit_precision(working))
            for anchor, remainder, bound in (estimates[place].tolist() for estimates in kinds):
                if bound != math.inf and not agrees(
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
        self.audit(np.array([(a, choose(a, b), choose(a, b)) for a, b in ends], np.uint32).ravel())

    def _piece(self, bits: int) -> np.void:
        piece: np.void = self.pieces[self._lasts.searchsorted(np.uint32(bits))]
        return piece
