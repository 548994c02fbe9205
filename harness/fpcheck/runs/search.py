"""Carries out the search that follows a check's sample. Each round is a job for the coordinator."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from fpcheck.analyses.accuracy.analysis import Accuracy
from fpcheck.analyses.accuracy.scores import ScoredAccuracy, ranked_boxes
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Part, best, entries, points_of
from fpcheck.formats.spans import Box
from fpcheck.inputs import search
from fpcheck.results.ranges import clusters_of, joined_ranges
from fpcheck.runs.check import Check
from fpcheck.workers.coordinator import Coordinator, State
from fpcheck.workers.executors import Executor

_MOST_WIDENED = 8  # Failing ranges on each side of zero, divided by the square of the arity.
# The last is so narrow that all of its box is tried, so the seed itself is.
_SEED_NARROWINGS = 2, 10, 18, 64


@dataclass(frozen=True)
class Searched:
    """How far a search has got, after a whole number of rounds."""

    state: State  # Its one summary is of all the rounds, and its crashes are the sample's too.
    rounds: int = 0
    inputs: int = 0
    ranked: tuple[Box, ...] = ()
    widened: tuple[Box, ...] = ()  # The boxes beyond failures that need not be tried again.

    @property
    def part(self) -> Part:
        return self.state.summaries[0][Accuracy.name]


def whole_search(check: Check, size: int = 0) -> Job:
    """A job that stands for all of a search's rounds together, which had so many inputs."""
    assert check.search
    inputs = search.Probes(check.job.signature, check.search.axes)
    inputs.size = size
    return replace(check.job, inputs=inputs, analyses=(Accuracy,))


def start(check: Check, sample: State) -> Searched:
    assert check.search
    plan, signature = check.search, check.job.signature
    about_seeds = search.boxes_about(signature.source, plan.seeds, _SEED_NARROWINGS)
    ranked = search.allowed_boxes(chain(about_seeds, plan.first_boxes), plan.quick)
    state = State([whole_search(check).empty_summary()], crashes=sample.crashes, files=sample.files)
    return Searched(state, ranked=tuple(ranked))


def rounds(check: Check, sample: State, so_far: Searched, executor: Executor) -> Iterator[Searched]:
    """Go on with a search, and yield it after each round."""
    assert check.search
    plan, signature, sampled = check.search, check.job.signature, sample.summaries[0][Accuracy.name]
    for step in search.schedule(plan.size)[so_far.rounds :]:
        has_failed = any(map(check.job.has_failure, sample.summaries)) or Accuracy.has_failure(
            so_far.part
        )
        # Each further round would meet the same crash, and spend as long on narrowing it down.
        has_crashed = so_far.state.incidents or so_far.state.crashes != sample.crashes
        if has_crashed or (check.job.fail_fast and has_failed):
            return
        worst = points_of(signature, entries(best(sampled["worst"], so_far.part["worst"])))
        about_worst = search.boxes_about(signature.source, worst[:1], [step.narrowing - 1])
        promising = [*search.allowed_boxes(about_worst, plan.quick), *so_far.ranked]
        scored = search.boxes_to_probe(signature.source, promising, step)
        beyond, tried = _beyond_failures(check, sampled, so_far.part), set(so_far.widened)
        untried, seed = [box for box in beyond if box not in tried], (plan.seed, so_far.rounds)
        probes = search.Probes(signature, plan.axes, scored, step.size, untried, seed)
        if not probes.size:
            return
        state = _run(check, probes, so_far.state, executor)
        part = state.summaries[0][Accuracy.name]
        # An incident's batch is one of this round's, and means nothing after it.
        incidents = tuple(dict.fromkeys(replace(each, batch=None) for each in state.incidents))
        total = {Accuracy.name: Accuracy.merge(so_far.part, part)}
        so_far = Searched(
            replace(state, summaries=[total], done=frozenset(), incidents=incidents),
            so_far.rounds + 1,
            so_far.inputs + probes.size,
            tuple(ranked_boxes(probes, part)),
            tuple(beyond),
        )
        yield so_far


def _run(check: Check, probes: search.Probes, before: State, executor: Executor) -> State:
    job = replace(check.job, inputs=probes, analyses=(ScoredAccuracy,), token=uuid.uuid4().hex)
    count = min(2 * executor.capacity(check.group), probes.batch_count)
    tasks = [[range(i, probes.batch_count, count)] for i in range(count)]
    coordinator = Coordinator(job, check.origins, tasks, executor, check.group)
    *_, last = coordinator.states(replace(before, summaries=[job.empty_summary()]))
    return last


def _beyond_failures(check: Check, *parts: Part) -> list[Box]:
    assert check.search
    fmt, arity = check.job.signature.source, check.job.signature.arity
    found = (c for part in parts for c in clusters_of(part["regions"]["failures"], arity))
    alike = [cluster._replace(faults=()) for cluster in found]
    failing = (cluster.box for cluster in joined_ranges(fmt, alike, _MOST_WIDENED // arity**2))
    return search.allowed_boxes(search.boxes_beyond(fmt, failing), check.search.quick)
