"""Loads, stores and atomic operations.

A shared address is an offset into the block's shared memory, since compilers keep it in 32 bits.
Every other address is the host's own. Each access is checked, as `c/machine.h` describes.
"""

from gpu_emulator.operands import F32, PREDICATE, bits, bits_as, decode, elements, encode, write
from gpu_emulator.ptx import Instruction, Type

_SPACES = "global", "shared", "local", "const", "param", "param::func", "param::entry"
_ORDERING = "weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"
_SCOPES = "cta", "cluster", "gpu", "sys", "gl"
_CACHING = "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"
# These give the new value from the `old` one and the operands `b` and `c`.
_UPDATES = {
    "add": "old + b",
    "and": "old & b",
    "or": "old | b",
    "xor": "old ^ b",
    "min": "old < b ? old : b",
    "max": "old > b ? old : b",
    "inc": "old >= b ? 0 : old + 1",
    "dec": "old == 0 || old > b ? b : old - 1",
    "exch": "b",
    "cas": "old == b ? c : old",
}
_FLOAT_UPDATES = {"add": "{0} + {1}", "min": "minimum({0}, {1})", "max": "maximum({0}, {1})"}


def _pointer(instruction: Instruction, address: str) -> str:
    """This declares `place`, which points at the elements that the instruction accesses."""
    instruction.ignore(*_ORDERING, *_SCOPES, *_CACHING)
    instruction.ignore(*(each for each in instruction.modifiers if each[:4] in ("L1::", "L2::")))
    space, vector = instruction.take(*_SPACES) or "generic", instruction.take("v2", "v4", "v8")
    kind = instruction.type
    size = kind.width // 8 * (int(vector[1]) if vector else 1)
    if space.startswith("param"):
        return f"{kind.c_integer} *place = (void *){bits(address)};"
    check = "shared_access" if space == "shared" else "generic_access"
    return f"{kind.c_integer} *place = {check}({bits(address)}, {size});"


def load(instruction: Instruction) -> str:
    destination, address = instruction.operands
    return _pointer(instruction, address) + "".join(
        write(register, instruction.type, f"place[{index}]")
        for index, register in enumerate(elements(destination))
    )


def store(instruction: Instruction) -> str:
    address, source = instruction.operands
    return _pointer(instruction, address) + "".join(
        f"place[{index}] = {bits_as(operand, instruction.type)};"
        for index, operand in enumerate(elements(source))
    )


def atomic(instruction: Instruction) -> str:
    """`atom` returns the old value and `red` does not. One thread runs at a time, so no lock."""
    kind, operands = instruction.type, instruction.operands
    destination, address, *sources = operands if instruction.name == "atom" else [None, *operands]
    # A float32 sum is flushed in global memory, but not in shared memory.
    flush = kind == F32 and "shared" not in instruction.modifiers
    instruction.ignore("noftz")
    operation = instruction.take(*_UPDATES)
    update = _float_update(operation, kind, flush) if kind.is_float else _UPDATES[operation]
    code = _pointer(instruction, address)
    for index, values in enumerate(zip(*map(elements, sources), strict=True)):
        named = "".join(
            f", {name} = {bits_as(value, kind)}" for name, value in zip("bc", values, strict=False)
        )
        result = write(elements(destination)[index], kind, "old") if destination else ""
        code += f"{{ {kind.c_integer} old = place[{index}]{named}; "
        code += f"place[{index}] = {update}; {result} }}"
    return code


def _float_update(operation: str, kind: Type, flush: bool) -> str:
    parts = []
    for shift in (0, 16) if kind.is_packed else (0,):
        values = (decode(f"{name} >> {shift}", kind.element, flush) for name in ("old", "b"))
        value = _FLOAT_UPDATES[operation].format(*values)
        parts.append(f"(u64){encode(value, kind.element, flush=flush)} << {shift}")
    return " | ".join(parts)


def convert_address(instruction: Instruction) -> str:
    destination, source = instruction.operands
    sign = "-" if instruction.take("to") else "+"
    base = "(u64)machine.shared" if instruction.take(*_SPACES) == "shared" else "0"
    return write(destination, instruction.type, f"{bits(source)} {sign} {base}")


def is_in_space(instruction: Instruction) -> str:
    destination, address = instruction.operands
    shared = f"({bits(address)} - (u64)machine.shared < machine.shared_size)"
    local = f"({bits(address)} - (u64)machine.stacks < MAX_THREADS * STACK_SIZE)"
    tests = {"shared": shared, "local": local, "global": f"!{shared} && !{local}"}
    return write(destination, PREDICATE, tests[instruction.take(*tests)])


def fence(instruction: Instruction) -> str:
    """Every write is seen at once, so there is nothing to do."""
    instruction.ignore(*_ORDERING, *_SCOPES)
    return ""


INSTRUCTIONS = {
    "ld": load,
    "ldu": load,
    "st": store,
    "atom": atomic,
    "red": atomic,
    "cvta": convert_address,
    "isspacep": is_in_space,
    "fence": fence,
    "membar": fence,
}
