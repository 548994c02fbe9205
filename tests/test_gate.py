"""`--only-regressions` and its pytest options: green on the baseline's failures, and on no others."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from msgspec.structs import replace

import fpcheck as api
from fpcheck.results import store
from fpcheck.results.baseline import accept
from fpcheck.results.compare import as_baseline, compare
from fpcheck.spec.catalogue import all_ops
from support import check, fpcheck, write

HALVES = {"dtype": "float16", "name": "kernel", "steps": 2}


def off_by(*damage):
    """abs in float16. Each `(low, high, steps)` moves its results from `low` to just under `high`."""

    def target(x):
        y = np.abs(x)
        for low, high, steps in damage:
            here = (x >= low) & (x < high)
            y = np.where(here, steps if steps != steps else (y.view("i2") + steps).view("f2"), y)
        return y

    return target


def gate(before, after, op="abs", **options):
    """The result for `after`, held against a baseline of `before`."""
    accept([api.check(op, before, **HALVES)], Path("base"))
    return api.check(op, after, **HALVES | options, baseline="base", only_regressions=True)


def changes(result):
    return "\n".join(change.text for change in result.baseline.changes)


def test_another_path_to_the_same_file_is_not_passed_as_a_new_result():
    options = {"inputs": [1, 2], "baseline": "base", "only_regressions": True}
    write("k.py", "from numpy import sqrt")
    accept([api.check("sqrt", "k.py:{op}", inputs=[1, 2])], Path("base"))
    for target in "./k.py:{op}", f"{Path.cwd()}/k.py:{{op}}":
        with pytest.raises(api.UsageError, match="write it the same way"):
            api.check("sqrt", target, **options)
    assert api.check("sqrt", "numpy", **options)


OLD = (8, 16, 900), (3, 4, -3), (100, 101, np.nan)


def test_the_baselines_failures_pass_and_so_does_mending_them():
    for damage, status in (OLD, "same"), (OLD[1:], "improved"), (OLD[:2], "improved"):
        result = gate(off_by(*OLD), off_by(*damage))
        assert (bool(result), result.verdict, result.baseline.status) == (True, "fail", status)
    assert not api.check("abs", off_by(*OLD), **HALVES, baseline="base")


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ([*OLD, (3, 4, -345)], "abs from 3 to 4: 116x worse (max ULP 3 -> 348)"),
        ([*OLD, (0.5, 1, 1)], "abs from 0.5 to 1: 2x worse"),
        # In all of these, what is mended elsewhere outnumbers the damage.
        ([*OLD[1:], (3, 3.5, -1)], "abs from 3 to 3.5: 1.33x worse"),
        ([*OLD[1:2], (100, 100.5, np.nan), (102, 102.1, np.nan)], "now fails on"),
        ([*OLD[:2], (3, 3.001, np.nan)], "now fails on 3.0"),
    ],
)
def test_a_range_that_gets_worse_is_red(damage, said):
    result = gate(off_by(*OLD), off_by(*damage))
    assert not result
    assert said in changes(result)
    with pytest.raises(AssertionError, match=re.escape(said)):
        api.assert_conforms(
            "abs", off_by(*damage), **HALVES, baseline="base", only_regressions=True
        )


@pytest.mark.parametrize(("steps", "what"), [(5, "failed"), (1, "misrounded")])
def test_more_wrong_results_between_a_ranges_old_ones(steps, what):
    ends = (3, 3.001, steps), (3.12, 3.125, steps)
    result = gate(off_by(*ends, (8, 16, steps)), off_by(*ends, (3.05, 3.06, steps)))
    assert (bool(result), changes(result).splitlines()[0]) == (
        False,
        f"abs from 3 to 3.125: 5 more {what}",
    )


def test_failures_that_grow_under_their_regions_largest_error():
    result = gate(off_by((3, 3.1, 5), (3, 3.001, 500)), off_by((3, 3.1, 300), (3, 3.001, 205)))
    assert not result
    assert "results over 256 ULP off 1 -> 51" in changes(result)


def test_a_new_result_is_a_regression_only_if_it_fails():
    assert gate(off_by(), off_by(), name="another")
    assert not gate(off_by(*OLD), off_by(*OLD), name="another")


def test_a_looser_tolerance_does_not_hide_new_failures():
    before, options = off_by((8, 16, 5)), {"steps": 9, "fail_on": "tolerance"}
    assert gate(before, before, **options)
    result = gate(before, off_by((8, 16, 5), (1, 1.01, 50)), **options)
    assert not result
    assert "cannot be matched" in changes(result)


def test_a_crash_counts_however_much_else_is_mended():
    def crashing(x):
        assert (x != 9).all()
        return np.abs(x)

    result = gate(off_by(*OLD), crashing, fail_on="tolerance")
    assert not result
    assert "now crashes on 9.0" in changes(result)
    assert gate(crashing, crashing)


def test_a_crash_that_no_input_explains_counts_too():
    calls = []

    def twice(x):
        calls.append(x)
        assert len(calls) > 1
        return np.abs(x)

    result = gate(off_by(*OLD), twice, fail_on="tolerance")
    assert result.incidents
    assert not result


def test_violations_that_move_or_are_newly_required():
    def run(at, **options):
        return check("abs", off_by((at, at + 0.001, 1)), dtype="float16", steps=2, **options)

    moved = compare(as_baseline(run(3, require="symmetric")), run(3.01, require="symmetric"))
    assert moved.status == "regressed"
    assert any("now violates symmetric" in change.text for change in moved.changes)
    failing = check("abs", off_by((3, 4, 5)), dtype="float16", steps=2)
    required = compare(as_baseline(failing), run(3, require="symmetric"))
    assert any("newly required" in change.text for change in required.changes)


def test_a_baseline_without_regional_counts_still_compares():
    result = check("abs", off_by(*OLD), dtype="float16")
    older = replace(result, regions=replace(result.regions, checked=[], failed=[], misrounded=[]))
    assert compare(older, result).status == "same"


def test_what_only_a_search_finds_counts_though_the_baseline_fails():
    def run(peak, **options):
        def target(x):
            steps = 20 * (x > 1.9) + peak * np.exp(-np.abs(x - 1.3) * 3e3).astype(float)
            return (x.view("i4") + steps.astype("i4")).view("f4")

        options = {"range": (1, 2), "sample": 300, "search": 1e5, "steps": 2} | options
        return api.check("abs", target, name="kernel", **options)

    accept([run(10)], Path("base"))
    against = {"baseline": "base", "only_regressions": True}
    assert run(10, **against)
    with pytest.raises(api.UsageError, match="give the --search"):
        run(10, search=0, **against)
    # As if the sample had missed the change.
    old, new = run(10), run(1000)
    hidden = replace(new, sample_alone=old.sample_alone, regions=old.regions)
    found = compare(as_baseline(old), hidden, same_search=True)
    assert found.status == "regressed"
    assert any("worse" in c.text and "found by the search" in c.text for c in found.changes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": None}, "needs --baseline"),
        ({"baseline": ""}, "baseline names nothing"),
        ({"baseline": "nowhere"}, "holds no results"),
        ({"baseline": "."}, "holds no results"),
        ({"seed": 1}, "their seed is 0 in the baseline and 1 now"),
        ({"range": (1, 2)}, "cover other inputs"),
        ({"fail_fast": True}, "cannot be used with --only-regressions"),
        ({"fail_on": "maximum"}, "unknown fail_on 'maximum'; did you mean max"),
        ({"out": "base"}, "overwrite its baseline"),
    ],
)
def test_a_gate_that_could_prove_nothing_is_refused(options, message):
    accept([api.check("abs", off_by(), sample=999, **HALVES)], Path("base"))
    options = {"baseline": "base", "only_regressions": True, "sample": 999} | options
    with pytest.raises(api.UsageError, match=message):
        api.check("abs", off_by(), **HALVES | options)


def test_run_accept_and_gate():
    source = (
        "def f(x): return (abs(x).view('i2') + ((x > -4) & (x <= -3)) * {}).astype('i2').view('f2')"
    )
    run = "run", "--op", "abs", "--dtype", "float16", "--target", "k.py:f", "--workers", 1
    against = "--baseline", "reports/baseline", "--only-regressions"
    write("k.py", source.format(-3))
    fpcheck(*run, status=1)
    fpcheck("accept")
    assert "regressions that count: 0" in fpcheck(*run, *against).stdout
    fpcheck("report", *against, "--junit", "junit.xml")
    assert ElementTree.parse("junit.xml").find("testsuite").get("failures") == "0"
    write("k.py", source.format(-348))
    assert "abs from -4 to -3: 116x worse" in fpcheck(*run, *against, status=1).stdout


@pytest.mark.slow
def test_an_op_that_the_run_has_to_leave_out_has_vanished():
    run = "run", "--dtype", "float16", "--target", "numpy", "--profile", "p.yaml", "--workers", 1
    others = [op.name for op in all_ops() if op.name not in ("abs", "negative")]
    run += "--op", "all", "--skip-op", ",".join(others)
    against = "--baseline", "reports/baseline", "--only-regressions"
    write("p.yaml", "source: s\nbounds: [{ops: [abs, negative], dtype: float16, steps: 0}]")
    fpcheck(*run)
    accept(store.load_folder(Path("reports/latest")), Path("reports/baseline"))
    write("p.yaml", "source: s\nbounds: [{ops: [abs], dtype: float16, steps: 0}]")
    assert "negative float16 on numpy: vanished" in fpcheck(*run, *against, status=1).stdout
    assert "did not ask for: 1" in fpcheck(*run, "--skip-op", "negative", *against).stdout


TESTS = """
    import os, pytest

    def off(x):
        return (abs(x).view("i2") + ((x > -4) & (x <= -3)) * int(os.environ["STEPS"])).astype("i2").view("f2")

    @pytest.mark.xdist_group("kernels")
    def test_wrong(assert_conforms):
        assert_conforms("abs", abs, dtype="float16")
        assert_conforms("abs", off, dtype="float16")

    def test_right(assert_conforms):
        assert_conforms("abs", abs, dtype="float16")
