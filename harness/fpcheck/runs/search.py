"""Carries out the search that follows a check's sample. Each round is a job for the coordinator."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from fpcheck.analyses.accuracy.analysis import Accuracy
from fpcheck.analyses.accuracy.scores import ScoredAccuracy, ranked_boxes
from fpcheck.analyses.analysis import Analysis, merge_summaries
from fpcheck.analyses.job import Job
from fpcheck.analyses.properties.property import Property
from fpcheck.analyses.summary import Part, Summary, best, entries, points_of
from fpcheck.formats.columns import Point
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Box, Span
from fpcheck.inputs import search
from fpcheck.results.ranges import clusters_of, joined_ranges
from fpcheck.runs.check import Check
from fpcheck.workers.coordinator import Coordinator, State
from fpcheck.workers.executors import Executor

_MOST_WIDENED = 8  # Failing ranges on each side of zero, divided by the square of the arity.
_SEED_NARROWINGS = 2, 10, 18


@dataclass(frozen=True)
class Searched:
    """How far a search has got, after a whole number of rounds."""

    state: State  # Its one summary is of all the rounds, and its crashes are the sample's too.
    rounds: int = 0
    inputs: int = 0
    ranked: tuple[Box, ...] = ()

    @property
    def summary(self) -> Summary:
        return self.state.summaries[0]

    @property
    def part(self) -> Part:
        return self.summary[Accuracy.name]


def whole_search(check: Check, size: int = 0) -> Job:
    """A job that stands for all of a search's rounds together, which had so many inputs."""
    assert check.search
    inputs = search.Probes(check.job.signature, check.search.axes)
    inputs.size = size
    # A round's batches come from all over, so an input has no neighbour in the batch before.
    properties = (
        kind
        for kind in check.job.analyses
        if issubclass(kind, Property) and not kind.needs_neighbour
    )
    return replace(check.job, inputs=inputs, analyses=(Accuracy, *properties))


def start(check: Check, sample: State) -> Searched:
    assert check.search
    plan, signature = check.search, check.job.signature
    about_seeds = search.boxes_about(
        signature.source, [*plan.earlier_worst, *plan.seeds], _SEED_NARROWINGS
    )
    ranked = search.allowed_boxes(chain(about_seeds, plan.first_boxes), plan.quick)
    state = State([whole_search(check).empty_summary()], crashes=sample.crashes, files=sample.files)
    return Searched(state, ranked=tuple(ranked))


def rounds(check: Check, sample: State, so_far: Searched, executor: Executor) -> Iterator[Searched]:
    """Go on with a search, and yield it after each round."""
    assert check.search
    plan, signature, sampled = check.search, check.job.signature, sample.summaries[0][Accuracy.name]
    whole = whole_search(check)
    for number, step in [*enumerate(search.schedule(signature.source, plan.size))][so_far.rounds :]:
        # Each further round would meet the same crash, and spend as long on narrowing it down.
        has_crashed = so_far.state.incidents or so_far.state.crashes != sample.crashes
        has_failed = check.job.has_failure(sample.summaries[0]) or whole.has_failure(so_far.summary)
        if has_crashed or (check.job.fail_fast and has_failed):
            return
        if not (probes := _probes(check, number, step, sampled, so_far)).size:
            continue
        state = _run(check, probes, so_far.state, executor)
        part = state.summaries[0][Accuracy.name]
        # An incident's batch is one of this round's, and means nothing after it.
        incidents = tuple(dict.fromkeys(replace(each, batch=None) for each in state.incidents))
        total = merge_summaries(whole.analyses, so_far.summary, state.summaries[0])
        state = replace(state, summaries=[total], done=frozenset(), incidents=incidents)
        ranked = tuple(ranked_boxes(probes, part))
        yield (so_far := Searched(state, number + 1, so_far.inputs + probes.size, ranked))


def _probes(
    check: Check, number: int, step: search.Round, sampled: Part, so_far: Searched
) -> search.Probes:
    assert check.search
    plan, signature, seed = check.search, check.job.signature, (check.search.seed, number)
    if step.reach:
        beyond = search.boxes_beyond(_failing_boxes(signature, sampled, so_far.part), step.reach)
        widening = search.allowed_boxes(beyond, plan.axes)
        return search.Probes(signature, plan.axes, unscored=widening, seed=seed)
    worst = points_of(signature, entries(best(sampled["worst"], so_far.part["worst"])))
    # Outside the ranked boxes, every input around it might be a close call.
    followed = (x for x in worst if not number or any(_holds(box, x) for box in so_far.ranked))
    about_worst = search.boxes_about(signature.source, islice(followed, 1), [step.narrowing - 1])
    promising = [*search.allowed_boxes(about_worst, plan.quick), *so_far.ranked]
    scored = search.boxes_to_probe(signature.source, promising, step)
    again = (tuple(map(Span, x, x)) for x in (() if number else plan.earlier_worst))
    unscored = search.allowed_boxes(again, plan.axes)
    return search.Probes(signature, plan.axes, scored, step.size, unscored, seed)


def _holds(box: Box, point: Point) -> bool:
    return all(span.first <= bits <= span.last for span, bits in zip(box, point, strict=True))


def _run(check: Check, probes: search.Probes, before: State, executor: Executor) -> State:
    analyses: tuple[type[Analysis], ...] = ScoredAccuracy, *whole_search(check).analyses[1:]
    job = replace(check.job, inputs=probes, analyses=analyses, token=uuid.uuid4().hex)
    count = min(2 * executor.capacity(check.group), probes.batch_count)
    tasks = [[range(i, probes.batch_count, count)] for i in range(count)]
    coordinator = Coordinator(job, check.origins, tasks, executor, check.group)
    *_, last = coordinator.states(replace(before, summaries=[job.empty_summary()]))
    return last


def _failing_boxes(signature: Signature, *parts: Part) -> list[Box]:
    found = (c for part in parts for c in clusters_of(part["regions"]["failures"], signature.arity))
    alike = [cluster._replace(faults=()) for cluster in found]
    most = max(_MOST_WIDENED // signature.arity**2, 1)
    return [cluster.box for cluster in joined_ranges(signature, alike, most)]
