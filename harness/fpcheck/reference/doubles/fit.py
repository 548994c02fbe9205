"""Fits a piece to an op on one cell, and audits it against the op's exact values."""

import math
import random
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import mpmath
import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, FLOAT64, Real
from fpcheck.formats.spans import Span
from fpcheck.kernels import records
from fpcheck.reference.branches import Branches, Survey
from fpcheck.reference.doubles import curves
from fpcheck.reference.doubles.cells import BINADE, Cell
from fpcheck.reference.doubles.exact_pieces import exact_piece
from fpcheck.reference.exact import WORKING_PRECISION, evaluate
from fpcheck.reference.table import Table
from fpcheck.spec.comparisons import Recorder
from fpcheck.spec.op import Expression, Wave

Piece: TypeAlias = NDArray[np.void]

# A curve's bound, relative to its values. With the first, one input in a million is a close call.
_ACCURACY, _FINEST = 2.0**-74, 2.0**-94
_AMPLITUDE_ACCURACY = 2.0**-88  # Two amplitudes cancel beside each zero of a wave.
_RANDOM_AUDITS = 2
# A constant or a line has no nodes, so it is held to more. Of an op that takes two values by turns,
# one cell in 2^24 would pass for a constant.
_RANDOM_AUDITS_OF_EXACT = 22
_MOST_DECLARED_AUDITS, _HALVINGS_FOR_BRANCHES = 256, 3
_WIDEST_CURVE = 49  # An eighth of a binade. Few ops have a curve that is wider.
_ROOT_STEPS, _ROOT_ACCURACY = 14, 2.0**-110


