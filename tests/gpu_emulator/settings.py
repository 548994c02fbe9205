"""The emulator is set up by environment variables, which child processes inherit."""

import os
from pathlib import Path

# The model of each device, such as "A,A,B". The emulator offers no device while this is unset.
DEVICES = "GPU_EMULATOR_DEVICES"
# The bytes of memory on each device.
MEMORY = "GPU_EMULATOR_MEMORY"
# The compute capability of every device, such as 70 for a V100's 7.0.
CAPABILITY = "GPU_EMULATOR_CAPABILITY"
# A file to which every launch adds its count of instructions.
COUNTS = "GPU_EMULATOR_COUNTS"
# The folder for translated modules and for CuPy's own cache.
CACHE = "GPU_EMULATOR_CACHE"

PACKAGE = Path(__file__).resolve().parent


def device_models() -> list[str]:
    return [model.strip() for model in os.environ.get(DEVICES, "").split(",") if model.strip()]


def device_name(model: str) -> str:
    """Results record this name, so it must never read as a real GPU's."""
    return f"PTX emulator, not a GPU (model {model})"


def memory_size() -> int:
    return _number(MEMORY, 2 << 30)


def compute_capability() -> tuple[int, int]:
    return divmod(_number(CAPABILITY, 90), 10)


def _number(variable: str, default: int) -> int:
    text = os.environ.get(variable, str(default))
    if not text.isdecimal():
        raise ValueError(f"{variable} must be a whole number, not {text!r}")
    return int(text)


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE) or PACKAGE.parent.parent / ".gpu_emulator_cache").resolve()
