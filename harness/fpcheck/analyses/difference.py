"""Compares targets with the first of them, bit for bit."""

import uuid
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.closer_result import nearer_side
from fpcheck.analyses.summary import fold
from fpcheck.formats.format import FLOAT32, Bits, Format
from fpcheck.formats.integers import Integers
from fpcheck.inputs.excluded_inputs import ExcludedInputs
from fpcheck.inputs.shards import Task
from fpcheck.inputs.source import InputSource
from fpcheck.kernels.records import FAILURES
from fpcheck.native.library import Kernels
from fpcheck.reference.base import Reference
from fpcheck.reference.load import reference_from
from fpcheck.spec.catalogue import find_op
from fpcheck.targets.feeder import Feeder
from fpcheck.targets.guard import Output
from fpcheck.targets.target import Origin, Request

# The upper ends of the bins of steps. Results that are 0 steps apart are the two zeros.
STEP_EDGES = (0, 1, 2, 4, 16, 256, 65536)
BEYOND_STEPS = 1 << 64
_EXAMPLES = 10
# The kinds of count, which are added up on merging.
NAN_PAYLOADS, ONE_NAN, FIRST_NEARER, OTHER_NEARER, STEP_BINS = range(5)


@dataclass(frozen=True, eq=False)
class DiffJob:
    requests: tuple[Request, ...]
    inputs: InputSource
    clamped: ExcludedInputs
    kernels: Kernels
    op: str | None
    pieces: NDArray[np.void] | None
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @cached_property
    def reference(self) -> Reference | None:
        if self.op is None or self.pieces is None:
            return None
        op = find_op(self.op).between(self.requests[0].source, self.requests[0].result)
        return reference_from(op, self.pieces, self.kernels)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "reference"}


class Example(NamedTuple):
    """These sort with the furthest apart first. A NaN or no result on one side is furthest."""

    minus_steps: int
    key: int
    first: int  # -1 for no result.
    other: int


@dataclass
class Differences:
    """Between the first target and one other. Any NaN matches any NaN."""

    regions: NDArray[np.void]  # `records.FAILURES`
    counts: NDArray[np.int64] = field(
        default_factory=lambda: np.zeros(STEP_BINS + len(STEP_EDGES) + 1, np.int64)
    )
    clamped: int = 0
    largest: list[Example] = field(default_factory=list)

    def merge(self, other: "Differences") -> None:
        fold(self.regions, np.arange(len(self.regions)), other.regions)
        self.counts += other.counts
        self.clamped += other.clamped
        self.largest = sorted(self.largest + other.largest)[:_EXAMPLES]


def no_differences(job: DiffJob) -> list[Differences]:
    return [Differences(np.zeros(job.inputs.region_count, FAILURES)) for _ in job.requests[1:]]


@lru_cache(1)
def _feeders(job: DiffJob) -> list[Feeder]:
    feeders = [Feeder(request, job.inputs) for request in job.requests]
    for feeder in feeders:
        feeder.withhold(job.clamped)
    return feeders


def compare(job: DiffJob, task: Task) -> tuple[list[Differences], list[Origin]]:
    first, *others = _feeders(job)
    found, fmt = no_differences(job), job.requests[0].result
    kept = np.empty(job.inputs.block_size, fmt.unsigned)
    for index in chain.from_iterable(task):
        block = job.inputs.block(index)
        output, hidden = first.feed(block, index)
        kept[: block.size] = output.bits  # Two targets may share an output buffer.
        firsts, our_gaps = output._replace(bits=kept[: block.size]), output.missing()
        for feeder, tally in zip(others, found, strict=True):
            output = feeder.feed(block, index).output
            ours, theirs = _differing_in_any_shape(fmt, firsts, output)
            unequal, their_gaps = ours != theirs, output.missing()
            if hidden is not None:
                tally.clamped += int(hidden.sum())
                unequal &= ~hidden
            gaps = _gaps(len(ours), our_gaps, their_gaps)
            if gaps is not None:
                unequal = np.where(gaps.any(axis=0), ~gaps.all(axis=0), unequal)
            for unwritten in (
                firsts.unwritten,
                output.unwritten,
            ):  # It matches nothing, not even itself.
                unequal = unequal if unwritten is None else unequal | unwritten
            if unequal.any():
                payloads = unequal & _is_nan(fmt, ours) & _is_nan(fmt, theirs)
                payloads &= True if gaps is None else ~gaps.any(axis=0)
                tally.counts[NAN_PAYLOADS] += np.count_nonzero(payloads)
                if (places := np.flatnonzero(unequal ^ payloads)).size:
                    absent = np.zeros((2, len(places)), bool) if gaps is None else gaps[:, places]
                    _tally(
                        job,
                        tally,
                        job.inputs.keys(block, places),
                        ours[places],
                        theirs[places],
                        absent,
                    )
    return found, [feeder.target.origin for feeder in (first, *others)]


