"""Calls a target on blocks, with the inputs that it must not see replaced."""

import numpy as np

from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Span, Spans
from fpcheck.kernels.records import BLOCK
from fpcheck.native.library import load_kernels
from fpcheck.sweep import heartbeat
from fpcheck.sweep.inputs import Block, InputSpace
from fpcheck.sweep.trouble import among
from fpcheck.targets.guard import Target
from fpcheck.targets.target import Request

_ALIGNMENT = 64  # JAX copies an array that is less well aligned.


def load_target(request: Request) -> Target:
    heartbeat.OURS.loading()
    target = Target(request)
    heartbeat.OURS.returned()
    return target


def call(target: Target, inputs: Bits, position: int = heartbeat.NOWHERE) -> Bits:
    heartbeat.OURS.calling(position)
    results = target(inputs)
    heartbeat.OURS.returned()
    return results


class Feeder:
    def __init__(self, request: Request, space: InputSpace) -> None:
        self.target, self._format, self._space = load_target(request), request.source, space
        self._fill = load_kernels()["fill_run"]
        memory = np.empty(BLOCK * 8 + _ALIGNMENT, np.uint8)
        self._buffer = memory[-memory.ctypes.data % _ALIGNMENT :][: BLOCK * 8].view(
            self._format.unsigned
        )
        self._buffer_at = self._buffer.ctypes.data
        self.withhold(())

    def withhold(self, withheld: Spans) -> None:
        # The stand-in is one of the run's own inputs, so the target has to cope with it anyway.
        self._withheld = withheld
        self._stand_in = self._space.first_outside(withheld) if withheld else None

    def results(self, block: Block, position: int) -> Bits:
        """They last until the next call, and mean nothing for the inputs that are withheld."""
        inputs = self._buffer[: block.size]
        if not isinstance(block, Span):
            inputs[:] = block
        elif inputs.itemsize == 4:
            self._fill(self._buffer_at, block.first, len(inputs))
        else:
            inputs[:] = np.arange(len(inputs), dtype=inputs.dtype) + block.first
        if self._withheld:
            hull = Span(int(inputs[0]), int(inputs[-1]))
            if nearby := spans.intersection([hull], self._withheld):
                hidden = among(inputs, nearby)
                if hidden.all():
                    return np.zeros(len(inputs), self.target.result.unsigned)
                inputs[hidden] = self._stand_in
        return call(self.target, inputs, position)
