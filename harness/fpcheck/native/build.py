"""Compiles the kernels, or a pickled formula, in a process of its own.

Usage: build.py PART > code, with `gpu` or one of `records.PARTS`; or
build.py KIND formula < pickle > code, with a kind as in `formula_loops.loop`.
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

from fpcheck.kernels import draw, entry_points, entry_points64
from fpcheck.kernels.compiler import OPTIONS, kernel
from fpcheck.kernels.formula_loops import loop
from fpcheck.kernels.gpu import classify, inputs, plan, surely_passing
from fpcheck.kernels.gpu.intrinsics import atomic_name
from fpcheck.kernels.records import DEVICE_BATCH, PARTS
from fpcheck.native.machine import processor, target_machine

_DEVICE_KERNELS = (
    inputs.fill_strips,
    inputs.widen_strips,
    plan.plan_tiles,
    surely_passing.clear_polynomials,
    surely_passing.clear_waves,
    surely_passing.clear_formulas,
    classify.judge_strips,
)
# These are a V100 and the PTX of CUDA 10. A later driver compiles that for any later GPU.
_OLDEST_GPU, _PTX_VERSION = "sm_70", "+ptx63"
# This leaves room for three groups of threads on a multiprocessor, to hide one another's loads.
_MOST_REGISTERS = 80

# Numba's functions take places for a result and for an exception, and return a status.
_NUMBA_SIGNATURE = "i32 (ptr, ptr, ptr, i64, i64, i64)"
_LAUNCHER = """
define ptx_kernel void @{name}(i64 %address) {{
  %batch = inttoptr i64 %address to ptr
  %group = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %strip = zext i32 %group to i64
  %thread = zext i32 %lane to i64
  %threads = zext i32 %width to i64
  %result = alloca ptr
  %exception = alloca ptr
  call i32 @{name}_thread(ptr %result, ptr %exception,
      ptr %batch, i64 %strip, i64 %thread, i64 %threads)
  ret void
}}
declare i32 @{name}_thread(ptr, ptr, ptr, i64, i64, i64)
!nvvm.annotations = !{{!0}}
!0 = !{{ptr @{name}, !"maxnreg", i32 {registers}}}
"""
# These are written in PTX, because LLVM makes a loop of compare-and-swap out of most of them.
_ATOMIC = """
define i{width} @{name}(i64 %address, i{width} %value) {{
  %generic = inttoptr i64 %address to ptr
  %global = addrspacecast ptr %generic to ptr addrspace(1)
  %before = call i{width} asm sideeffect "atom.global.{operation}.{kind}{width} $0, [$1], $2;",
      "={register},l,{register},~{{memory}}"(ptr addrspace(1) %global, i{width} %value)
  ret i{width} %before
}}
"""
_ATOMICS = ("add", 32), ("add", 64), ("min", 64), ("max", 64), ("or", 64)
# A GPU has no math library, but it has a correctly rounded square root.
_SQUARE_ROOT = """
define double @sqrt(double %x) {
  %root = call double @llvm.sqrt.f64(double %x)
  ret double %root
}
"""

Functions = Mapping[str, Callable[..., Any]]


def kernels(kind: str) -> Functions:
    """The functions that are exported for the `gpu`, the whole `cpu` or one part of it, by name."""
    if kind == "gpu":
        return {function.__name__: function for function in _DEVICE_KERNELS}
    defined = vars(draw) | vars(entry_points) | vars(entry_points64)
    parts = PARTS if kind == "cpu" else [kind]
    return {name: defined[name] for part in parts for name in PARTS[part]}


def cpu_module(machine: llvm.TargetMachine, functions: Functions) -> llvm.ModuleRef:
    """Compile some functions into one optimised module, which exports them as C functions."""
    return _optimised([_c_function(f, name) for name, f in functions.items()], functions, machine)


def ptx(functions: Functions) -> str:
    """Compile some functions to PTX, in which each is a kernel that takes a batch's address."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(
        _OLDEST_GPU, _PTX_VERSION, opt=3
    )
    # Numba links all that it compiles for the host as well, where these never run.
    for operation, width in _ATOMICS:
        llvm.add_symbol(atomic_name(operation, width), 1)
    texts = [_LAUNCHER.format(name=name, registers=_MOST_REGISTERS) for name in functions]
    texts += [_SQUARE_ROOT, *(_atomic(operation, width) for operation, width in _ATOMICS)]
    modules = [*map(llvm.parse_assembly, texts)]
    modules += [_thread_function(f, f"{name}_thread") for name, f in functions.items()]
    for function in (function for module in modules for function in module.functions):
        if not function.is_declaration and function.name not in functions:
            function.add_function_attribute("alwaysinline")  # A call would spill registers.
    code = str(machine.emit_assembly(_optimised(modules, functions, machine)))
    if missing := re.findall(r"^\.extern .* (\w+)$", code, re.MULTILINE):
        raise RuntimeError(f"a GPU has no {', '.join(missing)}")
    return code


def _atomic(operation: str, width: int) -> str:
    return _ATOMIC.format(
        name=atomic_name(operation, width),
        operation=operation,
        width=width,
        kind="b" if operation == "or" else "u",
        register="r" if width == 32 else "l",
    )


def _c_function(function: Callable[..., Any], name: str) -> llvm.ModuleRef:
    arguments = [numba.int64] * len(inspect.signature(function).parameters)
    compiled = numba.cfunc(numba.void(*arguments), **OPTIONS)(function)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = name
    return module


def _thread_function(function: Callable[..., Any], name: str) -> llvm.ModuleRef:
    """Compile a function in Numba's own convention, since its wrapper for C forbids inlining."""
    dispatcher: Any = kernel(function)
    signature = numba.void(numba.from_dtype(DEVICE_BATCH), numba.int64, numba.int64, numba.int64)
    dispatcher.compile(signature)
    module = llvm.parse_assembly(dispatcher.inspect_llvm(signature.args))
    lowered = module.get_function(dispatcher.overloads[signature.args].fndesc.llvm_func_name)
    if (found := str(lowered.global_value_type)) != _NUMBA_SIGNATURE:
        raise RuntimeError(f"Numba gave {name} the signature {found}, not {_NUMBA_SIGNATURE}")
    lowered.name = name
    return module


def _optimised(
    modules: list[llvm.ModuleRef], exported: Collection[str], machine: llvm.TargetMachine
) -> llvm.ModuleRef:
    """Link some modules into one, hide all that is not exported, and optimise the whole."""
    module, *others = modules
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
    gc.disable()  # Collecting would take a tenth of the time of a process that is about to end.
    kind, *of_formula = sys.argv[1:]
    if kind in ("float64", "complex"):
        # LLVM overrates the cost of reading a table, and would leave such a formula's loop scalar.
        llvm.set_option(
            "fpcheck", f"-force-vector-width={8 if '+avx512f' in processor()[1] else 4}"
        )
    chosen: Functions
    if of_formula:
        formula, arguments = pickle.load(sys.stdin.buffer)
        chosen = {"formula": loop(formula, arguments, kind)}
    else:
        chosen = kernels(kind)
    if kind == "gpu":
        sys.stdout.write(ptx(chosen))
    else:
        host = target_machine()
        sys.stdout.buffer.write(host.emit_object(cpu_module(host, chosen)))
