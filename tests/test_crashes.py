"""Targets that raise, die or hang."""

from pathlib import Path

import numpy as np
import psutil
import pytest

from fpcheck.workers import crash_search as crash_search
from support import bits_of, check, compile_c, faults, fpcheck, run_json, slow, wait_for, write

SOME = "--range", "1:2"
INPUTS = 2**23 + 1


def raising(condition, error=None):
    def target(x):
        if condition(x).any():
            raise error or ValueError("no")
        return np.sqrt(x)

    return target


@pytest.mark.parametrize("error", [ValueError("no"), SystemExit(0)])
@pytest.mark.parametrize("x", [1, 1.3, 2])
def test_an_exception_is_narrowed_to_its_input(x, error):
    result = check("sqrt", raising(lambda v: v == np.float32(x), error), range="1:2")
    assert (result.verdict, faults(result)) == ("fail", {"crash": 1})
    assert (result.counts.checked, result.counts.skipped) == (INPUTS, 0)
    assert (result.failures[0].input, result.failures[0].got) == ([f"{bits_of(x):#010x}"], None)
    assert type(error).__name__ in result.crashes[0].cause


def test_a_few_crashes_are_all_listed_and_other_faults_still_found():
    wrong = [bits_of(1.5) + offset for offset in (-1, 0, 1, 2, 900)] + [bits_of(1.9)]
    crash = raising(lambda x: np.isin(x.view("u4"), wrong))
    result = check(
        "sqrt", lambda x: np.where(x.view("u4") == wrong[3] + 1, np.nan, crash(x)), range="1:2"
    )
    assert (faults(result), result.counts.skipped) == ({"crash": 6, "nan": 1}, 0)
    assert [crash.proved for crash in result.crashes] == [4, 1, 1]


@pytest.mark.parametrize(
    "inputs", [{"range": "-1e-44:1e-40"}, {"sample": 300_000}, {"dtype": "float16"}]
)
def test_a_crash_at_the_stand_in(inputs):
    clamp = "- {op: sqrt, target: '*', bits: [0x10, 0x20], reason: r}"
    result = check("sqrt", raising(lambda x: x == 0), issues=clamp, **inputs)
    assert (faults(result), result.counts.skipped) == ({"crash": 2}, 0)


@pytest.mark.parametrize(("low", "high"), [(1.1, 1.2), (1.01, 15.5), (1, 16), (3, 3.04)])
def test_a_wide_range_is_reported_and_its_inside_skipped(low, high, monkeypatch):
    monkeypatch.setattr(crash_search, "_LISTING_BUDGET", 0.1)
    result = check("sqrt", raising(lambda x: (x >= low) & (x <= high)), range="1:16")
    ends = f"{bits_of(low):#010x}", f"{bits_of(high):#010x}"
    assert [(r.first, r.last) for r in result.failing_ranges] == [ends]
    assert (result.verdict, result.exhaustive) == ("fail", False)
    assert result.counts.skipped + result.faults["crash"] == bits_of(high) - bits_of(low) + 1


def test_an_expected_crash_is_excused_but_skipped_inputs_never_pass(monkeypatch):
    monkeypatch.setattr(crash_search, "_LISTING_BUDGET", 0.1)
    broken = "- {op: sqrt, target: '*', action: broken, reason: r}"
    assert check("sqrt", raising(lambda x: x == 1.5), range="1:2", issues=broken).verdict == "known"
    assert (
        check("sqrt", raising(lambda x: x > 1.5), range="1:2", issues=broken).verdict
        == "incomplete"
    )


def test_narrowing_stops_when_its_time_is_up(monkeypatch):
    monkeypatch.setattr(crash_search, "_BUDGET", 0)
    result = check("sqrt", raising(lambda x: x.view("u4") % 300_007 == 0), range="1:16")
    assert (result.verdict, faults(result)) == ("fail", {"crash": 1})
    assert result.counts.skipped > 0
    assert "no time left" in result.notes[0]


