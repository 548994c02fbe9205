"""Compiles the kernels to one object file on standard output. Runs in a process of its own."""

import gc
import inspect
import sys

import llvmlite.binding as llvm
import numba

from fpcheck.kernels import entry_points
from fpcheck.kernels.compiler import OPTIONS
from fpcheck.kernels.records import ENTRY_POINTS
from fpcheck.native.machine import target_machine


def optimised_module(machine: llvm.TargetMachine) -> llvm.ModuleRef:
    module = llvm.parse_assembly("")
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for name in ENTRY_POINTS:
        function = getattr(entry_points, name)
        arguments = [numba.int64] * len(inspect.signature(function).parameters)
        compiled = numba.cfunc(numba.void(*arguments), **OPTIONS)(function)
        part = llvm.parse_assembly(compiled.inspect_llvm())
        part.get_function(compiled.native_name).name = name
        module.link_in(part)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name not in ENTRY_POINTS:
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
    host = target_machine()
    sys.stdout.buffer.write(host.emit_object(optimised_module(host)))
