"""From each input to the next, results never go against the direction that the op declares."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.analysis import Sweep
from fpcheck.analyses.properties.property import Property
from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Axes, Span, Spans
from fpcheck.inputs.batch import Batch, ConsecutiveBatch
from fpcheck.inputs.source import InputSource
from fpcheck.spec.op import Interval, Op
from fpcheck.targets.guard import Outputs


class _Slope(NamedTuple):
    interval: Interval  # As the op declares it.
    span: Span  # Its patterns of one sign.
    direction: int  # 1 if results rise with those patterns, and -1 if they fall.


class _Results(NamedTuple):
    batch: Batch
    bits: Bits
    values: NDArray[Any]


class Monotonic(Property):
    """A step counts at its input that is further from zero."""

    name = "monotonic"
    counted = "over {:,} steps"
    calls_target = has_other_input = needs_neighbour = True

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep)
        op, source = self.job.reference.op, self.job.signature.source
        self._previous: _Results | None = None
        self._slopes = [
            _Slope(interval, span, -direction if span.first & source.sign_bit else direction)
            for direction, intervals in ((1, op.rising), (-1, op.falling))
            for interval in intervals
            for span in spans.inside(source, *interval)
        ]

    @classmethod
    def applies(cls, op: Op, inputs: InputSource) -> bool:
        # Integers that are right are monotonic too, and the open cases among them need not be.
        return not op.integers and bool(cls.covered(op, inputs))

    @classmethod
    def covered(cls, op: Op, inputs: InputSource) -> Spans:
        source, intervals = inputs.signature.source, (*op.rising, *op.falling)
        declared = spans.union(span for ends in intervals for span in spans.inside(source, *ends))
        return spans.intersection(declared, inputs.axes[0])

    @classmethod
    def inputs_to_check(cls, axes: Axes, sign_bit: int) -> Axes:
        """The same spans, each with the input before it unless it begins at zero."""
        return (spans.union(Span(s.first - (s.first % sign_bit > 0), s.last) for s in axes[0]),)

    def add(self, batch: Batch, outputs: Outputs) -> None:
        ours = _Results(batch, outputs.bits, self.values(outputs))
        for _, span, direction in self._slopes:
            start, stop = _count_below(batch, span.first), _count_below(batch, span.last + 1)
            if stop - start > 1:
                self._compare(ours, start + 1, ours, start, stop - start - 1, direction)
        self._step_from_previous_batch(ours)
        self._step_across_zero(ours)
        self._previous = ours

    def _step_from_previous_batch(self, ours: _Results) -> None:
        index, first = ours.batch.index, ours.batch.rows.first
        for _, span, direction in self._slopes:
            if span.first < first <= span.last and span.first <= self._last_input_before(index):
                before = self._results_of(index - 1)
                self._compare(ours, 0, before, before.batch.size - 1, 1, direction)

    def _step_across_zero(self, ours: _Results) -> None:
        """Compare the check's first negative input with its very first, if that is positive."""
        batch, source = ours.batch, self.job.signature.source
        below_zero = source.sign_bit + (not source.has_negative_zero)  # Or else it is the NaN.
        if batch.rows.last < below_zero or self._last_input_before(batch.index) >= below_zero:
            return
        lowest, place = self.job.inputs.batch(0).rows.first, _count_below(batch, below_zero)
        negative = int(batch.columns(np.array([place]))[0][0])
        for (low, high), span, direction in self._slopes:
            spans_zero = low < 0 < high and 0 <= source.value(lowest) <= high
            if lowest < below_zero and spans_zero and span.first <= negative <= span.last:
                positive = self._results_of(0) if batch.index else ours
                self._compare(ours, place, positive, 0, 1, direction)

    def _last_input_before(self, index: int) -> int:
        if self._previous and self._previous.batch.index == index - 1:
            return self._previous.batch.rows.last
        return self.job.inputs.batch(index - 1).rows.last if index else -1

    def _results_of(self, index: int) -> _Results:
        """Another batch's results. It is called whole, since a result may depend on its place."""
        if self._previous and self._previous.batch.index == index:
            return self._previous
        batch = self.job.inputs.batch(index)
        outputs = self.sweep.feeder.feed(batch)
        return _Results(batch, outputs.bits, self.values(outputs))

    def _compare(
        self, ours: _Results, start: int, theirs: _Results, other: int, count: int, direction: int
    ) -> None:
        """Hold `count` results from `start` on against their neighbours, from `other` on."""
        inner, outer = theirs.values[other : other + count], ours.values[start : start + count]
        lower, upper = (inner, outer) if direction > 0 else (outer, inner)
        if not self.count_holding(lower <= upper):
            steps = self.count_violated(lower > upper)
            neighbours = theirs.batch.columns(steps + other), theirs.bits[steps + other]
            self.record(ours.batch.columns(steps + start), ours.bits[steps + start], neighbours)


def _count_below(batch: Batch, bits: int) -> int:
    """How many of a batch's inputs have a lower pattern."""
    if bits > batch.rows.last:
        return batch.size
    if isinstance(batch, ConsecutiveBatch):
        return max(bits - batch.rows.first, 0)
    (x,) = batch.columns()
    return int(x.searchsorted(x.dtype.type(bits)))
