"""One op on one target: all that a worker needs to judge any of its blocks."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.rules import Rules
from fpcheck.analyses.summary import Summary
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, Format
from fpcheck.formats.operands import Operands
from fpcheck.formats.spans import Spans
from fpcheck.inputs.source import InputSource
from fpcheck.native.library import Kernels
from fpcheck.reference.base import Reference
from fpcheck.reference.load import has_estimates, reference_from
from fpcheck.reference.unfit import FEW_INPUTS, Why, no_table_fits, unfit_spans
from fpcheck.spec.catalogue import find_op
from fpcheck.spec.op import Op
from fpcheck.targets.target import Request


@dataclass(frozen=True, eq=False)
class Job:
    # A spelling, which each worker loads for itself, unless the op came through the Python API.
    op: str | Op
    pieces: NDArray[np.void]
    kernels: Kernels
    request: Request
    inputs: InputSource
    rules: Rules
    fail_fast: bool = False
    properties: tuple[str, ...] = ()  # Those that are demanded.
    special: Mapping[str, float] = field(default_factory=dict)  # A profile's, over the op's own.
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # Lets a worker keep the job.

    def __post_init__(self) -> None:
        """Refuse a run that has more inputs outside the table than mpmath can judge."""
        if not self.uses_estimates:
            return
        for why, allowed in (Why.CANCELS, 0), (None, FEW_INPUTS):
            unfit = unfit_spans(self.pieces, why)
            if unfit and self.inputs.size > allowed:
                count, example = self._count_inputs_in(unfit)
                if count > allowed:
                    raise no_table_fits(self.reference.op, self.pieces, example)

    def _count_inputs_in(self, chosen: Spans) -> tuple[int, int]:
        """How many inputs are judged among some float32 patterns, and one of those."""
        space, left_out = self.inputs, self.rules.left_out
        if self.source == FLOAT32 and space.kind != "list" and space.size > FEW_INPUTS:
            # A sample is spread evenly over its spans.
            found = spans.without(spans.intersection(space.axes[0], chosen), left_out.keys)
            count = spans.size(found) * space.size // spans.size(space.axes[0])
            return count, found[0].first if found else 0
        blocks = (space.keys(space.block(index)) for index in range(space.block_count))
        patterns = self.source.widen(left_out.kept(self.operands, np.concatenate([*blocks])))
        inside = patterns[spans.among(patterns, chosen)]
        return len(inside), int(inside[0]) if len(inside) else 0

    @property
    def source(self) -> Format:
        return self.request.source

    @property
    def result(self) -> Format:
        return self.request.result

    @property
    def operands(self) -> Operands:
        return self.inputs.operands

    @property
    def uses_estimates(self) -> bool:
        return has_estimates(self.reference.op, self.source, self.result)

    @property
    def takes_runs(self) -> bool:
        """Whether the blocks are consecutive inputs that are judged in tiles."""
        tiled = self.source == FLOAT32 or self.operands.count == 2
        return tiled and self.uses_estimates and self.inputs.kind == "range"

    @cached_property
    def reference(self) -> Reference:
        op = find_op(self.op).between(self.source, self.result).with_special(self.special)
        return reference_from(op, self.pieces, self.kernels)

    def empty_summary(self) -> Summary:
        return Summary.empty(self.inputs.region_count, len(self.rules.records))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "reference"}
