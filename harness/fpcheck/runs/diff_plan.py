"""Plans the checks of `diff`, which compare targets, layouts or rounding modes with the first."""

from collections.abc import Iterator
from itertools import groupby, product

from fpcheck.analyses.difference import Difference
from fpcheck.analyses.job import Job
from fpcheck.analyses.rules import clamping_rules
from fpcheck.exceptions import UsageError
from fpcheck.native.library import load_kernels
from fpcheck.results.subject import Subject
from fpcheck.runs.check import Check, subject_of
from fpcheck.runs.planner import Plan, Planner
from fpcheck.runs.selection import SLOW_LAYOUTS
from fpcheck.runs.settings import Case
from fpcheck.targets.target import Origin, Request
from fpcheck.workers.process import WorkerGroup


class DiffPlanner(Planner):
    def validate(self) -> None:
        for target in self.settings.targets if not self.settings.ops else ():
            if target.has_many_ops:
                raise UsageError(
                    f"name an --op, so that it is clear which function of {target} is meant"
                )

    def subjects(self) -> Iterator[Subject]:
        for _, (first, *others) in self._comparisons():
            yield from (subject_of(other, first) for other in others)

    def _comparisons(self) -> Iterator[tuple[Case, list[Request]]]:
        """Each group of requests that are compared with their first."""
        ways = list(product(self.targets, self.settings.layouts))
        # Each rounding mode is compared on its own, unless there is nothing else to compare.
        together = 1 if len(ways) > 1 else len(self.settings.roundings)
        if len(ways) * together < 2:
            raise UsageError(
                "diff needs two or more different targets or layouts, as in --target numpy,libm"
            )
        for start in range(0, len(self.cases), together):
            cases = self.cases[start : start + together]
            yield cases[0], [case.request(*way) for case, way in product(cases, ways)]

    def plan(self) -> Plan:
        checks, group = list[Check](), WorkerGroup(tuple(self.targets), self.settings.timeout)
        for case, requests in self._comparisons():
            origins = {}
            for request in requests:
                with self.left_out.unless(case.named):
                    origins[request] = self.describe(request, group)
            if requests[0] in origins:
                checks += self._plan_case(case, origins, group)
        if not checks:
            raise self.left_out.nothing("compare")
        return Plan(checks, self.left_out.reasons)

    def _plan_case(
        self, case: Case, origins: dict[Request, Origin], group: WorkerGroup
    ) -> Iterator[Check]:
        """A case's checks. A slow layout has one of its own, so that only it need be sampled."""
        first, *others = origins

        def slow(request: Request) -> str:
            return request.layout if request.layout in SLOW_LAYOUTS else ""

        for layout, alike in groupby(sorted(others, key=slow), slow):
            sides, inputs = (*alike, first), self.inputs(case, first.layout, layout, guided=True)
            issues = {issue: None for side in sides for issue in self.issues(side, origins[side])}
            rules = clamping_rules(case.signature, [*issues])
            self._latest = first  # Every one of these comparisons has it.
            self.require_inputs(
                rules, inputs, "no input would be compared: all are clamped by known issues"
            )
            references = self.references(case) if case.op else []
            job = Job(
                op=case.spelling,
                pieces=tuple(reference.pieces for reference in references),
                kernels=load_kernels(),
                targets=sides[:-1],
                against=first,
                inputs=inputs,
                rules=rules,
                analyses=(Difference,),
            )
            identity = "".join(reference.identity for reference in references)
            yield self.check(job, identity, [origins[side] for side in sides], group)
