"""The judge of complex results. It takes them as rows of two patterns."""

import numpy as np

from fpcheck.analyses.accuracy import cases
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records
from fpcheck.formats.columns import Columns
from fpcheck.formats.format import Bits, Doubles
from fpcheck.kernels.records import MAX_SLACK
from fpcheck.reference.complexes import ComplexReference
from fpcheck.reference.truths import truth_of


class ComplexJudge(Judge):
    @classmethod
    def rule_records(cls, job: Job) -> Records:
        """Rules whose limits in ULP have 2^-17 added.

        Where the exact value is all but a float, as sin z is for a tiny z, a wrong result is off by
        all but a whole number of ULP, and no estimate could tell on which side of that it lies.
        """
        records = job.rules.records.copy()
        for limit in "ulp", "excused_ulp", "paired_ulp":
            records[limit] += MAX_SLACK * (records[limit] > 0)
        return records

    def exact_cases(self, x: Columns, wide_results: Bits, thorough: bool) -> cases.Cases:
        reference, fmt = self.job.reference, self.job.signature.result
        assert isinstance(reference, ComplexReference)
        (found, truths), got = cases.blank_cases(x, wide_results), fmt.decode(wide_results)
        values = cases.argument_rows(self.job, x)
        found["x"], found["got"], found["im_got"] = values[0], *got.T
        found["flushable"], flushed = cases.flushed_arguments(self.job, values)

        def truths_at(arguments: Doubles, results: Doubles) -> Records:
            inputs = zip(arguments.T.tolist(), results.tolist(), strict=True)
            parts = (part for z, w in inputs for part in reference.parts((*z,), (*w,), thorough))
            return np.array([truth_of(part, fmt) for part in parts], truths.dtype).reshape(-1, 2)

        truths[:, :2] = truths[:, 2:] = truths_at(values, got)
        is_other = got.view(np.uint64) != truths["expected"][:, :2].view(np.uint64)
        wanted = (found["flushable"] != 0) & is_other.any(axis=1)
        truths[wanted, 2:] = truths_at(flushed[:, wanted], got[wanted])
        return found, truths
