"""Floating-point arithmetic.

An `.approx` instruction is computed in float64 and rounded, so it is more accurate than a GPU's.
"""

from gpu_emulator.operands import F32, bits_as, decode, encode, write
from gpu_emulator.ptx import Instruction

_ROUNDED = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "rcp": "1 / {0}",
    "sqrt": "__builtin_sqrt({0})",
    "fma": "FMA({0}, {1}, {2})",
    "mad": "FMA({0}, {1}, {2})",
}
_EXACT = {
    "abs": "__builtin_fabs({0})",
    "neg": "-{0}",
    "min": "minimum({0}, {1})",
    "max": "maximum({0}, {1})",
}
_APPROXIMATE = {
    "rsqrt": "1 / __builtin_sqrt({0})",
    "ex2": "__builtin_exp2({0})",
    "lg2": "__builtin_log2({0})",
    "sin": "__builtin_sin({0})",
    "cos": "__builtin_cos({0})",
    "tanh": "__builtin_tanh({0})",
}
# A sum of narrow floats need not fit in a double, and rounding it twice would go wrong.
_SUMS = {
    "add": "sum_to_odd({0}, {1}, {mode})",
    "sub": "sum_to_odd({0}, -{1}, {mode})",
    "fma": "sum_to_odd({0} * {1}, {2}, {mode})",
    "mad": "sum_to_odd({0} * {1}, {2}, {mode})",
}
_TEMPLATES = _ROUNDED | _EXACT | _APPROXIMATE


def arithmetic(instruction: Instruction) -> str:
    kind, (destination, *sources) = instruction.type, instruction.operands
    rounding = instruction.take("rn", "rz", "rm", "rp") or "rn"
    flush, saturate = bool(instruction.take("ftz")), instruction.take("sat")
    template = _template(instruction, rounding)
    results = []
    for shift in (0, 16) if kind.is_packed else (0,):
        values = [decode(f"{bits_as(x, kind)} >> {shift}", kind.element, flush) for x in sources]
        if kind != F32 or rounding != "rn":
            values = [f"(double){value}" for value in values]
        value = template.format(*values, mode=rounding.upper())
        value = f"saturate({value})" if saturate else value
        results.append(f"(u64){encode(value, kind.element, rounding, flush)} << {shift}")
    return write(destination, kind, " | ".join(results))


def _template(instruction: Instruction, rounding: str) -> str:
    """This gives a C expression that rounding to the instruction's type makes its result."""
    name, kind = instruction.name, instruction.type
    if name in ("min", "max") and len(instruction.operands) != 3:
        raise ValueError
    if instruction.take("approx", "full") == "approx" and name == "div":
        # PTX defines this as a product with the reciprocal, which is 0 where it would be subnormal.
        return "{0} * from_f32(flush_f32(to_f32(1 / {1})))"
    if name in ("min", "max") and instruction.take("NaN"):
        return f'__builtin_isunordered({{0}}, {{1}}) ? __builtin_nan("") : {_EXACT[name]}'
    if kind.width == 64 and rounding != "rn":
        # The compiler may not move arithmetic out from between these two changes of mode.
        return f"IN_MODE({{mode}}, {_ROUNDED[name].replace('{0}', 'opaque({0})')})"
    if name in _SUMS and (kind.element.width == 16 or rounding != "rn"):
        return _SUMS[name]
    return _TEMPLATES[name]


def copysign(instruction: Instruction) -> str:
    """The sign comes from the first source, unlike C's."""
    kind = instruction.type
    sign, magnitude = (bits_as(operand, kind) for operand in instruction.operands[1:])
    mask = f"(1ull << {kind.width - 1})"
    return write(instruction.operands[0], kind, f"({sign} & {mask}) | ({magnitude} & ~{mask})")


INSTRUCTIONS = {**dict.fromkeys(_TEMPLATES, arithmetic), "copysign": copysign}
