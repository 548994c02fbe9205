"""`fpcheck.errors`, `mean_error` and the buckets, against sums that take nothing from the judge."""

import json
import math
import shutil
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import UNSET
from msgspec.structs import replace

import fpcheck
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, FLOAT64
from fpcheck.formats.names import FORMATS
from fpcheck.inputs.buckets import BucketCut, bucket_cuts, ends_of
from fpcheck.kernels.records import BUCKETS
from fpcheck.results import store
from fpcheck.results.compare import as_baseline, compare
from fpcheck.results.model import span_of
from fpcheck.runs.merge import merge_folders
from support import ROOT, check, rounded, slow, stepped, write
from support import fpcheck as command

FLOATS = [fmt for fmt in FORMATS.values() if not (fmt.is_integer or fmt.is_complex)]


def ulps_above(got, exact, precision=24):
    return (got.astype(float) - exact) / 2.0 ** (np.frexp(exact)[1] - precision)


def uneven(function):
    """A target whose errors lean away from zero, and differ from one input to the next."""

    def target(x):
        return stepped(rounded(function)(x), (x.view(np.uint32) * 2654435761 >> 30) - 1)

    return target


def truncated(function):
    def target(x):
        wide = function(x.astype(np.float64)).astype(np.float32)
        return (wide.view(np.uint32) >> 16).astype(np.uint16).view(ml_dtypes.bfloat16)

    return target


# Polynomials of each sign, a wave through zero, and a line. The tolerances choose the shortcuts.
@pytest.mark.parametrize("tolerance", [{"ulp": 4}, {"steps": 0}])
@pytest.mark.parametrize(
    ("op", "ends"),
    [("exp", (1, 1.02)), ("log", (0.5, 0.51)), ("sin", (-3.15, -3.13)), ("abs", (-1.3, -1.29))],
)
def test_every_signed_figure_is_numpys(op, ends, tolerance):
    function = getattr(np, op)
    found = fpcheck.errors(op, uneven(function), range=ends, **tolerance)
    x, exact = found.inputs, function(found.inputs.astype(float))
    assert (np.nextafter(x[:-1], np.float32(np.inf)) == x[1:]).all()
    assert (x[0], x[-1]) == tuple(np.float32(ends))
    assert (found.got == uneven(function)(x)).all()
    np.testing.assert_allclose(found.exact, exact, rtol=1e-12)
    np.testing.assert_allclose(found.ulp, ulps_above(found.got, exact), atol=1e-5)

    outward = ulps_above(found.got, exact) * np.sign(exact)
    result = fpcheck.check(op, uneven(function), range=ends, **tolerance)
    assert result.mean_error == pytest.approx(outward.mean(), abs=1e-5)
    assert result.mean_error > 0.4
    ends = ends_of(BucketCut(span_of((a, b)), shift) for a, b, shift in result.buckets.cuts)
    places = ends.searchsorted(x.view(np.uint32))
    assert len(ends) >= 1000
    for stored, extreme in (result.buckets.lowest, np.fmin), (result.buckets.highest, np.fmax):
        expected = np.full(len(ends), np.nan)
        extreme.at(expected, places, outward)
        np.testing.assert_allclose(stored, expected, rtol=5.1e-4, atol=1e-5)


@pytest.mark.parametrize("op", ["log", "sqrt"])
def test_truncation_shows_as_a_half_whatever_the_sign_and_however_many_results_are_nan(op):
    function = getattr(np, op)
    x = np.arange(1, 0x7F80, dtype=np.uint16).view(ml_dtypes.bfloat16)
    exact = function(x.astype(float))
    outward = ulps_above(truncated(function)(x), exact, 8) * np.sign(exact)
    mean = check(op, truncated(function), dtype="bfloat16").mean_error
    assert mean == pytest.approx(outward.mean(), abs=1e-4)  # The two zeros are left out of `x`.
    assert mean == pytest.approx(-0.5, abs=0.02)
    assert abs(check(op, "numpy", dtype="bfloat16").mean_error) < 0.03


def test_a_constant_run_counts_each_of_its_results():
    def one_step_low(x):
        return stepped(np.ones_like(x), -1)

    result = check("exp", one_step_low, range="1e-30:1.1e-30", steps=1)
    assert result.mean_error == -0.5
    assert {*result.buckets.lowest} == {*result.buckets.highest} == {-0.5}


