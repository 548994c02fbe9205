"""Arrays whose place in memory matters: aligned ones, and views that move to other memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ALIGNMENT = 64  # The widest vector. JAX copies an array that is less well aligned.


def aligned_bytes(size: int) -> NDArray[np.uint8]:
    memory = np.empty(size + ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % ALIGNMENT :][:size]


def aligned_copy(array: NDArray[Any], offset: int = 0) -> NDArray[Any]:
    """Return a copy that starts `offset` elements past an aligned address."""
    copy = aligned_bytes(array.nbytes + offset * array.itemsize).view(array.dtype)[offset:]
    copy[:] = array
    return copy


class View(NamedTuple):
    """A view says how an array lies in memory, in bytes from an aligned address."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    low: int  # The lowest byte that the array uses.
    start: int  # Its first element, which is above `low` if a stride is negative.
    high: int  # The byte after its highest.

    @classmethod
    def of(cls, array: NDArray[Any]) -> tuple["View", NDArray[np.uint8]]:
        """Return an array's view, and its bytes from `low` to `high`."""
        address = array.__array_interface__["data"][0]
        axes = zip(array.shape, array.strides, strict=True)
        reach = [(length - 1) * stride for length, stride in axes]
        before = -sum(min(r, 0) for r in reach)
        size = sum(map(abs, reach)) + array.itemsize
        low = (address - before) % ALIGNMENT
        view = cls(array.dtype.str, array.shape, array.strides, low, low + before, low + size)
        if array.flags.c_contiguous:
            return view, array.reshape(-1).view(np.uint8)
        lowest = array[tuple(slice(-1, None) if r < 0 else slice(1) for r in reach)]
        flat = np.lib.stride_tricks.as_strided(lowest, (size // array.itemsize,), (array.itemsize,))
        return view, flat.view(np.uint8)

    def within(self, memory: Any, xp: Any = np) -> Any:
        """Return the array that lies this way in `memory`, a NumPy or CuPy array of bytes."""
        if xp is np:
            return np.ndarray(self.shape, self.dtype, memory, self.start, self.strides)
        return xp.ndarray(self.shape, self.dtype, memory.data + self.start, self.strides)
