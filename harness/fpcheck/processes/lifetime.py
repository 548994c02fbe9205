"""What fpcheck's child processes have in common: their environment, start and answers."""

import ctypes
import os
import signal
import sys
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, BinaryIO, Literal

from fpcheck.errors import CONNECTION_CLOSED

DYING_SECONDS = 30.0  # How long a child whose connection has ended is given to exit.
_PR_SET_PDEATHSIG = 1
_ENVIRONMENT = {
    # There is a worker for each core already. The last is XLA's.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "PJRT_NPROC": "1",
    # Otherwise glibc returns each freed temporary to the system, and page faults cost 4x the op.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}
# glibc's cache of small blocks hands them out again without poisoning them. mpmath is a little
# slower without it, so it is turned off only where a target of the user's may allocate.
_NO_SMALL_BLOCK_CACHE = "glibc.malloc.tcache_count=0"


def child_environment(for_users_code: bool = False) -> dict[str, str]:
    """This process's variables, with those that a worker or a guest needs."""
    if not for_users_code:
        return os.environ | _ENVIRONMENT
    tunables = filter(None, [os.environ.get("GLIBC_TUNABLES"), _NO_SMALL_BLOCK_CACHE])
    return os.environ | _ENVIRONMENT | {"GLIBC_TUNABLES": ":".join(tunables)}


def shared_file() -> BinaryIO:
    """A nameless file for a child to share, in memory if the system has room there."""
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    return tempfile.TemporaryFile(buffering=0, dir=in_memory)


def library_variables(arrays: Collection[str]) -> dict[str, str]:
    """The variables for a process whose targets take the arrays of these libraries."""
    # Otherwise JAX starts CUDA wherever its plugin is installed.
    return {"JAX_PLATFORMS": "cpu"} if "jax" in arrays and "jax-cuda" not in arrays else {}


@dataclass
class ThisProcess:
    # A worker judges. A guest only runs a target, for a worker or for the API's caller.
    role: Literal["caller", "worker", "guest"] = "caller"
    # Whether it will only ever load one target, so that no other's libraries can stand in.
    has_one_target: bool = False


THIS_PROCESS = ThisProcess()


def become_child(role: Literal["worker", "guest"], parent: int, channel: int) -> Connection:
    """Tie this process to its parent, and return the connection between them.

    On Linux it then dies with the thread that started it, even if it hangs and its parent gets
    `kill -9`. So that thread must outlive it.
    """
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        sys.exit()
    THIS_PROCESS.role, THIS_PROCESS.has_one_target = role, role == "guest"
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.set_inheritable(channel, False)
    connection = Connection(channel)
    # A fork of the target's that held it open would hide this process's death.
    os.register_at_fork(after_in_child=connection.close)
    return connection


def send_answer(connection: Connection, answer: Any) -> None:
    """Answer the parent, whatever the target has done to this process's files."""
    with suppress(OSError, ValueError, AttributeError):  # It may have closed or replaced stdout.
        sys.stdout.flush()
    try:
        connection.send(answer)
    except OSError:
        os._exit(CONNECTION_CLOSED)
