"""Declares a derivative. No standard covers these, so the signs of their zeros are left open."""

from collections.abc import Mapping
from math import inf, nan
from typing import Any

from fpcheck import Op
from fpcheck_ops import (
    activations,
    arithmetic,
    bessel,
    exponential,
    gamma,
    gaussian,
    hyperbolic,
    rectifiers,
    trigonometric,
)
from fpcheck_ops.common import NEGATIVE, POSITIVE

_FAMILIES = exponential, trigonometric, hyperbolic, gaussian, gamma, bessel, activations
FUNCTIONS = {op.name: op for family in (*_FAMILIES, rectifiers, arithmetic) for op in family.OPS}

EVEN_PEAK: dict[str, Any] = {"rising": NEGATIVE, "falling": POSITIVE, "symmetry": "even"}
_HINTS = "breakpoints", "estimates", "refine", "formula64", "formula64_range"
_PROPERTIES = "rising", "falling", "symmetry", "bounds"


def derivative(
    function: str | Op,
    slope: Any,
    *,
    poles: Mapping[Any, float] | None = None,
    kinks: tuple[float, ...] = (),
    **more: Any,
) -> Op:
    """The op `<function>_grad`. It is unspecified at NaN, the infinities, `poles` and `kinks`.

    `slope` is its expression, or an op that it equals. `poles` is like an op's `special`, and gives
    the limits. A target that flushes a subnormal input to a pole at zero must return that limit.
    """
    function = FUNCTIONS[function] if isinstance(function, str) else function
    if isinstance(slope, Op):
        more = {field: getattr(slope, field) for field in (*_HINTS, *_PROPERTIES)} | more
        slope = slope.exact
    more["breakpoints"] = [*more.get("breakpoints", ()), *kinks]
    return Op(
        f"{function.name}_grad",
        slope,
        special=poles or {},
        unspecified=[nan, inf, -inf, *map(float, poles or ()), *kinks],
        aliases=[f"{alias}_grad" for alias in function.aliases],
        derivative_of=function.name,
        **more,
    )


def at_zero(above: float, below: float) -> dict[Any, float]:
    """The `poles` of a derivative that has these limits on the two sides of zero."""
    return {"+0": above, "-0": below}
