"""Ops of three arguments, of two results and with integers, held against MPFR and exact rationals."""

import itertools
import json
import math
import subprocess
from fractions import Fraction
from pathlib import Path

import gmpy2 as g
import mpmath
import numpy as np
import pytest

import fpcheck
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.cli.summary import left_out_text
from fpcheck.exceptions import UsageError
from fpcheck.formats import columns, spans
from fpcheck.formats.names import find_format
from fpcheck.formats.spans import Span
from fpcheck.inputs.partition import BoxIndex, cut
from fpcheck.runs.selection import Selection
from fpcheck.spec.catalogue import find_op
from oracle import BY_NAME
from support import (
    check,
    faults,
    rounded,
    run_in_two_shards,
    run_json,
    slow,
    stepped,
    timeless,
    write,
)
from support import fpcheck as command


def by_mpfr(op, dtype, rounding="nearest"):
    """A correctly rounded target."""
    fmt = BY_NAME[dtype]

    def one(*x):
        if op == "lerp":
            a, b, t = map(Fraction, x)
            return fmt.round(a + t * (b - a), rounding)
        if op == "ldexp" and math.isfinite(x[0]) and x[0]:
            return fmt.round(
                Fraction(x[0]) * Fraction(2) ** max(min(int(x[1]), 3000), -3000), rounding
            )
        with fmt.context(rounding):
            return float(g.fma(*map(g.mpfr, x))) if op == "fma" else x[0]

    def target(*x):
        rows = zip(*(a.astype(np.float64).tolist() for a in x), strict=True)
        return np.array([one(*row) for row in rows]).astype(fmt.dtype)

    return target


CASES = [
    *itertools.product(("fma", "lerp", "ldexp"), BY_NAME, ["nearest"]),
    *itertools.product(("fma", "ldexp"), ("float32", "float64"), ("up", "down", "zero")),
]
QUICK = [("fma", "float32", "nearest"), ("fma", "float64", "down"), ("ldexp", "float32", "nearest")]


@pytest.mark.parametrize(
    ("op", "dtype", "rounding"), [c if c in QUICK else slow(*c) for c in CASES]
)
@pytest.mark.usefixtures("any_target_rounds")
def test_mpfr_is_right_and_one_step_off_is_not(op, dtype, rounding):
    options = {"dtype": dtype, "rounding": rounding, "sample": 24_000, "steps": 0}
    right, planted = by_mpfr(op, dtype, rounding), set()
    result = check(op, right, **options)
    assert (result.verdict, result.counts.misrounded) == ("pass", 0)

    def wrong(*x):
        y = right(*x)
        bits, key = y.view(f"u{y.itemsize}"), x[0].view(f"u{y.itemsize}")
        chosen = (key % 7 == 3) & (abs(y) > 1e-3) & (abs(y) < 1e4)
        planted.update(zip(*(a[chosen].view(f"u{a.itemsize}").tolist() for a in x), strict=True))
        bits[chosen] ^= 1
        return y

    assert check(op, wrong, **options).counts.failed == len(planted)
    assert len(planted) > 100


def test_an_fma_that_rounds_twice_fails():
    result = check("fma", lambda x, y, z: (x.astype(float) * y + z).astype("f4"), sample=200_000)
    assert faults(result)["accuracy"] > 10
    assert result.max_ulp == 0.5
    assert check("fma", "libm", sample=200_000, rounding="down").verdict == "pass"
    assert check("fma", lambda x, y, z: x * y + z, sample=20_000).max_ulp > 1e6


@pytest.mark.parametrize("dtype", ["float32", slow("float64"), slow("float8_e4m3")])
def test_clamp_keeps_nans(dtype):
    options = {"dtype": dtype, "sample": 30_000}
    assert check("clamp", lambda x, y, z: np.minimum(np.maximum(x, y), z), **options).conforms
    assert "nan" in faults(check("clamp", lambda x, y, z: np.fmin(np.fmax(x, y), z), **options))


