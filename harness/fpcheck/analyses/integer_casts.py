"""Judges casts to integers, and counts what became of the numbers that do not fit."""

import numpy as np
from msgspec.structs import replace

from fpcheck.analyses.accuracy.analysis import Accuracy
from fpcheck.analyses.accuracy.findings import open_outcomes
from fpcheck.analyses.analysis import Scope
from fpcheck.analyses.summary import Part
from fpcheck.results.model import Result
from fpcheck.spec.integer_casts import CAST_CASES, CAST_OUTCOMES


class IntegerCast(Accuracy):
    name = "integer_cast"

    @classmethod
    def empty(cls, regions: int, rules: int) -> Part:
        counts = np.zeros((len(CAST_CASES), len(CAST_OUTCOMES)), np.uint64)
        return super().empty(regions, rules) | {"open_outcomes": counts}

    @classmethod
    def findings(cls, part: Part, scope: Scope, result: Result) -> Result:
        found = open_outcomes(part, CAST_CASES, CAST_OUTCOMES)
        return replace(super().findings(part, scope, result), open_cases=found)
