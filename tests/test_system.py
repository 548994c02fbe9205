"""What fpcheck asks of the operating system."""

import fcntl
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from fpcheck.exceptions import TargetError
from fpcheck.processes import system
from fpcheck.processes.child import Child
from fpcheck.processes.system import folder_lock
from support import wait_for, write


def test_a_folder_is_locked_only_inside_with():
    other = os.open(".", os.O_RDONLY)
    with folder_lock(Path()), pytest.raises(BlockingIOError):
        fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    os.close(other)


@pytest.mark.parametrize(("seconds", "status"), [(0.01, 7), (math.inf, 0)])
def test_a_time_limit_raises_the_given_error_and_may_be_infinite(seconds, status):
    script = (
        "import time; from fpcheck.processes.system import time_limit\n"
        f"with time_limit(float('{seconds}'), SystemExit(7)): time.sleep(0.3)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == status


# It gives up Linux's death signal, as if it were on macOS, and then hangs with the GIL held.
HANGING_SERVER = """
    import ctypes, os, sys
    class Server:
        def answer(self, question):
            if question == b"exit":
                os._exit(5)
            if sys.platform == "linux":
                ctypes.CDLL(None).prctl(1, 0)
            os.write(2, b"%d\\n" % os.getpid())
            ctypes.PyDLL(None).sleep(100)
"""


@pytest.mark.parametrize("own_group", [False, True])
def test_without_a_death_signal_a_hung_child_still_dies_with_its_parent(own_group):
    write("hanging.py", HANGING_SERVER)
    script = f"""
        import os
        from fpcheck.processes import child, system
        system.HAS_DEATH_SIGNAL = False
        child.Child("hanging", [], environment=os.environ, own_group={own_group}).ask(b"hang")
    """
    command = [sys.executable, write("parent.py", script)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as parent:
        hung = psutil.Process(int(parent.stderr.readline()))
        parent.kill()

    def has_died():
        try:
            return hung.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(has_died, 30)


def test_a_watchdog_ends_with_its_child_and_hides_no_exit_status(monkeypatch):
    monkeypatch.setattr(system, "HAS_DEATH_SIGNAL", False)
    monkeypatch.syspath_prepend(write("hanging.py", HANGING_SERVER).parent.resolve())
    before = set(psutil.Process().children())
    exiting, stopped = (Child("hanging", [], environment=os.environ) for _ in range(2))
    assert len(set(psutil.Process().children()) - before) == 4
    with pytest.raises(TargetError, match="died with status 5"):
        exiting.ask(b"exit", lambda: None)
    assert stopped.stop() == stopped.stop() == -signal.SIGKILL
    assert set(psutil.Process().children()) <= before


def test_a_child_is_stopped_even_if_its_group_cannot_be_signalled(monkeypatch):
    def killpg_as_on_macos(group, number):
        raise PermissionError

    monkeypatch.setattr(os, "killpg", killpg_as_on_macos)
    monkeypatch.syspath_prepend(write("hanging.py", HANGING_SERVER).parent.resolve())
    assert Child("hanging", [], environment=os.environ, own_group=True).stop() == -signal.SIGKILL


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("import fpcheck.pytest_plugin", 0),  # Another project's tests must still start.
        ("from fpcheck.cli.main import main; main()", 2),
        ("from fpcheck import check", 1),
    ],
)
def test_windows_is_pointed_to_wsl(statement, status):
    """Only the platform's name is Windows's, and fcntl is missing as it is there."""
    script = "import sys, pytest, typer; sys.platform = 'win32'; sys.modules['fcntl'] = None\n"
    command = [sys.executable, "-c", script + statement, "run", "--op", "exp"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status
    assert done.stderr.endswith("under WSL (`wsl --install`).\n") == bool(status)
    assert status != 2 or done.stderr.count("\n") == 1
