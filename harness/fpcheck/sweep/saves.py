"""A sweeper's place in its task and its judge's progress, as the journal holds them."""

from typing import NamedTuple

import numpy as np

from fpcheck.sweep import journal
from fpcheck.sweep.judge import Judge

_HEADER = np.dtype([("done", "i8"), ("on_device", "?"), ("left_unwritten", "?")], align=True)


class Save(NamedTuple):
    done: int  # How many of the task's blocks have been judged, or on a device of its strips.
    on_device: bool
    left_unwritten: bool
    progress: bytes  # For `Judge.restore`.


def write_save(
    judge: Judge, done: int, *, on_device: bool = False, left_unwritten: bool = False
) -> None:
    journal.OURS.save([np.array((done, on_device, left_unwritten), _HEADER), *judge.progress()])


def read_save(saved: bytes) -> Save:
    done, on_device, left_unwritten = np.frombuffer(saved, _HEADER, 1)[0].tolist()
    return Save(done, on_device, left_unwritten, saved[_HEADER.itemsize :])
