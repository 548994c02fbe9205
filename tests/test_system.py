"""What fpcheck asks of the operating system."""

import fcntl
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

from fpcheck.processes.system import folder_lock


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
