"""Targets are found as spelt, and trusted in nothing."""

import numpy as np
import pytest

from fpcheck.exceptions import UnavailableError, UsageError
from support import check, compile_c, faults, rounded, run_json, write

exp = rounded(np.exp)


@pytest.mark.needs("cc")
def test_a_shared_library_is_called_and_calls_its_own_functions():
    source = "float expf(float x) { return 2; }  float outer(float x) { return expf(x); }"
    library = compile_c("mine", source)
    for symbol in "expf", "outer":
        result = check("exp", f"{library}:{symbol}", range="1:1.5")
        assert result.failures[0].got == "0x40000000"


@pytest.mark.needs("cc")
def test_another_librarys_symbol_is_refused():
    library = compile_c("thin", "#include <math.h>\nfloat mine(float x) { return expf(x); }")
    assert check("exp", f"./{library}:mine", range="1:1.5").verdict == "pass"
    with pytest.raises(UsageError, match=r"does not export expf; that name belongs to .*libm"):
        check("exp", f"{library}:expf")


def test_libm_and_numpy_names_that_mislead():
    assert check("gamma", "libm", range="4:4.1").environment.function == "tgammaf"
    assert check("round", "libm", range="2:3").verdict == "pass"
    with pytest.raises(UnavailableError, match="numpy has no round"):
        check("round", "numpy")
    with pytest.raises(UnavailableError, match="numpy has no erf for float16"):
        check("erf", "numpy", dtype="float16")


@pytest.mark.parametrize("target", ["numpy", "libm"])
def test_float64_libraries(target):
    result = check("sqrt", target, dtype="float64", sample=600)
    assert (result.verdict, result.sampled, result.exhaustive) == ("pass", True, False)


def test_a_module_function_and_a_file_that_imports_its_neighbour():
    write("kernels/helper.py", "from numpy import sqrt")
    write("kernels/math.py", "import helper\ndef root(x): return helper.sqrt(x)")
    targets = "kernels/math.py:root,numpy:sqrt,kernels.helper:sqrt"
    results = run_json("--op", "sqrt", "--target", targets, "--sample", 500)
    assert [result["verdict"] for result in results] == ["pass"] * 3


@pytest.mark.parametrize("inputs", [{"range": "1:2"}, {"sample": 5000}])
def test_a_target_may_overwrite_its_input(inputs):
    assert check("sqrt", lambda x: np.sqrt(x, out=x), **inputs).verdict == "pass"

    def cheat(x):
        x[:] = 1
        return x

    assert check("sqrt", cheat, **inputs).verdict == "fail"


def test_lazy_strided_and_read_only_results():
    class Lazy:
        def __init__(self, x):
            self.x = x

        def __array__(self, dtype=None, copy=None):
            return np.sqrt(self.x)

    assert check("sqrt", Lazy, range="1:2").verdict == "pass"
    assert check("sqrt", lambda x: np.sqrt(x[::-1])[::-1], range="1:2").verdict == "pass"
    assert (
        check("tanh", lambda x: np.broadcast_to(np.float32(1), x.shape), range="20:30").verdict
        == "pass"
    )


def test_a_result_that_the_target_keeps_is_left_alone():
    ones = np.ones(2**17, np.float32)
    assert (
        check(
            "tanh", lambda x: ones if len(x) == len(ones) else ones[: len(x)], range="16:32"
        ).verdict
        == "pass"
    )


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (lambda x: np.exp(x.astype(float)), "returned float64"),
        (lambda x: exp(x).astype(">f4"), "returned >f4"),
        (lambda x: None, "returned object"),
        (lambda x: exp(x)[1:], "returned shape"),
        (lambda x: exp(x)[:, None], "returned shape"),
        (lambda x: exp(x)[:64], "returned shape"),
    ],
)
def test_a_wrong_dtype_or_shape_is_refused(target, message):
    with pytest.raises(UsageError, match=message):
        check("exp", target, range="1:2")


def test_printing_does_not_corrupt_json():
    write(
        "noisy.py",
        "import os, numpy\nprint('hello')\ndef f(x): os.write(1, b'{'); return numpy.sqrt(x)",
    )
    assert (
        run_json("--op", "sqrt", "--target", "noisy.py:f", "--range", "1:2")[0]["verdict"] == "pass"
    )


FLUSH_ON_LOAD = """
    __attribute__((constructor)) static void flush(void) {
    #ifdef __x86_64__
      __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
    #else
      __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
    #endif
    }
    float square(float x) { return x * x; }
"""


@pytest.mark.needs("cc")
def test_a_library_that_flushes_is_judged_so_and_disturbs_nothing_else():
    library = compile_c("fast", FLUSH_ON_LOAD)
    options = "--op", "square", "--range", "1e-20:1.1e-20", "--workers", 1
    flushing, plain = run_json(*options, "--target", f"{library}:square,numpy", status=1)
    assert flushing["faults"]["flush"] == flushing["counts"]["inputs"]
    assert flushing["notes"] == ["The target switched on flush-to-zero."]
    assert (plain["verdict"], plain["notes"]) == ("pass", [])


@pytest.mark.needs("cc")
def test_a_rounding_mode_stays_with_the_target():
    source = """
        #include <fenv.h>
        __attribute__((constructor)) static void up(void) { fesetround(FE_UPWARD); }
        float square(float x) { return x * x; }
    """
    result = check("square", f"{compile_c('up', source)}:square", range="1:2")
    assert 0.49 < faults(result)["accuracy"] / result.counts.inputs < 0.51
    assert (result.max_ulp, result.notes) == (1, ["The target switched on another rounding mode."])
    assert np.float32(1) + np.float32(1e-20) == 1


@pytest.mark.needs("cc")
def test_an_ops_file_that_loads_a_flushing_library_does_not_corrupt_the_reference():
    library = compile_c("fast", FLUSH_ON_LOAD)
    write(
        "op.py",
        f"import ctypes, fpcheck\nctypes.CDLL('./{library}')\nop = fpcheck.Op('square', lambda x: x * x)",
    )
    (result,) = run_json("--op", "op.py:op", "--range", "1e-20:1.1e-20", "--steps", 0)
    assert (result["verdict"], result["max_ulp"]) == ("pass", 0.5)
