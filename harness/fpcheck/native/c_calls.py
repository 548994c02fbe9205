"""Compiled loops that apply a scalar C function to arrays, for any prototype that an op has."""

import ctypes
import platform
import struct
from collections.abc import Callable, Sequence
from functools import cache

import llvmlite.binding as llvm

from fpcheck.formats.format import BOOL, Format
from fpcheck.native.library import linked
from fpcheck.native.machine import target_machine

_LOOP = """
define void @loop(ptr %function, i64 %count, {arrays}) {{
entry:
  br label %body
body:
  %i = phi i64 [0, %entry], [%next, %body]
  {body}
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %body, label %done
done:
  ret void
}}
"""
_FLOATS = {32: "float", 64: "double"}


def scalar_loop(
    arguments: Sequence[Format | tuple[Format, float]], results: Sequence[Format], returns: bool
) -> Callable[..., None]:
    """Return `loop(function, count, *arrays)`, whose arguments are addresses and a count above 0.

    Each of `arguments` is an array's format, or a constant with its format. The arrays of `results`
    follow those. The function `returns` the first, if any, and writes the others through pointers.
    """
    lines, passed, arrays = list[str](), list[str](), list[str]()

    def element_of_next_array(fmt: Format) -> str:
        arrays.append(name := f"%array{len(arrays)}")
        lines.append(f"{name}_at = getelementptr [{fmt.dtype.itemsize} x i8], ptr {name}, i64 %i")
        return f"{name}_at"

    for argument in arguments:
        if isinstance(argument, Format):
            passed += _load(argument, element_of_next_array(argument), lines)
        else:
            passed.append(_constant(*argument))
    places = [*map(element_of_next_array, results)]
    passed += (f"ptr {place}" for place in places[returns:])
    call = f"%function({', '.join(passed)})"
    lines += _call_and_store(results[0], call, places[0]) if returns else [f"call void {call}"]
    text = _LOOP.format(arrays=", ".join(f"ptr {name}" for name in arrays), body="\n  ".join(lines))
    return _compiled(text, len(arrays))


def _register_type(fmt: Format) -> str:
    """The type in which the C ABI passes a value."""
    if fmt.is_integer:
        return "i64"  # Every width fills a register.
    if not fmt.is_complex:
        return "i32" if fmt.name == BOOL.name else _FLOATS[fmt.width]
    # x86-64 packs the two floats of a complex number into one register, and aarch64 does not.
    is_packed, part = fmt.width == 32 and platform.machine() == "x86_64", _FLOATS[fmt.width]
    return f"<2 x {part}>" if is_packed else f"[2 x {part}]"


def _load(fmt: Format, place: str, lines: list[str]) -> list[str]:
    kind, value = _register_type(fmt), f"{place}_value"
    if fmt.is_integer and fmt.width < 64:
        widen = "sext" if fmt.dtype.kind == "i" else "zext"
        lines.append(f"{value}_short = load i{fmt.width}, ptr {place}")
        lines.append(f"{value} = {widen} i{fmt.width} {value}_short to i64")
    else:
        lines.append(f"{value} = load {kind}, ptr {place}, align {fmt.width // 8}")
    return [f"{kind} {value}"]


def _constant(fmt: Format, value: float) -> str:
    if fmt.is_integer:
        return f"i64 {int(value)}"
    rounded = fmt.value(fmt.round(float(value)))
    return f"{_FLOATS[fmt.width]} 0x{struct.pack('>d', rounded).hex()}"


def _call_and_store(fmt: Format, call: str, place: str) -> list[str]:
    kind = _register_type(fmt)
    lines = [f"%result = call {kind} {call}"]
    if fmt.name == BOOL.name:
        lines += ["%holds = icmp ne i32 %result, 0", "%byte = zext i1 %holds to i8"]
        return [*lines, f"store i8 %byte, ptr {place}"]
    if fmt.is_integer and fmt.width < 64:
        lines.append(f"%short = trunc i64 %result to i{fmt.width}")
        return [*lines, f"store i{fmt.width} %short, ptr {place}"]
    return [*lines, f"store {kind} %result, ptr {place}, align {fmt.width // 8}"]


@cache
def _compiled(text: str, arrays: int) -> Callable[..., None]:
    machine, module = target_machine(), llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    address = linked(machine.emit_object(module)).get_function_address("loop")
    return ctypes.CFUNCTYPE(None, *(2 + arrays) * [ctypes.c_int64])(address)
