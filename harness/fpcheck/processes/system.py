"""What fpcheck asks of the operating system. It is written for Linux, and allows for macOS."""

import ctypes
import fcntl
import os
import signal
import socket
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, BinaryIO

MATH_LIBRARY = "libm.dylib" if sys.platform == "darwin" else "libm.so.6"
# The exit statuses of a process that used a bad address, and of one that was told to end.
BAD_ADDRESS = -signal.SIGSEGV, -signal.SIGBUS
KILLED_FROM_OUTSIDE = -signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT
# Whether the system can kill a process when its parent dies. If not, a `Watchdog` does.
HAS_DEATH_SIGNAL = sys.platform == "linux"
_PR_SET_PDEATHSIG = 1
_LONGEST_TIMER = 1e8  # Seconds. The system takes no infinite timer.


def usable_cores() -> int:
    """Return how many cores the affinity mask and a container's quota leave to this process."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):  # There is no cgroup, or its quota is "max".
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, -(-quota // period))
    return cores


def shared_file() -> BinaryIO:
    """Return a nameless file to share with a child. It is in memory, if the system allows."""
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    return tempfile.TemporaryFile(buffering=0, dir=in_memory)


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Wait until no other process has locked a folder, and lock it until `with` ends."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def time_limit(seconds: float, error: BaseException) -> Iterator[None]:
    """Raise `error` inside `with` once it has lasted that long. Only the main thread can use it."""

    def expire(*_: object) -> None:
        raise error

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, min(seconds, _LONGEST_TIMER))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def spawn(
    command: Sequence[str],
    environment: Mapping[str, str],
    folder: str | None,
    shared: Sequence[int],
    own_group: bool,
) -> tuple["subprocess.Popen[bytes]", Connection]:
    """Start a process that inherits the `shared` descriptors. Return it, and a connection to it.

    The command gets two more arguments, which the process must pass to `join_parent`.
    """
    ours, theirs = socket.socketpair()
    connection = Connection(ours.detach())
    with theirs:
        process = subprocess.Popen(
            [*command, str(os.getpid()), str(theirs.fileno())],
            pass_fds=(theirs.fileno(), *shared),
            env=environment,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=2,  # A target may print, and standard output is for results.
            process_group=0 if own_group else None,
        )
    return process, connection


def join_parent(parent: str, descriptor: str) -> Connection:
    """Tie this process to the one that called `spawn`, and return the connection between them.

    On Linux it then dies with the thread that started it, even if it hangs and its parent gets
    `kill -9`. So that thread must outlive it. Elsewhere the parent starts a `Watchdog`.
    """
    if HAS_DEATH_SIGNAL:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(parent):
        sys.exit()
    reset_signals("SIGINT")
    os.set_inheritable(int(descriptor), False)
    connection = Connection(int(descriptor))
    # If a target's fork held the connection open, the parent would not see this process die.
    os.register_at_fork(after_in_child=connection.close)
    return connection


class Watchdog:
    """A shell that kills a child of this process once this process has ended, in whatever way.

    It waits for the end of a pipe that only this process writes to. A thread in the child could
    not do that, since a target that hangs may hold the GIL.
    """

    def __init__(self, child: int, with_its_group: bool) -> None:
        victim = -child if with_its_group else child
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", f"read -r _; kill -s KILL -- {victim}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C must not end it first.
        )

    def dismiss(self) -> None:
        """End the watch. This must follow the child's death, since its number may be used again."""
        self._shell.kill()
        self._shell.wait()
        assert self._shell.stdin
        self._shell.stdin.close()


def kill_group(leader: int) -> None:
    """Kill a process that has its own group, and all that it started, even if it has died."""
    # macOS gives PermissionError for a group that has only zombies left.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def reset_signals(*names: str) -> None:
    """Remove any handlers of these signals, so that the signals end this process."""
    for name in names:
        signal.signal(signal.Signals[name], signal.SIG_DFL)


def describe_exit(status: int) -> str:
    """Say how a process ended, as in "died of SIGSEGV"."""
    if status >= 0:
        return f"died with status {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"died of {names.get(-status, -status)}"


def run_in_fork(function: Callable[[], int], seconds: float) -> int:
    """Call a function in a fork of this process, and return the fork's exit status.

    That is the function's result, unless it raises, crashes or takes over `seconds`.
    """
    import resource

    # Python warns that another thread's lock could hang the fork, but the timer would end that.
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if not child:
        try:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            reset_signals("SIGALRM", "SIGSEGV", "SIGBUS")
            signal.setitimer(signal.ITIMER_REAL, seconds)
            os._exit(function())
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def malloc_variables(poisons_small_blocks: bool) -> dict[str, str]:
    """Return the environment variables that tune glibc's allocator for a child process."""
    # Otherwise glibc returns each freed temporary to the system, and page faults cost 4x the op.
    variables = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
    if poisons_small_blocks:  # glibc's cache of small blocks hands them out again unpoisoned.
        tunables = os.environ.get("GLIBC_TUNABLES"), "glibc.malloc.tcache_count=0"
        variables["GLIBC_TUNABLES"] = ":".join(filter(None, tunables))
    return variables


def open_library(path: Path) -> ctypes.CDLL:
    """Load a shared library with deep binding, so that its own expf comes before the system's."""
    return ctypes.CDLL(str(path), os.RTLD_LOCAL | getattr(os, "RTLD_DEEPBIND", 0))


class _SymbolInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_char_p) for name in ("file", "base", "name", "address")]


def file_that_defines(function: Any) -> Path:
    """Return the shared library that holds a ctypes function."""
    info = _SymbolInfo()
    ctypes.CDLL(None).dladdr(function, ctypes.byref(info))
    return Path(os.fsdecode(info.file))


def loaded_libraries() -> set[str]:
    """Return the paths of the shared libraries that this process has loaded."""
    if sys.platform == "darwin":
        loader = ctypes.CDLL(None)
        loader._dyld_get_image_name.restype = ctypes.c_char_p
        images = map(loader._dyld_get_image_name, range(loader._dyld_image_count()))
        return set(map(os.fsdecode, images))
    names: list[bytes] = []

    def visit(library: Any, *_: object) -> int:
        names.append(library[1])  # In a dl_phdr_info, the name follows the address.
        return 0

    parameters = ctypes.POINTER(ctypes.c_char_p), ctypes.c_size_t, ctypes.c_void_p
    ctypes.PyDLL(None).dl_iterate_phdr(ctypes.CFUNCTYPE(ctypes.c_int, *parameters)(visit), 0)
    return {os.fsdecode(name) for name in names if b"/" in name}
