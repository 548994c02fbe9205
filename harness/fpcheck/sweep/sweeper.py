"""The loop over blocks: make the inputs, call the target, judge the results."""

from itertools import chain

from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Span, Spans
from fpcheck.sweep.feeder import Feeder
from fpcheck.sweep.inputs import Block
from fpcheck.sweep.job import Job
from fpcheck.sweep.judge import Judge
from fpcheck.sweep.shards import Task
from fpcheck.sweep.summary import Summary
from fpcheck.sweep.trouble import Trouble, among


class Sweeper:
    def __init__(self, job: Job, feeder: Feeder) -> None:
        self._job, self._feeder, self._judge = job, feeder, Judge(job)
        self._takes_runs = job.takes_runs

    def run(self, task: Task, trouble: Trouble) -> Summary:
        job, judge = self._job, self._judge
        judge.reset()
        self._feeder.withhold(spans.union([*job.rules.left_out, *trouble.avoided]))
        # A clamp still counts as one inside a range that crashes.
        avoided = spans.without(trouble.avoided, job.rules.left_out)
        for index in chain.from_iterable(task):
            block = job.inputs.block(index)
            results = self._feeder.results(block, index)
            nearby = avoided and spans.intersection([job.inputs.hull(block)], avoided)
            if nearby:
                self._judge_around(
                    block, results, nearby, spans.intersection(nearby, trouble.proved)
                )
            elif self._takes_runs and isinstance(block, Span):
                judge.judge_run(block, results)
            else:
                judge.judge_points(job.inputs.patterns(block), results)
            if job.fail_fast and judge.summary.has_unexcused_failure:
                break
        return judge.finish()

    def _judge_around(self, block: Block, results: Bits, avoided: Spans, crashing: Spans) -> None:
        if crashing or avoided != (self._job.inputs.hull(block),):
            inputs = self._job.inputs.patterns(block)
            kept = ~among(inputs, avoided)
            self._judge.judge_points(inputs[kept], results[kept])
            self._judge.judge_crashes(inputs[among(inputs, crashing)])
