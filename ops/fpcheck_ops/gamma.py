"""The gamma function and its relatives. Far below zero their poles are too dense for a table."""

from math import inf, log, nan, pi
from typing import Any

import mpmath as mp
import numpy as np

from fpcheck import Formula
from fpcheck_ops.common import Signed
from fpcheck_ops.trigonometric import SINPI_ERROR, cospi_series, half_turns, sinpi_series

_ALL_INTEGERS = -(2.0**23)  # From here down, every float32 is a pole.
_TABLED = -16
# B(2k) for k = 1 to 7. For z >= 17, Stirling's series then leaves out under 2^-66.
_BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6]
_ROUNDOFF = 2.0**-53


def _series(coefficients: list[float], z: Any) -> Any:
    """The sum of coefficients[k] / z^(2k + 2)."""
    inverse_square, total = 1 / (z * z), 0.0
    for coefficient in reversed(coefficients):
        total = (total + coefficient) * inverse_square
    return total


def _lgamma_formula(x: Any) -> tuple[Any, Any]:
    """By reflection: log(pi / |sin pi x|) - lgamma(1 - x)."""
    z = 1 - x
    terms = [b / ((2 * k + 2) * (2 * k + 1)) for k, b in enumerate(_BERNOULLI)]
    leading = (z - 0.5) * np.log(z)
    reflected = leading - z + z * _series(terms, z)
    value = log(pi / 2) / 2 - np.log(np.abs(sinpi_series(half_turns(x)[0]))) - reflected
    # 4 roundoffs for the logarithm, which is twice what libraries promise, and 4 for the rest.
    return value, 8 * _ROUNDOFF * (leading + 16)


def _asymptotic_digamma(z: Any) -> Any:
    terms = [b / (2 * k + 2) for k, b in enumerate(_BERNOULLI)]
    return np.log(z) - 0.5 / z - _series(terms, z)


def _digamma_formula(x: Any) -> tuple[Any, Any]:
    """By reflection: digamma(1 - x) - pi cot(pi x)."""
    r = half_turns(x)[0]
    reflected = _asymptotic_digamma(1 - x)
    cotangent = pi * cospi_series(r) / np.where(r == 0, nan, sinpi_series(r))
    return reflected - cotangent, 8 * _ROUNDOFF * reflected + 2.5 * SINPI_ERROR * np.abs(cotangent)


def _refined_digamma(x: Any) -> tuple[Any, Any]:
    """Near each zero the terms cancel. Where long double is wider, it spares mpmath."""
    value, bound = _digamma_formula(x)
    near = np.flatnonzero(bound > 2.0**-42 * np.abs(value))
    long_pi = 4 * np.arctan(np.longdouble(1))
    long_x = x[near].astype(np.longdouble)
    reflected = _asymptotic_digamma(1 - long_x)
    value[near] = reflected - long_pi / np.tan(long_pi * half_turns(long_x)[0])
    long_roundoff = max(float(np.finfo(np.longdouble).epsneg), 2.0**-64)
    bound[near] = 16 * long_roundoff * reflected + 2 * _ROUNDOFF * np.abs(value[near])
    return value, bound


def _vanishing_gamma(x: Any) -> tuple[Any, Any]:
    """Below -56, |gamma| is under 2^-210 between its poles, so only its sign matters."""
    r, sign = half_turns(x)
    return sign * r / np.abs(r) * 2.0**-300, 0.0


def _lgamma(x: Any) -> Any:
    return inf if x <= 0 and mp.isint(x) else mp.re(mp.loggamma(x))


OPS = [
    Signed(
        "gamma",
        mp.gamma,
        special={"+0": inf, "-0": -inf, "inf": inf, "-inf": nan},
        breakpoints=range(-56, 0),
        estimates=[Formula(_ALL_INTEGERS, -56, _vanishing_gamma)],
        aliases=["tgamma"],
    ),
    Signed(
        "lgamma",
        _lgamma,
        special={"inf": inf, "-inf": inf},
        breakpoints=range(_TABLED, 0),
        estimates=[Formula(_ALL_INTEGERS, _TABLED, _lgamma_formula)],
        aliases=["gammaln"],
    ),
    Signed(
        "digamma",
        mp.digamma,
        special={"+0": -inf, "-0": inf, "inf": inf, "-inf": nan},
        breakpoints=range(_TABLED, 0),
        estimates=[Formula(_ALL_INTEGERS, _TABLED, _refined_digamma, _digamma_formula)],
        aliases=["psi"],
    ),
]
