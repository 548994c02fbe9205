"""Cuts all inputs into boxes, each wholly inside or wholly outside each of some sets of them.

The first argument is cut into rows, and each row into columns of its own. So n sets that lie
apart make a few times n boxes, where one grid for all would have 4 n^2.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Axes, Box, Span


class Row(NamedTuple):
    """Consecutive first arguments, whose second arguments are all cut alike."""

    span: Span
    starts: list[int]  # Of its columns. An op of one argument has one column, which starts at 0.
    values: list[int]  # For each column. Neighbours differ.


def cut_rows(
    whole: Axes,
    weighted: Iterable[tuple[Axes, int]],
    value_of: Callable[[int], int] = int,
) -> Iterator[Row]:
    """The rows that cover the `whole` of all inputs, in rising order. Each set has a weight.

    A box's value is `value_of` the sum of the weights of the sets that hold it. Boxes that
    adjoin in a row and have one value are joined, and so are rows that are alike.
    """
    end = whole[-1][0].size
    # At each row where a set begins or has ended: how the sum changes from which column on.
    changes: dict[int, list[tuple[int, int]]] = defaultdict(list, {0: [], whole[0][0].size: []})
    for axes, weight in weighted:
        across = spans.union(axes[1]) if len(axes) > 1 else whole[-1]
        for rows in spans.union(axes[0]):
            for first, last in across:
                changes[rows.first] += (first, weight), (last + 1, -weight)
                changes[rows.last + 1] += (first, -weight), (last + 1, weight)

    steps: dict[int, int] = {0: 0}
    waiting: Row | None = None
    for first, stop in pairwise(sorted(changes)):
        for column, change in changes[first]:
            steps[column] = steps.get(column, 0) + change
            if column == end or (column and not steps[column]):
                del steps[column]
        row, columns = Row(Span(first, stop - 1), [], []), sorted(steps)
        sums = accumulate(map(steps.__getitem__, columns))
        for column, value in zip(columns, map(value_of, sums), strict=True):
            if not row.values or value != row.values[-1]:
                row.starts.append(column)
                row.values.append(value)
        if waiting and (waiting.starts, waiting.values) == (row.starts, row.values):
            row = row._replace(span=Span(waiting.span.first, row.span.last))
        elif waiting:
            yield waiting
        waiting = row
    assert waiting
    yield waiting


def boxes_of(whole: Axes, row: Row) -> list[Box]:
    stops = [*row.starts, whole[-1][0].size]
    return [(row.span, Span(first, stop - 1))[: len(whole)] for first, stop in pairwise(stops)]


@dataclass(frozen=True)
class BoxIndex:
    """Finds the box of each input. The boxes are numbered row by row."""

    row_starts: NDArray[np.uint64]
    column_starts: NDArray[np.uint64]  # Those of all the rows together.
    corners: NDArray[np.intp]  # Each box's first cell, in the grid that all those starts make.

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        starts = np.array([start for row in rows for start in row.starts], np.uint64)
        column_starts = np.array(sorted({start for row in rows for start in row.starts}), np.uint64)
        row_numbers = np.repeat(np.arange(len(rows)), [len(row.starts) for row in rows])
        return cls(
            np.array([row.span.first for row in rows], np.uint64),
            column_starts,
            row_numbers * len(column_starts) + column_starts.searchsorted(starts),
        )

    def find(self, x: Sequence[Bits]) -> NDArray[np.intp]:
        rows = self.row_starts.searchsorted(x[0], "right") - 1
        if len(self.column_starts) == 1:
            return rows
        columns = self.column_starts.searchsorted(x[1], "right") - 1
        return self.corners.searchsorted(rows * len(self.column_starts) + columns, "right") - 1
