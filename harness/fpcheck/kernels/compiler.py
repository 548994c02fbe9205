"""How kernels are declared, and the few machine operations that Python cannot spell."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fpcheck.kernels import records

Record: TypeAlias = Any  # One of the layouts in `records`.
Array: TypeAlias = Any  # A record's array field, or a pointer.
Function = TypeVar("Function", bound=Callable[..., Any])

# Fusing a multiply with an add only removes a rounding. No other liberty is taken with floats.
OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}

# Numba widens integer arithmetic to 64 bits, which halves a vector's lanes, unless it is cast back.
i32: Any = np.int32
u32: Any = np.uint32
i64: Any = np.int64
u64: Any = np.uint64
f32: Any = np.float32
f64: Any = np.float64
widen: Callable[[Any], int] = i64


def kernel(function: Function) -> Function:
    return cast(
        Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    )


def inline(function: Function) -> Function:
    """A kernel that is called for each input, so a loop vectorises only once it is inlined."""
    declare = numba.njit(
        no_cpython_wrapper=True, forceinline=True, no_cfunc_wrapper=True, **OPTIONS
    )
    return cast(Function, declare(function))


def _reinterpret(source: Any, result: Any) -> Callable[[Any], Any]:
    def define(_context: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(result))

        return result(source), emit

    return cast(Callable[[Any], Any], intrinsic(define))


bits_of_double = _reinterpret(types.float64, types.int64)
double_of_bits = _reinterpret(types.int64, types.float64)
bits_of_single = _reinterpret(types.float32, types.int32)
single_of_bits = _reinterpret(types.uint32, types.float32)


def _element_at(result: Any, size: int) -> Callable[[int, int], Any]:
    def define(_context: Any, address: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            offset = builder.mul(arguments[1], arguments[1].type(size))
            # Adding to the integer instead would keep a loop over `index` from vectorising.
            start = builder.inttoptr(arguments[0], context.get_value_type(result))
            return builder.gep(start, [offset], source_etype=ir.IntType(8))

        return result(types.int64, types.int64), emit

    return cast(Callable[[int, int], Any], intrinsic(define))


def _record_at(layout: np.dtype[np.void]) -> Callable[[int, int], Record]:
    return _element_at(numba.from_dtype(layout), layout.itemsize)


# Each takes the address of an array and an index. These give a pointer to that element.
bytes_at = _element_at(types.CPointer(types.uint8), 1)
singles_at = _element_at(types.CPointer(types.float32), 4)
halves_at = _element_at(types.CPointer(types.uint16), 2)
ints_at = _element_at(types.CPointer(types.int32), 4)
words_at = _element_at(types.CPointer(types.uint32), 4)
longs_at = _element_at(types.CPointer(types.uint64), 8)
doubles_at = _element_at(types.CPointer(types.float64), 8)
# These give the element itself.
case_at = _record_at(records.CASE)
estimate_at = _record_at(records.ESTIMATE)
example_at = _record_at(records.EXAMPLE)
formula_call_at = _record_at(records.FORMULA_CALL)
phase_at = _record_at(records.PHASE)
piece_at = _record_at(records.PIECE)
plan_at = _record_at(records.TILE_PLAN)
region_at = _record_at(records.REGION)
rule_at = _record_at(records.RULE)
rule_counts_at = _record_at(records.RULE_COUNTS)
strip_at = _record_at(records.STRIP)
totals_at = _record_at(records.TOTALS)
truth_at = _record_at(records.TRUTH)
workspace_at = _record_at(records.WORKSPACE)


def _choose(_context: Any, condition: Any, this: Any, that: Any) -> Any:
    result = _context.unify_types(this, that)

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments)

    return result(types.boolean, result, result), emit


# `choose(condition, this, that)` has no branch, so it compiles quickly and always vectorises.
choose = cast(Callable[[Any, Any, Any], Any], intrinsic(_choose))


def _c_caller(result: Any, argument: Any) -> Callable[[int, Any, Any], Any]:
    """`call(address, x, y)` for C functions. One of a single argument ignores y's register."""
    prototype = types.ExternalFunctionPointer(result(argument, argument), get_pointer=None)

    def define(_context: Any, address: Any, x: Any, y: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            function = builder.inttoptr(arguments[0], context.get_function_pointer_type(prototype))
            return builder.call(function, arguments[1:])

        return result(types.int64, argument, argument), emit

    return cast(Callable[[int, Any, Any], Any], intrinsic(define))


call_single = _c_caller(types.float32, types.float32)
call_double = _c_caller(types.float64, types.float64)
call_single_predicate = _c_caller(types.int32, types.float32)
call_double_predicate = _c_caller(types.int32, types.float64)
call_long = _c_caller(types.int64, types.int64)


def _address_of(_context: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(arguments[0], context.get_value_type(types.int64))

    return types.int64(record), emit


address_of = cast(Callable[[Record], int], intrinsic(_address_of))


@inline
def larger(a: Any, b: Any) -> Any:
    """The larger number, or `b` if either is NaN: one instruction, unlike `max`."""
    return choose(a > b, a, b)


@inline
def smaller(a: Any, b: Any) -> Any:
    """The smaller number, or `b` if either is NaN."""
    return choose(a < b, a, b)


@inline
def single_value(bits: Any) -> float:
    """The value of a float32 bit pattern."""
    value: float = f64(single_of_bits(u32(bits)))
    return value


def _highest_bit(_context: Any, mask: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        zeros = builder.ctlz(arguments[0], ir.IntType(1)(True))
        return builder.sub(zeros.type(63), zeros)

    return types.int64(types.int64), emit


# `highest_bit(mask)` is the place of the highest bit that is set. There must be one.
highest_bit = cast(Callable[[int], int], intrinsic(_highest_bit))


def _reload_from_here(_context: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)
        return context.get_dummy_value()

    return types.void(), emit


# No load after `reload_from_here()` is moved before it, and it costs no instruction. LLVM would
# otherwise keep every field of a rule and a grid in registers, of which a GPU's thread has few.
reload_from_here = cast(Callable[[], None], intrinsic(_reload_from_here))


def atomic_name(operation: str, width: int) -> str:
    """The function that `atomic` calls. `fpcheck.native.build` defines it for a GPU."""
    return f"atomic_{operation}_{width}"


def _atomic(_context: Any, record: Any, field: Any, operation: Any, index: Any, value: Any) -> Any:
    if not isinstance(field, types.StringLiteral) or not isinstance(operation, types.StringLiteral):
        return None
    layout, offset = record.dtype.fields[field.literal_value][:2]
    integer = ir.IntType(8 * layout.base.itemsize)

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        base, _, _, element, operand = arguments
        place = builder.add(builder.ptrtoint(base, element.type), element.type(offset))
        place = builder.add(place, builder.mul(element, element.type(layout.base.itemsize)))
        function = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(integer, [place.type, integer]),
            atomic_name(operation.literal_value, integer.width),
        )
        before = builder.call(function, [place, builder.trunc(operand, integer)])
        return builder.zext(before, operand.type)

    return types.int64(record, field, operation, types.int64, types.int64), emit


# `atomic(record, field, operation, index, integer)` returns what the field held before. The
# operation is add, or, min or max, on unsigned integers.
atomic = cast(Callable[[Record, str, str, int, int], int], intrinsic(prefer_literal=True)(_atomic))
