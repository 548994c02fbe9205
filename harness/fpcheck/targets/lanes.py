"""Gives some inputs to a vector function in each of its lanes.

A batch spreads its inputs over the lanes, which finds a lane that is wrong on any range. But a zero
or an infinity is a single input, as is each of a short list, and would meet one lane alone.
"""

import numpy as np

from fpcheck.formats.columns import Columns
from fpcheck.formats.format import Format
from fpcheck.targets.broadcasting import Call, PartialResults

_MOST_REPEATED = 2048  # In one batch. With 64 lanes, they fill a call.


def in_every_lane(call: Call, x: Columns, source: Format, lanes: int) -> dict[str, PartialResults]:
    """Return each lane's results for a short batch, or for the round values of a long one.

    Those are the zeros, the infinities, the usual NaN, and 1 or 1.5 times a power of two.
    """
    places = np.arange(min(len(x[0]), _MOST_REPEATED))
    if len(x[0]) > _MOST_REPEATED:
        lower_bits = (1 << source.precision - 2) - 1
        floats = (bits for bits in x if bits.dtype == source.unsigned)
        is_round = np.logical_and.reduce([bits & lower_bits == 0 for bits in floats])
        places = np.flatnonzero(is_round)[:_MOST_REPEATED]
    if not len(places):
        return {}
    results = call(*(bits[places].repeat(lanes) for bits in x)).reshape(-1, lanes)
    return {f"lane {k}": PartialResults(places, results[:, k].copy()) for k in range(lanes)}
