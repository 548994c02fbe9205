"""The loop over blocks: make the inputs, call the target, judge the results."""

from itertools import chain

from fpcheck.formats import spans
from fpcheck.formats.spans import Span, Spans
from fpcheck.sweep.feeder import Feeder
from fpcheck.sweep.inputs import Block, Rectangle
from fpcheck.sweep.job import Job
from fpcheck.sweep.judge import Judge
from fpcheck.sweep.properties import PropertyChecker
from fpcheck.sweep.shards import Task
from fpcheck.sweep.summary import Summary
from fpcheck.sweep.trouble import Trouble
from fpcheck.targets.guard import Output


class Sweeper:
    def __init__(self, job: Job, feeder: Feeder) -> None:
        self._job, self._feeder, self._judge = job, feeder, Judge(job)
        self._takes_runs = job.takes_runs
        self.left_unwritten = False

    def run(self, task: Task, trouble: Trouble) -> Summary:
        job, judge, space = self._job, self._judge, self._job.inputs
        judge.reset()
        self._feeder.withhold(job.rules.left_out.plus(trouble.avoided))
        checker = PropertyChecker(job, self._feeder, judge) if job.properties else None
        for index in chain.from_iterable(task):
            block = space.block(index)
            output, _ = fed = self._feeder.feed(block, index)
            nearby = trouble.avoided and spans.intersection([space.hull(block)], trouble.avoided)
            if nearby or output.unwritten is not None:
                self._judge_around(
                    block, output, nearby, spans.intersection(nearby, trouble.proved)
                )
            elif self._takes_runs and isinstance(block, Span | Rectangle):
                judge.judge_run(block, output.bits)
            else:
                judge.judge_keys(space.keys(block), output.bits)
            if (places := output.open_places).size:
                written = slice(None) if output.unwritten is None else ~output.unwritten[places]
                places = places[written]
                judge.judge_open(
                    space.keys(block, places), output.bits[places], output.raised[written]
                )
            if checker:
                checker.check(index, block, fed)
            if job.fail_fast and judge.summary.has_unexcused_failure:
                break
        summary = judge.finish()
        if checker:
            checker.collect_inexact()
        return summary

    def _judge_around(self, block: Block, output: Output, avoided: Spans, crashing: Spans) -> None:
        """An input that has no result is a crash if it is proved to be one, and is else skipped."""
        space, left_out = self._job.inputs, self._job.rules.left_out
        if avoided == (space.hull(block),) and not (crashing or left_out):
            return
        keys = space.keys(block)
        missing, crashed = spans.among(keys, avoided), spans.among(keys, crashing)
        clamped = left_out.mask(space.operands, space.operands.split(keys), space.hull(block))
        if clamped is not None:  # A clamp still counts as one inside a range that crashes.
            missing, crashed = missing & ~clamped, crashed & ~clamped
        if output.unwritten is not None:
            self.left_unwritten |= bool(output.unwritten.any())
            missing, crashed = missing | output.unwritten, crashed | output.unwritten
        self._judge.judge_keys(keys[~missing], output.bits[~missing])
        self._judge.judge_crashes(keys[crashed])
