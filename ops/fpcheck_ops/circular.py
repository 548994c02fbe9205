"""The sine and cosine of any float32, for formulas to build on. Errors are in units of ROUNDOFF."""

from fractions import Fraction

import mpmath as mp
import numpy as np

from fpcheck import double_double as dd
from fpcheck_ops.elementary import SINPI_ERROR, bits_of, cospi, sinpi

# The relative error of either. The reduced argument has 2 units, and cospi rounds 1/2 - r.
SINE_ERROR = SINPI_ERROR * 1.25
_BINADES = 128


def _half_turns_per_radian() -> list[tuple[float, float, float]]:
    """For each binade, 1 / pi in three parts, less the bits that give its floats whole turns.

    The first part has 29 bits, so that its product with a float32 is exact.
    """
    with mp.workprec(320):
        inverse_pi = Fraction(int(mp.ldexp(1 / mp.pi, 300)), 2**300)
    rows = []
    for exponent in range(_BINADES):
        ulp = Fraction(2) ** (exponent - 23)
        kept = inverse_pi * ulp % 2
        first = Fraction(int(kept * 2**28), 2**28)
        second = Fraction(float(kept - first))
        rows.append((float(first / ulp), float(second / ulp), float((kept - first - second) / ulp)))
    return rows


_INVERSE_PI = np.array(_half_turns_per_radian())


def sin_cos(x: float) -> tuple[float, float]:
    """sin x and cos x, for a finite x of at most 24 bits that is no larger than a float32."""
    row = np.uint64(min(max((bits_of(abs(x)) >> 52) - 1023, 0), _BINADES - 1))
    head, second, third = x * _INVERSE_PI[row, 0], _INVERSE_PI[row, 1], _INVERSE_PI[row, 2]
    quarters = np.rint(2 * dd.fma(x, second, head))
    r = dd.fma(x, third, dd.fma(x, second, head - quarters / 2))
    sine, cosine = sinpi(r) if x else x, cospi(r)
    quadrant = quarters - 4 * np.rint(quarters / 4)  # From -2 to 2.
    if abs(quadrant) == 1:
        return quadrant * cosine, -quadrant * sine
    return (sine, cosine) if quadrant == 0 else (-sine, -cosine)