def test_flushing_the_third_argument_is_a_flush():
    def target(x, y, z):
        return by_mpfr("fma", "float32")(x, y, np.where(abs(z) < 2.0**-126, np.copysign(0, z), z))

    inputs = {"sample": 4000, "range": "1e-19:1e-18,1e-19:1e-18,-2e-38:2e-38"}
    assert faults(check("fma", target, **inputs)).keys() == {"flush"}
    assert check("fma", target, allow_flush=True, **inputs).verdict == "pass"


def test_known_issues_have_a_range_for_each_of_three_arguments():
    def target(x, y, z):
        assert not ((z >= 8) & (z <= 9)).any()
        return np.clip(x, y, z) + np.float32((y >= 2) & (y <= 3) & (z >= 4) & (z <= 5))

    entries = """
        - {op: clamp, target: '*', reason: r, range: ['*', '*', [8, 9]]}
        - {op: clamp, target: '*', reason: r, action: expect, max_ulp: 1e9, range: ['*', [2, 3], [4, %s]]}
    """
    options = {"range": "1:10", "sample": 40_000}
    result = check("clamp", target, issues=entries % 5, **options)
    assert result.verdict == "known"
    assert result.counts.clamped * result.counts.excused > 0
    (failing,) = [
        r
        for r in check("clamp", target, issues=entries % 4.5, **options).failing_ranges
        if not r.excused
    ][:1]
    assert 0x40900000 < failing.box[2].first <= failing.box[2].last <= 0x40A00000
    with pytest.raises(UsageError, match=r"\[\[low, high\], \[low, high\], \[low, high\]\]"):
        check("clamp", target, issues="- {op: clamp, target: '*', reason: r, range: [1, 2]}")


def test_boxes_of_four_columns_cover_each_input_once_with_its_value():
    draw, whole = np.random.default_rng(0), 4 * ((Span(0, 5),),)
    sets = [
        (tuple((Span(*sorted(draw.integers(6, size=2).tolist())),) for _ in whole), 1 << k)
        for k in range(6)
    ]
    boxes, values = zip(*cut(whole, sets), strict=True)
    x = [*np.indices(4 * [6], np.uint8).reshape(4, -1)]
    expected = sum(
        weight * spans.in_boxes(x, [[span for (span,) in axes]]) for axes, weight in sets
    )
    assert (
        np.array(values)[BoxIndex.of(np.array(boxes, np.uint64).T[0]).find(x)] == expected
    ).all()
    assert sum(math.prod(span.size for span in box) for box in boxes) == 6**4


@pytest.mark.parametrize(
    ("op", "dtype", "ranges"),
    [
        ("fma", "float32", None),
        ("fma", "float16", None),
        ("fma", "float32", "1:1,2:2.000001,-1:1"),
        ("fma", "float32", "1:1.00001,2:2.00001,3:3.00001"),
        ("ldexp", "bfloat16", None),
        ("multiply", "complex128", "-1:1"),
    ],
)
def test_a_sample_rises_stays_in_range_and_has_no_input_twice(op, dtype, ranges):
    fmt = find_format(dtype)
    found = find_op(op).between(fmt, fmt)
    source = Selection(sample=60_000, range=ranges).inputs(found, found.signature(fmt, fmt))
    x = source.all_columns()
    assert 30_000 < source.size == len(x[0]) == len(columns.sorted_distinct(x)[0])
    assert all(spans.among(bits, axis).all() for bits, axis in zip(x, source.axes, strict=True))
    for index in range(source.batch_count):
        batch = source.batch(index).columns()
        assert (columns.rising_order(batch) == np.arange(source.count([index]))).all()


def sincos(x):
    return rounded(np.sin)(x), rounded(np.cos)(x)


