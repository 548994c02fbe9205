"""Arithmetic on unevaluated sums of two float64, `(high, low)`, which hold about 104 bits.

With u = 2^-53, a sum, product or quotient here is off by under 16 u^2: of its result, or for a sum
of its operands. Nothing may overflow or underflow, so callers scale their values to about 1.

This is plain Python, so that an op can use it without importing Numba. `compiler` compiles it.
"""

import math
from fractions import Fraction
from typing import TypeAlias

import numpy as np

DoubleDouble: TypeAlias = tuple[float, float]


def fma(a: float, b: float, c: float) -> float:
    """a b + c with one rounding. Compiled, it is one instruction."""
    is_ordinary = a * b != 0 and math.isfinite(a * b + c)
    return float(Fraction(a) * Fraction(b) + Fraction(c)) if is_ordinary else a * b + c


def two_sum(a: float, b: float) -> DoubleDouble:
    """a + b exactly, by Knuth's method."""
    high = a + b
    absorbed = high - a
    return high, (a - (high - absorbed)) + (b - absorbed)


def two_product(a: float, b: float) -> DoubleDouble:
    """a b exactly."""
    high = a * b
    return high, fma(a, b, -high)


def add(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    high, low = two_sum(a[0], b[0])
    return high, low + (a[1] + b[1])


def multiply(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    high, low = two_product(a[0], b[0])
    return high, fma(a[1], b[0], fma(a[0], b[1], low))


def divide(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    """a / b. The low part of b must be under an ULP or two of its high part."""
    inverse = 1 / b[0]
    high = a[0] * inverse
    return high, fma(-high, b[1], fma(-high, b[0], a[0]) + a[1]) * inverse


def horner_step(total: DoubleDouble, t: float, high: float, low: float) -> DoubleDouble:
    """total t + (high + low)."""
    product, product_error = two_product(total[0], t)
    head, sum_error = two_sum(product, high)
    return head, fma(total[1], t, (product_error + sum_error) + low)


def rounded_to_odd(anchor: float, remainder: float, bound: float) -> tuple[float, float]:
    """A `Formula`'s value and bound, for a value within `bound` of anchor + remainder.

    An inexact sum goes to its odd neighbour, which lies on the same side of every shorter number.
    """
    high, low = two_sum(anchor, remainder)
    bits = np.float64(high).view(np.int64)
    odd = np.int64(bits - ((low < 0) != (high < 0)) | 1).view(np.float64)
    if remainder == 0:
        return anchor, bound
    if not abs(low) > 0:
        return high, bound
    return odd, bound + abs(high) * 2.0**-51 if bound > abs(low) / 2 else 0.0


ARITHMETIC = two_sum, two_product, add, multiply, divide, horner_step, rounded_to_odd
