"""Runs targets in another Python, which has no fpcheck. Arrays pass through shared memory."""

import mmap
import pickle
import sys
from functools import lru_cache
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from fpcheck.errors import FpcheckError, UsageError
from fpcheck.kernels.records import BLOCK
from fpcheck.lifetime import die_with
from fpcheck.targets.memory import View
from fpcheck.targets.runner import ARRAYS, Runner

# For two arguments and the result. Each has room for a strided block of float64.
SLOTS, SLOT_BYTES = 3, 4 * 8 * BLOCK


def shared_slots(descriptor: int) -> Any:
    return np.frombuffer(mmap.mmap(descriptor, SLOTS * SLOT_BYTES), np.uint8).reshape(SLOTS, -1)


@lru_cache(8)
def _runner(pickled: bytes) -> Runner:
    _, request = pickle.loads(pickled)
    return Runner(request)


def _answer(slots: Any, question: str, subject: Any, views: list[tuple[Any, ...]]) -> Any:
    if question == "paths":
        return ARRAYS[subject]().paths()
    runner = _runner(subject)
    if question == "origin":
        return runner.origin
    if question == "departures":
        return runner.departures()
    results = runner(*(View(*view).within(slot) for view, slot in zip(views, slots, strict=False)))
    slots[-1, : results.nbytes] = results.reshape(-1).view(np.uint8)
    return None


def serve(parent: int, channel: int, memory: int) -> None:
    die_with(parent)
    connection, slots = Connection(channel), shared_slots(memory)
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
        sys.stdout.flush()
        connection.send(answer)
