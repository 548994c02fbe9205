"""--require flags, errno and quiet: planted violations are pinned, and what C leaves open passes."""

import numpy as np
import pytest

import fpcheck as api
from fpcheck.exceptions import UsageError
from fpcheck.results.compare import as_baseline, compare
from support import bits_of, check, compile_c, run_in_two_shards, run_json, slow, timeless, write

pytestmark = pytest.mark.needs("cc")
on_glibc = pytest.mark.only_on("linux")
EVERYTHING = "flags errno quiet"

# Each function is the system's, but for one fault at the input where `bits == AT`.
PLANTED = """
    #include <errno.h>
    #include <fenv.h>
    #include <math.h>
    #include <stddef.h>
    #define AS(name, call, at, fault) \\
      float name(float x) { float y = call(x); if (x == at) { fault; } return y; }
    #define RAISE feraiseexcept
    #define CLEAR feclearexcept
    AS(right_log, logf, 0, )
    AS(overflows, logf, 3, RAISE(FE_OVERFLOW))
    AS(invalid, logf, 3, RAISE(FE_INVALID))
    AS(divides, logf, 3, RAISE(FE_DIVBYZERO))
    AS(underflows, logf, 3, RAISE(FE_UNDERFLOW | FE_INEXACT))
    AS(no_invalid, logf, -3, CLEAR(FE_INVALID))
    AS(no_pole, logf, 0, CLEAR(FE_DIVBYZERO))
    AS(pole_as_overflow, logf, 0, CLEAR(FE_DIVBYZERO); RAISE(FE_OVERFLOW))
    AS(overflow_as_pole, expf, 100, CLEAR(FE_OVERFLOW); RAISE(FE_DIVBYZERO))
    AS(no_overflow, expf, 100, CLEAR(FE_OVERFLOW))
    AS(overflow_at_infinity, expf, INFINITY, RAISE(FE_OVERFLOW))
    AS(no_underflow, expf, -100, CLEAR(FE_UNDERFLOW))
    AS(no_underflow_to_zero, expf, -200, CLEAR(FE_UNDERFLOW))
    AS(exact_subnormal, exp2f, -140, CLEAR(FE_UNDERFLOW))
    AS(floor_underflows, floorf, 0.5f, RAISE(FE_UNDERFLOW))
    AS(einval, logf, 3, errno = EINVAL)
    AS(einval_for_edom, logf, -3, errno = EINVAL)
    AS(zeroes_errno, logf, 3, errno = 0)
    AS(erange_at_one, logf, 1, errno = ERANGE)
    AS(edom_at_pole, logf, 0, errno = EDOM)
    #define KEEP(name, call, at) \\
      float name(float x) { int e = errno; float y = call(x); if (x == at) errno = e; return y; }
    KEEP(no_edom, logf, -3)
    KEEP(no_erange, expf, 100)
    KEEP(silent_underflow, expf, -200)
    static int is_nan(float x) { union { float f; unsigned u; } v = {x}; return v.u << 1 > 0xffu << 24; }
    float invalid_at_nan(float x) { if (is_nan(x)) RAISE(FE_INVALID); return logf(x); }
    float signalling(float x) { return is_nan(x) ? x : logf(x); }
    float silently_quiet(float x) { return is_nan(x) ? NAN : logf(x); }
    float always_wrong(float x) { float y = logf(x); RAISE(FE_OVERFLOW); errno = EINVAL; return y; }
    double wide_no_overflow(double x) { double y = exp(x); if (x > 1e4) CLEAR(FE_OVERFLOW); return y; }
    float silent_fma(float x, float y, float z) { return z; }
    void over_arrays(const float *x, float *out, size_t n) {
      for (size_t i = 0; i < n; i++) { out[i] = logf(x[i]); if (x[i] == 1.25f) RAISE(FE_INVALID); }
    }
"""
INPUTS = ["-200", "-140", "-100", "-3", "0", "0.5", "1", "3", "100", "inf", "-inf", "nan", "snan"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("exceptions") / "planted", PLANTED, "-frounding-math")


def violations(result):
    return [
        (name, int(found.input[0], 16), found.detail)
        for name, each in result.properties.items()
        for found in each.examples
    ]


