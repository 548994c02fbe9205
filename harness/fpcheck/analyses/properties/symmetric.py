"""An odd or even op agrees with itself at -x, and a commutative one at the swapped pair."""

from fpcheck.analyses.job import Job
from fpcheck.analyses.properties.property import Property
from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Columns
from fpcheck.formats.spans import Span
from fpcheck.inputs.batch import Batch, ConsecutiveBatch
from fpcheck.inputs.source import InputSource
from fpcheck.spec.op import Op
from fpcheck.targets.guard import Outputs


class Symmetric(Property):
    name = "symmetric"
    counted = "over {:,} mirror images"
    calls_target = has_other_input = True

    @classmethod
    def applies(cls, op: Op, inputs: InputSource) -> bool:
        treats_signs_apart = inputs.signature.result.rounding in ("up", "down")
        return bool(op.symmetry) and not (op.symmetry == "odd" and treats_signs_apart)

    @classmethod
    def other_inputs(cls, job: Job, x: Columns) -> Columns:
        """The mirror images."""
        if job.reference.op.symmetry == "commutative":
            return x[::-1]
        return [x[0] ^ x[0].dtype.type(job.signature.source.sign_bit)]

    def add(self, batch: Batch, outputs: Outputs) -> None:
        """Two inputs that disagree count once, at the first of them that the check has."""
        job, source = self.job, self.job.signature.source
        if self._mirrors_earlier_inputs(batch):
            return
        mirrored = self.sweep.feeder.feed(batch, lambda x: self.other_inputs(job, x))
        ours, expected = self.values(outputs), self.values(mirrored)
        if job.reference.op.symmetry == "odd":
            expected = -expected
        if self.count_holding(ours == expected):
            return
        places = self.count_violated((ours < expected) | (ours > expected))
        x = batch.columns(places)
        images = self.other_inputs(job, x)
        is_second = columns.precedes(images, x)
        is_second[is_second] = job.inputs.surely_holds(columns.select(images, is_second))
        counted = ~is_second
        if len(x) == 1 and not source.has_negative_zero:
            counted &= x[0] % source.sign_bit != 0  # Zero and NaN are each other's mirror images.
        kept = places[counted]
        other = columns.select(images, counted), mirrored.bits[kept]
        self.record(columns.select(x, counted), outputs.bits[kept], other)

    def _mirrors_earlier_inputs(self, batch: Batch) -> bool:
        """Whether a batch is of negative numbers, all of whose positive ones the check has."""
        if not isinstance(batch, ConsecutiveBatch) or batch.others:
            return False
        sign_bit = self.job.signature.source.sign_bit
        positives = (Span(batch.rows.first - sign_bit, batch.rows.last - sign_bit),)
        return spans.intersection(positives, self.job.inputs.axes[0]) == positives
