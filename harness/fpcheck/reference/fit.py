"""Covers part of a binade with pieces: constants, or an anchor plus a polynomial."""

import math
import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise

import mpmath
import numpy as np

from fpcheck.formats.format import FLOAT32, FLOAT64
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import STICKY, TERMS
from fpcheck.reference.anchors import Anchor, find_anchor
from fpcheck.reference.branches import Branches, bisect_change
from fpcheck.reference.curves import Curve, constant_curve, fit_curve, nodes
from fpcheck.reference.exact import (
    PRECISION_CAP,
    WORKING_PRECISION,
    Value,
    exact_value,
    special_value,
    to_real,
)
from fpcheck.reference.pieces import (
    NEGLIGIBLE,
    Piece,
    agrees,
    audit_precision,
    remainder_sign,
    stand_in,
)
from fpcheck.reference.unfit import UnfitReason, unfit_piece
from fpcheck.spec.comparisons import Recorder
from fpcheck.spec.op import Op

# A piece's bound, relative to its values: 2^-22 ULP of float32.
_TOLERANCE = 2.0**-46
# The polynomials tried in one span. A pole takes about 40 on each side, and a zero about 10.
MAX_FITS = 400
_SLICES = 32  # A curve's accuracy is checked on this many equal parts of its span.


class CancelsError(Exception):
    """An expression is not stable at the highest precision that a table uses."""


def constant_piece(span: Span, value: Value, precision: int = WORKING_PRECISION) -> Piece:
    """A piece on which the op is `value` throughout, or has the same `stand_in` as `value`."""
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

    def __init__(self, op: Op, span: Span, recorder: Recorder, most_fits: int) -> None:
        self._op, self._span = op, span
        self._branches = Branches(op, recorder, lambda bits: (FLOAT32.value(bits),))
        self._precision = WORKING_PRECISION
        self._fits_left = most_fits
        self.gave_up = False  # Whether it ran out of fits, and left part of the span unfit.

    def pieces(self, nearby_precision: int) -> list[Piece]:
        """The pieces that cover the span. `nearby_precision` served the next span towards 1."""
        if (special := special_value(self._op, FLOAT32.value(self._span.first))) is not None:
            return [constant_piece(self._span, special)]
        ends = self._span.first, self._span.last
        if any(isinstance(self._audited_value(bits), float) for bits in ends):
            # A zero, an infinity or a NaN may be cancellation that has outgrown the audit.
            self._precision = nearby_precision
        while not all(map(self._is_stable, ends)):
            self._raise_precision()
        return list(self._cover(self._span))

    def _value(self, bits: int) -> Value:
        return self._branches.sample(bits, self._precision).value

    def _audited_value(self, bits: int) -> Value:
        return self._branches.sample(bits, audit_precision(self._precision)).value

    def _audited_anchor(self, piece: Piece, bits: int) -> Value:
        with mpmath.workprec(audit_precision(self._precision)):
            return piece.anchor.at(FLOAT32.value(bits))

    def _is_stable(self, bits: int) -> bool:
        """Whether the value agrees with the audit's, as two low precisions could cancel alike."""
        rough, fine = self._value(bits), self._audited_value(bits)
        if stand_in(rough) is not None or stand_in(fine) is not None:
            vanish = all(stand_in(value) in (0, STICKY, -STICKY) for value in (rough, fine))
            return _kind(rough) == _kind(fine) or (vanish and not self._op.signed_zeros)
        # This accuracy gives 53 good bits of a remainder that is only just not negligible.
        error = abs(mpmath.fsub(rough, fine, exact=True))
        return bool(error <= abs(fine) * 2.0 ** (NEGLIGIBLE - 56))

    def _raise_precision(self) -> None:
        if self._precision >= PRECISION_CAP:
            raise CancelsError
        self._precision = min(2 * self._precision, PRECISION_CAP)

    def _cover(self, span: Span) -> Iterator[Piece]:
        if span.size <= TERMS:
            yield from map(self._fit_one_input, range(span.first, span.last + 1))
            return
        if not self._fits_left:
            self.gave_up = True
            yield unfit_piece(span, UnfitReason.ERRATIC, self._precision)
            return
        self._fits_left -= 1
        with mpmath.workprec(self._precision):
            parts = self._fit(span)
        for part in parts:
            if isinstance(part, Span):
                yield from self._cover(part)
            elif (failing := self._failing_input(part)) is None:
                yield part
            else:
                # Either precision was short, or the nodes missed something. Cutting at the
                # input makes it a node.
                if not self._is_stable(failing):
                    self._raise_precision()
                for half in _cut(part.span, failing):
                    yield from self._cover(half)

    def _fit_one_input(self, bits: int) -> Piece:
        value: Value = exact_value(self._op, (FLOAT32.value(bits),), self._precision)
        if not isinstance(value, float):
            with mpmath.workprec(2 * PRECISION_CAP):
                value = mpmath.mpf(value.numerator) / value.denominator
        return constant_piece(Span(bits, bits), value, self._precision)

    def _failing_input(self, piece: Piece) -> int | None:
        """Audit the piece at one random input, and return that input if the piece is wrong."""
        bits = random.Random(piece.first).randint(piece.first, piece.last)
        remainder = float(piece.curve.at(np.array([bits]))[0])
        estimate = self._audited_anchor(piece, bits), remainder, piece.curve.bound
        holds = agrees(self._op, self._audited_value(bits), estimate, self._precision)
        return None if holds else bits

    def _fit(self, span: Span) -> Sequence[Piece | Span]:
        """Try one fit, and return the pieces that it gives and the spans still to be fitted."""
        points = nodes(span)
        if (last := self._branches.find_cut(points, self._precision)) is not None:
            return _cut(span, last)
        if halves := _cut_at_change(points, lambda bits: _kind(self._value(bits))):
            return halves
        values = [self._value(bits) for bits in points]
        if stand_in(values[0]) is not None:
            if (peak := _turning_point(points, values)) is not None:
                return _cut(span, peak)
            return [constant_piece(span, values[0], self._precision)]

        # The ends are avoided, since an op may equal an anchor at a power of two only by chance.
        anchor = find_anchor([(FLOAT32.value(points[i]), values[i]) for i in (1, -2)])
        piece = Piece(*span, precision=self._precision, **anchor._asdict())
        if anchor:
            remainder = cache(lambda bits: self._value(bits) - anchor.at(FLOAT32.value(bits)))

            def negligible(bits: int) -> bool:
                threshold = mpmath.mag(self._value(bits)) + NEGLIGIBLE
                return bool(mpmath.mag(remainder(bits)) < threshold)

            if halves := _cut_at_change(points, negligible):
                return halves
            if negligible(span.first):
                return self._fit_sign_only(piece)
            values = [remainder(bits) for bits in points]
        curve = fit_curve(points, values)
        return _keep_accurate_parts(piece, curve) if curve else halve(span)

    def _fit_sign_only(self, piece: Piece) -> Sequence[Piece | Span]:
        """Give a piece the sign of its negligible remainder, or halve it if its ends disagree."""
        signs = set()
        for bits in piece.first, piece.last:
            value, anchor = self._audited_value(bits), self._audited_anchor(piece, bits)
            signs.add(remainder_sign(value, anchor, self._precision))
        if {-1, 1} <= signs:
            return halve(piece.span)
        curve = constant_curve(sum(signs) * STICKY)
        return [piece._replace(curve=curve, trivial=_is_constant_or_multiple(piece.anchor))]


