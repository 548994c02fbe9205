"""Cuts all inputs into boxes, each wholly inside or wholly outside each of some sets of them.

The first argument is cut into rows, and each row is cut by the other arguments in its own way. So
n sets that lie apart make a few times n boxes, where one grid for all pairs would have 4 n^2.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Axes, Box, Span

Cell: TypeAlias = tuple[Box, int]  # A box and its value.
Weighted: TypeAlias = Iterable[tuple[Axes, int]]
Row: TypeAlias = tuple[Span, list[Cell]]  # First arguments, and how the others are cut there.


def cut(whole: Axes, weighted: Weighted, value_of: Callable[[int], int] = int) -> Iterator[Cell]:
    """The boxes that cover the `whole` of all inputs, in rising order. Each set has a weight.

    A box's value is `value_of` the sum of the weights of the sets that hold it. Neighbouring rows
    that are cut alike are joined. A set that lacks the last axes takes in all of them.
    """
    sets = [((*axes, *whole[len(axes) :]), weight) for axes, weight in weighted]
    rows = _rows_by_sweep if len(whole) <= 2 else _rows_by_recursion
    for span, cells in _joined(rows(whole, sets, value_of)):
        yield from (((span, *box), value) for box, value in cells)


def _joined(rows: Iterator[Row]) -> Iterator[Row]:
    span, cells = next(rows)
    for next_span, next_cells in rows:
        if next_cells == cells:
            span = Span(span.first, next_span.last)
        else:
            yield span, cells
            span, cells = next_span, next_cells
    yield span, cells


def _rows_by_recursion(
    whole: Axes, sets: Sequence[tuple[Axes, int]], value_of: Callable[[int], int]
) -> Iterator[Row]:
    ends = {end for axes, _ in sets for first, last in axes[0] for end in (first, last + 1)}
    for first, stop in pairwise(sorted(ends | {0, whole[0][0].size})):
        here = [(axes[1:], weight) for axes, weight in sets if spans.contains(axes[0], first)]
        yield Span(first, stop - 1), [*cut(whole[1:], here, value_of)]


def _rows_by_sweep(whole: Axes, sets: Weighted, value_of: Callable[[int], int]) -> Iterator[Row]:
    """The rows for one or two arguments. Each is worked out from the one before."""
    end = whole[-1][0].size
    # At each row where a set begins or has ended: how the sum changes from which column on.
    changes: dict[int, list[tuple[int, int]]] = defaultdict(list, {0: [], whole[0][0].size: []})
    for axes, weight in sets:
        across = spans.union(axes[1]) if len(axes) > 1 else whole[-1]
        for rows in spans.union(axes[0]):
            for first, last in across:
                changes[rows.first] += (first, weight), (last + 1, -weight)
                changes[rows.last + 1] += (first, -weight), (last + 1, weight)

    steps: dict[int, int] = {0: 0}
    for first, stop in pairwise(sorted(changes)):
        for column, change in changes[first]:
            steps[column] = steps.get(column, 0) + change
            if column == end or (column and not steps[column]):
                del steps[column]
        columns, starts, values = sorted(steps), list[int](), list[int]()
        sums = accumulate(map(steps.__getitem__, columns))
        for column, value in zip(columns, map(value_of, sums), strict=True):
            if not values or value != values[-1]:
                starts.append(column)
                values.append(value)
        boxes = ((Span(a, b - 1),)[: len(whole) - 1] for a, b in pairwise([*starts, end]))
        yield Span(first, stop - 1), [*zip(boxes, values, strict=True)]


@dataclass(frozen=True)
class BoxIndex:
    """Finds the box of each input, among those that `cut` gave, one argument at a time."""

    starts: list[NDArray[np.uint64]]  # For each argument, every pattern at which a box begins.
    # For each argument, the parts that it cuts the earlier arguments' parts into. A part is named
    # by the number of the one that it lies in, times the number of starts, plus its own start's.
    parts: list[NDArray[np.intp]]

    @classmethod
    def of(cls, corners: NDArray[np.uint64]) -> Self:
        """`corners` has a row for each argument, with each box's lowest pattern."""
        starts, parts, within = [], [], np.zeros(corners.shape[1], np.intp)
        for firsts in corners:
            distinct, ranks = np.unique(firsts, return_inverse=True)
            named, within = np.unique(within * len(distinct) + ranks, return_inverse=True)
            starts.append(distinct)
            parts.append(named)
        return cls(starts, parts)

    def find(self, x: Sequence[Bits]) -> NDArray[np.intp]:
        found = self.starts[0].searchsorted(x[0], "right") - 1
        for bits, starts, parts in zip(x[1:], self.starts[1:], self.parts[1:], strict=True):
            if len(starts) > 1:
                ranks = starts.searchsorted(bits, "right") - 1
                found = parts.searchsorted(found * len(starts) + ranks, "right") - 1
        return found
