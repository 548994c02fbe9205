"""The loop over blocks: make the inputs, call the target, judge the results."""

from functools import cache, cached_property
from itertools import chain, islice

import numpy as np

from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.job import Job
from fpcheck.analyses.properties import PropertyChecker
from fpcheck.analyses.summary import Summary
from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Span, Spans
from fpcheck.inputs.shards import Task
from fpcheck.inputs.source import Block, Rectangle
from fpcheck.kernels.records import ANY_FAULT, EXCUSED, MISROUNDED
from fpcheck.targets.feeder import Feeder
from fpcheck.targets.guard import Output
from fpcheck.workers.crash_ranges import Trouble
from fpcheck.workers.saves import Save, write_save


class Sweeper:
    def __init__(self, job: Job, feeder: Feeder) -> None:
        self._job, self._feeder, self._judge = job, feeder, Judge(job)
        self._takes_runs = job.takes_runs
        self.left_unwritten = False

    def run(self, task: Task, trouble: Trouble, save: Save | None = None) -> Summary:
        """`save` is what an earlier attempt at the task left in its journal."""
        job, judge = self._job, self._judge
        judge.reset()
        done = save.done if save else 0
        if save:
            judge.restore(save.progress)
            self.left_unwritten |= save.left_unwritten
        self._feeder.withhold(job.rules.left_out.plus(trouble.avoided))
        checker = PropertyChecker(job, self._feeder, judge) if job.properties else None
        faults, violations = judge.summary.totals["faults"], judge.summary.violations["count"]

        def findings() -> object:
            return faults.tobytes(), judge.suspect_count, checker and violations.tobytes()

        last_saved = findings()
        for index in islice(chain.from_iterable(task), done, None):
            self._sweep_block(index, trouble, checker)
            done += 1
            if (found := findings()) != last_saved:
                write_save(judge, done, left_unwritten=self.left_unwritten)
                last_saved = found
            if job.fail_fast and judge.summary.has_unexcused_failure:
                break
        summary = judge.finish()
        if checker:
            checker.collect_inexact()
        return summary

    def begin(self, task: Task) -> None:
        """Judge the task's first block, and save that in the journal."""
        self.run([task[0][:1]], Trouble())
        write_save(self._judge, 1, left_unwritten=self.left_unwritten)

    def _sweep_block(self, index: int, trouble: Trouble, checker: PropertyChecker | None) -> None:
        judge, space = self._judge, self._job.inputs
        block = space.block(index)
        output, _ = fed = self._feeder.feed(block, index)
        if output.by_shape:
            output = output._replace(bits=self._worst_of_shapes(block, output))
        nearby = trouble.avoided and spans.intersection([space.hull(block)], trouble.avoided)
        if nearby or output.unwritten is not None:
            self._judge_around(block, output, nearby, spans.intersection(nearby, trouble.proved))
        elif self._takes_runs and isinstance(block, Span | Rectangle):
            judge.judge_consecutive(block, output.bits)
        else:
            judge.judge_keys(space.keys(block), output.bits)
        if (places := output.open_places).size:
            written = slice(None) if output.unwritten is None else ~output.unwritten[places]
            places = places[written]
            judge.judge_open(space.keys(block, places), output.bits[places], output.raised[written])
        if checker:
            checker.check(index, block, fed)

    @cached_property
    def _examiner(self) -> Judge:
        """A second judge, whose summary is thrown away."""
        return Judge(self._job)

    def _worst_of_shapes(self, block: Block, output: Output) -> Bits:
        """Where the shapes of broadcast disagree on a pair, the result that counts is the worst."""

        @cache
        def badness(place: int, result: int) -> tuple[bool, bool, bool, float]:
            key = int(self._job.inputs.keys(block, np.array([place]))[0])
            case = self._examiner.examine(key, result)[0]
            outcome = int(case["outcome"])
            failed = bool(outcome & ANY_FAULT)
            unexcused = failed and not outcome & EXCUSED
            return unexcused, failed, bool(outcome & MISROUNDED), float(case["error"])

        worst = output.bits.copy()
        for places, results in output.by_shape.values():
            other = results != worst[places]
            for place, result in zip(places[other].tolist(), results[other].tolist(), strict=True):
                if badness(place, result) > badness(place, int(worst[place])):
                    worst[place] = result
        return worst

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
