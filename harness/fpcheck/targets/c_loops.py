"""Compiled loops that apply a C function of scalars or of vectors to arrays.

Each loop is written as LLVM's text, for the prototype that an op has.
"""

import ctypes
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import llvmlite.binding as llvm

from fpcheck.formats.format import BOOL, Format
from fpcheck.native.library import linked
from fpcheck.native.machine import host_processor, target_machine
from fpcheck.targets.fp_status import ALL_FLAGS, ERRNO_SHIFT, IS_X86

# A vector needs a caller that is compiled for its registers, whatever FPCHECK_CPU is.
_LOOP = """
define void @loop(ptr %function, i64 %count, ptr %statuses, ptr %errno, {arrays})
    "target-cpu"="{cpu}" "target-features"="{features}" {{
entry:
  %scratch = alloca [128 x i8], align 64
  %registers = alloca i64
  store i64 0, ptr %registers
  {prologue}
  br label %body
body:
  %i = phi i64 [0, %entry], [%next, %body]
  {body}
  %next = add i64 %i, {lanes}
  %more = icmp slt i64 %next, %count
  br i1 %more, label %body, label %done
done:
  ret void
}}
"""
_FLOATS = {16: "half", 32: "float", 64: "double"}
_UNTOUCHED = -1  # No errno is negative. A 0 would hide a function that sets errno to 0.

# These read the flags and clear them. fetestexcept and feclearexcept would cost many times the
# function under test. x86 keeps a second set for the x87 unit. Clearing either is slow, so it is
# done only where a flag is set, and inexact is left set. Intel's processors also throw away their
# work in progress if they have read a flag that is then set. A fence is far quicker than that, but
# slower than neither, so there is one only if the call before raised a flag.
_TAKE_X86_FLAGS = f"""
  testb $${ALL_FLAGS}, 4($1); jz 0f; lfence
0:stmxcsr ($1); fnstsw %ax
  testb $${ALL_FLAGS}, %al; jz 1f; fnclex
1:orl ($1), %eax; movl %eax, 4($1)
  testb $${ALL_FLAGS}, ($1); jz 2f; andl $${~ALL_FLAGS}, ($1); ldmxcsr ($1)
2:"""
_TAKE_FLAGS = "call i64 asm sideeffect " + (
    f'"{_TAKE_X86_FLAGS}", "=&{{ax}},r,~{{memory}},~{{flags}}"(ptr %registers)'
    if IS_X86
    else '"mrs $0, fpsr\nmsr fpsr, xzr", "=r,~{memory}"()'
)
_STORE_STATUS = f"""
  %register = {_TAKE_FLAGS}
  %flags = and i64 %register, {ALL_FLAGS}
  %error = load volatile i32, ptr %errno
  %counted = sub i32 %error, {_UNTOUCHED}
  %capped = call i32 @llvm.umin.i32(i32 %counted, i32 255)
  %upper = shl i32 %capped, {ERRNO_SHIFT}
  %lower = trunc i64 %flags to i32
  %both = or i32 %upper, %lower
  %status = trunc i32 %both to i16
  %status_at = getelementptr i16, ptr %statuses, i64 %i
  store i16 %status, ptr %status_at
"""


@dataclass(frozen=True)
class Convention:
    """How a C function takes its arguments and gives its results."""

    # It writes through pointers what it does not return. It returns both as a struct.
    returns: Literal["first", "both", "nothing"] = "first"
    lanes: int = 1
    # If it takes an address for each lane of a result, how many of those one register holds.
    addresses_in_register: int | None = None
    mask: Literal["vector", "integer"] | None = None  # A last argument, to switch lanes on.


def compiled_loop(
    arguments: Sequence[Format | tuple[Format, float]],
    results: Sequence[Format],
    convention: Convention,
    records_status: bool = False,
) -> Callable[..., None]:
    """Return `loop(function, count, statuses, errno, *arrays)`. All but `count` are addresses.

    Each of `arguments` is an array's format, or a constant with its format. The arrays of `results`
    follow those. `count` is a positive multiple of the lanes. With `records_status`, the loop
    stores each call's status, as `fp_status` describes it.
    """
    body = _Body(convention)
    passed = [body.load(a) if isinstance(a, Format) else body.constant(*a) for a in arguments]
    if records_status:
        body.lines.append(f"store volatile i32 {_UNTOUCHED}, ptr %errno")
    body.call(passed, results)
    cpu, features = host_processor()
    text = _LOOP.format(
        arrays=", ".join(f"ptr {name}" for name in body.arrays),
        cpu=cpu,
        features=features,
        prologue=_TAKE_FLAGS * records_status,
        body="\n  ".join(body.lines) + _STORE_STATUS * records_status,
        lanes=convention.lanes,
    )
    return _compiled(text + "declare i32 @llvm.umin.i32(i32, i32)", len(body.arrays))


