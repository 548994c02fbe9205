"""Adds what a GPU found to the host's summary.

A strip's tally names no input. So the host judges again the few strips that may hold the worst
results or the first failures, and takes the tallies and the close calls of all the others.
"""

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.accuracy.gpu.judge import COPIED_STRIPS, DeviceJudge
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records, Summary, fold
from fpcheck.errors import HarnessError
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Span
from fpcheck.inputs.source import Rectangle
from fpcheck.kernels.records import BATCH_SIZE, FAULT_CLASSES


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
        strips, undecided_inputs = device.findings()
        _check_complete(strips, undecided_inputs)
        again = _perhaps_flushed(self._job, strips)
        # The tallies of those may be wrong, so they must not keep another strip from being named.
        again[~again] = _strips_to_name(self._judge.summary, strips.compress(~again))
        named = strips[again]
        for start in range(0, len(named), COPIED_STRIPS):
            self.judge_copied_strips()  # The next copies take their place.
            part = named[start : start + COPIED_STRIPS]
            self._copied = [*zip(part, device.copy_results(part), strict=True)]
        self._tallied.append(
            (strips.compress(~again), undecided_inputs[~again[undecided_inputs[:, 3]]])
        )
        return bool(strips["region"]["failures"]["count"].any())

    def judge_copied_strips(self) -> None:
        copied, self._copied = self._copied, []
        for strip, results in copied:
            (first, partner), width = strip["first"].tolist(), int(strip["width"])
            rows = Span(first, first + len(results) // width - 1)
            if self._job.operands.count == 2:
                columns = (Span(partner, partner + width - 1),)
                self._judge.judge_consecutive(Rectangle(rows, columns), results)
            else:
                self._judge.judge_consecutive(rows, results)

    def add_other_strips(self) -> None:
        tallied, self._tallied = self._tallied, []
        for strips, undecided_inputs in tallied:
            self._add_tallies(strips)
            rising = undecided_inputs[np.lexsort((undecided_inputs[:, 1], undecided_inputs[:, 0]))]
            for start in range(0, len(rising), BATCH_SIZE):
                *x, results, _ = rising[start : start + BATCH_SIZE].T
                self._judge.judge_widened(x[: self._job.operands.count], results)

    def _add_tallies(self, strips: Records) -> None:
        summary, regions, totals = self._judge.summary, strips["region"], strips["totals"]
        rows, columns = self._job.inputs.rows, self._job.inputs.columns
        places = rows.region_of(strips["first"][:, 0]) * columns.regions
        places += columns.region_of(strips["first"][:, 1])
        # The GPU spares itself the counts that follow from others.
        totals["unexcused"] = regions["failures"]["count"]
        totals["histogram"][:, 0] = regions["checked"] - regions["misrounded"]
        fold(summary.regions, places, regions)
        fold(summary.totals.reshape(1), np.zeros(len(strips), np.intp), totals)
        np.add.at(summary.rule_counts["excused"], strips["rule"], regions["excused"]["count"])


def _check_complete(strips: Records, undecided_inputs: NDArray[np.uint32]) -> None:
    close_calls = np.bincount(undecided_inputs[:, 3], minlength=len(strips))
    seen = strips["region"]["checked"].astype(np.int64) + close_calls
    if (amiss := np.flatnonzero(seen != strips["count"])).size:
        strip = strips[amiss[0]]
        raise HarnessError(
            f"the GPU accounted for {seen[amiss[0]]} of the {strip['count']} inputs from "
            f"{strip['first'][0]:#x} on, so none of its results can be trusted"
        )


def _perhaps_flushed(job: Job, strips: Records) -> NDArray[np.bool_]:
    """Which strips have a misrounded pair and a subnormal argument. A strip has one sign."""
    source, found = job.source, np.zeros(len(strips), bool)
    if job.operands.count == 2 and not source.is_integer:
        for start in strips["first"].T:
            found |= start % source.sign_bit < 1 << source.precision - 1
        found &= strips["region"]["misrounded"] > 0
    return found


def _strips_to_name(summary: Summary, strips: Records) -> NDArray[np.bool_]:
    """Which strips may have an input for the summary's worst results or for its examples."""
    regions = strips["region"]
    named = _may_enter(summary.worst, regions["max_error"], strips["first"][:, 0])
    for row, examples in enumerate(summary.examples):
        flags = regions["excused" if row >= FAULT_CLASSES else "failures"]["faults"]
        if (has_fault := flags >> row % FAULT_CLASSES & 1).any():
            named |= _may_enter(examples, has_fault.astype(float), strips["first"][:, 0])
    return named


def _may_enter(
    ranking: Records, ranks: NDArray[np.float64], firsts: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Which strips can have an input for a ranking. Ties go to the lower input."""
    last = ranking[-1]
    able: NDArray[np.bool_] = (ranks > last["rank"]) | (
        (ranks == last["rank"]) & (ranks > 0) & (firsts <= int(last["input"][0]))
    )
    best = np.flatnonzero(able)[np.argsort(-ranks[able], kind="stable")][: len(ranking)]
    if len(best) < len(ranking):
        return able
    able &= (ranks > ranks[best[-1]]) | ((ranks == ranks[best[-1]]) & (firsts <= firsts[best[-1]]))
    return able
