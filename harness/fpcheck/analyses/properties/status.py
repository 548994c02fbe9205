"""What the properties of a call's status share: the exception flags, and errno."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.analysis import Scope, Sweep
from fpcheck.analyses.properties.annex_f import AnnexF, Exceptions, has_exceptions
from fpcheck.analyses.properties.property import Property
from fpcheck.analyses.summary import Part
from fpcheck.formats import columns
from fpcheck.formats.columns import Columns, Mask
from fpcheck.inputs.batch import Batch
from fpcheck.inputs.source import InputSource
from fpcheck.results.model import Result
from fpcheck.spec.op import Op
from fpcheck.targets.guard import Outputs

Codes = NDArray[np.uint16]


class StatusProperty(Property):
    in_all = False
    needs_status = True
    kinds: ClassVar[tuple[int, ...]]  # The bits of a code that are each counted apart.

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep)
        earlier = (each._rules for each in sweep.analyses if isinstance(each, StatusProperty))
        self._rules: AnnexF = next(earlier, None) or AnnexF(self.job)

    @classmethod
    def applies(cls, op: Op, inputs: InputSource) -> bool:
        return has_exceptions(op, inputs.signature)

    @classmethod
    def empty(cls, regions: int, rules: int) -> Part:
        return super().empty(regions, rules) | {"by_kind": np.zeros(len(cls.kinds), np.uint64)}

    @classmethod
    def findings(cls, part: Part, scope: Scope, result: Result) -> Result:
        result, counts = super().findings(part, scope, result), part["by_kind"].tolist()
        by_kind = zip(map(cls.detail, cls.kinds), counts, strict=True)
        result.properties[cls.name].kinds = {wrong: count for wrong, count in by_kind if count}
        return result

    def add(self, batch: Batch, outputs: Outputs) -> None:
        status, missing = outputs.status, outputs.missing
        self.part["comparisons"] += np.uint64(
            batch.size - (0 if missing is None else missing.sum())
        )
        is_for_each_input = status.ndim > 0  # No flag is demanded of a whole call.
        if not status.max() and (not is_for_each_input or self._rules.is_ordinary(outputs)):
            return
        if is_for_each_input and self._rules.is_uniform(batch, outputs):
            # As where the op overflows or is NaN. Its two ends then stand for the whole batch.
            ends = np.array([0, batch.size - 1])
            few = Outputs.of(columns.select(outputs.columns, ends), status=status[ends])
            if not self._codes(batch, batch.columns(ends), few).any():
                return
        x = batch.columns()
        codes = self._codes(batch, x, outputs)
        places = np.flatnonzero(codes != 0)
        codes = codes[places]
        self.part["by_kind"] += np.array([np.count_nonzero(codes & k) for k in self.kinds], "u8")
        self.record(columns.select(x, places), outputs.bits[places], codes=codes)

    def _codes(self, batch: Batch, x: Columns, outputs: Outputs) -> Codes:
        missing = outputs.missing
        is_checked = np.ones(len(x[0]), bool) if missing is None else ~missing
        exceptions = self._rules.exceptions(x, outputs, is_checked)
        return self.violations(batch, x, outputs, is_checked, exceptions) * is_checked

    @abstractmethod
    def violations(
        self, batch: Batch, x: Columns, outputs: Outputs, is_checked: Mask, exceptions: Exceptions
    ) -> Codes:
        """For each input, 0 if its status is right, or else a code for `detail`."""
