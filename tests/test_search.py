"""The search finds what a sample misses, and its answer depends on nothing but its settings."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fpcheck as api
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.exceptions import UsageError
from fpcheck.formats.format import FLOAT64
from fpcheck.results.compare import compare
from support import check, faults, fpcheck, run_json, slow, timeless, wait_for, write

SMALL = {"dtype": "float64", "range": "1:2", "sample": 20_000}


def spike(x, at=1.3, slope=40.0):
    """Steps that rise towards one place: by `slope` for each halving of the distance."""
    return np.floor(slope * -np.log2(np.clip(abs(x - at), 2.0**-19, 1))).astype("i8")


def spiked(x):
    return (np.sqrt(x).view("i8") + spike(x) * (x.view("i8") % 251 == 0)).view("f8")


def test_it_climbs_to_an_error_that_the_sample_misses():
    alone = check("sqrt", spiked, **SMALL, ulp=700.0)
    found = check("sqrt", spiked, **SMALL, ulp=700.0, search=4_000_000)
    assert (alone.verdict, found.verdict) == ("pass", "fail")
    assert alone.max_ulp == found.sample_alone.max_ulp < 700 < 19 * 40 - 1 < found.max_ulp
    assert abs(FLOAT64.value(int(found.worst[0].input[0], 16)) - 1.3) < 2.0**-19
    assert found.counts.failed == found.faults["accuracy"] > 0 < len(found.failures)
    assert (found.counts.checked, found.exhaustive, found.sampled) == (20_000, False, True)
    assert 0.9 < found.counts.searched / 4_000_000 < 1.1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_it_climbs_in_both_arguments(dtype):
    def target(x, y):
        steps = np.minimum(spike(x.astype(float), 1.3, 2), spike(y.astype(float), 1.7, 2))
        return ((x * y).view(f"i{x.itemsize}") + steps.astype(f"i{x.itemsize}")).view(dtype)

    result = check("multiply", target, **SMALL | {"dtype": dtype}, ulp=99.0, search=3_000_000)
    assert result.sample_alone.max_ulp < 20 < 34 < result.max_ulp


def test_it_keeps_to_a_range_and_can_hold_one_argument():
    def target(x, y):
        assert ((x == 3) & (y >= 1) & (y <= 2)).all()
        return ((x * y).view("i8") + spike(y, slope=2)).view("f8")

    options = SMALL | {"range": "3:3,1:2"}
    result = check("multiply", target, **options, ulp=99.0, search=1_000_000)
    assert (result.verdict, round(result.max_ulp)) in (("pass", 38), ("pass", 39))


def test_it_widens_a_failure_to_its_very_ends():
    def target(x):
        return np.where((x >= 1.55) & (x <= 1.625001), np.nan, np.sqrt(x))

    (found,) = check("sqrt", target, **SMALL, search=100_000).failing_ranges
    assert [FLOAT64.value(bits) for bits in found.box[0]] == [1.55, 1.625001]


def test_it_starts_from_listed_inputs():
    def target(x):
        return np.sqrt(x) * np.where(abs(x / 3e200 - 1) < 1e-6, 1 + 1e-9, 1)

    options = {"dtype": "float64", "listed": ("3.00001e200",), "ulp": 1.0}
    assert check("sqrt", target, **options).verdict == "pass"
    assert faults(check("sqrt", target, **options, search=2_000_000)).keys() == {"accuracy"}


def test_a_crash_that_only_the_search_meets_fails():
    def target(x):
        assert not (abs(x - 1.3) < 2.0**-18).any()
        return spiked(x)

    assert check("sqrt", target, **SMALL, ulp=1e3).verdict == "pass"
    result = check("sqrt", target, **SMALL, ulp=1e3, search=4_000_000)
    assert (result.verdict, result.faults["crash"] > 0) == ("fail", True)


def test_luck_is_no_regression_but_a_worse_sample_is():
    short, long = (check("sqrt", spiked, **SMALL, ulp=700.0, search=n) for n in (0, 4_000_000))
    assert compare(short, long).status == compare(long, short).status == "same"
    worse = check("sqrt", lambda x: spiked(x) * (1 + 2e-16), **SMALL, ulp=700.0, search=10_000)
    assert compare(long, worse).status == "regressed"


def test_the_same_search_failing_on_another_target_is_a_regression():
    right, wrong = (
        check("sqrt", f, **SMALL, ulp=700.0, search=4_000_000) for f in (np.sqrt, spiked)
    )
    wrong.sample_alone, wrong.regions = right.sample_alone, right.regions  # As if it hid from that.
    assert compare(right, wrong).status == "regressed"


def test_properties_hold_for_searched_inputs_too():
    def target(x):
        return np.where(x == 4, np.nextafter(np.float32(2), 3), np.sqrt(x))

    options = {"listed": ("4.000001",), "ulp": 2.0, "require": "exact monotonic"}
    assert check("sqrt", target, **options).verdict == "pass"
    result = check("sqrt", target, **options, search=20_000)
    assert (result.verdict, result.properties["exact"].examples[0].input) == (
        "fail",
        ["0x40800000"],
    )


def test_inexact_results_do_not_pile_up_in_a_search():
    def target(x, y):
        return np.nextafter(x + y, np.inf)

    result = check("add", target, **SMALL, search=12_000_000, ulp=2.0, require="exact")
    assert result.properties["exact"].violations > 5_000_000


TARGET = """
    import os, time, numpy as np

    def f(x):
        near = abs(x - 1.3)
        while near.max() < 2.0**-9 and os.path.exists("stall"):
            open("stalled", "w").close()
            time.sleep(0.05)
        time.sleep(0.02 * os.path.exists("stall"))
        steps = -np.log2(np.clip(near, 2.0**-19, 1)) * (x.view("i8") % 251 == 0)
        return (np.sqrt(x).view("i8") + steps.astype("i8")).view("f8")
