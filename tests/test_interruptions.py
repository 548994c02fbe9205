"""A run never reports more than it checked, and never loses what it finished."""

import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from fpcheck.processes.system import HAS_DEATH_SIGNAL
from support import fpcheck, run_json, slow, timeless, wait_for, write

# It stalls late in the run for as long as the file `stall` exists, and logs its calls.
TARGET = """
    import os, time, numpy as np
    from helper import root

    def f(x):
        with open("calls", "a") as calls:
            calls.write(".")
        while x[0] == 1.875 and os.path.exists("stall"):
            open("stalled", "w").close()
            time.sleep(0.05)
        time.sleep(0.02 * os.path.exists("stall"))
        return root(x)
"""
OPTIONS = "--op", "sqrt", "--target", "slow.py:f", "--range", "1:2", "--workers", 2


def interrupt(how):
    (
        write("slow.py", TARGET),
        write("helper.py", "from numpy import sqrt as root"),
        write("stall", ""),
    )
    command = [sys.executable, "-m", "fpcheck", "run", *map(str, OPTIONS)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        wait_for(
            lambda: Path("stalled").exists() and list(Path().glob("reports/latest/.unfinished*"))
        )
        workers = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(how)
        errors = run.communicate(timeout=30)[1]
    assert len(workers) == (2 if HAS_DEATH_SIGNAL else 4)  # Without it, each has a watchdog.
    wait_for(lambda: all(not w.is_running() or w.status() == "zombie" for w in workers))
    Path("stall").unlink(), Path("calls").unlink()
    return run.returncode, errors


@pytest.mark.parametrize("how", [slow(signal.SIGINT), slow(signal.SIGTERM), signal.SIGKILL])
def test_resuming_gives_the_uninterrupted_result(how):
    earlier = write("reports/latest/earlier.txt", "earlier")
    status, errors = interrupt(how)
    assert status == (-how if how == signal.SIGKILL else 3)
    assert "Traceback" not in errors
    assert not list(earlier.parent.glob("[!.]*.json"))

    (resumed,) = run_json(*OPTIONS, "--resume")
    assert len(Path("calls").read_text()) < 60
    assert timeless(resumed) == timeless(run_json(*OPTIONS, "--out", "whole")[0])
    assert earlier.read_text() == "earlier"
    assert not list(earlier.parent.glob(".*"))
    assert run_json(*OPTIONS, "--resume") == [resumed]


@pytest.mark.slow
def test_resuming_refuses_when_anything_has_changed():
    interrupt(signal.SIGTERM)

    def refusal(*more):
        return fpcheck("run", *OPTIONS, "--resume", *more, status=2).stderr

    assert "the tolerance changed" in refusal("--ulp", 1)
    assert "the inputs changed" in refusal("--sample", 1000)
    assert "the number of shards changed" in refusal("--shards", 5)
    issues = write("k.yaml", "- {op: sqrt, target: '*', range: [1, 1], reason: r}")
    assert "the known issues changed" in refusal("--known-issues", issues)
    write("op.py", "import fpcheck, mpmath\nop = fpcheck.Op('sqrt', mpmath.sqrt)")
    changed = fpcheck("run", "--op", "op.py:op", *OPTIONS[2:], "--steps", 0, "--resume", status=2)
    assert "the op changed" in changed.stderr
    write("helper.py", "from numpy import abs as root")
    assert "the target's code" in refusal()
    (checkpoint,) = Path("reports/latest").glob(".unfinished*")
    checkpoint.write_text(checkpoint.read_text().replace('"done":[', '"done":[47,'))
    assert "is damaged" in refusal()


def test_a_finished_result_is_not_reused_once_a_module_on_the_path_has_changed(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "src", prepend=":")
    options = "run", "--op", "abs", "--target", "mine:f", "--range", "1:1.001"
    write("src/mine.py", "def f(x): return x")
    fpcheck(*options)
    write("src/mine.py", "def f(x): return 2 * x")
    assert "the target's code" in fpcheck(*options, "--resume", status=2).stderr


def test_a_full_disk_keeps_the_earlier_result_whole():
    options = "run", "--op", "sqrt", "--range", "1:2"
    fpcheck(*options)
    before = {path: path.read_bytes() for path in Path("reports").rglob("*.*")}

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    done = fpcheck(*options, "--ulp", 2, status=3, preexec_fn=limit_file_size)
    assert "cannot write reports/latest/" in done.stderr
    assert {path: path.read_bytes() for path in Path("reports").rglob("*.*")} == before


def test_two_runs_at_once_share_a_cache_and_a_folder():
    # An op that no cache has seen, so that both build its table.
    write(
        "op.py",
        f"import fpcheck\nop = fpcheck.Op('twice', lambda x: 2 * x, domain=(1, {2 + time.time() % 1}))\ndef f(x): return x + x\ng = f",
    )
    command = [
        sys.executable,
        "-m",
        "fpcheck",
        "run",
        "--op",
        "op.py:op",
        "--range",
        "1:2",
        "--target",
    ]
    runs = [
        subprocess.Popen([*command, f"op.py:{name}"], stdout=subprocess.DEVNULL) for name in "fg"
    ]
    assert [run.wait() for run in runs] == [0, 0]
    index = Path("reports/latest/index.html").read_text()
    assert "op.py:f" in index
    assert "op.py:g" in index
