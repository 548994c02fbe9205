"""A target as the sweep sees it: a block of inputs in, and an account of every one out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import mpmath
import numpy as np
from numpy.typing import NDArray

from fpcheck import __version__
from fpcheck.errors import TargetRaised
from fpcheck.formats.format import Bits
from fpcheck.formats.integers import open_cases
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.native.machine import cpu_features, host_processor
from fpcheck.spec.target_name import TargetName
from fpcheck.targets.broadcasting import Results, edge_pairs_in_every_shape
from fpcheck.targets.layouts import arrange
from fpcheck.targets.memory import aligned_bytes, aligned_copy
from fpcheck.targets.poison import NAN_POISON, POISON, filled_with
from fpcheck.targets.remote import RemoteRunner, guest_for, needs_guest
from fpcheck.targets.runner import Runner, import_libraries
from fpcheck.targets.target import Request

Remake: TypeAlias = Callable[[], Sequence[Bits]]

# The CPU features by which math libraries choose their code.
_NOTABLE_FEATURES = "sse4.*|avx.*|fma.*|f16c|neon|sve.*|fullfp16"


class Output(NamedTuple):
    bits: Bits  # They last until the next call.
    unwritten: NDArray[np.bool_] | None = None  # None if there are none.
    # The places of the integer divisions that have no one right answer, and which of those raised.
    open_places: NDArray[np.intp] = np.empty(0, np.intp)
    raised: NDArray[np.bool_] = np.empty(0, bool)
    # Further results for some of the inputs, by the shape of broadcast that gave them.
    by_shape: Mapping[str, Results] = {}

    def in_shape(self, shape: str) -> Bits:
        """The results, with those of one shape of broadcast in the place of the usual ones."""
        bits = self.bits.copy()
        if found := self.by_shape.get(shape):
            bits[found.places] = found.bits
        return bits

    def missing(self) -> NDArray[np.bool_] | None:
        """Where there is no result, for either reason; None if there is one everywhere."""
        if not self.raised.any():
            return self.unwritten
        missing = (
            np.zeros(len(self.bits), bool) if self.unwritten is None else self.unwritten.copy()
        )
        missing[self.open_places[self.raised]] = True
        return missing


def import_libraries_for(name: TargetName) -> None:
    """Do the slow part of loading a target that is not the user's own code."""
    if needs_guest(name):
        guest_for(name).ask("import_libraries", name)
    else:
        import_libraries(name)


class Target:
    """A loaded target, in the request's layout. It may overwrite its inputs."""

    def __init__(self, request: Request) -> None:
        self._request, name = request, request.target
        self.runner = RemoteRunner(request) if needs_guest(name) else Runner(request)
        self.gpu, origin = self.runner.gpu, self.runner.origin
        self.origin = replace(
            origin,
            versions=origin.versions | {"fpcheck": __version__, "mpmath": mpmath.__version__},
            cpu=host_processor()[0],
            cpu_features=origin.cpu_features or cpu_features(_NOTABLE_FEATURES),
        )
        self.filler_inputs: Sequence[Bits] = ()  # Inputs from elsewhere in the run, to shuffle in.
        self.edges: Bits | None = None  # The values whose pairs meet every shape of broadcast.
        # Poison in a library's output is judged like any result. Looking for it would cost a
        # second call on most blocks of 16-bit pairs.
        self._looks_for_poison = (
            name.kind in ("python", "callable", "array function") and request.layout != "inplace"
        )

    def input_buffer(self, argument: int) -> Bits:
        """The best place for a block. It may be overwritten by any call."""
        unsigned = self._request.source.unsigned
        if isinstance(self.runner, RemoteRunner) and self._request.layout == "contiguous":
            return np.frombuffer(self.runner.input_memory[argument], unsigned, BATCH_SIZE)
        return aligned_bytes(BATCH_SIZE * unsigned.itemsize).view(unsigned)

    def __call__(self, x: Sequence[Bits], block: int = 0, again: Remake | None = None) -> Output:
        """Call the target on patterns that are on the host, wherever it runs.

        `block` is their number in the run. `again` makes them anew, which saves keeping a copy.
        """
        source = self._request.source
        if source.is_integer and len(x) == 2:
            places = np.flatnonzero(np.logical_or(*open_cases(source, *x)))
            if places.size:
                return self._divided_apart(x, places, block)
        return self._written(x, block, again)

    def _divided_apart(self, x: Sequence[Bits], places: NDArray[np.intp], block: int) -> Output:
        """Open divisions get calls of their own, since one that raises would take the block."""
        apart = [argument[places] for argument in x]
        x[1][places] = 1
        output = self._written(x, block)
        bits, raised = output.bits.copy(), np.zeros(len(places), bool)
        unwritten = np.zeros(len(bits), bool) if output.unwritten is None else output.unwritten
        by_shape = {shape: found.without(places) for shape, found in output.by_shape.items()}
        waiting = [slice(None)]
        for part in waiting:
            try:
                found = self._written([argument[part].copy() for argument in apart], block)
            except TargetRaised:
                if part == slice(None) and len(places) > 1:
                    waiting += [slice(i, i + 1) for i in range(len(places))]
                else:
                    raised[part], bits[places[part]] = True, 0
                continue
            bits[places[part]] = found.bits
            unwritten[places[part]] = False if found.unwritten is None else found.unwritten
            for shape, (within, more) in found.by_shape.items():
                by_shape[shape] = Results(places[part][within], more).plus(by_shape.get(shape))
        return Output(bits, unwritten if unwritten.any() else None, places, raised, by_shape)

    def _written(self, x: Sequence[Bits], block: int, again: Remake | None = None) -> Output:
        """A result is unwritten if it is what its memory was filled with, for two fillings."""
        by_shape = {}
        if self.edges is not None:
            by_shape = edge_pairs_in_every_shape(self.runner, x[0], x[1], self.edges)
        if not self._looks_for_poison:
            return Output(self._arranged(x, block, POISON), by_shape=by_shape)
        bits = self._arranged(x if again else [*map(aligned_copy, x)], block, NAN_POISON)
        if (unwritten := filled_with(NAN_POISON, bits)) is not None:
            bits = bits.copy()  # The second call only tests these, so none of them is forgotten.
            second = self._arranged(again() if again else x, block, POISON)
            confirmed = filled_with(POISON, second)
            unwritten = None if confirmed is None else unwritten & confirmed
        some = unwritten is not None and unwritten.any()
        return Output(bits, unwritten if some else None, by_shape=by_shape)

    def _arranged(self, x: Sequence[Bits], block: int, poison: int) -> Bits:
        if self._request.layout in ("contiguous", "inplace"):
            results: Bits = self.runner(*x, poison=poison)
            return results
        out = np.empty(len(x[0]), self._request.result.unsigned)
        call = partial(self.runner, poison=poison)
        arrange(self._request.layout, call, x, out, self.filler_inputs, block)
        return out
