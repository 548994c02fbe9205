"""The derivatives of the elementary functions, each written so that it does not cancel."""

from math import inf, pi
from typing import Any

import mpmath as mp

from fpcheck import Formula, Op
from fpcheck_ops.circular import SINE_ERROR, sin_cos
from fpcheck_ops.common import EVEN_VALLEY, ODD_RISING, POSITIVE, RISING
from fpcheck_ops.derivative import EVEN_PEAK, FUNCTIONS, at_zero, derivative
from fpcheck_ops.elementary import ROUNDOFF, SINPI_ERROR, cospi, half_turns, sinpi
from fpcheck_ops.trigonometric import HALVES, beyond_table, waves

_ABOVE_ZERO: dict[str, Any] = {"domain": (0, inf), "poles": at_zero(inf, inf)}
_WITHIN_ONE: dict[str, Any] = {"domain": (-1, 1), "symmetry": "even"}
_BOWL: dict[str, Any] = {"poles": {-1: inf, 1: inf}, "falling": [(-1, 0)], "rising": [(0, 1)]}
_DOME: dict[str, Any] = {"poles": {-1: -inf, 1: -inf}, "rising": [(-1, 0)], "falling": [(0, 1)]}


def _of_base(names: str, log_of_base: Any) -> list[Op]:
    """The derivatives of b^x, b^x - 1, log_b(x) and log_b(1 + x), which have these names."""
    exp, expm1, log, log1p = names.split()

    def exp_slope(x: Any) -> Any:
        return log_of_base * mp.exp(x * log_of_base)

    return [
        derivative(exp, exp_slope, bounds=(0, inf), **RISING),
        derivative(expm1, exp_slope, bounds=(0, inf), **RISING),
        derivative(log, lambda x: 1 / (x * log_of_base), falling=POSITIVE, **_ABOVE_ZERO),
        derivative(
            log1p,
            lambda x: 1 / ((1 + x) * log_of_base),
            domain=(-1, inf),
            poles={-1: inf},
            falling=[(-1, inf)],
        ),
    ]


def _asin_slope(x: Any) -> Any:
    return 1 / mp.sqrt((1 - x) * (1 + x))


def _tan_slope_formula(x: float) -> tuple[float, float]:
    cosine = sin_cos(x)[1]
    value = 1 / (cosine * cosine)
    return value, (2 * SINE_ERROR + 3 * ROUNDOFF) * value  # Two factors, and two roundings.


def _times_pi(value: float) -> tuple[float, float]:
    """pi times a sinpi or a cospi, and its bound. The constant and the product add 2 units."""
    return pi * value, (SINPI_ERROR + 2 * ROUNDOFF) * abs(pi * value)


def _sinpi_slope_formula(x: float) -> tuple[float, float]:
    r, sign = half_turns(x)
    return _times_pi(cospi(r) * sign)


def _cospi_slope_formula(x: float) -> tuple[float, float]:
    r, sign = half_turns(x)
    return _times_pi(-sinpi(r) * sign)


def _tanpi_slope_formula(x: float) -> tuple[float, float]:
    cosine = cospi(half_turns(x)[0])
    value = pi / (cosine * cosine)
    # Two factors, two roundings, and the constant.
    return value, (2 * SINPI_ERROR + 4 * ROUNDOFF) * value if cosine else 0.0


def _tanpi_slope(x: Any) -> Any:
    cosine = mp.cospi(x)
    return mp.pi / (cosine * cosine) if cosine else inf


def _sinc_slope(x: Any) -> Any:
    if abs(x) < 0.5:  # The two terms cancel, so this is the series of their difference.
        return -(mp.pi**2) * x / 3 * mp.hyp0f1(2.5, -((mp.pi * x) ** 2) / 4)
    return (mp.cospi(x) - mp.sincpi(x)) / x


def _sinc_slope_formula(x: float) -> tuple[float, float]:
    r, sign = half_turns(x)
    cosine, sinc = cospi(r), sinpi(r) / (pi * x)
    # The terms may cancel, so the bound is on their sizes. Each meets 5 more roundings at most.
    bound = (SINPI_ERROR + 6 * ROUNDOFF) * (cosine + abs(sinc)) / abs(x)
    return sign * (cosine - sinc) / x, bound


