"""A sweeper's place in its task and its judge's progress, as the journal holds them."""

import struct
from typing import NamedTuple

from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.processes import journal

_HEADER = struct.Struct("=q??6x")


class Save(NamedTuple):
    done: int  # How many of the task's blocks have been judged, or on a device of its strips.
    on_device: bool
    left_unwritten: bool
    progress: bytes  # For `Judge.restore`.


def write_save(
    judge: Judge, done: int, *, on_device: bool = False, left_unwritten: bool = False
) -> None:
    journal.OURS.save(
        [memoryview(_HEADER.pack(done, on_device, left_unwritten)), *judge.progress()]
    )


def read_save(saved: bytes) -> Save:
    done, on_device, left_unwritten = _HEADER.unpack_from(saved)
    return Save(done, on_device, left_unwritten, saved[_HEADER.size :])
