"""Where the result's format holds the exact value, the result is that value."""

from typing import Any

from fpcheck.analyses.accuracy.analysis import Accuracy
from fpcheck.analyses.accuracy.confirm import examine, mismatch
from fpcheck.analyses.job import Job
from fpcheck.analyses.properties.property import Property
from fpcheck.analyses.summary import Part, entries, points_of
from fpcheck.formats import columns
from fpcheck.formats.format import Bits
from fpcheck.inputs.batch import Batch
from fpcheck.inputs.source import InputSource
from fpcheck.kernels.records import INEXACT
from fpcheck.spec.op import Op
from fpcheck.targets.guard import Outputs


class Exact(Property):
    """The judge finds these violations as it goes, under the rules that demand `exact`."""

    name = "exact"
    counted = "for any representable values among {:,} results"
    needs_exact_values = True

    @classmethod
    def applies(cls, op: Op, inputs: InputSource) -> bool:
        signature = inputs.signature
        is_one_float = not (signature.result.is_integer or signature.second_result)
        return is_one_float and op.kind in ("function", "cast", "complex to real")

    def add(self, batch: Batch, outputs: Outputs) -> None:
        self._take_from_judge()

    def finish(self) -> None:
        self._take_from_judge()
        self.part["comparisons"][...] = (
            self.sweep.analysis(Accuracy).part["regions"]["checked"].sum()
        )

    def _take_from_judge(self) -> None:
        found = self.sweep.analysis(Accuracy).judge.take_inexact()
        if len(found):
            found = found[columns.rising_order([*found["input"].T])]
            self.record([*found["input"].T[: self.job.signature.arity]], found["result"])

    def _stored(self, results: Bits) -> Any:
        """The judge has them widened, and only those of witnesses are worth narrowing."""
        return [*map(self.job.signature.result.narrow, results.tolist())]

    @classmethod
    def confirmed(cls, job: Job, part: Part) -> dict[str, Any]:
        witnesses, judge = entries(part["witnesses"]), Accuracy.examiners(job)[0]
        points = points_of(job.signature, witnesses)
        for point, got in zip(points, witnesses["result"].tolist(), strict=True):
            if not examine(judge, point, (got,)).outcome & INEXACT:
                raise mismatch(job, point, "a representable value", "none")
        return {}
