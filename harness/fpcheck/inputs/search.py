"""A search for the float64 input with the largest error, in rounds of probes.

A probe draws inputs from all over one span, and gets a score: the typical largest error of a tile.
The first round probes wherever the sample is dense. Each later one keeps the best spans, fewer as
it goes, and probes their halves. The last few spend what is left on the very best.

A round depends only on the scores of the one before, so workers cannot change the answer.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fpcheck.formats import spans
from fpcheck.formats.columns import Columns
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Span, Spans
from fpcheck.inputs.source import ScatteredSource
from fpcheck.inputs.strata import draw
from fpcheck.kernels.records import BATCH_SIZE, STRATUM

MOST_SCORED = 4096
_WIDEST, _NARROWEST = 1 << 49, 1 << 34  # The first is cut up, and the second no longer halved.
_SEED_WIDTHS = 47, 41, 35
_FEWEST_INPUTS = 2048  # In a probe. Fewer would say little, and cost more in calls than in work.
_LARGEST_ROUND = 1 << 28  # A round is all that an interruption can lose.
# For each stage after the first: how many spans it keeps, whether it halves them, and its share.
_STAGES = [*((max(96 >> level // 2, 6), True, 1) for level in range(14)), (4, False, 4)]
_FIRST_SHARE = 2
# Beyond an end of a failing range, so many inputs are tried within each of these distances.
_WIDENING_INPUTS, _WIDENING_SCALES = 256, range(8, 56, 8)


class Round(NamedTuple):
    kept: int
    halves: bool
    size: int


def schedule(total: int) -> list[Round]:
    """The rounds of a search of about so many inputs."""
    stages = [(MOST_SCORED, False, _FIRST_SHARE), *_STAGES]
    rounds, shares = [], sum(share for *_, share in stages)
    for kept, halves, share in stages:
        size = total * share // shares
        repeats = max(-(-size // _LARGEST_ROUND), 1)
        rounds.append(Round(kept, halves, size // repeats))
        rounds += (repeats - 1) * [Round(2 * kept if halves else kept, False, size // repeats)]
    return rounds


def starting_spans(dense: Iterable[Span], seeds: Iterable[int], allowed: Spans) -> list[Span]:
    """Spans about each seed, and then the dense ones, as far as they are allowed."""
    found = [spans.region(bits >> width, width) for bits in seeds for width in _SEED_WIDTHS]
    for first, last in dense:
        starts = range(first - first % _WIDEST, last + 1, _WIDEST)
        found += [Span(max(at, first), min(at + _WIDEST - 1, last)) for at in starts]
    return list(dict.fromkeys(spans.intersection(found, allowed)))[:MOST_SCORED]


def spans_to_probe(ranked: Sequence[Span], step: Round) -> list[Span]:
    """A round's spans, from those of the round before, best first."""
    most = max(step.size // _FEWEST_INPUTS // (2 if step.halves else 1), 1)
    found = []
    for span in ranked[: min(step.kept, most)]:
        middle = span.first + span.size // 2
        is_halved = step.halves and span.size > _NARROWEST
        found += [Span(span.first, middle - 1), Span(middle, span.last)] if is_halved else [span]
    return list(dict.fromkeys(found))


def spans_beyond(failing: Iterable[Span], axis: Spans) -> Iterator[Span]:
    """Where to look for a failing range's true ends. Each round finds 8 more bits of them."""
    for first, last in failing:
        for scale in _WIDENING_SCALES:
            beyond = Span(first - (1 << scale), first - 1), Span(last + 1, last + (1 << scale))
            yield from spans.intersection(beyond, axis)


class Probes(ScatteredSource):
    """One round. Each batch is drawn from all over one span, so two may have an input in common."""

    kind, searchable = "sample", False

    def __init__(
        self,
        signature: Signature,
        axis: Spans,
        scored: Sequence[Span],
        size: int,
        widening: Iterable[Span],
        noise: int,
    ) -> None:
        super().__init__(signature, (axis,))
        self.scored, self._noise = scored, noise
        self._batches: list[tuple[int, Span, int]] = []  # Each one's place in `scored`, or -1.
        for place, span in enumerate(scored):
            each = min(max(size // len(scored), 1), span.size)
            parts = -(-each // BATCH_SIZE)
            self._batches += parts * [(place, span, each // parts)]
        self._batches += [(-1, span, min(_WIDENING_INPUTS, span.size)) for span in widening]
        self.batch_count, self.size = len(self._batches), sum(n for *_, n in self._batches)

    def place_of(self, index: int) -> int:
        """The place in `scored` of a batch's span, or -1 if it has no score."""
        return self._batches[index][0]

    def _columns(self, index: int) -> Columns:
        _, span, count = self._batches[index]
        return [draw(np.array([(span.first, span.size, count)], STRATUM), self._noise + index)]
