"""Shards on other machines, and Dask."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from fpcheck.results import store
from support import ROOT, compile_c, fpcheck, run_json, timeless, wait_for, write

ISSUES = """
    - {op: exp, target: numpy, range: [1.5, 1.6], reason: Clamped.}
    - {op: exp, target: numpy, range: [2, 3], action: expect, max_ulp: 1.5, reason: Expected.}
"""
RUN = "--op", "exp", "--target", "numpy", "--range", "1:4", "--ulp", 0.75


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sharded")
    write(folder / "known_issues.yaml", ISSUES)
    for index in range(3):
        (part,) = run_json(
            *RUN, "--shards", 3, "--shard", index, "--out", f"s{index}", cwd=folder, status=1
        )
        assert (part["shard"]["index"], part["exhaustive"]) == (index, False)
    return folder


def test_the_merge_equals_a_single_run(sharded):
    merged = fpcheck("merge", "s2", "s0", "s1", "--out", "merged", "--json", cwd=sharded, status=1)
    (whole,) = run_json(*RUN, cwd=sharded, status=1)
    assert timeless(json.loads(merged.stdout)["results"][0]) == timeless(whole)
    assert whole["counts"]["clamped"] * whole["counts"]["excused"] > 0
    assert (sharded / "merged/index.html").exists()


def test_bazels_variables_and_shards_with_nothing_in_them():
    for index in range(2):
        variables = {
            "TEST_SHARD_INDEX": str(index),
            "TEST_TOTAL_SHARDS": "2",
            "TEST_SHARD_STATUS_FILE": "status",
        }
        done = fpcheck(
            "run", "--op", "sqrt", "--dtype", "float16", "--out", "all", env=os.environ | variables
        )
        assert f"partial: shard {index} of 2" in done.stdout
    assert Path("status").exists()
    (result,) = json.loads(fpcheck("merge", "all", "--out", "all", "--json").stdout)["results"]
    assert (result["verdict"], result["exhaustive"], result["counts"]["checked"]) == (
        "pass",
        True,
        65536,
    )


def test_shards_that_do_not_fit_together_are_named(sharded):
    shutil.copytree(sharded, ".", dirs_exist_ok=True)

    def refusal(*folders):
        return fpcheck("merge", *folders, "--out", "refused", status=2).stderr

    assert "shard 1 of 3 is missing" in refusal("s0", "s2")
    shutil.copytree("s1", "again")
    assert "shard 1 is in both" in refusal("s0", "s1", "again", "s2")
    run_json(*RUN[:-1], 9, "--shards", 3, "--shard", 1, "--out", "looser")
    assert "shard 1 (looser/" in refusal("s0", "looser", "s2")
    assert "differ in the tolerance" in refusal("s0", "looser", "s2")

    (path,) = Path("s1").glob("*.json")
    text, (result,) = path.read_text(), store.load_file(path)
    result.environment.versions["numpy"] = "0.1"
    store.save(store.sealed(result), Path("s1"))
    assert "differ in their versions" in refusal("s0", "s1", "s2")
    for damaged in text[:-99], text.replace('totals.flushed":0', 'totals.flushed":1'):
        path.write_text(damaged)
        assert f"{path} is damaged" in refusal("s0", "s1", "s2")
    assert not Path("refused").exists()


def test_every_released_format_still_opens_and_a_newer_one_is_refused():
    folder = ROOT / "tests/fixtures/format-1"
    fpcheck("report", shutil.copytree(folder / "whole", "whole"))
    merged = json.loads(fpcheck("merge", folder / "shards", "--json", status=1).stdout)["results"]
    stored = [
        json.loads(path.read_text())["results"][0] for path in sorted(Path("whole").glob("*.json"))
    ]
    assert [*map(timeless, merged)] == [*map(timeless, stored)]
    write("newer/result.json", '{"format": 2, "results": {}}')
    assert "has format 2" in fpcheck("report", "newer", status=2).stderr
    write("deep/result.json", '{"format": 1, "x": ' + "[" * 10**6)
    assert "is damaged" in fpcheck("report", "deep", status=2).stderr


@pytest.fixture
def cluster(tmp_path_factory):
    """Starts a scheduler and workers on loopback, in a folder that has none of the test's files."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, processes = f"tcp://127.0.0.1:{port}", []

    def start(*arguments, **variables):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        options = {
            "cwd": tmp_path_factory.mktemp("node"),
            "stderr": subprocess.DEVNULL,
            "start_new_session": True,
        }
        processes.append(subprocess.Popen(command, env=os.environ | variables, **options))

    def with_workers(*variables):
        from distributed import Client

        start("scheduler", "--port", str(port), "--dashboard-address", "127.0.0.1:0")
        for each in variables:
            start("worker", address, "--nthreads", "1", **each)
        with Client(address, timeout=60) as client:
            client.wait_for_workers(len(variables), timeout=60)
        return address, processes[1:]

    yield with_workers
    for process in processes:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.needs("cc")
