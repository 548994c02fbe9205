"""torch and JAX, on the CPU."""

import numpy as np
import pytest
from msgspec.structs import asdict

from fpcheck.formats.names import FORMATS
from fpcheck.spec.catalogue import find_op
from fpcheck.spec.profiles import ToleranceChoice
from support import bits_of, check, faults, fpcheck, on_library, rounded, run_json, write


@pytest.mark.parametrize("target", [on_library("torch"), on_library("jax")])
@pytest.mark.slow
def test_each_op_is_the_function_that_its_name_says(target):
    """A wrong mapping, such as round for rint or one gelu for the other, is far off."""
    write("inputs.txt", "\n".join(map(str, [-2.5, -0.7, 0.3, 0.5, 0.9, 1.5, 2.5, 4.2])))
    results = run_json(
        "--op", "all", "--target", target, "--inputs", "inputs.txt", "--rtol", 2e-5, "--atol", 1e-6
    )
    assert len(results) > 50
    assert results[0]["environment"]["versions"][target]


@pytest.mark.parametrize("target", [on_library("torch"), on_library("jax", is_slow=True)])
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


@pytest.mark.parametrize("library", [on_library("torch", is_slow=True), on_library("jax")])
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


def skip_unless_seen_on(environment, library, version, feature):
    """A real fault is demanded only where it was seen. Its kind is planted in other tests."""
    has_feature = any(name.lower().startswith(feature) for name in environment["cpu_features"])
    if not (environment["versions"][library].startswith(version) and has_feature):
        pytest.skip(f"this fault was seen with {library} {version} on a CPU with {feature}")


@pytest.mark.parametrize(
    ("op", "options", "fault", "feature"),
    [
        ("gelu", {"range": "-5.501:-5.5"}, "accuracy", "avx2"),
        pytest.param(
            "gelu",
            {"bits": "0x7f800000:0x7f80003f"},
            "nan",
            "avx512",
            marks=[pytest.mark.slow, pytest.mark.machine_specific],
        ),
        ("fmod", {"range": "3e38:3.0001e38,0.5:0.5"}, "nan", "avx2"),
    ],
)
@pytest.mark.imports("torch")
@pytest.mark.only_on("x86_64")
def test_real_faults_of_torch(op, options, fault, feature):
    result = check(op, "torch", **options)
    assert result.counts.checked >= 64
    skip_unless_seen_on(asdict(result.environment), "torch", "2.16", feature)
    assert set(faults(result)) == {fault}


@pytest.mark.slow
@pytest.mark.imports("torch")
@pytest.mark.machine_specific
def test_torch_dies_of_min_over_minus_one():
    options = "--op", "trunc_divide", "--dtype", "int32", "--range", "-inf:-2147483640,-2:-1"
    (result,) = run_json(*options, "--target", "torch", status=(0, 1))
    assert result["counts"]["checked"] == 18
    skip_unless_seen_on(result["environment"], "torch", "2.16", "sse4")
    assert [crash["cause"] for crash in result["crashes"]] == ["died of SIGFPE"]


@pytest.mark.imports("torch")
def test_each_library_keeps_its_own_overflow_policy_in_a_cast():
    options = {"to": "float8_e4m3fn", "listed": ("1000",)}
    assert [check("cast", name, **options).verdict for name in ("numpy", "torch")] == 2 * ["pass"]
    assert faults(check("cast", "numpy", profile="saturating", **options)) == {"nan": 1}
    explained = fpcheck(
        "explain", "--op", "cast", "--to", "float8_e5m2", "--profile", "saturating", "1e9"
    )
    assert "correctly rounded, saturating  57344.0" in explained.stdout


@pytest.mark.slow
@pytest.mark.imports("jax")
@pytest.mark.machine_specific
def test_jaxs_tanh_falls():
    (result,) = run_json(
        *[
            "--op",
            "tanh",
            "--target",
            "jax",
            "--bits",
            "0x40e00003:0x40e00004",
            "--require",
            "monotonic",
        ],
        status=(0, 1),
    )
    assert result["counts"]["checked"] == 2
    skip_unless_seen_on(result["environment"], "jax", "0.12", "fma")
    assert result["properties"]["monotonic"]["violations"] == 1


@pytest.mark.slow
@pytest.mark.machine_specific
def test_numpys_log10_depends_on_the_layout():
    forward, backward = (
        check("log10", "numpy", range="0.3218:0.3219", layout=layout)
        for layout in ("contiguous", "reversed")
    )
    assert forward.verdict == backward.verdict == "pass"
    skip_unless_seen_on(asdict(forward.environment), "numpy", "2.4", "x86_v4")
    assert forward.regions.digest != backward.regions.digest


def test_planted_twins_of_torchs_gelu_faults():
    import scipy.special

    def naive(x):
        return x * np.float32(0.5) * (1 + scipy.special.erf(x * np.float32(0.5**0.5))) + x * 0

    assert faults(check("gelu", naive, listed=("-5.5", "1", "inf"))) == {"accuracy": 1, "nan": 1}


@pytest.mark.imports("jax")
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
