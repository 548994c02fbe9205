"""Carries out the search that follows a check's sample. Each round is a job for the coordinator."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fpcheck.analyses.accuracy.analysis import Accuracy
from fpcheck.analyses.accuracy.scores import ScoredAccuracy, ranked_spans
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Part, entries
from fpcheck.formats import spans
from fpcheck.formats.spans import Span
from fpcheck.inputs import search
from fpcheck.results.ranges import clusters_of, gather
from fpcheck.runs.check import Check
from fpcheck.storage import checksum
from fpcheck.workers.coordinator import Coordinator, State
from fpcheck.workers.executors import Executor

_MOST_WIDENED = 4  # Failing ranges on each side of zero.


@dataclass(frozen=True)
class Searched:
    """How far a search has got, after a whole number of rounds."""

    state: State  # Its one summary is of all the rounds, and its crashes are the sample's too.
    rounds: int = 0
    inputs: int = 0
    ranked: tuple[Span, ...] = ()

    @property
    def part(self) -> Part:
        return self.state.summaries[0][Accuracy.name]


def whole_search(check: Check, size: int = 0) -> Job:
    """A job that stands for all of a search's rounds together, which had so many inputs."""
    assert check.search
    inputs = search.Probes(check.job.signature, check.search.axis, (), 0, (), 0)
    inputs.size = size
    return replace(check.job, inputs=inputs, analyses=(Accuracy,))


def start(check: Check, sample: State) -> Searched:
    assert check.search
    worst = entries(sample.summaries[0][Accuracy.name]["worst"])["input"][:, 0].tolist()
    seeds, state = [*worst, *check.search.seeds], State([whole_search(check).empty_summary()])
    ranked = search.starting_spans(check.search.dense, seeds, check.search.smooth)
    return Searched(
        replace(state, crashes=sample.crashes, files=sample.files), ranked=tuple(ranked)
    )


def rounds(check: Check, sample: State, so_far: Searched, executor: Executor) -> Iterator[Searched]:
    """Go on with a search, and yield it after each round."""
    assert check.search
    plan, signature = check.search, check.job.signature
    for step in search.schedule(plan.size)[so_far.rounds :]:
        if check.job.fail_fast and any(map(check.job.has_failure, sample.summaries)):
            return
        failing = _failing_spans(check, sample.summaries[0][Accuracy.name], so_far.part)
        scored, beyond = (
            search.spans_to_probe(so_far.ranked, step),
            search.spans_beyond(failing, plan.smooth),
        )
        noise = int(checksum([plan.seed, so_far.rounds]), 16) >> 1
        probes = search.Probes(signature, plan.axis, scored, step.size, beyond, noise)
        if not probes.size:
            return
        state = _run(check, probes, so_far.state, executor)
        part = state.summaries[0][Accuracy.name]
        # An incident's batch is one of this round's, and means nothing after it.
        incidents = tuple(dict.fromkeys(replace(each, batch=None) for each in state.incidents))
        total = {Accuracy.name: Accuracy.merge(so_far.part, part)}
        state = replace(state, summaries=[total], done=frozenset(), incidents=incidents)
        ranked = tuple(ranked_spans(probes, part))
        yield (so_far := Searched(state, so_far.rounds + 1, so_far.inputs + probes.size, ranked))
        if state.incidents or (check.job.fail_fast and Accuracy.has_failure(part)):
            return


def _run(check: Check, probes: search.Probes, before: State, executor: Executor) -> State:
    job = replace(check.job, inputs=probes, analyses=(ScoredAccuracy,), token=uuid.uuid4().hex)
    count = 2 * executor.capacity(check.group)
    tasks = [[range(i, probes.batch_count, count)] for i in range(min(count, probes.batch_count))]
    coordinator = Coordinator(job, check.origins, tasks, executor, check.group)
    *_, last = coordinator.states(replace(before, summaries=[job.empty_summary()]))
    return last


def _failing_spans(check: Check, *parts: Part) -> list[Span]:
    found = sorted(c for part in parts for c in clusters_of(part["regions"]["failures"], 1))
    alike = (cluster._replace(faults=()) for cluster in found)
    gathered = gather(check.job.signature.source, [*alike], _MOST_WIDENED)
    return [*spans.union(cluster.box[0] for cluster in gathered)]
