"""The gamma function and its relatives. Far below zero their poles are too dense for a table."""

from math import copysign, inf, nan, pi
from typing import Any

import mpmath as mp
import numpy as np

from fpcheck import Formula
from fpcheck_ops import gamma64
from fpcheck_ops.common import Signed
from fpcheck_ops.elementary import (
    LOG_ERROR,
    ROUNDOFF,
    SINPI_ERROR,
    cospi,
    half_turns,
    log,
    polynomial,
    sinpi,
)

ALL_INTEGERS = -(2.0**23)  # From here down, every float32 is a pole.
TABLE_END = -16  # Below this, formulas take over from the tables of lgamma and digamma.
# B(2k), for k from 7 down to 1. For z >= 17, Stirling's series then leaves out under 2^-66.
_BERNOULLI = {k: top / bottom for k, (top, bottom) in gamma64.BERNOULLI.items() if k <= 7}
_LGAMMA_SERIES = np.array([b / (2 * k * (2 * k - 1)) for k, b in _BERNOULLI.items()])
_DIGAMMA_SERIES = np.array([b / (2 * k) for k, b in _BERNOULLI.items()])
# For positive x, gamma has its minimum at 1.46163, in the gap between these ranges.
_VALLEY: dict[str, Any] = {"falling": [(2.0**-149, 1.4616)], "rising": [(1.4617, inf)]}


def lgamma_formula(x: float) -> tuple[float, float]:
    """lgamma(x) and its bound, by reflection: log(pi / |sin pi x|) - lgamma(1 - x)."""
    z, r = 1 - x, half_turns(x)[0]
    leading, inverse = (z - 0.5) * log(z), 1 / z
    reflected = leading - z + inverse * polynomial(_LGAMMA_SERIES, inverse * inverse)
    value = log(pi / 2) / 2 - log(abs(sinpi(r))) - reflected
    return (inf, 0.0) if r == 0 else (value, (LOG_ERROR + 4 * ROUNDOFF) * (leading + 16))


def _log_minus_digamma(z: Any) -> Any:
    inverse = 1 / z
    return inverse * (0.5 + inverse * polynomial(_DIGAMMA_SERIES, inverse * inverse))


def digamma_formula(x: float) -> tuple[float, float]:
    """digamma(x) and its bound, by reflection: digamma(1 - x) - pi cot(pi x)."""
    r = half_turns(x)[0]
    reflected, cotangent = log(1 - x) - _log_minus_digamma(1 - x), pi * cospi(r) / sinpi(r)
    bound = (LOG_ERROR + 2 * ROUNDOFF) * reflected + 2.5 * SINPI_ERROR * abs(cotangent)
    return (nan, 0.0) if r == 0 else (reflected - cotangent, bound)


def _refined_digamma(x: Any) -> tuple[Any, Any]:
    """digamma and its bound in long double, which spares mpmath where the terms cancel."""
    long_pi, z = 4 * np.arctan(np.longdouble(1)), 1 - x.astype(np.longdouble)
    reflected, r = np.log(z) - _log_minus_digamma(z), x - np.rint(x)
    value = reflected - long_pi / np.tan(long_pi * r)
    long_roundoff = max(float(np.finfo(np.longdouble).epsneg), 2.0**-64)
    bound = 16 * long_roundoff * (reflected + np.abs(value)) + ROUNDOFF * np.abs(value)
    return value, np.where((x < TABLE_END) & (r != 0), bound, inf)


def _vanishing_gamma(x: float) -> tuple[float, float]:
    """A tiny number with gamma's sign. Below -56, |gamma| is under 2^-210 between its poles."""
    r, sign = half_turns(x)
    return nan if r == 0 else sign * copysign(2.0**-300, r), 0.0


def _lgamma(x: Any) -> Any:
    return inf if x <= 0 and mp.isint(x) else mp.re(mp.loggamma(x))


DIGAMMA = Signed(
    "digamma",
    mp.digamma,
    special={"+0": -inf, "-0": inf, "inf": inf, "-inf": nan},
    breakpoints=range(TABLE_END, 0),
    estimates=[Formula(ALL_INTEGERS, TABLE_END, digamma_formula)],
    formula64=gamma64.digamma_formula,
    formula64_range=(-inf, gamma64.HIGHEST),
    refine=_refined_digamma,
    rising=[(2.0**-149, inf)],
    aliases=["psi"],
)

OPS = [
    Signed(
        "gamma",
        mp.gamma,
        special={"+0": inf, "-0": -inf, "inf": inf, "-inf": nan},
        breakpoints=range(-56, 0),
        estimates=[Formula(ALL_INTEGERS, -56, _vanishing_gamma)],
        formula64=gamma64.gamma_formula,
        formula64_range=(-inf, gamma64.HIGHEST),
        aliases=["tgamma"],
        **_VALLEY,
    ),
    Signed(
        "lgamma",
        _lgamma,
        special={"inf": inf, "-inf": inf},
        breakpoints=range(TABLE_END, 0),
        estimates=[Formula(ALL_INTEGERS, TABLE_END, lgamma_formula)],
        formula64=gamma64.lgamma_formula,
        formula64_range=(-inf, gamma64.HIGHEST),
        aliases=["gammaln"],
        **_VALLEY,
    ),
    DIGAMMA,
]
