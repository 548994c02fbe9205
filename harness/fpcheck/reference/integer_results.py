"""The reference of an op from floats to integers, such as ilogb."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from fpcheck.exceptions import AuditError
from fpcheck.formats.format import FLOAT64, Bits, Doubles, Real
from fpcheck.reference.base import apply_loop
from fpcheck.reference.doubles.formula import Formula64
from fpcheck.reference.exact import WORKING_PRECISION, exact_value
from fpcheck.reference.pairs import PairReference
from fpcheck.spec.op import same_input


class IntegerReference(PairReference):
    def allowed(self, x: float) -> tuple[float, ...] | None:
        """The right results at x, or None if any will do."""
        for key, listed in self.op.special_cases:
            if same_input(key, x) or (key != key and x != x):
                return listed if listed is None or isinstance(listed, tuple) else (listed,)
        if not math.isfinite(x):
            return None
        return (float(exact_value(self.op, (x,), WORKING_PRECISION)),)

    def exact(self, *x: float, thorough: bool = False) -> Real:
        """The first of the right results. It is NaN if any will do."""
        value = (self.allowed(*x) or (math.nan,))[0]
        return Fraction(value) or 0.0 if math.isfinite(value) else value

    def whole_numbers(self, x: Doubles) -> Doubles:
        """The result at each input. It means nothing at one that is listed as special."""
        if self.op.formula64:
            return apply_loop(self._formula.address, x)[:, 0]
        return np.array([float(self.exact(value)) for value in x.tolist()])

    def audit(self, *arguments: Bits) -> None:
        """Hold the formula to the expression. Here the arguments are float64 patterns."""
        x = FLOAT64.decode(arguments[0])
        x = x[np.isfinite(x) & (x != 0)]
        for value, found in zip(x.tolist(), self.whole_numbers(x).tolist(), strict=True):
            if self.is_specified((value,)) and found != self.exact(value):
                raise AuditError(
                    f"audit failed: at {value!r}, the formula64 of {self.op.name} does not agree "
                    "with its expression"
                )

    @cached_property
    def _formula(self) -> Formula64:
        return Formula64(self, FLOAT64)