def _differing_in_any_shape(fmt: Format, first: Output, other: Output) -> tuple[Bits, Bits]:
    """Both sides' results. For a pair that met several shapes of broadcast, of one that differs."""
    a, b = first.bits, other.bits
    for shape in sorted({*first.by_shape, *other.by_shape}):
        p, q = first.in_shape(shape), other.in_shape(shape)
        differ = (p != q) & ~(_is_nan(fmt, p) & _is_nan(fmt, q))
        a, b = np.where(differ, p, a), np.where(differ, q, b)
    return a, b


def _gaps(count: int, *sides: NDArray[np.bool_] | None) -> NDArray[np.bool_] | None:
    if all(side is None for side in sides):
        return None
    return np.array([np.zeros(count, bool) if side is None else side for side in sides])


def _is_nan(fmt: Format, bits: Bits) -> NDArray[np.bool_]:
    values = fmt.decode(bits) if fmt.width < FLOAT32.width else bits.view(fmt.dtype)
    return np.asarray(np.isnan(values))


def _steps_apart(fmt: Format, a: Bits, b: Bits) -> Bits:
    if isinstance(fmt, Integers):
        return np.where(fmt.numbers(a) > fmt.numbers(b), a - b, b - a)
    a_size, b_size = a & (fmt.sign_bit - 1), b & (fmt.sign_bit - 1)
    apart = np.maximum(a_size, b_size) - np.minimum(a_size, b_size)
    return np.where((a ^ b) & fmt.sign_bit, a_size + b_size, apart)


def _tally_regions(space: InputSource, tally: Differences, x: list[Bits]) -> None:
    regions = space.rows.region_of(x[0]).astype(np.uint16)
    if len(x) > 1:
        columns = space.columns.region_of(x[1]).astype(np.uint16)
        order = (regions := regions * space.columns.regions + columns).argsort(kind="stable")
        regions, x = regions[order], [bits[order] for bits in x]
    starts = np.flatnonzero(np.concatenate([[True], regions[1:] != regions[:-1]]))
    stops = np.append(starts[1:], len(regions))
    parts = np.zeros(len(starts), FAILURES)
    parts["count"] = stops - starts
    for place, bits in enumerate(x):
        parts["first"][:, place] = np.minimum.reduceat(bits, starts)
        parts["last"][:, place] = np.maximum.reduceat(bits, starts)
    fold(tally.regions, regions[starts].astype(np.intp), parts)


def _tally(
    job: DiffJob, tally: Differences, keys: Bits, a: Bits, b: Bits, absent: NDArray[np.bool_]
) -> None:
    space, fmt, x = job.inputs, job.requests[0].result, job.inputs.operands.split(keys)
    _tally_regions(space, tally, x)
    one_nan = _is_nan(fmt, a) | _is_nan(fmt, b) | absent[0] | absent[1]
    steps = _steps_apart(fmt, a, b)
    nans = int(np.count_nonzero(one_nan))
    steps[one_nan] = 0
    above = [len(steps) - nans, *(int(np.count_nonzero(steps > edge)) for edge in STEP_EDGES), 0]
    tally.counts[ONE_NAN] += nans
    tally.counts[STEP_BINS:] -= np.diff(above)
    furthest = BEYOND_STEPS if nans else int(steps.max())
    if len(tally.largest) < _EXAMPLES or (-furthest, int(keys[0])) < tally.largest[-1][:2]:
        examples = [
            Example(
                -BEYOND_STEPS if one_nan[i] else -int(steps[i]),
                int(keys[i]),
                *(-1 if absent[side, i] else int(bits[i]) for side, bits in enumerate((a, b))),
            )
            for i in np.lexsort((~steps, ~one_nan))[:_EXAMPLES]
        ]
        tally.largest = sorted(tally.largest + examples)[:_EXAMPLES]
    if job.reference:
        side = nearer_side(job.reference, space.format, fmt, x, a, b)
        side[absent[0] | absent[1]] = 0
        tally.counts[FIRST_NEARER] += np.count_nonzero(side > 0)
        tally.counts[OTHER_NEARER] += np.count_nonzero(side < 0)
