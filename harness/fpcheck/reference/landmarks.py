"""The inputs at which an op changes in kind, where implementations often fail."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice, pairwise

import mpmath
import numpy as np

from fpcheck.formats.format import FLOAT32, Format
from fpcheck.reference.branches import bisect_change
from fpcheck.reference.exact import Value, evaluate, special_value
from fpcheck.reference.table import Table

_MOST = 16  # Of each kind and sign. An op that oscillates has more, and those nearest 1 are kept.
_ORDINARY_POWERS = -2, -1, 0, 1, 2  # Binary exponents at which a result's ULP doubles.
_LN2 = 0.6931471805599453


def find_landmarks(table: Table, fmt: Format) -> list[int]:
    """The patterns of zeros, poles and the domain's ends, and where results cross powers of 2."""
    op = table.op

    @cache
    def value_at(bits: int) -> Value:
        if fmt.name == FLOAT32.name:
            anchor, remainder, _ = table.estimate(np.array([bits], np.uint32)).item()
            return anchor + remainder
        x = fmt.value(bits)
        special = special_value(op, x)
        return evaluate(op, (x,), table.precision_at(x)) if special is None else special

    # The binary exponents at which a result vanishes, is subnormal or overflows.
    limits = fmt.emin - fmt.precision, fmt.emin, 2 - fmt.emin
    kinds: list[Callable[[int], object]] = [
        lambda bits: _sign(value_at(bits)),
        lambda bits: _zone(value_at(bits), limits),
        lambda bits: _zone(value_at(bits), _ORDINARY_POWERS),
    ]
    found = [
        bits
        for kind in kinds
        for sign in (0, fmt.sign_bit)
        for bits in islice(_changes(fmt, kind, sign), _MOST)
    ]
    # Implementations go through exp(x), exp(x^2) and x^2, which reach those limits here.
    of_exp = [abs(exponent) * _LN2 for exponent in limits]
    on_the_way = 1.0, *of_exp, *map(math.sqrt, of_exp), *(2.0 ** (k // 2) for k in limits)
    named = [*sorted(op.breakpoints, key=abs)[:_MOST], *(op.domain or ())]
    named += [sign * x for x in on_the_way for sign in (1, -1)]
    return sorted({*found, *(fmt.round(float(x)) for x in named if fmt.holds(float(x)))})


def _sign(value: Value) -> str:
    return "nan" if value != value else "negative" if value < 0 else "positive"


def _zone(value: Value, exponents: tuple[int, ...]) -> int:
    """How many of some powers of two a value's magnitude has reached."""
    return -1 if value != value else bisect_left(exponents, mpmath.mag(value))


def _changes(fmt: Format, kind: Callable[[int], object], sign: int) -> Iterator[int]:
    """The patterns of one sign at which a kind has just changed, from 1 outwards."""
    one = sign + fmt.round(1.0)
    gaps = pairwise(sign + bits for bits in _scanned(fmt))
    for low, high in sorted(gaps, key=lambda gap: abs(gap[0] - one)):
        while kind(low) != kind(high):
            low = bisect_change(low, high, kind) + 1
            yield low


@cache
def _scanned(fmt: Format) -> list[int]:
    """The magnitudes between which changes are looked for, closest from 1/4 to 32.

    None is round, since a zero or a pole that lay on one would count as two changes.
    """
    small, large = range(fmt.emin - fmt.precision + 3, -8, 28), range(12, 2 - fmt.emin, 28)
    sizes = [2.0**k for k in (*small, *range(-8, -2), *range(5, 12), *large)]
    sizes += [2 ** (k // 32) * (1 + k % 32 / 32) for k in range(-64, 160)]
    return sorted({fmt.round(float(size)) | 1 for size in sizes} | {fmt.largest_bits})
