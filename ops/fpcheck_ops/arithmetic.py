"""Roots, reciprocals, sign operations, rounding to integers, and predicates."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import copysign, inf, nan
from typing import Any

import mpmath as mp
import numpy as np

from fpcheck import Format, Formula, Op
from fpcheck_ops import casts
from fpcheck_ops.common import (
    EVEN_VALLEY,
    EVERYWHERE,
    KEEPS_INFINITIES,
    KEEPS_ZEROS,
    ODD_RISING,
    POSITIVE,
    RISING,
    Signed,
    exactly,
)
from fpcheck_ops.elementary import split

_Exact = partial(Signed, correctly_rounded=True)


def _to_integer(
    name: str, exact: Callable[[Any], Any], formula: Callable[[float], float], **more: Any
) -> Op:
    """An op that rounds to an integer. A result of zero keeps the input's sign."""

    def evaluate(x: float) -> tuple[float, float]:
        return formula(x), 0.0

    # From 2^23 on, every float32 is an integer, so a table fits again.
    return _Exact(
        name,
        lambda x: exact(x) or (-0.0 if x < 0 else 0.0),
        special=KEEPS_ZEROS | KEEPS_INFINITIES,
        estimates=[Formula(-(2.0**23), -0.5, evaluate), Formula(0.5, 2.0**23, evaluate)],
        formula64=exactly(formula),
        **RISING | more,
    )


def _predicate(
    name: str, finite: Callable[[Any], bool], true_at: list[str], test: Callable[[float], bool]
) -> Op:
    """A predicate that is `finite` of mpmath numbers, and `test` of any float."""
    special = {x: x in true_at for x in ("+0", "-0", "inf", "-inf", "nan", "-nan")}
    formula64 = exactly(lambda x: 1.0 if test(x) else 0.0)
    return Op(name, finite, special=special, formula64=formula64, kind="predicate")


def _refined_root(x: Any) -> tuple[Any, Any]:
    """sqrt and its bound, which is 0 at exact roots, since directed rounding must know those."""
    root = np.sqrt(x)
    is_exact = (root.astype(np.float32) == root) & (root * root == x)
    return root, np.where(is_exact, 0, root * 2.0**-53)


def _exact_cube_root(x: Any) -> tuple[Any, Any]:
    """cbrt with a bound of 0 where it is exact, so has 8 bits at most; elsewhere of infinity."""
    fraction, exponent = np.frexp(np.cbrt(x))
    root = np.ldexp(np.rint(fraction * 256) / 256, exponent)
    return root, np.where(root * root * root == x, 0, inf)


def _logb(x: float) -> float:
    if x == 0:
        return -inf
    return float(split(x)[1]) if abs(x) < inf else abs(x)


_DIRECTED = {
    "down": _to_integer("floor", mp.floor, np.floor),
    "up": _to_integer("ceil", mp.ceil, np.ceil),
    "zero": _to_integer("trunc", lambda x: mp.sign(x) * mp.floor(abs(x)), np.trunc, symmetry="odd"),
}


def _rint_in_a_mode(source: Format, result: Format) -> Op | None:
    """The op that C's rint becomes in a directed rounding mode: floor, ceil or trunc."""
    op = _DIRECTED.get(result.rounding)
    return op and replace(op, name="rint")


_RECIPROCAL = {"+0": inf, "-0": -inf, "inf": 0.0}

OPS = [
    _Exact(
        "sqrt",
        lambda x: mp.sqrt(x) if x > 0 else nan,
        special=KEEPS_ZEROS | {"inf": inf, "-inf": nan},
        refine=_refined_root,
        rising=POSITIVE,
    ),
    _Exact(
        "cast",
        lambda x: x,
        special=KEEPS_ZEROS | KEEPS_INFINITIES,
        formula64=exactly(lambda x: x),
        rational=True,
        kind="cast",
        variant=casts.with_integers,
        aliases=["astype"],
        **ODD_RISING,
    ),
    Signed(
        "rsqrt",
        lambda x: 1 / mp.sqrt(x) if x > 0 else nan,
        special=_RECIPROCAL | {"-inf": nan},
        falling=[(2.0**-149, inf)],
    ),
    Signed(
        "cbrt",
        lambda x: mp.sign(x) * mp.cbrt(abs(x)),
        special=KEEPS_ZEROS | KEEPS_INFINITIES,
        refine=_exact_cube_root,
        **ODD_RISING,
    ),
    _Exact(
        "square", lambda x: x * x, special={"inf": inf, "-inf": inf}, bounds=(0, inf), **EVEN_VALLEY
    ),
    _Exact(
        "reciprocal",
        lambda x: 1 / x,
        special=_RECIPROCAL | {"-inf": -0.0},
        aliases=["recip"],
        falling=[(-inf, -(2.0**-149)), (2.0**-149, inf)],
        symmetry="odd",
    ),
    _Exact(
        "abs",
        abs,
        special={"inf": inf, "-inf": inf},
        formula64=exactly(abs),
        aliases=["fabs", "absolute"],
        bounds=(0, inf),
        **EVEN_VALLEY,
    ),
    _Exact(
        "negative",
        lambda x: -x,
        special={"+0": -0.0, "-0": 0.0, "inf": -inf, "-inf": inf},
        formula64=exactly(lambda x: -x),
        aliases=["neg"],
        falling=EVERYWHERE,
        symmetry="odd",
    ),
    # Libraries disagree on the sign of sign(-0).
    _Exact(
        "sign",
        mp.sign,
        special={"inf": 1, "-inf": -1},
        formula64=exactly(lambda x: copysign(1.0, x) if abs(x) > 0 else x),
        signed_zeros=False,
        bounds=(-1, 1),
        **ODD_RISING,
    ),
    _Exact(
        "logb",
        lambda x: mp.frexp(x)[1] - 1,
        special={"+0": -inf, "-0": -inf, "inf": inf, "-inf": inf},
        formula64=exactly(_logb),
        **EVEN_VALLEY,
    ),
    *_DIRECTED.values(),
    _to_integer("rint", mp.nint, np.rint, symmetry="odd", variant=_rint_in_a_mode),
    # C's round, which takes halves away from zero. Adding the float64 just below a half
    # reaches the next integer from a half, and from nothing less.
    _to_integer(
        "round",
        lambda x: mp.sign(x) * mp.floor(mp.fadd(abs(x), 0.5, exact=True)),
        lambda x: np.trunc(x + np.copysign(0.5 - 2.0**-54, x)),
        symmetry="odd",
    ),
    _predicate("isnan", lambda x: False, ["nan", "-nan"], lambda x: x != x),
    _predicate("isinf", lambda x: False, ["inf", "-inf"], lambda x: abs(x) == inf),
    _predicate("isfinite", lambda x: True, ["+0", "-0"], lambda x: abs(x) < inf),
    _predicate("signbit", lambda x: x < 0, ["-0", "-inf", "-nan"], lambda x: copysign(1.0, x) < 0),
]