"""


def run_pytest(*options, status):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("processes", ["0", pytest.param("2", marks=pytest.mark.slow)])
def test_the_gate_from_pytest(processes, monkeypatch):
    against = "--fpcheck-baseline", "base", "-n", processes
    write("test_kernel.py", TESTS)
    monkeypatch.setenv("STEPS", "-3")
    assert "base: 3 checked" in run_pytest(*against, "--fpcheck-accept", status=0)
    assert "3 compared, 0 vanished" in run_pytest(*against, "--dist", "loadgroup", status=0)
    monkeypatch.setenv("STEPS", "-348")
    assert "abs from -4 to -3: 116x worse" in run_pytest(*against, status=1)


@pytest.mark.slow
@pytest.mark.parametrize("processes", ["0", "2"])
def test_pytest_notices_checks_that_are_gone(processes, monkeypatch):
    against = "--fpcheck-baseline", "base", "-n", processes
    write("test_kernel.py", TESTS)
    monkeypatch.setenv("STEPS", "-3")
    assert "base holds no results" in run_pytest(*against, status=4)
    run_pytest(*against, "--fpcheck-accept", status=0)
    for selection in ("-k", "right"), ("test_kernel.py::test_right",):
        assert "0 vanished, 2 not selected" in run_pytest(*against, *selection, status=0)
    skipped = TESTS.replace("def test_right", "@pytest.mark.skip\n    def test_right")
    for source in skipped, TESTS.replace("def test_right", "def right"):
        write("test_kernel.py", source)
        assert "test_right is in the baseline, and no longer" in run_pytest(*against, status=1)
    assert "1 removed" in run_pytest(*against, "--fpcheck-accept", status=0)
    run_pytest(*against, status=0)
    write("test_kernel.py", TESTS.replace('abs, dtype="float16"', 'abs, dtype="float16", name="k"'))
    assert "2 checks share the result" in run_pytest(*against, "--fpcheck-accept", status=1)
    named = TESTS.rstrip().removesuffix(")") + ', name="mine")\n'
    write("test_kernel.py", named)
    run_pytest(*against, "--fpcheck-accept", status=0)
    write("test_kernel.py", named.replace("def test_right", "def right"))
    assert "on mine is in the baseline, and no longer" in run_pytest(*against, status=1)
