"""A piece of a table, as Python builds it, and the check of an estimate against mpmath."""

import math
from typing import NamedTuple

import mpmath

from fpcheck.formats.spans import Span
from fpcheck.kernels.records import POLYNOMIAL, STICKY
from fpcheck.reference.anchors import Anchor
from fpcheck.reference.curves import Curve, constant_curve
from fpcheck.reference.exact import AUDIT_PRECISION, WORKING_PRECISION, Value
from fpcheck.spec.op import Op

# Binary exponents. From HUGE up, a value overflows every format of up to 32 bits. A value below
# TINY, or a remainder NEGLIGIBLE beside its anchor, is under 2^-60 ULP, so only its sign matters.
HUGE, TINY, NEGLIGIBLE = 130, -210, -85

_NO_CURVE = constant_curve(0.0)


class Piece(NamedTuple):
    """An op's estimate over consecutive float32 inputs, laid out as `records.PIECE`."""

    first: int
    last: int
    kind: int = POLYNOMIAL
    formula: int = 0
    precision: int = WORKING_PRECISION
    trivial: bool = False
    constant: float = 0.0
    linear: float = 0.0
    quadratic: float = 0.0
    divisor: float = 1.0
    curve: Curve = _NO_CURVE
    cosine_curve: Curve = _NO_CURVE
    shift: int = 0
    turn: int = 0
    turn_tail: float = 0.0

    @property
    def span(self) -> Span:
        return Span(self.first, self.last)

    @property
    def anchor(self) -> Anchor:
        return Anchor(self.constant, self.linear, self.quadratic, self.divisor)

    @property
    def flat_remainder(self) -> float | None:
        """The remainder if it is a constant with no error (0, or STICKY with a sign), else None."""
        flat = self.kind == POLYNOMIAL and self.curve.terms == 1 and self.curve.bound == 0
        return float(self.curve.coefficients[0]) if flat else None


def stand_in(value: Value) -> float | None:
    """The float that stands for a zero, infinite, NaN, huge or tiny value; None for any other."""
    if isinstance(value, float):
        return value
    negative, _, exponent, length = value._mpf_
    sign = -1.0 if negative else 1.0
    if exponent + length > HUGE:
        return sign * 2.0**HUGE
    return sign * STICKY if exponent + length < TINY else None


def audit_precision(working: int) -> int:
    return max(AUDIT_PRECISION, 2 * working)


def remainder_sign(value: Value, anchor: Value, working: int) -> int:
    """The sign of value - anchor, for a value at the audit's precision; 0 if noise hides it."""
    precision = audit_precision(working)
    with mpmath.workprec(precision):
        remainder = value - anchor
        noise = mpmath.ldexp(abs(anchor), working - precision)
    return int(remainder > noise) - int(remainder < -noise)


def agrees(op: Op, value: Value, estimate: tuple[Value, float, float], working: int) -> bool:
    """Whether (anchor, remainder, bound) holds for a value computed at the audit's precision."""
    anchor, remainder, bound = estimate
    total = anchor + remainder if remainder else anchor
    same_sign = math.copysign(1, total) == math.copysign(1, stand_in(value) or value)
    if value != value or total != total:
        return bool(value != value and total != total)
    if abs(value) >= 2.0 ** (HUGE - 1) and abs(total) >= 2.0 ** (HUGE - 1):
        return same_sign
    if abs(value) <= 2.0**TINY and abs(total) <= 2.0**TINY and not bound > abs(total):
        return same_sign or (value == 0 and total != 0) or (total == 0 and not op.signed_zeros)
    with mpmath.workprec(audit_precision(working)):
        if abs(remainder) == STICKY:
            opposite = remainder_sign(value, anchor, working) * remainder < 0
            return not opposite and abs(value - anchor) <= abs(anchor) * 2.0 ** (NEGLIGIBLE + 4)
        if not bound and isinstance(total, float) and total / math.ulp(total) % 2 == 1:
            return bool(abs(value - total) < math.ulp(total))  # It may be rounded to odd.
        return bool(abs(value - anchor - remainder) <= bound + abs(total) * 2.0**-300)
