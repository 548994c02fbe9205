"""Seeded samples: the edge values, and random inputs from all over, none of them twice."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from fpcheck.errors import UsageError
from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Columns
from fpcheck.formats.format import FLOAT64, Bits, Format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Span, Spans
from fpcheck.inputs.batch import all_patterns
from fpcheck.inputs.source import ScatteredSource
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.native.library import load_kernels
from fpcheck.storage import checksum

Words = NDArray[np.uint64]
_WIDEST_TABLE = 512
_MOST_MIDPOINTS = 1 << 15


def edge_values(
    fmt: Format, special_inputs: Iterable[float] = (), subnormals: bool = False
) -> set[int]:
    """Zeros, infinities, NaNs, the ends of each kind of number, and the op's own special inputs."""
    if fmt.is_integer:
        powers = [0, 2, *(1 << k for k in (7, 8, 15, 16, 24, 31, 32, 53, 63) if k < fmt.width)]
        return {
            sign * (p + step) % (1 << fmt.width)
            for p in powers
            for step in (-1, 0, 1)
            for sign in (1, -1)
        }
    landmarks = [0, 1 << (fmt.precision - 1), fmt.extreme_bits, *map(fmt.round, (0.5, 1.0, 2.0))]
    landmarks += [fmt.round(abs(x)) for x in special_inputs]
    magnitudes = {bits + step for bits in landmarks for step in (-1, 0, 1)} | {fmt.nan_bits}
    if subnormals:  # Even stretches would miss all but the top few of their powers of two.
        magnitudes |= {1 << k for k in range(fmt.precision - 1)}
    return {sign + m for m in magnitudes if 0 <= m < fmt.sign_bit for sign in (0, fmt.sign_bit)}


def midpoints(result: Format) -> set[int]:
    """The float64 at and beside each tie of a format, where rounding twice shows.

    float32 has too many, so it gives some from every binade.
    """
    stride = 1 if result.largest_bits < _MOST_MIDPOINTS else result.sign_bit // _MOST_MIDPOINTS + 1
    below = np.arange(result.largest_bits, -1, -stride, dtype=np.uint32)
    above = result.decode(below + 1)
    above[0] = float(result.limit)
    ties = ((result.decode(below) + above) / 2).view(np.uint64)
    beside = np.concatenate([ties - 1, ties, ties + 1])
    return {*beside.tolist(), *(beside + FLOAT64.sign_bit).tolist()}


class _Concatenated:
    """Spans laid end to end."""

    def __init__(self, axis: Spans) -> None:
        self.size = spans.size(axis)
        self._starts = np.array([0, *itertools.accumulate(s.size for s in axis)][:-1], np.uint64)
        self._gaps = np.array([span.first for span in axis], np.uint64) - self._starts

    def patterns(self, places: Words) -> Words:
        which = self._starts.searchsorted(places, "right") - 1 if len(self._starts) > 1 else 0
        return np.asarray(places + self._gaps[which])

    def rising_patterns(self, places: Words) -> Words:
        return places + self._gaps.repeat(
            np.diff(places.searchsorted(self._starts), append=len(places))
        )


def _edges_within(axis: Spans, edges: Iterable[int], dtype: np.dtype[np.unsignedinteger]) -> Bits:
    patterns = np.array(sorted({*edges, *itertools.chain(*axis)}), dtype)
    return patterns[spans.among(patterns, axis)]