class _Body:
    """The lines of one turn of a loop. A method that makes an operand returns it with its type."""

    def __init__(self, convention: Convention) -> None:
        self._convention, self._lanes = convention, convention.lanes
        self.lines, self.arrays = list[str](), list[str]()

    def _value(self, instruction: str) -> str:
        self.lines.append(f"{(name := f'%value{len(self.lines)}')} = {instruction}")
        return name

    def _element_of_next_array(self, fmt: Format) -> str:
        self.arrays.append(name := f"%array{len(self.arrays)}")
        return self._value(f"getelementptr [{fmt.dtype.itemsize} x i8], ptr {name}, i64 %i")

    def _type(self, fmt: Format) -> str:
        """Return the type in which the C ABI passes a value."""
        if self._lanes > 1:
            return f"<{self._lanes} x {_lane_type(fmt)}>"
        if fmt.is_integer:
            return "i64"  # Every width fills a register.
        if fmt.is_complex:
            return _pair_type(fmt.part)
        return "i32" if fmt.name == BOOL.name else _FLOATS[fmt.width]

    def _is_short_integer(self, fmt: Format) -> bool:
        return fmt.is_integer and fmt.width < 64 and self._lanes == 1

    def load(self, fmt: Format) -> str:
        kind, place = self._type(fmt), self._element_of_next_array(fmt)
        if not self._is_short_integer(fmt):
            return f"{kind} {self._value(f'load {kind}, ptr {place}, align 1')}"
        short = self._value(f"load i{fmt.width}, ptr {place}")
        widen = "sext" if fmt.dtype.kind == "i" else "zext"
        return f"i64 {self._value(f'{widen} i{fmt.width} {short} to i64')}"

    def constant(self, fmt: Format, value: float) -> str:
        if fmt.is_integer:
            literal = str(int(value))
        else:  # LLVM writes a float of any width as the bits of the same double.
            literal = "0x" + struct.pack(">d", fmt.value(fmt.round(float(value)))).hex()
        return f"{self._type(fmt)} {self._in_each_lane(_lane_type(fmt), literal)}"

    def _in_each_lane(self, kind: str, literal: str) -> str:
        return f"<{', '.join(self._lanes * [f'{kind} {literal}'])}>" if self._lanes > 1 else literal

    def call(self, passed: list[str], results: Sequence[Format]) -> None:
        """Add the call, and the stores of its results."""
        convention, first = self._convention, results[0]
        places = [*map(self._element_of_next_array, results)]
        returned = {"nothing": 0, "first": 1, "both": 2}[convention.returns]
        for fmt, place in zip(results[returned:], places[returned:], strict=True):
            passed += self._addresses(fmt, place)
        if convention.mask == "integer":
            passed.append("i32 -1")
        elif convention.mask:
            lane = f"i{first.width}"
            passed.append(f"<{self._lanes} x {lane}> {self._in_each_lane(lane, '-1')}")
        kind, operands = self._type(first), ", ".join(passed)
        if returned == 0:
            self.lines.append(f"call void %function({operands})")
        elif returned == 1:
            self._store(first, self._value(f"call {kind} %function({operands})"), places[0])
        else:
            if self._lanes > 1:  # A struct of vectors is too large for the registers.
                self.lines.append(
                    f"call void %function(ptr sret([2 x {kind}]) %scratch, {operands})"
                )
            else:
                pair = self._value(f"call {_pair_type(first)} %function({operands})")
                self.lines.append(f"store {_pair_type(first)} {pair}, ptr %scratch")
            for k, place in enumerate(places):
                member = self._value(f"getelementptr {kind}, ptr %scratch, i64 {k}")
                self._store(first, self._value(f"load {kind}, ptr {member}"), place)

    def _addresses(self, fmt: Format, place: str) -> list[str]:
        """Return the operands that tell the function where to write one result."""
        if not (width := self._convention.addresses_in_register):
            return [f"ptr {place}"]
        operands = []
        for first in range(0, self._lanes, width):
            lanes = ", ".join(f"i64 {lane}" for lane in range(first, first + width))
            step = f"getelementptr {_lane_type(fmt)}, ptr {place}, <{width} x i64> <{lanes}>"
            operands.append(f"<{width} x ptr> {self._value(step)}")
        return operands

    def _store(self, fmt: Format, value: str, place: str) -> None:
        kind = self._type(fmt)
        if fmt.name == BOOL.name:
            holds = self._value(f"icmp ne i32 {value}, 0")
            kind, value = "i8", self._value(f"zext i1 {holds} to i8")
        elif self._is_short_integer(fmt):
            kind, value = f"i{fmt.width}", self._value(f"trunc i64 {value} to i{fmt.width}")
        self.lines.append(f"store {kind} {value}, ptr {place}, align 1")


def _lane_type(fmt: Format) -> str:
    return f"i{fmt.width}" if fmt.is_integer else _FLOATS[fmt.width]


def _pair_type(fmt: Format) -> str:
    """Return the type of a complex number, or of a struct of two floats."""
    # x86-64 packs two floats into one register, and aarch64 does not.
    return "<2 x float>" if fmt.width == 32 and IS_X86 else f"[2 x {_FLOATS[fmt.width]}]"


@cache
def _compiled(text: str, arrays: int) -> Callable[..., None]:
    machine, module = target_machine(), llvm.parse_assembly(text)
    llvm.initialize_native_asmparser()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    address = linked(machine.emit_object(module)).get_function_address("loop")
    return ctypes.CFUNCTYPE(None, *(4 + arrays) * [ctypes.c_int64])(address)