"""
OPTIONS = "--op", "sqrt", "--target", "t.py:f", "--dtype", "float64", "--range", "1:2"
OPTIONS += "--sample", "2e4", "--ulp", "30"


def test_the_answer_is_the_same_for_any_workers_and_after_resuming():
    write("t.py", TARGET), write("stall", "")
    options = *OPTIONS, "--search", "1e6"
    with subprocess.Popen(
        [sys.executable, "-m", "fpcheck", "run", *options, "--workers", "2"]
    ) as run:
        wait_for(Path("stalled").exists)
        run.send_signal(signal.SIGTERM)
    assert run.returncode == 3
    (checkpoint,) = Path("reports/latest").glob(".unfinished*")
    assert json.loads(checkpoint.read_text())["searched"][1] > 1  # Some rounds were over.
    Path("stall").unlink()
    assert "changed" in fpcheck("run", *OPTIONS, "--search", "2e6", "--resume", status=2).stderr
    (resumed,) = run_json(*options, "--resume", "--workers", 2)
    (whole,) = run_json(*options, "--workers", 1, "--shards", 7, "--out", "whole")
    assert timeless(resumed) == timeless(whole)
    assert whole["max_ulp"] > 18 > whole["sample_alone"]["max_ulp"]
    assert "more inputs; without them" in next(Path("whole").glob("*sqrt*.html")).read_text()


def test_it_starts_from_a_baselines_worst_input():
    write(
        "t.py",
        """
        import numpy as np
        def f(x):
            return np.sqrt(x) * np.where(abs(x - 1.3) < 1e-9, 1 + 2e-15, 1)
        """,
    )
    (result,) = run_json(*OPTIONS, "--search", "1e5", "--out", "old")
    assert result["max_ulp"] <= 0.5
    # As if a long search had found it.
    result["worst"][0]["input"] = [FLOAT64.hex(FLOAT64.round(1.3))]
    next(Path("old").glob("sqrt*.json")).write_text(json.dumps({"format": 1, "results": [result]}))
    (again,) = run_json(*OPTIONS, "--search", "1e5", "--baseline", "old")
    assert (again["max_ulp"] > 8, again["baseline"]["status"]) == (True, "same")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "float16"}, "needs float32 or float64 inputs"),
        ({"dtype": "float64", "search": -1}, "search"),
        ({"dtype": "float64", "search": 1.5}, "search"),
    ],
)
def test_bad_usage(options, message):
    with pytest.raises(UsageError, match=message):
        api.check("sqrt", **{"search": 1e3} | options)


def test_a_search_is_not_cut_into_shards():
    options = "run", "--op", "sqrt", "--dtype", "float64", "--shards", 2, "--shard", 0
    assert "cannot be cut into shards" in fpcheck(*options, "--search", "1e6", status=2).stderr


@pytest.mark.parametrize("op", ["sqrt", slow("add")])
def test_only_a_default_sample_is_searched_unasked(op):
    assert not check(op, "numpy", **SMALL).counts.searched
    assert check(op, "numpy", dtype="float64", range="1:2").counts.searched > 3e7


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("op", "target", "fault"), [("i1", "numpy", "overflow"), ("lgamma", "libm", "accuracy")]
)
@pytest.mark.machine_specific
def test_the_defaults_find_real_faults(op, target, fault, seed):
    (result,) = run_json(
        "--op", op, "--target", target, "--dtype", "float64", "--seed", seed, status=(0, 1)
    )
    if result["environment"]["versions"].get("glibc", "2.36") != "2.36":
        pytest.skip("another glibc may have no such fault")
    assert result["faults"][fault]


def test_it_does_not_climb_to_where_mpmath_must_judge_everything(monkeypatch):
    counts, judge_exactly = [], Judge._judge_exactly
    monkeypatch.setattr(
        Judge, "_judge_exactly", lambda j, x, y: (counts.append(len(y)), judge_exactly(j, x, y))
    )
    options = {"dtype": "float64", "range": "-0.75:-0.6", "sample": 20_000, "search": 1_000_000}
    assert check("logaddexp", "numpy", **options).max_ulp > 1e4  # It cancels where the value is 0.
    assert sum(counts) < 5000
