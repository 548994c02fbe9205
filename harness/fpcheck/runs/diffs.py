"""Compares targets with the first one named."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from itertools import product
from typing import Any

import numpy as np

from fpcheck.errors import TargetError, UnavailableError, UsageError
from fpcheck.formats import spans
from fpcheck.formats.format import Format
from fpcheck.formats.spans import Span
from fpcheck.native.library import load_kernels
from fpcheck.reference.table import Table
from fpcheck.results import model
from fpcheck.results.assemble import describe_environment
from fpcheck.results.check import describe_inputs
from fpcheck.results.ranges import Cluster, gather
from fpcheck.runs.plan import Settings, describe, resolve_ops, table_with_progress
from fpcheck.runs.progress import Progress
from fpcheck.spec.op import Op
from fpcheck.sweep import differences as d
from fpcheck.sweep.coordinator import check_alike, next_finished
from fpcheck.sweep.executors import Executor
from fpcheck.sweep.process import Lane
from fpcheck.sweep.shards import deal
from fpcheck.targets.target import Origin

_MOST_RANGES = 16


def run_diffs(settings: Settings, executor: Executor, progress: Progress) -> list[model.DiffResult]:
    if len(settings.targets) < 2:
        raise UsageError("diff needs two or more different targets, as in --target numpy,libm")
    if not settings.ops and (
        library := next((t for t in settings.targets if t.kind == "library"), None)
    ):
        raise UsageError(f"name an --op, so that it is clear which function of {library} is meant")
    lane = Lane(tuple(settings.targets), settings.timeout)
    ops: list[tuple[Any, Op | None]] = [*resolve_ops(settings.ops)] or [(None, None)]
    planned = []
    for (spelling, op), source in product(ops, settings.formats):
        try:
            planned.append(_plan(settings, spelling, op, source, executor, lane, progress))
        except UnavailableError:
            if "all" not in settings.ops:
                raise
    if not planned:
        raise UsageError("nothing to compare: the targets have no op in common")
    return [
        result
        for part in planned
        for result in _run(*part, settings.shards, executor, lane, progress)
    ]


def _plan(
    settings: Settings,
    spelling: str | None,
    op: Op | None,
    source: Format,
    executor: Executor,
    lane: Lane,
    progress: Progress,
) -> tuple[d.DiffJob, Table | None, list[Origin]]:
    inputs = settings.selection.inputs(op, source)
    requests = tuple(settings.request(target, op, source) for target in settings.targets)
    origins = [describe(request, executor, lane) for request in requests]
    clamped = spans.union(
        span
        for issue, (request, origin) in product(
            settings.issues, zip(requests, origins, strict=True)
        )
        if op and issue.action == "clamp"
        if issue.applies_to(op.name, source, request.result, request.target, origin.version)
        for span in issue.inputs
    )
    if inputs.first_outside(clamped) is None:
        raise UsageError("no input would be compared: all are clamped by known issues")
    table = table_with_progress(op, progress) if op else None
    job = d.DiffJob(
        requests, inputs, clamped, load_kernels(), spelling, table.pieces if table else None
    )
    return job, table, origins


def _run(
    job: d.DiffJob,
    table: Table | None,
    origins: list[Origin],
    shards: int,
    executor: Executor,
    lane: Lane,
    progress: Progress,
) -> Iterator[model.DiffResult]:
    totals, waiting = d.no_differences(job), deque(deal(job.inputs.block_count, shards))
    running: dict[Future[Any], int] = {}
    capacity, done = executor.capacity(lane), 0
    with progress.sweeping(
        f"diff {job.op or ''} {job.inputs.format.name}", job.inputs.size
    ) as on_progress:
        while waiting or running:
            while waiting and len(running) < capacity:
                task = waiting.popleft()
                running[executor.submit(lane, d.compare, job, task)] = sum(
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
        yield _result(job, table, index, total, [origins[0], origins[index]])


def _result(
    job: d.DiffJob, table: Table | None, index: int, found: d.Differences, origins: list[Origin]
) -> model.DiffResult:
    source, fmt, counts = job.inputs.format, job.requests[0].result, found.counts.tolist()
    first, other = str(job.requests[0].target), str(job.requests[index].target)
    different = int(found.regions["count"].sum())

    def nearer(*patterns: int) -> str | None:
        bits, a, b = (
            np.array([p], f.unsigned) for p, f in zip(patterns, (source, fmt, fmt), strict=True)
        )
        side = d.nearer_side(table, source, fmt, bits, a, b)[0] if table else 0
        return first if side > 0 else other if side < 0 else None

    examples = [
        model.Difference(
            input=[source.hex(bits)],
            first=fmt.hex(a),
            other=fmt.hex(b),
            steps=None if -steps == np.iinfo(fmt.unsigned).max else -steps,
            nearer=nearer(bits, a, b),
        )
        for steps, bits, a, b in found.largest
    ]
    clusters = [
        Cluster(Span(a, b), n, frozenset(), 0) for n, a, b, _ in found.regions.tolist() if n
    ]
    sides = {"first": counts[d.FIRST_NEARER], "other": counts[d.OTHER_NEARER]}
    return model.DiffResult(
        op=table.op.name if table else None,
        dtype=source.name,
        to=fmt.name,
        against=first,
        target=other,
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
        nearer=sides | {"neither": different - sum(sides.values())} if table else None,
        examples=examples,
        ranges=[
            model.DifferingRange(
                first=source.hex(c.span.first), last=source.hex(c.span.last), different=c.failed
            )
            for c in gather(source, clusters, _MOST_RANGES)
        ],
        inputs=describe_inputs(job.inputs),
        environments=[describe_environment(origin) for origin in origins],
    )