_CIRCULAR = [
    derivative("sin", FUNCTIONS["cos"]),
    derivative(
        "cos",
        lambda x: -mp.sin(x),
        estimates=waves(shift=0.5),
        falling=[(-1.5707, 1.5707)],
        symmetry="odd",
        bounds=(-1, 1),
    ),
    derivative(
        "tan",
        lambda x: mp.sec(x) ** 2,
        estimates=[Formula(-inf, -1, _tan_slope_formula), Formula(1, inf, _tan_slope_formula)],
        falling=[(-1.5707, 0)],
        rising=[(0, 1.5707)],
        symmetry="even",
        bounds=(1, inf),
    ),
    derivative("asin", _asin_slope, bounds=(1, inf), **_WITHIN_ONE, **_BOWL),
    derivative("acos", lambda x: -_asin_slope(x), bounds=(-inf, -1), **_WITHIN_ONE, **_DOME),
    derivative("atan", lambda x: 1 / (1 + x * x), bounds=(0, 1), **EVEN_PEAK),
    derivative(
        "sinpi",
        lambda x: mp.pi * mp.cospi(x),
        breakpoints=HALVES,
        estimates=beyond_table(_sinpi_slope_formula),
        rising=[(-1, 0)],
        falling=[(0, 1)],
        symmetry="even",
    ),
    derivative(
        "cospi",
        lambda x: -mp.pi * mp.sinpi(x),
        breakpoints=HALVES,
        estimates=beyond_table(_cospi_slope_formula),
        falling=[(-0.5, 0.5)],
        symmetry="odd",
    ),
    # Its poles are too many to leave open. It has its limit there.
    derivative(
        "tanpi",
        _tanpi_slope,
        breakpoints=HALVES,
        estimates=beyond_table(_tanpi_slope_formula),
        falling=[(-0.5, 0)],
        rising=[(0, 0.5)],
        symmetry="even",
    ),
    derivative("asinpi", lambda x: _asin_slope(x) / mp.pi, **_WITHIN_ONE, **_BOWL),
    derivative("acospi", lambda x: -_asin_slope(x) / mp.pi, **_WITHIN_ONE, **_DOME),
    derivative("atanpi", lambda x: 1 / (mp.pi * (1 + x * x)), **EVEN_PEAK),
    derivative(
        "sinc",
        _sinc_slope,
        breakpoints=HALVES,
        estimates=beyond_table(_sinc_slope_formula),
        falling=[(-0.6625, 0.6625)],
        symmetry="odd",
    ),
]

_HYPERBOLIC = [
    derivative("sinh", mp.cosh, bounds=(1, inf), **EVEN_VALLEY),
    derivative("cosh", mp.sinh, **ODD_RISING),
    derivative("tanh", lambda x: mp.sech(x) ** 2, bounds=(0, 1), **EVEN_PEAK),
    derivative("asinh", lambda x: 1 / mp.sqrt(1 + x * x), bounds=(0, 1), **EVEN_PEAK),
    derivative(
        "acosh",
        lambda x: 1 / mp.sqrt((x - 1) * (x + 1)),
        domain=(1, inf),
        poles={1: inf},
        falling=[(1, inf)],
    ),
    derivative("atanh", lambda x: 1 / ((1 - x) * (1 + x)), bounds=(1, inf), **_WITHIN_ONE, **_BOWL),
]

_ARITHMETIC = [
    derivative("sqrt", lambda x: 0.5 / mp.sqrt(x), falling=POSITIVE, **_ABOVE_ZERO),
    derivative(
        "rsqrt",
        lambda x: -0.5 / (x * mp.sqrt(x)),
        domain=(0, inf),
        poles=at_zero(-inf, -inf),
        rising=POSITIVE,
    ),
    derivative("cbrt", lambda x: 1 / (3 * mp.cbrt(x * x)), poles=at_zero(inf, inf), **EVEN_PEAK),
    derivative("square", lambda x: 2 * x, correctly_rounded=True, **ODD_RISING),
    derivative("reciprocal", lambda x: -1 / (x * x), poles=at_zero(-inf, -inf), **EVEN_VALLEY),
    derivative(
        "abs", lambda x: -1 if x < 0 else 1, kinks=(0,), correctly_rounded=True, **ODD_RISING
    ),
    derivative("negative", lambda x: -1, correctly_rounded=True, symmetry="even"),
]

OPS = [
    *_of_base("exp expm1 log log1p", 1),
    *_of_base("exp2 exp2m1 log2 log2p1", mp.ln2),
    *_of_base("exp10 exp10m1 log10 log10p1", mp.ln10),
    *_CIRCULAR,
    *_HYPERBOLIC,
    *_ARITHMETIC,
]
