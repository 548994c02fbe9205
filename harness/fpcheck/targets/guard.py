"""A target as the sweep sees it: a batch of inputs in, and an account of every one out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import mpmath
import numpy as np

from fpcheck import __version__
from fpcheck.formats import columns, complexes
from fpcheck.formats.columns import Columns, Mask, Places
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Box
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.native.machine import cpu_features, host_processor
from fpcheck.spec.target_name import TargetName
from fpcheck.targets.broadcasting import PartialResults, edge_pairs_in_every_shape
from fpcheck.targets.lanes import in_every_lane
from fpcheck.targets.layouts import arrange
from fpcheck.targets.memory import aligned_bytes, aligned_copy
from fpcheck.targets.poison import NAN_POISON, POISON, filled_with
from fpcheck.targets.remote import RemoteRunner, guest_for, needs_guest
from fpcheck.targets.runner import Runner, import_libraries
from fpcheck.targets.target import Request

Remake: TypeAlias = Callable[[], Columns]

# The CPU features by which math libraries choose their code.
_NOTABLE_FEATURES = "sse4.*|avx.*|fma.*|f16c|neon|sve.*|fullfp16"


class Outputs(NamedTuple):
    """What became of each input of a batch. The masks never overlap, and an empty one is None."""

    bits: Bits  # They last until the next call, and mean nothing where a mask is set.
    crashed: Mask | None = None  # The target wrote no result, or is proved to crash there.
    left_out: Mask | None = None  # Clamped or unspecified.
    skipped: Mask | None = None  # Within a range that crashes, and not itself proved to.
    # The places of the inputs in `Target.isolated_boxes`, and which of those raised an exception.
    isolated: Places = np.empty(0, np.intp)
    raised: Mask = np.empty(0, bool)
    # Further results for some of the inputs, by the shape of broadcast or the lane that gave them.
    by_shape: Mapping[str, PartialResults] = {}
    second: Bits | None = None  # The second of two results, or the imaginary part of one.
    # If the request wants it: an `fp_status.STATUS` for each input, or with no axes for them all.
    status: Any = None

    @property
    def columns(self) -> Columns:
        return [self.bits] if self.second is None else [self.bits, self.second]

    @property
    def missing(self) -> Mask | None:
        """The inputs that have no result."""
        return columns.either(self.crashed, self.left_out, self.skipped)

    @classmethod
    def of(cls, results: Columns, crashed: Mask | None = None, **more: Any) -> "Outputs":
        return cls(results[0], crashed, second=results[1] if results[1:] else None, **more)

    def in_shape(self, shape: str) -> Bits:
        """The results, with those of one shape of broadcast in the place of the usual ones."""
        bits = self.bits.copy()
        if found := self.by_shape.get(shape):
            bits[found.places] = found.bits
        return bits

    def kept(self) -> "Outputs":
        """A copy that outlasts the target's next call."""
        second = None if self.second is None else self.second.copy()
        return self._replace(bits=self.bits.copy(), second=second)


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
        self.isolated_boxes: Sequence[Box] = ()  # Inputs at which it may rightly raise.
        self.filler_inputs: Columns = []  # Inputs from elsewhere in the check, to shuffle in.
        self.edges: Bits | None = None  # The values whose pairs meet every shape of broadcast.
        # Poison in a library's output is judged like any result. Looking for it would cost a
        # second call on most batches of 16-bit pairs.
        self._looks_for_poison = (
            name.kind in ("python", "callable", "array function") and request.layout != "inplace"
        )

    def input_buffer(self, argument: int) -> Bits:
        """The memory in which one argument of a batch needs no copy. Any call may change it."""
        unsigned = self._request.signature.arguments[argument].unsigned
        is_passed_on = self._request.layout == "contiguous" and not self._request.source.is_complex
        if isinstance(self.runner, RemoteRunner) and is_passed_on:
            return np.frombuffer(self.runner.input_memory[argument], unsigned, BATCH_SIZE)
        return aligned_bytes(BATCH_SIZE * unsigned.itemsize).view(unsigned)

    def __call__(self, x: Columns, batch: int = 0, again: Remake | None = None) -> Outputs:
        """Call the target on patterns that are on the host, wherever it runs.

        `batch` is their number in the check. `again` makes them anew, which saves keeping a copy.
        """
        request, by_shape = self._request, {}
        if self.edges is not None:
            by_shape = edge_pairs_in_every_shape(self.runner, x[0], x[1], self.edges)
        elif self.origin.lanes > 1 and not request.signature.second_result:
            # A guest's call overwrites the memory that the batch lies in.
            x = [*map(aligned_copy, x)] if isinstance(self.runner, RemoteRunner) else x
            by_shape = in_every_lane(self.runner, x, request.source, self.origin.lanes)
        results, unwritten = self._written_results(x, batch, again)
        status = self.runner.take_status(len(x[0])) if request.wants_status else None
        return Outputs.of(results, unwritten, by_shape=by_shape, status=status)

    def _written_results(
        self, x: Columns, batch: int, again: Remake | None
    ) -> tuple[Columns, Mask | None]:
        """The results, and which are unwritten: those that match two fillings of their memory."""
        if not self._looks_for_poison:
            return self._results(x, batch, POISON), None
        results = self._results(x if again else [*map(aligned_copy, x)], batch, NAN_POISON)
        suspects, unwritten = [filled_with(NAN_POISON, bits) for bits in results], None
        if any(mask is not None for mask in suspects):
            # The second call only tests these, so none of them is forgotten.
            results = [bits.copy() for bits in results]
            for mask, bits in zip(
                suspects, self._results(again() if again else x, batch, POISON), strict=True
            ):
                if mask is not None and (confirmed := filled_with(POISON, bits)) is not None:
                    unwritten = columns.either(unwritten, mask & confirmed)
        some = unwritten is not None and unwritten.any()
        return results, unwritten if some else None

    def _results(self, x: Columns, batch: int, poison: int) -> Columns:
        """A column for each result, or for each part of a complex one."""
        layout, result = self._request.layout, self._request.result
        if layout in ("contiguous", "inplace"):
            found = self.runner(*self._arrays(x), poison=poison)
        else:
            found = self._arranged(self._arrays(x), batch, poison)
        if result.is_complex:
            return complexes.unpack(result, found)
        return [*found] if isinstance(found, tuple) else [found]

    def _arrays(self, x: Columns) -> Columns:
        """The arrays that the target takes for some columns."""
        if not (source := self._request.source).is_complex:
            return x
        return [
            complexes.pack(source, *parts, aligned_bytes(2 * x[0].nbytes).view(source.dtype))
            for parts in zip(x[0::2], x[1::2], strict=True)
        ]

    def _arranged(self, x: Columns, batch: int, poison: int) -> Any:
        """What the runner would give for these arrays, from calls in the request's layout."""
        # Two results travel as one array of records, so that a layout need not know of them.
        dtype = np.dtype(",".join(fmt.carrier.str for fmt in self._request.signature.outputs))

        def call(*arrays: Bits, **more: Any) -> Any:
            found = self.runner(*arrays, poison=poison, **more)
            return np.rec.fromarrays(found, dtype) if dtype.names else found

        out = np.empty(len(x[0]), dtype)
        arrange(self._request.layout, call, x, out, self._arrays(self.filler_inputs), batch)
        return tuple(out[name].copy() for name in dtype.names) if dtype.names else out
