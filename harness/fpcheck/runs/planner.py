"""What the plans of `run` and `diff` share. A plan finds all bad input before anything is swept."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from fpcheck.analyses.job import Job
from fpcheck.analyses.rules import Rules
from fpcheck.exceptions import (
    FpcheckError,
    HarnessError,
    NothingToCheckError,
    TargetError,
    UnavailableError,
)
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32
from fpcheck.formats.spans import Span
from fpcheck.inputs.sample import Guide
from fpcheck.inputs.source import InputSource
from fpcheck.native.library import load_kernels
from fpcheck.reference.base import Reference
from fpcheck.reference.load import (
    formula64_spans,
    has_estimates64,
    load_landmarks,
    load_reference,
    uses_pieces,
)
from fpcheck.reference.table import Table
from fpcheck.results.subject import Subject
from fpcheck.runs.check import Check, identify, subject_of
from fpcheck.runs.probing import LeftOut, describe, dispatched_targets
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import SLOW_LAYOUTS
from fpcheck.runs.settings import Case, Settings
from fpcheck.spec.catalogue import find_op
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.targets.target import Origin, Request
from fpcheck.workers import worker
from fpcheck.workers.coordinator import FirstCall, check_alike
from fpcheck.workers.executors import Executor
from fpcheck.workers.process import WorkerGroup


@dataclass(frozen=True)
class Plan:
    checks: list[Check]
    left_out: list[str]


class Planner(ABC):
    """Each slow thing, such as a reference or a sample, is worked out once."""

    has_judge = (
        False  # Whether the compiled judge takes the results, which is quick for 64 bits too.
    )

    def __init__(
        self,
        settings: Settings,
        executor: Executor,
        progress: Progress,
        makes_first_calls: bool = True,
    ) -> None:
        self.settings, self.executor, self._progress = settings, executor, progress
        self._makes_first_calls, self.left_out = makes_first_calls, LeftOut()
        self._references: dict[tuple[object, ...], list[Reference]] = {}
        self._sources: dict[tuple[object, ...], InputSource] = {}
        self._latest: Request | None = None  # The one that is being planned.
        self.cases = []
        # Before the slow steps, so that a bad range is reported at once.
        for case in settings.cases():
            with self.left_out.unless(case.named):
                self.inputs(case, settings.layouts[0])
                self.cases.append(case)
        self.validate()
        self.targets = dispatched_targets(settings, executor)

    @abstractmethod
    def validate(self) -> None:
        """Refuse settings that make no sense, before any worker is asked anything."""

    @abstractmethod
    def subjects(self) -> Iterator[Subject]:
        """What the results would be about, if no target lacked anything."""

    @abstractmethod
    def plan(self) -> Plan: ...

    def stopped_by(self, error: FpcheckError) -> list[Subject]:
        """The subjects whose older results an error in planning outdates.

        Those are the failing target's, and those of the user's others, which may be as broken.
        """
        if not self._latest:
            return []
        if isinstance(error, UnavailableError | NothingToCheckError):
            return [each for each in self.subjects() if subject_of(self._latest) in each.sides]
        broken = {str(t) for t in self.targets if t == self._latest.target or t.kind != "library"}
        return [s for s in self.subjects() if any(side.target in broken for side in s.sides)]

    def describe(self, request: Request, group: WorkerGroup) -> Origin:
        self._latest = request
        return describe(request, self.executor, group)

    def inputs(self, case: Case, *layouts: str, guided: bool = False) -> InputSource:
        """A case's inputs. Only a `guided` sample is final. That needs the op's reference."""
        slow = SLOW_LAYOUTS.intersection(layouts)
        key = case.op and case.op.name, case.signature, slow, guided
        if key not in self._sources:
            guide = partial(self.guide, case) if guided else None
            self._sources[key] = self.settings.selection.inputs(
                case.op, case.signature, slow, self.has_judge, guide
            )
        return self._sources[key]

    def guide(self, case: Case) -> Guide:
        op, source = case.op, case.source
        if not op or op.arity > 1 or source.is_integer or source.width < FLOAT32.width:
            return Guide()
        landmarks, fitted, erratic = [0, source.sign_bit], list[Span](), list[Span]()
        for table in (each for each in self.references(case) if isinstance(each, Table)):
            landmarks += load_landmarks(table, source)
            if self.has_judge and uses_pieces(table.op, source, case.result):
                rest = spans.without(spans.everything(source), formula64_spans(table.op, source))
                fitted += rest
                erratic += spans.intersection(table.erratic_doubles(), rest)
        return Guide(landmarks, spans.without(spans.union(fitted), erratic), spans.union(erratic))

    def references(self, case: Case, special: Sequence[tuple[str, float]] = ()) -> list[Reference]:
        """A reference for each of an op's results, with a profile's `special` ones in place."""
        assert case.op
        load_kernels().prepare(self._kernels_for(case))  # They compile while the table is fitted.
        by_format = not case.op.has_table or find_op(case.spelling or "").variant
        key = case.op.name, by_format and case.signature, *special
        if key not in self._references:
            op = case.op.with_special(dict(special))
            with self._progress.building(op.name) as on_progress:
                loaded = (load_reference(p, case.source, on_progress) for p in op.parts or [op])
                self._references[key] = [*loaded]
        return self._references[key]

    def _kernels_for(self, case: Case) -> Iterator[str]:
        """The parts of the kernels that a case is likely to need. Others are compiled on demand."""
        assert case.op
        yield from ("inputs", "points")
        for op in case.op.parts or [case.op] if self.has_judge else ():
            if has_estimates64(op, case.source, case.result):
                yield "doubles"
            elif op.arity > 1:
                yield "pairs"
            elif case.source == FLOAT32 and self.inputs(case).kind == "range":
                yield "consecutive"

    def issues(self, request: Request, origin: Origin) -> list[KnownIssue]:
        """The known issues that apply to a request. It notes those for a file of the same name."""
        found, target = [], request.target
        for issue in self.settings.issues if request.op else ():
            if not issue.applies_to(
                request.op or "", request.source, request.result, request.layout
            ):
                continue
            if issue.is_about(target, origin.dispatch, origin.version):
                found.append(issue)
            elif issue.target and issue.target.is_namesake(target):
                self.left_out.add(
                    f"the known issues for {issue.target}, which in their folder is "
                    f"{issue.target.python or issue.target.place}"
                )
        return found

    def require_inputs(self, rules: Rules, inputs: InputSource, otherwise: str) -> None:
        if rules.left_out.first_outside(inputs) is None:
            raise NothingToCheckError(otherwise)

    def check(
        self, job: Job, op_identity: str, origins: Sequence[Origin], group: WorkerGroup
    ) -> Check:
        """A job's check. If it has a target of the user's, its sweep is begun."""
        settings, identities = self.settings, [*identify(job, op_identity, origins)]
        check = Check(
            job, origins, identities, group, settings.shards, settings.shard, settings.keywords
        )
        users = [request for request in job.sides if request.target.kind != "library"]
        for request in (request for request in users if request.target.is_c):
            self._latest, trial = request, job.rules.left_out.first_outside(job.inputs)
            with suppress(TargetError):  # Then the sweep will meet that too.
                self.executor.call(group, worker.check_spelling, request, trial)
        if users and self._makes_first_calls and check.tasks:
            return replace(check, first_call=self._first_call(check))
        return check

    def _first_call(self, check: Check) -> FirstCall:
        """Begin a sweep, so that a wrong dtype or shape is found as bad usage.

        The sweep goes on from here. A call made only for trial would hide a first call's fault.
        """
        try:
            origins, saved = self.executor.call(
                check.group, worker.begin, check.job, check.tasks[0]
            )
        except HarnessError as error:
            return error
        check_alike(check.origins, origins)
        return saved
