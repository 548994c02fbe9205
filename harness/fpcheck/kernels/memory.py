"""Turns addresses into typed pointers and records, and makes records that live in registers."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, machine_operation

WORD = 4  # The bytes in a 32-bit pattern.


def _element_at(result: Any, size: int) -> Callable[[int, int], Any]:
    def define(_typing: Any, address: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            address, index = arguments
            offset = builder.mul(index, index.type(size))
            # Adding to the integer instead would keep a loop over `index` from vectorising.
            start = builder.inttoptr(address, context.get_value_type(result))
            return builder.gep(start, [offset], source_etype=ir.IntType(8))

        return result(types.int64, types.int64), emit

    return machine_operation(define)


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
bucket_at = _record_at(records.BUCKET)
case_at = _record_at(records.CASE)
column_at = _record_at(records.COLUMN)
device_undecided_at = _record_at(records.DEVICE_UNDECIDED_INPUT)
double_piece_at = _record_at(records.DOUBLE_PIECE)
estimate_at = _record_at(records.ESTIMATE)
example_at = _record_at(records.EXAMPLE)
formula_call_at = _record_at(records.FORMULA_CALL)
patch_at = _record_at(records.PATCH)
phase_at = _record_at(records.PHASE)
piece_at = _record_at(records.PIECE)
plan_at = _record_at(records.TILE_PLAN)
region_at = _record_at(records.REGION)
rule_at = _record_at(records.RULE)
rule_counts_at = _record_at(records.RULE_COUNTS)
stratum_at = _record_at(records.STRATUM)
strip_at = _record_at(records.STRIP)
totals_at = _record_at(records.TOTALS)
trace_at = _record_at(records.TRACE)
truth_at = _record_at(records.TRUTH)
undecided_at = _record_at(records.UNDECIDED_INPUT)
workspace_at = _record_at(records.WORKSPACE)


@machine_operation
def address_of(_typing: Any, thing: Any) -> Any:
    """Return the address of a record, of a record's array field, or in a pointer."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (pointer,) = arguments
        if isinstance(thing, types.Array):
            pointer = context.make_array(thing)(context, builder, pointer).data
        return builder.ptrtoint(pointer, ir.IntType(64))

    return types.int64(thing), emit


def _emit_local(context: Any, builder: Any, record: Any, source: Any = None) -> Any:
    """Emit a record on the stack. Its fields are zero, or the source's if there is one."""
    # `cgutils.alloca_once` would zero it byte by byte, and LLVM would give each byte a register.
    with builder.goto_entry_block():
        local = builder.alloca(context.get_data_type(record))
    local.align = 8
    for name, kind in record.members:
        if isinstance(kind, types.Number):
            field = record.offset(name), context.get_data_type(kind)
            value = context.get_constant(kind, 0)
            if source is not None:
                value = builder.load(cgutils.get_record_member(builder, source, *field))
            builder.store(value, cgutils.get_record_member(builder, local, *field))
    return local


@machine_operation
def local_copy(_typing: Any, record: Any) -> Any:
    """Return a copy of a record's numbers, which a loop need not load again after each store.

    Arrays and inner records are not copied. The copy lasts until the calling function returns,
    and stays in registers as long as only `inline` functions are given it.
    """

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _emit_local(context, builder, record, *arguments)

    return record(record), emit


def local_zeros(layout: np.dtype[np.void]) -> Callable[[], Record]:
    """Make a function that returns a record of zeros, which lives as a `local_copy` does."""
    record = numba.from_dtype(layout)

    def define(_typing: Any) -> Any:
        return record(), lambda context, builder, *_: _emit_local(context, builder, record)

    return machine_operation(define)
