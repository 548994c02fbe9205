"""Every route through the judge must reach the oracle's opinion, however wrong the results are."""

import functools
import math

import numpy as np
import pytest

import oracle
from fpcheck.formats.format import FLOAT32
from support import around, bits_of, check, faults, lookup, patterns, slow

# Subnormals, binade edges, zeros of the function, saturation, and the overflow threshold.
PLACES = {
    "exp": [1e-42, -1e-30, 2**-25, -(2**-25), 3e-9, 0.3, math.log(2), 88.72284, 100, -87.33655, -103.9721, -120, -1e9, math.inf],
    "log": [1e-41, 2**-126, 1, math.e, 7e20, -1e-42, -5, math.inf],
    "sin": [-1e-42, 2**-126, 2**-70, 1.1e-9, 0.6, math.pi / 2, math.pi, -1e5, 2**100, 3.4e38],
    "tanh": [2**-30, 0.5493, 9.01, -20, 1e30],
    "square": [2**-75, 2**-63, 1.0003, 2**64, 1e-30],
    "gamma": [2**-128, 2, 35.0401, -3, -41.1, -1000.5],
    "floor": [0.5, -1, 4096, -3e6, 2**23],
    "j0": [2.404826, 33.77582, 1e12],
}  # fmt: skip
RADIUS = 150
TOLERANCES = [
    {"ulp": 0.5},
    {"ulp": 1.0},
    {"ulp": 2.5, "allow_flush": True},
    {"steps": 1},
    {"steps": 3},
    {"steps": 1, "growth": 0.25},
    {"atol": 1e-7, "rtol": 3e-7},
    {"ulp": 3000.0, "steps": 2},
]


@functools.cache
def exact_values(op):
    within = around(map(bits_of, PLACES[op]), RADIUS)
    inputs = patterns(within)
    x = FLOAT32.decode(inputs).tolist()
    return within, inputs, x, [oracle.exact(op, value) for value in x]


def spoil(right, how, random):
    signed = np.dtype(f"i{right.itemsize}")
    count = len(right)

    def step(steps):
        return (right.view(signed) + np.asarray(steps, signed)).view(right.dtype)

    def sprinkle(values, share):
        return np.where(random.random(count) < share, values, right).astype(right.dtype)

    noise = np.frombuffer(random.bytes(right.nbytes), right.dtype)
    strange = random.choice([0.0, -0.0, np.inf, -np.inf, np.nan, np.finfo(right.dtype).max], count)
    return {
        "right": lambda: right,
        "a few off": lambda: sprinkle(step(random.integers(-4, 5, count)), 0.03),
        "all off": lambda: step(random.integers(-5, 6, count)),
        "one up": lambda: step(1),
        "one down": lambda: step(-1),
        "four down": lambda: step(-4),
        "far off": lambda: step(random.integers(-4000, 4000, count)),
        "negated": lambda: -right,
        "noise": lambda: noise,
        "zeros": lambda: np.zeros_like(right),
        "a few strange": lambda: sprinkle(strange, 0.02),
        "all strange": lambda: sprinkle(strange, 0.9),
    }[how]()


SPOILERS = [
    *("right", "a few off", "all off", "one up", "one down", "four down", "far off"),
    *("negated", "noise", "zeros", "a few strange", "all strange"),
]


def assert_agrees(result, opinion):
    assert faults(result) == dict(opinion.faults)
    assert (result.counts.misrounded, result.counts.flushed) == (
        opinion.misrounded,
        opinion.flushed,
    )
    largest = sorted((error for error in opinion.errors if error >= 5e-7), reverse=True)[:10]
    assert [worst.ulp for worst in result.worst] == pytest.approx(largest, abs=2e-6, rel=1e-9)
    assert sum(result.histogram.counts) == len(opinion.errors)
    assert result.histogram.counts[0] == opinion.right  # Whatever their error.
    directed = result.rounding != "nearest"
    for index, edge in enumerate(result.histogram.edges):
        above = sum(result.histogram.counts[index + 1 :])
        assert sum(e > edge * 1.00001 for e in opinion.errors) <= above or (directed and edge < 1)
        assert above <= sum(e > edge * 0.99999 for e in opinion.errors) or not index


