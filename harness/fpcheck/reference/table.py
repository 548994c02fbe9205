"""An op's table: its cache, its estimates, and their audit."""

import math
import random
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fpcheck.errors import AuditError, UsageError
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, Bits, Doubles, Real
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import ESTIMATE, FORMULA, PIECE, POLYNOMIAL, STICKY
from fpcheck.native.library import Kernels, load_kernels
from fpcheck.reference.exact import WORKING_PRECISION, Side, evaluate, exact_value, special_value
from fpcheck.reference.fingerprint import fingerprint
from fpcheck.reference.pieces import agrees, audit_precision
from fpcheck.spec.op import Formula, Op
from fpcheck.storage import CacheEntry, checksum, source_of

_SMALLEST, _LARGEST = FLOAT32.value(1), FLOAT32.value(FLOAT32.largest_bits)
# The smallest inputs have a piece each, and only a longer piece knows the side of its anchor.
_NEAREST_ZERO = FLOAT32.value(64)
# A formula's temporary arrays then stay in the level-2 cache.
_FORMULA_CHUNK = 1 << 13


class Table:
    """Estimates for every float32 input, and so for every narrower one."""

    def __init__(self, op: Op, pieces: NDArray[np.void], kernels: Kernels) -> None:
        self.op, self.pieces, self.kernels = op, pieces, kernels
        self._lasts = pieces["last"].astype(np.uint32)
        self._estimate_inputs = kernels["estimate_inputs"]
        tabled = pieces[pieces["kind"] == FORMULA]
        by_formula = spans.union(map(Span, tabled["first"].tolist(), tabled["last"].tolist()))
        self.formulas = [
            (span, formula)
            for formula in reversed(op.estimates)  # So that the first declared is applied last.
            if isinstance(formula, Formula)
            for span in spans.intersection(
                by_formula, spans.inside(FLOAT32, formula.low, formula.high)
            )
        ]

    def estimate(self, bits: Bits) -> NDArray[np.void]:
        """A `records.ESTIMATE` for each float32 pattern."""
        bits = np.ascontiguousarray(bits, np.uint32)
        estimates = np.zeros(len(bits), ESTIMATE)
        pieces = self.pieces.ctypes.data, len(self.pieces)
        self._estimate_inputs(*pieces, bits.ctypes.data, estimates.ctypes.data, len(bits))
        self.apply_formulas(bits, estimates["anchor"], estimates["bound"])
        return estimates

    def apply_formulas(self, bits: Bits, values: Doubles, bounds: Doubles) -> None:
        """Fill in the places of those float32 patterns that a formula estimates."""
        for span, formula in self.formulas:
            chosen = np.flatnonzero((bits >= span.first) & (bits <= span.last))
            for start in range(0, len(chosen), _FORMULA_CHUNK):
                places = chosen[start : start + _FORMULA_CHUNK]
                values[places], bounds[places] = self.apply(formula, FLOAT32.decode(bits[places]))

    def apply_formulas_to_run(self, run: Span, values: Doubles, bounds: Doubles) -> None:
        for span, formula in self.formulas:
            for start in range(
                max(run.first, span.first), min(run.last, span.last) + 1, _FORMULA_CHUNK
            ):
                stop = min(start + _FORMULA_CHUNK, run.last + 1, span.last + 1)
                x = FLOAT32.decode(np.arange(start, stop, dtype=np.uint32))
                places = slice(start - run.first, stop - run.first)
                values[places], bounds[places] = self.apply(formula, x)

    def apply(self, formula: Formula, x: Any) -> tuple[Any, Any]:
        """`x` is a NumPy or a CuPy array."""
        on_gpu = None if isinstance(x, np.ndarray) else formula.on_gpu
        try:
            with np.errstate(all="ignore"):
                values, bound = (on_gpu or formula.evaluate)(x)
            if values.shape != x.shape:
                raise ValueError(f"it gave shape {values.shape} for shape {x.shape}")
        except Exception as error:
            raise UsageError(
                f"op {self.op.name}: its Formula must return (values, bound) for an array; "
                f"{type(error).__name__}: {error}"
            ) from error
        return values, bound

    def exact(self, x: float, *, thorough: bool = False) -> Real:
        """The exact value at any float64, at the precision that the fit found the op to need."""
        magnitude = abs(x)
        if x and math.isfinite(x):
            magnitude = _NEAREST_ZERO if magnitude < _SMALLEST else min(magnitude, _LARGEST)
        piece = self._piece(int(np.float32(math.copysign(magnitude, x)).view(np.uint32)))
        precision = int(piece["precision"])
        if precision > WORKING_PRECISION:
            # The op cancels. That grows with the exponent, and float64's go eight times as far.
            precision = math.ceil(precision * max(1, abs(math.frexp(x)[1]) / 128))
        remainder = piece["curve"]["coefficients"][0]
        side = None
        if (
            piece["kind"] == POLYNOMIAL
            and abs(remainder) == STICKY
            and piece["first"] < piece["last"]
        ):
            anchored = piece["constant"] or piece["linear"] or piece["quadratic"]
            side = Side(1 if remainder > 0 else -1, of_zero=not anchored)
        return exact_value(self.op, x, audit_precision(precision) if thorough else precision, side)

    def audit(self, inputs: Iterable[int]) -> None:
        """Compare the estimates of some float32 patterns with mpmath at 1,024 bits or more."""
        bits = np.fromiter(inputs, np.uint32)
        cases = zip(
            bits.tolist(), FLOAT32.decode(bits).tolist(), self.estimate(bits).tolist(), strict=True
        )
        for pattern, x, estimate in cases:
            working = int(self._piece(pattern)["precision"])
            if (value := special_value(self.op, x)) is None:
                value = evaluate(self.op, x, audit_precision(working))
            if not agrees(self.op, value, estimate, working):
                anchor, remainder, bound = estimate
                raise AuditError(
                    f"audit failed: {self.op.name}({x!r}) is {value}, but its estimate is "
                    f"{anchor + remainder!r} within {bound:.2g}. If the op is yours, declare this "
                    "input in `breakpoints`, or correct its Formula or Wave"
                )

    def _piece(self, bits: int) -> np.void:
        piece: np.void = self.pieces[self._lasts.searchsorted(np.uint32(bits))]
        return piece


@cache
def _engine() -> str:
    return checksum([source_of("reference", "formats"), PIECE])


def load_table(op: Op, on_progress: Callable[[float], None] = lambda fraction: None) -> Table:
    """From the cache, or built and audited. `on_progress` is told how far a build has got."""
    entry = CacheEntry("table", [_engine(), *fingerprint(op)])
    if (stored := entry.read()) is not None:
        return Table(op, np.frombuffer(stored, PIECE), load_kernels())

    from fpcheck.reference.build import build_pieces

    with ThreadPoolExecutor(1) as background:
        kernels = background.submit(load_kernels)
        table = Table(op, build_pieces(op, on_progress), kernels.result())
    # The fit has audited its own pieces. Waves and formulas are only the op's word so far.
    declared = table.pieces[table.pieces["kind"] != POLYNOMIAL]
    choose = random.Random(0).randint
    for first, last in zip(declared["first"].tolist(), declared["last"].tolist(), strict=True):
        table.audit([first, choose(first, last), choose(first, last)])
    entry.write(table.pieces.tobytes())
    return table
