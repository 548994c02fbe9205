"""A whole library as one target; functions of vectors and of _Float16; and C source."""

import ctypes.util
import json
from pathlib import Path

import pytest

import fpcheck as api
from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.native.machine import cpu_features
from fpcheck.spec.target_name import TargetName, split_targets
from support import check, compile_c, fpcheck, run_json, slow, write

pytestmark = pytest.mark.needs("cc")
on_x86_linux = pytest.mark.only_on("linux", "x86_64")
FEW = {"sample": 3000, "search": 0}
SAMPLE = "--sample", 3000, "--search", 0

LIBRARY = """
    #include <math.h>
    float my_expf(float x) { return expf(x); }
    float my_logf(float x) { return x == 2 ? 0 : logf(x); }
    float my_roundf(float x) { return roundf(x); }
    float my_remainderf(float x, float y) { return remainderf(x, y); }
    float my_fabsf(float x) { return fabsf(x); }
    double my_exp(double x) { return exp(x); }
"""


def verdicts(results):
    return {result["op"]: result["verdict"] for result in results}


def test_a_library_has_one_name_one_set_of_known_issues_and_lists_what_it_lacks():
    target = f"./{compile_c('libmine', LIBRARY)}:my_{{op}}f"
    options = "run", "--op", "all", "--target", target, *SAMPLE, "--json"
    document = json.loads(fpcheck(*options, status=1).stdout)
    expected = dict.fromkeys(("exp", "round", "ieee_remainder", "abs"), "pass")
    assert verdicts(document["results"]) == expected | {"log": "fail"}
    assert {result["target"] for result in document["results"]} == {target}
    assert f"{target} has no sin for float32" in document["left_out"]
    issue = f"- {{op: log, target: '{target}', range: [2, 2], action: clamp, reason: r}}"
    assert check("log", target, issues=issue, **FEW).verdict == "known"


def test_an_op_that_is_named_must_be_in_the_library():
    target = f"{compile_c('libmine', LIBRARY)}:my_{{op}}{{f}}"
    assert check("exp", target, dtype="float64", listed=("1",)).environment.function == "my_exp"
    with pytest.raises(UnavailableError, match="has no sin for float32"):
        check("sin", target, **FEW)
    with pytest.raises(UnavailableError, match="C's is --op ieee_remainder"):
        check("remainder", target, **FEW)
    with pytest.raises(UsageError, match="none of these ops can be checked"):
        check("ternary", "libmine.so:typo_{op}", **FEW)
    # The library links to the system's sinf, which must not be checked in its name.
    with pytest.raises(UnavailableError, match="has no sin"):
        check("sin", "libmine.so:{op}f", **FEW)


def test_an_op_object_that_a_library_cannot_run_is_bad_usage():
    with pytest.raises(UsageError, match="only C functions can"):
        api.check(api.Op("square", lambda x: x * x), "numpy", rounding="up", inputs=[2])


def test_a_python_backend_is_found_by_aliases_and_states_its_version_and_settings(monkeypatch):
    source = """
        from numpy import arcsin, exp as log
        __version__, __settings__, gamma = "1.5", {"level": 3}, 0.5
        def exp_grad(x): return log(x)
    """
    write("backend.py", source)
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_enable_fast_math=true")
    monkeypatch.setenv("XLA_TOKEN", "secret")
    options = "--op", "asin,log,exp_grad", "--target", "backend.py:{op}", "--dtype", "float16"
    results = run_json(*options, status=1)
    assert verdicts(results) == {"asin": "pass", "log": "fail", "exp_grad": "pass"}
    environment = results[0]["environment"]
    assert (environment["function"], environment["versions"]["backend"]) == ("arcsin", "1.5")
    assert environment["settings"] == {"level": "3", "XLA_FLAGS": "--xla_cpu_enable_fast_math=true"}
    assert "XLA_FLAGS=--xla_cpu_enable_fast_math=true" in results[0]["notes"][0]
    for op in "gamma", "exp":
        with pytest.raises(UnavailableError, match=f"has no {op}"):
            check(op, "backend.py:{op}", **FEW)


def test_shards_under_different_settings_are_not_blended(monkeypatch):
    write("k.py", "from numpy import sqrt")
    run = "run", "--op", "sqrt", "--target", "k.py:{op}", "--range", "1:1.03", "--shards", 2
    fpcheck(*run, "--shard", 0)
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_enable_fast_math=true")
    fpcheck(*run, "--shard", 1)
    assert "differ" in fpcheck("merge", "reports/latest", status=2).stderr