def test_float64_agrees_with_mpmath():
    def high(x):
        return np.nextafter(np.log(x), np.inf)

    options = {"dtype": "float64", "range": (0.1, 0.9), "sample": 1500}
    found = fpcheck.errors("log", high, **options)
    with mpmath.workprec(200):
        exact = [*map(mpmath.log, found.inputs.tolist())]
        pairs = zip(found.got.tolist(), exact, strict=True)
        expected = np.array([float((got - y) * 2 ** (53 - mpmath.frexp(y)[1])) for got, y in pairs])
    np.testing.assert_allclose(found.ulp, expected, atol=1e-5)
    assert (found.exact == np.array(exact, float)).all()
    # These logarithms are negative, so above them is towards zero.
    for tolerance in {"ulp": 2}, {"steps": 0}:
        result = fpcheck.check("log", high, search=0, **options, **tolerance)
        assert result.mean_error == pytest.approx(-expected.mean(), abs=1e-5)


@pytest.mark.parametrize(
    ("op", "target", "options"),
    [
        ("exp", "numpy", {"sample": 100_000}),
        slow("exp", "numpy", {"dtype": "float64", "sample": 100_000}),
        slow("sin", "libm", {"dtype": "float64", "sample": 20_000, "range": (-4, 4)}),
        slow("expm1", "libm", {"sample": 100_000, "rounding": "up"}),
        slow("divide", "numpy", {"dtype": "float16", "sample": 500_000}),
    ],
)
def test_the_shortcuts_mean_is_that_of_the_arrays_over_a_whole_format(op, target, options):
    found = fpcheck.errors(op, target, **options)
    outward = found.ulp * np.copysign(1, found.exact)
    result = fpcheck.check(op, target, search=0, **options)
    assert len(outward) == result.counts.checked
    assert result.mean_error == pytest.approx(np.nanmean(outward), abs=2e-6)


def test_pairs_have_a_mean_and_arrays():
    def chopped(x, y):
        product = x.astype(np.float32) * y.astype(np.float32)
        return (product.view(np.uint32) >> 13 << 13).view(np.float32).astype(np.float16)

    options = {"dtype": "float16", "range": [(-1.5, -1.25), (3, 3.5)]}
    found = fpcheck.errors("multiply", chopped, **options)
    x, y = found.inputs
    assert (len(x), x.dtype) == (257 * 257, np.float16)
    assert (found.exact == x.astype(float) * y).all()
    assert (found.ulp == ulps_above(chopped(x, y), found.exact, 11)).all()
    mean = fpcheck.check("multiply", chopped, **options).mean_error
    assert mean == pytest.approx(-found.ulp.mean(), abs=1e-6)
    assert mean < -0.45


def test_two_results_have_a_column_each():
    def sincos(x):
        return rounded(np.sin)(x), uneven(np.cos)(x)

    found = fpcheck.errors("sincos", sincos, range=(2, 2.001))
    exact = np.stack([f(found.inputs.astype(float)) for f in (np.sin, np.cos)], axis=1)
    np.testing.assert_allclose(found.ulp, ulps_above(found.got, exact), atol=1e-5)
    mean = fpcheck.check("sincos", sincos, range=(2, 2.001)).mean_error
    assert mean == pytest.approx((found.ulp * np.sign(exact)).mean(), abs=1e-5)


def test_what_has_no_error_is_nan_and_what_is_clamped_is_left_out():
    def odd(x):
        assert not (x == 3).any()
        return np.where(x == 2, np.nan, np.exp(x)).astype(np.float32)

    issues = write("issues.yaml", "- {op: exp, target: '*', range: [3, 3], reason: r}")
    found = fpcheck.errors("exp", odd, inputs=[3, np.nan, 100, 2, 0], known_issues=issues)
    np.testing.assert_array_equal(found.inputs, [0, 2, 100, np.nan])
    np.testing.assert_array_equal(found.ulp, [0, np.nan, np.nan, np.nan])
    np.testing.assert_allclose(found.exact, [1, math.exp(2), np.inf, np.nan], rtol=1e-12)


@pytest.mark.slow
def test_errors_samples_a_whole_format_and_takes_a_file():
    write("k.py", "import numpy as np\ndef f(x): return np.abs(x) * np.float32(1 + 2**-22)")
    found = fpcheck.errors("abs", "k.py:f")
    assert len(found.ulp) == 1 << 20
    assert np.nanmax(found.ulp) == 4


