"""A device function in a .cu file, as a target."""

import math
import sys

import numpy as np
import pytest

from fpcheck.exceptions import UsageError
from fpcheck.formats.names import find_format
from fpcheck.formats.signature import Signature
from fpcheck.spec.target_name import TargetName
from fpcheck.targets.cuda_source import compile_function, load
from fpcheck.targets.nvrtc import STANDARD_HEADERS, compile_source
from fpcheck.targets.target import Request
from support import ROOT, check, faults, run_json, write

pytestmark = pytest.mark.gpu


def compiled(spelling, *flags, dtype="float32", to=None):
    target = TargetName.parse(spelling, nvrtc_flags=flags)
    return compile_function(
        Request(target, None, Signature.of(find_format(dtype), find_format(to or dtype))), "sm_90"
    )


def test_it_gets_the_users_flags_and_no_others():
    write("scale.h", "#define SCALE 3")
    write("k.cu", '#include "scale.h"\n__device__ float f(float x) { return expf(x) * SCALE / x; }')
    cubin, plain = compiled("k.cu:f")
    assert cubin.startswith(b"\x7fELF")
    assert "div.rn.f32" in plain
    assert "div.approx.ftz.f32" in compiled("k.cu:f", "--use_fast_math").ptx
    assert "ex2.approx" in compiled(f"{ROOT}/examples/fast_exp.cu:fast_exp").ptx


def test_fast_math_flushes_and_nothing_else_does():
    write("k.cu", "__device__ float square(float x) { return x * x; }")
    inputs = "1.08e-19:1.09e-19"  # The squares pass from subnormal to normal.
    assert check("square", "k.cu:square", range=inputs).verdict == "pass"
    options = "--op", "square", "--target", "k.cu:square", "--range", inputs
    (fast,) = run_json(*options, "--nvrtc-flags=--use_fast_math", status=1)
    assert 0 < fast["faults"]["flush"] == fast["counts"]["failed"] < fast["counts"]["checked"]


def test_a_changed_header_makes_it_another_target():
    write("k.cu", '#include "scale.h"\n__device__ float f(float x) { return x * SCALE; }')
    request = Request(TargetName.parse("k.cu:f"), None, Signature.of(*2 * [find_format("float32")]))
    origins = []
    for scale in 3, 5, 3:
        write("scale.h", f"#define SCALE {scale}")
        origins.append(load(request).origin)
    assert origins[0] == origins[2] != origins[1]


def test_two_arguments_arrive_in_order():
    write("k.cu", "__device__ __half f(__half x, __half y) { return x - y; }")
    options = {"dtype": "float16", "range": "1:1.01,-3:3", "steps": 0}
    assert check("subtract", "k.cu:f", **options).verdict == "pass"


@pytest.mark.parametrize(
    "prelude",
    [
        "#include <math.h>",
        "",  # nvcc includes math.h by itself.
        "#define INFINITY __int_as_float(0x7f800000)",
        "constexpr float INFINITY = 1.0f / 0.0f;",
    ],
)
def test_infinity_is_there_with_or_without_math_h(prelude):
    write("k.cu", f"{prelude}\n__device__ float f(float x) {{ return x > 1 ? INFINITY : x * x; }}")
    result = check("square", "k.cu:f", listed=("0.5", "3", "1e30", "inf"))
    assert faults(result) == {"overflow": 1}


def test_the_standard_headers_have_the_standard_values():
    single, double = np.finfo(np.float32), np.finfo(np.float64)
    values = {
        "HUGE_VAL": math.inf,
        "HUGE_VALF": math.inf,
        "NAN != NAN": 1,
        "M_E": math.e,
        "M_LOG2E": math.log2(math.e),
        "M_LOG10E": math.log10(math.e),
        "M_LN2": math.log(2),
        "M_LN10": math.log(10),
        "M_PI": math.pi,
        "M_PI_2": math.pi / 2,
        "M_PI_4": math.pi / 4,
        "M_1_PI": 1 / math.pi,
        "M_2_PI": 2 / math.pi,
        "M_2_SQRTPI": 2 / math.sqrt(math.pi),
        "M_SQRT2": math.sqrt(2),
        "M_SQRT1_2": math.sqrt(0.5),
        "DBL_MIN_EXP": sys.float_info.min_exp,
        "sizeof(std::exp(1.0f))": 4,
        "sizeof(std::uint16_t)": 2,
        "INT32_MIN": -(2**31),
    }
    for prefix, limits in ("FLT", single), ("DBL", double):
        values |= {
            f"{prefix}_MANT_DIG": limits.nmant + 1,
            f"{prefix}_MAX_EXP": limits.maxexp,
            f"{prefix}_EPSILON": limits.eps,
            f"{prefix}_TRUE_MIN": limits.smallest_subnormal,
            f"{prefix}_MIN": limits.tiny,
            f"{prefix}_MAX": limits.max,
        }
    lines = [f"#include <{header.name}>" for header in STANDARD_HEADERS.iterdir()]
    for name, value in values.items():
        constant = "INFINITY" if value == math.inf else float(value).hex()
        lines.append(f'static_assert(({name}) == {constant}, "{name}");')
    compile_source("\n".join(lines), "values.cu", ["--gpu-architecture=sm_90"])


def test_a_users_own_standard_header_comes_first():
    write("include/math.h", "#define MINE 1")
    write("k.cu", "#include <math.h>\n__device__ float f(float x) { return x + MINE; }")
    assert compiled("k.cu:f", "-Iinclude").cubin


@pytest.mark.parametrize(
    ("returned", "to", "needed"),
    [
        ("int", "float32", "float"),
        ("float", "float64", "double"),
        ("float", "int32", "signed int"),
        ("short", "float16", "__half"),
    ],
)
def test_another_return_type_is_refused(returned, to, needed):
    write("k.cu", f"__device__ {returned} f(float x) {{ return x; }}")
    with pytest.raises(UsageError, match=f"it must return {needed}; see --to"):
        compiled("k.cu:f", to=to)


@pytest.mark.parametrize(
    ("returned", "dtype"), [("const float &", "float32"), ("long", "int64"), ("char", "int8")]
)
def test_another_spelling_of_the_return_type_is_accepted(returned, dtype):
    write("k.cu", f"template <class T> __device__ {returned} f(const T &x) {{ return x; }}")
    assert compiled("k.cu:f", dtype=dtype).cubin


@pytest.mark.parametrize(
    ("spelling", "flags", "message"),
    [
        ("k.cu:g", [], '"g" is undefined'),
        ("k.cu:f", ["--no-such-flag"], "no-such-flag"),
        ("k.cu:f", ["-dlto"], "makes no machine code"),
    ],
)
def test_what_cannot_be_compiled_is_bad_usage(spelling, flags, message):
    write("k.cu", "__device__ float f(float x) { return x; }")
    with pytest.raises(UsageError, match=message):
        compiled(spelling, *flags)