@pytest.mark.parametrize("how", SPOILERS)
@pytest.mark.parametrize("op", PLACES)
def test_runs_and_single_inputs_agree_with_the_oracle(op, how):
    within, inputs, x, values = exact_values(op)
    random = np.random.default_rng([list(PLACES).index(op), SPOILERS.index(how)])
    with np.errstate(all="ignore"):
        got = spoil(np.array([oracle.SINGLE.round(v) for v in values], np.float32), how, random)
        cases = list(zip(x, values, got.tolist(), strict=True))
    for index in random.choice(len(TOLERANCES), 2, replace=False):
        tolerance = TOLERANCES[index]
        in_runs = check(op, lookup(inputs, got), within=within, **tolerance)
        assert_agrees(in_runs, oracle.judge(op, cases, **tolerance))
    singly = check(op, lookup(inputs, got), listed=tuple(map(FLOAT32.hex, inputs)), **tolerance)
    assert (singly.counts, singly.faults) == (in_runs.counts, in_runs.faults)
    assert singly.regions.digest == in_runs.regions.digest
    assert singly.failures == in_runs.failures


def assert_agrees_in_a_mode(op, how, rounding, tolerance, random):
    within, inputs, x, values = exact_values(op)
    right = np.array([oracle.SINGLE.round(value, rounding) for value in values], np.float32)
    with np.errstate(all="ignore"):
        got = spoil(right, how, random)
    options = {"rounding": rounding, **tolerance}
    result = check(op, lookup(inputs, got), within=within, **options)
    assert_agrees(result, oracle.judge(op, zip(x, values, got.tolist(), strict=True), **options))


@pytest.mark.parametrize("op", PLACES)
def test_directed_modes_agree_with_the_oracle(op, any_target_rounds):
    random = np.random.default_rng(list(PLACES).index(op))
    for how in random.choice(SPOILERS, 6, replace=False):
        rounding = str(random.choice(["up", "down", "zero"]))
        assert_agrees_in_a_mode(op, how, rounding, random.choice(TOLERANCES), random)


@pytest.mark.slow
@pytest.mark.parametrize("rounding", oracle.MODES)
@pytest.mark.parametrize("how", SPOILERS)
@pytest.mark.parametrize("op", PLACES)
def test_every_mode_and_tolerance_agrees_with_the_oracle(op, how, rounding, any_target_rounds):
    for seed, tolerance in enumerate(TOLERANCES):
        assert_agrees_in_a_mode(op, how, rounding, tolerance, np.random.default_rng(seed))


@pytest.mark.parametrize("how", ["right", "all off", "one down", "noise", "all strange"])
@pytest.mark.parametrize(
    ("op", "fmt"), [("exp", oracle.HALF), ("sin", oracle.HALF), ("tanh", oracle.DOUBLE)]
)
def test_another_result_format_agrees_with_the_oracle(op, fmt, how):
    within, inputs, x, values = exact_values(op)
    with np.errstate(all="ignore"):
        right = np.array([fmt.round(value) for value in values], fmt.dtype)
        got = spoil(right, how, np.random.default_rng(1))
        cases = list(zip(x, values, got.tolist(), strict=True))
    result = check(op, lookup(inputs, got), within=within, to=fmt.dtype.name, steps=2, ulp=1.0)
    assert_agrees(result, oracle.judge(op, cases, fmt, steps=2, ulp=1.0))


@pytest.mark.parametrize("how", ["right", "all off", "noise", "all strange"])
@pytest.mark.parametrize("op", ["exp", "log", "sin", "tanh", "erfc"])
def test_float64_agrees_with_the_oracle(op, how):
    random = np.random.default_rng(2)
    edges = [
        0.0,
        -0.0,
        5e-324,
        1e-310,
        1.0,
        709.782712893384,
        709.7827128933841,
        -745.13,
        -740.0,
        1.7e308,
    ]
    x = np.concatenate([edges, np.frombuffer(random.bytes(800)), random.normal(0, 10, 100)])
    inputs = np.unique(x.view(np.uint64))
    x = inputs.view(np.float64).tolist()
    values = [oracle.exact(op, value) for value in x]
    with np.errstate(all="ignore"):
        got = spoil(np.array([oracle.DOUBLE.round(value) for value in values]), how, random)
    listed = tuple(f"{bits:#018x}" for bits in inputs)
    result = check(op, lookup(inputs, got), dtype="float64", listed=listed, steps=2, ulp=1.0)
    cases = zip(x, values, got.tolist(), strict=True)
    assert_agrees(result, oracle.judge(op, cases, oracle.DOUBLE, steps=2, ulp=1.0))