@on_glibc
@pytest.mark.parametrize(
    ("op", "function", "name", "at", "detail"),
    [
        ("log", "overflows", "flags", 3, "raises overflow"),
        ("log", "invalid", "flags", 3, "raises invalid"),
        slow("log", "divides", "flags", 3, "raises divide-by-zero"),
        ("log", "no_invalid", "flags", -3, "does not raise invalid"),
        slow("log", "no_pole", "flags", 0, "does not raise divide-by-zero"),
        (
            "log",
            "pole_as_overflow",
            "flags",
            0,
            "raises overflow and does not raise divide-by-zero",
        ),
        (
            "exp",
            "overflow_as_pole",
            "flags",
            100,
            "raises divide-by-zero and does not raise overflow",
        ),
        slow("exp", "overflow_at_infinity", "flags", np.inf, "raises overflow"),
        ("exp", "no_underflow", "flags", -100, "does not raise underflow"),
        ("exp", "no_underflow_to_zero", "flags", -200, "does not raise underflow"),
        ("floor", "floor_underflows", "flags", 0.5, "raises underflow"),
        ("log", "invalid_at_nan", "flags", np.nan, "raises invalid"),
        ("log", "einval", "errno", 3, "sets errno to EINVAL"),
        ("log", "zeroes_errno", "errno", 3, "sets errno to 0"),
        ("log", "erange_at_one", "errno", 1, "sets errno to ERANGE"),
        slow("log", "edom_at_pole", "errno", 0, "sets errno to EDOM"),
        ("log", "no_edom", "errno", -3, "does not set errno to EDOM"),
        ("exp", "no_erange", "errno", 100, "does not set errno to ERANGE"),
    ],
)
def test_a_violation_is_pinned_to_its_input(library, op, function, name, at, detail):
    result = check(op, f"{library}:{function}", listed=INPUTS, require=EVERYTHING)
    assert (result.verdict, result.counts.failed) == ("fail", 0)
    assert violations(result) == [(name, bits_of(at), detail)]


@on_glibc
@pytest.mark.parametrize(
    ("op", "function"),
    [("log", "underflows"), ("exp2", "exact_subnormal"), ("exp", "silent_underflow")],
)
def test_what_c_leaves_open_passes(library, op, function):
    result = check(op, f"{library}:{function}", listed=INPUTS, require=EVERYTHING)
    assert result.verdict == "pass"
    assert [each.comparisons for each in result.properties.values()] == [13, 13, 1]


@on_glibc
def test_a_signalling_nan_is_left_open_unless_quiet_is_required(library):
    def found(function, require):
        result = check("log", f"{library}:{function}", listed=INPUTS, require=require)
        return [(name, detail) for name, _, detail in violations(result)]

    assert found("signalling", "flags") == []
    assert found("signalling", "quiet") == [("quiet", "leaves a NaN signalling")]
    assert found("silently_quiet", "flags quiet") == [("flags", "does not raise invalid")]


@on_glibc
@pytest.mark.parametrize("rounding", ["up", "down", "zero"])
def test_an_overflow_is_due_in_every_mode_even_if_the_result_is_finite(library, rounding):
    options = {"listed": INPUTS, "require": EVERYTHING, "rounding": rounding}
    assert check("exp", "libm", **options).verdict == "pass"
    result = check("exp", f"{library}:no_overflow", **options)
    assert violations(result) == [("flags", bits_of(100), "does not raise overflow")]


@on_glibc
def test_a_batch_that_overflows_throughout_is_still_checked_input_by_input(library):
    options = {"range": "99.9:100.1", "require": "flags errno"}
    assert check("exp", "libm", **options).verdict == "pass"
    for function, name in ("no_overflow", "flags"), ("no_erange", "errno"):
        result = check("exp", f"{library}:{function}", **options)
        assert [found[:2] for found in violations(result)] == [(name, bits_of(100))]
    result = check("log", f"{library}:always_wrong", range="-3:-2.999", require="flags")
    assert result.properties["flags"].violations == result.counts.inputs


@on_glibc
def test_a_product_far_below_the_addend_still_makes_fma_inexact(library):
    tiny = ("1e-45,1e-45,1e-45",)
    assert check("fma", "libm", listed=tiny, require="flags").verdict == "pass"
    result = check("fma", f"{library}:silent_fma", listed=tiny, require="flags")
    assert violations(result) == [("flags", 1, "does not raise underflow")]


@on_glibc
def test_float64_is_held_to_the_same_rules(library):
    options = {"dtype": "float64", "range": "1e3:1e5", "sample": 5000, "search": 0}
    assert check("exp", "libm", require=EVERYTHING, **options).verdict == "pass"
    result = check("exp", f"{library}:wide_no_overflow", require="flags", **options)
    (found,) = result.properties["flags"].ranges
    assert 1e4 < np.uint64(int(found.first, 16)).view(np.float64) < 1.01e4


@on_glibc
@pytest.mark.parametrize(
    "op",
    ["sin", "pow", *map(slow, ("lgamma", "fmod", "nextafter", "fma", "ilogb", "sincos", "frexp"))],
)
def test_glibc_conforms_on_a_sample(op):
    result = check(op, "libm", require="flags errno", sample=20_000, search=0)
    assert result.verdict == "pass", violations(result)
    assert result.properties["flags"].comparisons == result.counts.checked


