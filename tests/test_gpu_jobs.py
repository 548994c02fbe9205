"""The jobs that are meant for a machine with a GPU: the nightly one, and scripts/gpu.sh."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from fpcheck.results.store import load_folder
from fpcheck.spec.known_issues import load_known_issues
from support import ROOT


def run(*command, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_every_known_issue_names_its_versions():
    assert all(issue.versions for issue in load_known_issues(ROOT / "known_issues.yaml"))


@pytest.mark.gpu
@pytest.mark.slow
def test_the_nightlys_gpu_job_passes_on_a_sample():
    job = yaml.safe_load((ROOT / ".github/workflows/nightly.yml").read_text())["jobs"]["gpu"]
    assert {"run": "nox -s nightly"} in job["steps"]
    for name in "noxfile.py", "known_issues.yaml":
        shutil.copy(ROOT / name, name)
    options = "--sample", "4000", "--workers", "1"
    done = run("nox", "-s", "nightly", "--", *options, **job["env"] | {"FPCHECK_BASELINE": ""})
    assert done.returncode == 0, done.stdout + done.stderr

    results = load_folder(Path("reports/nightly"))
    assert len(results) > 70
    assert all(result.environment.gpu for result in results)
    issues = load_known_issues(Path("known_issues.yaml"))
    excused = {issue.op for issue in issues if str(issue.target) == "cupy"}
    assert {result.op for result in results if result.counts.excused} == excused


@pytest.mark.emulated_gpu
@pytest.mark.slow
def test_the_script_runs_its_benchmark_even_after_a_test_fails():
    Path("planted.py").write_text("def pytest_runtest_call(): raise AssertionError('planted')")
    path = f"{Path.cwd()}{os.pathsep}{os.environ['PYTHONPATH']}"
    chosen = "-k", "test_streams_events or test_triton", "-p", "planted"
    done = run(ROOT / "scripts/gpu.sh", *chosen, PYTHONPATH=path)
    assert done.returncode == 1
    assert "1 failed, 1 skipped" in done.stdout
    assert "exp: the device and the host agree" in done.stdout


@pytest.mark.slow
@pytest.mark.emulated_gpu
def test_the_script_passes_and_says_that_it_had_no_gpu(monkeypatch):
    monkeypatch.delenv("GPU_EMULATOR_DEVICES")
    done = run(ROOT / "scripts/gpu.sh")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("This runs on the emulator, and not on a GPU: no NVIDIA driver")
