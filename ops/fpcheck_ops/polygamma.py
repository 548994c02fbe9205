"""polygamma(n), the nth derivative of digamma.

Above zero it is (-1)^(n+1) n! zeta(n + 1, x). Below zero, reflection gives
(-1)^(n+1) pi^(n+1) Q(cot pi x) - n! zeta(n + 1, 1 - x), where (-1)^n Q(cot t) is the nth derivative
of cot t.
"""

from collections.abc import Callable
from dataclasses import replace
from math import copysign, factorial, inf, nan, pi
from typing import Any

import mpmath as mp
import numpy as np

from fpcheck import Formula, Op, UsageError, parametric
from fpcheck_ops import gamma
from fpcheck_ops.elementary import ROUNDOFF, SINPI_ERROR, cospi, half_turns, polynomial, sinpi
from fpcheck_ops.gamma64 import BERNOULLI

# Up to here the formula's coefficients are far from overflow, and its series still converges.
_HIGHEST_ORDER = 50
_HUGE, _TINY = 2.0**300, 2.0**-300  # Beyond these, all values are alike for a float32 argument.


def _cotangent_polynomial(n: int) -> list[int]:
    """Q's coefficients, highest first. None is negative, and every other one is 0."""
    rising = [0, 1]
    for _ in range(n):  # The next is (1 + c^2) Q'(c).
        slope = [k * a for k, a in enumerate(rising)][1:]
        rising = [a + b for a, b in zip([*slope, 0, 0], [0, 0, *slope], strict=True)]
    return rising[::-1]


def _zeta_near_zero(s: int, z: Any) -> Any:
    """zeta(s, z) as its pole plus a Taylor series, which takes few terms for a small z."""
    total, factor, k = z**-s, mp.mpf(1), 0
    while mp.mag(factor) > mp.mag(total) - mp.mp.prec - 8:
        total, k = total + factor * mp.zeta(s + k), k + 1
        factor = -factor * z * (s + k - 1) / k
    return total


def _hurwitz_zeta(s: int, z: Any) -> Any:
    """zeta(s, z) for z > 0, by Euler and Maclaurin. mpmath's psi does it in complex numbers."""
    # The series' terms fall to about exp(-2 pi w), which from here on is below the precision.
    start = mp.mp.prec // 4 + s
    steps = start if float(z) < start else 0
    w = z + steps
    total, factor, k = 1 / mp.mpf(s - 1) + 0.5 / w, s / (2 * w * w), 1
    while mp.mag(term := factor * mp.bernoulli(2 * k)) > -mp.mp.prec - 8:
        total, k = total + term, k + 1
        factor = factor * ((s + 2 * k - 3) * (s + 2 * k - 2)) / (2 * k * (2 * k - 1) * w * w)
    return mp.fsum((z + step) ** -s for step in range(steps)) + total * w ** (1 - s)


def _power(x: float, n: int) -> float:
    power = 1.0
    for _ in range(n):
        power *= x
    return power


def _reflection(n: int, at_pole: float, steps: int) -> Callable[[float], tuple[float, float]]:
    """A `Formula`'s function for x <= steps - 16. It sums that many of zeta's terms one by one."""
    sign = 1.0 if n % 2 else -1.0
    periodic = np.array([a * pi ** (n + 1) for a in _cotangent_polynomial(n)])
    # n! zeta(n + 1, z) z^n as a series in 1 / z^2, less its term n! / 2z: DLMF 5.15.8.
    terms = [
        a * factorial(2 * k + n - 1) / (b * factorial(2 * k)) for k, (a, b) in BERNOULLI.items()
    ]
    series = np.array([*terms[1:], float(factorial(n - 1))])
    n_factorial, omitted, omitted_power = float(factorial(n)), abs(terms[0]), 2 * len(terms)
    # The cotangent has 2.1 SINPI_ERROR, and each of its n + 1 powers adds 3 units.
    periodic_error = (n + 1) * 2.5 * SINPI_ERROR
    # Each power of 1 / z has 2 units and each step 1. The series' terms are under 3 times its sum.
    smooth_error = (4 * n + 16 + steps) * ROUNDOFF

    def evaluate(x: float) -> tuple[float, float]:
        r, inverse = half_turns(x)[0], 1 / (1 + steps - x)
        wave = sign * polynomial(periodic, cospi(r) / sinpi(r))
        power = _power(inverse, n)
        smooth = power * (polynomial(series, inverse * inverse) + n_factorial / 2 * inverse)
        for step in range(steps, 0, -1):
            smooth += n_factorial * _power(1 / (step - x), n + 1)
        smooth = max(smooth, _TINY)
        # The series is off by less than its first omitted term.
        bound = omitted * power * _power(inverse, omitted_power) + smooth_error * smooth
        if r == 0:
            return at_pole, 0.0
        if abs(wave) > _HUGE:
            return copysign(_HUGE, wave), 0.0
        return wave - smooth, bound + periodic_error * abs(wave)

    return evaluate


def of_order(n: int) -> Op:
    """polygamma for n > 0. At its poles it is infinite if n is odd, and else it has no limit."""
    at_pole, sign = (inf, 1) if n % 2 else (nan, -1)
    coefficients = _cotangent_polynomial(n)

    def exact(x: Any) -> Any:
        if abs(x) < 2.0**-4:
            return sign * factorial(n) * _zeta_near_zero(n + 1, x)
        if x > 0:
            return sign * factorial(n) * _hurwitz_zeta(n + 1, x)
        if mp.isint(x):
            return at_pole
        periodic = mp.pi ** (n + 1) * mp.polyval(coefficients, mp.cospi(x) / mp.sinpi(x))
        return sign * periodic - factorial(n) * _hurwitz_zeta(n + 1, 1 - x)

    positive = [(2.0**-149, inf)]
    return Op(
        "polygamma",
        exact,
        special={"+0": sign * inf, "-0": inf, "inf": 0},
        # Libraries disagree on whether a zero's sign chooses between the two infinities.
        unspecified=[-inf] if n % 2 else [0, -inf],
        # A table would take seconds to fit around each pole.
        estimates=[
            Formula(gamma.ALL_INTEGERS, -16, _reflection(n, at_pole, steps=0)),
            Formula(-16, -0.5, _reflection(n, at_pole, steps=16)),
        ],
        falling=positive if n % 2 else (),
        rising=() if n % 2 else positive,
        bounds=(0, inf) if n % 2 else None,
    )


def polygamma(n: float) -> Op:
    if not (isinstance(n, int) and 0 <= n <= _HIGHEST_ORDER):
        raise UsageError(
            f"polygamma: n must be a whole number from 0 to {_HIGHEST_ORDER}, "
            f"written without a point, not {n!r}"
        )
    return of_order(n) if n else replace(gamma.DIGAMMA, name="polygamma", aliases=())


OPS = [parametric(polygamma, n=1)]
