"""A search for the input with the largest error, in rounds of probes.

A probe draws inputs from all over one box, and gets a score: its typical largest error.
The first round probes wherever the sample is dense. Each later one keeps the best boxes, fewer as
it goes, and probes their halves. It also probes around the worst input so far, ever more closely,
so that it can climb out of a box. The last few rounds spend what is left on the very best.
Further rounds then look just beyond the ends of each failing range, for its true ends.

A round depends only on the scores of the one before, so workers cannot change the answer.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product, zip_longest
from typing import NamedTuple

import numpy as np

from fpcheck.formats import spans
from fpcheck.formats.columns import Columns, Point
from fpcheck.formats.format import Bits, Format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Box, Span
from fpcheck.inputs.partners import in_span
from fpcheck.inputs.source import ScatteredSource
from fpcheck.inputs.strata import LONGEST_STRATUM, draw
from fpcheck.kernels.records import BATCH_SIZE, PAIR, STRATUM

MOST_SCORED = 4096
_FEWEST_INPUTS = 4096  # In a probe. Fewer would say little, and cost more in calls than in work.
_LARGEST_ROUND = 1 << 28  # A round is all that an interruption can lose.
# For each stage after the first: how many boxes it keeps, whether it halves them, and its share.
_STAGES = [*((max(96 >> level // 2, 6), True, 1) for level in range(14)), (4, False, 4)]
_FIRST_SHARE = 2
# A round of widening tries so many inputs beyond an end, and so finds so many more bits of it.
_WIDENING_INPUTS, _WIDENING_BITS = 64, 5


class Round(NamedTuple):
    kept: int
    halves: bool
    narrowing: int  # How many times the first round's boxes have been halved.
    size: int
    reach: int = 0  # In a round of widening, how far beyond an end it looks.


def schedule(fmt: Format, total: int) -> list[Round]:
    """The rounds of a search of about so many inputs."""
    stages = [(MOST_SCORED, False, _FIRST_SHARE), *_STAGES]
    rounds, shares = [], sum(share for *_, share in stages)
    for level, (kept, halves, share) in enumerate(stages):
        size = total * share // shares
        repeats = max(-(-size // _LARGEST_ROUND), 1)
        rounds.append(Round(kept, halves, level, size // repeats))
        again = Round(2 * kept if halves else kept, False, level, size // repeats)
        rounds += (repeats - 1) * [again]
    scales = [*range(fmt.precision + 1, _WIDENING_BITS, -_WIDENING_BITS), _WIDENING_BITS]
    return rounds + [Round(0, False, 0, 0, 1 << scale) for scale in scales]


def _widest(fmt: Format) -> int:
    """The width in bits of a first probe's spans, which is an eighth of a binade."""
    return max(fmt.precision - 4, 0)


def _narrowest(fmt: Format) -> int:
    """The width in bits of a span that is not halved again."""
    return max(fmt.precision - 19, 10)


def boxes_about(fmt: Format, points: Iterable[Point], narrowings: Sequence[int]) -> Iterator[Box]:
    """Boxes with some inputs at their centres, each so many bits narrower than the widest."""

    def about(bits: int, narrowing: int, is_paired: bool) -> Span:
        # What matters of an argument near 1 may be its distance from that, as it is for a power.
        from_one = abs(bits % fmt.sign_bit - fmt.round(1.0)).bit_length() - 3
        widest = min(_widest(fmt), max(from_one, _narrowest(fmt))) if is_paired else _widest(fmt)
        radius = 1 << max(widest - narrowing - 1, 4)
        return Span(bits - radius, bits + radius - 1)

    for point, narrowing in product(points, narrowings):
        yield tuple(about(bits, narrowing, len(point) > 1) for bits in point)


def boxes_within(fmt: Format, dense: Iterable[Span]) -> Iterator[Box]:
    length = 1 << _widest(fmt)
    for first, last in dense:
        for start in range(first - first % length, last + 1, length):
            yield (Span(max(start, first), min(start + length - 1, last)),)


