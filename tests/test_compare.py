import json
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from fpcheck.exceptions import UsageError
from fpcheck.results import store
from fpcheck.results.compare import as_baseline, compare, counts_as_regression
from support import ROOT, bits_of, check, fpcheck, run_json, stepped, write


def off(steps, **options):
    """abs on [1, 2], wrong by some steps at some inputs. Up to 3 steps pass."""

    def target(x):
        return stepped(np.abs(x), sum(by * (x == np.float32(at)) for at, by in steps.items()))

    return check("abs", target, **{"range": "1:2", "steps": 3} | options)


BEFORE = {1.25: 2, 1.5: 1}


@pytest.mark.parametrize(
    ("after", "status", "counts_from", "text"),
    [
        (BEFORE, "same", None, ""),
        ({1.25: -2, 1.5: 1}, "changed", None, "outputs changed within 1.25 (0x3fa00000) to"),
        ({1.25: 2}, "improved", None, "misrounded 2 -> 1"),
        ({1.25: 2, 1.5: 1, 1.75: 1}, "regressed", "any", "misrounded 2 -> 3"),
        ({1.25: 3}, "regressed", "max", f"max ULP 2 -> 3 at {bits_of(1.25):#x}"),
        ({1.25: 2, 1.5: 4}, "regressed", "tolerance", "now fails on 1.5 (0x3fc00000);"),
    ],
)
def test_what_counts_as_a_regression(after, status, counts_from, text):
    found = compare(as_baseline(off(BEFORE)), off(after))
    assert found.status == status
    assert text in "; ".join(change.text for change in found.changes)
    levels = ["any", "max", "tolerance"]
    counted = [level for level in levels if counts_as_regression(found, level)]
    assert counted == (levels[: levels.index(counts_from) + 1] if counts_from else [])


def test_hiding_inputs_and_moving_a_failure_are_regressions():
    hidden = off({}, issues="- {op: abs, target: '*', range: [1.25, 1.5], reason: r}")
    assert compare(off(BEFORE), hidden).status == "regressed"
    assert compare(off({1.25: 9}), off({1.75: 9})).status == "regressed"


def test_another_environment_is_stated_beside_the_result():
    old = off({})
    environment = replace(
        old.environment, versions={"numpy": "1.0"}, cpu_features=["neon"], gpu="T4"
    )
    found = compare(replace(old, environment=environment), old)
    assert found.status == "same"
    assert [change.text.split(":")[0] for change in found.changes] == [
        "numpy",
        "CPU features",
        "GPU",
    ]


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"sample": 999, "seed": 1}, "seed"), ({"sample": 998}, "size"), ({}, "kind")],
)
def test_other_inputs_are_refused(options, reason):
    with pytest.raises(UsageError, match=f"cover other inputs: their {reason} is"):
        compare(off({}, sample=999), off({}, **options))


def test_accept_compare_and_run_against_a_baseline():
    write("k.py", "from numpy import abs as f")
    options = "--target", "k.py:f", "--range", "1:2", "--steps", 3
    run_json("--op", "abs,relu", *options)
    fpcheck("accept")
    assert all(path.stat().st_size < 5000 for path in Path("reports/baseline").iterdir())
    fpcheck("compare", "reports/baseline", "reports/latest")

    write("k.py", "def f(x): return (x.view('u4') + (x == 1.5)).view('f4')")
    against = "--op", "abs", *options, "--baseline", "reports/baseline", "--out", "new"
    (result,) = run_json(*against, status=1)
    assert (result["verdict"], result["baseline"]["status"]) == ("pass", "regressed")
    run_json(*against, "--fail-on", "tolerance")
    assert "cover other inputs" in fpcheck("run", *against, "--sample", 999, status=2).stderr
    assert (
        "overwrite its baseline"
        in fpcheck("run", *against[:-1], "reports/baseline", status=2).stderr
    )
    found = json.loads(
        fpcheck(
            "compare", "reports/baseline", "new", "--fail-on", "tolerance", "--json", status=1
        ).stdout
    )
    assert [result["baseline"]["status"] for result in found["results"]] == [
        "regressed",
        "vanished",
    ]
    fpcheck("accept", "new", "--prune")
    fpcheck("compare", "reports/baseline", "new")


def test_the_committed_baseline_opens_and_conforms():
    results = store.load_folder(ROOT / "reports/baseline")
    assert len(results) > 50
    assert all(result.conforms and result.target == "numpy[avx2]" for result in results)