def test_a_crash_that_no_single_input_causes_fails():
    result = check("sqrt", raising(lambda x: np.array(len(x) > 999 and x[0] == 1.5)), range="1:2")
    assert (result.verdict, result.counts.skipped) == ("fail", 2**17)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("*(volatile int *)0 = 0", "died of SIGSEGV"),
        slow("abort()", "died of SIGABRT"),
        slow("exit(0)", "died with status 0"),
        slow("for (;;)", "hung for over 0.5 s"),
    ],
)
@pytest.mark.needs("cc")
def test_a_c_function_that_takes_its_process_down(statement, cause):
    source = f"#include <math.h>\n#include <stdlib.h>\nfloat f(float x) {{ if (x == 1.25f) {statement}; return sqrtf(x); }}"
    options = (
        "--op",
        "sqrt",
        "--target",
        f"{compile_c('lib', source)}:f,libm",
        *SOME,
        "--timeout",
        0.5,
    )
    crashing, other = run_json(*options, status=1)
    assert crashing["crashes"] == [
        {"first": "0x3fa00000", "last": "0x3fa00000", "second": None, "proved": 1, "cause": cause}
    ]
    assert (crashing["counts"]["checked"], crashing["counts"]["failed"]) == (INPUTS, 1)
    assert other["verdict"] == "pass"
    if cause.endswith("SIGSEGV"):
        write("known_issues.yaml", fpcheck("issues", "suggest").stdout)
        assert run_json(*options)[0]["counts"]["clamped"] == 1


def test_a_failure_that_does_not_repeat_is_retried_and_reported():
    source = """
        import os, signal, numpy as np
        def f(x):
            if x[0] == 1.5 and not os.path.exists("once"):
                open("once", "w").close()
                os.kill(os.getpid(), signal.SIGKILL)
            return np.sqrt(x)
    """
    write("flaky.py", source)
    (result,) = run_json("--op", "sqrt", "--target", "flaky.py:f", *SOME)
    assert (result["verdict"], result["counts"]["checked"]) == ("pass", INPUTS)
    assert "died of SIGKILL, but not when tried again" in result["notes"][0]


def test_what_a_dead_target_started_dies_with_it():
    source = """
        import os, subprocess, numpy as np
        open("children", "a").write(f"{subprocess.Popen(['sleep', '100']).pid} ")
        def f(x): return os.abort() if (x == 1.5).any() else np.sqrt(x)
    """
    write("parent.py", source)
    run_json("--op", "sqrt", "--target", "parent.py:f", "--range", "1.5:1.50001", status=1)
    children = {int(pid) for pid in Path("children").read_text().split()}
    assert len(children) > 1
    wait_for(
        lambda: (
            not any(p.pid in children and p.status() != "zombie" for p in psutil.process_iter())
        ),
        10,
    )


def test_a_library_that_dies_on_loading_is_bad_usage():
    write("dies.py", "import os\nos.abort()")
    assert (
        "cannot load dies.py:f"
        in fpcheck("run", "--op", "exp", "--target", "dies.py:f", status=2).stderr
    )


def test_one_ops_trouble_does_not_stop_the_others():
    source = """
        import fpcheck, numpy as np
        op = fpcheck.Op("spike", lambda x: 7 if float(x) == 1.375 else 0, domain=(1, 2))
        def f(x): return np.float32(7) * (x == 1.375)
    """
    write("spike.py", source)
    done = fpcheck("run", "--op", "spike.py:op,abs", "--target", "spike.py:f", *SOME, status=3)
    assert "spike float32 on spike.py:f: audit failed" in done.stderr
    assert "abs float32 on spike.py:f" in done.stdout


def test_a_sample_that_raises_throughout_is_one_range_with_a_hint():
    result = check("abs", lambda x: x.abs(), sample=200)
    (crash,) = result.crashes
    assert (crash.proved, result.counts.failed) == (200, 200)
    assert "see --arrays" in crash.cause
