"""A check from Python leaves the caller's process as it found it."""

import os
import random
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest

import fpcheck
from support import ROOT, write


@pytest.mark.imports("jax")
def test_jaxs_precision_the_path_the_environment_and_the_random_stream_are_kept():
    import jax

    write("kernels_of_this_test.py", "f = abs")
    before = [*sys.path], dict(os.environ), random.getstate(), np.geterr()
    assert fpcheck.check("sqrt", "jax", dtype="float64", inputs=[2.0])
    assert fpcheck.check("sqrt", jax.numpy.sqrt, arrays="jax", dtype="float64", inputs=[2.0])
    assert fpcheck.check("abs", "kernels_of_this_test:f", inputs=[2.0])
    assert jax.numpy.arange(3.0).dtype == "float32"
    assert ([*sys.path], dict(os.environ), random.getstate(), np.geterr()) == before
    assert np._core.multiarray.get_handler_name() == "default_allocator"


def test_checks_in_threads_that_come_and_go_leave_no_process():
    verdicts, children = [], set(psutil.Process().children())

    def check():
        verdicts.append(fpcheck.check("abs", f"numpy@{sys.executable}", inputs=[2.0]).verdict)

    for count in 1, 2:
        threads = [threading.Thread(target=check) for _ in range(count)]
        for step in threading.Thread.start, threading.Thread.join:
            for thread in threads:
                step(thread)
    assert verdicts == 3 * ["pass"]
    assert set(psutil.Process().children()) <= children


def test_workers_start_when_fpcheck_is_only_on_the_path():
    """With -S, Python adds neither site-packages nor what the files there point to."""
    folders = [str(ROOT / "harness"), str(ROOT / "ops"), *sys.path]
    script = f"""
        import sys
        sys.path[:0] = {folders}
        sys.executable = "./bare-python"
        import fpcheck
        print(fpcheck.check("sqrt", range=(1, 1.1), workers=2).verdict)
        print(fpcheck.check("abs", "k.py:f", inputs=[1]).verdict)
    """
    write("k.py", "f = abs")
    write("bare-python", f'#!/bin/sh\nexec {sys.executable} -S "$@"').chmod(0o755)
    environment = {name: text for name, text in os.environ.items() if name != "PYTHONPATH"}
    output = subprocess.check_output(["./bare-python", write("s.py", script)], env=environment)
    assert output.split() == [b"pass", b"pass"]
