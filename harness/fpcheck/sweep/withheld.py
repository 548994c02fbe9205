"""The inputs that a target must not see."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.formats.operands import Operands
from fpcheck.formats.spans import Box, Span, Spans
from fpcheck.sweep.inputs import InputSpace


@dataclass(frozen=True)
class Withheld:
    keys: Spans = ()
    boxes: tuple[Box, ...] = ()  # Of pairs.

    @classmethod
    def of(cls, boxes: Iterable[Box]) -> "Withheld":
        boxes = tuple(boxes)
        singles = spans.union(box[0] for box in boxes if len(box) == 1)
        return cls(singles, tuple(box for box in boxes if len(box) == 2))

    def __bool__(self) -> bool:
        return bool(self.keys or self.boxes)

    def plus(self, keys: Spans) -> "Withheld":
        return replace(self, keys=spans.union([*self.keys, *keys]))

    def mask(
        self, operands: Operands, x: Sequence[Bits], hull: Span | None = None
    ) -> NDArray[np.bool_] | None:
        """Which inputs are withheld; None if none is. `hull` saves looking at what is far away."""
        hull = hull or operands.everything
        found = []
        if nearby := spans.intersection([hull], self.keys):
            found.append(spans.among(operands.join(x), nearby))
        rows = operands.box(hull)[:1] if self.boxes else ()
        for down, across in self.boxes:
            if spans.intersection([down], rows):
                found.append(spans.among(x[0], [down]) & spans.among(x[1], [across]))
        hidden = np.logical_or.reduce(found) if found else None
        return hidden if hidden is not None and hidden.any() else None

    def kept(self, operands: Operands, keys: Bits) -> Bits:
        hidden = self.mask(operands, operands.split(keys)) if self else None
        return keys if hidden is None else keys[~hidden]

    def first_outside(self, space: InputSpace) -> int | None:
        """The key of an input that is not withheld, if there is one. It is 0 where that will do."""
        blocks: Iterable[Bits] = (space.keys(space.block(i)) for i in range(space.block_count))
        if space.kind == "range":
            # The first such input begins an axis, or follows the end of something withheld.
            boxes = [*self.boxes, *(space.operands.box(Span(s.last, s.last)) for s in self.keys)]
            starts = (
                {span.first for span in axis}
                | {
                    bits
                    for box in boxes
                    for bits in (box[i].last, box[i].last + 1)
                    if spans.contains(axis, bits)
                }
                for i, axis in enumerate(space.axes)
            )
            blocks = [
                np.array(sorted(map(space.operands.key, product(*starts))), space.operands.dtype)
            ]
        return next(
            (int(kept[0]) for keys in blocks if len(kept := self.kept(space.operands, keys))), None
        )
