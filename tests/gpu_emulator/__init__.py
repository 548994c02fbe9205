"""An emulated GPU, on which the real CuPy and NVRTC run. It is test equipment, and never ships.

    python tests/gpu_emulator fpcheck run --op erf --target cupy --range 0.5:2

`interpose` replaces the calls of CUDA's runtime and driver with those in `cuda_api`, which act on a
`machine`. To load a module, `ptx` parses it, `translate` and `instructions` turn it into C, and
`toolchain` compiles that against the code in `c`, which runs one thread at a time. `settings`
lists the environment variables. docs/gpu.md says what the emulator cannot show.
"""

import os
import sys
from importlib.machinery import ExtensionFileLoader, PathFinder

from gpu_emulator import settings

_INTERPOSED = [f"cuda.bindings.{name}" for name in ("cyruntime", "cydriver", "cynvrtc")]


def variables() -> dict[str, str]:
    """With these added to its environment, a Python process starts with an emulated GPU."""
    path = [str(settings.PACKAGE / "startup"), os.environ.get("PYTHONPATH", "")]
    return {
        settings.DEVICES: os.environ.get(settings.DEVICES) or "A",
        settings.CACHE: str(settings.cache_folder()),
        "PYTHONPATH": os.pathsep.join(filter(None, path)),
        **cupy_variables(),
    }


def cupy_variables() -> dict[str, str]:
    """These keep CuPy to PTX, and keep that apart from what it compiles for a real GPU."""
    return {
        "CUPY_CACHE_DIR": str(settings.cache_folder() / "cupy"),
        "CUPY_COMPILE_WITH_PTX": "1",
        "CUPY_ACCELERATORS": "",  # CUB comes as machine code, with a CUDA runtime of its own.
    }


def is_active() -> bool:
    """This says whether a GPU that this process finds is an emulated one."""
    return bool(settings.device_models())


def hook_imports() -> None:
    """From now on, cuda.bindings calls the emulator. This must come before its import."""
    if _Finder in sys.meta_path:
        return
    if early := [name for name in _INTERPOSED if name in sys.modules]:
        raise RuntimeError(f"the GPU emulator must be set up before {early[0]} is imported")
    sys.meta_path.insert(0, _Finder)


def install() -> None:
    """This gives the process the emulator as its driver. Its devices come from `variables`."""
    from gpu_emulator.toolchain import machine_library

    hook_imports()
    machine_library()


class _Finder:
    @staticmethod
    def find_spec(name, path, target=None):
        if name not in _INTERPOSED or not (spec := PathFinder.find_spec(name, path)):
            return None
        spec.loader = _InterposingLoader(name, spec.origin)
        return spec


class _InterposingLoader(ExtensionFileLoader):
    def exec_module(self, module):
        from gpu_emulator.interpose import interpose

        super().exec_module(module)
        interpose(module)
