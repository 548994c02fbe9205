"""The directed rounding modes, against MPFR."""

import ctypes
import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
from fpcheck.exceptions import UsageError
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, FLOAT64
from fpcheck.formats.names import FORMATS
from fpcheck.formats.spans import Span
from fpcheck.fp_mode import FloatingPointMode
from fpcheck.processes.system import MATH_LIBRARY
from support import (
    around,
    bits_of,
    check,
    compile_c,
    faults,
    fpcheck,
    lookup,
    patterns,
    run_json,
    slow,
)

DIRECTED = ["up", "down", "zero"]
# Saturated regions, exact cases, powers of two, overflow and underflow.
PLACES = {
    "exp": [
        1e-30,
        -1e-30,
        2**-46,
        2**-25,
        -(2**-24),
        0.6931472,
        88.72284,
        200,
        -87.33655,
        -103.3,
        -130,
        -1e10,
    ],
    "tanh": [2**-149, 2**-70, 2**-23, -(2**-12), 0.5493, 9.01, -17, 1e30],
    "log2": [2**-149, 1, 8, 4096.5, -3],
    "sin": [2**-30, 1.5707964, 0.5235988, -3.1415927, 1e22],
    "sqrt": [2**-148, 1, 2.25, 4],
    "cbrt": [-27, 8],
    "floor": [-0.3, 7, 1e10],
    "gamma": [5, 2**-128, -40.5, -100.5, -3],
}


