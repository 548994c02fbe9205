"""`fpcheck.check`, `fpcheck.assert_conforms` and the pytest plugin."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import fpcheck
from fpcheck.results import store
from support import compile_c, write
from test_targets import FLUSH_ON_LOAD


def test_keywords_mirror_the_options():
    result = fpcheck.check("sqrt", lambda x: np.sqrt(x), ulp=0.5, range=(1, 2), dtype=np.float16)
    assert (result.verdict, result.counts.checked, bool(result)) == ("pass", 1025, True)
    assert fpcheck.check("exp", "libm", bits=(0, 9)).counts.inputs == 10
    assert (
        fpcheck.check("exp", inputs=np.array([1, 2.5, np.inf]), profile="opencl").counts.inputs == 3
    )
    assert fpcheck.check("exp", inputs=write("x.txt", "1\n0x0")).counts.inputs == 2
    assert not Path("reports").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ulps": 1}, "did you mean ulp"),
        ({"inputs": []}, "is empty"),
        ({"sample": 1.5}, "whole number"),
        ({"ulp": "1"}, "must be a number"),
        ({"rtol": 1}, "below 1"),
        ({"range": (2, 1)}, "reversed"),
    ],
)
def test_a_request_that_would_check_nothing_or_is_misspelt(options, message):
    with pytest.raises(fpcheck.UsageError, match=message):
        fpcheck.check("exp", np.exp, **options)


def test_known_issues_are_read_only_when_given():
    path = write("known_issues.yaml", "- {op: exp, target: '*', action: broken, reason: <b>}")
    assert fpcheck.check("exp", np.abs, sample=200).verdict == "fail"
    result = fpcheck.check("exp", np.abs, sample=200, known_issues=path)
    assert result.verdict == "known"
    assert "&lt;b&gt;" in result._repr_html_()


@pytest.mark.needs("cc")
def test_an_edited_target_is_loaded_again():
    write("mine.py", "from helper import f")
    for factor in 1, 2, 1:
        write("helper.py", f"def f(x): return x * {factor}")
        library = compile_c("mine", f"float f(float x) {{ return x * {factor}; }}")
        for target in "mine.py:f", f"{library}:f":
            assert bool(fpcheck.check("abs", target, inputs=[3])) == (factor == 1)


def test_named_checks_of_one_target_keep_their_own_results():
    for name, ulp in ("strict", 0.5), ("loose", 9):
        fpcheck.check("exp", "libm", bits=(0xBBE70000, 0xBBE7FFFF), ulp=ulp, name=name, out="out")
    assert [result.target for result in store.load_folder(Path("out"))] == ["loose", "strict"]


def test_the_assertion_names_the_worst_input():
    with pytest.raises(
        AssertionError, match=r"(?s)fail.*worst input 1.9999999 = 0x1.fffffep\+0 = 0x3fffffff"
    ):
        fpcheck.assert_conforms("square", np.abs, range=(1, 2))


def test_what_cannot_be_pickled_runs_in_process_or_says_so():
    lock = threading.Lock()

    def locked(x):
        with lock:
            return np.sqrt(x)

    assert fpcheck.check("sqrt", locked, range=(1, 16), workers=1)
    with pytest.raises(fpcheck.UsageError, match="workers=1"):
        fpcheck.check("sqrt", locked, range=(1, 16))


def python(source):
    return subprocess.run(
        [sys.executable, write("script.py", source)], capture_output=True, text=True, check=True
    ).stdout


def test_lambdas_reach_workers_from_a_script_with_no_main_guard():
    script = """
        import fpcheck, numpy as np
        from mpmath import cos, mp, mpf

        print("started")
        op = fpcheck.Op("versine", lambda x: (mpf(1) - cos(x)) / mp.power(x, 2), domain=(1e-45, 1))
        half = lambda x: x * 0 + np.float32(0.5)
        print(fpcheck.check(op, half, dtype="float64", range=(1e-40, 1e-30), sample=600, workers=2, steps=0).verdict)
        print(fpcheck.check("sqrt", lambda x: np.sqrt(x), range=(1, 64)).counts.checked)
    """
    assert python(script).split() == ["started", "pass", str(6 * 2**23 + 1)]


@pytest.mark.needs("cc")
def test_the_callers_flush_to_zero_reaches_the_target_and_not_the_judge():
    script = f"""
        import ctypes, fpcheck, numpy as np

        ctypes.CDLL("./{compile_c("fast", FLUSH_ON_LOAD)}")
        for workers in 1, 2:
            result = fpcheck.check("square", lambda x: x * x, range=(1e-20, 1.1e-20), workers=workers)
            print(result.faults["flush"] == result.counts.inputs)
        print(np.float32(1e-20) * np.float32(1e-20))
    """
    assert python(script).split() == ["True", "True", "0.0"]


def test_the_plugin_samples_by_default_and_sweeps_on_request():
    tests = """
        import sys

        def test_the_plugin_is_light():
            assert "fpcheck.pytest_plugin" in sys.modules
            assert "mpmath" not in sys.modules

        def test_hidden_fault(assert_conforms):
            assert_conforms("abs", lambda x: x + (x == 1.2345678), range=(1, 64))

        def test_right(assert_conforms):
            assert_conforms("abs", abs, range=(1, 64))
    """
    write("test_kernel.py", tests)

    def pytest_(*options):
        command = [sys.executable, "-m", "pytest", "-q", "--fpcheck-report", "report", *options]
        return subprocess.run(command, capture_output=True, text=True).stdout

    assert "3 passed" in pytest_()
    assert [result.sampled for result in store.load_folder(Path("report"))] == [True, True]
    output = pytest_("--fpcheck-exhaustive", "-n", "2", "-k", "not light")
    assert "1 failed, 1 passed" in output
    assert "worst input 1.2345678" in output
    assert "test_kernel.py::test_hidden_fault" in Path("report/index.html").read_text()


@pytest.mark.parametrize("options", [{"layout": ","}, {"rounding": []}, {"layout": ""}])
def test_a_choice_that_names_nothing_is_not_the_default(options):
    with pytest.raises(fpcheck.UsageError, match="names nothing"):
        fpcheck.check("abs", dtype="float16", **options)
