"""The fields of a result that follow from the signed errors in the summary's buckets."""

from typing import Any

import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from fpcheck.analyses.summary import Part, Records
from fpcheck.formats.format import BOOL, Doubles
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes
from fpcheck.inputs.buckets import bucket_cuts, ends_of
from fpcheck.kernels.records import MOST_MILLIONTHS, RESOLUTION
from fpcheck.results.model import Buckets

_SIGN, _DIGITS = np.uint64(1 << 63), 4


def has_signed_errors(signature: Signature) -> bool:
    """Whether results are real floats. The kernels know only how far off any others are."""
    return not any(fmt.is_integer or fmt.is_complex or fmt == BOOL for fmt in signature.outputs)


def signed_errors(part: Part, signature: Signature, axes: Axes) -> dict[str, Any]:
    """A result's `mean_error` and `buckets`, as far as those are surely right."""
    # An earlier release's shard or checkpoint has results that no bucket accounts for.
    if part["totals"]["in_buckets"] != part["regions"]["checked"].sum():
        return {"mean_error": UNSET, "buckets": None}
    if not has_signed_errors(signature):
        return {"mean_error": None, "buckets": None}
    buckets = part["buckets"]
    plotted = _plotted(buckets, signature, axes) if signature.arity == 1 else None
    return {"mean_error": _mean(buckets[buckets["measured"] > 0]), "buckets": plotted}


def _mean(buckets: Records) -> float | None:
    """The mean error, unless there is none or a bucket's sum may have overflowed."""
    largest = _errors(np.maximum(buckets["max_outward"], buckets["max_inward"]))
    limits = np.minimum(MOST_MILLIONTHS, 2.0**63 / buckets["measured"]) - 1
    if not len(buckets) or (largest >= limits / RESOLUTION).any():
        return None
    return round(sum(buckets["total"].tolist()) / int(buckets["measured"].sum())) / RESOLUTION


def _plotted(buckets: Records, signature: Signature, axes: Axes) -> Buckets:
    fmt = signature.source
    cuts = bucket_cuts(fmt, axes[0])
    buckets = buckets[: len(ends_of(cuts))]
    return Buckets(
        cuts=[(fmt.hex(span.first), fmt.hex(span.last), shift) for span, shift in cuts],
        lowest=_shortened(-_errors(buckets["max_inward"])),
        highest=_shortened(_errors(buckets["max_outward"])),
    )


def _errors(keys: NDArray[np.uint64]) -> Doubles:
    """The errors that `tally.signed.ordered` gave these keys. An empty bucket's 0 gives NaN."""
    return np.where(keys >= _SIGN, keys ^ _SIGN, ~keys).view(np.float64)


def _shortened(errors: Doubles) -> list[float | None]:
    """Errors in the few digits that a plot needs, since a result has thousands of them."""
    resolved = (np.rint(errors * RESOLUTION) / RESOLUTION + 0.0).tolist()  # The sum clears a -0.
    return [None if error != error else float(f"{error:.{_DIGITS}g}") for error in resolved]
