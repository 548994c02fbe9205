"""A target as the sweep sees it: a block of inputs in, and an account of every one out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import mpmath
import numpy as np
from numpy.typing import NDArray

from fpcheck import __version__
from fpcheck.errors import TargetRaised
from fpcheck.formats.format import Bits
from fpcheck.formats.integers import open_cases
from fpcheck.kernels.records import BLOCK
from fpcheck.native.machine import cpu_features, host_processor
from fpcheck.targets.layouts import arrange
from fpcheck.targets.memory import View, aligned_bytes, aligned_copy
from fpcheck.targets.remote import RemoteRunner
from fpcheck.targets.runner import Runner
from fpcheck.targets.target import POISON, Request

# The CPU features by which math libraries choose their code.
_NOTABLE_FEATURES = "sse4.*|avx.*|fma.*|f16c|neon|sve.*|fullfp16"


class Output(NamedTuple):
    bits: Bits  # They last until the next call.
    unwritten: NDArray[np.bool_] | None = None  # None if there are none.
    # The places of the integer divisions that have no one right answer, and which of those raised.
    open_places: NDArray[np.intp] = np.empty(0, np.intp)
    raised: NDArray[np.bool_] = np.empty(0, bool)

    def missing(self) -> NDArray[np.bool_] | None:
        """Where there is no result, for either reason; None if there is one everywhere."""
        if not self.raised.any():
            return self.unwritten
        missing = (
            np.zeros(len(self.bits), bool) if self.unwritten is None else self.unwritten.copy()
        )
        missing[self.open_places[self.raised]] = True
        return missing


class Target:
    """It may overwrite its inputs."""

    def __init__(self, request: Request) -> None:
        self._request, name = request, request.target
        self.runner = RemoteRunner(request) if name.python or name.dispatch else Runner(request)
        self.gpu, origin = self.runner.gpu, self.runner.origin
        self.origin = replace(
            origin,
            versions=origin.versions | {"fpcheck": __version__, "mpmath": mpmath.__version__},
            cpu=host_processor()[0],
            cpu_features=origin.cpu_features or cpu_features(_NOTABLE_FEATURES),
        )
        self.strangers: Sequence[Bits] = ()

    def input_buffer(self, argument: int) -> Bits:
        """The best place for a block. It may be overwritten by any call."""
        unsigned = self._request.source.unsigned
        if isinstance(self.runner, RemoteRunner) and self._request.layout == "contiguous":
            return np.frombuffer(self.runner.input_memory[argument], unsigned, BLOCK)
        return aligned_bytes(BLOCK * unsigned.itemsize).view(unsigned)

    def __call__(self, *x: Bits) -> Output:
        """With the patterns on the host, wherever the target runs."""
        source = self._request.source
        if not (source.is_integer and len(x) == 2):
            return self._written(x)
        # One that raises would take the whole block with it, so these get calls of their own.
        places = np.flatnonzero(np.logical_or(*open_cases(source, *x)))
        if not places.size:
            return self._written(x)
        apart = [argument[places] for argument in x]
        x[1][places] = 1
        output = self._written(x)
        bits, raised = output.bits.copy(), np.zeros(len(places), bool)
        unwritten = np.zeros(len(bits), bool) if output.unwritten is None else output.unwritten
        waiting = [slice(None)]
        for part in waiting:
            try:
                found = self._written([argument[part].copy() for argument in apart])
            except TargetRaised:
                if part == slice(None) and len(places) > 1:
                    waiting += [slice(i, i + 1) for i in range(len(places))]
                else:
                    raised[part], bits[places[part]] = True, 0
                continue
            bits[places[part]] = found.bits
            unwritten[places[part]] = False if found.unwritten is None else found.unwritten
        return Output(bits, unwritten if unwritten.any() else None, places, raised)

    def _written(self, x: Sequence[Bits]) -> Output:
        """A result is unwritten if it is what its array was filled with, for two fillings."""
        if (filler := self.runner.filler) is None:
            return Output(self._arranged(x))
        unwritten = np.ones(len(x[0]), bool)
        for filler[0] in POISON, POISON ^ 0xFF:
            bits = self._arranged([aligned_copy(argument) for argument in x])
            unwritten &= bits == int.from_bytes(filler * bits.itemsize)
            if not unwritten.any():
                return Output(bits)
        return Output(bits, unwritten)

    def _arranged(self, x: Sequence[Bits]) -> Bits:
        if self._request.layout in ("contiguous", "inplace"):
            return self._call(*x)
        out = np.empty(len(x[0]), self._request.result.unsigned)
        arrange(self._request.layout, self._call, x, out, self.strangers)
        return out

    def _call(self, *x: Bits) -> Bits:
        results: Bits = (
            self.gpu.to_host(self.runner(*map(self._on_gpu, x))) if self.gpu else self.runner(*x)
        )
        return results

    def _on_gpu(self, array: Bits) -> Any:
        assert self.gpu
        xp, (view, content) = self.gpu.xp, View.of(array)
        memory = xp.empty(view.high, np.uint8)
        memory[view.low :] = xp.asarray(content)
        return view.within(memory, xp)
