"""Running out of a GPU's memory, and giving it back."""

from collections.abc import Iterator
from contextlib import contextmanager

from fpcheck.exceptions import OutOfMemory
from fpcheck.targets.gpu import Gpu

# JAX's status for it, and the words of CUDA's own errors.
_SIGNS = "resource_exhausted", "out of memory"


class OutOfGpuMemory(Exception):
    """A step needed more memory than there was. No input is to blame, and fewer may fit."""


@contextmanager
def watching_memory() -> Iterator[None]:
    """Turn any library's error for too little memory into OutOfGpuMemory."""
    try:
        yield
    except Exception as error:
        if not (causes := [*filter(_says_out_of_memory, _causes(error))]):
            raise
        # The library's own words come last, and say how much it wanted.
        raise OutOfGpuMemory(str(causes[-1]) or type(causes[-1]).__name__) from None


def _causes(error: BaseException) -> list[BaseException]:
    """An error and those behind it. A target's comes wrapped in ours, and perhaps in its own."""
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    return chain


def _says_out_of_memory(error: BaseException) -> bool:
    # CuPy's is a MemoryError. torch's is known by its name, which spares importing torch.
    if isinstance(error, OutOfMemory | MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return any(sign in str(error).lower() for sign in _SIGNS)


def release_pool(gpu: Gpu) -> None:
    """Return CuPy's unused blocks to the driver, since torch and JAX cannot allocate from them."""
    gpu.xp.get_default_memory_pool().free_all_blocks()
