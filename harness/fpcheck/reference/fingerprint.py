"""An op's fingerprint, which is the key of its cached table and its identity in results."""

import uuid
from collections.abc import Iterable
from dataclasses import replace

import mpmath
import numpy as np
from numpy.typing import NDArray

from fpcheck.code_fingerprint import describe
from fpcheck.formats.format import FLOAT32
from fpcheck.reference.exact import Point, Value, probe, special_value
from fpcheck.reference.unfit import is_unfit
from fpcheck.spec.op import Op

_PROBES = (2.0**-110, 2.0**-20, 0.3, 0.9, 1.7, 5.1, 23.0, 1e4)
# Python refuses to write a very long integer in decimal, such as the exponent of exp(-exp(1e4)).
_LONG_EXPONENT = 1 << 14_000


def fingerprint(op: Op) -> list[str] | None:
    """Lines of text for the op's code, all that it refers to, and its values at a few inputs.

    It is None if the code reaches something that cannot be described, such as a file.
    """
    if op.parts:  # Each result is judged by its own op.
        first, second = map(fingerprint, op.parts)
        shared = describe(replace(op, variant=None, factory=None, exact=abs, parts=()))
        return shared and first and second and [*shared, *first, *second]
    probes = [(x, 3.0, 2.0)[: op.arity] for size in _PROBES for x in (size, -size)]
    # The values come first, so that any cache of the expression's is filled alike every time.
    values = [] if op.kind == "complex" or op.rational else _value_texts(op, probes)
    # The variant is left out, because one that applies has already taken the op's place.
    described = describe(replace(op, variant=None, factory=None))
    return described and [mpmath.__version__, *values, *described]


def fingerprint_of_table(op: Op, pieces: NDArray[np.void], decides: bool) -> list[str]:
    """A substitute fingerprint for an op that has none, made from its freshly built table.

    The table serves only if it `decides` the run's inputs and has no unfit piece. Otherwise nothing
    can show that two runs had the same op, so the result is random and matches no other run's.
    """
    declarations = describe(replace(op, variant=None, factory=None, exact=abs))
    if not (decides and declarations and len(pieces)) or is_unfit(pieces).any():
        return [uuid.uuid4().hex]
    ends = [(FLOAT32.value(bits),) for span in pieces[["first", "last"]].tolist() for bits in span]
    return [mpmath.__version__, *declarations, pieces.tobytes().hex(), *_value_texts(op, ends)]


def _value_texts(op: Op, points: Iterable[Point]) -> list[str]:
    ordinary = (x for x in points if special_value(op, *x) is None)
    return [_exact_text(probe(op, x)) for x in ordinary]


def _exact_text(value: Value) -> str:
    """The value as text that keeps every bit."""
    if isinstance(value, float):
        return repr(value)
    if abs(mpmath.mag(value)) < _LONG_EXPONENT:
        return repr(tuple(map(int, value._mpf_)))
    return " ".join(map(hex, value._mpf_))
