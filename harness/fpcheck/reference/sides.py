"""On which side of a limit an op lies, where it is too close to it for mpmath to tell.

tanh(1e38) is 1 at any precision, but it is below 1 because tanh(300) is. So a side is carried on
from where it can be seen, for as long as the op has not really arrived at the limit.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import mpmath

from fpcheck.formats.format import FLOAT32
from fpcheck.kernels.records import STICKY
from fpcheck.reference.anchors import Anchor
from fpcheck.reference.curves import constant_curve
from fpcheck.reference.exact import AUDIT_PRECISION, Value, evaluate, special_value
from fpcheck.reference.pieces import Piece, audit_precision, side_of
from fpcheck.spec.comparisons import Recorder, Trace
from fpcheck.spec.op import Op


def inherit_sides(op: Op, pieces: list[Piece]) -> None:
    """Give a piece that seems to lie on its anchor the side of a neighbour that approaches it."""
    remainder = cache(lambda *arguments: _relative_remainder(op, *arguments))
    for order in range(len(pieces)), range(len(pieces) - 1, -1, -1):
        for before, index in pairwise(order):
            neighbour, piece = pieces[before], pieces[index]
            if neighbour.side is None or abs(neighbour.side) != STICKY or piece.side != 0:
                continue
            ends = (
                (neighbour.last, piece.first) if before < index else (neighbour.first, piece.last)
            )
            there, here = map(FLOAT32.value, ends)
            if special_value(op, here) is not None or not _share_anchor(neighbour, piece):
                continue
            # A remainder that fades out of sight does not go from plain to nothing in one step.
            plain = 0.6 * audit_precision(piece.precision)
            arrived = remainder(here, piece.anchor, piece.precision) == 0 and (
                mpmath.mag(remainder(there, neighbour.anchor, piece.precision)) > -plain
                or returns_a_literal(op, here, audit_precision(piece.precision))
            )
            if not arrived:
                pieces[index] = piece._replace(curve=constant_curve(neighbour.side))


def _share_anchor(a: Piece, b: Piece) -> bool:
    """The anchor of a single input is its value, which may lie on the other piece's anchor."""
    for single, other in (a, b), (b, a):
        if single.first == single.last:
            return bool(other.anchor.at(FLOAT32.value(single.first)) == single.constant)
    return a.anchor == b.anchor


def _relative_remainder(op: Op, x: float, anchor: Anchor, working: int) -> Value:
    with mpmath.workprec(audit_precision(working)):
        on_anchor = anchor.at(mpmath.mpf(x))
        return (evaluate(op, (x,), mpmath.mp.prec) - on_anchor) / (on_anchor or 1)


def returns_a_literal(op: Op, x: float, precision: int) -> bool:
    """Whether the expression returns a Python number or its own argument, which is exact.

    That does not count after a tie, since min(1, tanh(x)) returns its 1 only for lack of bits.
    """
    trace: Trace = {}
    found = []

    def watched(argument: Any) -> Any:
        result = op.exact(argument)
        found.append(result is argument or isinstance(result, int | float))
        return result

    evaluate(op, (x,), precision, watched)
    if not any(found):
        return False
    with Recorder() as recorder:
        evaluate(op, (x,), precision, recorder.tracing(op.exact, trace))
    return not any(made.left == made.right != x for made in trace.values())


def side_at(op: Op, x: float, anchor: Anchor, working: int, inherited: Callable[[], int]) -> int:
    """The sign of the op's remainder at x: as seen, or else 0 if it is exact, or else inherited."""
    precision = audit_precision(working)
    with mpmath.workprec(precision):
        on_anchor = anchor.at(mpmath.mpf(x))
    seen = side_of(evaluate(op, (x,), precision), on_anchor, working)
    return seen or (0 if returns_a_literal(op, x, AUDIT_PRECISION) else inherited())