@given(
    st.sampled_from(DIRECTED),
    st.sampled_from(list(oracle.BY_NAME)),
    st.integers(-(2**60), 2**60).filter(bool),
    st.integers(-1150, 1000),
)
def test_our_rounding_is_mpfrs(rounding, name, mantissa, exponent):
    fmt = replace(FORMATS[name], rounding=rounding)
    value = mantissa * Fraction(2) ** (exponent if name == "float64" else exponent // 6 - 20)
    assert oracle.same(fmt.value(fmt.round(value)), oracle.BY_NAME[name].round(value, rounding))


@pytest.mark.parametrize("op", [op if op in ("exp", "sqrt") else slow(op) for op in PLACES])
def test_errors_steps_and_counts_in_each_mode(op, any_target_rounds):
    within = spans.union([*around(map(bits_of, PLACES[op]), 150), Span(0x7F800000, 0x7F800100)])
    inputs = patterns(within)
    values = [oracle.exact(op, x) for x in FLOAT32.decode(inputs).tolist()]
    for rounding in DIRECTED:
        right = np.array([oracle.SINGLE.round(value, rounding) for value in values], np.float32)
        ordinary = (np.abs(right) > 1e-37) & (np.abs(right) < 1e38)
        # None, a few, and whole stretches.
        for moves in 0, np.arange(len(right)) % 97 == 0, -1, np.arange(len(right)) % 3 - 1, 2:
            got = (right.view(np.int32) + moves * ordinary).astype(np.int32).view(np.float32)
            errors = np.array(
                [error(value, result) for value, result in zip(values, got.tolist(), strict=True)]
            )
            steps = np.abs(moves * ordinary)
            for bound, failing in (
                ({"steps": 0}, steps > 0),
                ({"steps": 1}, steps > 1),
                ({"ulp": 1.0}, (steps > 0) & (errors > 1)),
            ):
                result = check(op, lookup(inputs, got), within=within, rounding=rounding, **bound)
                assert (
                    result.counts.misrounded
                    == np.count_nonzero(steps)
                    == sum(result.histogram.counts[1:])
                )
                assert result.counts.failed == failing.sum()
                assert result.max_ulp == pytest.approx(float(errors.max()), abs=2e-6)


def error(value, got):
    if not (np.isfinite(got) and abs(value) < 2**128):
        return 0
    return abs(Fraction(got) - Fraction(value)) / oracle.SINGLE.ulp(Fraction(value))


@pytest.mark.parametrize("rounding", DIRECTED)
@pytest.mark.parametrize("fmt", [FLOAT32, FLOAT64], ids=lambda fmt: fmt.name)
def test_libm_really_runs_in_the_mode(rounding, fmt):
    kind = ctypes.c_float if fmt == FLOAT32 else ctypes.c_double
    function = ctypes.CFUNCTYPE(kind, kind)(
        ("sinh" + "f" * (fmt == FLOAT32), ctypes.CDLL(MATH_LIBRARY))
    )
    inputs = [float(np.float32(x)) for x in (*np.linspace(-3, 3, 400), 1e-30, -1e-30, 1000, -1000)]
    with FloatingPointMode().with_rounding(rounding):
        results = [function(x) for x in inputs]
    right = [oracle.BY_NAME[fmt.name].round(oracle.exact("sinh", x), rounding) for x in inputs]
    result = check(
        "sinh", "libm", dtype=fmt.name, listed=tuple(map(float.hex, inputs)), rounding=rounding
    )
    assert result.counts.misrounded == sum(a != b for a, b in zip(results, right, strict=True))
    assert (result.notes, result.rounding) == ([], rounding)


@pytest.mark.parametrize(
    "inputs", [("--range", "0.9:4.1"), pytest.param((), marks=pytest.mark.slow)]
)
def test_sqrtf_is_correctly_rounded_in_all_four(inputs):
    results = run_json("--op", "sqrt", "--target", "libm", "--rounding", "all", *inputs)
    assert [(r["rounding"], r["counts"]["misrounded"]) for r in results] == [
        (mode, 0) for mode in oracle.MODES
    ]


@pytest.mark.needs("cc")
def test_ignoring_the_mode_fails_in_saturated_regions_and_at_overflow():
    library = compile_c(
        "k",
        "#include <math.h>\nfloat one(float x) { return 1; }\nfloat huge(float x) { return INFINITY; }",
    )
    for rounding, failed in ("up", 0), ("down", 2**23), ("zero", 2**23):
        result = check(
            "tanh", f"{library}:one", bits="0x50000000:0x507fffff", rounding=rounding, ulp=0.5
        )
        assert result.counts.failed == failed
        result = check("exp", f"{library}:huge", bits="0x7f000001:0x7f800000", rounding=rounding)
        assert faults(result) == ({"overflow": failed - 1} if failed else {})

    options = (
        "--op",
        "tanh",
        "--target",
        f"libm,{library}:one",
        "--range",
        "100:101",
        "--rounding",
        "up,down",
    )
    found = json.loads(fpcheck("diff", *options, "--json", status=1).stdout)["results"]
    assert [(r["rounding"], r["counts"]["different"] > 0) for r in found] == [
        ("up", False),
        ("down", True),
    ]


def test_only_c_functions_take_a_mode():
    with pytest.raises(UsageError, match="numpy cannot be run rounding up"):
        check("exp", "numpy", rounding="up")


@pytest.mark.parametrize("rounding", ["nearest", "up", slow("down"), slow("zero")])
@pytest.mark.parametrize("bound", [{"steps": 0}, {"ulp": 0.7}])
def test_a_result_that_only_just_misses_does_not_pass(rounding, bound, any_target_rounds):
    """Beside 0, exp moves past a rounding boundary in steps of far less than 2^-24 ULP."""
    for centre in 2**-24, -(2**-25), 2**-23, -(2**-24):
        within = around([bits_of(centre)], 40)
        inputs = patterns(within)
        values = [oracle.exact("exp", x) for x in FLOAT32.decode(inputs).tolist()]
        right = np.array([oracle.SINGLE.round(value, rounding) for value in values], np.float32)
        for place in range(35, 48):
            for move in 1, -1:
                got = right.copy()
                got.view(np.int32)[place] += move
                result = check(
                    "exp", lookup(inputs, got), within=within, rounding=rounding, **bound
                )
                passes = error(values[place], float(got[place])) <= bound.get("ulp", 0)
                assert (result.counts.misrounded, result.counts.failed) == (1, not passes)


@pytest.mark.parametrize("rounding", DIRECTED)
def test_rint_follows_the_mode(rounding):
    assert check("rint", "libm", sample=20_000, rounding=rounding).verdict == "pass"
