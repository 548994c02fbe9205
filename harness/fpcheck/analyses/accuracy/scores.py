"""Accuracy in a round of a search, which also scores each box that is probed."""

import numpy as np

from fpcheck.analyses.accuracy.analysis import Accuracy
from fpcheck.analyses.summary import Part
from fpcheck.formats.spans import Box
from fpcheck.inputs.batch import Batch
from fpcheck.inputs.search import MOST_SCORED, Probes, box_size
from fpcheck.targets.guard import Outputs

# An input that goes to mpmath costs as much as thousands that do not.
_INPUTS_FOR_EACH_CLOSE_CALL = 2000
_BATCH_WEIGHT = 2


class ScoredAccuracy(Accuracy):
    @classmethod
    def empty(cls, regions: int, rules: int) -> Part:
        # These are all whole numbers, so that their sums do not depend on the order.
        scores = np.zeros(
            MOST_SCORED, [(name, "i8") for name in ("score", "inputs", "close_calls")]
        )
        return super().empty(regions, rules) | {"scores": scores}

    def add(self, batch: Batch, outputs: Outputs) -> None:
        assert isinstance(self.job.inputs, Probes)
        for judge in self.judges:
            judge.take_tops()
        super().add(batch, outputs)
        tops = [judge.take_tops() for judge in self.judges]
        sum_of_tops, top, close_calls = map(sum, zip(*tops, strict=True))
        if (place := self.job.inputs.place_of(batch.index)) >= 0:
            entry = self.part["scores"][place]
            # A tile's largest error is a steady measure, and a batch's tells more of rare ones.
            entry["score"] += sum_of_tops + _BATCH_WEIGHT * top * batch.size
            entry["inputs"] += batch.size
            entry["close_calls"] += close_calls


def ranked_boxes(probes: Probes, part: Part) -> list[Box]:
    """The boxes that are worth probing again, best first."""
    scores = part["scores"][: len(probes.scored)]
    is_cheap = scores["close_calls"] <= 2 + scores["inputs"] // _INPUTS_FOR_EACH_CLOSE_CALL
    order = np.argsort(-scores["score"] / scores["inputs"].clip(1), kind="stable")
    has_more = [
        box_size(box) > n for box, n in zip(probes.scored, scores["inputs"].tolist(), strict=True)
    ]
    return [probes.scored[i] for i in order if is_cheap[i] and has_more[i] and scores["score"][i]]