def test_source_is_compiled_with_the_users_flags_and_again_after_any_edit():
    write("scale.h", "#ifndef SCALE\n#define SCALE 1\n#endif")
    write("fast.c", '#include "scale.h"\nfloat square(float x) { return x * x * SCALE; }')
    options = {"range": (1, 1.001)}
    assert api.check("square", "fast.c:square", **options).verdict == "pass"
    scaled = api.check("square", "fast.c:{op}", cflags=["-O1", "-DSCALE=2"], **options)
    assert (scaled.verdict, scaled.environment.settings["CFLAGS"]) == ("fail", "-O1 -DSCALE=2")
    write("scale.h", "#define SCALE 3")
    assert api.check("square", "fast.c:square", **options).verdict == "fail"
    write("scale.h", "#error not today")
    with pytest.raises(UsageError, match=r"(?s)does not compile.*not today"):
        api.check("square", "fast.c:square", **options)


def test_shards_of_source_merge_unless_a_header_has_changed():
    write("include/scale.h", "#define SCALE 1")
    write("fast.c", "#include <scale.h>\nfloat square(float x) { return x * x * SCALE; }")
    run = "run", "--op", "square", "--target", "fast.c:square", "--cflags=-O2 -Iinclude"
    run += "--range", "1:1.03", "--shards", 2, "--shard"
    fpcheck(*run, 0)
    fpcheck(*run, 1)
    fpcheck("merge", "reports/latest", "--out", "merged")
    write("include/scale.h", "#define SCALE 2")
    fpcheck(*run, 1, status=1)
    assert "the target's code" in fpcheck("merge", "reports/latest", status=2).stderr


def test_a_scalar_float16_function_is_checked_and_a_float_one_refused():
    source = """
        _Float16 squaref16(_Float16 x) { return x * x; }
        _Float16 wrong(_Float16 x) { return x == 3 ? 8 : x * x; }
        float single(float x) { return x * x + 1.1f; }
    """
    compile_c("half", source)
    right = check("square", "half.so:{op}{f}", dtype="float16")
    assert (right.verdict, right.counts.checked) == ("pass", 1 << 16)
    assert check("square", "half.so:wrong", dtype="float16").counts.failed == 1
    with pytest.raises(UsageError, match="not a _Float16"):
        check("square", "half.so:single", dtype="float16")


VECTORS = """
    typedef float v __attribute__((vector_size(16)));
    typedef int mask __attribute__((vector_size(16)));
    v _ZGVbN4v_squaref(v x) { return x * x; }
    v _ZGVbM4v_squaref(v x, mask on) { return (v)((mask)(x * x) & on); }
    v _ZGVbN4vv_subtractf(v x, v y) { return x - y; }
    v _ZGVbN4v_last_lane(v x) { v y = x * x; y[3] = x[3]; return y; }
    v _ZGVbN4v_zero_in_lane_two(v x) { v y = x * x; if (x[2] == 0) y[2] = 1; return y; }
    v _ZGVbN4v_loud(v x) { v y = x * x; if (x[3] != x[3]) y[3] = x[3]; return y; }
    v Sleef_squaref4_u10sse2(v x) { v y = x * x; y[1] = 0; return y; }
"""


@on_x86_linux
def test_every_lane_of_a_vector_function_is_checked():
    compile_c("v", VECTORS)
    for op, symbol in (
        ("square", "_ZGVbM4v_{op}f"),
        ("subtract", "_ZGVbN4v_{op}f"),
        ("subtract(y=3)", "_ZGVbN4vv_subtractf"),
    ):
        assert check(op, f"v.so:{symbol}", sample=3001, search=0).verdict == "pass"
    for symbol in "_ZGVbN4v_last_lane", "Sleef_squaref4_u10sse2":
        result = check("square", f"v.so:{symbol}", bits="0x40000001:0x40002000")
        assert result.counts.failed == 8192 // 4
        assert check("square", f"v.so:{symbol}", listed=("3",)).verdict == "fail"
    for symbol, verdict in ("_ZGVbN4v_squaref", "pass"), ("_ZGVbN4v_loud", "fail"):
        result = check("square", f"v.so:{symbol}", listed=("snan", "4"), require="quiet")
        assert result.verdict == verdict
    # Zero is the first input, so it is only by repeating it that it meets the third lane.
    result = check("square", "v.so:_ZGVbN4v_zero_in_lane_two", bits="0x00000000:0x0000ffff")
    assert [failure.input for failure in result.failures] == [["0x00000000"]]
    shown = fpcheck("explain", "--op", "square", "--target", "v.so:_ZGVbN4v_last_lane", "3")
    assert "accuracy fault" in shown.stdout


