"""No result lies beyond the op's least or greatest value."""

import math
from fractions import Fraction
from functools import cached_property

from fpcheck.analyses.properties.property import Property
from fpcheck.formats.format import FLOAT32, Format
from fpcheck.inputs.batch import Batch
from fpcheck.inputs.source import InputSource
from fpcheck.spec.op import Op
from fpcheck.targets.guard import Outputs


class Bounded(Property):
    name = "bounded"

    @classmethod
    def applies(cls, op: Op, inputs: InputSource) -> bool:
        return bool(op.bounds)

    @cached_property
    def _bounds(self) -> list[float]:
        fmt = self.job.signature.result
        return [_rounded_bound(fmt, end) for end in self.job.reference.op.bounds or ()]

    def add(self, batch: Batch, outputs: Outputs) -> None:
        values, (low, high) = self.values(outputs), self._bounds
        if not self.count_holding((values >= low) & (values <= high)):
            places = self.count_violated((values < low) | (values > high))
            self.record(batch.columns(places), outputs.bits[places])


def _rounded_bound(fmt: Format, end: float) -> float:
    """A bound as the format rounds it.

    One that is no float32 stands for a number a little further from 0, as math.pi does.
    """
    irrational = math.isfinite(end) and FLOAT32.value(FLOAT32.round(end)) != end
    return fmt.value(fmt.round(Fraction(end) * (1 + Fraction(1, 1 << 60)) if irrational else end))
