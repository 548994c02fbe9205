"""An infinite input gives the limit of the op's expression, where it has one."""

import math
import subprocess
import sys
from math import inf

import mpmath as mp
import numpy as np
import pytest

from fpcheck import Op
from fpcheck.exceptions import UsageError
from fpcheck.formats.format import FLOAT32
from fpcheck.spec.catalogue import all_ops
from support import check, faults


def limits(expression, **declared):
    """At -inf and at inf."""
    found = dict(Op("mine", expression, **declared).between(FLOAT32, FLOAT32).special_cases)
    results = found.get(-inf), found.get(inf)
    return tuple(float(y()) if callable(y) else y for y in results)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (lambda x: x / (1 + abs(x)), (-1.0, 1.0)),
        (mp.atan, (-math.pi / 2, math.pi / 2)),
        (mp.exp, (0, inf)),
        (mp.ncdf, (0, 1.0)),
        (lambda x: x * (1 + mp.erf(x / mp.sqrt(2))) / 2, (0, inf)),
        (lambda x: min(max(x, 0), 6), (0, 6.0)),
        (lambda x: mp.sin(x) / x, (0, 0)),
        (lambda x: x + mp.sin(x), (-inf, inf)),
        (lambda x: x * (mp.sqrt(x * x + 1) - x), (-inf, 0.5)),
        (lambda x: 1e-200 + 1 / x, (1e-200, 1e-200)),
        (lambda x: x / (1e30 + x), (1.0, 1.0)),
        (mp.log, (None, inf)),
        (mp.gamma, (None, inf)),
        (lambda x: mp.exp(-x * x), (0, 0)),
        (lambda x: mp.exp(-mp.exp(-x)), (None, 1.0)),
        (lambda x: mp.tanh(mp.exp(x)), (0, None)),
        (lambda x: mp.log(mp.log(x)), (None, inf)),
    ],
)
def test_a_limit_is_found(expression, expected):
    assert repr(limits(expression)) == repr(expected)


@pytest.mark.parametrize(
    "expression",
    [
        mp.sin,
        mp.sinpi,
        mp.frac,
        lambda x: x * mp.sin(x) ** 2,
        lambda x: 1 + mp.sin(x) / 10**20,
        lambda x: mp.sin(mp.log(mp.log(x))),
        lambda x: mp.exp(-1e6 * mp.sin(x) ** 2),
        lambda x: 1 if mp.frac(x) < 0.001 else 0,
        # These have limits, but not the ones that they seem to be making for.
        lambda x: mp.tanh(mp.log(x) / 1e6),
        lambda x: min(mp.log(x), 1e4),
        lambda x: 1 if mp.log(x) < 1e4 else 2,
        lambda x: 1 + 1 / mp.log(x),
        lambda x: mp.erfc(x / 1e300),
        lambda x: mp.exp(2 * x) * (1 - mp.tanh(x)),
        lambda x: x**4 * (mp.cos(1 / x) - 1 + 1 / (2 * x * x)),
    ],
)
def test_no_limit_is_invented(expression):
    assert limits(expression, domain=(3, inf)) == (None, None)


def test_the_limits_that_are_found_for_the_catalogue_are_those_that_it_declares():
    compared = 0
    for op in all_ops():
        if op.name in ("sin", "tanh", "erfc", "gelu", "silu_grad", "floor", "sinc", "asinh", "i0e"):
            declared = dict(op.special_cases)
            for x, limit in zip((-inf, inf), limits(op.exact), strict=True):
                assert limit == (None if math.isnan(declared[x]) else declared[x]), (op.name, x)
                compared += 1
    assert compared == 18


@pytest.mark.parametrize(
    ("expression", "true"),
    [
        (lambda x: mp.besselk(0, x), (None, 0)),
        (mp.fresnels, (-0.5, 0.5)),
        (lambda x: mp.polygamma(1, x), (None, 0)),
        (lambda x: mp.ker(0, x), (None, 0)),
        (lambda x: sum(2.0**-k for k in range(int(abs(x)))), (2, 2)),
    ],
)
def test_a_dear_search_ends_with_the_true_limit_or_none(expression, true):
    tracer = sys.gettrace()
    for found, limit in zip(limits(expression), true, strict=True):
        assert found in (None, limit)
    assert sys.gettrace() is tracer


def test_the_budget_ends_at_the_same_place_whatever_mpmath_has_cached():
    script = """
import mpmath as mp
from fpcheck.spec.budget import TooMuchWork, limited_work
def endless(x, turns):
    mp.gamma(x) + mp.besselk(0, x) + mp.zeta(x) + mp.log(x) + mp.airyai(x)
    while True:
        turns.append(x)
for _ in range(2):
    turns = []
    try:
        with mp.workprec(200), limited_work(20_000):
            endless(mp.mpf(2.3), turns)
    except TooMuchWork:
        print(len(turns))
"""
    cold, warm = subprocess.check_output([sys.executable, "-c", script], timeout=60).split()
    assert int(cold) == int(warm) > 0


@pytest.mark.parametrize(
    "expression", [lambda x: mp.exp(-mp.exp(-x)), lambda x: mp.exp(mp.exp(mp.exp(x)))]
)
def test_an_op_that_outgrows_mpmath_is_refused(expression):
    with pytest.raises(UsageError, match=r"too large for mpmath.*domain="):
        check(Op("nested", expression), np.exp, range="2:3")


def test_the_domain_and_the_declared_cases_come_first():
    assert limits(mp.tanh, domain=(-1e300, inf)) == (None, 1)
    assert limits(mp.tanh, special={"inf": 5}) == (-1, 5)


def test_a_limit_of_zero_has_a_sign_only_if_the_op_says_so():
    assert repr(limits(lambda x: 1 / x, signed_zeros=True)) == "(-0.0, 0.0)"
    assert limits(lambda x: mp.sin(x) / x, signed_zeros=True) == (None, None)
    for signed, found in (None, {}), (True, {"zero_sign": 1}):
        op = Op("inverse", lambda x: 1 / x, domain=(-inf, -1e38), signed_zeros=signed)
        assert faults(check(op, np.zeros_like, listed=("-inf",))) == found


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_target_is_held_to_the_limit(dtype):
    op, inputs = Op("ratio", lambda x: x / (1 + x), domain=(1e38, inf)), {"listed": ("inf",)}
    assert faults(check(op, lambda x: x * np.nan, dtype=dtype, **inputs)) == {"nan": 1}
    assert check(op, np.ones_like, dtype=dtype, steps=0, **inputs).verdict == "pass"
