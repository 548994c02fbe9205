"""Ops with parameters or fixed arguments, and others that libraries compose: planted faults fail."""

import numpy as np
import pytest

import oracle
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.exceptions import UsageError
from fpcheck.formats.names import FORMATS
from fpcheck.spec.catalogue import find_op
from pair_oracle import right_result
from support import check, faults, lookup, rounded, slow


@pytest.mark.slow
def test_a_target_that_ignores_a_parameter_fails():
    def softplus(beta):
        return rounded(lambda x: np.logaddexp(0, beta * x) / beta)

    options = {"range": "-5:5", "sample": 2000, "ulp": 1.0}
    assert check("softplus(beta=2)", softplus(2), **options).verdict == "pass"
    assert check("softplus(beta=2)", softplus(1), **options).counts.failed == 2000


def test_a_leaky_relu_with_the_default_slope_fails_for_another():
    def leaky(slope):
        return lambda x: np.where(x > 0, x, x * x.dtype.type(slope))

    op, options = (
        "leaky_relu(negative_slope=0.5)",
        {"dtype": "float16", "range": "-9:9", "steps": 0},
    )
    assert check(op, leaky(0.5), **options).verdict == "pass"
    assert check(op, leaky(0.01), **options).counts.failed > 18_000


def test_a_parameter_at_its_default_gives_the_plain_op():
    assert [find_op(op).name for op in ("softplus(beta=1)", "elu(alpha=1.0)")] == [
        "softplus",
        "elu",
    ]
    assert find_op("hard_swish").name == "hardswish"
    assert find_op("softplus_grad( beta = 2 )").name == "softplus_grad(beta=2)"


@pytest.mark.slow
@pytest.mark.imports("torch", "jax")
def test_a_library_is_given_the_parameter_or_lacks_the_op():
    options = {"range": "0.5:4", "sample": 500, "ulp": 30.0}
    assert check("softplus(beta=2)", "torch", **options).verdict == "pass"
    for target in "numpy", "jax":
        with pytest.raises(UsageError, match=rf"{target} has no softplus\(beta=2\)"):
            check("softplus(beta=2)", target, **options)
    for target in "torch", "jax":
        assert check("polygamma(n=2)", target, **options).verdict == "pass"


@pytest.mark.slow
@pytest.mark.parametrize("rounding", ["nearest", "up"])
@pytest.mark.parametrize(
    ("op", "function", "inputs"),
    [
        ("leaky_relu(negative_slope=0.5)", lambda x: x / 2, "-2e-38:-1e-38"),
        ("leaky_relu(negative_slope=-0.1)", lambda x: x / -10, "-2:-1"),
        ("elu(alpha=1.673)", lambda x: 1.673 * x, "-2e-20:-1e-20"),
        ("hardswish", lambda x: x * (x + 3) / 6, "-2:-1"),
        ("hardsigmoid", lambda x: (x + 3) / 6, "0.25:0.5"),
        ("hardswish_grad", lambda x: x / 3 + 0.5, "0.25:0.5"),
    ],
)
def test_ties_and_exact_values_need_no_mpmath(
    op, function, inputs, rounding, monkeypatch, any_target_rounds
):
    counts, judge_exactly = [], Judge._judge_exactly
    monkeypatch.setattr(
        Judge, "_judge_exactly", lambda j, x, y: (counts.append(len(y)), judge_exactly(j, x, y))
    )
    result = check(op, rounded(function), range=inputs, rounding=rounding, steps=1)
    assert result.verdict == "pass"
    assert result.counts.checked > 5_000_000
    assert sum(counts) < 200


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("softplus(beta=0)", "beta must be a finite number other than 0, not 0"),
        ("softplus_grad(beta=inf)", "beta must be a finite number"),
        ("celu(alpha=0)", "alpha must be a finite number other than 0"),
        ("elu(alpha=nan)", "alpha must be a finite number, not nan"),
        ("leaky_relu(negative_slope=-inf)", "negative_slope must be a finite number"),
        ("leaky_relu(slope=2)", "no parameter or argument 'slope'; it has negative_slope"),
        ("polygamma(n=-1)", "n must be a whole number from 0 to 50"),
        ("polygamma_grad(n=1.5)", "n must be a whole number"),
        ("exp(x=1)", "it has nothing to fix"),
        ("pow(z=1)", "it has x, y"),
        ("pow(2)", "name each value once"),
        ("pow(y=1,y=2)", "name each value once"),
        ("pow(x=1,y=2)", "one must stay free"),
        ("divide(y=1/3)", r"divide\(y=1/3\): '1/3' is not a number"),
        ("pow(y=1e999)", "float64 cannot hold 1e999"),
        ("floor_divide(y=inf)", "would check nothing"),
    ],
)
def test_a_bad_spelling_is_explained(spelling, message):
    with pytest.raises(UsageError, match=message):
        find_op(spelling)


