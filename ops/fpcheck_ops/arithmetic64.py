"""Products, quotients and remainders of any two float64, free of overflow and underflow."""

from math import copysign, inf, nan

import numpy as np

from fpcheck import double_double as dd
from fpcheck_ops.common import Estimate64
from fpcheck_ops.elementary import power_of_two, split

_SQUARINGS = 4
_TO_INTEGER = 2.0**52  # It makes a whole number of a fraction from `split`.


def are_ordinary(x: float, y: float) -> bool:
    """Whether both are finite and neither is zero."""
    return 0 < abs(x) < inf and 0 < abs(y) < inf


def product(x: float, y: float) -> Estimate64:
    (a, a_exponent), (b, b_exponent) = split(x), split(y)
    high, low = dd.two_product(copysign(a, x), copysign(b, y))
    if not are_ordinary(x, y):
        return x * y, 0.0, 0.0, 0.0
    return high, low, 0.0, float(a_exponent + b_exponent)


def quotient(x: float, y: float) -> Estimate64:
    (a, a_exponent), (b, b_exponent) = split(x), split(y)
    a, b = copysign(a, x), copysign(b, y)
    is_ordinary = are_ordinary(x, y)
    high = (a if is_ordinary else x) / (b if is_ordinary else y)
    # The residual of a rounded quotient is exact. The error is the second one over |b| >= 1.
    residual = dd.fma(-high, b, a)
    low = residual / b
    if not is_ordinary:
        return high, 0.0, 0.0, 0.0
    return high, low, abs(dd.fma(-low, b, residual)), float(a_exponent - b_exponent)


def _product_modulo(a: float, b: float, modulus: float, inverse: float) -> float:
    """The residue of a b that is nearest to 0, for whole numbers with |a b| <= modulus^2 / 4.

    The modulus is below 2^53, so the quotient is at most 2^51 and is found to within 7/8. Every
    difference is then a whole number below 2^53, and exact.
    """
    high, low = dd.two_product(a, b)
    rest = dd.fma(-np.rint(high * inverse), modulus, high)
    rough = rest + low
    return (rest - copysign(modulus, rough)) + low if abs(rough) > modulus / 2 else rough


def modulo(x: float, y: float) -> float:
    """|x| mod |y|, exactly. An infinite y leaves x as it is.

    In units of y's last place it is (a 2^gap) mod b, where a and b are whole numbers of 53 bits.
    """
    (a, a_exponent), (b, b_exponent) = split(x), split(y)
    a, b, gap = a * _TO_INTEGER, b * _TO_INTEGER, a_exponent - b_exponent
    inverse = 1 / b
    # This is 2^131 at most. Times the inverse it is a rounded quotient, whose residual is exact.
    power = power_of_two(gap >> _SQUARINGS)
    power = _product_modulo(dd.fma(-np.rint(power * inverse), b, power), 1.0, b, inverse)
    for _ in range(_SQUARINGS):
        power = _product_modulo(power, power, b, inverse)
    a = _product_modulo(a, power_of_two(gap & (2**_SQUARINGS - 1)), b, inverse)
    rest = _product_modulo(a, power, b, inverse)
    rest = rest + b if rest < 0 else abs(rest)
    if not (abs(x) < inf and abs(y) > 0):
        return nan
    if abs(x) < abs(y):
        return abs(x)
    # The unit may be below the least float, so it is applied in halves.
    unit = b_exponent - 52
    return rest * power_of_two(unit >> 1) * power_of_two(unit - (unit >> 1))