def _kind(value: Value) -> str:
    """A label that two values must share to be in one piece: their stand-in, as text."""
    return repr(stand_in(value))


def _is_constant_or_multiple(anchor: Anchor) -> bool:
    """Whether an anchor is a constant or a multiple of x, as a trivial piece's must be."""
    has_one_term = bool(anchor.constant) != bool(anchor.linear)
    return has_one_term and anchor.divisor == 1 and not anchor.quadratic


def _keep_accurate_parts(piece: Piece, curve: Curve) -> Sequence[Piece | Span]:
    """Pieces where the curve's absolute bound is small beside the op, and spans for the rest."""
    span = piece.span
    edges = np.unique(np.linspace(span.first, span.last, _SLICES + 1).round())
    remainders = curve.at(edges)
    anchors = piece.anchor.at(FLOAT32.decode(edges.astype(np.uint32)))
    totals = anchors + remainders
    # The remainder must also be far enough from 0 for its sign to be sure.
    fine = (np.abs(totals) * _TOLERANCE >= curve.bound) & (np.abs(remainders) > 1024 * curve.bound)
    steady = (np.diff(np.sign(totals)) == 0) & (np.diff(np.sign(remainders)) == 0)
    good = fine[:-1] & fine[1:] & steady
    if good.mean() < 0.5:
        return halve(span)

    slight = bool((np.abs(remainders) < np.abs(totals) * 2.0**-47).all())
    piece = piece._replace(curve=curve, trivial=slight and _is_constant_or_multiple(piece.anchor))
    starts = [*map(int, edges[:-1]), span.last + 1]
    parts: list[Piece | Span] = []
    for is_good, group in groupby(range(len(good)), good.__getitem__):
        indices = list(group)
        part = Span(starts[indices[0]], starts[indices[-1] + 1] - 1)
        parts.append(piece._replace(first=part.first, last=part.last) if is_good else part)
    return parts


def _cut(span: Span, bits: int) -> list[Span]:
    """The span cut in two after `bits`, or before it if it is the last."""
    last = min(bits, span.last - 1)
    return [Span(span.first, last), Span(last + 1, span.last)]


def halve(span: Span) -> list[Span]:
    return _cut(span, (span.first + span.last) // 2)


def _cut_at_change(points: list[int], kind: Callable[[int], Hashable]) -> list[Span] | None:
    """The span of some nodes, cut where `kind` changes; None if it is the same at them all."""
    expected = kind(points[0])
    for low, high in pairwise(points):
        if kind(high) != expected:
            return _cut(Span(points[0], points[-1]), bisect_change(low, high, kind))
    return None


def _turning_point(points: list[int], values: list[Value]) -> int | None:
    """A node where values that overflow or underflow turn back, as beside a narrow peak."""
    if isinstance(values[0], float):
        return None
    distances = [abs(mpmath.mag(value)) for value in values]
    nearest = min(distances)
    return points[distances.index(nearest)] if nearest < min(distances[0], distances[-1]) else None
