"""The processor that the kernels are compiled for."""

import os
import re
from functools import cache

import llvmlite.binding as llvm


@cache
def host_processor() -> tuple[str, str]:
    """LLVM's name for this CPU, and its features."""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def cpu_features(pattern: str) -> tuple[str, ...]:
    """The features of this CPU whose names match a pattern."""
    found = (re.fullmatch(rf"\+({pattern})", feature) for feature in host_processor()[1].split(","))
    return tuple(sorted(match[1] for match in found if match))


def processor() -> tuple[str, str]:
    """The name and features to compile for: this CPU's, or the model's that FPCHECK_CPU names."""
    name = os.environ.get("FPCHECK_CPU")
    return (name, "") if name else host_processor()


def target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=name, features=features, opt=3, jit=True)
