"""The loops around an op's formula. Each formula is compiled apart from the judge, on demand."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba.extending import register_jitable

from fpcheck.description import referents
from fpcheck.kernels.compiler import OPTIONS, doubles_at, formula_call_at, inline


def loops(formula: Callable[..., Any], arguments: int) -> dict[str, Callable[[int, int], None]]:
    """For the CPU, `loop(call, count)`; for the GPU, `loop(call, thread)`."""
    helpers = [formula]
    for helper in helpers:
        helpers += [
            f for f in referents(helper) if isinstance(f, FunctionType) and f not in helpers
        ]
        register_jitable(forceinline=True, **OPTIONS)(helper)

    @inline
    def unary(places: tuple[int, ...], i: int) -> None:
        doubles_at(places[2], i)[0], doubles_at(places[4], i)[0] = formula(
            doubles_at(places[0], i)[0]
        )

    @inline
    def binary(places: tuple[int, ...], i: int) -> None:
        anchor, remainder, bound = formula(doubles_at(places[0], i)[0], doubles_at(places[1], i)[0])
        doubles_at(places[2], i)[0], doubles_at(places[3], i)[0] = anchor, remainder
        doubles_at(places[4], i)[0] = bound

    estimate = unary if arguments == 1 else binary

    def on_cpu(call_at: int, count: int) -> None:
        places = _places(call_at)
        for i in range(count):
            estimate(places, i)

    def on_gpu(call_at: int, thread: int) -> None:
        if thread < formula_call_at(call_at, 0).count:
            estimate(_places(call_at), thread)

    return {"cpu": on_cpu, "gpu": on_gpu}


@inline
def _places(call_at: int) -> tuple[int, ...]:
    call = formula_call_at(call_at, 0)
    return call.x_at, call.y_at, call.anchors_at, call.remainders_at, call.bounds_at
