"""One planned check, and what makes it the same as another."""

import dataclasses
from functools import cached_property
from typing import Any

from fpcheck.analyses.job import Job
from fpcheck.formats.format import Format
from fpcheck.formats.spans import Axes
from fpcheck.inputs.shards import Task, split_into_tasks
from fpcheck.inputs.source import InputSource
from fpcheck.results import model
from fpcheck.spec.tolerance import Tolerance
from fpcheck.spec.user_code import source_files
from fpcheck.storage import checksum
from fpcheck.targets.target import Origin, Request
from fpcheck.workers.coordinator import FirstCall
from fpcheck.workers.process import WorkerGroup


@dataclasses.dataclass(frozen=True, eq=False)
class Check:
    """A job, with how it is to be run and described."""

    job: Job
    tolerance: Tolerance
    origin: Origin
    identity: model.Identity
    group: WorkerGroup
    shards: int
    shard: int | None
    keywords: model.Keywords | None = None  # See `model.Invocation.options`.
    first_call: FirstCall = None

    @property
    def key(self) -> model.Subject:
        return subject_of(self.job.request)

    @property
    def shard_of(self) -> tuple[int, int] | None:
        """Its number and how many there are, if it is one shard."""
        return None if self.shard is None else (self.shard, self.shards)

    @property
    def title(self) -> str:
        return self.key.title

    @cached_property
    def tasks(self) -> list[Task]:
        return split_into_tasks(
            self.job.inputs.block_count, self.shards, self.shard, self.group.on_gpu
        )

    @cached_property
    def size(self) -> int:
        if self.shard is None:
            return self.job.inputs.size
        return sum(self.job.inputs.count(blocks) for task in self.tasks for blocks in task)


def subject_of(request: Request) -> model.Subject:
    op, result = request.op_names[0] if request.op_names else "", request.result
    return model.Subject(
        op, request.source.name, result.name, str(request.target), request.layout, result.rounding
    )


def identify(job: Job, op_identity: str, tolerance: Tolerance, origin: Origin) -> model.Identity:
    target = job.request.target
    code: list[str] = []
    # What a library has loaded by now depends on the ops before, so `Identity.files` covers that.
    if target.kind not in ("library", "callable"):
        code = [*map(checksum, source_files(target.place).values()), *origin.files.values()]
    excuses = [(i.inputs, i.action, i.max_ulp, i.faults) for i in job.rules.all_issues]
    return model.Identity(
        op=op_identity,
        target=checksum(
            [
                sorted(code),
                target.arrays,
                origin.function,
                origin.versions,
                origin.cpu_features,
                origin.dispatch,
                origin.gpu,
            ]
        ),
        tolerance=checksum([dataclasses.replace(tolerance, source=""), job.properties]),
        known_issues=checksum(excuses),
        inputs=checksum([describe_inputs(job.inputs), job.inputs.size]),
    )


def describe_inputs(space: InputSource) -> model.Inputs:
    return model.Inputs(
        **spanned(space.format, space.axes),
        kind=space.kind,
        size=space.size,
        seed=space.seed,
        checksum=space.checksum,
    )


def spanned(fmt: Format, axes: Axes) -> dict[str, Any]:
    """The fields of `model.Spanned`."""
    ends = ([(fmt.hex(span.first), fmt.hex(span.last)) for span in axis] for axis in axes)
    return dict(zip(("spans", "second_spans"), ends, strict=False))
