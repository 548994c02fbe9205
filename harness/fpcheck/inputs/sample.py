"""A sample of one argument that goes where faults are.

Even bit patterns would put 1% of a float64 sample between 2^-10 and 2^10, where nearly all faults
lie. And where pieces judge it, it is cheap only if it is dense, since one fitted piece then serves
many inputs. So it is the sum of a few layers, each of which spreads inputs evenly over some spans.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from fpcheck.formats import spans
from fpcheck.formats.format import Format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Span, Spans
from fpcheck.inputs.edges import patterns_within
from fpcheck.inputs.strata import Stratified, stratify
from fpcheck.kernels.records import BATCH_SIZE

_ORDINARY, _NEARBY = range(-10, 10), range(-56, 56)  # Binades, by their exponent.
_MOST_STRATUM = 60  # The width of the widest span of integers.

# Where pieces are fitted, only these binades are covered whole, or a range of only so many. In the
# others most ops are too steep or too wavy for that, so those have clusters of these widths.
_WHOLE, _FEW_BINADES = range(-10, 3), 16
_CLUSTERS, _CLUSTER_WIDTH, _FAR_CLUSTERS, _FAR_WIDTH = 16, 42, 64, 48
# Nearer a zero or a pole than the dense scales, a piece is too rough, so inputs are scattered.
_DENSE_SCALES, _SCATTERED_SCALES = range(32, 50, 4), range(4, 32, 4)
# Scattered inputs go to mpmath, so they are few: so many in each binade, and in each ordinary one.
_SCATTERED, _SCATTERED_ORDINARY = 1, 48
_SCATTERED_COST = 256  # How much of a batch each one fills.


class Guide(NamedTuple):
    """What is known of an op before its sample is drawn."""

    landmarks: Sequence[int] = ()
    fitted: Spans = ()  # Where pieces are fitted as inputs fall in them.
    erratic: Spans = ()  # Where it jumps or oscillates too often for that, and has no formula.


class Layer(NamedTuple):
    share: float
    spans: Sequence[Span]  # Each has as many inputs.


def guided_sample(
    fmt: Format,
    axis: Spans,
    size: int,
    seed: int,
    singles: Iterable[int] = (),
    guide: Guide = Guide(),  # noqa: B008
    batch_size: int = BATCH_SIZE,
    signature: Signature | None = None,
) -> Stratified:
    """A sample of `size` inputs, which has the `singles` even if they are more than that."""
    beside = (bits + step for bits in guide.landmarks[: size // 32] for step in (-2, -1, 0, 1))
    held = patterns_within(fmt, axis, chain(singles, (bits % (1 << fmt.width) for bits in beside)))
    layers, scattered = dense_layers(fmt, axis, seed, guide), _scattered(fmt, axis, guide)
    room, wanted = max(size - len(held), 0), sum(count for _, count in scattered)
    scattered_total = min(wanted, room / 4) if layers else room
    counts = [(span, count * scattered_total / wanted) for span, count in scattered]
    for share, chosen in layers:
        each = (room - scattered_total) * share / sum(share for share, _ in layers) / len(chosen)
        counts += [(span, each) for span in chosen]
    strata, cost = stratify(held, counts, size, seed), _SCATTERED_COST if scattered else 1
    return Stratified(signature or Signature.of(fmt, fmt), axis, strata, seed, batch_size, cost)


def dense_layers(fmt: Format, axis: Spans, seed: int, guide: Guide) -> list[Layer]:
    """The layers that are dense enough to be judged quickly, the most telling first."""
    if fmt.is_integer:
        return [Layer(1, spans.intersection(_lengths(fmt), axis))]
    quick = spans.without(axis, [*guide.fitted, *guide.erratic])
    fitted, chance = spans.intersection(axis, guide.fitted), random.Random(seed)
    ordinary, nearby, far = _tiers(fmt, _binades(fmt, quick))
    binades = _binades(fmt, fitted)
    whole = [b for b in binades if len(binades) <= _FEW_BINADES or _exponent(fmt, b) in _WHOLE]
    steep, spotted, remote = _tiers(fmt, sorted(set(binades) - set(whole)))
    remote = chance.sample(remote, min(len(remote), _FAR_CLUSTERS))
    about_landmarks = [
        *spans.intersection(_clusters_beside(guide.landmarks, _DENSE_SCALES), fitted),
        *spans.intersection(_neighbourhoods(fmt, guide.landmarks), quick),
    ]
    layers = [
        Layer(0.5, whole + ordinary),
        Layer(0.15, [_cluster(part, _CLUSTER_WIDTH, chance) for b in steep for part in _parts(b)]),
        Layer(0.2, about_landmarks),
        Layer(0.1, [_cluster(span, _FAR_WIDTH, chance) for span in spotted]),
        Layer(0.05, [_cluster(span, _FAR_WIDTH, chance) for span in remote]),
        Layer(0.03 if fitted else 0.15, nearby),
        Layer(0.02 if fitted else 0.15, far),
    ]
    return [layer for layer in layers if layer.spans]


def _scattered(fmt: Format, axis: Spans, guide: Guide) -> list[tuple[Span, int]]:
    """A few inputs in each binade and beside each landmark, where they would go to mpmath."""
    slow = spans.intersection(axis, spans.union([*guide.fitted, *guide.erratic]))
    in_binades = [
        (span, _SCATTERED_ORDINARY if _exponent(fmt, span) in _ORDINARY else _SCATTERED)
        for span in _binades(fmt, slow)
    ]
    beside = spans.intersection(_clusters_beside(guide.landmarks, _SCATTERED_SCALES), slow)
    return in_binades + [(span, 1) for span in beside]


def _lengths(fmt: Format) -> Iterator[Span]:
    """The integers of each length and sign."""
    end, signed = 1 << fmt.width, fmt.value(fmt.sign_bit) < 0
    yield Span(0, 0)
    for length in range(fmt.width - signed):
        step = 1 << min(length, _MOST_STRATUM)
        for first in range(1 << length, 2 << length, step):
            yield Span(first, first + step - 1)
            if signed:
                yield Span(end - first - step, end - first - 1)
    if signed:
        yield Span(end - 1, end - 1)


def _binades(fmt: Format, axis: Spans) -> list[Span]:
    length = 1 << fmt.precision - 1
    return [
        Span(max(start, first), min(start + length - 1, last))
        for first, last in axis
        for start in range(first - first % length, last + 1, length)
    ]


def _exponent(fmt: Format, span: Span) -> int:
    return (span.first % fmt.sign_bit >> fmt.precision - 1) + fmt.emin - 1


def _tiers(fmt: Format, binades: Iterable[Span]) -> tuple[list[Span], list[Span], list[Span]]:
    """The ordinary binades, the nearby ones, and the rest."""
    tiers: tuple[list[Span], list[Span], list[Span]] = [], [], []
    for span in binades:
        exponent = _exponent(fmt, span)
        tiers[0 if exponent in _ORDINARY else 1 if exponent in _NEARBY else 2].append(span)
    return tiers


def _parts(span: Span) -> Iterator[Span]:
    length = -(-span.size // _CLUSTERS)
    return (
        Span(at, min(at + length - 1, span.last)) for at in range(span.first, span.last + 1, length)
    )


def _cluster(span: Span, width: int, chance: random.Random) -> Span:
    """2^width aligned patterns at a random place in a span, or those of them that it holds."""
    inside = span.first + int(chance.random() * span.size) % span.size
    return spans.intersection([spans.region(inside >> width, width)], (span,))[0]


def _clusters_beside(landmarks: Iterable[int], scales: range) -> Iterator[Span]:
    """Clusters at some scales on both sides of each landmark.

    Each is an eighth as wide as it is far, so that one piece fits it even beside a pole.
    """
    for bits in landmarks:
        for scale in scales:
            for side in 1, -1:
                yield spans.region((bits + side * (3 << scale - 1)) >> scale - 3, scale - 3)


def _neighbourhoods(fmt: Format, landmarks: Iterable[int]) -> Iterator[Span]:
    for bits in landmarks:
        for scale in range(fmt.precision - 4, 3, -4):
            yield Span(bits - (1 << scale), bits + (1 << scale))
