"""Two-argument ops: each against MPFR, and pairs through the whole engine."""

import json
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fpcheck as api
import oracle
from fpcheck import Op
from fpcheck.exceptions import AuditError, UsageError
from fpcheck.formats import spans
from fpcheck.formats.names import FORMATS
from fpcheck.formats.signature import Signature
from fpcheck.runs.selection import Selection
from fpcheck.spec.catalogue import all_ops, find_op
from pair_oracle import COMPARISONS, right_result
from support import check, faults, fpcheck, pair_lookup, run_json, slow, timeless, write

OPS = [
    op.name
    for op in all_ops()
    if op.arguments == 2 and op.kind != "integer division" and not op.integers
]
HALF = FORMATS["float16"]


def all_pairs(op, dtype, **selection):
    fmt = FORMATS[dtype]
    source = Selection(**selection).inputs(find_op(op), Signature.of(fmt, fmt, 2))
    x, y = source.all_columns()
    assert len(x) == source.size
    return x, y


def assert_agrees_with_mpfr(op, dtype, rounding="nearest", **selection):
    fmt, theirs = FORMATS[dtype], oracle.BY_NAME[dtype]
    x, y = all_pairs(op, dtype, **selection)
    values = zip(fmt.decode(x).tolist(), fmt.decode(y).tolist(), strict=True)
    kind = bool if op in COMPARISONS else fmt.dtype
    right = np.array([right_result(op, *pair, theirs, rounding) for pair in values], kind)
    pairs = list(zip(x.tolist(), y.tolist(), strict=True))
    options = {"dtype": dtype, "rounding": rounding, "steps": 0, **selection}

    result = check(op, pair_lookup(dict(zip(pairs, right, strict=True)), kind), **options)
    assert (result.failures, result.counts.misrounded) == ([], 0)
    is_open = np.zeros(len(pairs), bool)
    for values in fmt.decode(x), fmt.decode(y):
        is_open |= np.isinf(values) & (op == "floor_divide")
        is_open |= np.isnan(values) & (op in ("fmin", "fmax"))  # The signalling ones are.
    assert result.counts.checked > 0.98 * np.count_nonzero(~is_open)
    assert result.max_ulp <= (0.5 if rounding == "nearest" else 1)

    numbers = np.isfinite(right.astype(float)) & ~np.isnan(fmt.decode(x)) & ~np.isnan(fmt.decode(y))
    spoilt = (np.arange(len(pairs)) % 7 == 0) & numbers & ~is_open
    right.view(f"u{right.itemsize}")[spoilt] ^= 1
    result = check(op, pair_lookup(dict(zip(pairs, right, strict=True)), kind), **options)
    assert result.counts.failed == result.counts.misrounded == spoilt.sum()


# Each formula takes seconds to compile.
@pytest.mark.parametrize(
    "op",
    [op if op in ("add", "divide", "pow", "fmod", "less") else slow(op) for op in OPS],
)
def test_exactly_the_misrounded_pairs_are_found(op, any_target_rounds):
    assert_agrees_with_mpfr(op, "float32", sample=5000)
    assert_agrees_with_mpfr(
        op, "float64", sample=2000, bits="*,0x3fe0000000000000:0x4030000000000000"
    )
    # Whole rows, as a full sweep has them.
    assert_agrees_with_mpfr(op, "bfloat16", bits="0xbfbf:0xbfc0,0x3000:0x4400")
    assert_agrees_with_mpfr(op, "float16", "down", sample=3000)


@pytest.mark.slow
@pytest.mark.parametrize("rounding", oracle.MODES)
@pytest.mark.parametrize("dtype", oracle.BY_NAME)
@pytest.mark.parametrize("op", OPS)
def test_many_more_pairs(op, dtype, rounding, any_target_rounds):
    assert_agrees_with_mpfr(
        op, dtype, rounding, sample=5000 if dtype == "float64" else 40_000, seed=1
    )


