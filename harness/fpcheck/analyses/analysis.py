"""What every analysis provides. docs/architecture.md shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, TypeVar

from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Part, Summary, bytes_of, merge_arrays
from fpcheck.formats.columns import Columns
from fpcheck.formats.signature import Signature
from fpcheck.inputs.batch import Batch
from fpcheck.results.model import MergeInfo
from fpcheck.targets.feeder import Feeder
from fpcheck.targets.guard import Outputs

Kind = TypeVar("Kind", bound="Analysis")


@dataclass
class Sweep:
    """What the analyses of one target share within a worker."""

    job: Job
    feeder: Feeder
    analyses: list["Analysis"] = field(default_factory=list)
    against: Outputs | None = None  # In a diff, what the first target gave for the current batch.

    def analysis(self, kind: type[Kind]) -> Kind:
        return next(analysis for analysis in self.analyses if isinstance(analysis, kind))


class Scope(NamedTuple):
    """What a summary is of. A stored shard says as much, so a merge needs no op and no target."""

    signature: Signature
    info: MergeInfo
    size: int  # How many inputs it should account for.
    is_shard: bool


class Analysis(ABC):
    """One question about a target's results.

    An instance lives in a worker, and adds batch after batch to `self.part`. The class methods
    work on parts as plain data, in any process.
    """

    name: ClassVar[str]
    calls_target: ClassVar[bool] = False  # Whether `add` may call the target again.

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.job = sweep, sweep.job
        self.part = self.empty(*sweep.job.summary_size)
        self._bytes_of_part = [*map(bytes_of, self.part.values())]

    @classmethod
    @abstractmethod
    def empty(cls, regions: int, rules: int) -> Part:
        """Its part of the summary before any input, for a job with so many regions and rules."""

    @abstractmethod
    def add(self, batch: Batch, outputs: Outputs) -> None:
        """Add one batch to `self.part`. Its arrays must be changed in place."""

    @classmethod
    def merge(cls, a: Part, b: Part) -> Part:
        return {name: merge_arrays(a[name], b[name]) for name in a}

    @classmethod
    @abstractmethod
    def findings(cls, part: Part, scope: Scope, result: Any) -> Any:
        """The result, with the fields filled in that follow from this part."""

    @classmethod
    @abstractmethod
    def has_failure(cls, part: Part) -> bool:
        """Whether the part holds a failure that nothing excuses. --fail-fast stops at that."""

    @abstractmethod
    def suspicion(self) -> object:
        """A value that changes whenever a batch may have failed. The worker then saves its work."""

    def reset(self) -> None:
        """Begin a task."""
        for name, array in self.empty(*self.job.summary_size).items():
            self.part[name][...] = array

    def finish(self) -> None:  # noqa: B027
        """End a task, by adding whatever was put off."""

    def memory(self) -> Iterator[memoryview]:
        """The bytes that hold its work on the task so far, to be saved or restored in turn."""
        yield from self._bytes_of_part

    @classmethod
    def confirmed(cls, job: Job, part: Part) -> dict[str, Any]:
        """Any fields of the result that take the op to work out. It may raise an AuditError."""
        return {}

    @classmethod
    def confirmed_by_shards(cls, part: Part, scope: Scope, shards: list[Any]) -> dict[str, Any]:
        """The fields of `confirmed` for a merged part, taken from the shards' results."""
        return {}

    @classmethod
    def other_inputs(cls, job: Job, x: Columns) -> Columns | None:
        """What else it gives the target for these inputs, if that may lie outside the check."""
        return None


def merge_summaries(analyses: tuple[type[Analysis], ...], a: Summary, b: Summary) -> Summary:
    return {kind.name: kind.merge(a[kind.name], b[kind.name]) for kind in analyses}
