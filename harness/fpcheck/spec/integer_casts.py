"""The casts to integers that have no one right answer, and what a target may do there."""

import numpy as np

from fpcheck.formats.columns import Mask
from fpcheck.formats.format import Bits, Doubles, Format

# Each open case, with the way that a report writes it.
CAST_CASES = {"cast_overflow": "out of range", "cast_nan": "NaN"}
# C leaves these casts undefined, so all are allowed by default. Those before `wrapped` are results
# that do not vary from one input to the next.
CAST_OUTCOMES = ("saturated", "minimum", "maximum", "zero", "wrapped", "other")
CONSTANT_OUTCOMES = CAST_OUTCOMES.index("wrapped")


def fits(fmt: Format, whole: Doubles) -> Mask:
    """Which whole numbers an integer format holds."""
    least = fmt.value(fmt.round(-np.inf))
    return np.asarray((whole >= least) & (whole < float(fmt.largest_bits + 1)))


def cast_outcomes(fmt: Format, whole: Doubles, results: Bits) -> Mask:
    """A row for each of `CAST_OUTCOMES`, for the results of numbers that do not fit."""
    at_least, at_most = (results == fmt.round(end) for end in (-np.inf, np.inf))
    saturated = np.where(whole < 0, at_least, at_most & (whole == whole))
    # The low bits come from the pattern, since a cast of NumPy's own would be out of range.
    bits, one = whole.view(np.uint64), np.uint64(1)
    significand = bits & np.uint64(2**52 - 1) | one << np.uint64(52)
    shift = (bits << one >> np.uint64(53)).astype(np.int64) - 1075
    size = significand << shift.clip(0).astype(np.uint64) >> (-shift).clip(0).astype(np.uint64)
    wrapped = np.where(whole < 0, -size, size).astype(results.dtype) == results
    named = [saturated, at_least, at_most, results == 0, wrapped & np.isfinite(whole)]
    return np.array([*named, ~np.any(named, axis=0)])