@pytest.mark.slow
def test_dask_with_local_files_and_a_worker_killed(cluster, tmp_path):
    address, workers = cluster({}, {})
    write("code/helper.py", "from numpy import sqrt")
    source = f"""
        import os, time, fpcheck, mpmath, helper
        op = fpcheck.Op("root", mpmath.sqrt)
        def f(x):
            if os.environ.get("FPCHECK_MIRROR") and len(x) > 1000:
                assert helper.__file__.startswith(os.environ["FPCHECK_MIRROR"])
                with open("{tmp_path}/calls", "a") as calls:
                    calls.write(".")
                time.sleep(0.03)
            if (x == 3).any():
                raise ValueError("three")
            return helper.sqrt(x)
    """
    write("code/mine.py", source)
    library = compile_c("lib", "#include <math.h>\nfloat f(float x) { return sqrtf(x); }")
    options = "--op", "code/mine.py:op", "--target", f"code/mine.py:f,{library}:f", "--range", "1:4"
    command = [sys.executable, "-m", "fpcheck", "run", *options, "--json", "--scheduler", address]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        wait_for(
            lambda: (
                run.poll() is not None
                or (Path("calls").exists() and len(Path("calls").read_text()) > 30)
            )
        )
        assert run.poll() is None
        os.killpg(workers[0].pid, signal.SIGKILL)
        on_dask = json.loads(run.communicate(timeout=120)[0])["results"]
    assert [*map(timeless, on_dask)] == [*map(timeless, run_json(*options, status=1))]
    assert on_dask[0]["faults"]["crash"] == 1
    assert not any(
        "bootstrap" in " ".join(child.cmdline())
        for child in psutil.Process(workers[1].pid).children(recursive=True)
    )
    assert (
        "no Dask worker has a GPU"
        in fpcheck(
            "run", "--op", "exp", "--target", "cupy", "--scheduler", address, status=2
        ).stderr
    )


def test_a_diff_on_dask_equals_a_local_one(cluster):
    address, _ = cluster({})
    write(
        "t.py",
        "import numpy\ndef f(x):\n assert not (x == 1.25).any()\n return numpy.sqrt(x) + (x == 1.5)",
    )
    options = "diff", "--op", "sqrt", "--target", "numpy,t.py:f", "--range", "1.2:1.6", "--json"
    (there,), (here,) = (
        json.loads(fpcheck(*options, *more, status=1).stdout)["results"]
        for more in (("--scheduler", address), ())
    )
    assert timeless(there) == timeless(here)
    assert (there["counts"]["different"], there["crashes"][0]["first"]) == (2, "0x3fa00000")


@pytest.mark.slow
def test_a_search_on_dask_equals_a_local_one(cluster):
    address, _ = cluster({}, {})
    options = "--op", "tanh,hypot", "--target", "libm", "--dtype", "float64", "--range", "0.1:1"
    options += "--sample", "1e5", "--search", "2e6", "--ulp", 0.6
    there, here = (run_json(*options, *more, status=1) for more in (("--scheduler", address), ()))
    assert [*map(timeless, there)] == [*map(timeless, here)]
    assert all(result["max_ulp"] > result["sample_alone"]["max_ulp"] for result in there)


@pytest.mark.slow
def test_dask_workers_that_differ_are_not_blended(cluster):
    address, _ = cluster({"RELEASE": "1"}, {"RELEASE": "2"})
    write(
        "kernels.py",
        "import os, time, numpy\n__version__ = os.environ['RELEASE']\ndef f(x): time.sleep(0.05); return numpy.sqrt(x)",
    )
    done = fpcheck(
        "run",
        "--op",
        "sqrt",
        "--target",
        "kernels:f",
        "--range",
        "1:4",
        "--scheduler",
        address,
        status=2,
    )
    assert "the workers differ in their versions" in done.stderr
    assert not list(Path().glob("reports/latest/[!.]*.json"))
