"""Compiles the kernels, or a pickled formula, in a process of its own.

Usage: build.py cpu|gpu [formula] < pickle > code
"""

import gc
import inspect
import pickle
import re
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

import llvmlite.binding as llvm
import numba

from fpcheck.kernels import device, entry_points
from fpcheck.kernels.compiler import OPTIONS
from fpcheck.kernels.formula import loops
from fpcheck.kernels.records import DEVICE_KERNELS, ENTRY_POINTS
from fpcheck.native.machine import target_machine

# The oldest GPU that CUDA 13 supports. The driver compiles the PTX for any later one.
_OLDEST_GPU = "sm_75"
_LAUNCHER = """
define ptx_kernel void @{name}(i64 %batch) {{
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %base = mul i32 %block, %width
  %thread = add i32 %base, %lane
  %wide = zext i32 %thread to i64
  call ptr @{name}_thread(i64 %batch, i64 %wide)
  ret void
}}
declare ptr @{name}_thread(i64, i64)
"""


Functions = Mapping[str, Callable[..., Any]]


def kernels(kind: str) -> Functions:
    if kind == "gpu":
        return {name: getattr(device, name).py_func for name in DEVICE_KERNELS}
    return {name: getattr(entry_points, name) for name in ENTRY_POINTS}


def cpu_module(machine: llvm.TargetMachine, functions: Functions) -> llvm.ModuleRef:
    return _optimised([_lowered(f, name) for name, f in functions.items()], functions, machine)


def ptx(functions: Functions) -> str:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(
        _OLDEST_GPU, opt=3
    )
    parts = [_LAUNCHER.format(name=name) for name in functions]
    for name, function in functions.items():
        thread = _lowered(function, f"{name}_thread")
        # The host never touches memory while a kernel runs, and a call spills registers.
        thread = re.sub("( monotonic)+", r' syncscope("device")\g<0>', thread)
        # A GPU has no math library, but it has a correctly rounded square root.
        thread = thread.replace("@sqrt(", "@llvm.sqrt.f64(")
        parts.append(thread.replace("noinline", "alwaysinline"))
    code = str(machine.emit_assembly(_optimised(parts, functions, machine)))
    if missing := re.findall(r"^\.extern .* (\w+)$", code, re.MULTILINE):
        raise RuntimeError(f"a GPU has no {', '.join(missing)}")
    return code


def _lowered(function: Callable[..., Any], name: str) -> str:
    arguments = [numba.int64] * len(inspect.signature(function).parameters)
    compiled = numba.cfunc(numba.void(*arguments), **OPTIONS)(function)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = name
    return str(module)


def _optimised(
    parts: list[str], exported: Collection[str], machine: llvm.TargetMachine
) -> llvm.ModuleRef:
    module, *others = modules = [llvm.parse_assembly(part) for part in parts]
    for each in modules:
        each.triple, each.data_layout = machine.triple, str(machine.target_data)
    for other in others:
        module.link_in(other)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name not in exported:
            symbol.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.slp_vectorization = True
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    # A kernel that can raise or allocate needs Numba's runtime, which will not be there.
    needs = [f.name for f in module.functions if f.name.startswith(("numba_", "NRT_", "Py"))]
    if needs:
        raise RuntimeError(f"the kernels call Numba's runtime: {', '.join(needs)}")
    return module


if __name__ == "__main__":
    gc.disable()  # A tenth of the time, in a process that is about to end.
    kind, *of_formula = sys.argv[1:]
    chosen = (
        {"formula": loops(*pickle.load(sys.stdin.buffer))[kind]} if of_formula else kernels(kind)
    )
    if kind == "gpu":
        sys.stdout.write(ptx(chosen))
    else:
        host = target_machine()
        sys.stdout.buffer.write(host.emit_object(cpu_module(host, chosen)))
