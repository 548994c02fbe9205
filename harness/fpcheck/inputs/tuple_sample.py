"""Seeded samples of complex numbers, of triples, and of a float with an integer.

A sample of the first columns, in which none comes twice, is completed by `recipes`.
"""

import math
from collections.abc import Iterable
from itertools import chain, product

import numpy as np

from fpcheck.formats import spans
from fpcheck.formats.columns import Columns
from fpcheck.formats.format import Bits, Doubles, Format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Span, Spans
from fpcheck.inputs.edges import patterns_within
from fpcheck.inputs.enumerated import Enumerated
from fpcheck.inputs.pair_sample import Joined, Table, pair_sample
from fpcheck.inputs.partners import in_span
from fpcheck.inputs.recipes import Dice, complex_landmarks, ordinary, recipes_for
from fpcheck.inputs.sample import Guide, guided_sample
from fpcheck.inputs.source import InputSource, Listed, ScatteredSource
from fpcheck.inputs.strata import noise_of

_EDGE_SHARE = 16  # One input in so many has an edge value for its first column.
_LONGEST_RUN, _FEWEST_RUNS = 256, 1 << 16
_ROOM = 4  # Drawing distinct inputs takes so many times as many to draw from.


def sample_of_several(
    signature: Signature, axes: Axes, size: int, seed: int, batch_size: int, as_table: bool = False
) -> InputSource:
    """A sample of inputs that have more than one column. It has all combinations of edge values."""
    if signature.is_plain:
        return pair_sample(signature, axes, size, seed, batch_size, as_table)
    fmt, formats = signature.source, signature.arguments
    edges = [_edges(each, axis, signature.arity) for each, axis in zip(formats, axes, strict=True)]
    x_rest, y_rest = map(_other_numbers, formats[:2], axes, edges)

    def sample(place: int, axis: Spans, count: int, singles: Iterable[int] = ()) -> InputSource:
        landmarks = complex_landmarks(fmt) if fmt.is_complex else [1.0]
        guide = Guide([formats[place].round(s * x) for x in landmarks for s in (1, -1)])
        guide = Guide() if formats[place].is_integer else guide
        return guided_sample(
            formats[place], axis, count, 2 * seed + place, singles, guide, batch_size
        )

    def of_first(count: int) -> Signature:
        return Signature(formats[:count], signature.result)

    parts: list[InputSource] = []
    if spans.size(x_rest) >= size:
        combinations = signature.columns([*product(*(e.tolist() for e in edges))])
        parts.append(Listed(signature, combinations, batch_size))
        finite = edges[0][np.isfinite(fmt.decode(edges[0]))]
        if y_rest and len(finite) and (each := size // len(finite) // _EDGE_SHARE):
            parts.append(Table(of_first(2), axes[:2], [finite], sample(1, y_rest, each)))
        if (left := size - sum(part.size for part in parts)) > 0:
            parts.append(sample(0, x_rest, left))
    elif _count(axes[:2]) >= _ROOM * size and formats[0] == formats[1]:
        parts.append(pair_sample(of_first(2), axes[:2], size, seed, batch_size))
    else:  # The first columns have so few values that all their combinations are taken.
        few = max(k for k in range(1, len(axes)) if k == 1 or _count(axes[:k]) < _ROOM * size)
        down = Enumerated(of_first(few), axes[:few], batch_size)
        if few > 1 and down.size * len(edges[few]) > size:
            parts.append(down)
        else:
            across = sample(few, axes[few], size // down.size, edges[few].tolist())
            parts.append(Table(of_first(few + 1), axes[: few + 1], down.all_columns(), across))
    run = min(size // _FEWEST_RUNS + 1, _LONGEST_RUN)
    completed = (_Completed(signature, axes, part, (seed, k), run) for k, part in enumerate(parts))
    return Joined(signature, axes, seed, *completed)


def _count(axes: Axes) -> int:
    return math.prod(map(spans.size, axes))


def _edges(fmt: Format, axis: Spans, arity: int) -> Bits:
    """The values whose combinations a sample has. Four columns can afford only a few."""
    values: list[float]
    if fmt.is_integer:
        values = [
            sign * n for n in (0, 1, 2, 127, 150, 1024, 1075, 2**16, 2**31) for sign in (1, -1)
        ]
    elif arity > 3:
        values = [0.0, -0.0, 1.5, -1.5, fmt.value(1), fmt.largest, math.inf, -math.inf, math.nan]
    else:
        # A sine and a cosine have each pair of signs at 1, 2, 4 and 5.
        sizes = (
            0,
            fmt.value(1),
            fmt.smallest_normal,
            0.5,
            1,
            2,
            4,
            5,
            fmt.largest,
            math.inf,
            math.nan,
        )
        values = [math.copysign(size, sign) for size in sizes for sign in (1, -1)]
    ends = () if axis == spans.everything(fmt) else chain(*axis)
    return patterns_within(fmt, axis, chain(map(fmt.round, values), ends))


def _other_numbers(fmt: Format, axis: Spans, edges: Bits) -> Spans:
    finite = axis if fmt.is_integer else spans.inside(fmt, -fmt.largest, fmt.largest)
    holes = (Span(bits, bits) for bits in edges.tolist())
    return spans.without(spans.intersection(axis, finite), holes)


class _Completed(ScatteredSource):
    """The inputs of a source that has only the first columns, with the rest drawn by recipes."""

    def __init__(
        self, signature: Signature, axes: Axes, first: InputSource, seed: object, run: int
    ) -> None:
        super().__init__(signature, axes, first.batch_size)
        self._first, self._seed, self._run = first, seed, run
        self.size, self.batch_count = first.size, first.batch_count

    def count(self, batches: Iterable[int]) -> int:
        return self._first.count(batches)

    def _columns(self, index: int) -> Columns:
        x, formats = [*self._first.batch(index).columns()], self.signature.arguments
        size, values = len(x[0]), list[Doubles]()
        # NumPy keeps a bit generator's stream the same in every release, unlike a Generator's.
        noise, shape = (
            np.random.PCG64(noise_of((self._seed, index))),
            (-(-size // self._run), self._run),
        )
        with np.errstate(all="ignore"):
            for place, fmt in enumerate(formats):
                if place == len(x):
                    drawn = _patterns(fmt, self._draw(place, values, noise).ravel()[:size])
                    x.append(self._within_axis(place, drawn, index))
                if place + 1 < len(formats) and len(x) < len(formats):
                    values.append(fmt.decode(np.resize(x[place], shape)))
        return x

    def _draw(self, place: int, earlier: list[Doubles], noise: np.random.PCG64) -> Doubles:
        recipes, fmt = recipes_for(self.signature, place), self.signature.source
        drawn, chosen = np.empty_like(earlier[0]), noise.random_raw(len(earlier[0])) % len(recipes)
        for number, recipe in enumerate(recipes):
            rows = np.flatnonzero(chosen == number)
            dice = Dice(fmt, noise, (len(rows), self._run))
            drawn[rows] = recipe(dice, *(values[rows] for values in earlier))
        # A recipe has no answer for some inputs, as the unit circle has none for x = 2.
        rows = np.flatnonzero(~(np.abs(drawn).max(axis=1) <= max(fmt.largest, 2**31)))
        drawn[rows] = ordinary(Dice(fmt, noise, (len(rows), self._run)))
        return drawn

    def _within_axis(self, place: int, drawn: Bits, index: int) -> Bits:
        """Replace the patterns that lie outside a column's axis by ones from all over it."""
        fmt, axis = self.signature.arguments[place], self.axes[place]
        if axis != spans.everything(fmt):
            outside = np.flatnonzero(~spans.among(drawn, axis))
            for k, span in enumerate(axis):
                if len(share := outside[k :: len(axis)]):
                    drawn[share] = in_span(fmt, drawn[share], span, (self._seed, index, place))
        return drawn


def _patterns(fmt: Format, values: Doubles) -> Bits:
    return values.astype(fmt.part.dtype).view(fmt.unsigned)
