"""A guest: a process that only runs one target, perhaps in a Python that has no fpcheck.

Arrays pass through shared memory.
"""

import mmap
import pickle
import sys
from functools import lru_cache
from typing import Any

import numpy as np

from fpcheck.errors import FpcheckError, OutOfMemory, UsageError
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.processes.lifetime import become_child, send_answer
from fpcheck.targets.memory import View
from fpcheck.targets.runner import ARRAYS, Runner, import_libraries

# For two arguments and the result. Each has room for a strided block of float64.
SLOTS, SLOT_BYTES = 3, 4 * 8 * BATCH_SIZE


def shared_slots(descriptor: int) -> Any:
    return np.frombuffer(mmap.mmap(descriptor, SLOTS * SLOT_BYTES), np.uint8).reshape(SLOTS, -1)


@lru_cache(8)
def _runner(pickled: bytes) -> Runner:
    _, request = pickle.loads(pickled)
    return Runner(request)


def _answer(slots: Any, question: str, subject: Any, *details: Any) -> Any:
    if question == "paths":
        return ARRAYS[subject]().paths()
    if question == "import_libraries":
        return import_libraries(subject)
    runner = _runner(subject)
    if question == "origin":
        return runner.origin
    if question != "call":
        return getattr(runner, question)(*details)
    views, poison, form = details
    arguments = (View(*view).within(slot) for view, slot in zip(views, slots, strict=False))
    results = runner(*arguments, poison=poison, form=form)
    slots[-1, : results.nbytes] = results.reshape(-1).view(np.uint8)
    return None


def serve(parent: int, channel: int, memory: int) -> None:
    connection, slots = become_child("guest", parent, channel), shared_slots(memory)
    np.seterr(all="ignore")
    while True:
        try:
            message = connection.recv()
        except (EOFError, ConnectionError):
            return
        try:
            answer = _answer(slots, *message)
        except FpcheckError as error:
            answer = error
        except ImportError as error:
            answer = UsageError(f"{sys.executable} lacks a package: {error}")
        except MemoryError:
            answer = OutOfMemory("ran out of memory")
        send_answer(connection, answer)
