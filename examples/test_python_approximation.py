"""A Padé approximation in NumPy, held to an absolute error on the range that it is meant for."""

from typing import Any


def fast_tanh(x: Any) -> Any:
    square = x * x
    return x * (15 + square) / (15 + 6 * square)


def test_fast_tanh(assert_conforms: Any) -> None:
    assert_conforms("tanh", fast_tanh, range=(-1, 1), atol=4e-4)
