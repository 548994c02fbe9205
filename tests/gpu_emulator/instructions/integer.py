"""Integer arithmetic, logic, shifts and bit fields."""

from gpu_emulator.operands import PREDICATE, U32, read, write
from gpu_emulator.ptx import Instruction, Type

# In these, {0} and {1} are the source operands and {width} is their width in bits.
_EXPRESSIONS = {
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "cnot": "!{0}",
    "neg": "-{0}",
    "abs": "{0} < 0 ? -{0} : {0}",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "sad": "{2} + ({0} < {1} ? {1} - {0} : {0} - {1})",
    "popc": "__builtin_popcountll({0})",
    "clz": "{width} - bit_length({0})",
    "brev": "reverse_bits({0}) >> (64 - {width})",
    "bfi": "insert_field({0}, {1}, {2} & 255, {3} & 255, {width})",
    "lop3": "lookup_logic({0}, {1}, {2}, {3})",
    "prmt": "permute_bytes({0}, {1}, {2})",
}


def _sources(instruction: Instruction) -> list[str]:
    return [read(operand, instruction.type) for operand in instruction.operands[1:]]


def _result(instruction: Instruction, value: str) -> str:
    return write(instruction.operands[0], instruction.type, value)


def plain(instruction: Instruction) -> str:
    template = _EXPRESSIONS[instruction.name]
    return _result(
        instruction, template.format(*_sources(instruction), width=instruction.type.width)
    )


def invert(instruction: Instruction) -> str:
    (a,) = _sources(instruction)
    return _result(instruction, f"!{a}" if instruction.type == PREDICATE else f"~{a}")


def add_or_subtract(instruction: Instruction) -> str:
    a, b = _sources(instruction)
    sign = "+" if instruction.name.startswith("add") else "-"
    if instruction.take("sat"):
        return _result(instruction, f"clamp((s128){a} {sign} {b}, INT32_MIN, INT32_MAX)")
    return _sum(instruction, a, sign, b)


def _sum(instruction: Instruction, a: str, sign: str, b: str) -> str:
    """A name that ends in `c` reads the carry flag, and the modifier `cc` sets it."""
    reads_carry, sets_carry = instruction.name.endswith("c"), instruction.take("cc")
    if not (reads_carry or sets_carry):
        return _result(instruction, f"{a} {sign} {b}")
    width = instruction.type.width
    code = f"u128 sum = (u128)(u{width})({a}) {sign} (u{width})({b})"
    code += f" {sign} carry;" if reads_carry else ";"
    if sets_carry:
        code += f"carry = sum >> {width} & 1;"
    return code + _result(instruction, "sum")


def multiply(instruction: Instruction) -> str:
    """This covers `mul`, and `mad` and `madc`, which add a third operand."""
    kind, half = instruction.type, instruction.take("lo", "hi", "wide")
    destination, *sources = instruction.operands
    wide = Type(f"{kind.name[0]}{2 * kind.width}")
    product = f"({wide.c_integer}){read(sources[0], kind)} * {read(sources[1], kind)}"
    if half == "wide":
        addend = f" + {read(sources[2], wide)}" if sources[2:] else ""
        return write(destination, wide, product + addend)
    part = {"lo": f"({product})", "hi": f"({product} >> {kind.width})"}[half]
    if sources[2:]:
        return _sum(instruction, part, "+", read(sources[2], kind))
    return _result(instruction, part)


def divide(instruction: Instruction) -> str:
    """A GPU does not trap on a division by 0, or of the lowest integer by -1. The host would."""
    a, b = _sources(instruction)
    is_quotient = instruction.name == "div"
    value = f"{a} {'/' if is_quotient else '%'} {b}"
    if instruction.type.is_signed:
        value = f"{b} == -1 ? {f'-{a}' if is_quotient else 0} : {value}"
    return _result(instruction, f"{b} == 0 ? -1 : {value}")


def shift(instruction: Instruction) -> str:
    """Unlike C, PTX defines a shift by the whole width or more."""
    kind = instruction.type
    a, amount = read(instruction.operands[1], kind), read(instruction.operands[2], U32)
    if instruction.name == "shl":
        return _result(instruction, f"{amount} >= {kind.width} ? 0 : {a} << {amount}")
    beyond = f"{a} >> {kind.width - 1}" if kind.is_signed else "0"
    return _result(instruction, f"{amount} >= {kind.width} ? {beyond} : {a} >> {amount}")


def _amount(instruction: Instruction, operand: str) -> str:
    templates = {"wrap": "({0} & 31)", "clamp": "({0} > 32 ? 32 : {0})"}
    return templates[instruction.take(*templates)].format(read(operand, U32))


def funnel_shift(instruction: Instruction) -> str:
    low, high, _ = _sources(instruction)
    both, amount = f"((u64){high} << 32 | {low})", _amount(instruction, instruction.operands[3])
    templates = {"l": f"{both} << {amount} >> 32", "r": f"{both} >> {amount}"}
    return _result(instruction, templates[instruction.take(*templates)])


def extract_field(instruction: Instruction) -> str:
    kind = instruction.type
    start, length = (f"{read(operand, U32)} & 255" for operand in instruction.operands[2:])
    value = read(instruction.operands[1], kind)
    return _result(instruction, f"extract_field({value}, {start}, {length}, {int(kind.is_signed)})")


def find_highest_bit(instruction: Instruction) -> str:
    """In a negative number, this finds the highest 0."""
    (a,) = _sources(instruction)
    length = f"bit_length({a} < 0 ? ~{a} : {a})"
    if instruction.take("shiftamt"):
        return _result(instruction, f"{length} ? {instruction.type.width} - {length} : -1")
    return _result(instruction, f"{length} - 1")


INSTRUCTIONS = {
    **dict.fromkeys(_EXPRESSIONS, plain),
    **dict.fromkeys(("add", "addc", "sub", "subc"), add_or_subtract),
    **dict.fromkeys(("mul", "mad", "madc"), multiply),
    **dict.fromkeys(("div", "rem"), divide),
    **dict.fromkeys(("shl", "shr"), shift),
    "not": invert,
    "shf": funnel_shift,
    "bfe": extract_field,
    "bfind": find_highest_bit,
}
