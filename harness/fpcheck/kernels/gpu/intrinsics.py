"""The machine operations that only the GPU's kernels use."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fpcheck.kernels.compiler import machine_operation


@machine_operation
def highest_bit(_typing: Any, mask: Any) -> Any:
    """Return the place of a mask's highest bit that is set. There must be one."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        zeros = builder.ctlz(arguments[0], ir.IntType(1)(True))
        return builder.sub(zeros.type(63), zeros)

    return types.int64(types.int64), emit


def atomic_name(operation: str, width: int) -> str:
    """The name of the function that `atomic` calls, which `fpcheck.native.build` defines."""
    return f"atomic_{operation}_{width}"


def _atomic(_typing: Any, record: Any, field: Any, operation: Any, index: Any, value: Any) -> Any:
    """Apply add, or, min or max to unsigned `record.field[index]`, and return what it held."""
    if not isinstance(field, types.StringLiteral) or not isinstance(operation, types.StringLiteral):
        return None
    layout, offset = record.dtype.fields[field.literal_value][:2]
    integer = ir.IntType(8 * layout.base.itemsize)

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        base, _, _, element, operand = arguments
        place = builder.add(builder.ptrtoint(base, element.type), element.type(offset))
        place = builder.add(place, builder.mul(element, element.type(layout.base.itemsize)))
        prototype = ir.FunctionType(integer, [place.type, integer])
        name = atomic_name(operation.literal_value, integer.width)
        function = cgutils.get_or_insert_function(builder.module, prototype, name)
        before = builder.call(function, [place, builder.trunc(operand, integer)])
        return builder.zext(before, operand.type)

    return types.int64(record, field, operation, types.int64, types.int64), emit


atomic = intrinsic(prefer_literal=True)(_atomic)
