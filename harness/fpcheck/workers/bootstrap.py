"""The child's end of a worker process: it calls the functions that its parent sends."""

import importlib
import io
import os
import pickle
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from fpcheck.exceptions import FpcheckError, HarnessError, TargetError
from fpcheck.fp_mode import mode_of
from fpcheck.processes import heartbeat, journal, system
from fpcheck.processes.environment import THIS_PROCESS

# A large argument has a `token`, and is sent once. In later calls this stands for it.
KEPT = ...


def perform(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """Call a function in this process. A target's error is told how far the work had got."""
    import numpy as np

    heartbeat.OURS.reset()
    journal.OURS.clear()
    try:
        with np.errstate(all="ignore"):
            return function(*arguments)
    except TargetError as error:
        error.position, error.side = heartbeat.OURS.note.position, heartbeat.OURS.note.side
        error.saved = journal.OURS.latest()
        raise
    finally:
        heartbeat.OURS.reset()


class Server:
    """A worker's server, for `child.serve`. Each question is a pickled call."""

    def __init__(self, heartbeat_file: int, journal_file: int, *preload: str) -> None:
        THIS_PROCESS.role = "worker"
        heartbeat.OURS.attach(heartbeat_file)
        journal.OURS.attach(journal_file)
        # These imports overlap with the parent's own start-up.
        for module in "fpcheck.workers.worker", *preload:
            importlib.import_module(module)
        # mpmath imports gmpy2 if it can, which turns a target's SIGFPE into an abort of its own.
        system.reset_signals("SIGFPE")
        self._kept = None

    def answer(self, question: bytes) -> Any:
        message = io.BytesIO(question)
        try:
            # The variables come first, since unpickling the rest may import the user's libraries.
            variables, THIS_PROCESS.has_one_target = pickle.load(message)
            os.environ.update(variables)
            heartbeat.OURS.importing()
            with mode_of("unpickling"):
                function, arguments = pickle.load(message)
            self._kept = next((a for a in arguments if hasattr(a, "token")), self._kept)
            return perform(function, [self._kept if a is KEPT else a for a in arguments])
        except (FpcheckError, MemoryError):
            raise
        except Exception:
            raise HarnessError(f"a worker failed:\n{traceback.format_exc()}") from None
