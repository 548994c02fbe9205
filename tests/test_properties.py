"""--require: violations are counted exactly, wherever the blocks and shards end."""

import json

import numpy as np
import pytest

import oracle
from fpcheck.exceptions import UsageError
from fpcheck.formats.names import FORMATS
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.spec.catalogue import all_ops, find_op
from support import (
    WITH_PARAMETERS,
    bits_of,
    by_build_time,
    check,
    fpcheck,
    lookup,
    rounded,
    run_json,
    stepped,
    timeless,
    write,
)

tanh = rounded(np.tanh)


def off_at(function, steps):
    """`steps` maps bit patterns to how far from zero their results move."""
    return lambda x: stepped(
        function(x), sum((x.view(np.uint32) == bits) * n for bits, n in steps.items())
    )


def violations(result):
    return {name: found.violations for name, found in result.properties.items()}


@pytest.mark.parametrize("shards", [1, 3, 500])
def test_a_fall_is_found_on_either_side_of_a_blocks_edge(shards):
    edge, negative = bits_of(7), 1 << 31
    steps = {edge: -2, edge + BATCH_SIZE - 1: 2, edge + 5: -2, edge + 2 * BATCH_SIZE + negative: -2}
    within = [(edge - BATCH_SIZE + sign, edge + 3 * BATCH_SIZE + sign) for sign in (0, negative)]
    options = {"within": tuple(map(Span._make, within)), "shards": shards, "ulp": 5.0}
    result = check("tanh", off_at(tanh, steps), require="monotonic", **options)
    assert (result.verdict, result.counts.failed, violations(result)) == (
        "fail",
        0,
        {"monotonic": 4},
    )
    first = result.properties["monotonic"].examples[0]
    assert (first.input, first.other_input) == ([f"{edge:#x}"], [f"{edge - 1:#x}"])
    assert check("tanh", off_at(tanh, steps), **options).properties == {}


@pytest.mark.parametrize(
    ("dtype", "inputs"), [("float32", "-1e-40:1e-40"), ("float16", "-1e-6:1e-6")]
)
def test_a_fall_across_zero(dtype, inputs):
    def target(x):
        return np.where(np.signbit(x), 1, np.nextafter(x.dtype.type(1), x.dtype.type(0))).astype(
            x.dtype
        )

    result = check("exp", target, dtype=dtype, range=inputs, ulp=2.0, require="monotonic")
    assert violations(result) == {"monotonic": 1}


def test_a_pair_that_breaks_symmetry_counts_once():
    target = off_at(tanh, {bits_of(-0.5): 1})
    for inputs in "-0.51:-0.49", "0.49:0.51":
        result = check("tanh", target, range=inputs, ulp=2.0, require="symmetric")
        assert violations(result) == {"symmetric": 1}
    for inputs in (
        {"sample": 5000},
        {"within": tuple(Span(b - 9, b + 9) for b in map(bits_of, (0.5, -0.5)))},
    ):
        assert violations(check("tanh", target, ulp=2.0, require="symmetric", **inputs)) == {
            "symmetric": 1
        }


def test_commutativity():
    def target(x, y):
        return np.where((x == 2) & (y == 3), x * y * y / 2, x * y).astype(x.dtype)

    result = check("multiply", target, dtype="float8_e4m3", steps=9, require="symmetric")
    (example,) = result.properties["symmetric"].examples
    assert example.input == example.other_input[::-1] == ["0x40", "0x44"]


def test_passing_a_bound_by_one_float():
    target = off_at(tanh, {bits_of(20): 1, bits_of(-30): 1, bits_of(21): -1})
    result = check("tanh", target, listed=("20", "-30", "21", "nan"), ulp=3.0, require="bounded")
    assert (result.counts.failed, violations(result)) == (0, {"bounded": 2})


@pytest.mark.parametrize("inputs", [{"range": "7.9:8.1"}, {"listed": ("8", "9")}])
def test_only_representable_results_must_be_exact(inputs):
    def always_off(x):
        return stepped(rounded(np.log2)(x), 1)

    result = check("log2", always_off, ulp=2.0, require="exact", **inputs)
    assert [example.input for example in result.properties["exact"].examples] == [["0x41000000"]]
    assert violations(result) == {"exact": 1}


def test_a_limit_is_not_an_exact_value_and_exact_ones_come_in_bulk():
    assert (
        check(
            "tanh", lambda x: stepped(tanh(x), -1), range="500:501", ulp=2.0, require="exact"
        ).verdict
        == "pass"
    )
    result = check(
        "sqrt", lambda x: stepped(np.sqrt(x), 1), range="1:3.9999", ulp=2.0, require="exact"
    )
    assert violations(result) == {"exact": 2048}


DECLARING = [op.name for op in all_ops() if op.has_table and op.kind == "function"]


