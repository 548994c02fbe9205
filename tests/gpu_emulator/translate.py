"""The translator turns a PTX module into C. One call of a function is one thread's work."""

from gpu_emulator.instructions import synchronization, translate_instruction
from gpu_emulator.operands import bits, bits_as, c_name
from gpu_emulator.ptx import (
    Block,
    Function,
    Instruction,
    Label,
    Module,
    UnsupportedPtx,
    Variable,
    parse,
)

# These only copy bits, so they do not occupy a GPU's float64 units.
_NOT_FLOAT64_WORK = "selp", "mov", "neg", "abs", "copysign"
_ALIGNMENT = 16  # That of the widest access.


def translate(ptx: str) -> str:
    """For each kernel, the C exports a `struct kernel` whose name is `kernel_` and the kernel's."""
    module = parse(ptx)
    defined = [function for function in module.functions if function.body]
    _check_calls(defined)
    shared_size, shared_offsets = _lay_out_shared_memory(module, defined)
    lines = ['#include "arithmetic.h"', '#include "machine.h"']
    lines += [f"static void {c_name(function.name)}(void **);" for function in defined]
    lines += [_declaration(variable, shared_offsets) for variable in module.variables]
    for function in defined:
        lines += _function(function, shared_offsets)
        if function.is_kernel:
            lines.append(_kernel_record(function, defined, shared_size))
    return "\n".join(lines) + "\n"


def _instructions(function: Function) -> list[Instruction]:
    return [each for each in function.body.walk() if isinstance(each, Instruction)]


def _callees(function: Function) -> set[str]:
    return {
        next(operand for operand in instruction.operands if not operand.startswith("("))
        for instruction in _instructions(function)
        if instruction.name == "call"
    }


def _check_calls(defined: list[Function]) -> None:
    known = {function.name for function in defined} | {"__assertfail"}
    for function in defined:
        if missing := _callees(function) - known:
            raise UnsupportedPtx(f"{function.name} calls {min(missing)}, which the emulator lacks")
        if not function.is_kernel and any(each.name == "exit" for each in _instructions(function)):
            raise UnsupportedPtx(f"the emulator cannot `exit` from {function.name}, a subroutine")


def _lay_out_shared_memory(module: Module, defined: list[Function]) -> tuple[int, dict[str, int]]:
    """This gives the size and each array's offset. The array that is sized at launch comes last."""
    statements = [*module.variables, *(each for f in defined for each in f.body.walk())]
    shared = [each for each in statements if isinstance(each, Variable) and each.space == "shared"]
    size, offsets = 0, {}
    for variable in sorted(shared, key=lambda variable: variable.length == 0):
        offsets[variable.name] = size
        size += -(-variable.size // _ALIGNMENT) * _ALIGNMENT
    return size, offsets


def _declaration(variable: Variable, shared_offsets: dict[str, int]) -> str:
    name, kind = c_name(variable.name), f"u{variable.type.width}"
    if variable.space == "reg":
        return f"{kind} {name};"
    if variable.space == "shared":
        return f"enum {{ {name} = {shared_offsets[variable.name]} }};"
    array = f"_Alignas({_ALIGNMENT}) {kind} {name}[{variable.length}]"
    if variable.space in ("local", "param"):
        return f"{array};"
    values = ", ".join(bits_as(value, variable.type) for value in variable.initial)
    return f"static DEVICE_DATA {array} = {{{values}}};"


def _function(function: Function, shared_offsets: dict[str, int]) -> list[str]:
    if any(parameter.space != "param" for parameter in function.parameters):
        raise UnsupportedPtx(f"the emulator cannot pass registers to {function.name}")
    return [
        f"static void {c_name(function.name)}(void **parameters) {{",
        "u64 executed = 0, executed_float64 = 0;",
        "u8 carry = 0;",
        *(
            f"void *{c_name(parameter.name)} = parameters[{index}];"
            for index, parameter in enumerate(function.parameters)
        ),
        *_block(function.body, shared_offsets),
        "leave:",
        "machine.executed += executed;",
        "machine.executed_float64 += executed_float64;",
        "}",
    ]


def _block(block: Block, shared_offsets: dict[str, int]) -> list[str]:
    lines = ["{"]
    # Inline assembly repeats its labels, each time in a block of its own.
    lines += [f"__label__ {c_name(s.name)};" for s in block.statements if isinstance(s, Label)]
    for statement in block.statements:
        match statement:
            case Block():
                lines += _block(statement, shared_offsets)
            case Variable():
                lines.append(_declaration(statement, shared_offsets))
            case Label():
                lines.append(f"{c_name(statement.name)}:;")
            case Instruction():
                lines.append(_statement(statement))
    return [*lines, "}"]


def _statement(instruction: Instruction) -> str:
    """An instruction counts as executed only where its guard lets it run."""
    counting = "executed++;"
    if "f64" in instruction.opcode and instruction.name not in _NOT_FLOAT64_WORK:
        counting += " executed_float64++;"
    guard = f"if ({bits(instruction.guard)}) " if instruction.guard else ""
    return f"{guard}{{ {counting} {translate_instruction(instruction)} }}  // {instruction.text}"


def _kernel_record(kernel: Function, defined: list[Function], shared_size: int) -> str:
    reachable = [kernel, *(function for function in defined if not function.is_kernel)]
    waits = any(
        instruction.name in synchronization.INSTRUCTIONS
        for function in reachable
        for instruction in _instructions(function)
    )
    sizes = "".join(f"{parameter.size}, " for parameter in kernel.parameters)
    fields = {
        "thread": c_name(kernel.name),
        "threads_wait": int(waits),
        "max_threads": kernel.max_threads or "MAX_THREADS",
        "shared_size": shared_size,
        "parameter_sizes": f"(const u32[]){{{sizes}0}}",
    }
    values = ", ".join(f".{name} = {value}" for name, value in fields.items())
    return f"const struct kernel kernel_{kernel.name} = {{{values}}};"
