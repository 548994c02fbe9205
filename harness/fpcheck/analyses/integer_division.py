"""Judges integer division: exactly where it has one right answer, and else by what is allowed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from fpcheck.analyses.accuracy.analysis import Accuracy
from fpcheck.analyses.accuracy.cases import Cases, blank_cases
from fpcheck.analyses.accuracy.findings import open_outcomes
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.analysis import Scope
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Part, Records
from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Columns, Mask, Point
from fpcheck.formats.format import Bits
from fpcheck.formats.integers import Integers
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Box
from fpcheck.inputs.batch import Batch
from fpcheck.kernels.records import CRASH, TILE
from fpcheck.results.model import Result
from fpcheck.spec.integer_division import DIVISION_CASES, OUTCOMES, open_boxes, outcomes
from fpcheck.targets.guard import Outputs

_MOST_WAITING = 256  # Batches whose open divisions are judged together. Most have only a few.


class DivisionJudge(Judge):
    def exact_cases(self, x: Columns, wide_results: Bits, thorough: bool) -> Cases:
        """Cases that hold how far off each result is, as float64 cannot hold every quotient."""
        (cases, truths), fmt = blank_cases(x, wide_results), self.job.signature.source
        assert isinstance(fmt, Integers)
        got = (
            fmt.numbers(wide_results)
            if fmt.width >= 32
            else fmt.wide.decode(wide_results).astype(int)
        )
        divide = np.frompyfunc(self.job.reference.op.exact, 2, 1)
        cases["got"] = got.astype(object) - divide(*(fmt.numbers(a).astype(object) for a in x))
        return cases, truths

    def examine(self, point: Point, result: Point | None) -> tuple[np.void, Point | None]:
        signature = self.job.signature
        x, results = signature.columns([point]), np.array(result or (0,), signature.result.unsigned)
        if self.job.rules.at(x)["reserved"][0]:
            return self.judge_open(x, results, np.array([result is None]))[0], None
        right = self.job.reference.exact(*signature.values(point))
        return super().examine(point, result)[0], (signature.result.round(right),)

    def judge_open(self, x: Columns, results: Bits, raised: Mask) -> Records:
        """Judge open divisions. An outcome that is not allowed is off by 1, or is a crash."""
        fmt, allowed_outcomes = (
            self.job.signature.source,
            self.job.rules.tolerance.open_cases.values(),
        )
        kinds = np.argmax([spans.in_boxes(x, [box]) for box in open_boxes(fmt)], axis=0)
        allowed = np.array([[name in names for name in OUTCOMES] for names in allowed_outcomes])
        happened = outcomes(fmt, x[0], results, raised).T
        np.add.at(self.part["open_outcomes"], (kinds, happened.argmax(axis=1)), 1)
        is_wrong = ~(happened & allowed[kinds]).any(axis=1)
        cases, truths = blank_cases(x, fmt.widen(results))
        cases["got"], cases["outcome"] = is_wrong, np.where(raised & is_wrong, CRASH, 0)
        return self.judge_cases(cases, truths)


class IntegerDivision(Accuracy):
    name = "integer_division"
    judge: DivisionJudge

    @classmethod
    def judge_for(cls, job: Job) -> type[Judge]:
        return DivisionJudge

    @classmethod
    def empty(cls, regions: int, rules: int) -> Part:
        counts = np.zeros((len(DIVISION_CASES), len(OUTCOMES)), np.uint64)
        return super().empty(regions, rules) | {"open_outcomes": counts}

    @classmethod
    def reserved(cls, signature: Signature) -> list[Box]:
        return open_boxes(signature.source)

    def reset(self) -> None:
        super().reset()
        self._waiting: list[list[NDArray[Any]]] = []  # Dividends, divisors, results and `raised`.

    def add(self, batch: Batch, outputs: Outputs) -> None:
        super().add(batch, outputs)
        if outputs.isolated.size:
            written = slice(None) if outputs.crashed is None else ~outputs.crashed[outputs.isolated]
            places = outputs.isolated[written]
            self._waiting.append(
                [*batch.columns(places), outputs.bits[places], outputs.raised[written]]
            )
            if len(self._waiting) >= _MOST_WAITING or len(places) >= TILE or self.job.fail_fast:
                self._judge_waiting()

    def _judge_waiting(self) -> None:
        if self._waiting:
            waiting: list[Any] = columns.concatenate(self._waiting)
            order, self._waiting = columns.rising_order(waiting[:2]), []
            *x, results, raised = (column[order] for column in waiting)
            self.judge.judge_open(x, results, raised)

    def finish(self) -> None:
        super().finish()
        self._judge_waiting()

    def memory(self) -> Iterator[memoryview]:
        self._judge_waiting()
        return super().memory()

    @classmethod
    def findings(cls, part: Part, scope: Scope, result: Result) -> Result:
        open_cases = open_outcomes(part, DIVISION_CASES, OUTCOMES)
        return replace(super().findings(part, scope, result), open_cases=open_cases)
