"""The ops that take a float apart, or scale it by a power of two; and sincos."""

from collections.abc import Callable
from fractions import Fraction
from math import copysign, inf, isfinite
from typing import Any

import mpmath as mp
import numpy as np

from fpcheck import Formula, Op, two_results
from fpcheck_ops import arithmetic, trigonometric
from fpcheck_ops.common import (
    KEEPS_INFINITIES,
    KEEPS_ZEROS,
    NEGATIVE,
    POSITIVE,
    Estimate,
    Estimate64,
    Signed,
    exactly,
    op_named,
)
from fpcheck_ops.elementary import power_of_two, split

_INT_MAX = 2**31 - 1
_OUT_OF_RANGE = 2300  # Scaling by so many binades takes every float beyond every format.


def _exact_part(name: str, exact: Callable[[Any], Any], formula: Any, **special: float) -> Op:
    """A part of a float, which `formula` gives with no error for any finite one but zero."""
    listed = KEEPS_ZEROS | KEEPS_INFINITIES | special
    at_infinity = abs(listed["inf"])

    def of_any(x: float) -> float:
        part = formula(x)
        return part if 0 < abs(x) < inf else copysign(at_infinity, x) if abs(x) == inf else x

    return Signed(
        name,
        exact,
        special=listed,
        estimates=[Formula(-inf, inf, lambda x: (of_any(x), 0.0))],
        formula64=exactly(of_any),
        correctly_rounded=True,
    )


def _exponent(name: str, offset: int, special: dict[str, Any]) -> Op:
    return Op(
        name,
        lambda x: mp.frexp(x)[1] - 1 + offset,
        special=special,
        formula64=exactly(lambda x: float(split(x)[1] + offset)),
        integers=["result"],
        falling=NEGATIVE,
        rising=POSITIVE,
    )


def _fraction(x: Any) -> Any:
    whole = mp.sign(x) * mp.floor(abs(x))
    return x - whole or (-0.0 if x < 0 else 0.0)


def _ldexp_formula(x: float, n: float) -> Estimate:
    return x * power_of_two(int(min(max(n, -400.0), 400.0))), 0.0, 0.0


def _ldexp_formula64(x: float, n: float) -> Estimate64:
    fraction, exponent = split(x)
    if not 0 < abs(x) < inf:
        return x, 0.0, 0.0, 0.0
    return copysign(fraction, x), 0.0, 0.0, exponent + min(max(n, -_OUT_OF_RANGE), _OUT_OF_RANGE)


# C leaves some of these results to the implementation, within limits.
_ILOGB_OF_ZERO = -_INT_MAX - 1, -_INT_MAX
_ILOGB_SPECIAL = {"+0": _ILOGB_OF_ZERO, "-0": _ILOGB_OF_ZERO, "inf": _INT_MAX, "-inf": _INT_MAX}
_FREXP_SPECIAL = {"+0": 0, "-0": 0, "inf": None, "-inf": None, "nan": None}

OPS = [
    two_results("sincos", *(op_named(name, trigonometric.OPS) for name in ("sin", "cos"))),
    two_results(
        "frexp",
        _exact_part("frexp[0]", lambda x: mp.frexp(x)[0], lambda x: copysign(split(x)[0] / 2, x)),
        _exponent("frexp[1]", 1, _FREXP_SPECIAL),
    ),
    two_results(
        "modf",
        _exact_part(
            "modf[0]",
            _fraction,
            lambda x: copysign(x - np.trunc(x), x),
            **{"inf": 0.0, "-inf": -0.0},
        ),
        op_named("trunc", arithmetic.OPS),
    ),
    _exponent("ilogb", 0, _ILOGB_SPECIAL | {"nan": (-_INT_MAX - 1, _INT_MAX)}),
    Signed(
        "ldexp",
        lambda x, n: x * Fraction(2) ** int(min(max(n, -_OUT_OF_RANGE), _OUT_OF_RANGE)),
        arguments=2,
        integers=["y"],
        special=lambda x, n: None if x and isfinite(x) else x,
        formula=_ldexp_formula,
        formula64=_ldexp_formula64,
        rational=True,
        correctly_rounded=True,
        aliases=["scalbn"],
    ),
]
