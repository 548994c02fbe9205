"""The child's end of a guest: a process that only runs one target, perhaps in another Python.

Arrays pass through slots of shared memory.
"""

import mmap
import pickle
import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fpcheck.exceptions import UsageError
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.processes.environment import THIS_PROCESS
from fpcheck.targets.memory import View
from fpcheck.targets.runner import ARRAYS, Runner, import_libraries
from fpcheck.targets.target import ScalarForm

# The slots are for three arguments and, from the last one back, for two results. Each has room for
# a strided batch of float64 or complex64. Batches of complex128 are far shorter.
SLOTS, SLOT_BYTES = 5, 4 * 8 * BATCH_SIZE


def shared_slots(descriptor: int) -> Any:
    return np.frombuffer(mmap.mmap(descriptor, SLOTS * SLOT_BYTES), np.uint8).reshape(SLOTS, -1)


@lru_cache(8)
def _runner(pickled_request: bytes) -> Runner:
    _, request = pickle.loads(pickled_request)
    return Runner(request)


class Server:
    """A guest's server, for `child.serve`. Each question is a name, and then its arguments."""

    def __init__(self, slots_file: int) -> None:
        THIS_PROCESS.role, THIS_PROCESS.has_one_target = "guest", True
        self._slots = shared_slots(slots_file)
        np.seterr(all="ignore")

    def answer(self, question: bytes) -> Any:
        try:
            match pickle.loads(question):
                case "call", request, views, poison, form:
                    return self._call(_runner(request), views, poison, form)
                case "paths", arrays:
                    return ARRAYS[arrays]().paths()
                case "import_libraries", target:
                    return import_libraries(target)
                case "origin", request:
                    return _runner(request).origin
                case method, request, *arguments:
                    return getattr(_runner(request), method)(*arguments)
        except ImportError as error:
            raise UsageError(f"{sys.executable} lacks a package: {error}") from None

    def _call(self, runner: Runner, views: Sequence[Any], poison: int, form: ScalarForm) -> None:
        """Call the target on the arguments in the first slots, and put its results in the last."""
        arguments = (
            View(*view).within(slot) for view, slot in zip(views, self._slots, strict=False)
        )
        found = runner(*arguments, poison=poison, form=form)
        for place, results in enumerate(found if isinstance(found, tuple) else [found], start=1):
            self._slots[-place, : results.nbytes] = results.reshape(-1).view(np.uint8)
