"""The inputs of a run, cut into fixed blocks. A block is one call of the target."""

import bisect
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.formats.operands import Operands
from fpcheck.formats.spans import Axes, Span, Spans
from fpcheck.kernels.records import BATCH_SIZE, REGIONS
from fpcheck.storage import checksum


class Rectangle(NamedTuple):
    """Consecutive first arguments, each with the same second ones."""

    rows: Span
    columns: Spans

    @property
    def size(self) -> int:
        return self.rows.size * spans.size(self.columns)


Block: TypeAlias = Span | Rectangle | Bits  # The last is any keys, in rising order.


class Cut(NamedTuple):
    """Region i of one argument holds the patterns p with p >> shift == first + i."""

    shift: int = 0
    first: int = 0
    regions: int = 1

    @classmethod
    def of(cls, axis: Spans, most: int) -> "Cut":
        """The finest aligned cut that has at most so many regions."""
        first, last = axis[0].first, axis[-1].last
        shift = next(s for s in range(65) if (last >> s) - (first >> s) < most)
        return cls(shift, first >> shift, (last >> shift) - (first >> shift) + 1)

    def region_of(self, patterns: NDArray[Any]) -> NDArray[Any]:
        regions: NDArray[Any] = (patterns >> self.shift) - self.first
        return regions


class InputSource(ABC):
    kind: Literal["range", "sample", "list"]
    seed: int | None = None
    size: int
    block_count: int
    searchable = True  # Whether a key's block is quickly found. In a sample of pairs it is not.

    def __init__(self, operands: Operands, axes: Axes, block_size: int = BATCH_SIZE) -> None:
        self.operands, self.format, self.axes = operands, operands.format, axes
        self.block_size = block_size
        most = REGIONS if operands.count == 1 else math.isqrt(REGIONS)
        self.rows, self.columns, *_ = *(Cut.of(axis, most) for axis in axes), Cut()
        self.region_count = self.rows.regions * self.columns.regions

    @property
    def exhaustive(self) -> bool:
        return self.size == 1 << self.operands.width

    @property
    def checksum(self) -> str | None:
        """Tells apart sets of inputs that their spans and seed do not."""
        return None

    @abstractmethod
    def block(self, index: int) -> Block: ...

    def count(self, blocks: Iterable[int]) -> int:
        return sum(self.block(index).size for index in blocks)

    def hull(self, block: Block) -> Span:
        """Of its keys."""
        if isinstance(block, Rectangle):
            return Span(
                *map(self.operands.key, zip(block.rows, spans.hull(block.columns), strict=True))
            )
        return block if isinstance(block, Span) else Span(int(block[0]), int(block[-1]))

    def block_near(self, key: int) -> int:
        """If it is searchable, the only one that can hold a key."""
        ends = range(self.block_count - 1)
        return bisect.bisect_left(ends, key, key=lambda index: self.hull(self.block(index)).last)

    def surely_holds(self, keys: Bits) -> NDArray[np.bool_]:
        """False throughout unless it is searchable."""
        found = np.zeros(len(keys), bool)
        if self.searchable and len(keys):
            first, last = (self.block_near(int(key)) for key in (keys.min(), keys.max()))
            for held in (self.keys(self.block(index)) for index in range(first, last + 1)):
                found |= held[held.searchsorted(keys) % len(held)] == keys
        return found

    def keys(self, block: Block, places: NDArray[np.intp] | None = None) -> Bits:
        """All, or those at some places."""
        if isinstance(block, Span | Rectangle) and places is None:
            places = np.arange(block.size)
        if isinstance(block, Span):
            return np.asarray(np.asarray(places, self.operands.dtype) + block.first)
        if isinstance(block, Rectangle):
            columns = all_patterns(block.columns, self.format.unsigned)
            row, column = np.divmod(np.asarray(places), len(columns))
            return self.operands.join(
                [row.astype(columns.dtype) + block.rows.first, columns[column]]
            )
        return block if places is None else block[places]


@lru_cache(2)
def all_patterns(axis: Spans, dtype: np.dtype[np.unsignedinteger]) -> Bits:
    return np.concatenate([np.arange(span.size, dtype=dtype) + span.first for span in axis])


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
    """Every pattern of some spans, or every pair."""

    kind = "range"

    def __init__(self, operands: Operands, axes: Axes, block_size: int = BATCH_SIZE) -> None:
        super().__init__(operands, axes, block_size)
        self.size = math.prod(map(spans.size, axes))
        width = self.size // spans.size(axes[0])
        self._rows = _Chunks(axes[0], max(block_size // width, 1))
        # A row that is longer than a block is cut up too.
        self._columns = _Chunks(axes[1], block_size) if width > block_size else None
        self.block_count = len(self._rows) * len(self._columns or [axes])

    def surely_holds(self, keys: Bits) -> NDArray[np.bool_]:
        inside = map(spans.among, self.operands.split(keys), self.axes)
        return np.asarray(np.all([*inside], axis=0))

    def block(self, index: int) -> Span | Rectangle:
        if self.operands.count == 1:
            return self._rows[index]
        if not self._columns:
            return Rectangle(self._rows[index], self.axes[1])
        row, column = divmod(index, len(self._columns))
        return Rectangle(self._rows[row], (self._columns[column],))


class Listed(InputSource):
    kind = "list"

    def __init__(
        self, operands: Operands, keys: Iterable[int], block_size: int = BATCH_SIZE
    ) -> None:
        self._keys = np.array(sorted(set(keys)), operands.dtype)
        axes = tuple((Span(int(a.min()), int(a.max())),) for a in operands.split(self._keys))
        super().__init__(operands, axes, block_size)
        self.size = len(self._keys)
        self.block_count = math.ceil(self.size / block_size)

    @property
    def checksum(self) -> str:
        return checksum(self._keys.tolist())

    def block(self, index: int) -> Bits:
        return self._keys[index * self.block_size : (index + 1) * self.block_size]
