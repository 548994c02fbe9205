"""Covers part of a binade with pieces: constants, or an anchor plus a polynomial."""

import math
import random
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from itertools import groupby, pairwise

import mpmath
import numpy as np

from fpcheck.formats.format import FLOAT32, FLOAT64
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import STICKY, TERMS
from fpcheck.reference.anchors import Anchor, find_anchor
from fpcheck.reference.branches import Branches, last_alike
from fpcheck.reference.curves import Curve, constant_curve, fit_curve, nodes
from fpcheck.reference.exact import (
    PRECISION_CAP,
    WORKING_PRECISION,
    Value,
    exact_value,
    special_value,
    to_real,
)
from fpcheck.reference.pieces import NEGLIGIBLE, Piece, agrees, audit_precision, side_of, stand_in
from fpcheck.reference.unfit import Why, unfit_piece
from fpcheck.spec.comparisons import Recorder
from fpcheck.spec.op import Op

# A piece's bound, relative to its values: 2^-22 ULP of float32.
_TOLERANCE = 2.0**-46
# A pole takes about 40 fits on each side, and a zero about 10.
MAX_FITS = 400
_SLICES = 32

value_of = FLOAT32.value


class CancelsError(Exception):
    """An expression is not stable at the highest precision that a table uses."""


def constant_piece(span: Span, value: Value, precision: int = WORKING_PRECISION) -> Piece:
    """A piece on which the op is `value`, or is as far out of the ordinary as that."""
    anchor, remainder, bound = stand_in(value), 0.0, 0.0
    if anchor is None:
        anchor = FLOAT64.value(FLOAT64.round(to_real(value)))
        remainder = float(mpmath.fsub(value, anchor, exact=True))
        if 0 < abs(remainder) < abs(anchor) * 2.0**NEGLIGIBLE:
            remainder = math.copysign(STICKY, remainder)
        else:
            bound = abs(remainder) * 2.0**-52
    elif abs(anchor) == STICKY:
        anchor, remainder = 0.0, anchor
    curve = constant_curve(remainder, bound)
    return Piece(*span, precision=precision, trivial=True, constant=anchor, curve=curve)


class Fitter:
    """Fits one span, in which the op has no declared breakpoint."""

    def __init__(self, op: Op, span: Span, recorder: Recorder, most_fits: int = MAX_FITS) -> None:
        self._op, self._span = op, span
        self._branches = Branches(op, recorder, lambda bits: (value_of(bits),))
        self._precision = WORKING_PRECISION
        self._fits_left = most_fits
        self.gave_up = False  # Whether it ran out of fits, and left part of the span unfit.

    def pieces(self, nearby_precision: int) -> list[Piece]:
        """`nearby_precision` is what the next span towards 1 needed."""
        if (special := special_value(self._op, value_of(self._span.first))) is not None:
            return [constant_piece(self._span, special)]
        if any(isinstance(self._audited_value(bits), float) for bits in self._span):
            # A zero, an infinity or a NaN may be cancellation that has outgrown the audit.
            self._precision = nearby_precision
        while not all(map(self._is_stable, self._span)):
            self._raise_precision()
        return list(self._cover(self._span))

    def _value(self, bits: int) -> Value:
        return self._branches.sample(bits, self._precision).value

    def _audited_value(self, bits: int) -> Value:
        return self._branches.sample(bits, audit_precision(self._precision)).value

    def _audited_anchor(self, piece: Piece, bits: int) -> Value:
        with mpmath.workprec(audit_precision(self._precision)):
            return piece.anchor.at(value_of(bits))

    def _is_stable(self, bits: int) -> bool:
        """Two low precisions can cancel alike, so the comparison is with a far higher one."""
        rough, fine = self._value(bits), self._audited_value(bits)
        if stand_in(rough) is not None or stand_in(fine) is not None:
            vanish = all(stand_in(value) in (0, STICKY, -STICKY) for value in (rough, fine))
            return self._kind(rough) == self._kind(fine) or (vanish and not self._op.signed_zeros)
        # Enough to give a remainder that is only just not negligible to 53 bits.
        return bool(
            abs(mpmath.fsub(rough, fine, exact=True)) <= abs(fine) * 2.0 ** (NEGLIGIBLE - 56)
        )

    def _raise_precision(self) -> None:
        if self._precision >= PRECISION_CAP:
            raise CancelsError
        self._precision = min(2 * self._precision, PRECISION_CAP)

    def _kind(self, value: Value) -> str:
        """Values of one kind can share a piece."""
        return repr(stand_in(value))

    def _cover(self, span: Span) -> Iterator[Piece]:
        if span.size <= TERMS:
            for bits in range(span.first, span.last + 1):
                yield self._single(bits)
            return
        if not self._fits_left:
            self.gave_up = True
            yield unfit_piece(span, Why.ERRATIC, self._precision)
            return
        self._fits_left -= 1
        with mpmath.workprec(self._precision):
            parts = self._fit(span)
        for part in parts:
            if isinstance(part, Span):
                yield from self._cover(part)
            elif (miss := self._audit(part)) is None:
                yield part
            else:
                # Either precision was short, or the nodes missed something. Cutting at the
                # input makes it a node.
                if not self._is_stable(miss):
                    self._raise_precision()
                for half in _cut(Span(part.first, part.last), miss):
                    yield from self._cover(half)

    def _single(self, bits: int) -> Piece:
        x = value_of(bits)
        value = exact_value(self._op, (x,), self._precision)
        with mpmath.workprec(2 * PRECISION_CAP):
            number = (
                value
                if isinstance(value, float)
                else mpmath.mpf(value.numerator) / value.denominator
            )
        return constant_piece(Span(bits, bits), number, self._precision)

    def _audit(self, piece: Piece) -> int | None:
        """An input between the nodes at which the piece is wrong, if the one tried is."""
        bits = random.Random(piece.first).randint(piece.first, piece.last)
        remainder = float(piece.curve.at(np.array([bits]))[0])
        estimate = self._audited_anchor(piece, bits), remainder, piece.curve.bound
        return (
            None if agrees(self._op, self._audited_value(bits), estimate, self._precision) else bits
        )

    def _fit(self, span: Span) -> list[Piece | Span]:
        """Pieces, and spans that need a fit of their own."""
        points = nodes(span)
        if (last := self._branches.cut(points, self._precision)) is not None:
            return [*_cut(span, last)]
        if halves := _cut_where_it_changes(points, lambda bits: self._kind(self._value(bits))):
            return [*halves]
        values = [self._value(bits) for bits in points]
        if stand_in(values[0]) is not None:
            if (peak := _turning_point(points, values)) is not None:
                return [*_cut(span, peak)]
            return [constant_piece(span, values[0], self._precision)]

        # Not the very ends: at a power of two, many ops are exact without hugging anything.
        anchor = find_anchor([(value_of(points[i]), values[i]) for i in (1, -2)])
        piece = Piece(*span, precision=self._precision, **anchor._asdict())
        if anchor:
            remainder = cache(lambda bits: self._value(bits) - anchor.at(value_of(bits)))

            def negligible(bits: int) -> bool:
                return bool(
                    mpmath.mag(remainder(bits)) < mpmath.mag(self._value(bits)) + NEGLIGIBLE
                )

            if halves := _cut_where_it_changes(points, negligible):
                return [*halves]
            if negligible(span.first):
                return self._hugging(piece)
            values = [remainder(bits) for bits in points]
        curve = fit_curve(points, values)
        return _keep_accurate_parts(piece, curve) if curve else [*_halve(span)]

    def _hugging(self, piece: Piece) -> list[Piece | Span]:
        """A piece whose remainder is negligible throughout, so that only its sign is kept."""
        span = Span(piece.first, piece.last)
        sides = {
            side_of(self._audited_value(bits), self._audited_anchor(piece, bits), self._precision)
            for bits in span
        }
        if {-1, 1} <= sides:
            return [*_halve(span)]
        curve = constant_curve(sum(sides) * STICKY)
        return [piece._replace(curve=curve, trivial=_is_plain(piece.anchor))]


