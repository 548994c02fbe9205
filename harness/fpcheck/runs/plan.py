"""Works out every check of a run, and finds all bad input, before anything is swept or written."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product

from fpcheck.errors import NothingToCheckError, TargetError, UnavailableError, UsageError
from fpcheck.formats.format import BOOL, FLOAT32, Format
from fpcheck.reference.table import Table, load_table
from fpcheck.results.check import Check, identify
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import Selection
from fpcheck.spec.catalogue import all_ops, find_op
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.op import Op
from fpcheck.spec.profiles import ToleranceChoice
from fpcheck.spec.target_name import TargetName
from fpcheck.sweep import worker
from fpcheck.sweep.executors import Executor
from fpcheck.sweep.job import Job
from fpcheck.sweep.process import DEFAULT_TIMEOUT, Lane
from fpcheck.sweep.rules import resolve_rules
from fpcheck.targets.target import Origin, Request

DEFAULT_SHARDS, MAX_SHARDS = 48, 1_000_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    ops: Sequence[str | Op]  # "all" stands for whatever each target has.
    excluded_ops: Sequence[str] = ()
    targets: Sequence[TargetName]
    optional_targets: Sequence[TargetName] = ()  # Those of the targets that may lack an op.
    formats: Sequence[Format] = (FLOAT32,)
    to: Format | None = None
    selection: Selection = field(default_factory=Selection)
    tolerance: ToleranceChoice = field(default_factory=ToleranceChoice)
    issues: Sequence[KnownIssue] = ()
    shards: int = DEFAULT_SHARDS
    shard: int | None = None
    fail_fast: bool = False
    timeout: float = DEFAULT_TIMEOUT

    def __post_init__(self) -> None:
        if not 1 <= self.shards <= MAX_SHARDS:
            raise UsageError(
                f"the number of shards must be from 1 to {MAX_SHARDS:,}, not {self.shards:,}"
            )
        if self.shard is not None and not 0 <= self.shard < self.shards:
            raise UsageError(
                f"there is no shard {self.shard}; they count from 0 to {self.shards - 1}"
            )
        if not self.timeout > 0:
            raise UsageError(f"the timeout must be above 0 seconds, not {self.timeout}")

    def request(self, target: TargetName, op: Op | None, source: Format) -> Request:
        result = BOOL if op and op.predicate else self.to or source
        return Request(target, (op.name, *op.aliases) if op else (), source, result)


@dataclass(frozen=True)
class Plan:
    checks: list[Check]
    unavailable: list[str]  # Why parts of a run are left out.


def resolve_ops(spellings: Sequence[str | Op]) -> list[tuple[str | Op, Op]]:
    """Each op once, with what a worker can find it by."""
    found: dict[str, tuple[str | Op, Op]] = {}
    for spelling in spellings:
        for op in all_ops() if _is_all(spelling) else [find_op(spelling)]:
            ours = isinstance(spelling, str) and ":" not in spelling
            if found.setdefault(op.name, (op.name if ours else spelling, op))[1] is not op:
                raise UsageError(f"two different ops are named {op.name}; rename yours")
    return list(found.values())


def _is_all(spelling: str | Op) -> bool:
    return isinstance(spelling, str) and spelling.lower() == "all"


def describe(request: Request, executor: Executor, lane: Lane) -> Origin:
    try:
        return executor.call(lane, worker.describe, request)
    except TargetError as error:
        raise UsageError(f"cannot load {request.target}: its process {error}") from None
    except UnavailableError:
        raise
    except UsageError as error:
        if request.target.on_gpu and str(request.target) not in str(error):
            raise UsageError(f"{request.target} needs a working GPU: {error}") from None
        raise


def gpu_problem(executor: Executor) -> str | None:
    """Why the `cupy` target cannot run, if it cannot."""
    try:
        executor.capacity(Lane((TargetName.parse("cupy"),)))
    except (UsageError, TargetError) as error:
        return str(error)
    return None


def table_with_progress(op: Op, progress: Progress) -> Table:
    with progress.building(op.name) as on_progress:
        return load_table(op, on_progress)


def make_plan(settings: Settings, executor: Executor, progress: Progress) -> Plan:
    excluded = {find_op(spelling).name for spelling in settings.excluded_ops}
    ops = [pair for pair in resolve_ops(settings.ops) if pair[1].name not in excluded]
    named = {op.name for _, op in resolve_ops([s for s in settings.ops if not _is_all(s)])}
    by_name = {op.name: op for _, op in ops}
    table_of = cache(lambda name: table_with_progress(by_name[name], progress))
    # Before the slow steps, so that a bad range is reported at once.
    inputs_of = {
        (op.name, source): settings.selection.inputs(op, source)
        for (_, op), source in product(ops, settings.formats)
    }

    def plan_check(spelling: str | Op, op: Op, source: Format, target: TargetName) -> Check:
        request, lane = settings.request(target, op, source), Lane((target,), settings.timeout)
        origin, result = describe(request, executor, lane), request.result
        tolerance = settings.tolerance.resolve(op, result, origin.profile)
        if tolerance.saturate:
            request = replace(request, result=replace(result, saturates=True))
        issues = [
            i
            for i in settings.issues
            if i.applies_to(op.name, source, result, target, origin.version)
        ]
        rules, inputs = (
            resolve_rules(op, source, result, tolerance, issues),
            inputs_of[op.name, source],
        )
        if (trial := inputs.first_outside(rules.left_out)) is None:
            raise NothingToCheckError(
                f"{op.name} on {target} would check no input: all are clamped by known issues, "
                "or lie outside the op's domain or the tolerance's range"
            )
        table = table_of(op.name)
        if target.kind != "library":
            with suppress(TargetError):  # Only a wrong dtype or shape is bad usage.
                executor.call(lane, worker.apply, request, table.kernels, trial)
        job = Job(spelling, table.pieces, table.kernels, request, inputs, rules, settings.fail_fast)
        return Check(
            job,
            tolerance,
            origin,
            identify(job, tolerance, origin),
            lane,
            settings.shards,
            settings.shard,
        )

    checks: list[Check] = []
    unavailable = []
    # The first target comes last, so that its workers are the ones left running.
    for target in reversed(settings.targets):
        found = []
        for (spelling, op), source in product(ops, settings.formats):
            try:
                found.append(plan_check(spelling, op, source, target))
            except UnavailableError as error:
                if op.name in named and target not in settings.optional_targets:
                    raise
                unavailable.append(str(error))
        checks = found + checks
    if not checks:
        raise UsageError(
            f"nothing to check: {unavailable[0] if unavailable else 'name an op and a target'}"
        )
    return Plan(checks, unavailable)
