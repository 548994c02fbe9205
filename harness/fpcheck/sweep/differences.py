"""Compares targets with the first of them, bit for bit."""

import uuid
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, Bits, Doubles, Format
from fpcheck.formats.spans import Spans
from fpcheck.kernels.records import FAILURES
from fpcheck.native.library import Kernels
from fpcheck.reference.table import Table
from fpcheck.spec.catalogue import find_op
from fpcheck.sweep.feeder import Feeder
from fpcheck.sweep.inputs import InputSpace
from fpcheck.sweep.shards import Task
from fpcheck.sweep.summary import fold
from fpcheck.sweep.trouble import among
from fpcheck.targets.target import Origin, Request

# The upper ends of the bins of steps. Results that are 0 steps apart are the two zeros.
STEP_EDGES = (0, 1, 2, 4, 16, 256, 65536)
_EXAMPLES = 10
# The kinds of count, which are added up on merging.
NAN_PAYLOADS, ONE_NAN, FIRST_NEARER, OTHER_NEARER, STEP_BINS = range(5)


@dataclass(frozen=True, eq=False)
class DiffJob:
    requests: tuple[Request, ...]
    inputs: InputSpace
    clamped: Spans
    kernels: Kernels
    op: str | None
    pieces: NDArray[np.void] | None
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass
class Differences:
    """Between the first target and one other. Any NaN matches any NaN."""

    regions: NDArray[np.void]  # `records.FAILURES`
    counts: NDArray[np.int64] = field(
        default_factory=lambda: np.zeros(STEP_BINS + len(STEP_EDGES) + 1, np.int64)
    )
    clamped: int = 0
    # Each is (-steps, input, the first's result, the other's); a NaN on one side ranks first.
    largest: list[tuple[int, int, int, int]] = field(default_factory=list)

    def merge(self, other: "Differences") -> None:
        fold(self.regions, np.arange(len(self.regions)), other.regions)
        self.counts += other.counts
        self.clamped += other.clamped
        self.largest = sorted(self.largest + other.largest)[:_EXAMPLES]


def no_differences(job: DiffJob) -> list[Differences]:
    return [Differences(np.zeros(job.inputs.region_count, FAILURES)) for _ in job.requests[1:]]


@lru_cache(1)
def _prepare(job: DiffJob) -> tuple[list[Feeder], Table | None]:
    feeders = [Feeder(request, job.inputs) for request in job.requests]
    for feeder in feeders:
        feeder.withhold(job.clamped)
    if job.op is None or job.pieces is None:
        return feeders, None
    return feeders, Table(find_op(job.op), job.pieces, job.kernels)


def compare(job: DiffJob, task: Task) -> tuple[list[Differences], list[Origin]]:
    (first, *others), table = _prepare(job)
    found = no_differences(job)
    kept = np.empty(job.inputs.block_size, job.requests[0].result.unsigned)
    for index in chain.from_iterable(task):
        block = job.inputs.block(index)
        ours = kept[: block.size]
        ours[:] = first.results(block, index)  # Two targets may share an output buffer.
        nearby = spans.intersection([job.inputs.hull(block)], job.clamped)
        for feeder, tally in zip(others, found, strict=True):
            theirs = feeder.results(block, index)
            unequal = ours != theirs
            if nearby:
                hidden = among(job.inputs.patterns(block), nearby)
                tally.clamped += int(hidden.sum())
                unequal &= ~hidden
            if unequal.any():
                unequal = _without_nan_pairs(job.requests[0].result, ours, theirs, unequal, tally)
            if (places := np.flatnonzero(unequal)).size:
                inputs = job.inputs.patterns(block)[places]
                _tally(job, table, tally, inputs, ours[places], theirs[places])
    return found, [feeder.target.origin for feeder in (first, *others)]


def _is_nan(fmt: Format, bits: Bits) -> NDArray[np.bool_]:
    values = fmt.decode(bits) if fmt.width < FLOAT32.width else bits.view(fmt.dtype)
    return np.asarray(np.isnan(values))


def _without_nan_pairs(
    fmt: Format, a: Bits, b: Bits, unequal: NDArray[np.bool_], tally: Differences
) -> NDArray[np.bool_]:
    payloads = unequal & _is_nan(fmt, a) & _is_nan(fmt, b)
    tally.counts[NAN_PAYLOADS] += np.count_nonzero(payloads)
    return unequal ^ payloads