def test_the_largest_error_of_a_pair_is_mpfrs():
    options = {"dtype": "float16", "range": "3:3.01,0.1:9", "ulp": 9.0}
    result = check("divide", lambda x, y: x * (np.float16(1) / y), **options)
    x, y = (HALF.decode(bits) for bits in all_pairs("divide", "float16", range=options["range"]))
    got = x.astype(np.float16) * (np.float16(1) / y.astype(np.float16))
    errors = np.abs(got - x / y) / 2 ** (np.floor(np.log2(x / y)) - 10)
    assert result.max_ulp == pytest.approx(errors.max(), abs=1e-6)
    assert result.counts.misrounded == np.count_nonzero(got != (x / y).astype(np.float16)) > 0
    assert result.worst[0].input == [HALF.hex(HALF.round(v[errors.argmax()])) for v in (x, y)]


def test_every_pair_of_a_float8_and_one_wrong_among_them():
    def target(x, y):
        return np.where((x == 3) & (y == -0.5), x, x * y)

    result = check("multiply", target, dtype="float8_e4m3fn")
    assert (result.exhaustive, result.counts.checked, result.counts.failed) == (True, 65536, 1)
    assert result.failures[0].input == ["0x44", "0xb0"]
    (found,) = result.failing_ranges
    assert (found.first, found.last, found.second) == ("0x44", "0x44", ("0xb0", "0xb0"))
    assert sum(result.regions.checked) == 65536 == 64 * len(result.regions.checked)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_one_wrong_pair_among_all(dtype):
    write(
        "k.py",
        "import numpy as np\ndef f(x, y):\n    z = x + y\n    z[(x == 3) & (y == -0.5)] = 7\n    return z",
    )
    (result,) = run_json("--op", "add", "--dtype", dtype, "--target", "k.py:f", status=1)
    assert (result["counts"]["checked"], result["counts"]["failed"]) == (2**32, 1)


def test_an_fmod_that_overflows_at_extreme_ratios_is_found():
    def naive(x, y):
        return np.where(np.isinf(x / y) & (y != 0), np.float32(np.nan), np.fmod(x, y))

    result = check("fmod", naive, sample=20_000)
    assert set(faults(result)) == {"nan", "flush"}  # NaN is what a flushed divisor gives.
    assert result.counts.failed > 500


@given(
    st.sampled_from(["float16", "float32", "float64", "int32", "uint64"]),
    st.integers(0, 9),
    st.data(),
)
@settings(max_examples=40)
def test_a_sample_of_pairs_has_the_size_asked_for_and_no_repeats(dtype, seed, data):
    fmt = FORMATS[dtype]
    ends = st.lists(st.integers(0, 2**fmt.width - 1), min_size=2, max_size=2).map(sorted)
    axes = tuple((spans.Span(*data.draw(ends)),) for _ in range(2))
    x, y = all_pairs(
        "floor_divide" if fmt.is_integer else "add", dtype, within=axes, sample=7000, seed=seed
    )
    total = axes[0][0].size * axes[1][0].size
    assert (
        len({*zip(x.tolist(), y.tolist(), strict=True)})
        == len(x)
        == (7000 if total > 28000 else total)
    )
    assert [(a.min(), a.max()) for a in (x, y)] == [axis[0] for axis in axes]


def test_a_sample_has_edges_extreme_ratios_and_near_equal_values():
    x, y = (bits.view(np.float32) for bits in all_pairs("add", "float32", sample=300_000))
    edges = np.array([0, -0.0, 1e-45, 2.0**-126, 1, -1, 3.4028235e38, np.inf, -np.inf], np.float32)
    found = {*zip(x.view(np.uint32).tolist(), y.view(np.uint32).tolist(), strict=True)}
    assert {
        (a, b) for a in edges.view(np.uint32).tolist() for b in edges.view(np.uint32).tolist()
    } <= found
    with np.errstate(all="ignore"):
        ratios = np.abs(x.astype(float) / y)
    for wanted in (
        ratios > 2.0**200,
        ratios < 2.0**-200,
        np.abs(ratios - 1) < 1e-5,
        (ratios > 2) & (ratios < 1e6),
    ):
        assert wanted.sum() > 2000


