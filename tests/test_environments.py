"""Targets in another Python, and on each SIMD path."""

import json
import subprocess
import sys

import numpy as np
import pytest

from fpcheck.exceptions import UsageError
from fpcheck.spec.target_name import TargetName
from support import check, fpcheck, run_json, write

OTHER_NUMPY = "2.6.0"  # Numba cannot be imported beside this one.
on_x86 = pytest.mark.only_on("x86_64")


@pytest.fixture(scope="session")
def python(pytestconfig, worker_id):
    """An environment with another NumPy and nothing else, which lasts between runs."""
    folder = pytestconfig.cache.mkdir(f"numpy-{OTHER_NUMPY}-{worker_id}")
    found = folder / "bin" / "python"
    if not (folder / "ready").exists():
        subprocess.run(
            [sys.executable, "-m", "venv", "--without-pip", "--clear", folder], check=True
        )
        install = "install", "-q", "--no-compile", "--only-binary=:all:", f"numpy=={OTHER_NUMPY}"
        subprocess.run([sys.executable, "-m", "pip", "--python", found, *install], check=True)
        (folder / "ready").touch()
    assert subprocess.run([found, "-c", "import fpcheck"], capture_output=True).returncode
    return found


def test_another_numpy_runs_diffs_and_compares(python):
    options = "--op", "sqrt,add", "--sample", 50_000, "--layout", "contiguous,reversed,broadcast"
    results = run_json(*options, "--target", f"numpy@{python}")
    assert {(r["verdict"], r["environment"]["versions"]["numpy"]) for r in results} == {
        ("pass", OTHER_NUMPY)
    }
    assert len(results) == 6
    fpcheck("compare", "reports/latest", "reports/latest")
    done = fpcheck(
        "diff",
        "--op",
        "sqrt",
        "--range",
        "1:2",
        "--target",
        f"numpy,numpy@{python.parent.parent}",
        "--json",
    )
    (found,) = json.loads(done.stdout)["results"]
    assert [e["versions"]["numpy"] for e in found["environments"]] == [np.__version__, OTHER_NUMPY]


@pytest.mark.slow
def test_a_function_there_keeps_its_layout_and_may_crash_or_hang(python):
    write(
        "k.py",
        f"""
        import os, time
        import numpy as np
        assert np.__version__ == "{OTHER_NUMPY}"
        def backwards(x): return np.sqrt(x) * np.float32(1 + (x.strides[0] < 0))
        def dies(x): return os.abort() if (x == 1.5).any() else np.sqrt(x)
        def hangs(x): return time.sleep(99) if (x == 1.5).any() else np.sqrt(x)
    """,
    )
    verdicts = [
        check("sqrt", f"k.py:backwards@{python}", sample=99, layout=name).verdict
        for name in ("strided", "reversed")
    ]
    assert verdicts == ["pass", "fail"]
    result = check("sqrt", f"k.py:dies@{python}", range="1.49:1.51")
    assert (result.counts.failed, result.counts.skipped, result.crashes[0].cause) == (
        1,
        0,
        "died of SIGABRT",
    )
    write("two.txt", "1\n1.5")
    (result,) = run_json(
        "--op",
        "sqrt",
        "--target",
        f"k.py:hangs@{python}",
        "--inputs",
        "two.txt",
        "--timeout",
        0.3,
        status=1,
    )
    assert result["failures"][0]["input"] == ["0x3fc00000"]


def test_what_another_environment_lacks_is_named(python):
    for op, target, options, message in [
        ("erf", f"numpy@{python}", {}, "has no erf"),
        ("exp", f"numpy@{python}", {"dtype": "bfloat16"}, "lacks a package.*ml_dtypes"),
        ("exp", f"torch@{python}", {}, "No module named 'torch'"),
        ("exp", "numpy@nowhere/python", {}, "cannot run .*nowhere/python"),
        ("exp", f"libm@{python}", {}, "only numpy, torch, jax and Python functions"),
    ]:
        with pytest.raises(UsageError, match=message):
            check(op, target, sample=99, **options)


@on_x86
def test_each_numpy_path_is_confirmed_and_recorded():
    results = run_json("--op", "exp", "--dispatch", "all", "--range", "1:1.1", "--workers", 1)
    paths = [r["environment"]["dispatch"] for r in results]
    assert paths[:2] == ["baseline", "avx2"]
    assert [r["target"] for r in results] == [f"numpy[{path}]" for path in paths]
    # The baseline calls the C library, and the others NumPy's own vector code.
    assert results[0]["max_ulp"] < 0.6 < 1 < results[1]["max_ulp"]
    fpcheck(
        "diff",
        "--op",
        "exp",
        "--target",
        "numpy[baseline],numpy[AVX2]",
        "--range",
        "1:1.1",
        status=1,
    )
    assert (
        "choose from baseline, avx2"
        in fpcheck("run", "--op", "exp", "--target", "numpy[neon]", status=2).stderr
    )


@on_x86
def test_a_path_overrides_our_own_switches_and_ties_a_known_issue(monkeypatch):
    monkeypatch.setenv("NPY_DISABLE_CPU_FEATURES", "X86_V3")
    issues = "[{op: exp, target: 'numpy[avx2]', range: [1, 1.01], reason: r}, {op: exp, target: numpy, range: [1.1, 1.1], reason: r}]"
    found = [
        check("exp", f"numpy[{path}]", range="1:1.1", issues=issues)
        for path in ("baseline", "avx2")
    ]
    assert [len(result.known_issues) for result in found] == [1, 2]


@on_x86
@pytest.mark.imports("torch")
def test_torchs_path():
    result = check("sqrt", "torch[default]", sample=5000, layout="strided", ulp=1.0)
    assert (result.verdict, result.environment.dispatch) == ("pass", "default")


@pytest.mark.parametrize(
    ("spelling", "parts"),
    [
        ("NumPy[AVX2]@/opt/a@b/python", ("numpy", "", "avx2", "/opt/a@b/python")),
        ("/a@b/[c]/k.py:f", ("/a@b/[c]/k.py", "f", None, None)),
        ("/k.py:C.f[default]@/p:q/python", ("/k.py", "C.f", "default", "/p:q/python")),
    ],
)
def test_spellings(spelling, parts):
    name = TargetName.parse(spelling)
    assert (name.place, name.symbol, name.dispatch, name.python) == parts


def test_a_predicate_there_needs_no_ml_dtypes(python):
    assert check("isnan", f"numpy@{python}", dtype="float16").verdict == "pass"
