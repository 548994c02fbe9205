"""Circular functions, in radians and in half turns, and their inverses."""

from math import factorial, inf, nan, pi
from typing import Any

import mpmath as mp
import numpy as np

from fpcheck import Formula, Wave
from fpcheck_ops.common import KEEPS_ZEROS, NAN_AT_INFINITIES, Signed

# Taylor's series of sin(pi r) / r in r^2, highest term first. For |r| <= 1/2 it leaves out 2^-59.
_SINPI_SERIES = [(-1) ** k * pi ** (2 * k + 1) / factorial(2 * k + 1) for k in range(10, -1, -1)]
# Relative. The terms' magnitudes sum to 2.3 times the result at most, and weighting each by the
# roundings that it meets gives under 12 units of 2^-53.
SINPI_ERROR = 2.0**-49


def sinpi_series(r: Any) -> Any:
    """sin(pi r) for an array with |r| <= 1/2."""
    square = r * r
    total = square * _SINPI_SERIES[0]
    for coefficient in _SINPI_SERIES[1:-1]:
        total += coefficient
        total *= square
    total += _SINPI_SERIES[-1]
    total *= r
    return total


def cospi_series(r: Any) -> Any:
    return sinpi_series(0.5 - np.abs(r))


def half_turns(x: Any) -> tuple[Any, Any]:
    """r and (-1)^n for x = n + r, with n the nearest integer. Every step is exact."""
    whole = np.rint(x)
    half = whole * 0.5
    return x - whole, 1 - 4 * np.abs(half - np.rint(half))


def _on_axes(value: Any, r: Any) -> tuple[Any, Any]:
    """At multiples of a half, the result is exactly 0 or 1 in magnitude."""
    exact = np.abs(np.abs(r) - 0.25) == 0.25
    return np.where(exact, np.rint(value), value), np.abs(value) * SINPI_ERROR * ~exact


def _sinpi_formula(x: Any) -> tuple[Any, Any]:
    r, sign = half_turns(np.abs(x))
    # Adding 0 makes every zero positive, and the sign of x is then its own.
    return _on_axes((sinpi_series(r) * sign + 0.0) * np.sign(x), r)


def _cospi_formula(x: Any) -> tuple[Any, Any]:
    r, sign = half_turns(x)
    return _on_axes(cospi_series(r) * sign + 0.0, r)


def _tanpi_formula(x: Any) -> tuple[Any, Any]:
    r, sign = half_turns(np.abs(x))
    # IEEE 754's signs at the zeros and poles are those of sinpi / cospi.
    value = (sinpi_series(r) * sign + 0.0) * np.sign(x) / (cospi_series(r) * sign + 0.0)
    return value, np.abs(value) * (2.5 * SINPI_ERROR) * (np.abs(r) != 0.25)


def _sinc_formula(x: Any) -> tuple[Any, Any]:
    r, sign = half_turns(x)
    value = sinpi_series(r) * sign / (pi * x)
    return value, np.abs(value) * (1.5 * SINPI_ERROR)


def _sinpi(x: Any) -> Any:
    return mp.sinpi(x) or (0.0 if x > 0 else -0.0)


def _tanpi(x: Any) -> Any:
    sine, cosine = _sinpi(x), mp.cospi(x)
    if not cosine:
        return sine * inf
    return sine / cosine if sine else sine * float(cosine)


def _waves(**shape: Any) -> list[Wave]:
    return [Wave(-inf, -1, **shape), Wave(1, inf, **shape)]


def _formulas(evaluate: Any) -> list[Formula]:
    # From 2^24 on every float32 is an even integer, so the op is constant.
    return [Formula(-(2.0**24), -_TABLED, evaluate), Formula(_TABLED, 2.0**24, evaluate)]


_TABLED = 8
_HALVES = [k / 2 for k in range(-2 * _TABLED, 2 * _TABLED + 1) if k]
_ODD = KEEPS_ZEROS | NAN_AT_INFINITIES

OPS = [
    Signed("sin", mp.sin, special=_ODD, estimates=_waves()),
    Signed("cos", mp.cos, special=NAN_AT_INFINITIES, estimates=_waves(shift=0.25)),
    Signed("tan", mp.tan, special=_ODD, estimates=_waves(tangent=True)),
    Signed("asin", lambda x: mp.asin(x) if abs(x) <= 1 else nan, special=_ODD, aliases=["arcsin"]),
    Signed(
        "acos",
        lambda x: mp.acos(x) if abs(x) <= 1 else nan,
        special=NAN_AT_INFINITIES,
        aliases=["arccos"],
    ),
    Signed(
        "atan",
        mp.atan,
        special=KEEPS_ZEROS | {"inf": lambda: mp.pi / 2, "-inf": lambda: -mp.pi / 2},
        aliases=["arctan"],
    ),
    Signed("sinpi", _sinpi, special=_ODD, breakpoints=_HALVES, estimates=_formulas(_sinpi_formula)),
    Signed(
        "cospi",
        mp.cospi,
        special=NAN_AT_INFINITIES,
        breakpoints=_HALVES,
        estimates=_formulas(_cospi_formula),
    ),
    Signed("tanpi", _tanpi, special=_ODD, breakpoints=_HALVES, estimates=_formulas(_tanpi_formula)),
    # sin(pi x) / (pi x), as in NumPy, torch and JAX. No standard gives its zeros a sign.
    Signed(
        "sinc",
        mp.sincpi,
        special={"inf": 0, "-inf": 0},
        signed_zeros=False,
        breakpoints=_HALVES,
        estimates=_formulas(_sinc_formula),
    ),
]
