"""Derivatives: against the slopes of their functions, with planted faults, and by autograd."""

import math
from fractions import Fraction

import numpy as np
import pytest

import oracle
from fpcheck.exceptions import UsageError
from fpcheck.reference.exact import exact_value
from fpcheck.spec.catalogue import all_ops, find_op
from support import WITH_PARAMETERS, check, faults, on_library, rounded

DERIVATIVES = [op.name for op in all_ops() if op.derivative_of]
DERIVATIVES += [name for name in WITH_PARAMETERS if "_grad" in name]
STEP = 2.0**-40
# Multiples of STEP, on both sides of the points at which the expressions change their form.
POINTS = [
    sign * x / 1024 for x in (9, 300, 700, 1300, 2900, 3300, 18_001, 70_001) for sign in (1, -1)
]


def test_every_function_without_steps_has_a_derivative():
    functions = (op for op in all_ops() if op.arguments == 1 and op.kind == "function")
    real = {op.family for op in functions if not (op.derivative_of or op.integers or op.parts)}
    lacking = real - {op.derivative_of for op in all_ops()}
    assert lacking == {"sign", "logb", "floor", "ceil", "trunc", "rint", "round"}


@pytest.mark.parametrize("name", DERIVATIVES)
def test_a_derivative_is_the_slope_of_its_functions_oracle(name):
    op, function, compared = find_op(name), name.replace("_grad", ""), 0
    for x in POINTS:
        below, above = (oracle.exact(function, x + step) for step in (-STEP, STEP))
        ours = exact_value(op, (x,), 192)
        if below != below:
            assert not op.domain[0] <= x <= op.domain[1]
            continue
        slope = (Fraction(above) - Fraction(below)) / Fraction(2 * STEP)
        # The oracle's own digits end at 2^-700 of its value, and its range at 2^2000.
        if abs(above) < 2**1000:
            assert abs(ours - slope) <= abs(slope) / 2**60 + Fraction(1, 2**600), x
            compared += 1
    assert compared >= 3


def test_a_derivative_goes_by_the_aliases_of_its_function():
    assert find_op("arcsinh_grad").name == "asinh_grad"
    assert find_op("hard_swish_grad").name == "hardswish_grad"


def test_one_minus_tanh_squared_cancels():
    options = {"range": "2:12", "sample": 2000, "ulp": 100.0}
    assert check("tanh_grad", rounded(lambda x: np.cosh(x) ** -2), **options).max_ulp < 0.501
    cancelling = check("tanh_grad", lambda x: 1 - np.tanh(x) ** 2, **options)
    assert cancelling.verdict == "fail"
    assert cancelling.max_ulp > 2**23


def test_a_kink_is_left_open_and_its_neighbours_are_not():
    listed = "0", "-0", "nan", "inf", "-inf", "1e-45", "-1e-45", "1"
    result = check("relu_grad", lambda x: np.heaviside(x, np.float32(0.5)), listed=listed)
    assert (result.verdict, result.counts.unspecified, result.counts.checked) == ("pass", 5, 3)
    late = check("relu_grad", lambda x: (x > 1e-30).astype(x.dtype), listed=listed)
    assert late.counts.failed == 1


@pytest.mark.slow
def test_a_derivative_is_left_open_outside_its_functions_domain():
    def target(x):
        assert np.all((x > 0) & (x < math.inf))
        return 1 / x

    result = check("log_grad", target, dtype="float16", steps=0)
    assert (result.verdict, result.counts.checked) == ("pass", 0x7C00 - 1)


@pytest.mark.slow
def test_a_tan_grad_that_reduces_its_argument_in_float32_fails():
    options = {"range": "1e3:3e38", "sample": 200_000, "ulp": 1.0}
    assert check("tan_grad", rounded(lambda x: np.cos(x) ** -2), **options).max_ulp < 0.501
    naive = check("tan_grad", lambda x: np.cos(x % np.float32(np.pi)) ** -2, **options)
    assert faults(naive)["accuracy"] > 190_000


@pytest.mark.parametrize("target", ["numpy", "libm"])
def test_a_library_without_autograd_has_no_derivative(target):
    with pytest.raises(UsageError, match=f"{target} has no tanh_grad"):
        check("tanh_grad", target, sample=100)


@pytest.mark.parametrize(
    ("target", "op", "function"),
    [
        on_library("torch", "tanh_grad", "torch.autograd.grad(torch.tanh)"),
        on_library("jax", "tanh_grad", "jax.grad(jax.numpy.tanh)", is_slow=True),
        on_library(
            "torch",
            "softplus_grad(beta=2)",
            "torch.autograd.grad(torch.nn.functional.softplus)",
            is_slow=True,
        ),
        on_library("jax", "elu_grad(alpha=-2)", "jax.grad(jax.nn.elu)", is_slow=True),
        on_library(
            "torch", "polygamma_grad(n=2)", "torch.autograd.grad(torch.polygamma)", is_slow=True
        ),
    ],
)
def test_autograd_gives_the_derivative(target, op, function):
    result = check(op, target, range="-0.4:-0.1", sample=2000, ulp=30.0)
    assert (result.verdict, result.counts.checked) == ("pass", 2000)
    assert result.environment.function == function
