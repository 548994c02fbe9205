"""Adds what a GPU found to the host's summary.

A strip's tally names no input. So the host judges again the few strips that may hold the worst
results or the first failures, and takes the tallies and the close calls of all the others.
"""

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.accuracy.gpu.judge import COPIED_STRIPS, DeviceJudge
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Part, Records, fold
from fpcheck.exceptions import HarnessError
from fpcheck.formats import columns
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Span
from fpcheck.inputs.batch import ConsecutiveBatch
from fpcheck.kernels.records import BATCH_SIZE, FAULT_CLASSES, PAIR, X

_STRIP = PAIR + 1  # An undecided input's row has its patterns, its result and its strip.


class Findings:
    """A batch's findings, which wait on the host until the GPU is busy with the next batch."""

    def __init__(self, job: Job, judge: Judge) -> None:
        self._job, self._judge = job, judge
        self._copied: list[tuple[np.void, Bits]] = []
        self._tallied: list[tuple[Records, NDArray[np.uint32]]] = []

    def take(self, device: DeviceJudge) -> bool:
        """Wait for a batch to be judged, and say whether it has an unexcused failure.

        After this, none of its memory on the GPU is needed.
        """
        strips, undecided = device.findings()
        _check_complete(strips, undecided)
        again = _perhaps_flushed(self._job, strips)
        # The tallies of those may be wrong, so they must not keep another strip from being named.
        again[~again] = _strips_to_name(self._judge.part, strips.compress(~again))
        named = strips[again]
        for start in range(0, len(named), COPIED_STRIPS):
            self.judge_copied_strips()  # The next copies take their place.
            part = named[start : start + COPIED_STRIPS]
            self._copied = [*zip(part, device.copy_results(part), strict=True)]
        self._tallied.append((strips.compress(~again), undecided[~again[undecided[:, _STRIP]]]))
        return bool(strips["region"]["failures"]["count"].any())

    def judge_copied_strips(self) -> None:
        copied, self._copied = self._copied, []
        for strip, results in copied:
            (top, left), width = strip["first"].tolist(), int(strip["width"])
            signature, rows = self._job.signature, Span(top, top + len(results) // width - 1)
            others = ((Span(left, left + width - 1),),) if signature.arity == 2 else ()
            self._judge.judge_batch(ConsecutiveBatch(0, signature, rows, others), results)

    def add_other_strips(self) -> None:
        tallied, self._tallied = self._tallied, []
        for strips, undecided in tallied:
            self._add_tallies(strips)
            rising = undecided[columns.rising_order([*undecided.T[:PAIR]])]
            for start in range(0, len(rising), BATCH_SIZE):
                *x, results, _ = rising[start : start + BATCH_SIZE].T
                self._judge.judge_widened(x[: self._job.signature.arity], results)

    def _add_tallies(self, strips: Records) -> None:
        part, regions, totals = self._judge.part, strips["region"], strips["totals"]
        places = self._job.inputs.region_of([*strips["first"].T]).astype(np.intp)
        # The GPU spares itself the counts that follow from others.
        totals["unexcused"] = regions["failures"]["count"]
        totals["histogram"][:, X] = regions["checked"] - regions["misrounded"]
        totals["in_buckets"] = regions["checked"]
        fold(part["regions"], places, regions)
        if (ends := self._judge.bucket_ends).size:
            places = ends.searchsorted(strips["first"][:, X].astype(np.uint64))
        fold(part["buckets"], places, strips["bucket"])
        fold(part["totals"].reshape(1), np.zeros(len(strips), np.intp), totals)
        np.add.at(part["rule_counts"]["excused"], strips["rule"], regions["excused"]["count"])


def _check_complete(strips: Records, undecided: NDArray[np.uint32]) -> None:
    close_calls = np.bincount(undecided[:, _STRIP], minlength=len(strips))
    seen = strips["region"]["checked"].astype(np.int64) + close_calls
    if (amiss := np.flatnonzero(seen != strips["count"])).size:
        strip = strips[amiss[0]]
        raise HarnessError(
            f"the GPU accounted for {seen[amiss[0]]} of the {strip['count']} inputs from "
            f"{strip['first'][X]:#x} on, so none of its results can be trusted"
        )


def _perhaps_flushed(job: Job, strips: Records) -> NDArray[np.bool_]:
    """Which strips have a misrounded pair and a subnormal argument. A strip has one sign."""
    source, found = job.signature.source, np.zeros(len(strips), bool)
    if job.signature.arity == 2 and not source.is_integer:
        for start in strips["first"].T:
            found |= start % source.sign_bit < 1 << source.precision - 1
        found &= strips["region"]["misrounded"] > 0
    return found


def _strips_to_name(part: Part, strips: Records) -> NDArray[np.bool_]:
    """Which strips may have an input for the summary's worst results or for its examples."""
    regions = strips["region"]
    named = _may_enter(part["worst"], regions["max_error"], strips["first"][:, X])
    for row, examples in enumerate(part["examples"]):
        flags = regions["excused" if row >= FAULT_CLASSES else "failures"]["faults"]
        if (has_fault := flags >> row % FAULT_CLASSES & 1).any():
            named |= _may_enter(examples, has_fault.astype(float), strips["first"][:, X])
    return named


def _may_enter(
    ranking: Records, ranks: NDArray[np.float64], firsts: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Which strips can have an input for a ranking. Ties go to the lower input."""
    last = ranking[-1]
    able: NDArray[np.bool_] = (ranks > last["rank"]) | (
        (ranks == last["rank"]) & (ranks > 0) & (firsts <= int(last["input"][X]))
    )
    best = np.flatnonzero(able)[np.argsort(-ranks[able], kind="stable")][: len(ranking)]
    if len(best) < len(ranking):
        return able
    able &= (ranks > ranks[best[-1]]) | ((ranks == ranks[best[-1]]) & (firsts <= firsts[best[-1]]))
    return able
