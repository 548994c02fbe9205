"""Arithmetic, remainders and comparisons. Each `formula` is exact for floats of up to 24 bits."""

import operator
from collections.abc import Callable
from functools import cache, partial
from math import copysign, floor, inf, isfinite, nan, nextafter, trunc
from typing import Any

import numpy as np

from fpcheck import Format, Op
from fpcheck import double_double as dd
from fpcheck_ops import integers
from fpcheck_ops.arithmetic64 import modulo, product, quotient
from fpcheck_ops.common import Estimate, Estimate64, Signed
from fpcheck_ops.elementary import ROUNDOFF, binade, is_short, power_of_two

_Exact = partial(Signed, arguments=2, correctly_rounded=True, rational=True)
# From the largest float32 to the smallest is 2^277. A quotient of 27 bits times a divisor is exact.
_SCALES = np.array([2.0 ** (27 * k) for k in range(10, -1, -1)])


def _by_ieee_rules(function: Callable[[Any, Any], Any]) -> Callable[[float, float], float | None]:
    """A `special` that gives the processor's exact result where an argument is 0, inf or NaN."""

    def special(x: float, y: float) -> float | None:
        if x and y and isfinite(x) and isfinite(y):
            return None
        with np.errstate(all="ignore"):
            return float(function(np.float64(x), y))

    return special


def _unscaled(formula: Callable[[float, float], Estimate]) -> Callable[[float, float], Estimate64]:
    """The `formula64` for a formula that holds for any two float64."""

    def formula64(x: float, y: float) -> Estimate64:
        anchor, remainder, bound = formula(x, y)
        return anchor, remainder, bound, 0.0

    return formula64


def _sum(name: str, sign: int, zero_sign: int = 1, **more: Any) -> Op:
    """The op x + sign * y. Terms that cancel give a zero with the sign of `zero_sign`."""

    def float_sum(x: float, y: float) -> float:
        return zero_sign * (zero_sign * x + zero_sign * sign * y)

    def is_special(x: float, y: float) -> bool:
        return x == -sign * y or not (abs(x) < inf and abs(y) < inf)

    def formula(x: float, y: float) -> Estimate:
        return (float_sum(x, y), 0.0, 0.0) if is_special(x, y) else (x, sign * y, 0.0)

    def variant(source: Format, result: Format) -> Op | None:
        return _sum(name, sign, -1, **more) if result.rounding == "down" else None

    return _Exact(
        name,
        lambda x, y: x + sign * y,
        special=lambda x, y: float_sum(x, y) if is_special(x, y) else None,
        formula=formula,
        formula64=_unscaled(formula),
        variant=variant,
        **more,
    )


def _quotient(x: float, y: float) -> Estimate:
    """The estimate of x / y. If it rounds to 26 bits or fewer in float64, it is exact."""
    q = x / y
    return q, 0.0, 0.0 if is_short(q) or q != q else abs(q) * ROUNDOFF


def _floored(high: float, low: float, bound: float) -> Estimate:
    """The floor of a quotient, from its rounded value and the rounded rest.

    A rounded number that is not whole has the floor of the number that it was rounded from.
    """
    whole, rest = np.floor(high), np.floor(low)
    if whole != high or not abs(low) > 0:
        return whole, 0.0, 0.0
    return whole, rest, bound + 1 if rest == low and bound > 0 else 0.0


def _floored_quotient(x: float, y: float) -> Estimate:
    high = x / y
    low = dd.fma(-high, y, x) / y  # The residual is exact. It is NaN if y is 0.
    return _floored(high, low, abs(low) * ROUNDOFF)


def _floored_quotient64(x: float, y: float) -> Estimate64:
    high, low, bound, exponent = quotient(x, y)
    # All quotients of one sign below 1/4 have one floor. Times 2^200, both parts are whole.
    scale = power_of_two(int(min(max(exponent, -3.0), 200.0)))
    whole, rest, bound = _floored(high * scale, low * scale, bound * scale)
    return whole, rest, bound, max(exponent - 200, 0.0)


def _positive_difference(x: float, y: float) -> Estimate:
    if not x > y:
        return 0.0 if x <= y else nan, 0.0, 0.0
    return (x, -y, 0.0) if x < inf and y > -inf else (inf, 0.0, 0.0)


def _modulo(x: float, y: float) -> float:
    """|x| mod |y|, exactly. An infinite y leaves x as it is."""
    rest, size, inverse = abs(x), abs(y), 1 / abs(y)
    for k in range(len(_SCALES)):
        rest -= np.rint(rest * (inverse / _SCALES[k])) * (size * _SCALES[k])
    if size == inf and abs(x) < inf:
        return abs(x)
    return rest + size if rest < 0 else rest


def _truncated_remainder(x: float, y: float, rest: float) -> Estimate:
    return copysign(rest, x), 0.0, 0.0


def _floored_remainder(x: float, y: float, rest: float) -> Estimate:
    if rest > 0 and (x < 0) != (y < 0):
        return y, copysign(rest, x) if abs(y) < inf else 0.0, 0.0
    return copysign(rest, y), 0.0, 0.0


def _nearest_remainder(x: float, y: float, rest: float) -> Estimate:
    """C's remainder, from |x| mod |2 y|. Where a doubling overflows, the comparisons still hold."""
    size = abs(y)
    if 2 * rest > size:
        rest -= size
        rest -= size if 2 * rest >= size else 0.0
    return rest * copysign(1.0, x), 0.0, 0.0


