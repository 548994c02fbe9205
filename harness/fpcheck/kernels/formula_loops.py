"""The loops around an op's formula. Each formula is compiled apart from the judge, on demand."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

from numba.extending import register_jitable

from fpcheck.code_fingerprint import referents
from fpcheck.kernels.compiler import OPTIONS, Record, doubles_at, formula_call_at, inline, strip_at
from fpcheck.kernels.estimate.pointwise import input_value
from fpcheck.kernels.gpu.layout import arguments_at, read_inputs


class _Places(NamedTuple):
    """The addresses of the arrays that a formula's estimates go to."""

    anchors_at: int
    remainders_at: int
    bounds_at: int


def loops(formula: Callable[..., Any], arguments: int) -> dict[str, Callable[..., None]]:
    """For the CPU, `loop(call, count)`; for the GPU, a kernel over a batch's strips."""
    helpers = [formula]
    for helper in helpers:
        helpers += [
            f for f in referents(helper) if isinstance(f, FunctionType) and f not in helpers
        ]
        register_jitable(forceinline=True, **OPTIONS)(helper)

    @inline
    def unary(places: _Places, i: int, x: float, _y: float) -> None:
        doubles_at(places.anchors_at, i)[0], doubles_at(places.bounds_at, i)[0] = formula(x)

    @inline
    def binary(places: _Places, i: int, x: float, y: float) -> None:
        anchor, remainder, bound = formula(x, y)
        doubles_at(places.anchors_at, i)[0] = anchor
        doubles_at(places.remainders_at, i)[0] = remainder
        doubles_at(places.bounds_at, i)[0] = bound

    paired = arguments == 2
    estimate = binary if paired else unary

    def on_cpu(call_at: int, count: int) -> None:
        call = formula_call_at(call_at, 0)
        places, x, y = _places(call), doubles_at(call.x_at, 0), doubles_at(call.y_at, 0)
        for i in range(count):
            estimate(places, i, x[i], y[i] if paired else 0.0)

    def on_gpu(batch: Record, strip_index: int, thread: int, threads: int) -> None:
        strip = strip_at(batch.strips_at, strip_index)
        if strip.formula != batch.formula:
            return
        places, values_at, offset = _places(batch), batch.input_values_at, strip.offset
        inputs = read_inputs(strip)
        for i in range(thread, strip.count, threads):
            bits, partner = arguments_at(inputs, i)
            x, y = input_value(values_at, bits), input_value(values_at, partner)
            estimate(places, offset + i, x, y)

    return {"cpu": on_cpu, "gpu": on_gpu}


@inline
def _places(record: Record) -> _Places:
    return _Places(record.anchors_at, record.remainders_at, record.bounds_at)
