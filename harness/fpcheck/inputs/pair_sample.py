"""Seeded samples of pairs, in which none comes twice."""

import bisect
import math
from collections.abc import Iterable
from functools import partial
from itertools import accumulate, chain

import numpy as np

from fpcheck.formats import spans
from fpcheck.formats.columns import Columns
from fpcheck.formats.format import Bits, Format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Span, Spans
from fpcheck.inputs.batch import all_patterns
from fpcheck.inputs.edges import edge_values
from fpcheck.inputs.partners import Partners
from fpcheck.inputs.sample import Guide, guided_sample
from fpcheck.inputs.source import InputSource, Listed, ScatteredSource
from fpcheck.inputs.strata import Stratified
from fpcheck.storage import checksum

_WIDEST_TABLE = 512
_EDGE_SHARE = 16  # One pair in so many has an edge value for its x.
_LONGEST_RUN, _FEWEST_RUNS = 256, 1 << 13
_MOST_FOR_ONE_X = 1024  # With more y than this for each x, they need not be related to it.


def pair_sample(
    signature: Signature, axes: Axes, size: int, seed: int, batch_size: int, as_table: bool = False
) -> InputSource:
    """A sample with every pair of edge values. Broadcasting needs it `as_table` of x against y."""
    fmt, x_count = signature.source, spans.size(axes[0])
    sample_of_y = partial(_sample_of, fmt, seed=2 * seed + 1, batch_size=batch_size)
    table, joined = partial(Table, signature, axes), partial(Joined, signature, axes, seed)
    if as_table:
        across = sample_of_y(axes[1], max(min(math.isqrt(size), _WIDEST_TABLE), size // x_count))
        down = _sample_of(fmt, axes[0], size // across.size, 2 * seed, batch_size)
        return joined(table(down.all_columns(), across))
    rest = _without_edges(fmt, axes[0])
    if not rest or _y_for_each_x(x_count, size) > min(_MOST_FOR_ONE_X, batch_size):
        # Every x meets the same y, and some meet a spare one too, to make up the size.
        every_x = all_patterns(axes[0], fmt.unsigned)
        spare = [(span.first,) for span in _without_edges(fmt, axes[1])[:1]]
        others = spans.without(axes[1], (Span(bits, bits) for (bits,) in spare))
        whole = table([every_x], sample_of_y(others, size // x_count))
        if not (spare and size > whole.size):
            return joined(whole)
        one = Signature.of(fmt, fmt)
        return joined(
            whole,
            table([every_x[: size - whole.size]], Listed(one, one.columns(spare), batch_size)),
        )
    edges = all_patterns(spans.without(axes[0], rest), fmt.unsigned)
    at_edges = table([edges], sample_of_y(axes[1], size // len(edges) // _EDGE_SHARE))
    if size <= at_edges.size:
        return joined(at_edges)
    return joined(
        at_edges, _Related(signature, (rest, axes[1]), size - at_edges.size, 2 * seed, batch_size)
    )


def _without_edges(fmt: Format, axis: Spans) -> Spans:
    return spans.without(axis, (Span(bits, bits) for bits in chain(edge_values(fmt), *axis)))


def _y_for_each_x(x_count: int, size: int) -> int:
    """So many that three x in four can be left out, and the rest can go where faults are."""
    return -(-4 * size // x_count)


def _sample_of(fmt: Format, axis: Spans, size: int, seed: int, batch_size: int) -> Stratified:
    return guided_sample(
        fmt, axis, size, seed, chain(edge_values(fmt), *axis), _guide(fmt), batch_size
    )


def _guide(fmt: Format) -> Guide:
    return Guide([] if fmt.is_integer else [fmt.round(1.0), fmt.round(-1.0)])


class Table(ScatteredSource):
    """Each of some values of the first columns, with each of a sample of the next one."""

    def __init__(
        self, signature: Signature, axes: Axes, down: Columns, across: InputSource
    ) -> None:
        super().__init__(signature, axes, across.batch_size)
        self._down, self._across = down, across
        self._height = max(self.batch_size // across.size, 1)
        self.size = len(down[0]) * across.size
        self.batch_count = -(-len(down[0]) // self._height) * across.batch_count

    def _columns(self, index: int) -> Columns:
        rows, part = divmod(index, self._across.batch_count)
        down = [bits[rows * self._height :][: self._height] for bits in self._down]
        (across,) = self._across.batch(part).columns()
        return [*(bits.repeat(len(across)) for bits in down), np.tile(across, len(down[0]))]


class _Related(ScatteredSource):
    """Each x of a sample with a y that is related to it; or with several, if there are few x."""

    def __init__(
        self, signature: Signature, axes: Axes, size: int, seed: int, batch_size: int
    ) -> None:
        super().__init__(signature, axes, batch_size)
        fmt, self.seed = signature.source, seed
        self._each = min(_y_for_each_x(spans.size(axes[0]), size), spans.size(axes[1]), batch_size)
        rows, height = -(-size // self._each), batch_size // self._each
        self._x = guided_sample(fmt, axes[0], rows, seed, guide=_guide(fmt), batch_size=height)
        self._partners, self._run = (
            Partners(fmt, axes[1]),
            min(size // _FEWEST_RUNS + 1, _LONGEST_RUN),
        )
        self.size, self.batch_count = min(size, self._x.size * self._each), self._x.batch_count

    def count(self, batches: Iterable[int]) -> int:
        return sum(self._inputs_before(index + 1) - self._inputs_before(index) for index in batches)

    def _inputs_before(self, index: int) -> int:
        return min(self._x.inputs_before(index) * self._each, self.size)

    def _columns(self, index: int) -> Columns:
        (x,) = self._x.batch(index).columns()
        if self._each == 1:
            return [x, self._partners.draw(x, self._run, (self.seed, index))]
        y = self._partners.draw(np.tile(x, self._each), min(self._run, len(x)), (self.seed, index))
        y, count = _rising_rows(y.reshape(self._each, -1).T, self.axes[1]), self.count([index])
        return [x.repeat(self._each)[:count], y.ravel()[:count]]


def _rising_rows(table: Bits, axis: Spans) -> Bits:
    """Sort each row of patterns, and move any that repeats to a free one nearby on their axis."""
    starts = np.array([0, *accumulate(span.size for span in axis[:-1])], table.dtype)
    firsts, order = (
        np.array([span.first for span in axis], table.dtype),
        np.arange(table.shape[1], dtype=table.dtype),
    )
    table = np.sort(np.ascontiguousarray(table), axis=1)
    places = table - (firsts - starts)[firsts.searchsorted(table, "right") - 1 if axis[1:] else 0]
    raised = np.maximum.accumulate(np.maximum(places, order) - order, axis=1)
    places = np.minimum(raised, spans.size(axis) - len(order)) + order
    moved: Bits = (
        places + (firsts - starts)[starts.searchsorted(places, "right") - 1 if axis[1:] else 0]
    )
    return moved


class Joined(ScatteredSource):
    """The batches of some samples that have no input in common, one after another."""

    kind, searchable = "sample", False

    def __init__(self, signature: Signature, axes: Axes, seed: int, *parts: InputSource) -> None:
        super().__init__(signature, axes, parts[0].batch_size)
        self.seed, self._parts, self.size = seed, parts, sum(part.size for part in parts)
        *self._starts, self.batch_count = accumulate((p.batch_count for p in parts), initial=0)

    @property
    def checksum(self) -> str:
        return checksum([(part.size, part.batch_count) for part in self._parts])

    def count(self, batches: Iterable[int]) -> int:
        return sum(part.count([index]) for part, index in map(self._part_of, batches))

    def _part_of(self, index: int) -> tuple[InputSource, int]:
        place = bisect.bisect_right(self._starts, index) - 1
        return self._parts[place], index - self._starts[place]

    def _columns(self, index: int) -> Columns:
        part, own_index = self._part_of(index)
        return part.batch(own_index).columns()
