"""These functions write the C that reads and writes an instruction's operands.

Every register is an unsigned C integer that holds bits. A float exists only within one instruction.
"""

import re
import struct

from gpu_emulator.ptx import Type, UnsupportedPtx, split_list

U32, U64, F32, PREDICATE = Type("u32"), Type("u64"), Type("f32"), Type("pred")
_SPECIAL_REGISTERS = {
    "%laneid": "lane()",
    "%warpid": "(machine.thread / 32)",
    "%lanemask_eq": "(1u << lane())",
    "%lanemask_lt": "((1u << lane()) - 1)",
    "%lanemask_le": "((2u << lane()) - 1)",
    "%lanemask_ge": "(~0u << lane())",
    "%lanemask_gt": "(~1u << lane())",
    "WARP_SZ": "32",
} | {
    f"%{name}.{axis}": f"machine.{name}.{axis}"
    for name in ("tid", "ntid", "ctaid", "nctaid")
    for axis in "xyz"
}
_UNSUPPORTED_REGISTERS = re.compile(r"%(clock|globaltimer|n?smid|n?cluster|envreg|gridid|\w*smem)")


def c_name(name: str) -> str:
    """The prefix keeps PTX's names apart from C's own."""
    return "ptx_" + name.replace("%", "R").replace("$", "S")


def elements(operand: str) -> list[str]:
    """This gives the parts of `{a, b}` or `(a, b)`, or else the operand alone."""
    return split_list(operand.strip("{}()"))


def bits(operand: str) -> str:
    """This gives a register's bits, a constant, or an address such as `[table+4]`."""
    operand = re.sub(r"generic\((.*?)\)", r"\1", operand.strip("[] "))
    if operand.startswith("!"):
        return f"!{bits(operand[1:])}"
    if "+" in operand:
        return f"({' + '.join(map(bits, operand.split('+')))})"
    if operand in _SPECIAL_REGISTERS:
        return _SPECIAL_REGISTERS[operand]
    if re.fullmatch(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}", operand):
        return f"0x{operand[2:]}ull"
    if re.fullmatch(r"-?(0[xX][0-9a-fA-F]+|\d+)U?", operand):
        return f"({operand.removesuffix('U')}ull)"
    if re.fullmatch(r"[%$_a-zA-Z][\w$]*", operand) and not _UNSUPPORTED_REGISTERS.match(operand):
        return f"(u64){c_name(operand)}"
    raise UnsupportedPtx(f"the operand {operand}")


def bits_as(operand: str, kind: Type) -> str:
    """This is `bits`, except that a decimal constant such as 1.5 takes the given float type."""
    if kind.name in ("f32", "f64") and re.fullmatch(r"-?\d+\.\d*([eE][-+]?\d+)?", operand):
        return f"0x{struct.pack('>f' if kind == F32 else '>d', float(operand)).hex()}ull"
    return f"(u128){c_name(operand)}" if kind.width == 128 else bits(operand)


def read(operand: str, kind: Type, flush: bool = False) -> str:
    """This gives an operand's value, as a C integer, float or double."""
    if kind.is_float:
        return decode(bits_as(operand, kind), kind, flush)
    if kind == PREDICATE:
        return f"(({bits(operand)}) != 0)"
    return f"(({kind.c_integer}){bits_as(operand, kind)})"


def write(register: str, kind: Type, pattern: str) -> str:
    """This assigns bits to a register. A wider register gets their sign or zeros, by the type."""
    return "" if register == "_" else f"{c_name(register)} = ({kind.c_integer})({pattern});"


def decode(pattern: str, kind: Type, flush: bool = False) -> str:
    """This gives the float that some bits stand for. `flush` turns a subnormal into zero."""
    if flush:
        pattern = f"flush_{kind.name}({pattern})"
    return f"from_{kind.name}({pattern})"


def encode(value: str, kind: Type, rounding: str | None = None, flush: bool = False) -> str:
    """This gives the bits of a value, rounded as a modifier such as `rz` says."""
    if kind.width == 16 or (kind == F32 and rounding not in (None, "rn")):
        value = f"round_to({value}, {kind.name.upper()}, {(rounding or 'rn').upper()})"
    pattern = f"to_{kind.name}({value})"
    return f"flush_{kind.name}({pattern})" if flush else pattern
