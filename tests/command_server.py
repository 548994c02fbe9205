"""A process that runs `python -m fpcheck` in forks of itself, since the tests do so very often.

A third of a short command is spent on importing other people's libraries, and a server has done that
already. Each command is still a process of its own, which imports fpcheck and starts its workers
as usual.
"""

import atexit
import gc
import importlib
import itertools
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

_LIBRARIES = (
    *("cloudpickle", "jinja2", "llvmlite.binding", "mpmath", "msgspec", "numpy.polynomial"),
    *("packaging.specifiers", "pydantic.fields", "pydantic.type_adapter", "pydantic.types"),
    *("rich.console", "rich.progress", "rich.table", "typer", "yaml"),
)
_TIMEOUT = 300
# Forks share their server's hash seed. Two servers take turns, so that a test which compares two
# commands still sees a result that depends on the order of a set.
_TURNS = itertools.cycle(range(2))


# The loader, Python and those libraries read these as they start, which is too early for a fork.
_START_UP_PREFIXES = (
    *("GLIBC_", "LANG", "LC_", "LD_", "MALLOC_", "PYTHON", "TZ"),
    *("LLVMLITE_", "MPMATH_", "NPY_", "NUMPY_", "OPENBLAS_", "PYDANTIC_", "TYPER_"),
)
_SERVED_ENVIRONMENT = dict(os.environ)


def _start_up_variables(environment):
    return {name: text for name, text in environment.items() if name.startswith(_START_UP_PREFIXES)}


def run_fpcheck(arguments, cwd=".", **options):
    """This returns the finished command. With more of `subprocess.run`'s options, it is no fork."""
    command = [sys.executable, "-m", "fpcheck", *arguments]
    starts_alike = _start_up_variables(os.environ) == _start_up_variables(_SERVED_ENVIRONMENT)
    # Apple's libraries may not be used after a fork.
    if options or not starts_alike or sys.platform != "linux":
        return subprocess.run(
            command, capture_output=True, text=True, timeout=_TIMEOUT, cwd=cwd, **options
        )
    server = _server(next(_TURNS))
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        request = [arguments, str(Path(cwd).resolve()), dict(os.environ), [*map(str, outputs)]]
        print(json.dumps(request), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess(command, status, *map(Path.read_text, outputs))


@cache
def _server(turn):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = _SERVED_ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "1"}  # As fpcheck sets it.
    server = subprocess.Popen([sys.executable, __file__], env=environment, text=True, **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    """This returns only in a fork, with the request that the fork is for."""
    for name in _LIBRARIES:
        with suppress(ImportError):  # A command that does need it will say so itself.
            importlib.import_module(name)
    gc.freeze()  # Otherwise each fork's collector would visit, and so copy, every page.
    for line in sys.stdin:
        if not (child := os.fork()):
            return json.loads(line)
        print(_exit_status(child), flush=True)
    sys.exit()


def _exit_status(child):
    """This waits for a command, and kills it if it hangs."""
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.alarm(_TIMEOUT)
    status = os.waitpid(child, 0)[1]
    signal.alarm(0)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    return os.waitstatus_to_exitcode(status)


def _become_command(arguments, folder, environment, outputs):
    for descriptor, path in enumerate([os.devnull, *outputs]):
        opened = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        os.dup2(opened, descriptor)
        os.close(opened)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[0], sys.argv[1:] = folder, arguments  # As `python -m` has them.
    runpy.run_module("fpcheck", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _become_command(*_serve())
