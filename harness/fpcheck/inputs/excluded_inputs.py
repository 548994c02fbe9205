"""The inputs that a target must not see."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT64, Bits
from fpcheck.formats.operands import Operands
from fpcheck.formats.spans import Axes, Box, Span, Spans
from fpcheck.inputs.partition import BoxIndex, columns_of, cut_rows
from fpcheck.inputs.source import InputSource


@dataclass(frozen=True)
class ExcludedInputs:
    keys: Spans = ()
    boxes: tuple[Box, ...] = ()  # Of pairs.

    @classmethod
    def of(cls, boxes: Iterable[Box]) -> "ExcludedInputs":
        boxes = tuple(boxes)
        singles = spans.union(box[0] for box in boxes if len(box) == 1)
        return cls(singles, tuple(box for box in boxes if len(box) == 2))

    def __bool__(self) -> bool:
        return bool(self.keys or self.boxes)

    def plus(self, keys: Spans) -> "ExcludedInputs":
        return replace(self, keys=spans.union([*self.keys, *keys])) if keys else self

    def mask(
        self, operands: Operands, x: Sequence[Bits], hull: Span | None = None
    ) -> NDArray[np.bool_] | None:
        """Which inputs are withheld; None if none is. `hull` saves looking at what is far away."""
        hull = hull or operands.everything
        found = []
        if nearby := spans.intersection([hull], self.keys):
            found.append(spans.among(operands.join(x), nearby))
        if self.boxes:
            rows, (firsts, lasts) = operands.box(hull)[0], self._rows_of_boxes
            places = np.flatnonzero((firsts <= rows.last) & (lasts >= rows.first))
            if len(places) > spans.MOST_COMPARED:
                index, is_withheld = self._partition
                found.append(is_withheld[index.find(x)])
            else:
                for down, across in map(self.boxes.__getitem__, places.tolist()):
                    found.append(spans.among(x[0], [down]) & spans.among(x[1], [across]))
        hidden = np.logical_or.reduce(found) if found else None
        return hidden if hidden is not None and hidden.any() else None

    @cached_property
    def _rows_of_boxes(self) -> NDArray[np.uint64]:
        """The first row of each box, and then the last of each."""
        return np.array([down for down, _ in self.boxes], np.uint64).T.copy()

    @cached_property
    def _partition(self) -> tuple[BoxIndex, NDArray[np.bool_]]:
        """All pairs cut into boxes that do not overlap, and which of those are withheld."""
        widest = Operands(FLOAT64, 2)  # Its patterns include those of every other format.
        rows = list(cut_rows(widest, self._regions(), bool))
        return BoxIndex.of(rows), np.array([value for row in rows for value in row.values], bool)

    def _regions(self) -> list[tuple[Axes, int]]:
        return [(((down,), (across,)), 1) for down, across in self.boxes]

    def kept(self, operands: Operands, keys: Bits) -> Bits:
        hidden = self.mask(operands, operands.split(keys)) if self else None
        return keys if hidden is None else keys[~hidden]

    def first_outside(self, space: InputSource) -> int | None:
        """The key of an input that is not withheld, if there is one. It is 0 where that will do."""
        if space.kind != "range":
            blocks = (space.keys(space.block(i)) for i in range(space.block_count))
            kept = (self.kept(space.operands, keys) for keys in blocks)
            return next((int(keys[0]) for keys in kept if len(keys)), None)
        if space.operands.count == 1:
            return next((span.first for span in spans.without(space.axes[0], self.keys)), None)
        # The run's own inputs outweigh all the boxes, so just they have this sum where no box is.
        alone = len(self.boxes) + 1
        regions = [*self._regions(), (space.axes, alone)]
        for row in cut_rows(space.operands, regions, lambda weight: weight == alone):
            columns = zip(columns_of(space.operands, row), row.values, strict=True)
            free = [span for span, is_free in columns if is_free]
            if free and (key := self._first_free_key(space.operands, row.span, free)) is not None:
                return key
        return None

    def _first_free_key(self, operands: Operands, rows: Span, columns: list[Span]) -> int | None:
        """The first pair in some rows and columns that is not among `keys`."""
        row = rows.first
        while row <= rows.last:
            wanted = tuple(Span(*(operands.key((row, end)) for end in span)) for span in columns)
            if free := spans.without(wanted, self.keys):
                return free[0].first
            # The span that took this row's last pair may take many more rows.
            taken_to = next(span.last for span in self.keys if span.last >= wanted[-1].last)
            row = max(row + 1, operands.patterns(taken_to)[0])
        return None
