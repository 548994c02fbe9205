"""A worker's note of what it is doing, which its parent can read after it hangs or dies."""

import time
from typing import Any

SIZE = 24
NOWHERE = -1
_IMPORT_GRACE = 60.0  # Seconds beyond the timeout, for a large library such as torch.


class Heartbeat:
    def __init__(self, memory: Any) -> None:
        self.attach(memory)

    def attach(self, memory: Any) -> None:
        self._notes = memoryview(memory).cast("d")

    def reset(self) -> None:
        self._notes[0], self._notes[1] = NOWHERE, 0.0

    def calling(self, position: int, side: int = 0) -> None:
        self._notes[0], self._notes[1], self._notes[2] = position, time.monotonic(), side

    def importing(self) -> None:
        self._notes[1] = time.monotonic() + _IMPORT_GRACE

    def returned(self) -> None:
        self._notes[1] = 0.0

    @property
    def position(self) -> int:
        return int(self._notes[0])

    @property
    def side(self) -> int:
        return int(self._notes[2])

    def overdue(self, timeout: float) -> bool:
        return 0 < self._notes[1] < time.monotonic() - timeout


OURS = Heartbeat(bytearray(SIZE))