def _tally(
    job: DiffJob, table: Table | None, tally: Differences, inputs: Bits, a: Bits, b: Bits
) -> None:
    space, fmt = job.inputs, job.requests[0].result
    regions = inputs >> space.region_shift
    starts = np.flatnonzero(np.concatenate([[True], regions[1:] != regions[:-1]]))
    stops = np.append(starts[1:], len(inputs))
    parts = np.zeros(len(starts), FAILURES)
    parts["count"], parts["first"], parts["last"] = (
        stops - starts,
        inputs[starts],
        inputs[stops - 1],
    )
    fold(tally.regions, (regions[starts] - space.first_region).astype(np.intp), parts)

    one_nan = _is_nan(fmt, a) | _is_nan(fmt, b)
    a_size, b_size = a & (fmt.sign_bit - 1), b & (fmt.sign_bit - 1)
    apart = np.maximum(a_size, b_size) - np.minimum(a_size, b_size)
    steps = np.where((a ^ b) & fmt.sign_bit, a_size + b_size, apart)
    steps[one_nan] = np.iinfo(steps.dtype).max
    nans = int(np.count_nonzero(one_nan))
    above = [
        len(steps),
        *(max(int(np.count_nonzero(steps > edge)), nans) for edge in STEP_EDGES),
        nans,
    ]
    tally.counts[ONE_NAN] += nans
    tally.counts[STEP_BINS:] -= np.diff(above)
    if (
        len(tally.largest) < _EXAMPLES
        or (-int(steps.max()), int(inputs[0])) < tally.largest[-1][:2]
    ):
        top = np.argsort(~steps, kind="stable")[:_EXAMPLES]
        rows = zip(*(column[top].tolist() for column in (steps, inputs, a, b)), strict=True)
        tally.largest = sorted(tally.largest + [(-s, x, p, q) for s, x, p, q in rows])[:_EXAMPLES]
    if table:
        side = nearer_side(table, space.format, fmt, inputs, a, b)
        tally.counts[FIRST_NEARER] += np.count_nonzero(side > 0)
        tally.counts[OTHER_NEARER] += np.count_nonzero(side < 0)


def nearer_side(
    table: Table, source: Format, fmt: Format, inputs: Bits, a: Bits, b: Bits
) -> Doubles:
    """Positive where `a` is nearer the exact value, negative where `b` is, and else 0."""
    first, other = fmt.decode(a), fmt.decode(b)
    side, close = np.zeros(len(inputs)), np.ones(len(inputs), bool)
    if max(source.width, fmt.width) <= FLOAT32.width:
        estimates, limit = table.estimate(source.widen(inputs)), float(fmt.limit)
        anchor, remainder = estimates["anchor"], estimates["remainder"]
        p, q = first.clip(-limit, limit), other.clip(-limit, limit)
        middle = (p + q) / 2
        past_middle = (anchor - middle) + remainder
        # The midpoint of two results that are very far apart is rounded.
        margin = estimates["bound"] + np.abs((middle - p) + (middle - q))
        margin += np.abs(middle) * 2.0**-52 * (np.abs(p - q) > np.abs(middle))
        close = np.abs(past_middle) < margin
        side = np.sign(past_middle) * np.sign(p - q)
        zeros = np.flatnonzero(p == q)
        total = np.where(remainder[zeros] == 0, anchor[zeros], anchor[zeros] + remainder[zeros])
        side[zeros], close[zeros] = np.copysign(1, total) * np.copysign(1, p[zeros]), False
        if (nans := np.flatnonzero(np.isnan(past_middle))).size:
            wanted = np.isnan(anchor[nans])
            side[nans] = 1.0 * (np.isnan(p[nans]) == wanted) - (np.isnan(q[nans]) == wanted)
    for i in np.flatnonzero(close).tolist():
        side[i] = _nearer_exactly(table, source.value(int(inputs[i])), fmt, first[i], other[i])
    return side


def _nearer_exactly(table: Table, x: float, fmt: Format, a: float, b: float) -> int:
    exact = table.exact(x)
    if exact != exact or a != a or b != b:
        return int((a != a) == (exact != exact)) - int((b != b) == (exact != exact))
    if a == b:
        negative = np.signbit(exact) if isinstance(exact, float) else exact < 0
        return 1 if np.signbit(a) == negative else -1
    p, q, v = (
        Fraction(value) if fmt.holds(value) else fmt.limit * (1 if value > 0 else -1)
        for value in (float(a), float(b), exact)
    )
    return int(abs(p - v) < abs(q - v)) - int(abs(p - v) > abs(q - v))
