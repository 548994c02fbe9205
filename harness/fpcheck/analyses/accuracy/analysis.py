"""The analysis that judges every result against the exact value."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np

from fpcheck.analyses.accuracy import confirm, findings
from fpcheck.analyses.accuracy.complex_judge import ComplexJudge
from fpcheck.analyses.accuracy.integer_judge import IntegerJudge
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.analysis import Analysis, Scope, Sweep
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Part
from fpcheck.formats import columns
from fpcheck.formats.format import Bits
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Box
from fpcheck.inputs.batch import Batch
from fpcheck.kernels import records
from fpcheck.results.model import Result
from fpcheck.targets.guard import Outputs


class Accuracy(Analysis):
    name = "accuracy"

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep)
        # Two results have a judge each. Both add to one part, so they count each input twice.
        self.judges = [self.judge_for(job)(job, self.part) for job in self.job.parts]
        self.judge = self.judges[0]
        self._faults = self.part["totals"]["faults"]

    @classmethod
    def empty(cls, regions: int, rules: int) -> Part:
        return {
            "totals": np.zeros((), records.TOTALS),
            "regions": np.zeros(regions, records.REGION),
            "buckets": np.zeros(records.BUCKETS, records.BUCKET),
            "rule_counts": np.zeros(rules, records.RULE_COUNTS),
            "worst": np.zeros(records.WORST, records.EXAMPLE),
            # The first failures of each class; then the first excused ones.
            "examples": np.zeros((2 * records.FAULT_CLASSES, records.EXAMPLES), records.EXAMPLE),
        }

    @classmethod
    def reserved(cls, signature: Signature) -> list[Box]:
        """The inputs that the judge's tiles pass over, because `add` judges them another way."""
        return []

    @classmethod
    def judge_for(cls, job: Job) -> type[Judge]:
        result = job.signature.result
        return ComplexJudge if result.is_complex else IntegerJudge if result.is_integer else Judge

    @classmethod
    def examiners(cls, job: Job) -> list[Judge]:
        """A judge for each result, whose tallies are thrown away, for `Judge.examine`."""
        return [cls.judge_for(each)(each, cls.empty(*job.summary_size)) for each in job.parts]

    def add(self, batch: Batch, outputs: Outputs) -> None:
        given = [self._worst_of_shapes(batch, outputs)] if outputs.by_shape else outputs.columns
        if len(given) > len(self.judges):
            given = [np.stack(given, axis=1)]
        missing = columns.either(outputs.crashed, outputs.skipped)
        for judge, results in zip(self.judges, given, strict=True):
            if missing is None:
                judge.judge_batch(batch, results)  # Its rules count what is left out.
                continue
            judge.judge_scattered(batch.columns(np.flatnonzero(~missing)), results[~missing])
            if outputs.crashed is not None:
                judge.judge_crashes(batch.columns(np.flatnonzero(outputs.crashed)))

    @cached_property
    def _examiner(self) -> Judge:
        return self.examiners(self.job)[0]

    def _worst_of_shapes(self, batch: Batch, outputs: Outputs) -> Bits:
        """The results that count. Where the shapes of broadcast disagree, that is the worst."""

        @cache
        def badness(place: int, result: int) -> tuple[bool, bool, bool, float]:
            point = columns.point_at(batch.columns(np.array([place])), 0)
            case = self._examiner.examine(point, (result,))[0]
            outcome = int(case["outcome"])
            failed = bool(outcome & records.ANY_FAULT)
            unexcused = failed and not outcome & records.EXCUSED
            return unexcused, failed, bool(outcome & records.MISROUNDED), float(case["error"])

        worst = outputs.bits.copy()
        for places, results in outputs.by_shape.values():
            other = results != worst[places]
            for place, result in zip(places[other].tolist(), results[other].tolist(), strict=True):
                if badness(place, result) > badness(place, int(worst[place])):
                    worst[place] = result
        return worst

    def reset(self) -> None:
        super().reset()
        for judge in self.judges:
            judge.reset()

    def finish(self) -> None:
        for judge in self.judges:
            judge.finish()

    def suspicion(self) -> object:
        return self._faults.tobytes(), [judge.suspect_count for judge in self.judges]

    def memory(self) -> Iterator[memoryview]:
        yield from super().memory()
        for judge in self.judges:
            yield from judge.pending_memory()

    @classmethod
    def has_failure(cls, part: Part) -> bool:
        return bool(part["totals"]["unexcused"])

    @classmethod
    def confirmed(cls, job: Job, part: Part) -> dict[str, Any]:
        return confirm.named_inputs(cls.examiners(job), part)

    @classmethod
    def confirmed_by_shards(cls, part: Part, scope: Scope, shards: list[Result]) -> dict[str, Any]:
        return confirm.named_by_shards(scope.signature, part, shards)

    @classmethod
    def findings(cls, part: Part, scope: Scope, result: Result) -> Result:
        return findings.with_findings(part, scope, result)