@pytest.mark.parametrize("name", [*map(by_build_time, DECLARING + WITH_PARAMETERS)])
def test_what_an_op_declares_holds_for_its_correctly_rounded_values(name):
    op = find_op(name)
    fmt, inputs = FORMATS["float8_e4m3"], np.arange(256, dtype=np.uint8)
    finite = np.nan_to_num(fmt.decode(inputs), nan=1, posinf=1, neginf=1).tolist()
    right = np.array([oracle.SINGLE.round(oracle.exact(op.name, x)) for x in finite], np.float32)
    result = check(
        op.name,
        lookup(inputs, right),
        dtype=fmt.name,
        to="float32",
        range="-240:240",
        require="all",
    )
    declared = {
        "monotonic": op.rising or op.falling,
        "symmetric": op.symmetry,
        "bounded": op.bounds,
        "exact": True,
    }
    assert violations(result) == {name: 0 for name, held in declared.items() if held}


def test_a_property_that_no_op_declares_is_an_error():
    with pytest.raises(UsageError, match="would check nothing"):
        check("exp", "numpy", require="symmetric")


@pytest.mark.slow
def test_violations_merge_regress_and_can_be_excused():
    source = "import numpy as np\ndef f(x):\n    return np.where(x == {}, np.float32(1.0000001), np.tanh(x.astype('f8')).astype('f4'))"
    write("k.py", source.format(10))
    options = (
        "--op",
        "tanh",
        "--target",
        "k.py:f",
        "--range",
        "9.5:10.5",
        "--ulp",
        3,
        "--require",
        "monotonic,bounded",
    )
    (whole,) = run_json(*options, status=1)
    for shard in 0, 1:
        run_json(*options, "--shards", 2, "--shard", shard, "--out", "parts", status=(0, 1))
    merged = json.loads(fpcheck("merge", "parts", "--json", status=1).stdout)["results"]
    assert timeless(merged[0]) == timeless(whole)

    write("known_issues.yaml", fpcheck("issues", "suggest").stdout)
    assert "1 violations (1 excused)" in fpcheck("run", *options, "--out", "bad").stdout
    assert fpcheck("issues", "check", "--ulp", 3).stdout.count(" needed ") == 2
    write("k.py", source.format(99))
    fpcheck("run", *options, "--out", "good")
    assert "bounded violations 0 -> 1" in fpcheck("compare", "good", "bad", status=1).stdout


@pytest.mark.parametrize(("dtype", "sample"), [("float32", 300_000), ("float64", 1500)])
def test_a_samples_counts_are_those_of_its_sorted_inputs(dtype, sample):
    fmt, given = FORMATS[dtype], []
    check("tanh", lambda x: (given.append(x.copy()), np.tanh(x))[1], dtype=dtype, sample=sample)
    bits = np.unique(np.concatenate(given).view(fmt.unsigned))
    assert len(bits) == sample

    def target(x):
        noise = x.view(fmt.unsigned) % 1021 % 5
        return (np.tanh(x) * (1 + noise * np.finfo(x.dtype).eps)).astype(x.dtype)

    x = bits.view(dtype)[~np.isnan(bits.view(dtype))]
    x = x[np.lexsort((~np.signbit(x), x))]
    falls = np.count_nonzero(np.diff(target(x)) < 0)
    lopsided = len(np.unique(np.abs(x[target(x) != -target(-x)])))
    result = check("tanh", target, dtype=dtype, sample=sample, require="monotonic symmetric")
    assert violations(result) == {"monotonic": falls, "symmetric": lopsided}


def test_a_fall_across_a_zero_that_has_no_sign():
    def target(x):
        return np.where(x.view(np.uint8) == 0x81, 1.25, np.exp(x.astype(float))).astype(x.dtype)

    result = check("exp", target, dtype="float8_e4m3fnuz", ulp=9.0, require="monotonic")
    assert violations(result) == {"monotonic": 1}


def test_a_nan_or_a_wrong_zero_is_a_fault_and_not_inexact():
    def target(x):
        return np.where(x == 4, np.nan, np.abs(np.sqrt(x)))

    result = check("sqrt", target, listed=("-0", "4", "9"), require="exact")
    assert (result.counts.failed, violations(result)) == (2, {"exact": 0})


@pytest.mark.parametrize(
    ("within", "verdict"), [((1.49, 1.51), "incomplete"), ((1.49, 1.51, -1.49, -1.51), "fail")]
)
def test_a_crash_at_a_mirror_image_is_named(within, verdict):
    def target(x):
        assert not (x == -1.5).any()
        return tanh(x)

    ends = [*map(bits_of, within)]
    result = check(
        "tanh", target, within=tuple(map(Span, ends[::2], ends[1::2])), require="symmetric"
    )
    assert (result.verdict, result.counts.skipped) == (verdict, 0)
    assert [crash.first for crash in result.crashes] == ["0xbfc00000"]
