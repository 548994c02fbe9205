"""The call that gives every result of some batches with its exact value, for `fpcheck.errors`."""

from collections.abc import Iterable

import numpy as np

from fpcheck.analyses.accuracy.analysis import Accuracy
from fpcheck.analyses.analysis import Sweep
from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import Records
from fpcheck.exceptions import TargetError
from fpcheck.formats import columns
from fpcheck.targets.feeder import Feeder


def trace(job: Job, batches: Iterable[int]) -> list[Records]:
    """For each of the op's results, a `records.TRACE` of each input that the rules judge."""
    feeder = Feeder(job.targets[0], job.inputs, job.rules.left_out)
    feeder.avoid(())
    accuracy, found = Accuracy(Sweep(job, feeder)), []
    for judge in accuracy.judges:
        judge.begin_tracing()
    for batch in map(job.inputs.batch, batches):
        outputs = feeder.feed(batch)
        if outputs.crashed is not None and outputs.crashed.any():
            raise TargetError("left some of its output unwritten")
        accuracy.reset()
        accuracy.add(batch, outputs)
        accuracy.finish()
        found.append([judge.take_traces() for judge in accuracy.judges])
    return [_rising(np.concatenate(each), job.signature.arity) for each in zip(*found, strict=True)]


def _rising(traces: Records, arity: int) -> Records:
    """Traces in the order of their inputs. Close calls come late from the judge."""
    return traces[columns.rising_order([*traces["named"]["input"].T[:arity]])]
