"""torch and JAX, on the CPU."""

import json

import numpy as np
import pytest

from fpcheck.formats.names import FORMATS
from fpcheck.spec.catalogue import find_op
from fpcheck.spec.profiles import ToleranceChoice
from support import bits_of, check, faults, fpcheck, rounded, run_json, write


@pytest.mark.parametrize("target", ["torch", "jax"])
def test_each_op_is_the_function_that_its_name_says(target):
    """A wrong mapping, such as round for rint or one gelu for the other, is far off."""
    write("inputs.txt", "\n".join(map(str, [-2.5, -0.7, 0.3, 0.5, 0.9, 1.5, 2.5, 4.2])))
    results = run_json(
        "--op", "all", "--target", target, "--inputs", "inputs.txt", "--rtol", 2e-5, "--atol", 1e-6
    )
    assert len(results) > 50
    assert results[0]["environment"]["versions"][target]


@pytest.mark.parametrize("target", ["torch", "jax"])
def test_formats(target):
    dtypes = "float16,bfloat16,float32,float64"
    results = run_json(
        "--op", "negative,isnan", "--target", target, "--dtype", dtypes, "--sample", 3000
    )
    assert [result["counts"]["misrounded"] for result in results] == [0] * 8
    mixed = run_json(
        "--op", "abs", "--target", target, "--dtype", "float8_e4m3fn", "--to", "float32"
    )
    assert mixed[0]["counts"]["checked"] == 256


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_a_users_function_gets_that_librarys_arrays(library):
    module, kind = {"torch": ("torch", "torch.Tensor"), "jax": ("jax.numpy", "jax.Array")}[library]
    source = f"""
        import {module}, numpy
        def good(x):
            assert isinstance(x, {kind})
            return {module}.abs(x)
        def escapes(x): return numpy.abs(numpy.asarray(x))
    """
    write("mine.py", source)
    options = "--op", "abs", "--arrays", library, "--range", "-2:-1", "--target"
    assert run_json(*options, "mine.py:good")[0]["verdict"] == "pass"
    assert "returned a ndarray" in fpcheck("run", *options, "mine.py:escapes", status=2).stderr


def test_known_faults_of_torch():
    """Each is looked for only on the release where it was seen; its kind is planted elsewhere."""
    write(
        "inputs.txt",
        "\n".join(["inf", *(str(x * (1 + i / 1e5)) for x in (89, -5.5) for i in range(64))]),
    )
    done = fpcheck(
        "run",
        "--op",
        "sinh,gelu",
        "--target",
        "torch",
        "--inputs",
        "inputs.txt",
        "--json",
        status=(0, 1),
    )
    sinh, gelu = json.loads(done.stdout)["results"]
    assert sinh["counts"]["checked"] == 129
    if (
        sinh["environment"]["versions"]["torch"].startswith("2.13")
        and "avx2" in sinh["environment"]["cpu_features"]
    ):
        assert ("0x42b20000", "overflow") in [(f["input"][0], f["fault"]) for f in sinh["failures"]]
        found = [(f["input"][0], f["fault"]) for f in gelu["failures"]]
        assert ("0xc0b00000", "accuracy") in found
        if "avx512f" in gelu["environment"]["cpu_features"]:  # With AVX2 it is right.
            assert ("0x7f800000", "nan") in found


def test_planted_twins_of_torchs_gelu_faults():
    import scipy.special

    def naive(x):
        return x * np.float32(0.5) * (1 + scipy.special.erf(x * np.float32(0.5**0.5))) + x * 0

    assert faults(check("gelu", naive, listed=("-5.5", "1", "inf"))) == {"accuracy": 1, "nan": 1}


def test_jaxs_flushing_is_allowed_by_its_profile_and_a_fault_elsewhere():
    options = "--op", "log", "--target", "jax", "--bits", "0x7f0000:0x810000"
    (allowed,) = run_json(*options)
    (strict,) = run_json(*options, "--profile", "opencl", status=1)
    assert (
        allowed["counts"]["flushed"]
        == strict["faults"]["flush"]
        == strict["counts"]["failed"]
        == 0x10000
    )
    assert allowed["tolerance"]["source"].startswith("jax")


@pytest.mark.parametrize(
    ("profile", "op", "dtype", "flushes"),
    [
        ("cupy", "exp", "float32", True),
        ("cupy", "square", "float32", True),
        ("cupy", "exp", "float64", False),
        ("cuda", "exp", "float32", False),
        ("jax", "gelu", "bfloat16", True),
        ("jax", "exp", "float16", False),
    ],
)
def test_flushing_is_a_policy_of_the_library_and_the_format(profile, op, dtype, flushes):
    tolerance = ToleranceChoice().resolve(find_op(op), FORMATS[dtype], profile)
    assert tolerance.bounds[0].allow_flush == flushes


def test_a_flush_policy_does_not_excuse_the_normal_numbers_beside():
    result = check(
        "exp", lambda x: np.where(x < -87, 0, rounded(np.exp)(x)), range="-88:-86", profile="cupy"
    )
    assert faults(result) == {"accuracy": bits_of(-87.33654) - bits_of(-87)}
    assert result.counts.flushed == bits_of(-88) - bits_of(-87.33654)