def test_errors_says_what_it_cannot_do():
    def raises(x):
        raise ValueError("no good")

    with pytest.raises(fpcheck.HarnessError, match="no good"):
        fpcheck.errors("abs", raises, range=(1, 1.001))
    with pytest.raises(fpcheck.UsageError, match="real floats, not bool"):
        fpcheck.errors("isnan", dtype="float16")
    with pytest.raises(fpcheck.UsageError, match="takes no `require`"):
        fpcheck.errors("abs", require="symmetric")


def test_the_mean_is_null_where_it_would_be_wrong_or_mean_nothing():
    def off_by(factor):
        return check("abs", lambda x: x * np.float32(factor), range="1:1.001").mean_error

    assert off_by(2) == pytest.approx(1.0005 * 2**23, rel=1e-6)
    assert off_by(2**10) is None
    assert check("log", "numpy", range="-2:-1.999").mean_error is None
    assert check("isnan", "numpy", dtype="float16").mean_error is None
    assert check("cast", "numpy", dtype="float16", to="int32", range="-9:9").mean_error is None


def test_a_sum_that_would_wrap_is_null():
    """Each of these errors fits the sum, but a bucket's 8,192 of them do not."""
    assert check("abs", lambda x: x * np.float32(130), range="1:2").mean_error is None
    assert check("abs", lambda x: x * np.float32(33), range="1:2").mean_error > 3e8


@pytest.mark.slow
def test_shards_give_the_whole_mean_unless_one_has_no_buckets():
    options = "run", "--op", "exp", "--target", "numpy", "--range", "1:1.05", "--shards", 2
    for shard in 0, 1:
        command(*options, "--shard", shard, "--out", "s")
    ((merged,), _), whole = merge_folders([Path("s")]), check("exp", "numpy", range="1:1.05")
    assert (merged.mean_error, merged.buckets) == (whole.mean_error, whole.buckets)
    assert merged.mean_error

    older = store.load_all(Path("s"))[0]
    older.shard.summary = {k: v for k, v in older.shard.summary.items() if "buckets" not in k}
    store.save(store.sealed(older), Path("s"))
    (mixed,), _ = merge_folders([Path("s")])
    assert (mixed.mean_error, mixed.buckets, mixed.counts) == (UNSET, None, whole.counts)


def test_a_baseline_keeps_no_buckets_and_an_earlier_releases_result_has_none():
    result = check("exp", "numpy", sample=50_000, search=0)
    assert len(store.encode([as_baseline(result)])) < len(store.encode([result])) / 4
    assert compare(as_baseline(result), result).status == "same"
    for old in store.load_all(shutil.copytree(ROOT / "tests/fixtures/format-1/whole", Path("old"))):
        assert "mean_error" not in json.loads(store.encode([old]))["results"][0]


@given(st.sampled_from(FLOATS), st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_any_range_has_a_thousand_buckets_that_fit_the_summary(fmt, a, b):
    if axis := spans.by_value(fmt, *sorted(Fraction(x) if math.isfinite(x) else x for x in (a, b))):
        cuts = bucket_cuts(fmt, axis)
        assert spans.union(cut.span for cut in cuts) == spans.union(axis)
        assert min(1000, spans.size(axis)) <= len(ends := ends_of(cuts)) <= BUCKETS
        assert (ends[1:] > ends[:-1]).all()


@pytest.mark.parametrize("fmt", [FLOAT32, FLOAT64, FORMATS["float16"], FORMATS["bfloat16"]])
def test_the_common_binades_have_64_buckets(fmt):
    ends = fmt.decode(ends_of(bucket_cuts(fmt, spans.everything(fmt))).astype(fmt.unsigned))
    for low in 2.0 ** np.arange(-10, 10):
        for sign in 1, -1:
            assert np.count_nonzero((low <= sign * ends) & (sign * ends < 2 * low)) >= 64


@pytest.mark.parametrize("rounding", ["down", slow("nearest")])
@pytest.mark.usefixtures("any_target_rounds")
def test_correctly_rounded_is_earned(rounding):
    def square(x):
        exact = x.astype(float) ** 2
        nearest = exact.astype(np.float32)
        return stepped(nearest, -1 * ((nearest > exact) & (rounding == "down")))

    options = {"range": "1:1.01", "rounding": rounding, "ulp": 9}
    right = check("square", square, **options)
    assert right.correctly_rounded
    wrong = check("square", lambda x: stepped(square(x), x == np.float32(1.005)), **options)
    assert (wrong.verdict, wrong.correctly_rounded) == ("pass", False)
    for counted in {"misrounded_in_search": 1}, {"skipped": 1}:
        assert not replace(right, counts=replace(right.counts, **counted)).correctly_rounded
