"""A batch: the inputs of one call of the target, in rising order."""

from abc import ABC, abstractmethod
from functools import lru_cache

import numpy as np

from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Columns, Places, Point
from fpcheck.formats.format import Bits
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Span, Spans


class Batch(ABC):
    index: int  # Its number in the check.
    size: int
    rows: Span  # The first argument's lowest and highest pattern.

    @abstractmethod
    def columns(self, places: Places | None = None) -> Columns:
        """All of its inputs, or those at some places."""

    def write(self, buffers: Columns) -> None:
        for buffer, bits in zip(buffers, self.columns(), strict=True):
            buffer[:] = bits

    @property
    def ends(self) -> tuple[Point, Point]:
        x = self.columns(np.array([0, self.size - 1]))
        return columns.point_at(x, 0), columns.point_at(x, 1)


class ScatteredBatch(Batch):
    """Any inputs, which it holds one by one."""

    def __init__(self, index: int, x: Columns) -> None:
        self.index, self.size, self._x = index, len(x[0]), x
        self.rows = Span(int(x[0][0]), int(x[0][-1]))

    def columns(self, places: Places | None = None) -> Columns:
        return self._x if places is None else columns.select(self._x, places)


class ConsecutiveBatch(Batch):
    """Consecutive first arguments, each with every combination of the `others`."""

    def __init__(self, index: int, signature: Signature, rows: Span, others: Axes = ()) -> None:
        self.index, self.rows, self.others, self._signature = index, rows, others, signature
        self.size = rows.last - rows.first + 1
        for axis in others:
            self.size *= spans.size(axis)

    def columns(self, places: Places | None = None) -> Columns:
        if places is None:
            x = [np.empty(self.size, fmt.unsigned) for fmt in self._signature.arguments]
            self.write(x)
            return x
        shape = self.rows.size, *map(spans.size, self.others)
        row, *rest = np.unravel_index(places, shape) if self.others else (places,)
        x = [row.astype(self._signature.source.unsigned) + self.rows.first]
        return x + [axis[at] for axis, at in zip(self._other_patterns(), rest, strict=True)]

    def write(self, buffers: Columns) -> None:
        rows = np.arange(self.rows.size, dtype=buffers[0].dtype) + self.rows.first
        before = 1  # How many combinations the earlier arguments have.
        for buffer, patterns in zip(buffers, [rows, *self._other_patterns()], strict=True):
            buffer.reshape(before, len(patterns), -1)[...] = patterns[:, None]
            before *= len(patterns)

    def _other_patterns(self) -> Columns:
        formats = self._signature.arguments[1:]
        return [
            all_patterns(axis, f.unsigned) for axis, f in zip(self.others, formats, strict=True)
        ]


@lru_cache(2)
def all_patterns(axis: Spans, dtype: np.dtype[np.unsignedinteger]) -> Bits:
    return np.concatenate([np.arange(span.size, dtype=dtype) + span.first for span in axis])
