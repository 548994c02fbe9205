"""A source of inputs. It cuts them into batches that are the same however the work is shared."""

import bisect
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Columns, Mask, Point
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Spans
from fpcheck.inputs.batch import Batch, ScatteredBatch
from fpcheck.kernels.records import BATCH_SIZE, PAIR, REGIONS
from fpcheck.storage import checksum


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

    def region_of(self, patterns: NDArray[Any]) -> NDArray[np.uint16]:
        return np.asarray((patterns >> self.shift) - self.first, np.uint16)


class InputSource(ABC):
    kind: Literal["range", "sample", "list"]
    seed: int | None = None
    size: int
    batch_count: int
    searchable = True  # Whether the batches rise too, so that an input's batch is quickly found.

    def __init__(self, signature: Signature, axes: Axes, batch_size: int = BATCH_SIZE) -> None:
        self.signature, self.axes, self.batch_size = signature, axes, batch_size
        self.cuts = [Cut.of(axis, round(REGIONS ** (1 / len(axes[:PAIR])))) for axis in axes[:PAIR]]
        self.region_count = math.prod(cut.regions for cut in self.cuts)

    @abstractmethod
    def batch(self, index: int) -> Batch: ...

    @property
    def exhaustive(self) -> bool:
        return self.size == 1 << self.signature.input_bits

    @property
    def checksum(self) -> str | None:
        """A checksum that tells apart sets of inputs whose spans and seed are the same."""
        return None

    def count(self, batches: Iterable[int]) -> int:
        return sum(self.batch(index).size for index in batches)

    def all_columns(self) -> Columns:
        return columns.concatenate(self.batch(index).columns() for index in range(self.batch_count))

    def region_of(self, x: Sequence[NDArray[Any]]) -> NDArray[np.uint16]:
        regions = self.cuts[0].region_of(x[0])
        for cut, bits in zip(self.cuts[1:], x[1:], strict=False):
            regions = regions * np.uint16(cut.regions) + cut.region_of(bits)
        return regions

    def batch_near(self, point: Point) -> int:
        """The only batch of a searchable source that can hold an input."""
        indices = range(self.batch_count - 1)
        return bisect.bisect_left(indices, point, key=lambda index: self.batch(index).ends[1])

    def surely_holds(self, x: Columns) -> Mask:
        """Which inputs are among its own. Unless it is searchable, none is known to be."""
        found = np.zeros(len(x[0]), bool)
        if self.searchable and len(found):
            lowest, highest = zip(*columns.hull(x), strict=True)
            for index in range(self.batch_near(lowest), self.batch_near(highest) + 1):
                found |= columns.among(x, self.batch(index).columns())
        return found


class ScatteredSource(InputSource):
    """A source whose batches hold their inputs one by one."""

    @abstractmethod
    def _columns(self, index: int) -> Columns: ...

    def batch(self, index: int) -> Batch:
        return ScatteredBatch(index, self._columns(index))

    def _slice(self, index: int) -> slice:
        return slice(index * self.batch_size, (index + 1) * self.batch_size)


class Listed(ScatteredSource):
    kind = "list"

    def __init__(self, signature: Signature, x: Columns, batch_size: int) -> None:
        self._x = columns.sorted_distinct(x)
        super().__init__(signature, spans.axes_of(columns.hull(self._x)), batch_size)
        self.size = len(self._x[0])
        self.batch_count = math.ceil(self.size / batch_size)

    @cached_property
    def checksum(self) -> str:
        # Stored baselines have it of each input's patterns, written side by side as one number.
        numbers: Any = 0
        for fmt, bits in zip(self.signature.arguments, self._x, strict=True):
            numbers = numbers << fmt.width | bits.astype(object)
        return checksum(numbers.tolist())

    def _columns(self, index: int) -> Columns:
        return columns.select(self._x, self._slice(index))