@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
def test_flushing_either_argument_is_a_flush(dtype):
    def flushed(x):
        return np.where(np.abs(x) < FORMATS[dtype].smallest_normal, x * 0, x).astype(x.dtype)

    def target(x, y):
        return flushed(flushed(x) * flushed(y))

    strict = check("multiply", target, dtype=dtype, sample=4000)
    allowed = check("multiply", target, dtype=dtype, sample=4000, allow_flush=True)
    assert faults(strict) == {"flush": allowed.counts.flushed}
    assert allowed.verdict == "pass"


def test_a_signalling_nan_is_unspecified_only_where_a_nan_is_absorbed():
    inputs = ("inf,0x7f800001", "inf,nan", "1,0x7f800001")
    result = check("hypot", lambda x, y: x + y, listed=inputs)
    assert (result.counts.unspecified, result.counts.checked, faults(result)) == (1, 2, {"nan": 1})


def test_known_issues_take_a_range_for_each_argument():
    def target(x, y):
        assert not ((x >= 2) & (y <= 1.25)).any()
        return np.where((x == 1.5) & (y >= 3), x, x + y)

    issues = """
        - {op: add, dtype: half, target: "*", range: [[2, inf], [0, 1.25]], reason: r}
        - {op: add, dtype: half, target: "*", range: [[1.5, 1.5], "*"], action: expect, faults: accuracy, reason: r}
    """
    result = check("add", target, dtype="float16", range="1:4", issues=issues)
    assert (result.verdict, result.counts.clamped, result.counts.excused) == (
        "known",
        1025 * 257,
        513,
    )
    with pytest.raises(UsageError, match="entry 1: add takes a range for each"):
        check("add", target, issues="[{op: add, target: numpy, range: [1, 2], reason: r}]")


@pytest.mark.slow
def test_suggested_boxes_excuse_the_failures_and_expire():
    source = "import numpy as np\ndef f(x, y):\n    return np.where((x > 2) & (y < -3) & (x < {}), x, x + y)"
    write("k.py", source.format(20))
    options = "--op", "add", "--dtype", "float8_e4m3", "--target", "k.py:f"
    run_json(*options, status=1)
    write("known_issues.yaml", fpcheck("issues", "suggest").stdout)
    assert run_json(*options)[0]["verdict"] == "known"
    assert "too wide" not in fpcheck("issues", "check").stdout
    write("k.py", source.format(4))
    assert " by " in fpcheck("issues", "check", status=1).stdout


@pytest.mark.slow
def test_shards_of_pairs_merge_and_compare():
    options = "--op", "pow", "--sample", 300_000, "--ulp", 0.5, "--target", "libm"
    (whole,) = run_json(*options, "--out", "whole", "--shards", 5, status=1)
    for shard in 0, 1:
        run_json(*options, "--shards", 2, "--shard", shard, "--out", "parts", status=(0, 1))
    (merged,) = json.loads(fpcheck("merge", "parts", "--json", status=1).stdout)["results"]
    assert timeless(merged) == timeless(whole)
    assert next(Path("whole").glob("*.json")).stat().st_size < 100_000


def test_a_changed_pair_is_located():
    def off_at(wrong):
        return lambda x, y: np.where((x == 3) & (y == wrong), np.nextafter(x + y, x * 9), x + y)

    for folder, wrong in ("old", 5), ("new", 6):
        api.check(
            "add", off_at(wrong), dtype="float16", range=(1, 8), steps=1, name="k", out=folder
        )
    changes = fpcheck("compare", "old", "new", status=1).stdout
    assert "outputs changed within x = 3.0 (0x4200) to 3.2" in changes
    assert "y = 5.0 (0x4500) to 5.4" in changes


