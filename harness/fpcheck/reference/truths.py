"""Exact values and estimates, placed on a result format's grid for the judge."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import FLOAT64, Format, Real
from fpcheck.kernels.records import FORMAT_PARAMS, OFFSET_BITS, STICKY
from fpcheck.reference.base import Reference


def format_params(reference: Reference, source: Format, result: Format) -> NDArray[np.void]:
    """A `records.FORMAT_PARAMS`."""
    params = np.zeros((), FORMAT_PARAMS)
    params["precision"], params["epsilon"] = result.precision, 2.0 ** (1 - result.precision)
    params["smallest_normal"], params["flush_limit"] = 2.0**result.emin, result.smallest_normal
    if result.is_complex:  # A part may be too near the least normal float to tell on which side.
        params["flush_limit"] *= 1 - 2.0**-30
    params["largest"], params["half_limit"] = result.largest, float(result.limit / 2)
    params["top_binade"] = 2.0 ** (math.frexp(result.largest)[1] - 1)
    params["overflow_result"] = result.value(result.round(math.inf))
    params["positive_direction"] = result.rounding_direction(False)
    params["negative_direction"] = result.rounding_direction(True)
    params["smallest_normal_input"] = source.smallest_normal
    params["wide"] = FLOAT64.width in (source.width, result.width)
    params["scaled"], params["integers"] = result.name == FLOAT64.name, source.is_integer
    params["integers"] &= result.is_integer
    params["arity"], params["complex"] = reference.op.arity, result.is_complex
    params["paired"] = reference.op.arity > 1
    params["listed_zero_signs"] = reference.op.lists_zero_signs
    if not params["paired"]:
        for field, zero in ("at_positive_zero", 0.0), ("at_negative_zero", -0.0):
            params[field] = result.value(result.round(reference.exact(zero)))
    return params


def truth_of(value: Real, result: Format) -> tuple[float, float, float, float, float, float]:
    """A `records.TRUTH`, with no slack."""
    if not result.holds(value):
        units = math.nan if value != value else math.inf if value > 0 else -math.inf
        return result.value(result.round(value)), units, 0.0, 0.0, 1.0, 0.0
    sign = math.copysign(1, value) if isinstance(value, float) else 1.0 if value > 0 else -1.0
    position = result.locate(Fraction(value))
    top, bottom = position.offset.as_integer_ratio()
    offset = ((top << OFFSET_BITS + 1) + bottom) // (2 * bottom)
    rest = (top << OFFSET_BITS) - offset * bottom
    tail = rest / (bottom << OFFSET_BITS)
    if rest and abs(tail) < STICKY:
        tail = STICKY if rest > 0 else -STICKY
    return (
        result.value(result.pattern_at(position, sign < 0)),
        sign * position.units,
        sign * offset / (1 << OFFSET_BITS),
        sign * tail,
        math.ldexp(1, position.ulp_exponent),
        0.0,
    )