@pytest.mark.parametrize("limit", [4.0, 2500.0])
@pytest.mark.parametrize("how", ["all off", "far off", "noise"])
def test_an_expected_error_excuses_just_the_errors_up_to_it(how, limit):
    within, inputs, x, values = exact_values("sin")
    with np.errstate(all="ignore"):
        right = np.array([oracle.SINGLE.round(value) for value in values], np.float32)
        got = spoil(right, how, np.random.default_rng(3))
        cases = list(zip(x, values, got.tolist(), strict=True))
    entry = f"[{{op: sin, target: '*', bits: [0x0, 0xffffffff], action: expect, max_ulp: {limit}, reason: r}}]"
    result = check("sin", lookup(inputs, got), within=within, ulp=1.0, issues=entry)
    errors = oracle.judge("sin", cases, ulp=1.0)
    beyond = sum(error > limit for error in errors.errors)
    on_limit = sum(error == limit for error in errors.errors)
    assert 0 <= errors.faults["accuracy"] - beyond - result.counts.excused <= on_limit


@pytest.mark.parametrize(("got", "verdict"), [(1e-45, "pass"), (-1e-45, "fail")])
@pytest.mark.parametrize("inputs", ["-201:-200", "-145:-143", "-121:-120"])
def test_a_step_from_a_value_far_below_the_smallest_subnormal(inputs, got, verdict):
    result = check("exp", lambda x: np.full_like(x, got), range=inputs, ulp=1.0)
    assert (result.verdict, result.counts.failed % result.counts.inputs) == (verdict, 0)


@pytest.mark.parametrize(
    ("op", "x", "got", "verdict"),
    [
        ("silu", 5e-324, 5e-324, "pass"),
        ("silu", 5e-324, 0, "fail"),
        slow("i1", 5e-324, 5e-324, "pass"),
        slow("i1", 5e-324, 0, "fail"),
        ("tanh", 1e-300, math.nextafter(1e-300, 0), "pass"),
        ("tanh", 1e-300, math.nextafter(1e-300, 1), "fail"),
    ],
)
def test_tiny_float64_inputs_know_their_side(op, x, got, verdict):
    ulp = 1.0 if op == "tanh" else 0.5
    assert (
        check(
            op, lambda v: np.full_like(v, got), dtype="float64", listed=(repr(x),), ulp=ulp
        ).verdict
        == verdict
    )


@pytest.mark.parametrize(("atol", "verdict"), [(1e-6, "pass"), (1e-13, "fail")])
def test_an_absolute_tolerance_where_a_float64_is_zero(atol, verdict):
    assert (
        check("log", lambda x: np.log(x) + 1e-12, dtype="float64", listed=("1",), atol=atol).verdict
        == verdict
    )


@pytest.mark.parametrize("steps", [-1, 1])
@pytest.mark.parametrize("x", [1e-30, -3e-16, 1e-10])
def test_an_op_that_hugs_a_fraction_of_x(x, steps):
    """mish is 3x/5 and a hair, so at every fifth input one step is an error of 1 and a hair."""
    within = around([bits_of(x)], 700)
    inputs = patterns(within)
    x = FLOAT32.decode(inputs).tolist()
    values = [oracle.exact("mish", value) for value in x]
    got = np.array([oracle.SINGLE.round(value) for value in values], np.float32)
    got.view(np.int32)[1:-1] += steps
    result = check("mish", lookup(inputs, got), within=within, ulp=1.0)
    assert_agrees(result, oracle.judge("mish", zip(x, values, got.tolist(), strict=True), ulp=1.0))


def test_a_whole_binade_of_such_errors_needs_no_mpmath():
    result = check(
        "mish", lambda x: np.nextafter(x * np.float32(0.6), 1), range="1e-20:2e-20", ulp=1.0
    )
    assert 0 < result.counts.failed < result.counts.checked == result.counts.inputs
