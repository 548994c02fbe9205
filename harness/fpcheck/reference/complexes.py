"""The reference of a complex op: its formula, its special cases, and mpmath."""

import math
from fractions import Fraction
from typing import Any, TypeAlias

import mpmath
import numpy as np
from numpy.typing import NDArray

from fpcheck.exceptions import AuditError, HarnessError, UsageError
from fpcheck.formats.format import FLOAT32, FLOAT64, Bits, Real
from fpcheck.kernels.records import ESTIMATE
from fpcheck.reference.base import apply_loop
from fpcheck.reference.estimates import agrees
from fpcheck.reference.exact import PRECISION_CAP, Point, binades_from_one, to_real
from fpcheck.reference.pairs import PairReference
from fpcheck.reference.pieces import HUGE, TINY
from fpcheck.spec.op import Op

Parts: TypeAlias = tuple[Real, Real]
_FIRST_PRECISION = 112
_SETTLED = 90  # A part is known once two precisions agree on so many of its bits.
_TIE_BITS = 56  # No tie of any format has more.
_BELOW_EVERY_FLOAT = 2400  # 2 to the minus this is so, and so is its square root.


class ComplexReference(PairReference):
    loop_kind = "complex"

    def exact(self, *x: float, thorough: bool = False) -> Real:
        """The real part."""
        return self.parts(x, thorough=thorough)[0]

    def parts(self, x: Point, got: Point = (), thorough: bool = False) -> Parts:
        """The exact value. Where several results are right, it is `got` if that is one of them."""
        listed = self.op.special(*x) if callable(self.op.special) else None
        if listed is None and all(map(math.isfinite, x)):
            return _exact_parts(self.op, x, _FIRST_PRECISION * (4 if thorough else 1))
        re, im = got or (0.0, 0.0)
        if isinstance(listed, tuple):
            return _nearest(listed[0], re), _nearest(listed[1], im)
        # As in C's Annex G, a value with one infinite part is an infinity, whatever the other is.
        is_infinite, has_nan = math.inf in (abs(re), abs(im)), re != re or im != im
        if listed == math.inf:
            return (re, im) if is_infinite else (math.inf, math.inf)
        is_right = (listed is ... and bool(got)) or (has_nan and not is_infinite)
        return (re, im) if is_right else (math.nan, math.nan)

    def estimate(self, *arguments: Bits) -> NDArray[np.void]:
        found = apply_loop(self.formula_addresses[0], *self.decoded(arguments))
        return np.ascontiguousarray([found[:, :3], found[:, -3:]]).view(ESTIMATE)[..., 0]

    def audit(self, *arguments: Bits) -> None:
        points = zip(*(values.tolist() for values in self.decoded(arguments)), strict=True)
        for point, re, im in zip(points, *self.estimate(*arguments).tolist(), strict=True):
            if not (re[2] < math.inf and im[2] < math.inf and self.is_specified(point)):
                continue
            signed, found = bool(self.op.signed_zeros), self.parts(point, (re[0], im[0]))
            for exact, estimate in zip(found, (re, im), strict=True):
                if not agrees(exact, signed, estimate, Fraction(1), (TINY, HUGE - 1)):
                    part = "{!r} + {!r} within {:.2g}".format(*estimate)
                    raise AuditError(
                        f"audit failed: at {point!r}, the formula of {self.op.name} gives a part "
                        f"of {part}, and its expression does not"
                    )


def _nearest(allowed: Any, got: float) -> Real:
    """The one of a part's listed values that suits a result best."""

    def suits(choice: Real) -> tuple[bool, bool]:
        return (choice != choice) == (got != got), math.copysign(1, choice) == math.copysign(1, got)

    choices = allowed if isinstance(allowed, tuple) else (allowed,)
    return max((float(each) if isinstance(each, int) else each for each in choices), key=suits)


def _exact_parts(op: Op, x: Point, least_precision: int) -> Parts:
    """Each part of an op's value at finite arguments, to `_SETTLED` bits and beyond any tie.

    mpmath has no signed zero, so a zero is taken as the limit from its side. It stands as a number
    that shrinks as the precision rises, and a part that shrinks with it is a zero of that sign.
    """
    binades = binades_from_one(x)
    precision, cap = least_precision + binades, PRECISION_CAP + 8 * binades
    value = _evaluate(op, x, precision)
    while True:
        precision *= 2
        rough, value, at_cap = value, _evaluate(op, x, precision), precision >= cap
        re, im = (_settled(rough[k], value[k], precision, at_cap) for k in (0, 1))
        if re is not None and im is not None:
            return re, im
        if at_cap:
            raise HarnessError(
                f"op {op.name}: at {x!r} its expression has not settled at {precision} bits. "
                "Rewrite it so that it does not cancel, or list this input in `special`"
            )


def _evaluate(op: Op, x: Point, precision: int) -> tuple[Any, Any]:
    with mpmath.workprec(precision):
        zero = 0 if op.rational else mpmath.ldexp(1, -4 * precision - _BELOW_EVERY_FLOAT)
        parts = [mpmath.mpf(part) if part else math.copysign(1, part) * zero for part in x]
        try:
            value = mpmath.mpc(op.exact(*map(mpmath.mpc, parts[0::2], parts[1::2])))
        except (ValueError, ZeroDivisionError):
            value = mpmath.mpc(math.nan, math.nan)
        except Exception as error:
            raise UsageError(
                f"op {op.name}: at {x!r} its expression raised {type(error).__name__}: {error}"
            ) from error
        return value.real, value.imag


def _settled(rough: Any, fine: Any, precision: int, at_cap: bool) -> Real | None:
    """A part's value, if its values at half of this precision and at all of it are enough."""
    if not (mpmath.isnormal(rough) and mpmath.isnormal(fine)):
        # Cancellation can give a zero, so that must last to the cap.
        return float(fine) if at_cap and not mpmath.isnormal(fine) else None
    # The stand-in for a zero has shrunk by 2 * precision bits, and rounding noise by a quarter.
    if abs(growth := mpmath.mag(fine) - mpmath.mag(rough)) > 3 * precision // 4:
        return math.copysign(math.inf if growth > 0 else 0.0, mpmath.sign(fine))
    with mpmath.workprec(precision):
        noise = abs(fine - rough) + mpmath.ldexp(abs(fine), -precision // 2)
        if mpmath.ldexp(noise, _SETTLED) > abs(fine):
            return None
        short = mpmath.fadd(fine, 0, prec=_TIE_BITS)
        if abs(fine - short) > mpmath.ldexp(noise, 10) or not _is_tie(to_real(short)):
            return to_real(fine)
    return to_real(short) if at_cap else None


def _is_tie(value: Any) -> bool:
    return any(abs(fmt.locate(value).offset) == 0.5 for fmt in (FLOAT32, FLOAT64))
