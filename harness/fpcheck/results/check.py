"""One planned check, and what makes it the same as another."""

import dataclasses
from functools import cached_property

from fpcheck.formats.format import Format
from fpcheck.formats.spans import Spans
from fpcheck.reference.fingerprint import fingerprint
from fpcheck.results import model
from fpcheck.spec.tolerance import Tolerance
from fpcheck.spec.user_code import source_files
from fpcheck.storage import checksum
from fpcheck.sweep.inputs import InputSpace
from fpcheck.sweep.job import Job
from fpcheck.sweep.process import Lane
from fpcheck.sweep.shards import Task, deal
from fpcheck.targets.target import Origin


@dataclasses.dataclass(frozen=True, eq=False)
class Check:
    """A job, with how it is to be run and described."""

    job: Job
    tolerance: Tolerance
    origin: Origin
    identity: model.Identity
    lane: Lane
    shards: int
    shard: int | None

    @property
    def key(self) -> tuple[str, ...]:
        """That of its result."""
        request = self.job.request
        names = request.op_names[0], request.source.name, request.result.name
        return *names, str(request.target), "contiguous"

    @property
    def title(self) -> str:
        return f"{self.key[0]} {self.key[1]} on {self.key[3]}"

    @cached_property
    def tasks(self) -> list[Task]:
        return deal(self.job.inputs.block_count, self.shards, self.shard, self.lane.on_gpu)

    @cached_property
    def size(self) -> int:
        if self.shard is None:
            return self.job.inputs.size
        return sum(self.job.inputs.count(blocks) for task in self.tasks for blocks in task)


def identify(job: Job, tolerance: Tolerance, origin: Origin) -> model.Identity:
    target = job.request.target
    code = [] if target.kind in ("library", "callable") else source_files(target.place).values()
    excuses = [(i.inputs, i.action, i.max_ulp, i.faults) for i in job.rules.all_issues]
    return model.Identity(
        op=checksum(fingerprint(job.table.op)),
        target=checksum(
            [
                sorted(code),
                target.arrays,
                origin.function,
                origin.versions,
                origin.cpu_features,
                origin.gpu,
            ]
        ),
        tolerance=checksum(dataclasses.replace(tolerance, source="")),
        known_issues=checksum(excuses),
        inputs=checksum([describe_inputs(job.inputs), job.inputs.size]),
    )


def describe_inputs(space: InputSpace) -> model.Inputs:
    ends = hex_spans(space.format, space.within)
    return model.Inputs(
        kind=space.kind, size=space.size, spans=ends, seed=space.seed, checksum=space.checksum
    )


def hex_spans(fmt: Format, inputs: Spans) -> list[tuple[str, str]]:
    return [(fmt.hex(span.first), fmt.hex(span.last)) for span in inputs]