def _is_plain(anchor: Anchor) -> bool:
    return (
        anchor.divisor == 1
        and not anchor.quadratic
        and bool(anchor.constant) != bool(anchor.linear)
    )


def _keep_accurate_parts(piece: Piece, curve: Curve) -> list[Piece | Span]:
    """A curve's bound is absolute, so it does not serve near a zero or where the op is small."""
    span = Span(piece.first, piece.last)
    edges = np.unique(np.linspace(span.first, span.last, _SLICES + 1).round())
    remainders = curve.at(edges)
    anchors = piece.anchor.at(FLOAT32.decode(edges.astype(np.uint32)))
    totals = anchors + remainders
    # The remainder must also be far enough from 0 for its sign to be sure.
    fine = (np.abs(totals) * _TOLERANCE >= curve.bound) & (np.abs(remainders) > 1024 * curve.bound)
    steady = (np.diff(np.sign(totals)) == 0) & (np.diff(np.sign(remainders)) == 0)
    good = fine[:-1] & fine[1:] & steady
    if good.mean() < 0.5:
        return [*_halve(span)]

    trivial = _is_plain(piece.anchor) and (np.abs(remainders) < np.abs(totals) * 2.0**-47).all()
    starts = [*map(int, edges[:-1]), span.last + 1]
    parts: list[Piece | Span] = []
    for is_good, group in groupby(range(len(good)), good.__getitem__):
        indices = list(group)
        part = Span(starts[indices[0]], starts[indices[-1] + 1] - 1)
        kept = piece._replace(first=part.first, last=part.last, curve=curve, trivial=bool(trivial))
        parts.append(kept if is_good else part)
    return parts


def _cut(span: Span, bits: int) -> tuple[Span, Span]:
    """Two spans, with `bits` at an end of one."""
    last = min(bits, span.last - 1)
    return Span(span.first, last), Span(last + 1, span.last)


def _halve(span: Span) -> tuple[Span, Span]:
    return _cut(span, (span.first + span.last) // 2)


def _cut_where_it_changes(
    points: list[int], kind: Callable[[int], Hashable]
) -> tuple[Span, Span] | None:
    expected = kind(points[0])
    for low, high in pairwise(points):
        if kind(high) != expected:
            return _cut(Span(points[0], points[-1]), last_alike(low, high, kind))
    return None


def _turning_point(points: list[int], values: list[Value]) -> int | None:
    """A node where values that overflow or underflow turn back, as beside a narrow peak."""
    if isinstance(values[0], float):
        return None
    distances = [abs(mpmath.mag(value)) for value in values]
    nearest = min(distances)
    return points[distances.index(nearest)] if nearest < min(distances[0], distances[-1]) else None
