"""How much harm a result's failures do, so that a summary can lead with the worst."""

import math

from fpcheck.results.model import Result

_NO_VALUE = "nan", "overflow", "crash"


def harm(result: Result) -> tuple[float, float, float]:
    """A key that is larger for a result that does more harm.

    Wrong values outweigh any number of flushed subnormals or violated properties, which outweigh
    the signs of zeros. Each is measured for an average input, and wrong values by the bits lost.
    """
    counts = result.counts
    # The counts of faults include the excused ones, so only the ranges tell which classes remain.
    remaining = {name for r in result.failing_ranges if not r.excused for name in r.faults}
    share = 1 - counts.excused / max(counts.failed, 1)
    faults = {name: count * share * (name in remaining) for name, count in result.faults.items()}
    unusable = sum(faults.get(name, 0) for name in _NO_VALUE)
    unusable += sum(not incident.excused for incident in result.incidents)
    violations = sum(found.violations - found.excused for found in result.properties.values())
    inputs = max(counts.checked + counts.searched, 1)
    lost = unusable * result.signature.result.width + _bits_lost(result, faults.get("accuracy", 0))
    lesser = faults.get("flush", 0) + violations
    return lost / inputs, lesser / inputs, faults.get("zero_sign", 0) / inputs


def _bits_lost(result: Result, inaccurate: float) -> float:
    """About how many bits are wrong in all the inaccurate results, taken to be the furthest off."""
    lost, tops = 0.0, [*result.histogram.edges, math.inf]
    for top, count in reversed([*zip(tops, result.histogram.counts, strict=False)]):
        taken = min(count, inaccurate)
        bits = math.log2(2 + 2 * min(top, result.max_ulp))
        lost += taken * min(bits, result.signature.result.width)
        inaccurate -= taken
    return lost
