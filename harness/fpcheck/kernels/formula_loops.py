"""The loops around an op's formula. Each formula is compiled apart from the judge, on demand."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba.extending import register_jitable

from fpcheck.code_fingerprint import referents
from fpcheck.kernels.compiler import OPTIONS, Record, inline
from fpcheck.kernels.gpu.layout import arguments_at, read_inputs
from fpcheck.kernels.memory import doubles_at, formula_call_at, local_copy, strip_at
from fpcheck.kernels.patterns import input_value


def loops(formula: Callable[..., Any], arguments: int) -> dict[str, Callable[..., None]]:
    """The functions that apply a formula to many inputs, for the `cpu` and for the `gpu`."""
    helpers = [formula]
    for helper in helpers:
        helpers += [
            f for f in referents(helper) if isinstance(f, FunctionType) and f not in helpers
        ]
        register_jitable(forceinline=True, **OPTIONS)(helper)

    @inline
    def unary(out: Record, i: int, x: float, _y: float) -> None:
        doubles_at(out.anchors_at, i)[0], doubles_at(out.bounds_at, i)[0] = formula(x)

    @inline
    def binary(out: Record, i: int, x: float, y: float) -> None:
        anchor, remainder, bound = formula(x, y)
        doubles_at(out.anchors_at, i)[0] = anchor
        doubles_at(out.remainders_at, i)[0] = remainder
        doubles_at(out.bounds_at, i)[0] = bound

    paired = arguments == 2
    estimate = binary if paired else unary

    def on_cpu(call_at: int, count: int) -> None:
        call = local_copy(formula_call_at(call_at, 0))
        x, y = doubles_at(call.x_at, 0), doubles_at(call.y_at, 0)
        for i in range(count):
            estimate(call, i, x[i], y[i] if paired else 0.0)

    def on_gpu(shared_batch: Record, strip_index: int, thread: int, threads: int) -> None:
        batch = local_copy(shared_batch)
        strip = strip_at(batch.strips_at, strip_index)
        if strip.formula != batch.formula:
            return
        inputs = read_inputs(strip)
        offset = strip.offset
        for i in range(thread, strip.count, threads):
            x_bits, y_bits = arguments_at(inputs, i)
            x = input_value(batch.input_values_at, x_bits)
            y = input_value(batch.input_values_at, y_bits)
            estimate(batch, offset + i, x, y)

    return {"cpu": on_cpu, "gpu": on_gpu}