class Fitter:
    def __init__(self, table: Table) -> None:
        self._table, self._op, self._work = table, table.op, table.new_workspace()
        self._surveys: dict[Cell, Survey] = {}  # Of whole binades.

    def fit(self, cell: Cell) -> Piece | int:
        """The cell's audited piece; or, if it has none, how many times it should be halved.

        The answer depends on nothing but the op and the cell.
        """
        draw = random.Random(cell.first + cell.width)

        def drawn(count: int) -> list[int]:
            return [draw.randint(cell.first + 1, cell.last) for _ in range(count)]

        exact = self._exact_values([cell.first + 1, cell.last, cell.centre])
        if exact_piece(cell, exact) is not None:
            if (suspects := self._suspects(cell)) is None:
                return _HALVINGS_FOR_BRANCHES
            exact |= self._exact_values([*drawn(_RANDOM_AUDITS_OF_EXACT), *suspects])
            piece = exact_piece(cell, exact)
            return 1 if piece is None else piece
        if not all(isinstance(value, Fraction) for value in exact.values()):
            return 1
        with mpmath.workprec(self._table.precision_at(FLOAT64.value(cell.centre)) + 32):
            wave = self._wave(cell)
            found = self._polynomial(cell, [*exact.values()]) if wave is None else wave
        if isinstance(found, int):
            return found
        if (suspects := self._suspects(cell)) is None:
            return _HALVINGS_FOR_BRANCHES
        exact |= self._exact_values([*drawn(_RANDOM_AUDITS), *suspects])
        return found if self._agrees(found, exact) else 1

    def _exact_values(self, patterns: list[int]) -> dict[int, Real]:
        return {bits: self._table.exact(FLOAT64.value(bits)) for bits in dict.fromkeys(patterns)}

    def _agrees(self, piece: Piece, exact: dict[int, Real]) -> bool:
        """Whether the kernel's estimates keep to their bounds."""
        work, unit = self._work, Fraction(2) ** -int(piece["scale"])
        for bits, value in exact.items():
            work["x"][0], work["count"] = FLOAT64.value(bits), 1
            self._table.kernels["estimate_doubles"](work.ctypes.data, piece.ctypes.data)
            anchor, remainder, bound = (work[name][0] for name in ("anchor", "remainder", "bound"))
            if not bound < math.inf:  # As at the very zero or pole. It claims nothing.
                continue
            if not math.isfinite(anchor + remainder) or (isinstance(value, float) and value != 0):
                return False
            if abs(Fraction(anchor) + Fraction(remainder) - Fraction(value) * unit) > bound:
                return False
        return True

    def _suspects(self, cell: Cell) -> list[int] | None:
        """The patterns in a cell at which the op is known or declared to do something else.

        It is None if the cell has too many branches to find or to audit them all.
        """
        binade = Cell(cell.first >> BINADE << BINADE, BINADE)
        if binade not in self._surveys:
            self._surveys[binade] = self._survey(binade)
        inputs, unresolved = self._surveys[binade]
        if spans.intersection(unresolved, (Span(cell.first + 1, cell.last),)):
            inputs, unresolved = (inputs, unresolved) if cell == binade else self._survey(cell)
            if unresolved and not self._wave_over(cell):
                return None
        low, high = self._declared.searchsorted(np.array([cell.first + 1, cell.last], np.uint64))
        found = [
            *self._declared[low:high].tolist(),
            *(b for b in inputs if cell.first < b <= cell.last),
        ]
        return found if len(found) <= _MOST_DECLARED_AUDITS else None

    def _survey(self, cell: Cell) -> Survey:
        first = cell.first  # Branches takes places from here, which a float64 holds exactly.
        if not math.isfinite(FLOAT64.value(first)):
            return Survey([], [])
        with Recorder() as recorder:
            branches = Branches(self._op, recorder, lambda k: (FLOAT64.value(first + k),))
            declared = self._wave_over(cell) is not None
            inputs, unresolved = branches.survey(
                Span(1, cell.last - first), WORKING_PRECISION, declared
            )
        return Survey(
            [first + k for k in inputs], [Span(first + a, first + b) for a, b in unresolved]
        )

    @cached_property
    def _declared(self) -> NDArray[np.uint64]:
        """The op's breakpoints and special inputs, and the ends and middles of float32's pieces."""
        pieces = self._table.pieces
        firsts, lasts = pieces["first"], pieces["last"]
        singles = np.concatenate([firsts, lasts, (firsts + lasts) // 2]).astype(np.uint32)
        named = [
            *self._op.breakpoints,
            *(x for x, _ in self._op.special_cases),
            *(self._op.domain or ()),
        ]
        # A feature may begin just beyond a breakpoint, or fade out towards the two that enclose it.
        points = np.unique(np.array(named, float).view(np.uint64))
        beside = points - 1, points, points + 1, points[:-1] + np.diff(points) // 2
        return np.unique(np.concatenate([FLOAT32.decode(singles).view(np.uint64), *beside]))

    def _along(self, cell: Cell, expression: Expression | None = None) -> Callable[[Any], Any]:
        """The op, or another expression, as a function of t. Call it at the working precision."""
        centre = mpmath.ldexp(cell.sign * cell.significand(cell.centre), cell.exponent)
        radius = mpmath.ldexp(cell.sign, cell.exponent + cell.width - 1)
        return lambda t: evaluate(self._op, (centre + radius * t,), mpmath.mp.prec, expression)

    def _polynomial(self, cell: Cell, ends: list[Any]) -> Piece | int:
        if cell.width > _WIDEST_CURVE:
            return cell.width - _WIDEST_CURVE
        function = self._along(cell)
        values = [*map(function, curves.nodes())]
        if any(isinstance(value, float) for value in values):
            return 1
        scale = curves.scale_of(values)
        if not -1180 < scale < 1090:  # Smaller cells will be constants, or come into range.
            return 1
        series = curves.series_through(values, scale)
        # A zero may lie between the outermost node and the cell's end.
        beside = (end * Fraction(2) ** -scale * (1 if values[0] > 0 else -1) for end in ends)
        series = series._replace(least=max(float(min(series.least, *beside)), 0))
        if (piece := _curve_piece(cell, series, scale)) is not None:
            return piece
        # A series that converges has a zero to blame, and one that does not may have a pole.
        order = 1 if series.truncation() < _ACCURACY else -1
        if (root := _root(function, values, order)) is not None:
            smooth = [v / (t - root) ** order for t, v in zip(curves.nodes(), values, strict=True)]
            scale, root_high = curves.scale_of(smooth), float(root)
            fields = {"order": order, "root_high": root_high, "root_low": float(root - root_high)}
            piece = _curve_piece(cell, curves.series_through(smooth, scale), scale, **fields)
            if piece is not None:
                return piece
        # Each halving gains about as many bits as a curve has terms.
        return 1 if series.truncation() < 2.0**-50 else 2 if series.truncation() < 2.0**-8 else 3

    def _wave_over(self, cell: Cell) -> Wave | None:
        low, high = sorted(map(FLOAT64.value, (cell.first, cell.last)))
        waves = (each for each in self._op.estimates if isinstance(each, Wave))
        return next((wave for wave in waves if wave.low <= low and high <= wave.high), None)

    def _wave(self, cell: Cell) -> Piece | None:
        if not (wave := self._wave_over(cell)):
            return None
        phase = dict(zip(("turn", "turn_low", "turn_lowest"), _turn(cell), strict=True))
        phase["shift"] = wave.shift - round(wave.shift)
        if wave.sine is None and wave.cosine is None:
            return cell.piece(records.TANGENT if wave.tangent else records.SINUSOID, 0, **phase)
        if cell.width > _WIDEST_CURVE:
            return None
        amplitudes = wave.sine or (lambda x: 1), wave.cosine or (lambda x: 0)
        values = [[*map(self._along(cell, each), curves.nodes())] for each in amplitudes]
        if not all(map(mpmath.isfinite, both := values[0] + values[1])) or not any(both):
            return None
        scale = curves.scale_of(both) + 1  # So that they stay under 1 between the nodes too.
        sine, cosine = (
            curves.series_through(each, scale).curve(_AMPLITUDE_ACCURACY) for each in values
        )
        if not (sine and cosine):
            return None
        return cell.piece(records.MODULATED, scale, curve=sine, cosine_curve=cosine, **phase)


def _curve_piece(cell: Cell, series: curves.Series, scale: int, **fields: Any) -> Piece | None:
    # An op that is all but constant may be all but a float. Its variation must then show clearly.
    relative = min(_ACCURACY, max(_FINEST, series.truncation(1) * 2.0**-24))
    curve = series.curve(relative * series.least) or series.curve(_ACCURACY * series.least)
    return cell.piece(records.POLYNOMIAL, scale, curve=curve, **fields) if curve else None


def _root(function: Callable[[Any], Any], values: list[Any], order: int) -> Any:
    """The t of a zero (order 1) or a pole (order -1) in or beside a cell, by the secant method."""
    points = [(t, value**order) for t, value in zip(curves.nodes(), values, strict=True)]
    (t, at_t), (s, at_s) = sorted(points, key=lambda point: abs(point[1]))[:2]
    for _ in range(_ROOT_STEPS):
        if at_t == at_s:
            return None
        s, at_s, t = t, at_t, t - at_t * (t - s) / (at_t - at_s)
        if abs(t) > 1.5:
            return None
        if abs(t - s) < _ROOT_ACCURACY or isinstance(value := function(t), float):
            return t
        at_t = value**order
    return None


def _turn(cell: Cell) -> Iterator[float]:
    """The phase of one step between a cell's inputs, in turns, as three parts of 53 bits."""
    with mpmath.workprec(max(cell.exponent, 0) + 240):
        rest = mpmath.ldexp(cell.sign, cell.exponent) / (2 * mpmath.pi)
        rest -= mpmath.nint(rest)
        parts = [float(mpmath.ldexp(mpmath.nint(mpmath.ldexp(rest, 53)), -53))]
        for _ in range(2):
            rest -= parts[-1]
            parts.append(float(rest))
    return iter(parts)
