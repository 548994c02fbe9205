"""Counts the violations of the properties that a run demands."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import WITNESS, best, enclosing, fold
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, Bits, Format
from fpcheck.formats.spans import Span, Spans
from fpcheck.inputs.source import Block, InputSource
from fpcheck.kernels.records import EXAMPLES
from fpcheck.spec.op import PROPERTIES, Op
from fpcheck.targets.feeder import Fed, Feeder


class _Results(NamedTuple):
    """A copy, which outlasts further calls. Where there is no result, its value is NaN."""

    block: Block
    bits: Bits
    values: NDArray[Any]


def monotonic_inputs(op: Op, space: InputSource) -> Spans:
    """The stretches of a run in which the op declares that it rises or that it falls."""
    intervals = *op.rising, *op.falling
    declared = (span for ends in intervals for span in spans.inside(space.format, *ends))
    return spans.intersection(spans.union(declared), space.axes[0])


class PropertyChecker:
    """A NaN violates nothing, since the judge has already said whether it belongs there."""

    def __init__(self, job: Job, feeder: Feeder, judge: Judge) -> None:
        self._job, self._feeder, self._judge = job, feeder, judge
        self._op, self._space = job.reference.op, job.inputs
        self._previous: tuple[int, _Results] | None = None
        # Within each, results never go against the direction as the patterns rise.
        self._slopes = [
            (interval, span, direction * (-1 if span.first & job.source.sign_bit else 1))
            for direction, intervals in ((1, self._op.rising), (-1, self._op.falling))
            for interval in intervals
            for span in spans.inside(job.source, *interval)
        ]

    def check(self, index: int, block: Block, fed: Fed) -> None:
        """Call this after the block has been judged, for it may call the target again."""
        self.collect_inexact()
        if self._job.properties == ("exact",):
            return
        ours = self._kept(block, fed)
        if "bounded" in self._job.properties:
            self._check_bounds(ours)
        if "symmetric" in self._job.properties:
            self._check_symmetry(index, ours)
        if "monotonic" in self._job.properties:
            self._check_steps_within(ours)
            self._check_edges(index, ours)
            self._previous = index, ours

    def collect_inexact(self) -> None:
        found = self._judge.take_inexact()
        found = found[np.lexsort(found["input"].T[::-1])]
        x = [*found["input"].T[: self._op.arguments]]
        self._record("exact", x, found["result"], widened=True)

    def _kept(self, block: Block, fed: Fed) -> _Results:
        fmt, bits = self._job.result, fed.output.bits.copy()
        values = fmt.decode(bits) if fmt.width < FLOAT32.width else bits.view(fmt.dtype)
        for missing in fed.hidden, fed.output.unwritten:
            if missing is not None:
                values = np.where(missing, values.dtype.type(math.nan), values)
        return _Results(block, bits, values)

    def _arguments(self, results: _Results, places: NDArray[np.intp]) -> list[Bits]:
        return self._space.operands.split(self._space.keys(results.block, places))

    def _all_hold(self, name: str, holds: NDArray[np.bool_]) -> bool:
        """Count the comparisons that hold. One with a NaN neither holds nor is a violation."""
        held = np.count_nonzero(holds)
        self._judge.summary.comparisons[PROPERTIES.index(name)] += np.uint64(held)
        return bool(held == len(holds))

    def _violations(self, name: str, violated: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Count the comparisons that do not hold, and return their places."""
        places = np.flatnonzero(violated)
        self._judge.summary.comparisons[PROPERTIES.index(name)] += np.uint64(len(places))
        return places

    def _check_bounds(self, ours: _Results) -> None:
        assert self._op.bounds
        low, high = (_rounded_bound(self._job.result, end) for end in self._op.bounds)
        values = ours.values
        if self._all_hold("bounded", (values >= low) & (values <= high)):
            return
        if (places := self._violations("bounded", (values < low) | (values > high))).size:
            self._record("bounded", self._arguments(ours, places), ours.bits[places])

    def _check_symmetry(self, index: int, ours: _Results) -> None:
        """A pair that disagrees counts once, at the first of its inputs that the run has."""
        space, block, sign_bit = self._space, ours.block, self._job.source.sign_bit
        positives = isinstance(block, Span) and (Span(*(end - sign_bit for end in block)),)
        if positives and spans.intersection(positives, space.axes[0]) == positives:
            return
        theirs = self._kept(block, self._feeder.feed(block, index, mirrored=True))
        expected = -theirs.values if self._op.symmetry == "odd" else theirs.values
        if self._all_hold("symmetric", ours.values == expected):
            return
        places = self._violations("symmetric", (ours.values < expected) | (ours.values > expected))
        x = self._arguments(ours, places)
        mirrored = space.operands.mirror(x)
        keys, mirrored_keys = space.operands.join(x), space.operands.join(mirrored)
        counted = keys <= mirrored_keys
        counted[~counted] = ~space.surely_holds(mirrored_keys[~counted])
        if len(x) == 1 and not self._job.source.has_negative_zero:
            counted &= keys % sign_bit != 0  # Zero and NaN are each other's mirror images.
        self._record(
            "symmetric",
            [bits[counted] for bits in x],
            ours.bits[places[counted]],
            [bits[counted] for bits in mirrored],
            theirs.bits[places[counted]],
        )

    def _check_steps_within(self, ours: _Results) -> None:
        block = ours.block
        for _, span, direction in self._slopes:
            if isinstance(block, Span):
                start, stop = max(span.first - block.first, 0), max(span.last + 1 - block.first, 0)
            else:
                keys = self._space.keys(block)
                first, last = np.array(span, keys.dtype)
                start, stop = int(keys.searchsorted(first)), int(keys.searchsorted(last, "right"))
            values = ours.values[start:stop]
            lower, upper = (values[:-1], values[1:])[::direction]
            if self._all_hold("monotonic", lower <= upper):
                continue
            if (places := self._violations("monotonic", lower > upper) + start + 1).size:
                self._record_steps(ours, places, ours, places - 1)

    def _check_edges(self, index: int, ours: _Results) -> None:
        """The step from the block before, and the one across zero.

        The other block is called whole, since a result may depend on its place in the array.
        """
        space, source = self._space, self._job.source
        below_zero = source.sign_bit + (not source.has_negative_zero)  # Else that is the NaN.
        first, last = space.hull(ours.block)
        end_before = space.hull(space.block(index - 1)).last if index else -1
        for _, span, direction in self._slopes:
            if span.first <= end_before < first <= span.last:
                before = self._results_of(index - 1)
                self._check_step(ours, 0, before, len(before.bits) - 1, direction)
        lowest = space.hull(space.block(0)).first
        if max(lowest, end_before) < below_zero <= last:
            keys = space.keys(ours.block)
            place = int(keys.searchsorted(keys.dtype.type(below_zero)))
            for (low, high), span, direction in self._slopes:
                if (
                    span.first <= int(keys[place]) <= span.last
                    and low < 0 <= source.value(lowest) <= high > 0
                ):
                    self._check_step(
                        ours, place, self._results_of(0) if index else ours, 0, direction
                    )

    def _results_of(self, index: int) -> _Results:
        if self._previous and self._previous[0] == index:
            return self._previous[1]
        block = self._space.block(index)
        return self._kept(block, self._feeder.feed(block, index))

    def _check_step(
        self, ours: _Results, place: int, theirs: _Results, other: int, direction: int
    ) -> None:
        lower, upper = (theirs.values[other:][:1], ours.values[place:][:1])[::direction]
        self._all_hold("monotonic", lower <= upper)
        if self._violations("monotonic", lower > upper).size:
            self._record_steps(ours, np.array([place]), theirs, np.array([other]))

    def _record_steps(
        self, ours: _Results, places: NDArray[np.intp], theirs: _Results, others: NDArray[np.intp]
    ) -> None:
        self._record(
            "monotonic",
            self._arguments(ours, places),
            ours.bits[places],
            self._arguments(theirs, others),
            theirs.bits[others],
        )

    def _record(
        self,
        name: str,
        x: Sequence[Bits],
        results: Bits,
        others: Sequence[Bits] = (),
        other_results: Bits | None = None,
        widened: bool = False,
    ) -> None:
        """The inputs must rise."""
        if not len(results):
            return
        summary, rules, row = self._judge.summary, self._job.rules, PROPERTIES.index(name)
        indices = rules.index_of(x)
        excused = rules.records["excused_properties"][indices] >> row & 1
        np.add.at(summary.rule_counts["excused_violations"], indices[excused == 1], 1)
        signs: Any = sum(
            (bits >= self._job.source.sign_bit) * 2**i for i, bits in enumerate(x[::-1])
        )
        for column in np.flatnonzero(np.bincount(excused)):
            chosen = np.flatnonzero(excused == column)
            for sign in np.flatnonzero(np.bincount(signs[chosen])):
                alike = chosen[signs[chosen] == sign]
                fold(
                    summary.violations[row, column],
                    np.array([sign]),
                    enclosing([bits[alike] for bits in x]),
                )
            first = chosen[:EXAMPLES]
            witnesses = np.zeros(len(first), WITNESS)
            witnesses["result"] = results[first]
            witnesses["other_result"] = 0 if other_results is None else other_results[first]
            for prefix, arguments in ("", x), ("other_", others):
                for place, bits in enumerate(arguments):
                    witnesses[prefix + "input"][:, place] = bits[first]
            if widened:
                witnesses["result"] = [*map(self._job.result.narrow, witnesses["result"].tolist())]
            witnesses["rank"] = 1
            summary.witnesses[row, column] = best(summary.witnesses[row, column], witnesses)


def _rounded_bound(fmt: Format, end: float) -> float:
    """A bound that is no float32 stands for a number a little further from 0, as math.pi does."""
    irrational = math.isfinite(end) and FLOAT32.value(FLOAT32.round(end)) != end
    return fmt.value(fmt.round(Fraction(end) * (1 + Fraction(1, 1 << 60)) if irrational else end))
