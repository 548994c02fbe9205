"""The error function, the normal distribution, and their inverses."""

from math import inf, nan
from statistics import NormalDist
from typing import Any

import mpmath as mp

from fpcheck_ops.common import (
    EVERYWHERE,
    KEEPS_ZEROS,
    NAN_AT_INFINITIES,
    ODD_RISING,
    RISING,
    Signed,
)

_ASYMPTOTIC = 64  # From here on, exp(-x^2) is below 2^-5900.


def erfc(x: Any) -> Any:
    """erfc(x) for any x. mpmath's overflows beyond 1e154, so from 2^40 on erfcx gives it."""
    return mp.erfc(x) if x < 2.0**40 else erfcx(x) * mp.exp(-x * x)


def ndtr(x: Any) -> Any:
    return erfc(-x / mp.sqrt(2)) / 2


def _erfcx_tail(x: Any) -> Any:
    """x sqrt(pi) erfcx(x) - 1, by the asymptotic series. Its terms fall to exp(-x^2)."""
    total = term = -0.5 / (x * x)
    k = 2
    while mp.mag(term) > mp.mag(total) - mp.mp.prec and k < float(x) * float(x):
        term *= -(k - 0.5) / (x * x)
        total, k = total + term, k + 1
    return total


def erfcx(x: Any) -> Any:
    if x < _ASYMPTOTIC:
        return mp.exp(mp.fmul(x, x, exact=True)) * mp.erfc(x)
    return (1 + _erfcx_tail(x)) / (x * mp.sqrt(mp.pi))


def erfcx_slope(x: Any) -> Any:
    """2 x erfcx(x) - 2 / sqrt(pi). Short of the asymptotic series, that cancels 13 bits."""
    if x < _ASYMPTOTIC:
        with mp.extraprec(16):
            return 2 * (x * erfcx(x) - 1 / mp.sqrt(mp.pi))
    return 2 * _erfcx_tail(x) / mp.sqrt(mp.pi)


def _log_ndtr(x: Any) -> Any:
    if x > 0:
        return mp.log1p(-ndtr(-x))
    return mp.log(erfcx(-x / mp.sqrt(2)) / 2) - x * x / 2


def _solve(function: Any, target: Any, start: float) -> Any:
    """The y at which erf(y) or -erfc(y) is `target`, by Halley's method from a float64 guess.

    Both have the slope 2 exp(-y^2) / sqrt(pi), and each step triples the correct bits.
    """
    y = mp.mpf(start)
    while True:
        step = (function(y) - target) * mp.sqrt(mp.pi) * mp.exp(y * y) / 2
        y -= step / (1 + y * step)
        if abs(step) <= mp.ldexp(abs(y), -mp.mp.prec // 3 - 12):
            return y


def erfinv(x: Any) -> Any:
    if abs(x) > 0.5:
        return mp.sign(x) * erfcinv(1 - abs(x))
    return _solve(mp.erf, x, x * mp.sqrt(mp.pi) / 2 * (1 + mp.pi * x * x / 12)) if x else x


def erfcinv(x: Any) -> Any:
    if not 0 < x < 2:
        return nan
    if x >= 0.5:
        return erfinv(1 - x)
    guess = -NormalDist().inv_cdf(max(float(x / 2), 5e-324)) / 2**0.5
    return _solve(lambda y: -mp.erfc(y), -x, guess)


OPS = [
    Signed(
        "erf", mp.erf, special=KEEPS_ZEROS | {"inf": 1, "-inf": -1}, bounds=(-1, 1), **ODD_RISING
    ),
    Signed("erfc", erfc, special={"inf": 0.0, "-inf": 2}, falling=EVERYWHERE, bounds=(0, 2)),
    Signed("erfcx", erfcx, special={"inf": 0.0, "-inf": inf}, falling=EVERYWHERE, bounds=(0, inf)),
    Signed(
        "erfinv",
        erfinv,
        special=KEEPS_ZEROS | NAN_AT_INFINITIES | {1: inf, -1: -inf},
        **ODD_RISING,
    ),
    # No standard gives the zeros of these three a sign.
    Signed(
        "erfcinv",
        erfcinv,
        special=NAN_AT_INFINITIES | {"+0": inf, "-0": inf, 2: -inf},
        signed_zeros=False,
        falling=[(0, 2)],
    ),
    Signed(
        "ndtri",
        lambda x: -mp.sqrt(2) * erfcinv(2 * x),
        special=NAN_AT_INFINITIES | {"+0": -inf, "-0": -inf, 1: inf},
        signed_zeros=False,
        aliases=["normcdfinv"],
        rising=[(0, 1)],
    ),
    Signed(
        "log_ndtr",
        _log_ndtr,
        special={"inf": 0, "-inf": -inf},
        signed_zeros=False,
        bounds=(-inf, 0),
        **RISING,
    ),
    Signed(
        "ndtr", ndtr, special={"inf": 1, "-inf": 0.0}, aliases=["normcdf"], bounds=(0, 1), **RISING
    ),
]