@pytest.mark.parametrize("column", [0, 1])
@pytest.mark.parametrize("layout", ["contiguous", "shuffled"])
def test_a_fault_in_either_result_is_named(column, layout):
    def target(x):
        both = [*sincos(x)]
        both[column] = stepped(both[column], 40 * (x == 1.5))
        return both

    result = check("sincos", target, range="1.49:1.51", layout=layout)
    assert faults(result) == {"accuracy": 1}
    assert result.counts.checked == result.counts.inputs
    assert (result.worst[0].input, result.worst[0].column) == (["0x3fc00000"], column)
    assert check("sincos", sincos, range="1.49:1.51", layout=layout).verdict == "pass"


def test_two_results_must_come_as_two_arrays_that_are_written():
    with pytest.raises(UsageError, match="a tuple of two arrays"):
        check("sincos", np.sin, range="1:1.001")
    assert faults(
        check("sincos", lambda x: (sincos(x)[0], np.empty_like(x)), range="1:1.001")
    ).keys() == {"crash"}


@pytest.mark.parametrize("dtype", ["float16", "float32", slow("float64")])
def test_frexp_modf_and_ilogb(dtype):
    options = {"dtype": dtype, "sample": 70_000}
    for op in "frexp", "modf":
        assert check(op, "numpy", **options).verdict == "pass"
    # No tolerance excuses an exponent, and one is open at an infinity.
    off_by_one = check(
        "frexp", lambda x: (np.frexp(x)[0], np.frexp(x)[1] + np.int32(x == 1)), ulp=9, **options
    )
    assert [(f.got, f.expected, f.column) for f in off_by_one.failures] == [
        ("0x00000002", "0x00000001", 1)
    ]
    assert check(
        "frexp", lambda x: (np.frexp(x)[0], np.frexp(x)[1] + np.int32(np.isinf(x))), **options
    ).conforms
    assert faults(check("modf", lambda x: (x - np.trunc(x), np.trunc(x)), **options)).keys() == {
        "nan",
        "zero_sign",
    }

    def ilogb(at_zero):
        return lambda x: np.select(
            [x == 0, ~np.isfinite(x)], [at_zero, 2**31 - 1], np.frexp(x)[1] - 1
        ).astype("i4")

    for at_zero, failed in (-(2**31), 0), (1 - 2**31, 0), (0, 2):
        assert check("ilogb", ilogb(at_zero), **options).counts.failed == failed


@pytest.mark.parametrize("op", ["sincos", "frexp", "modf", "ilogb", "ldexp", "fma"])
@pytest.mark.parametrize("dtype", ["float32", slow("float64")])
def test_libm_is_called_by_its_own_prototypes(op, dtype):
    assert check(op, "libm", dtype=dtype, sample=20_000).verdict == "pass"


@pytest.mark.needs("cc")
def test_c_functions_of_every_prototype_are_called_and_can_fail():
    source = """
        #include <math.h>
        #include <stddef.h>
        float forgets(float x, int *e) { int kept; float m = frexpf(x, &kept); if (x != 1.5f) *e = kept; return m; }
        void both(const float *x, float *s, float *c, size_t n) { for (size_t i = 0; i < n; i++) s[i] = sinf(x[i]), c[i] = cosf(x[i]); }
        void scale(const float *x, const int *k, float *y, size_t n) { for (size_t i = 0; i < n; i++) y[i] = ldexpf(x[i], k[i]); }
        long to_long(float x) { return x; }
    """
    subprocess.run(
        ["cc", "-shared", "-fPIC", write("k.c", source), "-o", "k.so", "-lm"], check=True
    )
    inputs = {"range": "1.49:1.51"}
    assert [f.input for f in check("frexp", "./k.so:forgets", **inputs).failures] == [
        ["0x3fc00000"]
    ]
    assert check("sincos", "./k.so:both[]", **inputs).verdict == "pass"
    assert check("ldexp(y=-130)", "./k.so:scale[]", **inputs).verdict == "pass"
    assert check("cast", "./k.so:to_long", to="int64", **inputs).verdict == "pass"


