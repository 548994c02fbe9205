"""An allocation function that fills what it returns, as machine code.

A Python callback would do the same, but Ctrl-C inside one makes it return garbage.
"""

from functools import cache

import llvmlite.binding as llvm
from llvmlite import ir

from fpcheck.native.machine import target_machine


@cache
def _engine(allocate_at: int, most_filled: int) -> llvm.ExecutionEngine:
    module, word = ir.Module(), ir.IntType(64)
    memset = ir.Function(module, ir.FunctionType(word, [word, word, word]), "memset")
    memset.attributes.add("nobuiltin")
    prototype = ir.FunctionType(word, [word, word])
    function = ir.Function(module, prototype, "allocate")
    inner = ir.Function(module, prototype, name := f"allocate_at_{allocate_at}")
    llvm.add_symbol(name, allocate_at)

    builder, (byte, size) = ir.IRBuilder(function.append_basic_block()), function.args
    address = builder.call(inner, [word(0), size])
    with builder.if_then(builder.icmp_unsigned("!=", address, word(0))):
        is_small = builder.icmp_unsigned("<", size, word(most_filled))
        builder.call(memset, [address, byte, builder.select(is_small, size, word(most_filled))])
    builder.ret(address)

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(str(module)), target_machine())
    engine.finalize_object()
    return engine


def filling_allocator(allocate_at: int, most_filled: int) -> int:
    """The address of `allocate(byte, size)`, which wraps NumPy's `allocate(context, size)`."""
    return int(_engine(allocate_at, most_filled).get_function_address("allocate"))
