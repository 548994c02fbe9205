"""A worker process: it takes calls from its parent until that goes away."""

import importlib
import json
import mmap
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from fpcheck.errors import FpcheckError, HarnessError, TargetError
from fpcheck.fp_mode import mode_of
from fpcheck.lifetime import die_with
from fpcheck.sweep import heartbeat

KEPT = ...  # As an argument, it stands for the last one that had a `token`.


def perform(function: Callable[..., Any], arguments: list[Any]) -> Any:
    import numpy as np

    heartbeat.OURS.reset()
    try:
        with np.errstate(all="ignore"):
            return function(*arguments)
    except TargetError as error:
        error.position = heartbeat.OURS.position
        raise
    finally:
        heartbeat.OURS.reset()


def serve(parent: int, channel: int, memory: int, path: list[str], preload: list[str]) -> None:
    die_with(parent)
    sys.path[:] = path
    os.set_inheritable(channel, False)
    connection = Connection(channel)
    heartbeat.OURS.attach(mmap.mmap(memory, heartbeat.SIZE))
    for module in "fpcheck.sweep.worker", *preload:  # While the parent is still starting up.
        importlib.import_module(module)
    # mpmath imports gmpy2 if it can, which turns a target's SIGFPE into an abort of its own.
    signal.signal(signal.SIGFPE, signal.SIG_DFL)
    kept = None
    while True:
        try:
            message = connection.recv_bytes()
        except (EOFError, ConnectionError):
            return
        try:
            with mode_of("unpickling"):  # Which may import the user's libraries.
                variables, function, arguments = pickle.loads(message)
            os.environ.update(variables)
            kept = next((a for a in arguments if hasattr(a, "token")), kept)
            answer = perform(function, [kept if a is KEPT else a for a in arguments])
        except FpcheckError as error:
            answer = error
        except Exception:
            answer = HarnessError(f"a worker failed:\n{traceback.format_exc()}")
        sys.stdout.flush()
        connection.send(answer)


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1]))