def saturating(to):
    ends = np.iinfo(to)
    return lambda x: np.array(
        [0 if v != v else int(max(min(v, ends.max), ends.min)) for v in x.tolist()], to
    )


@pytest.mark.parametrize(
    ("dtype", "to"), [("float16", "int8"), ("float32", "uint32"), ("float64", "int64")]
)
def test_a_cast_to_integers_is_exact_where_it_fits_and_reported_where_not(dtype, to):
    options = {"dtype": dtype, "to": to, "sample": 70_000}
    result = check("cast", saturating(to), **options)
    assert result.verdict == "pass"
    assert {case: [*found] for case, found in result.open_cases.items()} == {
        "cast_overflow": ["saturated"],
        "cast_nan": ["zero" if to[0] == "i" else "minimum"],
    }
    assert check("cast", lambda x: saturating(to)(np.rint(x)), **options).max_ulp == 1
    profile = str(write("p.yaml", "{source: s, cast_overflow: saturated}"))
    assert check("cast", saturating(to), profile=profile, **options).verdict == "pass"

    def wrapping(x):
        return np.array(
            [int(v) % 2**64 if math.isfinite(v) else 1 for v in x.tolist()], "u8"
        ).astype(to)

    wrapped = check("cast", wrapping, profile=profile, **options)
    assert wrapped.verdict == "fail"
    assert (
        wrapped.open_cases["cast_overflow"]["wrapped"]
        > wrapped.open_cases["cast_overflow"]["other"]
        == 2
    )


def test_an_int64_result_that_is_off_by_one_fails():
    result = check(
        "cast",
        lambda x: x.astype("i8") + (x == 2.0**62),
        dtype="float64",
        to="int64",
        listed=("0x1p62", "3"),
    )
    assert (result.counts.failed, result.max_ulp) == (1, 1)


@pytest.mark.parametrize(("op", "to"), [("cast", "int32"), ("ilogb", None)])
def test_constant_batches_count_as_their_inputs_would(op, to, monkeypatch):
    def target(x):
        right = np.frexp(x)[1] - 1 if op == "ilogb" else x.astype("i4")
        return np.where(
            abs(x) == np.float32(0.7501), 5, np.where(np.isfinite(x), right, 2**31 - 1)
        ).astype("i4")

    within = [
        Span(c - 2**17, c + 2**17 - 1)
        for c in (0x3F400000, 0x3F800000, 0x4F000000, 0x7F800000, 0xCF000000)
    ]
    found = []
    for takes_shortcuts in True, False:
        monkeypatch.setattr(Judge, "takes_shortcuts", takes_shortcuts)
        result = check(op, target, to=to, within=(tuple(within),))
        found.append((result.counts, result.open_cases, result.regions))
    assert found[0] == found[1]
    assert found[0][0].failed == 1


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_a_cast_from_integers_that_rounds_twice_fails(dtype):
    options = {"dtype": dtype, "to": "float32", "sample": 5000}

    def right(n):
        return np.array([BY_NAME["float32"].round(Fraction(v)) for v in n.tolist()], "f4")

    assert check("cast", right, **options).verdict == "pass"
    assert faults(check("cast", lambda n: n.astype("f8").astype("f4"), **options)).keys() == {
        "accuracy"
    }


def test_a_user_declares_each_kind_in_a_line():
    mix = fpcheck.Op("mean3", lambda x, y, z: (x + y + z) / 3, arguments=3)
    both = fpcheck.two_results("sinhcosh", mpmath.sinh, mpmath.cosh)
    whole = fpcheck.Op("lfloor", mpmath.floor, integers=["result"])
    scaled = fpcheck.Op("times", lambda x, n: x * n, arguments=2, integers=["y"])
    for op, inputs, right, wrong in [
        (mix, [(1, 2, 4)], lambda x, y, z: (x + y + z) / 3, lambda x, y, z: (x + y + y) / 3),
        (both, [1, 2], lambda x: (np.sinh(x), np.cosh(x)), lambda x: (np.sinh(x), np.sinh(x))),
        (whole, [-1.5], lambda x: np.floor(x).astype("i4"), lambda x: x.astype("i4")),
        (
            scaled,
            [(1.5, -3)],
            lambda x, n: x * n.astype("f4"),
            lambda x, n: x * abs(n).astype("f4"),
        ),
    ]:
        assert fpcheck.check(op, right, inputs=inputs).verdict == "pass"
        assert fpcheck.check(op, wrong, inputs=inputs).verdict == "fail"


