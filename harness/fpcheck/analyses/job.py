"""A job: all that a worker needs to call the targets on any batch, and to analyse the results."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.rules import Rules
from fpcheck.analyses.summary import Summary
from fpcheck.formats.signature import Signature
from fpcheck.inputs.source import InputSource
from fpcheck.native.library import Kernels
from fpcheck.reference.base import Reference
from fpcheck.reference.load import has_estimates, has_estimates64, reference_from
from fpcheck.spec.catalogue import find_op
from fpcheck.spec.op import Op
from fpcheck.targets.target import Request

if TYPE_CHECKING:
    from fpcheck.analyses.analysis import Analysis


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    # A spelling, which each worker loads for itself, unless the op came through the Python API.
    # A diff may have none.
    op: str | Op | None
    pieces: tuple[NDArray[np.void], ...]  # The table for each of the op's results.
    kernels: Kernels
    targets: tuple[Request, ...]  # Each has a summary and a result. Only a diff has several.
    against: Request | None = None  # In a diff, the target that the others are compared with.
    inputs: InputSource
    rules: Rules
    # The first accounts for every input, and the others are required properties.
    analyses: tuple[type["Analysis"], ...]
    fail_fast: bool = False
    special: Mapping[str, float] = field(default_factory=dict)  # A profile's, over the op's own.
    column: int | None = None  # If it stands for just one of two results, which.
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # Lets a worker keep the job.

    @property
    def sides(self) -> tuple[Request, ...]:
        """Every target that it calls. A crash names its target by the place here."""
        return (*self.targets, self.against) if self.against else self.targets

    def sides_of(self, index: int) -> tuple[int, ...]:
        """The sides that one target's result is about, in the order of `Subject.sides`."""
        return (len(self.targets), index) if self.against else (index,)

    @property
    def signature(self) -> Signature:
        whole = self.targets[0].signature
        return whole if self.column is None else whole.of_result(self.column)

    @property
    def parts(self) -> list["Job"]:
        """A job for each result that is judged apart. With one result, that is this job."""
        return [replace(self, column=k) for k in (0, 1)] if self.signature.second_result else [self]

    @cached_property
    def definition(self) -> Op:
        """The op as it holds here, or the one that gives this job's column."""
        assert self.op
        whole = self.targets[0].signature
        op = find_op(self.op).between(whole.source, whole.result).with_special(self.special)
        return op if self.column is None else op.parts[self.column]

    @cached_property
    def reference(self) -> Reference:
        """The reference of its one result. A job with two has one in each of its `parts`."""
        assert not self.definition.parts
        return reference_from(self.definition, self.pieces[self.column or 0], self.kernels)

    @property
    def uses_estimates(self) -> bool:
        return has_estimates(self.definition, self.signature.source, self.signature.result)

    @property
    def uses_estimates64(self) -> bool:
        return has_estimates64(self.definition, self.signature.source, self.signature.result)

    @property
    def calls_targets_again(self) -> bool:
        return any(analysis.calls_target for analysis in self.analyses)

    @property
    def summary_size(self) -> tuple[int, int]:
        """How many regions and rules it has."""
        return self.inputs.region_count, len(self.rules.records)

    def empty_summary(self) -> Summary:
        return {analysis.name: analysis.empty(*self.summary_size) for analysis in self.analyses}

    def has_failure(self, summary: Summary) -> bool:
        return any(analysis.has_failure(summary[analysis.name]) for analysis in self.analyses)

    def __getstate__(self) -> dict[str, object]:
        return {each.name: getattr(self, each.name) for each in fields(self)}
