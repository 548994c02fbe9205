"""The derivatives of the Gaussian, gamma and Bessel functions, written so as not to cancel."""

from math import copysign, inf, nan
from typing import Any

import mpmath as mp

from fpcheck import Formula, Op, parametric
from fpcheck_ops.bessel import bessel_y, hankel, wave
from fpcheck_ops.common import EVEN_VALLEY, EVERYWHERE, RISING
from fpcheck_ops.derivative import EVEN_PEAK, FUNCTIONS, at_zero, derivative
from fpcheck_ops.elementary import ROUNDOFF, exp_parts, half_turns
from fpcheck_ops.gamma import ALL_INTEGERS, DIGAMMA, TABLE_END, digamma_formula, lgamma_formula
from fpcheck_ops.gaussian import erfcinv, erfcx, erfcx_slope, erfinv, ndtr
from fpcheck_ops.polygamma import of_order, polygamma

# digamma is under 2^20 between its poles, so with a smaller lgamma their product is out of range.
_LEAST_LGAMMA = -250.0


def _erf_slope(x: Any) -> Any:
    return 2 / mp.sqrt(mp.pi) * mp.exp(-x * x)


def _log_ndtr_slope(x: Any) -> Any:
    return mp.npdf(x) / ndtr(x) if x > 0 else mp.sqrt(2 / mp.pi) / erfcx(-x / mp.sqrt(2))


def _gamma_slope_formula(x: float) -> tuple[float, float]:
    """gamma(x) digamma(x) and its bound, for x <= -16, where gamma's size is exp(lgamma)."""
    r, sign = half_turns(x)
    logarithm, logarithm_bound = lgamma_formula(x)
    digamma, digamma_bound = digamma_formula(x)
    t = min(max(logarithm, _LEAST_LGAMMA), 0.0)  # It is above 0 only at a pole.
    power, rest = exp_parts(t)
    size = power + rest
    # The exponential turns t's error into a relative one, and adds under 3 |t| + 4 units.
    error = 1.01 * logarithm_bound + (6 - 3 * t) * ROUNDOFF
    value = sign * copysign(size, r) * digamma
    return (nan, 0.0) if r == 0 else (value, error * abs(value) + 1.01 * size * digamma_bound)


def _polygamma_slope(n: float) -> Op:
    return _of_polygamma(polygamma(n), int(n))


def _of_polygamma(function: str | Op, n: int) -> Op:
    return derivative(function, of_order(n + 1), poles=at_zero(-inf if n % 2 else inf, inf))


def _minus_hankel(order: int, parity: int, x: Any) -> Any:
    return -hankel(order, parity, x)


def _mean_hankel(order: int, parity: int, x: Any) -> Any:
    """An amplitude of (Z0 - Z2) / 2, which is Z1's slope. Z2 is half a turn behind Z0."""
    return (hankel(order, parity, x) + hankel(order + 2, parity, x)) / 2


def _i1e_slope(x: Any) -> Any:
    """The slope of x M(3/2, 3, -2 |x|) / 2, in Kummer's M. Far out its terms are as 2 to 3."""
    return (mp.hyp1f1(1.5, 3, -2 * abs(x)) - abs(x) * mp.hyp1f1(2.5, 4, -2 * abs(x))) / 2


_GAUSSIAN = [
    derivative("erf", _erf_slope, **EVEN_PEAK),
    derivative("erfc", lambda x: -_erf_slope(x), **EVEN_VALLEY),
    derivative("erfcx", erfcx_slope, bounds=(-inf, 0), **RISING),
    derivative(
        "erfinv",
        lambda x: 1 / _erf_slope(erfinv(x)),
        domain=(-1, 1),
        poles={-1: inf, 1: inf},
        falling=[(-1, 0)],
        rising=[(0, 1)],
        symmetry="even",
    ),
    derivative(
        "erfcinv",
        lambda x: -1 / _erf_slope(erfcinv(x)),
        domain=(0, 2),
        poles=at_zero(-inf, -inf) | {2: -inf},
        rising=[(0, 1)],
        falling=[(1, 2)],
    ),
    derivative("ndtr", mp.npdf, **EVEN_PEAK),
    derivative(
        "ndtri",
        lambda x: mp.sqrt(8) / _erf_slope(erfcinv(2 * x)),
        domain=(0, 1),
        poles=at_zero(inf, inf) | {1: inf},
        falling=[(0, 0.5)],
        rising=[(0.5, 1)],
    ),
    derivative("log_ndtr", _log_ndtr_slope, falling=EVERYWHERE, bounds=(0, inf)),
]

# The poles below zero are too many to leave open. There gamma_grad is NaN, as gamma is, and each of
# the others is what digamma or polygamma is.
_GAMMA = [
    derivative(
        "gamma",
        lambda x: mp.gamma(x) * mp.digamma(x),
        poles=at_zero(-inf, -inf),
        breakpoints=range(TABLE_END, 0),
        estimates=[Formula(ALL_INTEGERS, TABLE_END, _gamma_slope_formula)],
        rising=[(0, inf)],
    ),
    derivative("lgamma", DIGAMMA, poles=at_zero(-inf, inf)),
    _of_polygamma("digamma", 0),
    parametric(_polygamma_slope, n=1),
]

_BESSEL = [
    derivative("i0", FUNCTIONS["i1"]),
    derivative(
        "i1", lambda x: (mp.besseli(0, x) + mp.besseli(2, x)) / 2, bounds=(0.5, inf), **EVEN_VALLEY
    ),
    # i0e is Kummer's M(1/2, 1, -2 |x|). As i1e - i0e, its slope would cancel.
    derivative(
        "i0e",
        lambda x: (1 if x < 0 else -1) * mp.hyp1f1(1.5, 2, -2 * abs(x)),
        kinks=(0,),
        rising=[(-inf, -(2.0**-149)), (2.0**-149, inf)],
        symmetry="odd",
        bounds=(-1, 1),
    ),
    derivative("i1e", _i1e_slope, symmetry="even"),
    derivative(
        "j0",
        lambda x: -mp.besselj(1, x),
        estimates=[wave(1, sign, amplitude=_minus_hankel) for sign in (-1, 1)],
        falling=[(-1.8411, 1.8411)],
        symmetry="odd",
    ),
    derivative(
        "j1",
        lambda x: (mp.besselj(0, x) - mp.besselj(2, x)) / 2,
        estimates=[wave(0, sign, amplitude=_mean_hankel) for sign in (-1, 1)],
        symmetry="even",
    ),
    derivative(
        "y0",
        lambda x: -bessel_y(1, x),
        domain=(0, inf),
        poles=at_zero(inf, inf),
        estimates=[wave(1, 1, second_kind=True, amplitude=_minus_hankel)],
        falling=[(0, 3.683)],
    ),
    derivative(
        "y1",
        lambda x: bessel_y(0, x) - bessel_y(1, x) / x,
        domain=(0, inf),
        poles=at_zero(inf, inf),
        estimates=[wave(0, 1, second_kind=True, amplitude=_mean_hankel)],
    ),
]

OPS = [*_GAUSSIAN, *_GAMMA, *_BESSEL]
