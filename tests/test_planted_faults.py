"""Each kind of fault, planted in an otherwise good target, is found and classed."""

import platform

import numpy as np
import pytest
import scipy.special

from support import around, bits_of, check, faults, rounded, run_json, stepped, write

exp = rounded(np.exp)


def test_one_wrong_input_among_all():
    write(
        "planted.py",
        """
        import numpy as np

        def sqrt(x):
            y = np.sqrt(x)
            if x[:1].view("u4") <= 0x4B3C614E <= x[-1:].view("u4"):
                y.view("u4")[x.view("u4") == 0x4B3C614E] += 1
            return y
        """,
    )
    (result,) = run_json("--op", "sqrt", "--target", "planted.py:sqrt", "--shards", 48, status=1)
    assert (result["verdict"], result["exhaustive"]) == ("fail", True)
    assert result["counts"]["checked"] == 2**32
    assert result["counts"]["failed"] == result["counts"]["misrounded"] == 1
    assert result["worst"][0]["input"] == result["failures"][0]["input"] == ["0x4b3c614e"]
    (found,) = result["failing_ranges"]
    assert (found["first"], found["last"], found["failed"]) == ("0x4b3c614e", "0x4b3c614e", 1)
    assert result["widest_passing"] == {"low": "0xff800000", "high": "0x4b3c614d"}


@pytest.mark.parametrize("x", [1e-40, 1e-20, 0.7, 30.0, 1e10, -1e10, np.inf, np.nan])
@pytest.mark.parametrize("offset", [0, 1, 2047, 70001])
def test_one_wrong_input_wherever_it_falls(x, offset):
    wrong = bits_of(x) + offset

    def target(x):
        return np.where(x.view(np.uint32) == wrong, np.float32(-1.25), exp(x))

    result = check("exp", target, within=around([wrong], 3000), ulp=1.0)
    assert result.counts.failed == 1
    assert result.failures[0].input == [f"{wrong:#010x}"]


def test_wrong_sign_of_zero():
    result = check("sin", lambda x: rounded(np.sin)(x) + np.float32(0), range="-1e-40:1e-40")
    assert faults(result) == {"zero_sign": 1}
    assert (result.failures[0].input, result.failures[0].got) == (["0x80000000"], "0x00000000")


def test_wrong_sign_of_an_underflow():
    result = check("exp", lambda x: -exp(x), range="-200:-105", atol=1.0)
    assert faults(result) == {"zero_sign": result.counts.inputs}


def test_nan_for_a_number_and_a_number_for_nan():
    assert faults(check("exp", lambda x: x * np.nan, range="1:1.5")) == {"nan": 2**22 + 1}
    assert faults(check("log", np.abs, range="-1.5:-1")) == {"nan": 2**22 + 1}


def test_early_overflow():
    result = check("exp", lambda x: np.where(x > 88, np.inf, exp(x)), range="87:89")
    assert faults(result) == {"overflow": 0x42B17217 - bits_of(88)}
    assert result.max_ulp <= 0.5
    assert [(r.first, r.last) for r in result.failing_ranges] == [("0x42b00001", "0x42b17217")]


def test_missed_overflow_fails_under_any_tolerance():
    result = check("exp", lambda x: exp(x).clip(max=np.finfo("f4").max), range="87:200", ulp=1e30)
    assert faults(result) == {"overflow": bits_of(200) - 0x42B17217}


def test_flushed_results_fail_unless_allowed():
    def flushing(x):
        return np.where(exp(x) < 2.0**-126, np.float32(0), exp(x))

    strict = check("exp", flushing, range="-110:-80", ulp=0.5)
    assert faults(strict) == {"flush": bits_of(-103.97208) - bits_of(-87.33654)}
    lenient = check("exp", flushing, range="-110:-80", ulp=0.5, allow_flush=True)
    assert (lenient.verdict, lenient.counts.flushed) == ("pass", strict.counts.failed)
    assert lenient.max_ulp <= 0.5


def test_flushed_inputs():
    def flushing(x):
        return rounded(np.log)(np.where(np.abs(x) < 2.0**-126, np.float32(0), x))

    assert faults(check("log", flushing, bits="0x7f0000:0x810000")) == {"flush": 0x10000}