def allowed_boxes(boxes: Iterable[Box], allowed: Axes) -> list[Box]:
    """As many as a round can score, as far as they lie in some axes."""
    parts = (product(*map(spans.intersection, spans.axes_of(box), allowed)) for box in boxes)
    return list(dict.fromkeys(islice(chain.from_iterable(parts), MOST_SCORED)))


def boxes_to_probe(fmt: Format, ranked: Sequence[Box], step: Round) -> list[Box]:
    """A round's boxes, from the most promising ones of the round before."""

    def halves(span: Span) -> list[Span]:
        middle, is_wide = span.first + span.size // 2, span.size > 1 << _narrowest(fmt)
        is_halved = step.halves and is_wide
        return [Span(span.first, middle - 1), Span(middle, span.last)] if is_halved else [span]

    # A wide box's score is an average over its good and bad parts, so it would lose to any narrow
    # one that is merely good. The wide ones therefore have every other place.
    least_wide = 1 << max(_widest(fmt) - step.narrowing, 0)
    wide = [box for box in ranked if step.narrowing and box[-1].size >= least_wide]
    kept = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(ranked, wide))))
    found = (part for box in islice(kept, step.kept) for part in product(*map(halves, box)))
    return list(dict.fromkeys(islice(found, max(step.size // _FEWEST_INPUTS, 4))))


def boxes_beyond(failing: Iterable[Box], reach: int) -> Iterator[Box]:
    for box in failing:
        for place, (first, last) in enumerate(box):
            for span in Span(first - reach, first - 1), Span(last + 1, last + reach):
                yield *box[:place], span, *box[place + 1 :]


class Probes(ScatteredSource):
    """One round. Each batch is drawn from all over one box, so two may have an input in common."""

    kind, searchable = "sample", False

    def __init__(
        self,
        signature: Signature,
        axes: Axes,
        scored: Sequence[Box] = (),
        size: int = 0,
        unscored: Iterable[Box] = (),
        seed: object = 0,
    ) -> None:
        super().__init__(signature, axes)
        self.scored, self._seed = scored, seed
        self._batches: list[tuple[int, Box, int]] = []  # Each one's place in `scored`, or -1.
        for place, box in enumerate(scored):
            each = min(max(size // len(scored), 1), box_size(box))
            parts = -(-each // BATCH_SIZE)
            self._batches += parts * [(place, box, _drawable(box, each // parts))]
        self._batches += [(-1, box, _drawable(box, _WIDENING_INPUTS)) for box in unscored]
        self.batch_count, self.size = len(self._batches), sum(n for *_, n in self._batches)

    def place_of(self, index: int) -> int:
        """The place in `scored` of a batch's box, or -1 if it has no score."""
        return self._batches[index][0]

    def _columns(self, index: int) -> Columns:
        (_, (rows, *others), count), fmt = self._batches[index], self.signature.source
        seed = self._seed, index
        x = _spread_over(fmt, rows, min(count, rows.size), seed)
        if count == len(x):
            first = [x, *(in_span(fmt, x, span, seed) for span in others[:1])]
        else:
            y = _spread_over(fmt, others[0], count // len(x), seed)
            first = [x.repeat(len(y)), np.tile(y, len(x))]
        return first + [
            in_span(fmt, first[0], span, (seed, k)) for k, span in enumerate(others[1:])
        ]


def box_size(box: Box) -> int:
    return math.prod(span.size for span in box)


def _drawable(box: Box, count: int) -> int:
    """About so many inputs. If the box has fewer x than that, each of them has as many y."""
    count = min(count, box_size(box[:PAIR]))
    return count - count % box[0].size if count > box[0].size else count


def _spread_over(fmt: Format, span: Span, count: int, seed: object) -> Bits:
    stratum = np.array([(span.first, min(span.size, LONGEST_STRATUM), count)], STRATUM)
    return draw(fmt, stratum, 0, count, seed)
