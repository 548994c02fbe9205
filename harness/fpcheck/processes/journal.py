"""What a worker has judged of its current task, kept where its death cannot take it.

A retry goes on from there. Starting again would forget a failure that the target does not repeat.
"""

import mmap
import os
import struct
import threading
from collections.abc import Sequence
from contextlib import suppress

# A save is written beside the last one, and then one aligned word is switched to it. So a worker
# that is killed in the middle of a save leaves the last one whole.
_LATEST = struct.Struct("<II")  # The last save's offset and size, which are 0 if there is none.


class Journal(threading.local):
    """A worker's journal is a file that its parent shares. Any other is this thread's memory."""

    def __init__(self) -> None:
        self._descriptor = -1
        self._memory = mmap.mmap(-1, _LATEST.size)

    def attach(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._memory = mmap.mmap(descriptor, 0)

    def clear(self) -> None:
        self._point_at(0, 0)

    def save(self, parts: Sequence[memoryview]) -> None:
        latest_at, latest_size = _LATEST.unpack_from(self._memory)
        size = sum(part.nbytes for part in parts)
        fits_before = not latest_at or _LATEST.size + size <= latest_at
        start = _LATEST.size if fits_before else latest_at + latest_size
        with suppress(OSError):  # With no room to grow, the last save stands.
            if start + size > len(self._memory):
                self._grow(2 * (start + size))
            self._memory.seek(start)
            for part in parts:
                self._memory.write(part)
            self._point_at(start, size)

    def latest(self) -> bytes | None:
        start, size = _LATEST.unpack_from(self._memory)
        return self._memory[start : start + size] or None

    def _point_at(self, start: int, size: int) -> None:
        memoryview(self._memory)[: _LATEST.size].cast("Q")[0] = size << 32 | start

    def _grow(self, size: int) -> None:
        earlier = self._memory
        if self._descriptor < 0:
            self._memory = mmap.mmap(-1, size)
            self._memory[: len(earlier)] = earlier[:]
        else:
            # The zeros are written out, since touching a hole in a file on a full disk is a SIGBUS.
            os.pwrite(self._descriptor, bytes(size - len(earlier)), len(earlier))
            self._memory = mmap.mmap(self._descriptor, 0)


def read_journal(descriptor: int) -> bytes | None:
    """Return the last save of a worker that has died."""
    start, size = _LATEST.unpack(os.pread(descriptor, _LATEST.size, 0))
    return os.pread(descriptor, size, start) or None


EMPTY = bytes(_LATEST.size)
OURS = Journal()
