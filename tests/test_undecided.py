"""Results that an estimate or a tolerance must not settle: they are left to the op's own word."""

from math import inf, nan

import numpy as np
import pytest

from fpcheck import Formula, Op
from fpcheck.analyses.closer_result import CloserResult
from fpcheck.formats.format import FLOAT32
from fpcheck.formats.signature import Signature
from fpcheck.reference.load import load_reference
from support import bits_of, check, faults, rounded


def unsure_at_zero(x, y):
    """x y + 3, but where x is 0 or from 4 up it gives up, with an anchor that y chooses."""
    if x != x or y != y:
        return nan, 0.0, 0.0
    if x == 0 or x >= 4:
        return (0.0 if y < 2 else nan if y < 3 else inf if y < 4 else -inf), 0.0, inf
    return x * y + 3.0, 0.0, 1e-15 * (abs(x * y) + 3)


def affine(formula):
    declared = {"arguments": 2, "domain": (0, 8), "rational": True, "formula": formula}
    return Op("affine", lambda x, y: x * y + 3, **declared)


ANCHORS = [(1.5, 0.0), (2.5, nan), (3.5, inf), (4.5, -inf)]


def pairs(x, y, how):
    """The same inputs as a list or as a range, which take different ways through the judge."""
    if how == "listed":
        return {"listed": (f"{x},{y}",)}
    return {"range": f"{x}:{x},{y}:{y + 1e-4}"}


@pytest.mark.parametrize("how", ["listed", "range"])
@pytest.mark.parametrize(("y", "anchor"), ANCHORS)
def test_an_anchor_with_an_infinite_bound_decides_nothing(y, anchor, how):
    op, inputs = affine(unsure_at_zero), pairs(4, y, how)
    wrong = check(op, lambda x, y: np.full_like(x, anchor), ulp=1.0, **inputs)
    assert wrong.counts.failed == wrong.counts.checked > 0
    assert check(op, lambda x, y: x * y + 3, steps=0, **inputs).verdict == "pass"


@pytest.mark.parametrize("how", ["listed", "range"])
@pytest.mark.parametrize("formula", [unsure_at_zero, None])
@pytest.mark.parametrize(("y", "anchor"), ANCHORS)
def test_it_does_not_say_what_a_flushed_argument_gives(y, anchor, formula, how):
    options = {"ulp": 1.0, "allow_flush": True, **pairs(1e-44, y, how)}
    result = check(affine(formula), lambda x, y: np.full_like(x, anchor), **options)
    assert (result.counts.failed, result.counts.flushed) == (result.counts.checked, 0)


@pytest.mark.parametrize(("y", "anchor"), ANCHORS)
def test_it_does_not_say_which_of_two_results_is_nearer(y, anchor):
    *x, right, wrong = np.array([[4], [y], [4 * y + 3], [anchor]], np.float32).view(np.uint32)
    reference = load_reference(affine(unsure_at_zero))
    closer = CloserResult(reference, Signature.of(FLOAT32, FLOAT32, len(x)))
    assert closer.side(x, [right], [wrong]) > 0


def unsure_half(x):
    return (nan if x < 1.25 else inf if x < 1.5 else 0.0), inf


@pytest.mark.parametrize(("x", "anchor"), [(1.1, nan), (1.3, inf), (1.6, 0.0)])
def test_the_formula_of_one_argument_may_give_up_too(x, anchor):
    op = Op("half", lambda x: x / 2, domain=(1, 2), estimates=[Formula(1, 2, unsure_half)])
    inputs = {"range": f"{x}:{x + 1e-4}"}
    wrong = check(op, lambda x: np.full_like(x, anchor), **inputs)
    assert wrong.counts.failed == wrong.counts.checked > 0
    assert check(op, lambda x: x / 2, steps=0, **inputs).verdict == "pass"


def listed_zeros(x, y):
    """A zero x gives a signed zero, and a zero y one of either sign. Underflows are not listed."""
    return nan if x != x or y != y else x * y if x == 0 else 0 if y == 0 else None


def product(x, y):
    return x * y, 0.0, 0.0


@pytest.mark.parametrize("formula", [product, None])
@pytest.mark.parametrize(
    ("inputs", "listed"),
    [
        ({"listed": ("-0,1", "0,1", "1,-0", "-1e-30,1e-30")}, 1),
        ({"range": "-1e-45:0,1e-30:1.0001e-30"}, bits_of(1.0001e-30) - bits_of(1e-30) + 1),
    ],
)
def test_only_the_zeros_that_a_pair_op_lists_have_a_sign(formula, inputs, listed):
    def failures(target, **declared):
        op = Op(
            "times",
            lambda x, y: x * y,
            arguments=2,
            domain=(-8, 8),
            special=listed_zeros,
            formula=formula,
            **declared,
        )
        return sum(faults(check(op, target, **inputs)).values())

    def unsigned(x, y):
        return np.abs(x * y)

    assert failures(np.multiply) == 0
    assert failures(unsigned) == listed
    assert failures(unsigned, signed_zeros=False) == 0


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("measure", ["ulp", "steps"])
def test_a_growing_tolerance_does_not_grow_at_infinity(dtype, measure):
    def failed(x, result):
        options = {"dtype": dtype, "listed": (x,), measure: 2, "growth": 1e6}
        return check("tanh", lambda x: np.full_like(x, result), **options).counts.failed

    one_off = np.nextafter(np.ones(1, dtype), 0)[0]
    assert (failed("inf", 0.5), failed("-inf", 0.5), failed("inf", one_off)) == (1, 1, 0)
    assert failed("6e4", 1 - 64 * (1 - one_off)) == 0


def test_nor_does_it_in_a_sweep_that_ends_there():
    target = rounded(lambda x: np.full_like(x, 0.5))
    result = check("tanh", target, range="3.4e38:inf", ulp=2, growth=1.0)
    assert [failure.input for failure in result.failures] == [["0x7f800000"]]
