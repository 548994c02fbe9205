"""Circular functions, in radians and in half turns, and their inverses."""

from math import copysign, inf, nan, pi
from typing import Any

import mpmath as mp
import numpy as np

from fpcheck import Formula, Wave
from fpcheck_ops import trigonometric64
from fpcheck_ops.common import KEEPS_ZEROS, NAN_AT_INFINITIES, ODD_RISING, Signed
from fpcheck_ops.elementary import SINPI_ERROR, cospi, half_turns, sinpi


def _with_bound(value: float, r: float) -> tuple[float, float]:
    """A sinpi or cospi and its error bound. At multiples of a half it is exactly 0, 1 or -1."""
    is_exact = abs(abs(r) - 0.25) == 0.25  # r is 0, 1/2 or -1/2.
    return (np.rint(value), 0.0) if is_exact else (value, abs(value) * SINPI_ERROR)


def _sinpi_formula(x: float) -> tuple[float, float]:
    r, sign = half_turns(abs(x))
    # Adding 0 makes every zero positive, and the last factor then gives it the sign of x.
    return _with_bound((sinpi(r) * sign + 0.0) * copysign(1.0, x), r)


def _cospi_formula(x: float) -> tuple[float, float]:
    r, sign = half_turns(x)
    return _with_bound(cospi(r) * sign + 0.0, r)


def _tanpi_formula(x: float) -> tuple[float, float]:
    r, sign = half_turns(abs(x))
    # IEEE 754's signs at the zeros and poles are those of sinpi / cospi.
    value = (sinpi(r) * sign + 0.0) * copysign(1.0, x) / (cospi(r) * sign + 0.0)
    return value, 0.0 if abs(r) == 0.25 or abs(r) == 0.5 else abs(value) * (2.5 * SINPI_ERROR)


def _sinc_formula(x: float) -> tuple[float, float]:
    r, sign = half_turns(x)
    value = sinpi(r) * sign / (pi * x)
    return value, abs(value) * (1.5 * SINPI_ERROR)


def _sinpi(x: Any) -> Any:
    return mp.sinpi(x) or (0.0 if x > 0 else -0.0)


def _tanpi(x: Any) -> Any:
    sine, cosine = _sinpi(x), mp.cospi(x)
    if not cosine:
        return sine * inf
    return sine / cosine if sine else sine * float(cosine)


def waves(**shape: Any) -> list[Wave]:
    """The estimates of an op that has one shape of `Wave` on both sides of zero."""
    return [Wave(-inf, -1, **shape), Wave(1, inf, **shape)]


def beyond_table(evaluate: Any) -> list[Formula]:
    """The estimates of an op in half turns. From 2^24 on, every float32 is an even integer."""
    return [Formula(-(2.0**24), -_TABLE_END, evaluate), Formula(_TABLE_END, 2.0**24, evaluate)]


_TABLE_END = 8  # Beyond this magnitude, formulas take over from the table.
HALVES = [k / 2 for k in range(-2 * _TABLE_END, 2 * _TABLE_END + 1) if k]
_ODD_SPECIAL = KEEPS_ZEROS | NAN_AT_INFINITIES

OPS = [
    Signed(
        "sin",
        mp.sin,
        special=_ODD_SPECIAL,
        estimates=waves(),
        rising=[(-1.5707, 1.5707)],
        falling=[(-4.7123, -1.5708), (1.5708, 4.7123)],
        symmetry="odd",
        bounds=(-1, 1),
    ),
    Signed(
        "cos",
        mp.cos,
        special=NAN_AT_INFINITIES,
        estimates=waves(shift=0.25),
        rising=[(-3.1415, 0)],
        falling=[(0, 3.1415)],
        symmetry="even",
        bounds=(-1, 1),
    ),
    Signed(
        "tan",
        mp.tan,
        special=_ODD_SPECIAL,
        estimates=waves(tangent=True),
        rising=[(-1.5707, 1.5707)],
        symmetry="odd",
    ),
    Signed(
        "asin",
        lambda x: mp.asin(x) if abs(x) <= 1 else nan,
        special=_ODD_SPECIAL,
        aliases=["arcsin"],
        bounds=(-pi / 2, pi / 2),
        **ODD_RISING,
    ),
    Signed(
        "acos",
        lambda x: mp.acos(x) if abs(x) <= 1 else nan,
        special=NAN_AT_INFINITIES,
        aliases=["arccos"],
        falling=[(-1, 1)],
        bounds=(0, pi),
    ),
    Signed(
        "atan",
        mp.atan,
        special=KEEPS_ZEROS | {"inf": lambda: mp.pi / 2, "-inf": lambda: -mp.pi / 2},
        aliases=["arctan"],
        bounds=(-pi / 2, pi / 2),
        **ODD_RISING,
    ),
    Signed(
        "sinpi",
        _sinpi,
        special=_ODD_SPECIAL,
        breakpoints=HALVES,
        estimates=beyond_table(_sinpi_formula),
        formula64=trigonometric64.sinpi_formula,
        rising=[(-0.5, 0.5)],
        falling=[(-1.5, -0.5), (0.5, 1.5)],
        symmetry="odd",
        bounds=(-1, 1),
    ),
    Signed(
        "cospi",
        mp.cospi,
        special=NAN_AT_INFINITIES,
        breakpoints=HALVES,
        estimates=beyond_table(_cospi_formula),
        formula64=trigonometric64.cospi_formula,
        rising=[(-1, 0)],
        falling=[(0, 1)],
        symmetry="even",
        bounds=(-1, 1),
    ),
    Signed(
        "tanpi",
        _tanpi,
        special=_ODD_SPECIAL,
        breakpoints=HALVES,
        estimates=beyond_table(_tanpi_formula),
        formula64=trigonometric64.tanpi_formula,
        rising=[(-0.5, 0.5)],
        symmetry="odd",
    ),
    Signed(
        "asinpi",
        lambda x: mp.asin(x) / mp.pi if abs(x) <= 1 else nan,
        special=_ODD_SPECIAL,
        bounds=(-0.5, 0.5),
        **ODD_RISING,
    ),
    Signed(
        "acospi",
        lambda x: mp.acos(x) / mp.pi if abs(x) <= 1 else nan,
        special=NAN_AT_INFINITIES,
        falling=[(-1, 1)],
        bounds=(0, 1),
    ),
    Signed(
        "atanpi",
        lambda x: mp.atan(x) / mp.pi,
        special=KEEPS_ZEROS | {"inf": 0.5, "-inf": -0.5},
        bounds=(-0.5, 0.5),
        **ODD_RISING,
    ),
    # sin(pi x) / (pi x), as in NumPy, torch and JAX. No standard gives its zeros a sign.
    Signed(
        "sinc",
        mp.sincpi,
        special={"inf": 0, "-inf": 0},
        signed_zeros=False,
        breakpoints=HALVES,
        estimates=beyond_table(_sinc_formula),
        formula64=trigonometric64.sinc_formula,
        rising=[(-1.4302, 0)],
        falling=[(0, 1.4302)],
        symmetry="even",
        bounds=(-0.2173, 1),
    ),
]
