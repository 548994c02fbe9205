"""Which floating-point exceptions an input deserves, by C's Annex F.

The rules go by the result that the target gave. Whether that is right is for the judge to say.
docs/exceptions.md lists them, with their sources.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.job import Job
from fpcheck.analyses.properties.range_ends import Exact, RangeEnds
from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Columns, Mask
from fpcheck.formats.format import Format
from fpcheck.formats.signature import Signature
from fpcheck.inputs.batch import Batch
from fpcheck.spec.op import Op
from fpcheck.targets.fp_status import (
    DIVIDE_BY_ZERO,
    ERRNO_SHIFT,
    INVALID,
    OVERFLOW,
    UNDERFLOW,
)
from fpcheck.targets.guard import Outputs

FlagSets = NDArray[np.uint8]
# These only change the sign bit, so they raise nothing and leave a signalling NaN as it is.
SIGN_OPS = "abs", "negative", "copysign"


def has_exceptions(op: Op, signature: Signature) -> bool:
    """Whether Annex F's rules suit an op: one of real numbers, in formats like IEEE 754's."""
    formats = signature.source, *(() if op.family == "ilogb" else (signature.result,))
    return all(fmt.has_infinity and not (fmt.is_integer or fmt.is_complex) for fmt in formats)


def has_signalling_nan(x: Columns, formats: Sequence[Format]) -> Mask:
    found = (
        spans.among(bits, spans.signalling_nans(fmt))
        for fmt, bits in zip(formats, x, strict=True)
        if not fmt.is_integer
    )
    return reduce(np.logical_or, found)


def flags_where(mask: Any, flags: int) -> FlagSets:
    found: FlagSets = np.asarray(mask).view(np.uint8) * np.uint8(flags)
    return found


@dataclass
class Exceptions:
    """What is asked of each input of a batch."""

    due: FlagSets  # Those that it must raise, unless it is a signalling NaN.
    deserved: FlagSets  # Those, and the ones that it may raise with good reason.
    has_nan: Mask  # Whether an argument is a NaN.
    is_signalling: Mask

    def add(self, flags: int, due: Any, places: Any = slice(None)) -> None:
        self.due[places] |= flags_where(due, flags)
        self.permit(flags, due, places)

    def permit(self, flags: int, deserved: Any, places: Any = slice(None)) -> None:
        self.deserved[places] |= flags_where(deserved, flags)


class AnnexF:
    """Applies the rules to one job's batches."""

    def __init__(self, job: Job) -> None:
        self._op, self._signature, self._call = job.definition, job.signature, job.targets[0].call
        self._floats = [
            (column, part.signature.result, RangeEnds(part))
            for column, part in enumerate(job.parts)
            if not part.signature.result.is_integer
        ]
        self._latest: tuple[Outputs, Exceptions] | None = None

    def is_ordinary(self, outputs: Outputs) -> bool:
        """Whether every result is a normal number and short of the largest, so nothing is due."""
        for column, fmt, _ in self._floats:
            sizes = outputs.columns[column] & (fmt.sign_bit - 1)
            if sizes.min() < 1 << fmt.precision - 1 or sizes.max() >= fmt.largest_bits:
                return False
        return bool(self._floats)

    def is_uniform(self, batch: Batch, outputs: Outputs) -> bool:
        """Whether a batch's inputs all have one exact value, one result and one status."""
        found = *outputs.columns, outputs.status
        is_constant = (ends.is_constant_over(batch.rows) for _, _, ends in self._floats)
        is_plain = len(self._floats) == len(outputs.columns) and outputs.missing is None
        return is_plain and all(is_constant) and all(c.min() == c.max() for c in found)

    def exceptions(self, x: Columns, outputs: Outputs, is_checked: Mask) -> Exceptions:
        """The exceptions of a batch. Those of the latest are kept, since two properties ask."""
        if not (self._latest and self._latest[0] is outputs):
            with np.errstate(all="ignore"):
                self._latest = outputs, self._work_out(x, outputs, is_checked)
        return self._latest[1]

    def _work_out(self, x: Columns, outputs: Outputs, is_checked: Mask) -> Exceptions:
        family, size = self._op.family, len(x[0])
        formats = zip(self._signature.arguments, x, strict=True)
        arguments = self._call.with_fixed([fmt.view(bits) for fmt, bits in formats])
        has_nan = reduce(np.logical_or, map(np.isnan, arguments))
        is_finite = reduce(np.logical_and, map(np.isfinite, arguments))
        is_signalling = (
            has_signalling_nan(x, self._signature.arguments) if has_nan.any() else has_nan
        )
        due, deserved = np.zeros((2, size), np.uint8)
        found = Exceptions(due, deserved, has_nan, is_signalling)
        if family in SIGN_OPS:
            return found
        found.permit(INVALID, is_signalling)
        if family == "ilogb":
            found.add(INVALID, ~is_finite | (arguments[0] == 0))
        for column, fmt, ends in self._floats:
            got = fmt.view(outputs.columns[column])
            found.add(INVALID, np.isnan(got) & ~has_nan)
            if family == "nextafter":  # It is exact, and signals as if it were not.
                found.add(OVERFLOW, np.isinf(got) & np.isfinite(arguments[0]))
                found.add(
                    UNDERFLOW, (abs(got) < fmt.smallest_normal) & (arguments[0] != arguments[1])
                )
            else:
                self._add_range_errors(
                    found, x, got, outputs.status, is_finite & is_checked, fmt, ends
                )
        if family == "pow":
            found.permit(DIVIDE_BY_ZERO, (arguments[0] == 0) & (arguments[1] == -np.inf))
        if family == "fma":  # With a NaN to add, infinity times zero may or may not be invalid.
            a, b = arguments[:2]
            found.permit(INVALID, (np.isinf(a) & (b == 0)) | (np.isinf(b) & (a == 0)))
        return found

    def _add_range_errors(
        self,
        found: Exceptions,
        x: Columns,
        got: Any,
        status: Any,
        is_finite: Mask,
        fmt: Format,
        ends: RangeEnds,
    ) -> None:
        """Add poles, overflow and underflow, which only finite arguments can give."""
        size, is_strict = np.abs(got), self._op.correctly_rounded
        is_tiny = is_finite & (size <= fmt.smallest_normal)
        if not is_strict:
            # An underflow that is raised may be undeserved, and one for a whole call is never
            # demanded. So the exact value is not needed there, unless errno blames a zero.
            is_raised = (status & UNDERFLOW != 0) | (status.ndim == 0)
            is_settled = is_tiny & is_raised & ~((size == 0) & (status >> ERRNO_SHIFT != 0))
            found.permit(UNDERFLOW, is_settled)
            is_tiny &= ~is_settled
        is_open = is_tiny | (is_finite & (size >= fmt.largest))
        if not is_open.any():
            return
        places = slice(None) if is_open.all() else np.flatnonzero(is_open)
        exact = ends.classify(columns.select(x, places), got[places].astype(np.float64))
        size, is_tiny = size[places], is_tiny[places]
        is_pole, is_inexact = exact == Exact.INFINITE, exact != Exact.RESULT
        found.add(DIVIDE_BY_ZERO, is_pole, places)
        found.add(OVERFLOW, ((size == np.inf) & ~is_pole) | (exact == Exact.BEYOND_LIMIT), places)
        found.permit(OVERFLOW, (exact == Exact.BEYOND_LARGEST) & (not is_strict), places)
        is_lost = is_inexact if is_strict else exact == Exact.SUBNORMAL
        found.add(UNDERFLOW, (size < fmt.smallest_normal) & is_lost, places)
        # IEEE 754 lets tininess be detected before rounding or after.
        found.permit(UNDERFLOW, is_tiny & is_inexact, places)
