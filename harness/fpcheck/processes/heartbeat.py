"""A worker's note of what it is doing, which its parent can read after it hangs or dies."""

import ctypes
import mmap
import time

NOWHERE = -1  # The position when the target is working on no input in particular.
_IMPORT_GRACE = 60.0  # Seconds beyond the timeout, for a large library such as torch.


class _Note(ctypes.Structure):
    _fields_ = [
        ("position", ctypes.c_int64),  # Where in its inputs the last call of a target was.
        ("side", ctypes.c_int64),  # Which of the job's targets that was.
        ("since", ctypes.c_double),  # When the timeout began to run; 0 if it is not running.
    ]


SIZE = ctypes.sizeof(_Note)


class Heartbeat:
    def __init__(self) -> None:
        self.note = _Note()

    def attach(self, descriptor: int) -> None:
        """Keep the note in a shared file of `SIZE` bytes."""
        self.note = _Note.from_buffer(mmap.mmap(descriptor, SIZE))

    def reset(self) -> None:
        self.note.position = NOWHERE
        self.note.since = 0.0

    def calling(self, position: int, side: int = 0) -> None:
        self.note.position = position
        self.note.side = side
        self.note.since = time.monotonic()

    def importing(self) -> None:
        self.note.since = time.monotonic() + _IMPORT_GRACE

    def returned(self) -> None:
        self.note.since = 0.0

    def is_overdue(self, timeout: float) -> bool:
        return bool(0 < self.note.since < time.monotonic() - timeout)


OURS = Heartbeat()