class Sampled(ScatteredSource):
    """The edges, and a random pattern from each of many equal stretches, all in rising order."""

    kind = "sample"

    def __init__(
        self,
        signature: Signature,
        axis: Spans,
        size: int,
        seed: int,
        edges: Iterable[int],
        batch_size: int = BATCH_SIZE,
    ) -> None:
        super().__init__(signature, (axis,), batch_size)
        self.seed, self._edges = seed, _edges_within(axis, edges, signature.source.unsigned)
        self.size = max(size, len(self._edges))
        self._draws, self.batch_count = self.size - len(self._edges), -(-self.size // batch_size)
        self._rest = _Concatenated(
            spans.without(axis, (Span(bits, bits) for bits in self._edges.tolist()))
        )

    def count(self, batches: Iterable[int]) -> int:
        return sum(min(self.batch_size, self.size - index * self.batch_size) for index in batches)

    def _columns(self, index: int) -> Columns:
        start, stop = index * self.batch_size, min((index + 1) * self.batch_size, self.size)
        if not self._draws:
            return [self._edges[start:stop]]
        stretches = range(self._draws + 1)
        low = bisect.bisect_right(stretches, start, key=self._inputs_before) - 1
        high = bisect.bisect_left(stretches, stop, key=self._inputs_before)
        before, drawn = self._inputs_before(low), self._draw(low, high - low)
        edges = self._edges[before - low : self._inputs_before(high) - high]
        return [np.insert(drawn, drawn.searchsorted(edges), edges)[start - before : stop - before]]

    def _inputs_before(self, stretch: int) -> int:
        if stretch in (0, self._draws):
            return stretch and self.size
        length, longer = divmod(self._rest.size, self._draws)
        first = self._rest.patterns(np.array([stretch * length + min(stretch, longer)], np.uint64))
        return stretch + int(self._edges.searchsorted(first.astype(self._edges.dtype))[0])

    def _draw(self, first: int, count: int) -> Bits:
        places = np.empty(count, np.uint64)
        stretches = *divmod(self._rest.size, self._draws), int(checksum(self.seed), 16)
        load_kernels()["draw_sample"](places.ctypes.data, first, count, *stretches)
        return self._rest.rising_patterns(places).astype(self._edges.dtype)


class SampledPairs(ScatteredSource):
    """Every pair of edge values. Then each batch takes a stretch of the longer axis."""

    kind, searchable = "sample", False

    def __init__(
        self, signature: Signature, axes: Axes, size: int, seed: int, batch_size: int = BATCH_SIZE
    ) -> None:
        super().__init__(signature, axes, batch_size)
        fmt = signature.source
        self._corners = [_edges_within(axis, edge_values(fmt), fmt.unsigned) for axis in axes]
        self.seed, self._edges = seed, _crossed(*self._corners)
        edge_count = len(self._edges[0])
        self.size = max(size, edge_count)
        self._draws = self.size - edge_count
        self._edge_batches = -(-edge_count // batch_size)
        self._drawn_batches = -(-self._draws // batch_size)
        self.batch_count = self._edge_batches + self._drawn_batches
        self._lines = [_Concatenated(axis) for axis in axes]
        self._lead = int(self._lines[1].size > self._lines[0].size)
        if (most := self._lines[self._lead].size * batch_size) < self._draws:
            raise UsageError(f"a sample of these pairs can have {most:,} at most")

    def count(self, batches: Iterable[int]) -> int:
        return sum(map(self._size_of, batches))

    def _columns(self, index: int) -> Columns:
        if index < self._edge_batches:
            return columns.select(self._edges, self._slice(index))
        return self._draw(index - self._edge_batches, self._size_of(index))

    def _size_of(self, index: int) -> int:
        if index < self._edge_batches:
            return self.batch(index).size
        return min(self.batch_size, self._draws - (index - self._edge_batches) * self.batch_size)

    def _draw(self, index: int, count: int) -> Columns:
        fmt = self.signature.source
        lead, other = self._lead, 1 - self._lead
        low, stop = (self._lines[lead].size * i // self._drawn_batches for i in (index, index + 1))
        # NumPy keeps a bit generator's stream the same in every release, unlike a Generator's.
        noise = np.random.PCG64([self.seed or 0, index]).random_raw
        ends = self._lines[lead].patterns(np.array([low, stop - 1], np.uint64))
        corners = self._corners[lead][spans.among(self._corners[lead], [Span(*ends.tolist())])]
        pairs, related = self.signature.columns([]), True
        while missing := count - len(pairs[0]):
            x = self._lines[lead].patterns(_places(noise(missing), low, stop, related))
            y = self._lines[other].patterns(
                _places(noise(missing), 0, self._lines[other].size, False)
            )
            if related:
                _mix_in(x[::13], corners, noise)
                y_bits = _related_to(fmt, x, y, noise(missing))
                _mix_in(y_bits[::16], self._corners[other], noise)
                y = np.where(spans.among(y_bits, self.axes[other]), y_bits, y)
            taken = np.isin(x, corners)  # The first batches have those pairs.
            taken[taken] = np.isin(y[taken], self._corners[other])
            drawn = [bits.astype(fmt.unsigned)[~taken] for bits in ((x, y), (y, x))[lead]]
            pairs = columns.sorted_distinct(columns.concatenate([pairs, drawn]), not related)
            related = False
        return pairs


def _places(noise: Words, low: int, stop: int, to_the_ends: bool) -> Words:
    """Random places from `low` up to `stop`.

    `to_the_ends` moves some towards either end, where subnormals and small integers lie.
    """
    places = noise if stop - low == 1 << 64 else noise % np.uint64(stop - low)
    if to_the_ends:
        near = places[::7] >> (noise[::7] >> 58) % np.uint64((stop - low).bit_length())
        near[::2] = np.uint64(stop - low - 1) - near[::2]
        places[::7] = near
    return places + np.uint64(low)


def _mix_in(patterns: Words, edges: Bits, noise: Callable[[int], Words]) -> None:
    if len(edges):
        patterns[:] = edges[noise(len(patterns)) % np.uint64(len(edges))]


def _related_to(fmt: Format, x: Words, uniform: Words, noise: Words) -> Words:
    """A second argument for each x. Uniform pairs are nearly all far apart, so few are kept."""
    y_bits, fraction = uniform.copy(), 0 if fmt.is_integer else fmt.precision - 1
    dice, mask = noise >> 40, np.uint64((1 << fmt.width) - 1)

    def offsets(turn: int, least_bits: int, most_bits: int) -> Words:
        """Random offsets of either sign, for every eighth pair from `turn` on."""
        lengths = dice[turn::8] % np.uint64(most_bits - least_bits + 1) + np.uint64(least_bits)
        half = np.uint64(1) << lengths - np.uint64(1)
        return (uniform[turn::8] ^ noise[turn::8]) % (half * np.uint64(2)) - half

    binades = min(fraction + 5, fmt.width - 2)
    y_bits[1::8] = x[1::8] + offsets(1, 1, fraction or 8)  # All but equal.
    if fmt.is_integer:
        for turn in range(2, 7):  # Quotients of every length.
            y_bits[turn::8] = offsets(turn, 1, fmt.width - 1)
        return y_bits & mask
    one, magnitudes = np.uint64(fmt.round(1.0)), x & np.uint64(fmt.sign_bit - 1)
    for turn in 2, 3:  # Near enough for their digits to overlap.
        y_bits[turn::8] = x[turn::8] + offsets(turn, fraction, binades + (fraction > 32))
    # An extreme ratio, and a product near 1.
    y_bits[4::8] = np.uint64(2) * one - magnitudes[4::8] + offsets(4, fraction, binades)
    y_bits[5::8] = one + offsets(5, fraction, min(fraction + 4, binades))  # As exponents are.
    y_bits[6::8] = (
        (one + offsets(6, fraction, binades)) >> np.uint64(fraction - 2) << np.uint64(fraction - 2)
    )
    return (y_bits ^ (noise >> 63) * np.uint64(fmt.sign_bit)) & mask


def _crossed(down: Bits, across: Bits) -> Columns:
    return [down.repeat(len(across)), np.tile(across, len(down))]


class CrossedSample(ScatteredSource):
    """A sample of the first argument against one of the second, as broadcasting needs."""

    kind, searchable = "sample", False

    def __init__(
        self, signature: Signature, axes: Axes, size: int, seed: int, batch_size: int = BATCH_SIZE
    ) -> None:
        super().__init__(signature, axes, batch_size)
        self.seed, width = seed, min(math.isqrt(size), _WIDEST_TABLE)
        width = min(max(width, size // spans.size(axes[0])), batch_size)
        self._across = _sample_of(signature.arguments[1], axes[1], width, 2 * seed + 1)
        self._down = _sample_of(signature.source, axes[0], size // len(self._across), 2 * seed)
        self._height = max(batch_size // len(self._across), 1)
        self.size = len(self._down) * len(self._across)
        self.batch_count = -(-len(self._down) // self._height)

    @property
    def checksum(self) -> str:
        return "crossed"

    def _columns(self, index: int) -> Columns:
        return _crossed(self._down[index * self._height :][: self._height], self._across)


def _sample_of(fmt: Format, axis: Spans, size: int, seed: int) -> Bits:
    if size >= spans.size(axis):
        return all_patterns(axis, fmt.unsigned)
    return Sampled(Signature.of(fmt, fmt), axis, size, seed, edge_values(fmt)).all_columns()[0]
