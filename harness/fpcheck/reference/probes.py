"""Tries an op at a few inputs, so that one which mpmath would never finish is refused at once."""

import math

from fpcheck.errors import UsageError
from fpcheck.formats.format import FLOAT32
from fpcheck.reference.exact import WORKING_PRECISION, Point, Value, evaluate, special_value
from fpcheck.spec.budget import TooMuchWork, modest_sizes
from fpcheck.spec.op import Op

_STRIDE = 8  # Binades.


def probe(op: Op, x: Point) -> Value:
    """The expression's value, unless that needs a function of an astronomically large number."""
    try:
        with modest_sizes():
            return evaluate(op, x, WORKING_PRECISION)
    except TooMuchWork:
        raise UsageError(
            f"op {op.name}: at {', '.join(f'{value:.9g}' for value in x)} its expression takes a "
            "function of a number too large for mpmath, as exp(exp(x)) does. Give a "
            "domain=(low, high) that ends where the op has overflowed or underflowed"
        ) from None


def probe_every_scale(op: Op) -> None:
    """From 1 outwards, and then at the ends of the domain, as far as a table reaches."""
    sizes = [2.0**exponent for exponent in sorted(range(-144, 128, _STRIDE), key=abs)]
    ends = op.domain or (-math.inf, math.inf)
    for x in (*sizes, *(-size for size in sizes), *ends):
        x = max(-FLOAT32.largest, min(x, FLOAT32.largest))
        if special_value(op, x) is None:
            probe(op, (x,))
