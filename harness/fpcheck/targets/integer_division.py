"""Calls a target that divides integers, which may raise where a division has no right answer."""

import numpy as np

from fpcheck.exceptions import TargetRaised
from fpcheck.formats import columns, spans
from fpcheck.formats.columns import Columns, Places
from fpcheck.spec.integer_division import open_boxes
from fpcheck.targets.broadcasting import PartialResults
from fpcheck.targets.guard import Outputs, Remake, Target
from fpcheck.targets.target import Request


class DividingTarget(Target):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.isolated_boxes = open_boxes(request.source)

    def __call__(self, x: Columns, batch: int = 0, again: Remake | None = None) -> Outputs:
        places = np.flatnonzero(spans.in_boxes(x, self.isolated_boxes))
        if places.size:
            return self._call_apart(x, places, batch)
        return super().__call__(x, batch, again)

    def _call_apart(self, x: Columns, places: Places, batch: int) -> Outputs:
        """Give the open divisions calls of their own, since one that raises would take the batch.

        They are tried together first, and one by one if that raises.
        """
        call, isolated = super().__call__, columns.select(x, places)
        x[1][places] = 1
        rest = call(x, batch)
        bits, raised = rest.bits.copy(), np.zeros(len(places), bool)
        unwritten = np.zeros(len(bits), bool) if rest.crashed is None else rest.crashed
        by_shape = {shape: found.without(places) for shape, found in rest.by_shape.items()}
        waiting = [slice(None)]
        for part in waiting:
            try:
                found = call([argument[part].copy() for argument in isolated], batch)
            except TargetRaised:
                if part == slice(None) and len(places) > 1:
                    waiting += [slice(i, i + 1) for i in range(len(places))]
                else:
                    raised[part], bits[places[part]] = True, 0
                continue
            bits[places[part]] = found.bits
            unwritten[places[part]] = False if found.crashed is None else found.crashed
            for shape, (within, more) in found.by_shape.items():
                by_shape[shape] = PartialResults(places[part][within], more).plus(
                    by_shape.get(shape)
                )
        crashed = unwritten if unwritten.any() else None
        return Outputs(bits, crashed, isolated=places, raised=raised, by_shape=by_shape)
