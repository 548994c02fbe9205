"""An op's `formula64`, compiled, and its audit against the op's exact values."""

import math
from fractions import Fraction

import numpy as np

from fpcheck.exceptions import AuditError
from fpcheck.formats.columns import Columns
from fpcheck.formats.format import Bits, Doubles, Format
from fpcheck.formats.integers import Integers
from fpcheck.formats.signature import Signature
from fpcheck.native.library import linked
from fpcheck.reference.base import Reference, apply_loop
from fpcheck.reference.estimates import agrees

# The binary exponents beyond which all values are alike.
_TINY, _HUGE = -1150, 1050


def values64(fmt: Format, bits: Bits) -> Doubles:
    """Values as the kernels read them. An integer's 64 bits pass for a float's."""
    if isinstance(fmt, Integers):
        return fmt.numbers(bits).astype("i8" if fmt.signed else "u8", copy=False).view("f8")
    return bits.view("f8") if fmt.width == 64 else fmt.decode(bits)


def argument_values(signature: Signature, x: Columns) -> list[Doubles]:
    """Each argument as a formula takes it. An integer among floats is given as a float."""
    return [
        values64(fmt, np.ascontiguousarray(bits)) if fmt == signature.source else fmt.decode(bits)
        for fmt, bits in zip(signature.arguments, x, strict=True)
    ]


class Formula64:
    def __init__(self, reference: Reference, source: Format) -> None:
        assert reference.op.formula64
        self._reference, self._source = reference, source
        self._signature = reference.op.signature(source, source)
        code = reference.code(reference.op.formula64, _loop_kind(source))
        self.address: int = linked(code).get_function_address("formula")

    def estimate(self, x: Columns, results: Bits | None = None) -> Doubles:
        """A row for each input: its anchor, remainder, bound and exponent."""
        got = None if results is None else values64(self._source, results)
        return apply_loop(self.address, *argument_values(self._signature, x), results=got)[:, :4]

    def audit(self, x: Columns) -> None:
        fmt, reference = self._source, self._reference
        is_division = reference.op.kind == "integer division"
        patterns = zip(*map(np.ndarray.tolist, x), strict=True)
        points = [tuple(self._signature.values(point)) for point in patterns]
        exact = [reference.exact(*point, thorough=True) for point in points]
        results = np.array([*map(fmt.round, exact)], fmt.unsigned) if is_division else None
        for point, value, row in zip(
            points, exact, self.estimate(x, results).tolist(), strict=True
        ):
            anchor, remainder, bound, exponent = row
            if not (reference.is_specified(point) and bound < math.inf):
                continue
            unit = Fraction(2) ** int(min(max(exponent, -4000), 4000))
            signed = reference.op.demands_zero_sign(*point)
            if is_division:
                is_right = anchor == 0 or fmt.value(fmt.round(value)) != value
            else:
                is_right = agrees(value, signed, (anchor, remainder, bound), unit, (_TINY, _HUGE))
            if not is_right:
                raise AuditError(
                    f"audit failed: at {', '.join(map(repr, point))}, the formula64 of "
                    f"{reference.op.name} does not agree with its expression"
                )


def _loop_kind(fmt: Format) -> str:
    if isinstance(fmt, Integers):
        return "int64" if fmt.signed else "uint64"
    return "float64"
