"""How kernels are declared, and the few machine operations that Python cannot spell."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from fpcheck.kernels import double_double

Record: TypeAlias = Any  # One of the layouts in `records`.
Array: TypeAlias = Any  # A record's array field, or a pointer.
Function = TypeVar("Function", bound=Callable[..., Any])

# Fusing a multiply with an add only removes a rounding. No other liberty is taken with floats.
OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
UNFUSED = OPTIONS | {"fastmath": False}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Declare a function that only other compiled code calls."""
    return cast(Function, numba.njit(**_NO_WRAPPERS, **OPTIONS)(function))


def inline(function: Function) -> Function:
    """Declare a kernel that is always inlined, since a loop with a call in it cannot vectorise."""
    return cast(Function, numba.njit(forceinline=True, **_NO_WRAPPERS, **OPTIONS)(function))


def inline_unfused(function: Function) -> Function:
    """Declare an `inline` kernel that recovers its rounding errors, so nothing may be fused."""
    return cast(Function, numba.njit(forceinline=True, **_NO_WRAPPERS, **UNFUSED)(function))


def machine_operation(define: Callable[..., Any]) -> Callable[..., Any]:
    """Declare a Numba intrinsic. `define` returns its signature, and a function that emits it."""
    return cast(Callable[..., Any], intrinsic(define))


@machine_operation
def _fma(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), emit


@overload(double_double.fma, jit_options=UNFUSED | {"forceinline": True})
def _compiled_fma(a, b, c):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
    return lambda a, b, c: _fma(a, b, c)


for _function in double_double.ARITHMETIC:
    register_jitable(forceinline=True, **UNFUSED)(_function)


@machine_operation
def reload_from_here(_typing: Any) -> Any:
    """Keep later loads from being moved above this point, at the cost of no instruction.

    LLVM would otherwise hold every field of a rule and of the format's parameters in registers,
    of which a GPU's thread has few.
    """

    def emit(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)
        return context.get_dummy_value()

    return types.void(), emit


@machine_operation
def call_long(_typing: Any, address: Any, a: Any, b: Any) -> Any:
    """Call the C function at an address, which takes two 64-bit integers."""
    long = types.int64
    prototype = types.ExternalFunctionPointer(long(long, long), get_pointer=None)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        function = builder.inttoptr(arguments[0], context.get_function_pointer_type(prototype))
        return builder.call(function, arguments[1:])

    return long(long, long, long), emit
