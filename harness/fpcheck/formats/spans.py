"""Sets of bit patterns, held as sorted spans that do not touch."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fpcheck.exceptions import UsageError
from fpcheck.formats.format import Bits, Format, Real


class Span(NamedTuple):
    """Consecutive bit patterns, ends included."""

    first: int
    last: int

    @property
    def size(self) -> int:
        return self.last - self.first + 1


Spans: TypeAlias = tuple[Span, ...]
Box: TypeAlias = tuple[Span, ...]  # One span for each argument.
Axes: TypeAlias = tuple[Spans, ...]  # Spans for each argument, taken in every combination.
_BEYOND = 1 << 64  # Every pattern.
# Up to this many spans, comparing an array with each is quicker than a binary search.
MOST_COMPARED = 32


def region(number: int, shift: int) -> Span:
    """The patterns p with p >> shift == number."""
    return Span(number << shift, (number + 1 << shift) - 1)


def everything(fmt: Format) -> Spans:
    return (Span(0, (1 << fmt.width) - 1),)


def axes_of(box: Box) -> Axes:
    return tuple((span,) for span in box)


def by_bits(fmt: Format, first: int, last: int) -> Spans:
    if max(first, last) >> fmt.width:
        raise UsageError(f"{max(first, last):#x} has more than the {fmt.width} bits of {fmt.name}")
    if first > last:
        raise UsageError(
            f"the range {fmt.hex(first)} to {fmt.hex(last)} is reversed, so it is empty; "
            "put the lower bit pattern first"
        )
    return (Span(first, last),)


def by_value(fmt: Format, low: Real, high: Real) -> Spans:
    """The patterns from `low` to `high`, each rounded to the format. Zero has both signs."""
    if low != low or high != high:
        raise UsageError("a range cannot end at NaN; select NaNs by their bits")
    if low > high:
        raise UsageError("the range is reversed, so it is empty; put the lower value first")
    if fmt.is_integer:
        start, end = (int(fmt.value(fmt.round(value))) for value in (low, high))
        top = 1 << fmt.width
        sides = Span(max(start, 0), end), Span(top + start, top + min(end, -1))
        return tuple(side for side in sides if side.size > 0)
    grid = replace(fmt, saturates=not fmt.has_infinity)
    start, end = ordinal(fmt, grid.round(low)), ordinal(fmt, grid.round(high))
    nearest_negative = max(-end, int(not fmt.has_negative_zero))
    sides = Span(max(start, 0), end), Span(fmt.sign_bit + nearest_negative, fmt.sign_bit - start)
    return tuple(side for side in sides if side.size > 0)


def within_reach(fmt: Format, low: Real, high: Real) -> Spans:
    """The patterns of `by_value`, less an end that rounding changed in kind.

    A finite end takes in no infinity, an end beyond the format's limit takes in no number, and
    one that is not zero takes in no zero. The ends of a range of integers are not rounded at all.
    """
    rounded, changed_in_kind = by_value(fmt, low, high), []
    for bits in {bits for span in rounded for bits in span}:
        value = fmt.value(bits)
        if not low <= value <= high:
            end = low if value < low else high
            if fmt.is_integer or abs(value) in (0, math.inf) or not fmt.holds(end):
                changed_in_kind.append(Span(bits, bits))
    return without(rounded, changed_in_kind) if changed_in_kind else rounded


def inside(fmt: Format, low: float, high: float) -> Spans:
    """The patterns whose values lie from `low` to `high`: `by_value` with the ends rounded in."""
    rounded = by_value(fmt, low, high)
    ends = (bits for span in rounded for bits in span)
    return without(rounded, [Span(end, end) for end in ends if not low <= fmt.value(end) <= high])


def ordinal(fmt: Format, bits: int) -> int:
    """A pattern's place on the number line: neighbours are 1 apart, and both zeros are 0."""
    if fmt.is_integer:
        return int(fmt.value(bits))
    return fmt.sign_bit - bits if bits & fmt.sign_bit else bits


def contains(spans: Spans, bits: int) -> bool:
    return any(span.first <= bits <= span.last for span in spans)


def size(spans: Iterable[Span]) -> int:
    return sum(span.size for span in spans)


def hull(spans: Iterable[Span]) -> Span:
    firsts, lasts = zip(*spans, strict=True)
    return Span(min(firsts), max(lasts))


def signalling_nans(fmt: Format) -> Spans:
    signs = (0, fmt.sign_bit) if fmt.has_infinity else ()
    return tuple(Span(sign + fmt.extreme_bits + 1, sign + fmt.nan_bits - 1) for sign in signs)


def among(patterns: Bits, chosen: Iterable[Span]) -> NDArray[np.bool_]:
    """Which patterns lie in the spans."""
    joined = union(chosen)
    if len(joined) > MOST_COMPARED:
        firsts, lasts = np.array(joined, np.uint64).T
        begun, ended = firsts.searchsorted(patterns, "right"), lasts.searchsorted(patterns)
        return np.asarray(begun > ended)
    return in_boxes([patterns], zip(joined))


def in_boxes(x: Sequence[Bits], boxes: Iterable[Box]) -> NDArray[np.bool_]:
    """Which inputs lie in any of a few boxes. `x` has a column for each argument."""
    found = np.zeros(len(x[0]), bool)
    for box in boxes:
        tests = [
            bits == first if first == last else (bits >= first) & (bits <= last)
            for bits, (first, last) in zip(x, box, strict=True)
            if last - first + 1 < 1 << 8 * bits.itemsize  # Or else every pattern passes.
        ]
        found |= reduce(np.logical_and, tests) if tests else True
    return found


def boxes_between(first: Sequence[int], last: Sequence[int], whole: Axes) -> list[Box]:
    """Boxes that cover the inputs from one to another, taken in the order of tuples."""
    if len(first) == 1:
        return [(Span(first[0], last[0]),)]
    rest = tuple(map(hull, whole[1:]))
    lowest, highest = zip(*rest, strict=True)

    def in_row(row: int, start: Sequence[int], end: Sequence[int]) -> list[Box]:
        return [(Span(row, row), *box) for box in boxes_between(start, end, whole[1:])]

    if first[0] == last[0]:
        return in_row(first[0], first[1:], last[1:])
    middle = Span(first[0] + 1, last[0] - 1)
    ends = in_row(first[0], first[1:], highest) + in_row(last[0], lowest, last[1:])
    return [*ends, (middle, *rest)] if middle.size else ends


def union(spans: Iterable[Span]) -> Spans:
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.first <= joined[-1].last + 1:
            joined[-1] = Span(joined[-1].first, max(joined[-1].last, span.last))
        else:
            joined.append(span)
    return tuple(joined)


def intersection(these: Iterable[Span], those: Spans) -> Spans:
    found = []
    for first, last in these:
        for index in range(bisect_left(those, first, key=attrgetter("last")), len(those)):
            if (other := those[index]).first > last:
                break
            found.append(Span(max(first, other.first), min(last, other.last)))
    return tuple(span for span in found if span.size > 0)


def without(spans: Spans, holes: Iterable[Span]) -> Spans:
    edges = [Span(-1, -1), *union(holes), Span(_BEYOND, _BEYOND)]
    gaps = tuple(Span(edges[i].last + 1, edges[i + 1].first - 1) for i in range(len(edges) - 1))
    return intersection(spans, tuple(gap for gap in gaps if gap.size > 0))
