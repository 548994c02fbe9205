"""A sample of float64 that goes where faults are.

Even bit patterns would put 1% of it between 2^-10 and 2^10, where nearly all faults lie. It is also
cheap to judge only where it is dense, since one fitted piece then serves many inputs. So it is the
sum of a few layers, each of which spreads its inputs evenly over some spans.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT64
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Span, Spans
from fpcheck.inputs.strata import Stratified

_BINADE, _ONE = 1 << 52, 0x3FF << 52
_LANDMARK_SHARE = 0.2
_FEW_BINADES = 16  # A range of so many is covered whole, wherever it lies.
# Binades, by their exponent, that are covered whole. Above them, most ops are too steep or too
# wavy for that, so each binade has a few clusters.
_WHOLE, _ORDINARY, _NEARBY = range(-10, 3), range(-10, 10), range(-32, 32)
_CLUSTERS, _CLUSTER_WIDTH = 16, 42
_FAR_CLUSTERS, _FAR_WIDTH = 64, 48
# Nearer a zero or a pole than the dense scales, an estimate is too rough, so inputs are scattered.
_DENSE_SCALES, _SCATTERED_SCALES = range(32, 50, 4), range(4, 32, 4)
# Scattered inputs go to mpmath, so they are few: in each binade, in each ordinary one, and in all.
_SCATTERED, _SCATTERED_ORDINARY, _MOST_SCATTERED = 1, 48, 1 << 16


class Guide(NamedTuple):
    """What is known of an op before its sample is drawn."""

    landmarks: Sequence[int]
    erratic: Spans  # Where it jumps or oscillates too often for pieces to be worth fitting.


def double_sample(
    signature: Signature,
    axis: Spans,
    size: int,
    seed: int,
    edges: Iterable[int],
    guide: Guide,
    may_shrink: bool,
) -> Stratified:
    """A sample of `size` inputs; or, if it `may_shrink` and none of it can be dense, of fewer."""
    binades, layers = [*_binades(axis)], dense_layers(axis, seed, guide)
    fitted = any(share != _LANDMARK_SHARE for share, _ in layers)
    if may_shrink and not fitted:
        size = min(size, _MOST_SCATTERED)

    beside = [bits + step for bits in guide.landmarks[: size // 32] for step in (-2, -1, 0, 1)]
    singles = spans.intersection([Span(b, b) for b in {*edges, *chain(*axis), *beside}], axis)
    scattered = [
        (span, _SCATTERED_ORDINARY if _exponent(span) in _ORDINARY else _SCATTERED)
        for span in binades
    ]
    scattered += [
        (span, 1) for span in spans.intersection(_around(guide.landmarks, _SCATTERED_SCALES), axis)
    ]
    room, wanted = max(size - len(singles), 0), sum(count for _, count in scattered)
    scattered_total = min(wanted, room / 4) if fitted else room
    counts = [(span, 1.0) for span in singles]
    counts += [(span, count * scattered_total / wanted) for span, count in scattered]
    for share, chosen in layers:
        each = (room - scattered_total) * share / sum(share for share, _ in layers) / len(chosen)
        counts += [(span, each) for span in chosen]
    return Stratified(signature, axis, counts, max(size, len(singles)), seed)


def dense_layers(axis: Spans, seed: int, guide: Guide) -> list[tuple[float, list[Span]]]:
    """The spans in which a sample is dense, in groups that each have a share of it."""
    chance, binades = random.Random(seed), [*_binades(axis)]
    smooth = spans.without(axis, guide.erratic)
    fitted = [span for span in binades if spans.intersection([span], smooth) == (span,)]
    whole = fitted if len(binades) <= _FEW_BINADES else _among(fitted, _WHOLE)
    rest = sorted(set(fitted) - set(whole))
    ordinary, nearby = _among(rest, _ORDINARY), _among(rest, _NEARBY)
    far = chance.sample(rest, min(len(rest), _FAR_CLUSTERS))
    layers = [
        (0.5, whole),
        (
            0.15,
            [_cluster(part, _CLUSTER_WIDTH, chance) for span in ordinary for part in _parts(span)],
        ),
        (0.1, [_cluster(span, _FAR_WIDTH, chance) for span in nearby if span not in ordinary]),
        (0.05, [_cluster(span, _FAR_WIDTH, chance) for span in far]),
        (_LANDMARK_SHARE, [*spans.intersection(_around(guide.landmarks, _DENSE_SCALES), smooth)]),
    ]
    return [(share, chosen) for share, chosen in layers if chosen]


def _binades(axis: Spans) -> Iterator[Span]:
    for first, last in axis:
        for start in range(first - first % _BINADE, last + 1, _BINADE):
            yield Span(max(start, first), min(start + _BINADE - 1, last))


def _exponent(span: Span) -> int:
    return (span.first % FLOAT64.sign_bit - _ONE) // _BINADE


def _among(binades: Iterable[Span], exponents: range) -> list[Span]:
    return [span for span in binades if _exponent(span) in exponents]


def _parts(span: Span) -> Iterator[Span]:
    length = -(-span.size // _CLUSTERS)
    return (
        Span(at, min(at + length - 1, span.last)) for at in range(span.first, span.last + 1, length)
    )


def _cluster(span: Span, width: int, chance: random.Random) -> Span:
    """2^width aligned patterns at a random place in a span, or those of them that it holds."""
    inside = span.first + int(chance.random() * span.size) % span.size
    return spans.intersection([spans.region(inside >> width, width)], (span,))[0]


def _around(landmarks: Iterable[int], scales: range) -> Iterator[Span]:
    """Clusters at some scales on both sides of each landmark.

    Each is an eighth as wide as it is far, so that one piece fits it even beside a pole.
    """
    for bits in landmarks:
        for scale in scales:
            for side in 1, -1:
                yield spans.region((bits + side * (3 << scale - 1)) >> scale - 3, scale - 3)
