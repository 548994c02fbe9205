"""The inputs of a run, cut into fixed blocks. A block is one call of the target."""

import bisect
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT64, Bits, Format
from fpcheck.formats.spans import Span, Spans
from fpcheck.kernels.records import BLOCK, REGIONS
from fpcheck.native.library import load_kernels
from fpcheck.storage import checksum

Block: TypeAlias = Span | Bits  # Consecutive patterns, or any in rising order.

# Each float64 needs mpmath, so blocks are smaller, and a run is a sample unless its range is small.
_FLOAT64_BLOCK = 1 << 9
FLOAT64_SAMPLE = 1 << 16


class InputSpace(ABC):
    kind: Literal["range", "sample", "list"]
    seed: int | None = None
    size: int
    block_count: int

    def __init__(self, fmt: Format, within: Spans) -> None:
        self.format, self.within = fmt, within
        self.block_size = _FLOAT64_BLOCK if fmt == FLOAT64 else BLOCK
        # Regions are the finest aligned cut of the patterns that has at most REGIONS parts.
        first, last = within[0].first, within[-1].last
        self.region_shift = next(s for s in range(65) if (last >> s) - (first >> s) < REGIONS)
        self.first_region = first >> self.region_shift
        self.region_count = (last >> self.region_shift) - self.first_region + 1

    @property
    def exhaustive(self) -> bool:
        return self.size == 1 << self.format.width

    @property
    def checksum(self) -> str | None:
        """Tells apart sets of inputs that their spans and seed do not."""
        return None

    @abstractmethod
    def block(self, index: int) -> Block: ...

    def count(self, blocks: Iterable[int]) -> int:
        return sum(self.block(index).size for index in blocks)

    def hull(self, block: Block) -> Span:
        return block if isinstance(block, Span) else Span(int(block[0]), int(block[-1]))

    def first_outside(self, withheld: Spans) -> int | None:
        """An input that is not withheld, if there is one. It is 0 where that is such an input."""
        wanted = spans.without(self.within, withheld)
        if not wanted or self.kind == "range":
            return wanted[0].first if wanted else None
        for block in (self.patterns(self.block(index)) for index in range(self.block_count)):
            for first, last in wanted:
                if (found := block[(block >= first) & (block <= last)]).size:
                    return int(found[0])
        return None

    def patterns(self, block: Block) -> Bits:
        if isinstance(block, Span):
            return np.asarray(np.arange(block.size, dtype=self.format.unsigned) + block.first)
        return block


class Enumerated(InputSpace):
    """Every pattern of some spans."""

    kind = "range"

    def __init__(self, fmt: Format, within: Spans) -> None:
        super().__init__(fmt, within)
        self.size = spans.size(within)
        counts = (s.last // self.block_size - s.first // self.block_size + 1 for s in within)
        self._first_blocks = [0, *itertools.accumulate(counts)]
        self.block_count = self._first_blocks[-1]

    def block(self, index: int) -> Span:
        which = bisect.bisect_right(self._first_blocks, index) - 1
        first, last = self.within[which]
        start = (first // self.block_size + index - self._first_blocks[which]) * self.block_size
        return Span(max(start, first), min(start + self.block_size - 1, last))


class Listed(InputSpace):
    kind = "list"

    def __init__(self, fmt: Format, patterns: Iterable[int]) -> None:
        self._bits = np.unique(np.fromiter(patterns, fmt.unsigned))
        super().__init__(fmt, (Span(int(self._bits[0]), int(self._bits[-1])),))
        self.size = len(self._bits)
        self.block_count = math.ceil(self.size / self.block_size)

    @property
    def checksum(self) -> str:
        return checksum(self._bits.astype(">u8").tobytes())

    def block(self, index: int) -> Bits:
        return self._bits[index * self.block_size : (index + 1) * self.block_size]


class Sampled(InputSpace):
    """The edge values, then one random pattern from each of many equal stretches of the rest.

    So no input comes twice, and every binade gets its share.
    """

    kind = "sample"

    def __init__(
        self, fmt: Format, within: Spans, size: int, seed: int, edges: Iterable[int]
    ) -> None:
        super().__init__(fmt, within)
        self.seed = seed
        self._edges = sorted({bits for bits in edges if spans.contains(within, bits)})
        rest = spans.without(within, (Span(bits, bits) for bits in self._edges))
        self._draws = max(size - len(self._edges), 0)
        self._stretch, self._longer = divmod(spans.size(rest), max(self._draws, 1))
        # Where each span of the rest begins, once they are laid end to end, and how far it moved.
        starts = [0, *itertools.accumulate(span.size for span in rest)][:-1]
        self._starts = np.array(starts, np.uint64)
        self._gaps = np.array([span.first for span in rest], np.uint64) - self._starts
        self.size = len(self._edges) + self._draws
        self.block_count = bool(self._edges) + math.ceil(self._draws / self.block_size)

    def count(self, blocks: Iterable[int]) -> int:
        starts = ((index - bool(self._edges)) * self.block_size for index in blocks)
        return sum(
            len(self._edges) if s < 0 else min(self.block_size, self._draws - s) for s in starts
        )

    def block(self, index: int) -> Bits:
        index -= bool(self._edges)
        if index < 0:
            return np.array(self._edges, self.format.unsigned)
        first = index * self.block_size
        places = np.empty(min(self.block_size, self._draws - first), np.uint64)
        stretches = self._stretch, self._longer, int(checksum(self.seed), 16)
        load_kernels()["draw_sample"](places.ctypes.data, first, len(places), *stretches)
        cuts = [*places.searchsorted(self._starts).tolist(), len(places)]
        for gap, (start, stop) in zip(self._gaps, itertools.pairwise(cuts), strict=True):
            if start < stop:
                places[start:stop] += gap
        return np.asarray(places, self.format.unsigned)


def edge_values(fmt: Format, special_inputs: Iterable[float], size: int) -> set[int]:
    """Zeros, infinities, NaNs, the ends of each kind of number, and the op's own special inputs."""
    smallest_normal = 1 << (fmt.precision - 1)
    landmarks = [0, smallest_normal, fmt.extreme_bits, *map(fmt.round, (0.5, 1.0, 2.0))]
    landmarks += [fmt.round(abs(x)) for x in special_inputs]
    magnitudes = {bits + step for bits in landmarks for step in (-1, 0, 1)} | {fmt.nan_bits}
    if size >= 1024:
        # Even stretches would miss all but the top few powers of two among the subnormals.
        magnitudes |= {1 << k for k in range(fmt.precision - 1)}
    return {sign + m for m in magnitudes if 0 <= m < fmt.sign_bit for sign in (0, fmt.sign_bit)}


def select_inputs(
    fmt: Format, within: Spans, sample: int | None, seed: int, special_inputs: Iterable[float] = ()
) -> InputSpace:
    if sample is None and fmt == FLOAT64:
        sample = FLOAT64_SAMPLE
    if sample is None or sample >= spans.size(within):
        return Enumerated(fmt, within)
    edges = edge_values(fmt, special_inputs, sample) | {end for span in within for end in span}
    return Sampled(fmt, within, sample, seed, edges)
