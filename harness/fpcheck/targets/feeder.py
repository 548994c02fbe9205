"""Calls a target on blocks, with the inputs that it must not see replaced."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Span
from fpcheck.inputs.excluded_inputs import ExcludedInputs
from fpcheck.inputs.samples import edge_values
from fpcheck.inputs.source import Block, InputSource, Rectangle, all_patterns
from fpcheck.native.library import load_kernels
from fpcheck.processes import heartbeat
from fpcheck.targets.guard import Output, Remake, Target, import_libraries_for
from fpcheck.targets.memory import aligned_copy
from fpcheck.targets.target import Request

_FILLER_INPUTS = 61


class Fed(NamedTuple):
    output: Output
    hidden: NDArray[np.bool_] | None  # The inputs that were withheld, whose results mean nothing.


def load_target(request: Request) -> Target:
    """The user's own code has the timeout to load in, and a library longer."""
    heartbeat.OURS.importing()
    import_libraries_for(request.target)
    if request.target.kind not in ("library", "cuda"):
        heartbeat.OURS.calling(heartbeat.NOWHERE)
    target = Target(request)
    heartbeat.OURS.returned()
    return target


def call(
    target: Target,
    x: list[Bits],
    position: int = heartbeat.NOWHERE,
    block: int = 0,
    again: Remake | None = None,
) -> Output:
    """`position` is what a crash is reported with. The rest are as `Target` takes them."""
    heartbeat.OURS.calling(position)
    output = target(x, block, again)
    heartbeat.OURS.returned()
    return output


class Feeder:
    def __init__(self, request: Request, space: InputSource) -> None:
        self.target, self._request, self._space = load_target(request), request, space
        self._fill_run, self._operands = load_kernels()["fill_consecutive"], space.operands
        self._buffers = [*map(self.target.input_buffer, range(space.operands.count))]
        self._buffer_at = self._buffers[0].ctypes.data
        self._withheld: ExcludedInputs | None = None
        if request.layout == "broadcast" and request.arguments == 2:
            self.target.edges = np.array([*edge_values(space.format)], space.format.unsigned)

    def withhold(self, withheld: ExcludedInputs) -> None:
        if withheld == self._withheld:
            return
        self._withheld, space = withheld, self._space
        # The stand-in is one of the run's own inputs, so the target has to cope with it anyway.
        key = None
        if withheld and space.format.is_integer and space.operands.count == 2:
            by_zero = spans.everything(space.format)[0], Span(0, 0)
            key = ExcludedInputs(withheld.keys, (*withheld.boxes, by_zero)).first_outside(space)
        if withheld and key is None:
            key = withheld.first_outside(space)
        self._stand_in = self._operands.patterns(key or 0)
        if self._request.layout == "shuffled":
            self.target.filler_inputs = self._filler_inputs(withheld)

    def _filler_inputs(self, withheld: ExcludedInputs) -> list[Bits]:
        """Inputs from all over the run."""
        space = self._space
        spots = ((i + 0.5) * space.block_count / _FILLER_INPUTS for i in range(_FILLER_INPUTS))
        blocks = {index: space.block(index) for index in map(int, spots)}
        share = -(-_FILLER_INPUTS // len(blocks))
        keys = [
            space.keys(b, np.linspace(0, b.size - 1, share + 1, dtype=np.intp)[1:])
            for b in blocks.values()
        ]
        kept = withheld.kept(space.operands, np.concatenate(keys))
        return space.operands.split(kept) if len(kept) else []

    def feed(self, block: Block, index: int, mirrored: bool = False) -> Fed:
        x, hidden = self._arguments(block, mirrored), None
        if self._withheld:
            hull = None if mirrored else self._space.hull(block)
            hidden = self._withheld.mask(self._operands, x, hull)

        def again() -> list[Bits]:
            return self._with_stand_ins(self._arguments(block, mirrored), hidden)

        if hidden is None:
            return Fed(call(self.target, x, index, index, again), None)
        if hidden.all():
            return Fed(Output(np.zeros(len(hidden), self._request.result.unsigned)), hidden)
        output = call(self.target, self._with_stand_ins(x, hidden), index, index, again)
        real = ~hidden[output.open_places]
        output = Output(
            output.bits,
            None if output.unwritten is None else output.unwritten & ~hidden,
            output.open_places[real],
            output.raised[real],
            {
                shape: found.without(np.flatnonzero(hidden))
                for shape, found in output.by_shape.items()
            },
        )
        return Fed(output, hidden)

    def _with_stand_ins(self, x: list[Bits], hidden: NDArray[np.bool_] | None) -> list[Bits]:
        for bits, stand_in in () if hidden is None else zip(x, self._stand_in, strict=True):
            bits[hidden] = stand_in
        return x

    def _arguments(self, block: Block, mirrored: bool) -> list[Bits]:
        size = block.size
        x = [buffer[:size] for buffer in self._buffers]
        if isinstance(block, Rectangle):
            rows = np.arange(block.rows.size, dtype=x[0].dtype) + block.rows.first
            x[0].reshape(len(rows), -1)[:] = rows[:, None]
            x[1].reshape(len(rows), -1)[:] = all_patterns(block.columns, x[1].dtype)
        elif isinstance(block, Span) and x[0].itemsize == 4:
            self._fill_run(self._buffer_at, block.first, size)
        else:
            for buffer, bits in zip(x, self._operands.split(self._space.keys(block)), strict=True):
                buffer[:] = bits
        return [*map(aligned_copy, self._operands.mirror(x))] if mirrored else x
