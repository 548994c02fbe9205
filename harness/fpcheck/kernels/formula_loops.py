"""The loops around an op's formula. Each formula is compiled apart from the judge, on demand."""

from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, TypeAlias

import numpy as np
from numba.extending import register_jitable

from fpcheck.code_fingerprint import referents
from fpcheck.kernels import double_double
from fpcheck.kernels.compiler import OPTIONS, UNFUSED, Record, inline, inline_unfused
from fpcheck.kernels.gpu.layout import arguments_at, read_inputs
from fpcheck.kernels.memory import (
    doubles_at,
    formula_call_at,
    local_copy,
    local_zeros,
    longs_at,
    strip_at,
)
from fpcheck.kernels.patterns import input_value
from fpcheck.kernels.records import ESTIMATED
from fpcheck.kernels.scalars import bits_of_double, f64, i64, larger, smaller, u64

Formula: TypeAlias = Callable[..., Any]
_STAGED = 256
_staging_area = local_zeros(np.dtype([(name, "f8", _STAGED) for name in ESTIMATED], align=True))


def loop(formula: Formula, arguments: int, kind: str) -> Callable[..., None]:
    """The function that applies a formula to many inputs.

    Its kind is `cpu`, `gpu` or `complex`. For an `Op.formula64` it is the type of the arguments:
    `float64`, `int64` or `uint64`.
    """
    _make_compilable(formula, OPTIONS if kind in ("cpu", "gpu", "complex") else UNFUSED)
    if kind == "float64":
        return _for_float64(_of_four(formula, arguments))
    if kind in ("int64", "uint64"):
        number = i64 if kind == "int64" else u64
        if arguments == 2:
            return _on_cpu(_distance(formula, number))
        return _for_float64(inline_unfused(lambda x, y, z, w: formula(number(bits_of_double(x)))))
    if kind == "complex":
        return _for_complex(_of_four(formula, arguments))
    estimate = _estimate(formula, arguments)
    return _on_gpu(estimate) if kind == "gpu" else _on_cpu(_from_arrays(estimate))


def _make_compilable(formula: Formula, options: Mapping[str, Any]) -> None:
    helpers = [formula]
    for helper in helpers:
        called = (f for f in referents(helper) if isinstance(f, FunctionType))
        helpers += [
            f for f in called if f not in helpers and f.__module__ != double_double.__name__
        ]
        register_jitable(forceinline=True, **options)(helper)


def _of_four(formula: Formula, arguments: int) -> Formula:
    """A formula that takes four arguments, and ignores those that the op lacks."""
    ignoring = {
        1: lambda x, y, z, w: formula(x),
        2: lambda x, y, z, w: formula(x, y),
        3: lambda x, y, z, w: formula(x, y, z),
        4: lambda x, y, z, w: formula(x, y, z, w),
    }
    return inline_unfused(ignoring[arguments])


def _estimate(formula: Formula, arguments: int) -> Callable[..., None]:
    of_four = _of_four(formula, arguments)

    def unary(out: Record, i: int, x: float, _y: float, _z: float) -> None:
        doubles_at(out.anchors_at, i)[0], doubles_at(out.bounds_at, i)[0] = formula(x)

    def several(out: Record, i: int, x: float, y: float, z: float) -> None:
        anchor, remainder, bound = of_four(x, y, z, 0.0)
        doubles_at(out.anchors_at, i)[0] = anchor
        doubles_at(out.remainders_at, i)[0] = remainder
        doubles_at(out.bounds_at, i)[0] = bound

    return inline(unary if arguments == 1 else several)


def _from_arrays(estimate: Callable[..., None]) -> Callable[..., None]:
    @inline
    def apply(call: Record, i: int) -> None:
        x, y = doubles_at(call.x_at, i)[0], doubles_at(call.y_at, i)[0]
        estimate(call, i, x, y, doubles_at(call.z_at, i)[0])

    return apply


def _for_float64(formula: Formula) -> Callable[..., None]:
    def stage(out: Record, i: int, x: float, y: float, z: float, w: float) -> None:
        out.anchor[i], out.remainder[i], out.bound[i], out.exponent[i] = formula(x, y, z, w)

    return _staged(inline_unfused(stage), is_complex=False)


def _for_complex(formula: Formula) -> Callable[..., None]:
    def stage(out: Record, i: int, x: float, y: float, z: float, w: float) -> None:
        real, imaginary = formula(x, y, z, w)
        out.anchor[i], out.remainder[i], out.bound[i] = real
        out.im_anchor[i], out.im_remainder[i], out.im_bound[i] = imaginary

    return _staged(inline_unfused(stage), is_complex=True)


def _staged(stage: Callable[..., None], is_complex: bool) -> Callable[..., None]:
    """A loop that writes its estimates to the stack first.

    One that reads a table vectorises only if LLVM can see that it does not write to it.
    """

    def staged_loop(call_at: int, count: int) -> None:
        call, staged = local_copy(formula_call_at(call_at, 0)), _staging_area()
        for start in range(0, count, _STAGED):
            x, y = doubles_at(call.x_at, start), doubles_at(call.y_at, start)
            z, w = doubles_at(call.z_at, start), doubles_at(call.w_at, start)
            size = smaller(_STAGED, count - start)
            for i in range(size):
                stage(staged, i, x[i], y[i], z[i], w[i])
            for i in range(size):
                doubles_at(call.anchors_at, start)[i] = staged.anchor[i]
                doubles_at(call.remainders_at, start)[i] = staged.remainder[i]
                doubles_at(call.bounds_at, start)[i] = staged.bound[i]
            for i in range(0 if is_complex else size):
                doubles_at(call.exponents_at, start)[i] = staged.exponent[i]
            for i in range(size if is_complex else 0):
                doubles_at(call.im_anchors_at, start)[i] = staged.im_anchor[i]
                doubles_at(call.im_remainders_at, start)[i] = staged.im_remainder[i]
                doubles_at(call.im_bounds_at, start)[i] = staged.im_bound[i]

    return staged_loop


def _distance(formula: Formula, number: Any) -> Callable[..., None]:
    """For integers, which a float64 cannot hold, the anchor is how far off the result is."""

    @inline
    def apply(call: Record, i: int) -> None:
        x, y = number(longs_at(call.x_at, i)[0]), number(longs_at(call.y_at, i)[0])
        right, got = number(formula(x, y)), number(longs_at(call.results_at, i)[0])
        doubles_at(call.anchors_at, i)[0] = f64(u64(larger(right, got)) - u64(smaller(right, got)))

    return apply


def _on_cpu(apply: Callable[..., None]) -> Callable[..., None]:
    def on_cpu(call_at: int, count: int) -> None:
        call = local_copy(formula_call_at(call_at, 0))
        for i in range(count):
            apply(call, i)

    return on_cpu


def _on_gpu(estimate: Callable[..., None]) -> Callable[..., None]:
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
            estimate(batch, offset + i, x, y, 0.0)

    return on_gpu
