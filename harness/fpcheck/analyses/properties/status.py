"""What the properties of a call's status share: the exception flags, and errno."""

from abc import abstractmethod

import numpy as np

from fpcheck.analyses.analysis import Sweep
from fpcheck.analyses.properties.annex_f import AnnexF, Exceptions, has_exceptions
from fpcheck.analyses.properties.property import Property
from fpcheck.formats.columns import Columns, Mask
from fpcheck.inputs.batch import Batch
from fpcheck.inputs.source import InputSource
from fpcheck.spec.op import Op
from fpcheck.targets.guard import Outputs


class StatusProperty(Property):
    in_all = False
    needs_status = True

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep)
        earlier = (each._rules for each in sweep.analyses if isinstance(each, StatusProperty))
        self._rules: AnnexF = next(earlier, None) or AnnexF(self.job)

    @classmethod
    def applies(cls, op: Op, inputs: InputSource) -> bool:
        return has_exceptions(op, inputs.signature)

    def add(self, batch: Batch, outputs: Outputs) -> None:
        missing = outputs.missing
        is_checked = np.ones(batch.size, bool) if missing is None else ~missing
        self.part["comparisons"] += np.uint64(np.count_nonzero(is_checked))
        status = outputs.status
        # No flag is demanded of a whole call.
        if status.any() or (status.ndim and not self._rules.is_ordinary(outputs)):
            x = batch.columns()
            self.compare(
                batch, x, outputs, is_checked, self._rules.exceptions(x, outputs, is_checked)
            )

    @abstractmethod
    def compare(
        self, batch: Batch, x: Columns, outputs: Outputs, is_checked: Mask, exceptions: Exceptions
    ) -> None:
        """Record the checked inputs whose status is wrong."""
