"""Finds the sign of an op's remainder, op - anchor, where it is too small for mpmath to show.

tanh(1e38) is 1 at any precision, but it is below 1 because tanh(300) is. So a sign is carried on
from where it can be seen, for as long as the op has not become exactly equal to its anchor.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import chain, pairwise
from typing import Any

import mpmath

from fpcheck.formats.format import FLOAT32
from fpcheck.kernels.records import STICKY
from fpcheck.reference.anchors import Anchor
from fpcheck.reference.curves import constant_curve
from fpcheck.reference.exact import AUDIT_PRECISION, Value, evaluate, special_value
from fpcheck.reference.pieces import Piece, audit_precision, remainder_sign
from fpcheck.spec.comparisons import Recorder, Trace
from fpcheck.spec.op import Op


def inherit_remainder_signs(op: Op, pieces: list[Piece]) -> None:
    """Give each piece that seems to have no remainder the sign of a neighbour's negligible one."""
    remainder = cache(partial(_relative_remainder, op))
    indices = range(len(pieces))
    for previous, index in chain(pairwise(indices), pairwise(reversed(indices))):
        neighbour, piece = pieces[previous], pieces[index]
        sticky = neighbour.flat_remainder
        if sticky is None or abs(sticky) != STICKY or piece.flat_remainder != 0:
            continue
        ends = (neighbour.last, piece.first) if previous < index else (neighbour.first, piece.last)
        there, here = map(FLOAT32.value, ends)
        if special_value(op, here) is not None or not _share_anchor(neighbour, piece):
            continue
        # A remainder that only fades out of sight does not go from this size to 0 in one step.
        visible_exponent = -0.6 * audit_precision(piece.precision)
        is_exact = remainder(here, piece.anchor, piece.precision) == 0 and (
            mpmath.mag(remainder(there, neighbour.anchor, piece.precision)) > visible_exponent
            or _returns_a_literal(op, here, audit_precision(piece.precision))
        )
        if not is_exact:
            pieces[index] = piece._replace(curve=constant_curve(sticky))


def _share_anchor(a: Piece, b: Piece) -> bool:
    """Whether two pieces have one anchor. A single input's value need only lie on the other's."""
    for single, other in (a, b), (b, a):
        if single.first == single.last:
            return bool(other.anchor.at(FLOAT32.value(single.first)) == single.constant)
    return a.anchor == b.anchor


def _relative_remainder(op: Op, x: float, anchor: Anchor, working: int) -> Value:
    with mpmath.workprec(audit_precision(working)):
        on_anchor = anchor.at(mpmath.mpf(x))
        return (evaluate(op, (x,), mpmath.mp.prec) - on_anchor) / (on_anchor or 1)


def _returns_a_literal(op: Op, x: float, precision: int) -> bool:
    """Whether the expression returns a Python number or its own argument, which is exact.

    That does not count after a tie, since min(1, tanh(x)) returns its 1 only for lack of bits.
    """
    is_literal = False

    def watched(argument: Any) -> Any:
        nonlocal is_literal
        result = op.exact(argument)
        is_literal = result is argument or isinstance(result, int | float)
        return result

    evaluate(op, (x,), precision, watched)
    if not is_literal:
        return False
    trace: Trace = {}
    with Recorder() as recorder:
        evaluate(op, (x,), precision, recorder.tracing(op.exact, trace))
    return not any(c.left == c.right != x for c in trace.values())


def sign_at(op: Op, x: float, anchor: Anchor, working: int, inherited: Callable[[], int]) -> int:
    """The remainder's sign at x if mpmath shows it; else 0 if x is exact; else `inherited()`."""
    precision = audit_precision(working)
    with mpmath.workprec(precision):
        on_anchor = anchor.at(mpmath.mpf(x))
    seen = remainder_sign(evaluate(op, (x,), precision), on_anchor, working)
    return seen or (0 if _returns_a_literal(op, x, AUDIT_PRECISION) else inherited())
