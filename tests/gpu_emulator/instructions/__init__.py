"""Each module here translates one family of PTX instructions into C.

To add an instruction, write a function from `Instruction` to C statements, and list it in its
family's `INSTRUCTIONS`. The function must `take` or `ignore` every modifier that it supports.
"""

from gpu_emulator.instructions import (
    comparison,
    control,
    conversion,
    floating,
    integer,
    memory,
    synchronization,
)
from gpu_emulator.ptx import Instruction, UnsupportedPtx

_FOR_ANY_TYPE = {
    name: function
    for family in (comparison, control, conversion, memory, synchronization)
    for name, function in family.INSTRUCTIONS.items()
}


def translate_instruction(instruction: Instruction) -> str:
    """This gives the C for an instruction, apart from its guard."""
    is_float = bool(instruction.types) and instruction.type.is_float
    arithmetic = (floating if is_float else integer).INSTRUCTIONS
    function = _FOR_ANY_TYPE.get(instruction.name) or arithmetic.get(instruction.name)
    try:
        if function is None:
            raise UnsupportedPtx(f"the instruction {instruction.name}")
        try:
            code = function(instruction)
        except (LookupError, ValueError):
            raise UnsupportedPtx(f"this form of {instruction.name}") from None
        if instruction.modifiers:
            raise UnsupportedPtx(f"the modifier .{instruction.modifiers[0]}")
    except UnsupportedPtx as error:
        raise UnsupportedPtx(
            f"the emulator does not know {error}, in `{instruction.text}`; "
            "add it under tests/gpu_emulator/instructions"
        ) from None
    return code
