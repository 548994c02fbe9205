"""GPU targets as a user meets them. `gpu_markers.py` says where each test runs."""

import json
import os
import re
import subprocess
import sys
import time

import pytest

import gpu_emulator
from fpcheck.spec.target_name import TargetName
from fpcheck.workers.executors import LocalExecutor
from fpcheck.workers.process import WorkerGroup
from gpu_emulator import settings
from parity import assert_alike, on_host
from support import check, fpcheck, run_json, write

LIBRARIES = [
    pytest.param("cupy", marks=pytest.mark.gpu),
    pytest.param("torch-cuda", marks=pytest.mark.real_gpu("torch")),
    pytest.param("jax-cuda", marks=pytest.mark.real_gpu("jax")),
]


@pytest.mark.parametrize(
    "target", ["cupy", "torch-cuda", "jax-cuda", "k.cu:f", "numpy:exp --arrays cupy"]
)
def test_nothing_falls_back_to_the_cpu_under_a_gpus_name(target, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = fpcheck("run", "--op", "exp", "--target", *target.split(), status=2)
    assert re.search("needs a working GPU: (no NVIDIA driver|CuPy cannot use the GPU)", done.stderr)


@pytest.mark.parametrize("driver", ["as it is", pytest.param("present", marks=pytest.mark.gpu)])
def test_the_default_run_says_that_it_checked_no_gpu(driver, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert fpcheck("run", "--op", "exp", "--sample", 100).stdout.count("No GPU was checked") == 1


@pytest.mark.gpu
def test_the_default_run_checks_both_side_by_side(monkeypatch):
    if gpu_emulator.is_active():
        monkeypatch.setenv(settings.DEVICES, "A,B")  # A second model must not get in the way.
    done = fpcheck("run", "--op", "exp", "--range", "-88:-87", "--workers", 2, "--json")
    assert "Only GPUs like the first" in done.stderr or not gpu_emulator.is_active()
    cpu, gpu = json.loads(done.stdout)["results"]
    assert (cpu["target"], cpu["environment"]["gpu"]) == ("numpy", None)
    assert gpu["target"] == "cupy"
    assert ("emulator, not a GPU" in gpu["environment"]["gpu"]) == gpu_emulator.is_active()
    assert 0 < gpu["counts"]["flushed"] < gpu["counts"]["checked"] == gpu["counts"]["inputs"]


@pytest.mark.parametrize("target", LIBRARIES)
def test_each_library_in_each_format(target):
    formats = "--dtype", "float16,bfloat16,float32,float64"
    results = run_json("--op", "negative", "--target", target, *formats, "--range", "1:1.01")
    assert [result["counts"]["misrounded"] for result in results] == [0, 0, 0, 0]


# Not copysign: on CUDA, torch's float16 one loses the sign of a NaN (pytorch/pytorch#181804).
PAIR_OPTIONS = "--op", "subtract", "--dtype", "float16"


@pytest.mark.parametrize("target", LIBRARIES)
def test_pairs_and_layouts_on_each_library(target):
    results = run_json(*PAIR_OPTIONS, "--target", target, "--layout", "all", "--sample", 2000)
    assert len(results) >= 4


@pytest.mark.real_gpu
@pytest.mark.parametrize("target", LIBRARIES)
def test_every_pair_on_each_library(target):
    assert run_json(*PAIR_OPTIONS, "--target", target)[0]["counts"]["checked"] == 2**32


@pytest.mark.real_gpu
@pytest.mark.parametrize("op", ["exp", "sin", "floor"])
def test_the_device_judge_equals_the_hosts_on_a_full_sweep(op, cupy):
    function = getattr(cupy, op)
    device = check(op, function, arrays="cupy", ulp=1.0)
    assert device.exhaustive
    assert_alike(device, check(op, on_host(function), ulp=1.0))


@pytest.mark.gpu
def test_diff_of_cpu_against_gpu():
    def differences(op, inputs):
        options = "--op", op, "--target", "numpy,cupy", "--bits", inputs, "--json"
        (result,) = json.loads(fpcheck("diff", *options, status=(0, 1)).stdout)["results"]
        return result["counts"]["different"]

    # CuPy flushes the 256 subnormals, and agrees on the normal numbers after them.
    assert differences("sqrt", "0x7fff00:0x810000") == 256


@pytest.mark.gpu
@pytest.mark.slow
def test_a_device_fault_is_narrowed_to_its_input():
    write("k.cu", "__device__ float f(float x) { if (x == 1.5f) __trap(); return sqrtf(x); }")
    options = "--op", "sqrt", "--target", "k.cu:f", "--bits", "0x3fbffff0:0x3fc00010"
    (result,) = run_json(*options, status=1)
    assert (result["faults"]["crash"], result["counts"]["failed"]) == (1, 1)
    assert "cudaErrorLaunchFailure" in result["crashes"][0]["cause"]


def asked_of_gpu_module(expression, **variables):
    program = f"from fpcheck.targets.gpu import *; print(*{expression}, sep='\\n')"
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    return done.stdout.splitlines() or done.stderr


@pytest.mark.emulated_gpu
def test_only_gpus_like_the_first_are_used():
    both = "[visible_gpus(), passed_over_gpus()]"
    assert asked_of_gpu_module(both, GPU_EMULATOR_DEVICES="A,A") == ["['0', '1']", "None"]
    mixed = {"GPU_EMULATOR_DEVICES": "A,B,C,B", "CUDA_VISIBLE_DEVICES": "3,0,1,2"}
    a, b, c = map(settings.device_name, "ABC")
    assert asked_of_gpu_module(both, **mixed) == [
        "['3', '1']",
        f"Only GPUs like the first ({b}) were used, and not GPU 0 ({a}) or GPU 2 ({c}); "
        "CUDA_VISIBLE_DEVICES chooses others.",
    ]


@pytest.mark.emulated_gpu
def test_a_gpu_too_old_for_cuda_13_is_sent_to_the_cuda_12_extra():
    error = asked_of_gpu_module("visible_gpus()", GPU_EMULATOR_CAPABILITY="70")
    assert "install fpcheck's [gpu-cuda12] extra" in error


@pytest.mark.emulated_gpu
def test_each_gpu_gets_one_process(monkeypatch):
    def where():
        import cupy

        time.sleep(0.3)
        return os.getpid(), cupy.cuda.Device().pci_bus_id

    monkeypatch.setenv(settings.DEVICES, "A,A,B,A")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,2,1")
    group = WorkerGroup((TargetName.parse("cupy"),))
    with LocalExecutor(8) as executor:
        assert executor.capacity(group) == 2
        seen = {
            f.result() for _ in range(2) for f in [executor.submit(group, where) for _ in range(2)]
        }
    assert sorted(bus for _, bus in seen) == ["0000:01:00.0", "0000:03:00.0"]
