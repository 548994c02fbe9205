"""A set of inputs that a target must not be given."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Columns, Mask, Point
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Box, Span
from fpcheck.inputs.partition import BoxIndex, cut
from fpcheck.inputs.source import InputSource


class ExcludedInputs:
    def __init__(self, signature: Signature, boxes: Iterable[Box] = ()) -> None:
        self._signature, self.boxes = signature, tuple(boxes)
        self._rows = spans.union(box[0] for box in self.boxes)

    def plus(self, boxes: Iterable[Box]) -> "ExcludedInputs":
        return ExcludedInputs(self._signature, (*self.boxes, *boxes))

    def reaches(self, rows: Span) -> bool:
        """Whether any input whose first argument lies in `rows` is excluded."""
        return bool(self._rows and spans.intersection([rows], self._rows))

    def mask(self, x: Columns, rows: Span | None = None) -> Mask | None:
        """Which inputs are excluded, or None if none is.

        If `rows` holds all their first arguments, only the boxes that reach into it are tried.
        """
        rows = rows or self._signature.everything[0][0]
        if not self.reaches(rows):
            return None
        firsts, lasts = self._rows_of_boxes
        nearby = np.flatnonzero((firsts <= rows.last) & (lasts >= rows.first)).tolist()
        if len(nearby) > spans.MOST_COMPARED:
            index, is_excluded = self._partition
            found = is_excluded[index.find(x)]
        else:
            found = spans.in_boxes(x, map(self.boxes.__getitem__, nearby))
        return found if found.any() else None

    def kept(self, x: Columns) -> Columns:
        """The inputs that are not excluded."""
        excluded = self.mask(x)
        return x if excluded is None else columns.select(x, ~excluded)

    def first_outside(self, source: InputSource) -> Point | None:
        """A source's first input that is not excluded, if it has one."""
        if source.kind != "range":
            kept = (self.kept(source.batch(i).columns()) for i in range(source.batch_count))
            return next((columns.point_at(x, 0) for x in kept if len(x[0])), None)
        # The source outweighs all the boxes, so the sum is its weight only where no box is.
        alone, whole = len(self.boxes) + 1, self._signature.everything
        cells = cut(whole, [*self._weighted(), (source.axes, alone)], alone.__eq__)
        return next((tuple(span.first for span in box) for box, is_free in cells if is_free), None)

    @cached_property
    def _rows_of_boxes(self) -> NDArray[np.uint64]:
        """The first row of each box, and then the last of each."""
        return np.array([box[0] for box in self.boxes], np.uint64).T.copy()

    @cached_property
    def _partition(self) -> tuple[BoxIndex, Mask]:
        """All inputs cut into boxes that do not overlap, and which of those are excluded."""
        boxes, values = zip(*cut(self._signature.everything, self._weighted(), bool), strict=True)
        return BoxIndex.of(np.array(boxes, np.uint64).T[0]), np.array(values, bool)

    def _weighted(self) -> list[tuple[Axes, int]]:
        return [(spans.axes_of(box), 1) for box in self.boxes]