def test_allowing_flushes_excuses_nothing_else():
    result = check("exp", np.zeros_like, range="-87:-86", allow_flush=True)
    assert faults(result) == {"accuracy": result.counts.inputs}


@pytest.mark.parametrize(
    ("op", "function", "inputs", "steps", "error", "within"),
    [
        # Just under 1 the ULP is half as big, and the side decides whether 1 ULP is exceeded.
        ("tanh", np.tanh, "1e37:2e37", -1, 1.0, True),
        ("tanh", np.tanh, "1e37:2e37", 1, 2.0, False),
        ("tanh", np.tanh, "-32:-16", -1, 1.0, True),
        ("erf", scipy.special.erf, "1e9:2e9", -1, 1.0, True),
        ("exp", np.exp, "1e-30:2e-30", 1, 1.0, True),
        ("exp", np.exp, "1e-30:2e-30", -1, 0.5, True),
        ("exp", np.exp, "-2e-30:-1e-30", -1, 1.0, True),
        ("exp", np.exp, "-2e9:-1e9", 1, 1.0, True),
        ("sin", np.sin, "1e-20:1.3e-20", -1, 1.0, True),
        ("sin", np.sin, "1e-20:1.3e-20", 1, 1.0, False),
    ],
)
def test_one_float_off_over_a_saturated_region(op, function, inputs, steps, error, within):
    result = check(op, lambda x: stepped(rounded(function)(x), steps), range=inputs, ulp=1.0)
    assert result.counts.misrounded == result.counts.inputs > 10**6
    assert result.max_ulp == pytest.approx(error, abs=1e-6)
    assert result.counts.failed == (0 if within else result.counts.inputs)


def test_tiny_inputs_beside_a_tie():
    """silu(x) is x/2 + x^2/4, so halving a subnormal to even is wrong for one input in four."""
    result = check("silu", lambda x: x * np.float32(0.5), bits="0x1:0x400000", ulp=0.5)
    assert faults(result) in ({"accuracy": 2**20}, {"accuracy": 2**20 - 1, "flush": 1})


def test_a_tie_broken_the_wrong_way_is_not_correctly_rounded():
    result = check("square", lambda x: stepped(x * x, 1), listed=("4097",), ulp=0.5)
    assert (result.max_ulp, result.verdict) == (0.5, "fail")


def test_the_result_stays_small_for_a_target_that_is_wrong_everywhere():
    write("noise.py", "def f(x): return (x.view('u4') * 2654435761).view('f4')")
    (result,) = run_json("--op", "exp", "--target", "noise.py:f", "--sample", 2**20, status=1)
    assert result["counts"]["failed"] > 0.99 * 2**20
    assert len(str(result.pop("buckets"))) < 100_000  # A plot has some thousands of steps.
    assert len(str(result)) < 100_000


def test_fail_fast_stops_early_and_says_so():
    result = check("exp", np.zeros_like, fail_fast=True)
    assert (result.verdict, result.exhaustive) == ("fail", False)
    assert result.counts.skipped == 2**32 - result.counts.checked > 2**31


# From a C program that settles close calls with MPFR, for glibc 2.36 on x86-64 with FMA.
GLIBC_2_36 = {
    "exp": (0.501637, "0xbbe7328f", 170_648),
    "log": (0.817664, "0x3f830083", 416_908),
    "sin": (0.560697, "0x3f0602e6", 29_362_812),
    "tanh": (2.188555, "0x3e6ee50c", 118_674_314),
    "erf": (0.967919, "0x3f563109", 126_805_016),
}


@pytest.mark.slow
@pytest.mark.parametrize("op", GLIBC_2_36)
def test_libm_over_all_inputs(op):
    (result,) = run_json("--op", op, "--target", "libm", "--ulp", 3)
    assert result["counts"]["checked"] == 2**32
    assert 0.49 < result["max_ulp"] < 3
    if platform.libc_ver() == ("glibc", "2.36") and "fma" in result["environment"]["cpu_features"]:
        found = result["max_ulp"], result["worst"][0]["input"][0], result["counts"]["misrounded"]
        assert found == GLIBC_2_36[op]
