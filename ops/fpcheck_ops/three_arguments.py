"""fma, lerp and clamp. Each `formula` is for floats of up to 24 bits, whose products are exact."""

from collections.abc import Callable
from functools import partial
from math import copysign, inf, isfinite, nan
from typing import Any

from fpcheck import Format, Op
from fpcheck import double_double as dd
from fpcheck_ops.common import Estimate, Estimate64
from fpcheck_ops.elementary import power_of_two, split

_Triple = partial(Op, arguments=3, rational=True)
# A term that is more binades than this below another is moved up to there. That changes the sum by
# under 2^-290 of the larger, and leaves it on the same side of every threshold.
_WIDEST_GAP = 300


def _sum_of_three(large: float, low: float, other: float) -> Estimate:
    """(large + low) + other, where `low` is under an ULP of `large`."""
    high, carry = dd.two_sum(large, other)
    rest, lost = dd.two_sum(carry, low)
    return high, rest, abs(lost)


def _product_plus(x: float, y: dd.DoubleDouble, z: float) -> Estimate64:
    """x y + z for finite float64, of which x and y are not zero. Nothing can overflow."""
    (a, a_exponent), (b, b_exponent), (c, c_exponent) = split(x), split(y[0]), split(z)
    a, exponent = copysign(a, x), a_exponent + b_exponent
    gap = c_exponent - exponent if z else 0
    down = power_of_two(-min(max(gap, 0), _WIDEST_GAP))
    high, low = dd.two_product(a * down, copysign(b, y[0]))
    c = copysign(c, z) * power_of_two(max(min(gap, 0), -_WIDEST_GAP)) if z else 0.0
    anchor, remainder, bound = _sum_of_three(high, low, c)
    # The low part of y is scaled in two steps, since one power of two may be out of range.
    more = y[1] * power_of_two(-(b_exponent >> 1)) * power_of_two((b_exponent >> 1) - b_exponent)
    more *= a * down
    if y[1]:
        bound += 2.0**-51 * (abs(more) + abs(remainder)) + 2.0**-290
    return anchor, remainder + more, bound, float(exponent + max(gap, 0))


def _fma_on_floats(zero_sign: int) -> Callable[[float, float, float], float]:
    """fma where an argument is 0 or not finite. Terms that cancel give a zero of `zero_sign`."""

    def fma(x: float, y: float, z: float) -> float:
        is_finite = abs(x) < inf and abs(y) < inf
        # A finite product must not overflow here, nor vanish.
        product = copysign(1.0, x) * copysign(1.0, y) if is_finite and x != 0 and y != 0 else x * y
        return zero_sign * (zero_sign * product + zero_sign * z)

    return fma


def _fma(zero_sign: int = 1) -> Op:
    on_floats, zero = _fma_on_floats(zero_sign), zero_sign * 0.0

    def is_ordinary(x: float, y: float, z: float) -> bool:
        return 0 < abs(x) < inf and 0 < abs(y) < inf and abs(z) < inf

    def formula(x: float, y: float, z: float) -> Estimate:
        if not is_ordinary(x, y, z):
            return on_floats(x, y, z), 0.0, 0.0
        return (zero, 0.0, 0.0) if x * y == -z else (x * y, z, 0.0)

    def formula64(x: float, y: float, z: float) -> Estimate64:
        anchor, remainder, bound, exponent = _product_plus(x, (y, 0.0), z)
        if not is_ordinary(x, y, z):
            return on_floats(x, y, z), 0.0, 0.0, 0.0
        return (
            (zero, 0.0, 0.0, 0.0) if anchor == -remainder else (anchor, remainder, bound, exponent)
        )

    def variant(source: Format, result: Format) -> Op | None:
        return _fma(-1) if result.rounding == "down" else None

    return _Triple(
        "fma",
        lambda x, y, z: x * y + z or zero,
        special=lambda x, y, z: None if is_ordinary(x, y, z) else on_floats(x, y, z),
        formula=formula,
        formula64=formula64,
        signed_zeros=True,
        correctly_rounded=True,
        variant=variant,
    )


def _lerp_formula(x: float, y: float, z: float) -> Estimate:
    high, low = dd.two_sum(z * y, -z * x)
    return (y, 0.0, 0.0) if z == 1 else _sum_of_three(high, low, x)


def _lerp_formula64(x: float, y: float, z: float) -> Estimate64:
    # Where the difference would overflow, both ends are so large that halving them is exact.
    half = 1.0 if abs(y - x) < inf else 0.5
    anchor, remainder, bound, exponent = _product_plus(z, dd.two_sum(y * half, -x * half), x * half)
    if x == y or z == 0 or z == 1:
        return y if z == 1 else x, 0.0, 0.0, 0.0
    return anchor, remainder, bound, exponent + (0.0 if half == 1 else 1.0)


def _clamp(x: Any, y: Any, z: Any) -> Any:
    """x held from y to z. A NaN wins, and so does z if it is below y, as in NumPy and torch."""
    raised = y if x < y else x
    return nan if y != y or z != z else z if raised > z else raised


OPS = [
    _fma(),
    # As in torch: x + z (y - x). No standard says what it gives for what is not finite.
    _Triple(
        "lerp",
        lambda x, y, z: x + z * (y - x),
        unspecified=[inf, -inf, nan],
        formula=_lerp_formula,
        formula64=_lerp_formula64,
        argument_names={"end": "y", "weight": "z"},
    ),
    _Triple(
        "clamp",
        _clamp,
        special=lambda *x: None if all(map(isfinite, x)) else _clamp(*x),
        formula=lambda x, y, z: (_clamp(x, y, z), 0.0, 0.0),
        formula64=lambda x, y, z: (_clamp(x, y, z), 0.0, 0.0, 0.0),
        signed_zeros=False,
        correctly_rounded=True,
        aliases=["clip"],
        argument_names={"min": "y", "max": "z"},
    ),
]
