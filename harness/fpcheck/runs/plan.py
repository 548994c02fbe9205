"""Works out every check of a run, and finds all bad input, before anything is swept or written."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

from fpcheck.analyses.job import Job
from fpcheck.analyses.properties import monotonic_inputs
from fpcheck.analyses.rules import resolve_rules
from fpcheck.errors import (
    FpcheckError,
    HarnessError,
    NothingToCheckError,
    TargetError,
    UnavailableError,
    UsageError,
)
from fpcheck.inputs.source import InputSource
from fpcheck.reference.base import Reference
from fpcheck.reference.load import load_reference
from fpcheck.results.check import Check, identify
from fpcheck.runs.probing import LeftOut, describe, dispatched_targets
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import SLOW_LAYOUTS
from fpcheck.runs.settings import Case, Settings
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.target_name import TargetName
from fpcheck.targets.target import Origin, Request
from fpcheck.workers import worker
from fpcheck.workers.coordinator import FirstCall, check_alike
from fpcheck.workers.executors import Executor
from fpcheck.workers.process import WorkerGroup


@dataclass(frozen=True)
class Plan:
    checks: list[Check]
    left_out: list[str]


class Planner:
    """What the plans of `run` and `diff` share. Each slow thing is worked out once."""

    def __init__(
        self,
        settings: Settings,
        executor: Executor,
        progress: Progress,
        makes_first_calls: bool = True,
    ) -> None:
        self.settings, self.executor, self._progress = settings, executor, progress
        self.makes_first_calls, self.left_out = makes_first_calls, LeftOut()
        self._references: dict[tuple[object, ...], Reference] = {}
        self._spaces: dict[tuple[object, ...], InputSource] = {}
        self.latest: Request | None = None  # The one that is being planned.
        self.cases = []
        # Before the slow steps, so that a bad range is reported at once.
        for case in settings.cases():
            with self.left_out.unless(case.named):
                self.inputs(case, settings.layouts[0])
                self.cases.append(case)
        for name in set(settings.properties) - {"all"}:
            if not any(name in self.declared(case) for case in self.cases):
                raise UsageError(
                    f"--require {name} would check nothing: no op of this run declares it "
                    "for these inputs"
                )
        self.targets = dispatched_targets(settings, executor)

    def stopped_by(self, error: FpcheckError) -> list[Request]:
        """The requests whose older results an error in planning outdates.

        Those are the failing target's, and those of the user's others, which may be as broken.
        """
        if not self.latest:
            return []
        if isinstance(error, UnavailableError | NothingToCheckError):
            return [self.latest]
        targets = [t for t in self.targets if t == self.latest.target or t.kind != "library"]
        ways = product(self.cases, targets, self.settings.layouts)
        return [case.request(target, layout) for case, target, layout in ways]

    def declared(self, case: Case) -> list[str]:
        """The properties that a case's op declares for its inputs and its rounding mode."""
        assert case.op
        void = []
        if case.op.symmetry == "odd" and case.result.rounding in ("up", "down"):
            void.append("symmetric")  # These modes treat the two signs apart.
        if not monotonic_inputs(case.op, self.inputs(case, self.settings.layouts[0])):
            void.append("monotonic")
        return [name for name in case.op.properties if name not in void]

    def inputs(self, case: Case, *layouts: str) -> InputSource:
        slow = SLOW_LAYOUTS.intersection(layouts)
        key = case.op and case.op.name, case.source, case.result.name, slow
        if key not in self._spaces:
            self._spaces[key] = self.settings.selection.inputs(
                case.op, case.source, case.result, slow
            )
        return self._spaces[key]

    def reference(self, case: Case, special: Sequence[tuple[str, float]] = ()) -> Reference:
        """The reference of a case's op, with a profile's `special` results in place of its own."""
        assert case.op
        by_format = case.op.arguments > 1 or case.op.variant
        key = case.op.name, by_format and (case.source, case.result), *special
        if key not in self._references:
            op = case.op.with_special(dict(special))
            with self._progress.building(op.name) as on_progress:
                self._references[key] = load_reference(op, case.source, on_progress)
        return self._references[key]

    def issues(self, request: Request, origin: Origin) -> list[KnownIssue]:
        """The known issues that apply to a request. It notes those for a file of the same name."""
        found, target = [], request.target
        for issue in self.settings.issues if request.op_names else ():
            if not issue.applies_to(
                request.op_names[0], request.source, request.result, request.layout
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


def make_plan(settings: Settings, executor: Executor, progress: Progress) -> Plan:
    return plan_checks(Planner(settings, executor, progress))


def plan_checks(planner: Planner) -> Plan:
    settings, checks = planner.settings, list[Check]()
    # The first target comes last, so that its workers are the ones left running.
    for target in reversed(planner.targets):
        found, optional = [], target in settings.optional_targets
        for case, layout in product(planner.cases, settings.layouts):
            with planner.left_out.unless(case.named and not optional):
                found.append(_plan_check(planner, case, target, layout))
        if not (found or optional):
            raise planner.left_out.nothing("check")
        checks = found + checks
    return Plan(checks, planner.left_out.reasons)


def _plan_check(planner: Planner, case: Case, target: TargetName, layout: str) -> Check:
    assert case.op
    assert case.spelling
    settings, executor, op = planner.settings, planner.executor, case.op
    request, group = case.request(target, layout), WorkerGroup((target,), settings.timeout)
    planner.latest = request
    origin = describe(request, executor, group)
    tolerance = settings.tolerance.resolve(
        op, case.result, origin.profile, case.source, origin.version
    )
    op = op.with_special(dict(tolerance.special))
    if tolerance.saturate:
        request = replace(request, result=replace(case.result, saturates=True))
    declared = planner.declared(case) if settings.properties else []
    properties = tuple(name for name in declared if {name, "all"} & {*settings.properties})
    for name in settings.properties:
        if name not in ("all", *properties):
            planner.left_out.add(f"{op.name} is not declared {name} for these inputs")
    issues, inputs = planner.issues(request, origin), planner.inputs(case, layout)
    rules = resolve_rules(op, case.source, case.result, tolerance, issues, "exact" in properties)
    if (trial := rules.left_out.first_outside(inputs)) is None:
        raise NothingToCheckError(
            f"{op.name} on {target} would check no input: all are clamped by known issues, "
            "or lie outside the op's domain or the tolerance's range"
        )
    reference = planner.reference(case, tolerance.special)
    job = Job(
        case.spelling,
        reference.pieces,
        reference.kernels,
        request,
        inputs,
        rules,
        settings.fail_fast,
        properties,
        dict(tolerance.special),
    )
    identity = identify(job, reference.identity, tolerance, origin)
    if target.is_c and target.kind != "library":
        with suppress(TargetError):  # Then the sweep will meet that too.
            executor.call(group, worker.check_spelling, request, trial)
    keywords = settings.keywords()
    check = Check(
        job, tolerance, origin, identity, group, settings.shards, settings.shard, keywords
    )
    if target.kind == "library" or not (planner.makes_first_calls and check.tasks):
        return check
    return replace(check, first_call=_first_call(check, executor))


def _first_call(check: Check, executor: Executor) -> FirstCall:
    """Begin the sweep of a user's target, so that a wrong dtype or shape is found as bad usage.

    The sweep goes on from here. A call made only for trial would hide a fault of the first call.
    """
    try:
        origin, saved = executor.call(check.group, worker.begin, check.job, check.tasks[0])
    except HarnessError as error:
        return error
    check_alike(check.origin, origin)
    return saved
