"""Moves between registers, and conversions between types."""

from gpu_emulator.operands import F32, PREDICATE, bits, bits_as, elements, encode, read, write
from gpu_emulator.ptx import Instruction, Type

_TO_INTEGRAL = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}


def move(instruction: Instruction) -> str:
    """A vector on either side splits or joins the bits, lowest first."""
    kind, (destination, source) = instruction.type, instruction.operands
    if destination.startswith("{"):
        parts = elements(destination)
        part = Type(f"b{kind.width // len(parts)}")
        return f"{kind.c_integer} whole = {bits_as(source, kind)};" + "".join(
            write(name, part, f"whole >> {index * part.width}") for index, name in enumerate(parts)
        )
    if source.startswith("{"):
        parts = elements(source)
        width = kind.width // len(parts)
        shifted = (
            f"({kind.c_integer})(u{width}){bits(name)} << {index * width}"
            for index, name in enumerate(parts)
        )
        return write(destination, kind, " | ".join(shifted))
    value = read(source, kind) if kind == PREDICATE else bits_as(source, kind)
    return write(destination, kind, value)


def convert(instruction: Instruction) -> str:
    (result, source), (destination, *operands) = instruction.types, instruction.operands
    # In a conversion, only float32 is ever flushed.
    flush, saturate = bool(instruction.take("ftz")), bool(instruction.take("sat"))
    values = [read(operand, source, flush and source == F32) for operand in operands]
    if integral := instruction.take(*_TO_INTEGRAL):
        values = [f"__builtin_{_TO_INTEGRAL[integral]}({value})" for value in values]
    if not result.is_float:
        (value,) = values
        return write(destination, result, _to_integer(value, source, result, saturate))

    rounding = instruction.take("rn", "rz", "rm", "rp") or "rn"
    if source.width == 64 and not source.is_float:
        mode = rounding.upper() if result.width == 64 else "TO_ODD"
        values = [f"integer_to_double({value}, {mode})" for value in values]
    if saturate:
        values = [f"saturate({value})" for value in values]
    patterns = [encode(v, result.element, rounding, flush and result == F32) for v in values]
    if result.is_packed:
        high, low = patterns
        return write(destination, result, f"(u32){high} << 16 | {low}")
    (pattern,) = patterns
    return write(destination, result, pattern)


def _to_integer(value: str, source: Type, result: Type, saturate: bool) -> str:
    """A float always saturates, and an integer only if the instruction says so."""
    top = f"((s128)1 << {result.width - result.is_signed})"
    limits = f"{f'-{top}' if result.is_signed else 0}, {top} - 1"
    if source.is_float:
        for_nan = f"(s128)1 << {result.width - 1}" if 64 in (source.width, result.width) else "0"
        return f"float_to_integer({value}, {limits}, {for_nan})"
    return f"clamp({value}, {limits})" if saturate else value


INSTRUCTIONS = {"mov": move, "cvt": convert}
