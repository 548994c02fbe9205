"""Integer division, and the two cases that have no one right answer."""

import json

import numpy as np
import pytest

from fpcheck.exceptions import UsageError
from support import check, compile_c, faults, fpcheck, run_json, write

TYPES = [f"{sign}int{width}" for sign in ("", "u") for width in (8, 16, 32, 64)]


def truncated(x, y):
    return (x - np.fmod(x, y)) // y


def dividing(by_zero):
    return lambda x, y: np.where(y == 0, by_zero(x), x // y).astype(x.dtype)


def raising(x, y):
    if not y.all():
        raise ZeroDivisionError
    return x // y


@pytest.mark.parametrize("dtype", TYPES)
def test_every_kind_of_division(dtype):
    for op, target in (
        ("floor_divide", "numpy"),
        ("remainder", "numpy"),
        ("fmod", "numpy"),
        ("trunc_divide", truncated),
    ):
        result = check(op, target, dtype=dtype, sample=17_000)
        assert (result.verdict, result.counts.checked) == ("pass", result.counts.inputs)
        assert result.exhaustive == dtype.endswith("int8")
        assert ("division_overflow" in result.open_cases) == dtype.startswith("int")


def test_flooring_for_truncating_is_counted_exactly():
    result = check("trunc_divide", np.floor_divide, dtype="int8", ulp=5.0)
    wrong = sum(
        x % y != 0 and (x < 0) != (y < 0) for x in range(-128, 128) for y in range(-128, 128) if y
    )
    assert (faults(result), result.max_ulp, result.tolerance.text) == (
        {"accuracy": wrong},
        1,
        "exact",
    )


def test_a_quotient_that_went_through_float64_is_found():
    result = check(
        "floor_divide",
        lambda x, y: np.floor(x / y).astype(x.dtype),
        dtype="int64",
        listed=(f"{2**62 + 1},1", "7,2"),
    )
    (failure,) = result.failures
    assert (failure.got, failure.expected, result.max_ulp) == (
        f"{2**62:#018x}",
        f"{2**62 + 1:#018x}",
        1,
    )


@pytest.mark.parametrize("dtype", ["int16", "int64"])
@pytest.mark.parametrize(
    ("target", "outcome", "usual"),
    [
        (dividing(lambda x: 0), "zero", True),
        (dividing(lambda x: -1), "all_ones", True),
        (dividing(lambda x: x), "dividend", True),
        (raising, "exception", True),
        (dividing(lambda x: 4242), "other", False),
    ],
)
def test_the_profile_lists_what_division_by_zero_may_do(target, outcome, usual, dtype):
    options = {"dtype": dtype, "range": "1:300,-40:40"}
    result = check("floor_divide", target, **options)
    assert result.open_cases == {"division_by_zero": {outcome: 300}}
    assert (result.counts.checked, result.counts.failed) == (300 * 81, 0 if usual else 300)
    write("only.yaml", f"{{source: s, division_by_zero: [{outcome}]}}")
    assert check("floor_divide", target, profile="only.yaml", **options).verdict == "pass"
    write(
        "not.yaml",
        "{source: s, division_by_zero: low_32_ones}"
        if dtype == "int64"
        else "{source: s, division_by_zero: []}",
    )
    strict = check("floor_divide", target, profile="not.yaml", **options)
    assert faults(strict) == {"crash" if outcome == "exception" else "accuracy": 300}


def test_only_32_of_64_bits_set_and_clamped_divisors():
    target = dividing(lambda x: 0xFFFFFFFF)
    assert check("floor_divide", target, dtype="int64", listed=("5,0",)).open_cases == {
        "division_by_zero": {"low_32_ones": 1}
    }
    issues = "[{op: floor_divide, dtype: int8, target: '*', range: ['*', [0, 0]], reason: r}]"
    result = check("floor_divide", raising, dtype="int8", issues=issues)
    assert (result.counts.clamped, result.counts.checked, list(result.open_cases)) == (
        256,
        65280,
        ["division_overflow"],
    )


@pytest.mark.needs("cc")
def test_a_process_that_dies_is_always_a_fault():
    library = compile_c(
        "d",
        "#include <signal.h>\nint f(int x, int y) { if (x == -2147483647 - 1 && y == -1) raise(SIGFPE); return y ? x / y : 0; }",
    )
    (result,) = run_json(
        "--op",
        "trunc_divide",
        "--dtype",
        "int32",
        "--target",
        f"{library}:f",
        "--sample",
        30_000,
        status=1,
    )
    assert (result["counts"]["failed"], result["counts"]["skipped"]) == (1, 0)
    assert result["failures"][0]["input"] == ["0x80000000", "0xffffffff"]
    assert result["crashes"][0]["cause"] == "died of SIGFPE"


def test_the_summary_explain_and_diff_say_what_each_target_did():
    write(
        "k.py",
        "def f(x, y):\n    if not y.all():\n        raise ZeroDivisionError\n    return x // y",
    )
    options = "--op", "floor_divide", "--dtype", "int8", "--target", "numpy,k.py:f"
    summary = fpcheck("run", *options).stdout
    assert "x / 0       zero (256); allowed: zero" in summary
    assert "x / 0       exception (256)" in summary
    assert "it raised an exception, which is allowed" in fpcheck("explain", *options, "-5,0").stdout
    (found,) = json.loads(fpcheck("diff", *options, "--json", status=1).stdout)["results"]
    assert (found["counts"]["different"], found["examples"][0]["other"]) == (256, None)


@pytest.mark.parametrize(
    ("op", "options", "message"),
    [
        ("trunc_divide", {}, "is for integers"),
        ("exp", {"dtype": "int8"}, "not for integers"),
        ("remainder", {"dtype": "int8", "listed": ("300,1",)}, "int8 cannot hold 300"),
        ("remainder", {"dtype": "uint8", "listed": ("1.5,1",)}, "uint8 cannot hold 1.5"),
    ],
)
def test_bad_usage(op, options, message):
    with pytest.raises(UsageError, match=message):
        check(op, "numpy", **options)
