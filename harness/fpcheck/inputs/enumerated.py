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
        # The first argument is cut up, and so is each next one whose rows are longer than a batch.
        self._chunks, row_length = list[_Chunks](), self.size
        while not self._chunks or row_length > batch_size:
            row_length //= spans.size(axis := axes[len(self._chunks)])
            self._chunks.append(_Chunks(axis, max(batch_size // row_length, 1)))
        self.batch_count = math.prod(map(len, self._chunks))

    def surely_holds(self, x: Columns) -> Mask:
        return np.asarray(np.all([*map(spans.among, x, self.axes)], axis=0))

    def batch(self, index: int) -> ConsecutiveBatch:
        row, others = index, self.axes[len(self._chunks) :]
        for chunks in self._chunks[:0:-1]:
            row, part = divmod(row, len(chunks))
            others = (chunks[part],), *others
        return ConsecutiveBatch(index, self.signature, self._chunks[0][row], others)
