"""One planned check, and what makes it the same as another."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import UNSET
from msgspec.structs import asdict, replace

from fpcheck.analyses.job import Job
from fpcheck.formats.columns import Point
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Box
from fpcheck.inputs.shards import Task, split_into_tasks
from fpcheck.inputs.source import InputSource
from fpcheck.results import model
from fpcheck.results.subject import Subject
from fpcheck.results.unfinished import Notice
from fpcheck.spec.user_code import source_files
from fpcheck.storage import checksum, checksum_of_text
from fpcheck.targets.target import Origin, Request
from fpcheck.workers.coordinator import FirstCall
from fpcheck.workers.process import WorkerGroup


class SearchPlan(NamedTuple):
    size: int
    seed: int
    axes: Axes  # All the inputs that it may try.
    quick: Axes  # Those at which the reference is quick.
    first_boxes: list[Box]  # Where the sample is dense, the most telling first.
    seeds: list[Point]  # Inputs to look around, beside the sample's worst.
    earlier_worst: Sequence[Point] = ()  # A baseline's, which are also tried again themselves.


@dataclasses.dataclass(frozen=True, eq=False)
class Check:
    """A job, with how it is to be run and described."""

    job: Job
    origins: Sequence[Origin]  # For each of the job's sides.
    identities: Sequence[model.Identity]  # For each of its results.
    group: WorkerGroup
    shards: int
    shard: int | None
    keywords: model.Keywords | None = None  # See `model.Invocation.options`.
    first_call: FirstCall = None
    search: SearchPlan | None = None

    @property
    def subjects(self) -> list[Subject]:
        """What each of its results is about."""
        return [subject_of(request, self.job.against) for request in self.job.targets]

    @property
    def identity(self) -> model.Identity:
        """The identity of all its results together."""
        targets = [*zip(self.subjects, (each.target for each in self.identities), strict=True)]
        return replace(self.identities[0], target=checksum(targets))

    @property
    def notices(self) -> list[Notice]:
        shard = None if self.shard is None else (self.shard, self.shards)
        return [Notice(subject, shard) for subject in self.subjects]

    @property
    def title(self) -> str:
        first, *others = self.subjects
        return f"{first.title} (and {len(others)} more)" if others else first.title

    @cached_property
    def tasks(self) -> list[Task]:
        # Only the GPU's own kernels make a task quick enough for there to be fewer.
        on_gpu = self.group.on_gpu and not self.job.against
        return split_into_tasks(self.job.inputs.batch_count, self.shards, self.shard, on_gpu)

    @cached_property
    def size(self) -> int:
        if self.shard is None:
            return self.job.inputs.size
        return sum(self.job.inputs.count(batches) for task in self.tasks for batches in task)


def subject_of(request: Request, against: Request | None = None) -> Subject:
    def manner(side: Request) -> tuple[str, str, str]:
        return str(side.target), side.layout, side.result.rounding

    op, formats = request.op or "", (request.source, request.result)
    return Subject(
        op, formats[0].name, formats[1].name, *manner(request), manner(against) if against else None
    )


def identify(job: Job, op_identity: str, origins: Sequence[Origin]) -> Iterator[model.Identity]:
    """The identity of each of a job's results."""
    excuses = [issue.effect for issue in job.rules.all_issues]
    properties = tuple(analysis.name for analysis in job.analyses[1:])
    targets = [*map(_target_identity, job.sides, origins)]
    for index in range(len(job.targets)):
        yield model.Identity(
            op=op_identity,
            target=checksum([part for side in job.sides_of(index) for part in targets[side]]),
            tolerance=checksum([dataclasses.replace(job.rules.tolerance, source=""), properties]),
            known_issues=checksum(excuses),
            inputs=_inputs_identity(job.inputs),
        )


def _inputs_identity(source: InputSource) -> str:
    described = describe_inputs(source)
    # Stored baselines have this of only the fields that are written.
    written = (f"{k}={v!r}" for k, v in asdict(described).items() if v is not UNSET)
    return checksum_of_text(f"[Inputs({', '.join(written)}), {source.size}]")


def _target_identity(request: Request, origin: Origin) -> list[object]:
    target, code = request.target, list[str]()
    # What a library has loaded by now depends on the ops before, so `Identity.files` covers that.
    if target.kind not in ("library", "callable"):
        code = [*map(checksum, source_files(target.place).values()), *origin.files.values()]
    stated = filter(None, (origin.settings, origin.build))
    machine = origin.cpu_features, origin.dispatch, origin.gpu, *stated
    return [sorted(code), target.arrays, origin.function, origin.versions, *machine]


def describe_inputs(source: InputSource) -> model.Inputs:
    return model.Inputs(
        **spanned(source.signature, source.axes),
        kind=source.kind,
        size=source.size,
        seed=source.seed,
        checksum=source.checksum,
    )


def spanned(signature: Signature, axes: Axes) -> dict[str, Any]:
    """The fields of `model.Spanned`."""
    ends = [
        [(fmt.hex(span.first), fmt.hex(span.last)) for span in axis]
        for fmt, axis in zip(signature.arguments, axes, strict=False)
    ]
    first, second = (*ends, [])[:2]
    return {"spans": first, "second_spans": second, "further_spans": ends[2:] or UNSET}
