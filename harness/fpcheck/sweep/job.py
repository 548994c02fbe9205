"""One op on one target: all that a worker needs to judge any of its blocks."""

import uuid
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import FLOAT32, Format
from fpcheck.native.library import Kernels
from fpcheck.reference.table import Table
from fpcheck.spec.catalogue import find_op
from fpcheck.spec.op import Op
from fpcheck.sweep.inputs import InputSpace
from fpcheck.sweep.rules import Rules
from fpcheck.sweep.summary import Summary
from fpcheck.targets.target import Request


@dataclass(frozen=True, eq=False)
class Job:
    # A spelling, which each worker loads for itself, unless the op came through the Python API.
    op: str | Op
    pieces: NDArray[np.void]
    kernels: Kernels
    request: Request
    inputs: InputSpace
    rules: Rules
    fail_fast: bool = False
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # Lets a worker keep the job.

    @property
    def source(self) -> Format:
        return self.request.source

    @property
    def result(self) -> Format:
        return self.request.result

    @property
    def uses_estimates(self) -> bool:
        """A table is good to 2^-46, which is far from enough for float64."""
        return max(self.source.width, self.result.width) <= FLOAT32.width

    @property
    def takes_runs(self) -> bool:
        """Whether consecutive inputs are judged in tiles, and on a GPU target's own device."""
        return self.source == FLOAT32 and self.uses_estimates and self.inputs.kind == "range"

    @cached_property
    def table(self) -> Table:
        return Table(find_op(self.op), self.pieces, self.kernels)

    def empty_summary(self) -> Summary:
        return Summary.empty(self.inputs.region_count, len(self.rules.records))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "table"}