@on_x86_linux
def test_a_vector_function_of_another_shape_is_refused():
    compile_c("v", VECTORS)
    with pytest.raises(UsageError, match="4 lanes of 32 bits, so it is not for float64"):
        check("square", "v.so:_ZGVbN4v_squaref", dtype="float64", **FEW)
    with pytest.raises(UsageError, match="has the parameters vv, and square needs v"):
        check("square", "v.so:_ZGVbN4vv_subtractf", **FEW)


def vector_targets():
    """An op, a format, a target, and the CPU feature that it needs."""
    for isa, lanes, feature in (
        ("b", 4, "sse2"),
        ("c", 8, "avx"),
        ("d", 8, "avx2"),
        ("e", 16, "avx512f"),
    ):
        yield "sincos", "float32", f"libmvec.so.1:_ZGV{isa}N{lanes}v_{{op}}f", feature
    yield "pow", "float64", "libmvec.so.1:_ZGVdN4v_{op}", "avx2"
    yield "sincos", "float32", "libsleef.so.3:Sleef_{op}f_u10", "sse2"
    yield "sincos", "float32", "libsleef.so.3:Sleef_{op}f8_u35avx2", "avx2"
    yield "modf", "float32", "libsleefgnuabi.so.3:_ZGVbN4v_{op}f", "sse2"
    yield "ldexp", "float32", "libsleefgnuabi.so.3:_ZGVdN8v_{op}f", "avx2"
    yield "exp", "float32", "libsleefgnuabi.so.3:_ZGVeM16v_{op}f", "avx512f"


@on_x86_linux
@pytest.mark.parametrize(
    ("op", "dtype", "target"),
    [
        case[:3] if case[0] in ("sincos", "exp") else slow(*case[:3])
        for case in vector_targets()
        if cpu_features(case[3])
    ],
)
def test_the_conventions_of_real_libraries(op, dtype, target, needs_library):
    needs_library(target.partition(":")[0])
    inputs = "0.5:2,-100:100" if op == "ldexp" else "0.5:2"
    assert check(op, target, dtype=dtype, range=inputs, ulp=4, **FEW).verdict == "pass"


@on_x86_linux
def test_sleef_is_held_to_its_own_bounds_within_its_own_domains(needs_library):
    needs_library("libsleef.so.3")
    options = {"listed": ("1", "88.25", "89")}
    exact, quick = (check("sinh", f"libsleef.so.3:Sleef_{{op}}f_u{n}", **options) for n in (10, 35))
    assert [each.tolerance.bounds[0].ulp for each in (exact, quick)] == [1, 3.5]
    assert [each.counts.unspecified for each in (exact, quick)] == [1, 2]


@on_x86_linux
def test_musl_has_flags_and_no_errno_that_can_be_read(needs_library):
    musl = needs_library("/lib/x86_64-linux-musl/libc.so")
    result = check("log", f"{musl}:{{op}}f", require="flags errno quiet", **FEW)
    assert [*result.properties] == ["flags", "quiet"]
    assert (result.verdict, result.properties["flags"].comparisons) == ("pass", 3000)
    with pytest.raises(UsageError, match="errno would check nothing"):
        check("log", f"{musl}:{{op}}f", require="errno", **FEW)


@pytest.mark.only_on("linux")
def test_a_library_for_another_architecture_is_named_as_that():
    content = bytearray(Path(compile_c("other", LIBRARY)).read_bytes())
    content[18:20] = (243).to_bytes(2, "little")
    Path("other.so").write_bytes(content)
    with pytest.raises(UsageError, match="it is built for RISC-V, and this Python runs on"):
        check("exp", "other.so:my_{op}f", **FEW)


def test_paths_may_have_commas_and_at_signs():
    write("a,b/k@2.py", "")
    write("numpy@2/k.py", "")
    typed = ["numpy, a,b/k@2.py:f,numpy@2/k.py:{op},", "numpy@a,b,nunpy,k.so:f"]
    found = split_targets(typed)
    assert found == ["numpy", "a,b/k@2.py:f", "numpy@2/k.py:{op}", "numpy@a,b", "nunpy", "k.so:f"]
    assert [TargetName.parse(name).python for name in found[1:3]] == [None, None]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("k.py@env", r"write k\.py:function@env$"),
        ("k.py[avx2]@env", r"write k\.py:function\[avx2\]@env$"),
        ("k.so:{name}f", "braces other than"),
        ("k.cu:{op}", "for C and Python functions"),
    ],
)
def test_a_slip_in_a_targets_name_gets_a_hint_that_works(typed, message):
    with pytest.raises(UsageError, match=message):
        TargetName.parse(typed)


@pytest.fixture
def needs_library():
    def find(name):
        try:
            ctypes.CDLL(name)
        except OSError:
            pytest.skip(f"needs {name}")
        return name

    return find
