"""Casts, bit patterns and branch-free choices for single numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fpcheck.kernels.compiler import inline, machine_operation

# Numba widens integer arithmetic to 64 bits, which halves a vector's lanes, unless it is cast back.
i32: Any = np.int32
u32: Any = np.uint32
i64: Any = np.int64
u64: Any = np.uint64
f32: Any = np.float32
f64: Any = np.float64
widen: Callable[[Any], int] = i64

MAGNITUDE = 0x7FFFFFFF  # All the bits of a float32 but its sign.
INFINITY = 0x7F800000  # A float32 whose magnitude is above this is a NaN.


def _reinterpret(source: Any, result: Any) -> Callable[[Any], Any]:
    def define(_typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(result))

        return result(source), emit

    return machine_operation(define)


bits_of_double: Callable[[float], int] = _reinterpret(types.float64, types.int64)
double_of_bits: Callable[[int], float] = _reinterpret(types.int64, types.float64)
bits_of_single: Callable[[float], int] = _reinterpret(types.float32, types.int32)
single_of_bits: Callable[[int], float] = _reinterpret(types.uint32, types.float32)


@machine_operation
def choose(typing: Any, condition: Any, this: Any, that: Any) -> Any:
    """Return `this if condition else that` with no branch, so that it always vectorises."""
    result = typing.unify_types(this, that)

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments)

    return result(types.boolean, result, result), emit


@inline
def larger(a: Any, b: Any) -> Any:
    """The larger number, or `b` if either is NaN. Unlike `max`, this is one instruction."""
    return choose(a > b, a, b)


@inline
def smaller(a: Any, b: Any) -> Any:
    """The smaller number, or `b` if either is NaN."""
    return choose(a < b, a, b)


def _on_numbers(name: str) -> Callable[[float, float], float]:
    def define(_typing: Any, a: Any, b: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            double = arguments[0].type
            prototype = ir.FunctionType(double, [double, double])
            function = builder.module.declare_intrinsic(name, [double], prototype)
            return builder.call(function, arguments, fastmath=("nnan", "nsz"))

        return types.float64(types.float64, types.float64), emit

    return machine_operation(define)


@machine_operation
def add_in_any_order(_typing: Any, total: Any, term: Any) -> Any:
    """Add a term to a loop's sum, whose order LLVM may change so that it vectorises."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=("reassoc",))

    return types.float64(types.float64, types.float64), emit


# These give anything at all for a NaN. In return, a loop that finds a float's extreme vectorises.
larger_number = _on_numbers("llvm.maxnum")
smaller_number = _on_numbers("llvm.minnum")


@inline
def single_value(bits: Any) -> float:
    """The value of a float32 bit pattern."""
    value: float = f64(single_of_bits(u32(bits)))
    return value


@inline
def single_pattern(value: float) -> int:
    """The unsigned bit pattern of the float32 nearest to a value."""
    bits: int = u32(bits_of_single(f32(value)))
    return bits


@inline
def same_sign(a: float, b: float) -> bool:
    return (bits_of_double(a) ^ bits_of_double(b)) >= 0
