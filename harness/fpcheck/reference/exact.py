"""An op's exact value at one input, from mpmath at rising precision."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import mpmath

from fpcheck.exceptions import HarnessError, UsageError
from fpcheck.formats.format import Real
from fpcheck.spec.budget import TooMuchWork, modest_sizes
from fpcheck.spec.op import Expression, Op, same_input

# An mpf that is finite and not zero, or a float that is NaN, infinite or a signed zero.
Value: TypeAlias = Any
Point: TypeAlias = tuple[float, ...]  # An op's arguments.

WORKING_PRECISION = 192
AUDIT_PRECISION = 1024
PRECISION_CAP = 2048

# A number of at most this many bits is called short. Every threshold that a value is judged
# against (a midpoint, or a result plus a tolerance) is short.
_SHORT_BITS = 80
# An op may differ from a short number by a power of its argument: sin(x) / x from 1 by x^2 / 6.
# Powers up to this one are resolved, however small or large the argument is.
HIGHEST_POWER = 5
# Beyond these binary exponents, all values round alike in every format.
_LARGEST, _SMALLEST = 1100, -1200
# No modest power of a float64 has a binary exponent this large.
_EXPONENTIAL = 1 << 16
# mpmath raises ValueError at poles and outside a domain, and TypeError if a complex value that
# arose on the way is compared or passed on.
_DOMAIN_ERRORS = (ValueError, ZeroDivisionError)


class Asymptote(NamedTuple):
    """A function that an op approaches too closely for any precision to show the difference."""

    remainder_sign: Callable[[], int]  # The sign of op - asymptote, or 0. It may be slow to find.
    at: Callable[[Any], Any]  # The asymptote's value at an mpmath number.


def evaluate(op: Op, x: Point, precision: int, expression: Expression | None = None) -> Value:
    """The value of `expression`, by default the op's own, at x. A domain error gives NaN."""
    with mpmath.workprec(precision):
        try:
            return _as_value((expression or op.exact)(*map(mpmath.mpf, x)))
        except _DOMAIN_ERRORS:
            return math.nan
        except Exception as error:
            if isinstance(error, TypeError) and re.search("complex|mpc", str(error)):
                return math.nan
            raise UsageError(
                f"op {op.name}: at {_arguments_text(x)} its expression raised "
                f"{type(error).__name__}: {error}"
            ) from error


def probe(op: Op, x: Point) -> Value:
    """`evaluate`, but raising UsageError at once where mpmath would never finish."""
    try:
        with modest_sizes():
            return evaluate(op, x, WORKING_PRECISION)
    except TooMuchWork:
        raise UsageError(
            f"op {op.name}: at {', '.join(f'{value:.9g}' for value in x)} its expression takes a "
            "function of a number too large for mpmath, as exp(exp(x)) does. Give a "
            "domain=(low, high) that ends where the op has overflowed or underflowed"
        ) from None


def _arguments_text(x: Point) -> str:
    return ", ".join(f"{name} = {value!r}" for name, value in zip("xyz", x, strict=False))


def _as_value(result: Any) -> Value:
    if isinstance(result, float) and result == 0:
        return result
    value = +mpmath.mpmathify(result)
    if isinstance(value, mpmath.mpc):
        if value.imag:
            return math.nan
        value = value.real
    return value if mpmath.isnormal(value) else float(value)


def special_value(op: Op, *x: float) -> Value | None:
    """The op's declared result at x; NaN if x is unspecified; None if the expression decides."""
    if callable(op.special):
        result = op.special(*x)
    else:
        result = next((y for key, y in op.special_cases if same_input(key, x[0])), None)
    if result is not None:
        with mpmath.workprec(AUDIT_PRECISION):
            return _as_value(result() if callable(result) else result)
    low, high = op.domain or (-math.inf, math.inf)
    left_to_expression = callable(op.special) or all(map(math.isfinite, x))
    return None if left_to_expression and all(low <= value <= high for value in x) else math.nan


def binades_from_one(x: Point) -> int:
    """How many binades each argument lies from 1, summed over the arguments."""
    return sum(abs(math.frexp(argument)[1]) for argument in x)


