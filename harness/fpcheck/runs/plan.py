"""Works out every check of a run, and finds all bad input, before anything is swept or written."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, TypeVar

from fpcheck.errors import TargetError, UnavailableError, UsageError
from fpcheck.formats import spans
from fpcheck.formats.format import BOOL, FLOAT32, Format
from fpcheck.reference.table import Table, load_table
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import Selection
from fpcheck.spec.catalogue import all_ops, find_op
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.op import Op
from fpcheck.spec.profiles import ToleranceChoice
from fpcheck.spec.target_name import TargetName
from fpcheck.spec.tolerance import Tolerance
from fpcheck.sweep import worker
from fpcheck.sweep.inputs import InputSpace
from fpcheck.sweep.job import Job
from fpcheck.sweep.pool import Pool
from fpcheck.sweep.rules import resolve_rules
from fpcheck.targets.target import Origin, Request

Answer = TypeVar("Answer")


@dataclass(frozen=True, kw_only=True)
class Settings:
    ops: Sequence[str]  # As spelt; "all" stands for whatever each target has.
    targets: Sequence[TargetName]
    formats: Sequence[Format] = (FLOAT32,)
    to: Format | None = None
    selection: Selection = field(default_factory=Selection)
    tolerance: ToleranceChoice = field(default_factory=ToleranceChoice)
    issues: Sequence[KnownIssue] = ()
    shards: int = 48
    fail_fast: bool = False


@dataclass(frozen=True, eq=False)
class Check:
    job: Job
    tolerance: Tolerance
    origin: Origin

    @property
    def title(self) -> str:
        return f"{self.job.request.op_names[0]} {self.job.source.name} on {self.job.request.target}"


@dataclass(frozen=True)
class Plan:
    checks: list[Check]
    unavailable: list[str]  # Why parts of a run are left out.


def resolve_ops(spellings: Sequence[str]) -> dict[str, Op]:
    """Each op once, under a spelling by which a worker can find it."""
    found: dict[str, tuple[str, Op]] = {}
    for spelling in spellings:
        for op in all_ops() if spelling.lower() == "all" else [find_op(spelling)]:
            if (
                found.setdefault(op.name, (spelling if ":" in spelling else op.name, op))[1]
                is not op
            ):
                raise UsageError(f"two different ops are named {op.name}; rename {spelling}")
    return dict(found.values())


def make_plan(settings: Settings, pool: Pool, progress: Progress) -> Plan:
    ops = resolve_ops(settings.ops)
    named = resolve_ops([spelling for spelling in settings.ops if spelling.lower() != "all"])
    planner = _Planner(settings, pool, progress)
    for op, source in product(ops.values(), settings.formats):
        planner.inputs(
            op, source
        )  # Before the slow steps, so that a bad range is reported at once.

    checks: list[Check] = []
    unavailable = []
    # The first target comes last, so that its workers are the ones left running.
    for target in reversed(settings.targets):
        found = []
        for (spelling, op), source in product(ops.items(), settings.formats):
            try:
                found.append(planner.check(spelling, op, source, target))
            except UnavailableError as error:
                if spelling in named:
                    raise
                unavailable.append(str(error))
        checks = found + checks
    if not checks:
        raise UsageError(f"nothing to check: {unavailable[0] if unavailable else 'no op is named'}")
    return Plan(checks, unavailable)


class _Planner:
    def __init__(self, settings: Settings, pool: Pool, progress: Progress) -> None:
        self._settings, self._pool, self._progress = settings, pool, progress
        self._tables: dict[str, Table] = {}
        self._inputs: dict[tuple[str, Format], InputSpace] = {}

    def inputs(self, op: Op, source: Format) -> InputSpace:
        if (op.name, source) not in self._inputs:
            self._inputs[op.name, source] = self._settings.selection.inputs(op, source)
        return self._inputs[op.name, source]

    def _table(self, op: Op) -> Table:
        if op.name not in self._tables:
            with self._progress.building(op.name) as on_progress:
                self._tables[op.name] = load_table(op, on_progress)
        return self._tables[op.name]

    def check(self, spelling: str, op: Op, source: Format, target: TargetName) -> Check:
        settings = self._settings
        result = BOOL if op.predicate else settings.to or source
        request = Request(target, (op.name, *op.aliases), source, result)
        origin = self._ask(worker.describe, request)
        tolerance = settings.tolerance.resolve(op, result, origin.profile)
        if tolerance.saturate and result != BOOL:
            request = replace(request, result=replace(result, saturates=True))
        issues = [
            i
            for i in settings.issues
            if i.applies_to(op.name, source, result, target, origin.version)
        ]
        rules = resolve_rules(op, source, result, tolerance, issues)
        inputs = self.inputs(op, source)
        if not inputs.reaches(spans.without(spans.everything(source), rules.left_out)):
            raise UsageError(
                f"{op.name} on {target} would check no input: all are clamped by known issues, "
                "or lie outside the op's domain or the tolerance's range"
            )
        table = self._table(op)
        job = Job(spelling, table.pieces, table.kernels, request, inputs, rules, settings.fail_fast)
        with suppress(TargetError):  # Only a wrong dtype or shape is bad usage.
            self._ask(worker.apply, request, table.kernels, rules.stand_in)
        return Check(job, tolerance, origin)

    def _ask(self, function: Callable[..., Answer], request: Request, *arguments: Any) -> Answer:
        return self._pool.call(request.target, function, request, *arguments)