def _remainder(
    name: str,
    to_integer: Callable[[Any], int],
    from_modulo: Callable[[float, float, float], Estimate],
    **more: Any,
) -> Op:
    """The op x - y * to_integer(x / y). A zero has the sign of y for floor, and else that of x.

    `from_modulo` takes x, y and |x| mod |y|; or for `round`, whose ties go to even, |x| mod |2 y|.
    """
    period = 2.0 if to_integer is round else 1.0

    def special(x: float, y: float) -> float | None:
        if not (isfinite(x) and abs(y) > 0):
            return nan
        if x == 0:
            return copysign(0, y) if to_integer is floor else x
        if abs(y) == inf:
            return y if to_integer is floor and (x < 0) != (y < 0) else x
        return None

    def exact(x: Any, y: Any) -> Any:
        sign_source = y if to_integer is floor else x
        return x - y * to_integer(x / y) or (-0.0 if sign_source < 0 else 0.0)

    return _Exact(
        name,
        exact,
        special=special,
        formula=lambda x, y: from_modulo(x, y, _modulo(x, period * y)),
        formula64=_unscaled(lambda x, y: from_modulo(x, y, modulo(x, period * y))),
        **more,
    )


def _on_floats(name: str, function: Callable[[float, float], float], **more: Any) -> Op:
    """An op that is exact in float64, for every format and every kind of argument."""

    def formula(x: float, y: float) -> Estimate:
        return function(x, y), 0.0, 0.0

    return _Exact(
        name, function, special=function, formula=formula, formula64=_unscaled(formula), **more
    )


@cache
def _next_after(source: Format, result: Format) -> Op:
    """The op nextafter, stepping in the wider of the two formats."""
    fmt = result if result.width > source.width else source  # The format that a library uses.
    least_normal, largest, epsilon = fmt.smallest_normal, fmt.largest, 2.0 ** (1 - fmt.precision)

    def next_after(x: float, y: float) -> float:
        size, outwards = abs(x), (y > x) == (x > 0) or x == 0
        power = binade(x) / 2 if binade(x) == size and not outwards else binade(x)
        step = max(power, least_normal) * epsilon
        if outwards:
            size = size + step if size < largest else inf
        else:
            size = size - step if size < inf else largest
        if x != x or y != y:
            return nan
        return y if x == y else copysign(size, y if x == 0 else x)

    return _on_floats("nextafter", next_after)


def _comparison(name: str, alias: str, compare: Callable[[float, float], bool], **more: Any) -> Op:
    return _on_floats(
        name,
        lambda x, y: 1.0 if compare(x, y) else 0.0,
        kind="predicate",
        signed_zeros=False,
        aliases=[alias],
        **more,
    )


_COMMUTES: dict[str, Any] = {"symmetry": "commutative"}
# C leaves open both the order of the zeros and what a signalling NaN gives.
_IGNORES_NAN: dict[str, Any] = {"unspecified": ["snan"], "signed_zeros": False, **_COMMUTES}

OPS = [
    _sum("add", 1, **_COMMUTES),
    _sum("subtract", -1, aliases=["sub"]),
    _Exact(
        "multiply",
        operator.mul,
        special=_by_ieee_rules(operator.mul),
        formula=lambda x, y: (x * y, 0.0, 0.0),
        formula64=product,
        aliases=["mul"],
        **_COMMUTES,
    ),
    _Exact(
        "divide",
        operator.truediv,
        special=_by_ieee_rules(operator.truediv),
        formula=_quotient,
        formula64=quotient,
        aliases=["div", "true_divide"],
    ),
    # Libraries and the array API disagree on whether 1 // -inf is -1 or -0, and on inf // 1.
    _Exact(
        "floor_divide",
        lambda x, y: floor(x / y),
        special=_by_ieee_rules(operator.truediv),
        unspecified=[inf, -inf],
        formula=_floored_quotient,
        formula64=_floored_quotient64,
        variant=lambda source, result: integers.FLOOR_DIVIDE if source.is_integer else None,
    ),
    _Exact(
        "fdim",
        lambda x, y: max(x - y, 0),
        special=lambda x, y: None if isfinite(x) and isfinite(y) else _positive_difference(x, y)[0],
        formula=_positive_difference,
        formula64=_unscaled(_positive_difference),
        bounds=(0, inf),
    ),
    _remainder(
        "fmod",
        trunc,
        _truncated_remainder,
        variant=lambda source, result: integers.FMOD if source.is_integer else None,
    ),
    # As in Python, NumPy, torch and JAX.
    _remainder(
        "remainder",
        floor,
        _floored_remainder,
        variant=lambda source, result: integers.REMAINDER if source.is_integer else None,
        aliases=["mod"],
    ),
    # C's remainder.
    _remainder("ieee_remainder", round, _nearest_remainder, aliases=["remainderf"]),
    # A NaN wins. The array libraries do not order the two zeros.
    _on_floats(
        "minimum", lambda x, y: x if x < y or x != x else y, signed_zeros=False, **_COMMUTES
    ),
    _on_floats(
        "maximum", lambda x, y: x if x > y or x != x else y, signed_zeros=False, **_COMMUTES
    ),
    _on_floats("fmin", lambda x, y: x if x < y or y != y else y, **_IGNORES_NAN),
    _on_floats("fmax", lambda x, y: x if x > y or y != y else y, **_IGNORES_NAN),
    _on_floats("copysign", copysign),
    _on_floats("nextafter", nextafter, variant=_next_after),
    _comparison("equal", "eq", operator.eq, **_COMMUTES),
    _comparison("not_equal", "ne", operator.ne, **_COMMUTES),
    _comparison("less", "lt", operator.lt),
    _comparison("less_equal", "le", operator.le),
    _comparison("greater", "gt", operator.gt),
    _comparison("greater_equal", "ge", operator.ge),
]
