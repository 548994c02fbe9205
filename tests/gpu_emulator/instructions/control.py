"""Branches, calls and traps."""

from gpu_emulator.operands import U32, c_name, elements, read
from gpu_emulator.ptx import Instruction


def branch(instruction: Instruction) -> str:
    instruction.ignore("uni")
    (label,) = instruction.operands
    return f"goto {c_name(label)};"


def branch_by_index(instruction: Instruction) -> str:
    instruction.ignore("idx", "uni")
    index, labels = instruction.operands
    cases = (f"case {n}: goto {c_name(label)};" for n, label in enumerate(elements(labels)))
    return f"switch ({read(index, U32)}) {{ {' '.join(cases)} default: fault(INVALID_PC); }}"


def call(instruction: Instruction) -> str:
    """A function takes the addresses of its arguments, and then that of its result."""
    instruction.ignore("uni")
    operands = list(instruction.operands)
    result = elements(operands.pop(0)) if operands[0].startswith("(") else []
    function, arguments = operands if operands[1:] else (*operands, "()")
    if function == "__assertfail":
        return "fault(FAILED_ASSERTION);"
    addresses = ", ".join(map(c_name, elements(arguments) + result))
    return f"{c_name(function)}((void *[]){{{addresses}}});"


def leave(instruction: Instruction) -> str:
    instruction.ignore("uni")
    return "goto leave;"


def trap(instruction: Instruction) -> str:
    return "fault(LAUNCH_FAILURE);"


INSTRUCTIONS = {
    "bra": branch,
    "brx": branch_by_index,
    "call": call,
    "ret": leave,
    "exit": leave,  # The translator allows this only in a kernel itself.
    "trap": trap,
}
