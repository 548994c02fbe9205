"""Arrays whose place in memory matters: aligned ones, and views that move to other memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ALIGNMENT = 64  # The widest vector. JAX copies an array that is less well aligned.


def aligned_bytes(size: int) -> NDArray[np.uint8]:
    memory = np.empty(size + ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % ALIGNMENT :][:size]


def aligned_copy(array: NDArray[Any], offset: int = 0) -> NDArray[Any]:
    """`offset` elements past an aligned place."""
    copy = aligned_bytes(array.nbytes + offset * array.itemsize).view(array.dtype)[offset:]
    copy[:] = array
    return copy


class View(NamedTuple):
    """How an array lies in memory that is aligned. Places are in bytes."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    low: int
    start: int
    high: int

    @classmethod
    def of(cls, array: NDArray[Any]) -> tuple["View", NDArray[np.uint8]]:
        """With the bytes from `low` to `high`."""
        address = array.__array_interface__["data"][0]
        reach = [
            (length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True)
        ]
        before, size = -sum(min(r, 0) for r in reach), sum(map(abs, reach)) + array.itemsize
        low = (address - before) % ALIGNMENT
        view = cls(array.dtype.str, array.shape, array.strides, low, low + before, low + size)
        if array.flags.c_contiguous:
            return view, array.reshape(-1).view(np.uint8)
        lowest = array[tuple(slice(-1, None) if r < 0 else slice(1) for r in reach)]
        flat = np.lib.stride_tricks.as_strided(lowest, (size // array.itemsize,), (array.itemsize,))
        return view, flat.view(np.uint8)

    def within(self, memory: Any, xp: Any = np) -> Any:
        """`memory` is an array of bytes, of NumPy's or CuPy's."""
        if xp is np:
            return np.ndarray(self.shape, self.dtype, memory, self.start, self.strides)
        return xp.ndarray(self.shape, self.dtype, memory.data + self.start, self.strides)
