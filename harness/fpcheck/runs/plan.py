"""Plans the checks of `run`: one for each op, format, target, layout and rounding mode."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from msgspec import structs

from fpcheck.analyses.accuracy.unfit_inputs import refuse_many_unfit_inputs
from fpcheck.analyses.job import Job
from fpcheck.analyses.properties.property import Property
from fpcheck.analyses.registry import PROPERTIES, accuracy_of
from fpcheck.analyses.rules import resolve_rules
from fpcheck.exceptions import InexpressibleError, UnavailableError, UsageError
from fpcheck.results.subject import Subject
from fpcheck.runs.check import Check, subject_of
from fpcheck.runs.planner import Plan, Planner
from fpcheck.runs.progress import Progress
from fpcheck.runs.search_plan import can_search, plan_search
from fpcheck.runs.settings import Case, Settings
from fpcheck.spec.target_name import TargetName
from fpcheck.storage import checksum
from fpcheck.targets.target import Origin, Request
from fpcheck.workers.executors import Executor
from fpcheck.workers.process import WorkerGroup


def make_plan(settings: Settings, executor: Executor, progress: Progress) -> Plan:
    return RunPlanner(settings, executor, progress).plan()


class RunPlanner(Planner):
    has_judge = True

    def validate(self) -> None:
        if self.settings.selection.search:
            if self.settings.shard is not None:
                raise UsageError(
                    "a search cannot be cut into shards; use --scheduler, or --search 0"
                )
            if not any(map(can_search, self.cases)):
                raise UsageError(
                    "--search needs float32 or float64 inputs, and an op whose errors vary in "
                    "size. An op of several arguments must have a formula for those inputs"
                )
        # The other three are often named together, and are refused only if none can be checked.
        for name in (n for n in self.settings.properties if n != "all" and PROPERTIES[n].in_all):
            if not any(self._declares(case, name) for case in self.cases):
                raise UsageError(
                    f"--require {name} would check nothing: no op of this run declares it "
                    "for these inputs"
                )

    def subjects(self) -> Iterator[Subject]:
        for case, target, layout in product(self.cases, self.targets, self.settings.layouts):
            yield subject_of(case.request(target, layout))

    def plan(self) -> Plan:
        checks: list[Check] = []
        self._obstacle = ""  # Why a property that was named is left out, if one is.
        lacking: dict[tuple[object, ...], UnavailableError] = {}
        # The first target comes last, so that its workers are the ones left running.
        for target in reversed(self.targets):
            found, may_lack_all = [], target in self.settings.optional_targets
            for case, layout in product(self.cases, self.settings.layouts):
                # A library may lack an op, but the user's own function must suit a named one.
                with self.left_out.unless(case.named and not target.has_many_ops) as reasons:
                    found.append(self._plan_check(case, target, layout))
                if case.named and reasons and not isinstance(reasons[0], InexpressibleError):
                    lacking[subject_of(case.request(target))[:3]], may_lack_all = reasons[0], True
            if not (found or may_lack_all):
                lacks = [r for r in self.left_out.reasons if r.startswith(f"{target} has no ")]
                if target.has_many_ops and lacks[1:]:
                    self.left_out.add(f"none of these ops can be checked on {target}; {lacks[0]}")
                raise self.left_out.nothing("check")
            checks = found + checks
        planned = {check.subjects[0][:3] for check in checks}
        for formats, error in lacking.items():
            if formats not in planned:  # No target has this op that was named.
                self._latest = next(
                    request
                    for case in self.cases
                    if subject_of(request := case.request(self.targets[0]))[:3] == formats
                )
                raise error
        if self._obstacle and not any(check.job.analyses[1:] for check in checks):
            raise UsageError(self._obstacle)
        return Plan(checks, self.left_out.reasons)

    def _declares(self, case: Case, name: str) -> bool:
        assert case.op
        return PROPERTIES[name].applies(case.op, self.inputs(case, self.settings.layouts[0]))

    def _required(self, case: Case, request: Request, origin: Origin) -> Iterator[type[Property]]:
        """The properties to check. It notes those that are named and cannot be checked."""
        named = self.settings.properties
        for name, kind in PROPERTIES.items():
            if not (name in named or (kind.in_all and "all" in named)):
                continue
            nothing = f"--require {name} would check nothing on {request.target}"
            if not self._declares(case, name):
                if name in named:
                    self.left_out.add(f"{request.op} is not declared {name} for these inputs")
                    self._obstacle = (
                        self._obstacle or f"{nothing}: it does not suit these ops and inputs"
                    )
            elif obstacle := kind.obstacle(request, origin):
                self.left_out.add(f"{name} on {request.target}, since {obstacle}")
                self._obstacle = f"{nothing}: {obstacle}"
            else:
                yield kind

    def _plan_check(self, case: Case, target: TargetName, layout: str) -> Check:
        assert case.op
        request, group = case.request(target, layout), WorkerGroup((target,), self.settings.timeout)
        if case.result.is_complex and case.result.rounding != "nearest":
            raise InexpressibleError("complex results are checked only when rounded to nearest")
        origin = self.describe(request, group)
        tolerance = self.settings.tolerance.resolve(
            case.op, case.result, origin.profile, case.source, origin.version
        )
        if tolerance.saturate:
            request = case._replace(result=replace(case.result, saturates=True)).request(
                target, layout
            )
        op, accuracy = case.op.with_special(dict(tolerance.special)), accuracy_of(case.op)
        properties = [*self._required(case, request, origin)]
        request = replace(request, wants_status=any(kind.needs_status for kind in properties))
        inputs = self.inputs(case, layout, guided=True)
        rules = resolve_rules(
            op,
            case.signature,
            tolerance,
            self.issues(request, origin),
            exact=any(kind.needs_exact_values for kind in properties),
            reserved=accuracy.reserved(case.signature),
        )
        self.require_inputs(
            rules,
            inputs,
            f"{op.name} on {target} would check no input: all are clamped by known issues, "
            "or lie outside the op's domain or the tolerance's range",
        )
        references = self.references(case, tolerance.special)
        job = Job(
            op=case.spelling,
            pieces=tuple(reference.pieces for reference in references),
            kernels=references[0].kernels,
            targets=(request,),
            inputs=inputs,
            rules=rules,
            analyses=(accuracy, *properties),
            fail_fast=self.settings.fail_fast,
            special=dict(tolerance.special),
        )
        for part in job.parts:
            refuse_many_unfit_inputs(part)
        check = self.check(job, "".join(each.identity for each in references), [origin], group)
        if not (search := plan_search(self.settings, case, job, self.guide)):
            if self.settings.selection.search and inputs.kind != "range":
                self.left_out.add(f"the search of {op.name} in {case.source.name}, which has none")
            return check
        (identity,) = check.identities
        identity = structs.replace(identity, inputs=checksum([identity.inputs, search.size]))
        return replace(check, search=search, identities=[identity])
