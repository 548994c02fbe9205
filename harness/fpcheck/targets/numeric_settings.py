"""The environment variables that change what a math library computes."""

import os

from fpcheck.spec.target_name import TargetName

# They are listed one by one, since results are shared and other variables may hold secrets.
_BY_LIBRARY = {
    "jax": ("XLA_FLAGS", "JAX_DISABLE_JIT", "JAX_DISABLE_MOST_OPTIMIZATIONS"),
    "torch": (
        *("MKL_CBWR", "MKL_ENABLE_INSTRUCTIONS", "MKL_VML_MODE"),
        *("ONEDNN_MAX_CPU_ISA", "ONEDNN_DEFAULT_FPMATH_MODE"),
        *("DNNL_MAX_CPU_ISA", "DNNL_DEFAULT_FPMATH_MODE"),
    ),
    "cupy": ("CUPY_ACCELERATORS",),
}
# These act on code that is compiled as it runs, which only a user's function asks for.
_OF_COMPILERS = (
    "TORCHDYNAMO_DISABLE",
    "TORCH_COMPILE_DISABLE",
    "TORCHINDUCTOR_CPP_ENABLE_UNSAFE_MATH_OPT_FLAG",
    "TORCHINDUCTOR_CPP_ENABLE_FLOATING_POINT_CONTRACT_FLAG",
    "TORCHINDUCTOR_EMULATE_PRECISION_CASTS",
    "TORCHINDUCTOR_USE_FAST_MATH",
    "TRITON_DEFAULT_FP_FUSION",
    "TRITON_INTERPRET",
    "NUMBA_CPU_FEATURES",
    "NUMBA_CPU_NAME",
    "NUMBA_DISABLE_INTEL_SVML",
    "NUMBA_DISABLE_JIT",
    "TF_ENABLE_ONEDNN_OPTS",
    "TF_XLA_FLAGS",
)


def numeric_settings(target: TargetName) -> dict[str, str]:
    """Return those of this process's variables that bear on a target."""
    names = ["LD_PRELOAD", *_BY_LIBRARY.get(target.arrays.removesuffix("-cuda"), ())]
    if target.kind in ("python", "callable"):  # It may use any library, whichever arrays it takes.
        names += [name for group in (*_BY_LIBRARY.values(), _OF_COMPILERS) for name in group]
    found = {name: os.environ.get(name, "") for name in sorted(names)}
    # Those that hide CPU features make glibc choose other code. The others tune its allocator.
    tunables = os.environ.get("GLIBC_TUNABLES", "").split(":")
    found["GLIBC_TUNABLES"] = ":".join(each for each in tunables if each.startswith("glibc.cpu."))
    return {name: value for name, value in found.items() if value}