def exact_value(op: Op, x: Point, precision: int, asymptote: Asymptote | None = None) -> Real:
    """A value that lies on the same side of every threshold as the op's true value.

    Precision doubles until the value stands clear of the nearest short number. At the cap, a
    value that still cannot be told from a short number is taken to be that number, as log2(8) is.
    """
    if (special := special_value(op, *x)) is not None:
        return to_real(special)
    if op.rational and all(map(math.isfinite, x)):
        rational = op.exact(*map(Fraction, x))
        return rational if isinstance(rational, float) else Fraction(rational) or 0.0
    binades = binades_from_one(x)
    # The cap is twice the bits that the highest power needs, because only half are trusted.
    cap = max(PRECISION_CAP, 2 * precision, 2 * HIGHEST_POWER * binades)
    value, value_at_cap = evaluate(op, x, precision), None
    if binades // 2 + _SHORT_BITS > precision and not _is_saturated(x, value, asymptote):
        # Two precisions that both lose x in 1 + x would agree on a wrong value.
        precision = binades // 2 + _SHORT_BITS
    while True:
        precision *= 2
        rough, value = value, evaluate(op, x, precision)
        at_cap = precision >= cap
        if not at_cap and value_at_cap is None and _is_unchanged(rough, value, asymptote):
            # If it is still the same at the cap, the precisions between have nothing to add.
            value_at_cap = evaluate(op, x, max(cap, 3 * PRECISION_CAP // 2))
            at_cap = _is_unchanged(value, value_at_cap, asymptote)
        if isinstance(value, float) or isinstance(rough, float):
            # Cancellation can give a zero, an infinity or a NaN, so these must last to the cap.
            if not at_cap:
                continue
            tends_to_zero = value == 0 and asymptote and not asymptote.at(mpmath.mpf(x[0]))
            if tends_to_zero and asymptote and (sign := asymptote.remainder_sign()):
                return sign * Fraction(2) ** _SMALLEST
            return to_real(value)
        size = mpmath.mag(value)
        out_of_range = not _SMALLEST < size < _LARGEST
        # A value that was only rounding noise would change its exponent with the precision.
        if out_of_range and (at_cap or 8 * abs(size - mpmath.mag(rough)) < abs(size)):
            return to_real(value)
        with mpmath.workprec(precision):
            noise = abs(value - rough) + mpmath.ldexp(abs(value), -precision // 2)
            short = mpmath.fadd(value, 0, prec=_SHORT_BITS)
            if abs(value - short) > mpmath.ldexp(noise, 20):
                return to_real(value)
            stable = mpmath.ldexp(noise, _SHORT_BITS) < abs(value)
            on_asymptote = asymptote is not None and asymptote.at(mpmath.mpf(x[0])) == short
        if stable and asymptote and on_asymptote and (sign := asymptote.remainder_sign()):
            limit = Fraction(to_real(short))
            return limit + sign * abs(limit) / (1 << 4 * _SHORT_BITS)
        if at_cap and stable:
            return to_real(short)
        if at_cap:
            raise HarnessError(
                f"op {op.name}: at {_arguments_text(x)} its expression has not settled at "
                f"{precision} bits; rewrite it so that it does not cancel"
            )


def _is_saturated(x: Point, value: Value, asymptote: Asymptote | None) -> bool:
    """Whether a value is exponentially large or small, or lies on the op's asymptote.

    No lost bits explain such a value, and mpmath is slow to compute more of its bits.
    """
    if isinstance(value, float):
        return False
    if abs(mpmath.mag(value)) > _EXPONENTIAL:
        return True
    with mpmath.workprec(_SHORT_BITS):
        return asymptote is not None and bool(asymptote.at(mpmath.mpf(x[0])) == +value)


def _is_unchanged(rough: Value, fine: Value, asymptote: Asymptote | None) -> bool:
    """Whether two precisions gave the same float or, with no asymptote, the same short number."""
    if isinstance(rough, float) and isinstance(fine, float):
        return repr(rough) == repr(fine)
    if isinstance(rough, float) or isinstance(fine, float):
        return False
    return asymptote is None and rough._mpf_ == fine._mpf_ and fine.bc <= _SHORT_BITS


def to_real(value: Value) -> Real:
    """The value as a Fraction, clamped far outside every format's range. A float is kept."""
    if isinstance(value, float):
        return value
    negative, mantissa, exponent, length = value._mpf_
    if not _SMALLEST < exponent + length < _LARGEST:
        mantissa, exponent = 1, _LARGEST if exponent + length > 0 else _SMALLEST
    signed = -int(mantissa) if negative else int(mantissa)
    return Fraction(signed << max(exponent, 0), 1 << max(-exponent, 0))
