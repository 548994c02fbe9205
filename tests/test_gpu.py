"""On a real GPU. `scripts/gpu.sh` runs these."""

import json

import numpy as np
import pytest

from parity import OPS, PAIRS, WITHIN, assert_alike, faulty, faulty_pairs
from support import check, faults, fpcheck, run_json, write

pytestmark = pytest.mark.real_gpu


@pytest.mark.parametrize("op", ["exp", "sin", "floor"])
def test_the_device_judge_equals_the_hosts_on_a_full_sweep(op, cupy):
    function = getattr(cupy, op)
    device = check(op, function, arrays="cupy", ulp=1.0)
    assert device.exhaustive
    assert_alike(device, check(op, lambda x: function(cupy.asarray(x)).get(), ulp=1.0))


@pytest.mark.parametrize("every", [1, 997])
@pytest.mark.parametrize("op", OPS)
def test_the_device_judge_equals_the_hosts_on_planted_faults(op, every, cupy):
    target = faulty(op, every)
    device = check(
        op, lambda x: cupy.asarray(target(x.get())), arrays="cupy", within=WITHIN, ulp=1.0
    )
    assert_alike(device, check(op, target, within=WITHIN, ulp=1.0))


@pytest.mark.parametrize(("op", "dtype", "inputs"), PAIRS)
def test_the_device_judges_pairs_as_the_host_does(op, dtype, inputs, cupy):
    target, options = faulty_pairs(op, 997), {"dtype": dtype, "bits": inputs, "steps": 1}

    def on_device(x, y):
        unsigned = f"u{x.itemsize}"
        z = target(*(a.view(unsigned).get().view(x.dtype) for a in (x, y)))
        return cupy.asarray(z.view(unsigned)).view(x.dtype)

    assert_alike(check(op, on_device, arrays="cupy", **options), check(op, target, **options))


@pytest.mark.parametrize("target", ["cupy", "torch-cuda", "jax-cuda"])
def test_pairs_and_layouts_on_each_library(target):
    options = "--op", "copysign", "--target", target, "--dtype", "float16"
    (whole,) = run_json(*options)
    assert whole["counts"]["checked"] == 2**32
    assert len(run_json(*options, "--layout", "all", "--sample", 5000)) >= 4


def test_subnormals_survive(cupy):
    def negate(x):
        return (x.view(np.uint32) ^ np.uint32(1 << 31)).view(np.float32)

    options = {"arrays": "cupy", "bits": "0x1:0x7fffff", "steps": 0}
    assert check("negative", negate, **options).counts.misrounded == 0
    assert faults(check("negative", lambda x: cupy.zeros_like(x), **options)) == {"flush": 0x7FFFFF}


def test_the_default_run_checks_both_side_by_side():
    results = run_json("--op", "exp", "--range", "-104:-80", status=(0, 1))
    assert [(r["target"], bool(r["environment"]["gpu"])) for r in results] == [
        ("numpy", False),
        ("cupy", True),
    ]
    assert results[1]["counts"]["checked"] == results[1]["counts"]["inputs"]


@pytest.mark.parametrize("target", ["cupy", "torch-cuda", "jax-cuda"])
def test_each_library_in_each_format(target):
    results = run_json(
        "--op",
        "negative",
        "--target",
        target,
        "--dtype",
        "float16,float32,float64",
        "--range",
        "1:2",
    )
    assert [result["counts"]["misrounded"] for result in results] == [0, 0, 0]


def test_a_cuda_function_with_and_without_fast_math():
    write("k.cu", "__device__ float square(float x) { return x * x; }")
    options = "--op", "square", "--target", "k.cu:square"
    assert run_json(*options)[0]["verdict"] == "pass"
    (fast,) = run_json(*options, "--nvrtc-flags=--use_fast_math", status=1)
    assert fast["faults"]["flush"] == fast["counts"]["failed"]


def test_diff_of_cpu_against_gpu():
    done = fpcheck("diff", "--op", "sqrt", "--target", "numpy,cupy", "--range", "1:4", "--json")
    assert json.loads(done.stdout)["results"][0]["counts"]["different"] == 0
