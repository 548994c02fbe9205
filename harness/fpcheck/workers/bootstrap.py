"""A worker process: it takes calls from its parent until that goes away."""

import importlib
import io
import mmap
import os
import pickle
import signal
import traceback
from collections.abc import Callable
from typing import Any

from fpcheck.errors import FpcheckError, HarnessError, OutOfMemory, TargetError
from fpcheck.fp_mode import mode_of
from fpcheck.processes import heartbeat, journal
from fpcheck.processes.lifetime import THIS_PROCESS, become_child, send_answer

KEPT = ...  # As an argument, it stands for the last one that had a `token`.


def perform(function: Callable[..., Any], arguments: list[Any]) -> Any:
    import numpy as np

    heartbeat.OURS.reset()
    journal.OURS.clear()
    try:
        with np.errstate(all="ignore"):
            return function(*arguments)
    except TargetError as error:
        error.position, error.saved = heartbeat.OURS.position, journal.OURS.latest()
        error.side = heartbeat.OURS.side
        raise
    finally:
        heartbeat.OURS.reset()


def serve(parent: int, channel: int, beat_file: int, journal_file: int, preload: list[str]) -> None:
    connection = become_child("worker", parent, channel)
    heartbeat.OURS.attach(mmap.mmap(beat_file, heartbeat.SIZE))
    journal.OURS.attach(journal_file)
    for module in "fpcheck.workers.worker", *preload:  # While the parent is still starting up.
        importlib.import_module(module)
    # mpmath imports gmpy2 if it can, which turns a target's SIGFPE into an abort of its own.
    signal.signal(signal.SIGFPE, signal.SIG_DFL)
    kept = None
    while True:
        try:
            message = io.BytesIO(connection.recv_bytes())
        except (EOFError, ConnectionError):
            return
        try:
            # The variables come first, since unpickling the rest may import the user's libraries.
            variables, THIS_PROCESS.has_one_target = pickle.load(message)
            os.environ.update(variables)
            heartbeat.OURS.importing()
            with mode_of("unpickling"):
                function, arguments = pickle.load(message)
            kept = next((a for a in arguments if hasattr(a, "token")), kept)
            answer = perform(function, [kept if a is KEPT else a for a in arguments])
        except FpcheckError as error:
            answer = error
        except MemoryError:
            answer = OutOfMemory("ran out of memory")
            answer.saved = journal.OURS.latest()
        except Exception:
            answer = HarnessError(f"a worker failed:\n{traceback.format_exc()}")
        send_answer(connection, answer)
