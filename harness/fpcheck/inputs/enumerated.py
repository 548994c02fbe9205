"""Every pattern of some spans, in every combination of the arguments."""

import bisect
import itertools
import math

import numpy as np

from fpcheck.formats import spans
from fpcheck.formats.columns import Columns, Mask
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Span, Spans
from fpcheck.inputs.batch import ConsecutiveBatch
from fpcheck.inputs.source import InputSource


class _Chunks:
    """Spans, cut at the multiples of a length."""

    def __init__(self, axis: Spans, length: int) -> None:
        self._axis, self._length = axis, length
        counts = (span.last // length - span.first // length + 1 for span in axis)
        self._starts = [0, *itertools.accumulate(counts)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Span:
        which = bisect.bisect_right(self._starts, index) - 1
        first, last = self._axis[which]
        start = (first // self._length + index - self._starts[which]) * self._length
        return Span(max(start, first), min(start + self._length - 1, last))


class Enumerated(InputSource):
    kind = "range"

    def __init__(self, signature: Signature, axes: Axes, batch_size: int) -> None:
        super().__init__(signature, axes, batch_size)
        self.size = math.prod(map(spans.size, axes))
        row_length = self.size // spans.size(axes[0])
        self._rows = _Chunks(axes[0], max(batch_size // row_length, 1))
        # A row that is longer than a batch is cut up too.
        self._row_parts = _Chunks(axes[1], batch_size) if row_length > batch_size else None
        self.batch_count = len(self._rows) * (len(self._row_parts) if self._row_parts else 1)

    def surely_holds(self, x: Columns) -> Mask:
        return np.asarray(np.all([*map(spans.among, x, self.axes)], axis=0))

    def batch(self, index: int) -> ConsecutiveBatch:
        if self._row_parts is None:
            return ConsecutiveBatch(index, self.signature, self._rows[index], self.axes[1:])
        row, part = divmod(index, len(self._row_parts))
        return ConsecutiveBatch(index, self.signature, self._rows[row], ((self._row_parts[part],),))
