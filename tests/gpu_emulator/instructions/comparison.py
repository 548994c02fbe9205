"""Comparisons and selections."""

from gpu_emulator.operands import PREDICATE, bits_as, decode, encode, read, write
from gpu_emulator.ptx import Instruction

_ORDERED = {
    "eq": "{0} == {1}",
    "ne": "{0} < {1} || {0} > {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "gt": "{0} > {1}",
    "ge": "{0} >= {1}",
}
_UNORDERED = "__builtin_isunordered({0}, {1})"
_COMPARISONS = {
    **_ORDERED,
    **{f"{name}u": f"{_UNORDERED} || {test}" for name, test in _ORDERED.items()},
    "nan": _UNORDERED,
    "num": f"!{_UNORDERED}",
    # These are the unsigned integers' names: lower, lower or same, higher, higher or same.
    "lo": _ORDERED["lt"],
    "ls": _ORDERED["le"],
    "hi": _ORDERED["gt"],
    "hs": _ORDERED["ge"],
}
_COMBINATIONS = {"and": "&", "or": "|", "xor": "^"}
_CLASSES = {
    "finite": "__builtin_isfinite({0})",
    "infinite": "__builtin_isinf({0})",
    "number": "{0} == {0}",
    "notanumber": "{0} != {0}",
    "normal": "__builtin_isnormal({0}) || {0} == 0",  # PTX counts zero as normal.
    "subnormal": "__builtin_isfinite({0}) && !__builtin_isnormal({0}) && {0} != 0",
}


def _conditions(instruction: Instruction) -> tuple[str, str]:
    """This gives a comparison and its negation, or the comparisons of a packed type's halves."""
    kind, sources = instruction.type, instruction.operands[1:3]
    template, flush = _COMPARISONS[instruction.take(*_COMPARISONS)], bool(instruction.take("ftz"))
    if kind.is_packed:
        first, second = (
            template.format(
                *(decode(f"{bits_as(x, kind)} >> {shift}", kind.element, flush) for x in sources)
            )
            for shift in (0, 16)
        )
    else:
        first = template.format(*(read(x, kind, flush) for x in sources))
        second = f"!({first})"
    if combination := instruction.take(*_COMBINATIONS):
        rest = f" {_COMBINATIONS[combination]} {read(instruction.operands[3], PREDICATE)}"
        return f"({first}){rest}", f"({second}){rest}"
    return first, second


def set_predicate(instruction: Instruction) -> str:
    first, second = _conditions(instruction)
    destination, _, other = (name.strip() for name in instruction.operands[0].partition("|"))
    if not other:
        return write(destination, PREDICATE, first)
    return (
        f"u8 second = {second};"
        + write(destination, PREDICATE, first)
        + write(other, PREDICATE, "second")
    )


def set_register(instruction: Instruction) -> str:
    """True is 1.0 in a float, and all ones in an integer."""
    result = instruction.types[0]
    first, second = _conditions(instruction)
    true = encode("1.0", result.element) if result.is_float else "-1"
    if instruction.type.is_packed:
        value = f"(u16)(({first}) ? {true} : 0) | (u32)(({second}) ? {true} : 0) << 16"
    else:
        value = f"({first}) ? {true} : 0"
    return write(instruction.operands[0], result, value)


def classify(instruction: Instruction) -> str:
    destination, source = instruction.operands
    test = _CLASSES[instruction.take(*_CLASSES)].format(read(source, instruction.type))
    return write(destination, PREDICATE, f"({test}) != 0")


def select(instruction: Instruction) -> str:
    """`selp` chooses by a predicate, and `slct` by whether a number is at least 0."""
    kind, (destination, a, b, chooser) = instruction.types[0], instruction.operands
    if instruction.name == "selp":
        condition = read(chooser, PREDICATE)
    else:
        condition = f"{read(chooser, instruction.type, bool(instruction.take('ftz')))} >= 0"
    return write(destination, kind, f"{condition} ? {bits_as(a, kind)} : {bits_as(b, kind)}")


INSTRUCTIONS = {
    "setp": set_predicate,
    "set": set_register,
    "testp": classify,
    "selp": select,
    "slct": select,
}