def test_a_fixed_value_must_fit_the_format():
    with pytest.raises(UsageError, match="float16 cannot hold 100000"):
        check("add(y=100000)", "numpy", dtype="float16")


def some_inputs(fmt):
    """Patterns of every size, ordinary numbers, whole numbers and the special values."""
    random = np.random.default_rng(fmt.width)
    values = [*random.normal(0, 9, 300), *range(-40, 41), 0.5, -0.0, np.inf, -np.inf, np.nan]
    anywhere = random.integers(2**fmt.width, size=300, dtype=fmt.unsigned)
    return np.union1d(anywhere, np.array([fmt.round(float(x)) for x in values], fmt.unsigned))


FIXED = [
    (op, rounding, dtype)
    for op, rounding in [
        ("pow(y=2.5)", "nearest"),
        ("pow(x=-2)", "nearest"),
        ("divide(y=13)", "nearest"),
        ("multiply(y=0.1)", "zero"),
        ("add(y=1)", "down"),
        ("add(y=1)", "up"),
        ("fmod(y=3)", "nearest"),
        ("floor_divide(y=0.1)", "nearest"),
    ]
    for dtype in ("float32", "float64", "bfloat16")
]


@pytest.mark.parametrize(
    ("op", "rounding", "dtype"),
    [case if case == ("divide(y=13)", "nearest", "float32") else slow(*case) for case in FIXED],
)
def test_exactly_the_misrounded_results_of_a_fixed_op_are_found(
    op, rounding, dtype, any_target_rounds
):
    fmt, theirs = FORMATS[dtype], oracle.BY_NAME[dtype]
    name, fixed = oracle.split_name(op)
    fixed = {key: float(fmt.dtype.type(value)) for key, value in fixed.items()}
    inputs = some_inputs(fmt)
    inputs = inputs[~np.isinf(fmt.decode(inputs)) | (name != "floor_divide")]
    pairs = [(fixed.get("x", v), fixed.get("y", v)) for v in fmt.decode(inputs).tolist()]
    right = np.array([right_result(name, *pair, theirs, rounding) for pair in pairs], fmt.dtype)
    listed = tuple(map(fmt.hex, inputs.tolist()))
    options = {"dtype": dtype, "rounding": rounding, "listed": listed, "steps": 0}

    result = check(op, lookup(inputs, right), **options)
    assert (result.failures, result.counts.checked) == ([], len(inputs))
    spoilt = (np.arange(len(inputs)) % 3 == 0) & np.isfinite(right.astype(float))
    right.view(fmt.unsigned)[spoilt] ^= 1
    assert check(op, lookup(inputs, right), **options).counts.failed == spoilt.sum() > 20


@pytest.mark.parametrize("dtype", ["float32", slow("float64"), slow("bfloat16")])
def test_dividing_through_a_reciprocal_fails(dtype):
    one, thirteen = map(FORMATS[dtype].dtype.type, (1, 13))
    options = {"dtype": dtype, "range": "1:1e9", "sample": 900}
    assert check("divide(y=13)", "numpy", **options).verdict == "pass"
    assert check("divide(y=13)", lambda x: x * (one / thirteen), **options).counts.failed > 50


@pytest.mark.slow
def test_an_addition_that_ignores_the_rounding_mode_fails(any_target_rounds):
    result = check("add(y=1)", np.ones_like, range="1e-30:1e-20", sample=1000, rounding="up")
    assert result.counts.failed == 1000


def test_a_floor_divide_that_gives_nan_for_a_zero_divisor_fails():
    def through_fmod(x, y):
        return np.rint((x - np.fmod(x, y)) / y)

    listed = "1,0", "7,2", "1,0.1", "0,0", "1,inf"
    assert check("floor_divide", "numpy", listed=listed).verdict == "pass"
    result = check("floor_divide", through_fmod, listed=listed)
    assert (faults(result), result.counts.unspecified) == ({"nan": 1}, 1)
    # The float32 nearest 0.1 is above it, but the quotient rounds to 10.
    assert check("floor_divide", lambda x, y: np.floor(x / y), listed=listed).counts.failed == 1


@pytest.mark.slow
def test_fmin_ignores_a_quiet_nan_and_leaves_a_signalling_one_open():
    listed = "1,nan", "1,0x7f800001", "0,-0", "-0,0"
    assert check("fmin", "libm", listed=listed).verdict == "pass"
    result = check("fmin", np.minimum, listed=listed)
    assert (faults(result), result.counts.unspecified) == ({"nan": 1}, 1)


@pytest.mark.slow
def test_an_xlogy_without_its_case_for_zero_fails():
    listed = "0,0", "0,inf", "0,-1", "0,nan", "2,0", "inf,1", "2,3"
    assert check("xlogy", "numpy", listed=listed, ulp=2.0).verdict == "pass"
    assert faults(check("xlogy", lambda x, y: x * np.log(y), listed=listed, ulp=2.0)) == {"nan": 3}