def test_a_crashing_pair_is_narrowed_down():
    def target(x, y):
        if ((x == 1.5) & (y == 3)).any():
            raise RuntimeError("no")
        return x - y

    for dtype, inputs in (
        ("float16", {"range": "1:4"}),
        ("float64", {"listed": ("1,3", "1.5,3", "1.5,2")}),
    ):
        result, fmt = check("subtract", target, dtype=dtype, **inputs), FORMATS[dtype]
        assert (faults(result), result.counts.skipped) == ({"crash": 1}, 0)
        assert [fmt.value(span.first) for span in result.crashes[0].box] == [1.5, 3]


def test_a_users_op_of_two_arguments():
    mean = Op("mean", lambda x, y: (x + y) / 2, arguments=2)
    result = api.check(
        mean, lambda x, y: (x + y) / 2, inputs=[(1, 2), (3e38, 3e38), (np.inf, 1)], ulp=0.5
    )
    assert (faults(result), result.counts.unspecified) == ({"overflow": 1}, 1)
    wrong = Op("mean", mean.exact, arguments=2, formula=lambda x, y: (x / 2, y / 3, 0.0))
    with pytest.raises(AuditError, match="its formula gives"):
        api.check(wrong, lambda x, y: x, sample=100)


def test_pairs_as_people_type_them():
    write("pairs.txt", "2, 0.5\r\n0x40000000 -1  # bits\r\n-8\t3\r\n")
    (result,) = run_json("--op", "pow", "--inputs", "pairs.txt")
    assert result["counts"]["checked"] == 3
    assert (
        "1.41421356237309504880168872421" in fpcheck("explain", "--op", "power", "2", "0.5").stdout
    )
    by_keyword = api.check("pow", range=[(2, 2), (-1, 1)], sample=5000)
    assert msgspec.to_builtins(by_keyword.inputs.spans) == [("0x40000000", "0x40000000")]
    for arguments, message in [
        (("--op", "exp", "--range", "1:2,3:4"), "two ranges to an op of one argument"),
        (("--op", "exp", "--inputs", "pairs.txt"), "line 1: an input of this op is one value"),
        (("--op", "remainder", "--target", "libm"), "ieee_remainder"),
        (("--op", "add", "--target", "numpy:exp"), "must take two arrays"),
    ]:
        assert message in fpcheck("run", *arguments, status=2).stderr


def test_diff_of_pairs():
    write("k.py", "def quick(x, y):\n    return x * (1 / y)")
    options = (
        "--op",
        "divide",
        "--dtype",
        "half",
        "--range",
        "1:2",
        "--target",
        "numpy,k.py:quick",
        "--json",
    )
    (found,) = json.loads(fpcheck("diff", *options, status=1).stdout)["results"]
    x, y = (bits.view(np.float16) for bits in all_pairs("divide", "float16", range="1:2"))
    different = np.count_nonzero(x / y != x * (1 / y))
    assert found["counts"]["different"] == different == sum(r["different"] for r in found["ranges"])
    assert found["nearer"] == {"first": different, "other": 0, "neither": 0}


def test_nextafter_steps_in_the_wider_format():
    assert check("nextafter", "numpy", dtype="float16", to="float32", range="1:1.01").conforms


def test_the_nan_of_an_fnuz_format_is_negative():
    assert all(
        check(op, "numpy", dtype="float8_e4m3fnuz").conforms for op in ("copysign", "signbit")
    )


def test_an_infinite_pair_that_special_passes_over_is_left_to_the_expression():
    op = Op("product", lambda x, y: x * y, arguments=2, special=lambda x, y: None)
    result = check(op, np.multiply, listed=("inf,-2", "inf,0", "nan,1"), steps=0)
    assert (result.verdict, result.counts.checked) == ("pass", 3)


def test_a_policy_of_flushing_holds_for_a_comparisons_arguments():
    def flushing(x, y):
        return np.less(*(np.where(np.abs(a) < 2.0**-126, 0, a) for a in (x, y)))

    pairs = {"listed": ("0,1e-40", "0,1", "1e-40,0")}
    assert faults(check("less", flushing, **pairs)) == {"flush": 1}
    assert check("less", flushing, profile="jax", **pairs).counts.flushed == 1
    assert check("less", np.greater, profile="jax", **pairs).counts.failed == 2
