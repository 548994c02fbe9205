"""All that decides an op's reference: the key of its cached table, and its identity in results."""

import uuid
from collections.abc import Iterable
from dataclasses import replace

import mpmath
import numpy as np
from numpy.typing import NDArray

from fpcheck.code_fingerprint import describe, exact_text
from fpcheck.formats.format import FLOAT32
from fpcheck.reference.exact import Point, Value, special_value
from fpcheck.reference.probes import probe
from fpcheck.reference.unfit import is_unfit
from fpcheck.spec.op import Op

_PROBES = (2.0**-110, 2.0**-20, 0.3, 0.9, 1.7, 5.1, 23.0, 1e4)
# Python refuses to write a very long integer in decimal, such as the exponent of exp(-exp(1e4)).
_LONG_EXPONENT = 1 << 14_000


def fingerprint(op: Op) -> list[str] | None:
    """The op's code, all that the code refers to, and its values at a few inputs.

    It is None if the code reaches something that cannot be described, such as a file.
    """
    probes = [(x, 3.0)[: op.arguments] for size in _PROBES for x in (size, -size)]
    # First, so that whatever the expression keeps between calls is filled in alike every time.
    values = [] if op.rational else _values(op, probes)
    # A variant that applies has already taken the op's place.
    described = describe(replace(op, variant=None))
    return described and [mpmath.__version__, *values, *described]


def fingerprint_of_table(op: Op, pieces: NDArray[np.void], decides: bool) -> list[str]:
    """What stands for an op that has no fingerprint, once its table has been built afresh.

    That is the table, if it `decides` the run's inputs and has no gap. Otherwise nothing can show
    that two runs had the same op, so the answer is one that no other run will get.
    """
    declarations = describe(replace(op, variant=None, exact=abs))
    if not (decides and declarations and len(pieces)) or is_unfit(pieces).any():
        return [uuid.uuid4().hex]
    ends = [(FLOAT32.value(bits),) for ends in pieces[["first", "last"]].tolist() for bits in ends]
    return [mpmath.__version__, *declarations, pieces.tobytes().hex(), *_values(op, ends)]


def _values(op: Op, points: Iterable[Point]) -> list[str]:
    ordinary = (x for x in points if special_value(op, *x) is None)
    return [_text(probe(op, x)) for x in ordinary]


def _text(value: Value) -> str:
    if isinstance(value, float) or abs(mpmath.mag(value)) < _LONG_EXPONENT:
        return exact_text(value)
    return " ".join(map(hex, value._mpf_))