@on_glibc
@pytest.mark.slow
@pytest.mark.parametrize("op", ["exp", "log", "sin"])
def test_glibc_conforms_on_every_input(op):
    result = api.check(op, "libm", require=EVERYTHING.split(), workers=2)
    assert (result.verdict, result.properties["flags"].comparisons) == ("pass", 1 << 32)


def test_shards_count_every_violation_and_all_does_not_ask_for_these(library):
    options = "--op", "log", "--target", f"{library}:always_wrong", "--range", "1:1.03"
    assert {*run_json(*options, "--require", "all")[0]["properties"]} == {"monotonic", "exact"}
    options += "--require", "all,flags,errno"
    (whole,) = run_json(*options, status=1)
    counts = [whole["properties"][name]["violations"] for name in ("flags", "errno")]
    assert counts == 2 * [whole["counts"]["inputs"]]
    assert run_in_two_shards(*options, status=1) == timeless(whole) | {"identity": 0}


def test_bisection_pins_a_spurious_flag_of_a_function_over_arrays(library):
    # The negative inputs raise the same flag, and deserve it.
    result = check("log", f"{library}:over_arrays[]", listed=(*INPUTS, "1.25"), require="flags")
    assert violations(result) == [("flags", bits_of(1.25), "raises invalid")]


def warns_from(low, high):
    def sqrt(x):
        np.log(np.where((low <= x) & (x <= high), -1.0, 1.0))
        return np.sqrt(x)  # NumPy clears the flags before this.

    return sqrt


def test_bisection_finds_each_input_that_makes_numpy_warn():
    target = warns_from(1.001, 1.00101)
    found = check("sqrt", target, range="1:1.01", require="flags").properties["flags"]
    assert (found.violations, found.has_more) == (bits_of(1.00101) - bits_of(1.001) + 1, False)
    assert check("sqrt", target, range="-1:1", sample=9999, require="flags").verdict == "pass"


def test_excused_violations_do_not_hide_one_from_a_bisection_that_is_cut_short(monkeypatch):
    monkeypatch.setattr("fpcheck.analyses.properties.flags._MOST_PINNED", 4)
    issues = """
        - {op: sqrt, target: "*", range: [1, 1.001], action: expect, faults: [flags], reason: r}
        - {op: sqrt, target: "*", range: [1.002, 2], action: expect, faults: [flags], reason: r}
    """
    result = check("sqrt", warns_from(1, 2), range="1:1.01", require="flags", issues=issues)
    assert (result.verdict, result.properties["flags"].has_more) == ("fail", True)


def test_a_warning_for_a_pair_of_nans_is_spurious():
    def logaddexp(x, y):
        np.log(np.where(np.isnan(x) & np.isnan(y), np.float32(-1), np.float32(1)))
        with np.errstate(invalid="ignore"):
            return np.logaddexp(x, y) + 0

    result = check("logaddexp", logaddexp, listed=("nan,nan", "1,2", "nan,1"), require="flags")
    assert [each.input for each in result.properties["flags"].examples] == [2 * ["0x7fc00000"]]


def test_quiet_suits_any_target_and_spares_the_ops_of_the_sign_bit():
    result = check("relu", lambda x: np.where(x < 0, 0, x), dtype="float16", require="quiet")
    assert result.properties["quiet"].violations == result.properties["quiet"].comparisons == 1022
    with pytest.raises(UsageError, match="would check nothing"):
        check("abs", "numpy", dtype="float16", require="quiet")
    with pytest.raises(UsageError, match="would check nothing"):
        check("exp", "numpy", range="1:1.001", require="quiet")


@on_glibc
def test_another_wrong_flag_or_errno_at_the_same_input_is_a_regression(library):
    for before, after, said in [
        ("overflows", "invalid", "flags: raises invalid on 0 -> 1 inputs"),
        ("no_edom", "einval_for_edom", "errno: sets errno to a wrong value on 0 -> 1 inputs"),
    ]:
        old, new = (
            check("log", f"{library}:{name}", listed=INPUTS, require=EVERYTHING)
            for name in (before, after)
        )
        found = compare(as_baseline(old), new)
        assert (found.status, said in [change.text for change in found.changes]) == (
            "regressed",
            True,
        )


def test_a_property_that_no_target_can_show_is_an_error_and_never_a_pass():
    with pytest.raises(UsageError, match="errno would check nothing on numpy: it takes a scalar C"):
        check("exp", "numpy", listed=("1",), require="errno")
    with pytest.raises(UsageError, match="shuffled layout mixes in other inputs"):
        check("exp", "numpy", listed=("1",), require="flags", layout="shuffled")
    write("x.txt", "1")
    found = run_json(
        "--op", "exp", "--target", "numpy,libm", "--inputs", "x.txt", "--require", "errno"
    )
    assert [[*each["properties"]] for each in found] == [[], ["errno"]]
