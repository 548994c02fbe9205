"""Compares targets, layouts or rounding modes with the first one named."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from itertools import groupby, product
from typing import Any

import numpy as np

from fpcheck.analyses import difference as d
from fpcheck.analyses.closer_result import nearer_side
from fpcheck.errors import TargetError, UsageError
from fpcheck.inputs.excluded_inputs import ExcludedInputs
from fpcheck.inputs.shards import split_into_tasks
from fpcheck.native.library import load_kernels
from fpcheck.results import model
from fpcheck.results.assemble import describe_environment
from fpcheck.results.check import describe_inputs, subject_of
from fpcheck.results.ranges import bounded, clusters_of, gather
from fpcheck.runs.plan import Planner
from fpcheck.runs.probing import describe
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import SLOW_LAYOUTS
from fpcheck.runs.settings import Case, Settings
from fpcheck.spec.op import Op
from fpcheck.targets.target import Origin, Request
from fpcheck.workers import worker
from fpcheck.workers.coordinator import check_alike, next_finished
from fpcheck.workers.executors import Executor
from fpcheck.workers.process import WorkerGroup

_MOST_RANGES = 16


def run_diffs(
    settings: Settings, executor: Executor, progress: Progress
) -> tuple[list[model.DiffResult], list[str]]:
    """The results, and why any others are left out."""
    if not settings.ops and (
        library := next((t for t in settings.targets if t.kind == "library"), None)
    ):
        raise UsageError(f"name an --op, so that it is clear which function of {library} is meant")
    planner = Planner(settings, executor, progress)
    ways = list(product(planner.targets, settings.layouts))
    group = WorkerGroup(tuple(planner.targets), settings.timeout)
    # Each rounding mode is compared on its own, unless there is nothing else to compare.
    together = 1 if len(ways) > 1 else len(settings.roundings)
    if len(ways) * together < 2:
        raise UsageError(
            "diff needs two or more different targets or layouts, as in --target numpy,libm"
        )
    planned: list[tuple[d.DiffJob, list[Origin]]] = []
    for start in range(0, len(planner.cases), together):
        cases, sides = planner.cases[start : start + together], {}
        requests = [case.request(*way) for case, way in product(cases, ways)]
        for request in requests:
            with planner.left_out.unless(cases[0].named):
                sides[request] = describe(request, executor, group)
        if requests[0] in sides:
            planned += _plan(planner, cases[0], sides)
    if not planned:
        raise planner.left_out.nothing("compare")
    results = [
        result
        for part in planned
        for result in _run(*part, settings.shards, executor, group, progress)
    ]
    return results, planner.left_out.reasons


def _plan(
    planner: Planner, case: Case, sides: dict[Request, Origin]
) -> Iterator[tuple[d.DiffJob, list[Origin]]]:
    """A slow layout has a sample of its own, so that the others need not be sampled."""
    first, *others = sides
    assert not isinstance(case.spelling, Op)

    def slow(request: Request) -> str:
        return request.layout if request.layout in SLOW_LAYOUTS else ""

    for layout, alike in groupby(sorted(others, key=slow), slow):
        requests, inputs = (first, *alike), planner.inputs(case, first.layout, layout)
        clamps = (i for r in requests for i in planner.issues(r, sides[r]) if i.action == "clamp")
        clamped = ExcludedInputs.of(
            box for issue in clamps for box in product(*issue.axes(first.arguments))
        )
        if (trial := clamped.first_outside(inputs)) is None:
            raise UsageError("no input would be compared: all are clamped by known issues")
        for request in requests:
            if request.target.kind in ("shared library", "array function"):
                group = WorkerGroup(tuple(planner.targets), planner.settings.timeout)
                planner.executor.call(group, worker.check_spelling, request, trial)
        pieces = planner.reference(case).pieces if case.op else None
        job = d.DiffJob(requests, inputs, clamped, load_kernels(), case.spelling, pieces)
        yield job, [sides[request] for request in requests]


def _run(
    job: d.DiffJob,
    origins: list[Origin],
    shards: int,
    executor: Executor,
    group: WorkerGroup,
    progress: Progress,
) -> Iterator[model.DiffResult]:
    totals, waiting = d.no_differences(job), deque(split_into_tasks(job.inputs.block_count, shards))
    running: dict[Future[Any], int] = {}
    capacity, done = executor.capacity(group), 0
    with progress.sweeping(
        f"diff {job.op or ''} {job.inputs.format.name}", job.inputs.size
    ) as on_progress:
        while waiting or running:
            while waiting and len(running) < capacity:
                task = waiting.popleft()
                running[executor.submit(group, d.compare, job, task)] = sum(
                    map(job.inputs.count, task)
                )
            future = next_finished(executor, list(running))
            try:
                parts, found = future.result()
            except TargetError as error:
                raise TargetError(f"a target {error}; `fpcheck run` finds the input") from None
            for planned, actual in zip(origins, found, strict=True):
                check_alike(planned, actual)
            for total, part in zip(totals, parts, strict=True):
                total.merge(part)
            on_progress(done := done + running.pop(future))
    for index, total in enumerate(totals, start=1):
        yield _result(job, index, total, [origins[0], origins[index]])


def _result(
    job: d.DiffJob, index: int, found: d.Differences, origins: list[Origin]
) -> model.DiffResult:
    operands, fmt, counts = job.inputs.operands, job.requests[0].result, found.counts.tolist()
    first, other = subject_of(job.requests[0]), subject_of(job.requests[index])
    different = int(found.regions["count"].sum())

    def nearer(example: d.Example) -> str | None:
        if not job.reference or min(example.first, example.other) < 0:
            return None
        x = operands.split(np.array([example.key], operands.dtype))
        a, b = np.array([[example.first], [example.other]], fmt.unsigned)
        with np.errstate(all="ignore"):
            side = nearer_side(job.reference, operands.format, fmt, x, a, b)[0]
        return first.runner if side > 0 else other.runner if side < 0 else None

    examples = [
        model.Difference(
            input=operands.hex(example.key),
            first=None if example.first < 0 else fmt.hex(example.first),
            other=None if example.other < 0 else fmt.hex(example.other),
            steps=None if -example.minus_steps == d.BEYOND_STEPS else -example.minus_steps,
            nearer=nearer(example),
        )
        for example in found.largest
    ]
    sides = {"first": counts[d.FIRST_NEARER], "other": counts[d.OTHER_NEARER]}
    subject: dict[str, Any] = other._asdict() | {"op": other.op or None}
    return model.DiffResult(
        **subject,
        against=first.target,
        against_layout=first.layout,
        against_rounding=first.rounding,
        exhaustive=job.inputs.exhaustive,
        sampled=job.inputs.kind == "sample",
        counts={
            "inputs": job.inputs.size,
            "different": different,
            "clamped": found.clamped,
            "one_nan": counts[d.ONE_NAN],
            "nan_payloads": counts[d.NAN_PAYLOADS],
        },
        steps=model.Histogram(edges=list(d.STEP_EDGES), counts=counts[d.STEP_BINS :]),
        nearer=sides | {"neither": different - sum(sides.values())} if job.reference else None,
        examples=examples,
        ranges=[
            model.DifferingRange(**bounded(operands.format, cluster.box), different=cluster.failed)
            for cluster in gather(
                operands.format, clusters_of(found.regions, operands.count), _MOST_RANGES
            )
        ],
        inputs=describe_inputs(job.inputs),
        environments=[describe_environment(origin) for origin in origins],
    )
