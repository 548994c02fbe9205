"""What the families of ops share. Special cases follow IEEE 754 (9.2) and C's Annex F."""

from collections.abc import Callable, Iterable
from functools import partial
from math import inf, isfinite
from typing import Any, TypeAlias

from fpcheck import Op, UsageError

Estimate: TypeAlias = tuple[float, float, float]  # Anchor, remainder and bound.
Estimate64: TypeAlias = tuple[float, float, float, float]  # Those, and their binary exponent.

# An op whose zeros have a defined sign.
Signed = partial(Op, signed_zeros=True)

KEEPS_ZEROS = {"+0": 0.0, "-0": -0.0}
KEEPS_INFINITIES = {"inf": inf, "-inf": -inf}
NAN_AT_INFINITIES = {"inf": float("nan"), "-inf": float("nan")}

EVERYWHERE = [(-inf, inf)]
POSITIVE, NEGATIVE = [(0.0, inf)], [(-inf, 0.0)]
RISING: dict[str, Any] = {"rising": EVERYWHERE}
ODD_RISING: dict[str, Any] = {"rising": EVERYWHERE, "symmetry": "odd"}
EVEN_VALLEY: dict[str, Any] = {"falling": NEGATIVE, "rising": POSITIVE, "symmetry": "even"}

# A turning point is irrational, so it is given truncated to seven decimals. The rising and falling
# ranges leave a gap of one last decimal, in which the true point lies.
_LAST_DECIMAL = 1e-7


def require_finite(op: str, name: str, value: float, *, nonzero: bool = False) -> None:
    """Raise UsageError unless an op's parameter is finite and, if need be, not zero."""
    if not isfinite(value) or (nonzero and value == 0):
        wanted = "a finite number other than 0" if nonzero else "a finite number"
        raise UsageError(f"{op}: {name} must be {wanted}, not {value!r}")


def op_named(name: str, ops: Iterable[Op]) -> Op:
    return next(op for op in ops if op.name == name)


def exactly(function: Callable[[float], float]) -> Callable[[float], Estimate64]:
    """The `formula64` of an op of one argument that a function gives with no error."""
    return lambda x: (function(x), 0.0, 0.0, 0.0)


def signed(sign: float, estimate: Estimate64) -> Estimate64:
    """An estimate times 1 or -1."""
    anchor, remainder, bound, exponent = estimate
    return sign * anchor, sign * remainder, bound, exponent


def valley(bottom: float) -> dict[str, Any]:
    """The ranges of an op that falls until x is `bottom`, which is negative, and then rises."""
    return {"falling": [(-inf, bottom - _LAST_DECIMAL)], "rising": [(bottom, inf)]}


def rise_between(turn: float) -> dict[str, Any]:
    """The ranges of an op that rises from `-turn` to `turn`, and falls everywhere else."""
    beyond = turn + _LAST_DECIMAL
    return {"falling": [(-inf, -beyond), (beyond, inf)], "rising": [(-turn, turn)]}