@pytest.mark.parametrize("op", ["frexp", slow("ldexp"), slow("clamp")])
def test_the_commands_take_each_shape(op):
    code = """
        import numpy as np
        def frexp(x): return np.frexp(x)[0], np.frexp(x)[1] + np.int32((x > 2) & (x < 4))
        def ldexp(x, n): return np.ldexp(x, n + np.int32((x > 2) & (x < 4) & (n == 1)))
        def clamp(x, y, z): return np.clip(x, y, np.where((x > 2) & (x < 4) & (z == 1), z + 1, z))
    """
    write("k.py", code)
    options = "--op", op, "--sample", "200000", "--target"
    point = {"frexp": ["3"], "ldexp": ["3", "1"], "clamp": ["3", "0", "1"]}[op]
    assert (
        "accuracy fault" in command("explain", "--op", op, "--target", f"k.py:{op}", *point).stdout
    )
    (whole,) = run_json(*options, f"k.py:{op}", status=1)
    assert "Failing ranges" in Path(f"reports/latest/op-{op}.html").read_text()
    write("issues.yaml", command("issues", "suggest", "reports/latest", "--sample", "2e6").stdout)
    assert (
        run_json(*options, f"k.py:{op}", "--known-issues", "issues.yaml", "--out", "known")[0][
            "verdict"
        ]
        == "known"
    )
    merged = run_in_two_shards(*options, f"k.py:{op}", status=1)
    assert merged == timeless(whole) | {"identity": 0}
    (diff,) = json.loads(
        command("diff", *options, f"numpy,k.py:{op}", "--json", "--out", "d", status=1).stdout
    )["results"]
    assert diff["counts"]["different"] == diff["nearer"]["first"] == whole["counts"]["failed"]
    command("accept", "known", "--out", "base")
    write("k.py", code.replace("x < 4", "x < 9"))
    (worse,) = run_json(
        *options, f"k.py:{op}", "--known-issues", "issues.yaml", "--baseline", "base", status=1
    )
    assert worse["baseline"]["status"] == "regressed"


def test_the_ops_that_a_target_lacks_are_listed_together():
    reasons = [f"numpy has no {op} for float32" for op in ("fma", "lerp")]
    reasons += ["libm has no lerp for float32", "numpy has no bound for exp in float16"]
    assert left_out_text(reasons) == (
        "Left out: numpy has no fma, lerp for float32; libm has no lerp for float32; "
        "numpy has no bound for exp in float16."
    )


def test_scipys_polygamma_is_not_run_since_it_would_never_end():
    refusal = command("run", "--op", "polygamma", "--dtype", "float64", status=2).stderr
    assert "numpy has no polygamma" in refusal


def test_an_op_that_one_library_lacks_is_left_out_for_it():
    done = command("run", "--op", "sqrt,fma", "--target", "libm,numpy", "--sample", "99", "--json")
    found = json.loads(done.stdout)
    assert [(r["op"], r["target"]) for r in found["results"]] == [
        ("sqrt", "libm"),
        ("fma", "libm"),
        ("sqrt", "numpy"),
    ]
    assert found["left_out"] == ["numpy has no fma for float32"]
    assert (
        "has no lerp"
        in command("run", "--op", "sqrt,lerp", "--target", "libm,numpy", status=2).stderr
    )
