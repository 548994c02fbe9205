"""The float64 inputs at which an op changes in kind, where implementations often fail."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice, pairwise

import mpmath

from fpcheck.formats.format import FLOAT64
from fpcheck.reference.branches import bisect_change
from fpcheck.reference.exact import Value, evaluate, special_value
from fpcheck.reference.table import Table

_MOST = 16  # Of each kind and sign. An op that oscillates has more, and those nearest 1 are kept.
# Where exp(x), exp(x^2) and x^2 overflow or underflow, since implementations go through those.
_EXP_LIMITS = 709.782712893384, 708.3964185322641, 745.1332191019411
_ON_THE_WAY = 1.0, 2.0**512, 2.0**-511, 2.0**-537, *_EXP_LIMITS, *map(math.sqrt, _EXP_LIMITS)
# The binary exponents at which a result vanishes, is subnormal or overflows; and some at which its
# ULP doubles at an ordinary size.
_RANGE_LIMITS, _ORDINARY_POWERS = (-1075, -1022, 1024), (-2, -1, 0, 1, 2)


def find_landmarks(table: Table) -> list[int]:
    """The patterns of zeros, poles and the domain's ends, and where results cross powers of 2."""
    op = table.op

    @cache
    def value_at(bits: int) -> Value:
        x = FLOAT64.value(bits)
        special = special_value(op, x)
        return evaluate(op, (x,), table.precision_at(x)) if special is None else special

    kinds: list[Callable[[int], object]] = [
        lambda bits: _sign(value_at(bits)),
        lambda bits: _zone(value_at(bits), _RANGE_LIMITS),
        lambda bits: _zone(value_at(bits), _ORDINARY_POWERS),
    ]
    found = [
        bits
        for kind in kinds
        for sign in (0, FLOAT64.sign_bit)
        for bits in islice(_changes(kind, sign), _MOST)
    ]
    named = [*sorted(op.breakpoints, key=abs)[:_MOST], *(op.domain or ())]
    named += [sign * x for x in _ON_THE_WAY for sign in (1, -1)]
    return sorted({*found, *(FLOAT64.round(float(x)) for x in named if math.isfinite(x))})


def _sign(value: Value) -> str:
    return "nan" if value != value else "negative" if value < 0 else "positive"


def _zone(value: Value, exponents: tuple[int, ...]) -> int:
    """How many of some powers of two a value's magnitude has reached."""
    return -1 if value != value else bisect_left(exponents, mpmath.mag(value))


def _changes(kind: Callable[[int], object], sign: int) -> Iterator[int]:
    """The patterns of one sign at which a kind has just changed, from 1 outwards."""
    one = sign + FLOAT64.round(1.0)
    gaps = pairwise(sign + bits for bits in _scanned())
    for low, high in sorted(gaps, key=lambda gap: abs(gap[0] - one)):
        while kind(low) != kind(high):
            low = bisect_change(low, high, kind) + 1
            yield low


@cache
def _scanned() -> list[int]:
    """The magnitudes between which changes are looked for, closest from 1/4 to 32.

    None is round, since a zero or a pole that lay on one would count as two changes.
    """
    exponents = [*range(-1072, -8, 28), *range(-8, -2), *range(5, 12), *range(12, 1024, 28)]
    sizes = [2.0**k for k in exponents] + [
        2 ** (k // 32) * (1 + k % 32 / 32) for k in range(-64, 160)
    ]
    return sorted({FLOAT64.round(float(size)) | 1 for size in sizes} | {FLOAT64.largest_bits})
