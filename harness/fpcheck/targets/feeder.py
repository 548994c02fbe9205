"""Calls a target on batches, with a harmless input in the place of each that it must not see."""

from collections.abc import Callable

import numpy as np

from fpcheck.formats import columns
from fpcheck.formats.columns import Columns, Mask
from fpcheck.formats.spans import Span
from fpcheck.inputs.batch import Batch, ConsecutiveBatch
from fpcheck.inputs.crash_ranges import CrashRanges
from fpcheck.inputs.edges import edge_values
from fpcheck.inputs.excluded_inputs import ExcludedInputs
from fpcheck.inputs.source import InputSource
from fpcheck.native.library import load_kernels
from fpcheck.processes import heartbeat
from fpcheck.targets.guard import Outputs, Remake, Target, import_libraries_for
from fpcheck.targets.integer_division import DividingTarget
from fpcheck.targets.memory import aligned_copy
from fpcheck.targets.target import Request

_FILLER_INPUTS = 61


def load_target(request: Request, side: int = 0) -> Target:
    """Load a target. The user's own code has the timeout to do that in, and a library longer."""
    heartbeat.OURS.importing()
    import_libraries_for(request.target)
    if request.target.kind not in ("library", "cuda"):
        heartbeat.OURS.calling(heartbeat.NOWHERE, side)
    divides = request.source.is_integer and request.arguments == 2
    target = (DividingTarget if divides else Target)(request)
    heartbeat.OURS.returned()
    return target


class Feeder:
    def __init__(
        self, request: Request, source: InputSource, left_out: ExcludedInputs, side: int = 0
    ) -> None:
        self.target, self.left_unwritten = load_target(request, side), False
        self._request, self._source, self._left_out, self._side = request, source, left_out, side
        self._buffers = [*map(self.target.input_buffer, range(request.signature.arity))]
        self._kernels = load_kernels()
        self._buffer_at = self._buffers[0].ctypes.data
        self._crashes: CrashRanges | None = None
        if request.layout == "broadcast" and request.arguments == 2:
            self.target.edges = np.array([*edge_values(request.source)], request.source.unsigned)

    def avoid(self, crashes: CrashRanges) -> None:
        """Keep the target from the inputs that crash it too. Call this before `feed`."""
        crashes = tuple(crash for crash in crashes if crash.side == self._side)
        if crashes == self._crashes:
            return
        self._crashes, source, signature = crashes, self._source, self._source.signature
        avoided = [box for crash in crashes for box in crash.boxes(signature)]
        proved = (tuple(map(Span, point, point)) for crash in crashes for point in crash.proved)
        self._excluded = self._left_out.plus(avoided)
        self._proved = ExcludedInputs(signature, proved)
        # The stand-in is one of the check's own inputs, so the target has to cope with it anyway.
        if self._excluded.boxes:
            self._stand_in = (
                self._excluded.plus(self.target.isolated_boxes).first_outside(source)
                or self._excluded.first_outside(source)
                or signature.arity * (0,)
            )
        if self._request.layout == "shuffled":
            self.target.filler_inputs = self._filler_inputs()

    def _filler_inputs(self) -> Columns:
        """Inputs from all over the check, for a shuffled array to mix in."""
        source = self._source
        spots = ((i + 0.5) * source.batch_count / _FILLER_INPUTS for i in range(_FILLER_INPUTS))
        batches = [*map(source.batch, dict.fromkeys(map(int, spots)))]
        share = -(-_FILLER_INPUTS // len(batches))
        picked = columns.concatenate(
            batch.columns(np.linspace(0, batch.size - 1, share + 1, dtype=np.intp)[1:])
            for batch in batches
        )
        kept = self._excluded.kept(picked)
        return kept if len(kept[0]) else []

    def call(
        self, x: Columns, position: int, batch: int = 0, again: Remake | None = None
    ) -> Outputs:
        """Call the target on any inputs. A crash is reported with `position`."""
        heartbeat.OURS.calling(position, self._side)
        outputs = self.target(x, batch, again)
        heartbeat.OURS.returned()
        return outputs

    def feed(self, batch: Batch, mapped: Callable[[Columns], Columns] | None = None) -> Outputs:
        """The target's results for a batch's inputs, or for what those are `mapped` to."""
        x, rows = self._arguments(batch, mapped), None if mapped else batch.rows
        excluded = self._excluded.mask(x, rows) if self._excluded.boxes else None

        def again() -> Columns:
            return self._with_stand_ins(self._arguments(batch, mapped), excluded)

        if excluded is None:
            outputs = self.call(x, batch.index, batch.index, again)
            self.left_unwritten |= outputs.crashed is not None
            return outputs

        # An input that is left out counts as that, even inside a range that crashes.
        left_out = self._left_out.mask(x, rows) if self._crashes else excluded
        proved = _without(self._proved.mask(x, rows), left_out)
        skipped = _without(excluded, columns.either(left_out, proved)) if self._crashes else None
        if excluded.all():
            formats = self._request.signature.results
            outputs = Outputs.of([np.zeros(batch.size, fmt.unsigned) for fmt in formats])
        else:
            outputs = self.call(self._with_stand_ins(x, excluded), batch.index, batch.index, again)
        unwritten, real = _without(outputs.crashed, excluded), ~excluded[outputs.isolated]
        self.left_unwritten |= unwritten is not None
        by_shape = {
            shape: found.without(np.flatnonzero(excluded))
            for shape, found in outputs.by_shape.items()
        }
        return outputs._replace(
            crashed=columns.either(unwritten, proved),
            left_out=left_out,
            skipped=skipped,
            isolated=outputs.isolated[real],
            raised=outputs.raised[real],
            by_shape=by_shape,
        )

    def _with_stand_ins(self, x: Columns, excluded: Mask | None) -> Columns:
        if excluded is not None:
            for bits, stand_in in zip(x, self._stand_in, strict=True):
                bits[excluded] = stand_in
        return x

    def _arguments(self, batch: Batch, mapped: Callable[[Columns], Columns] | None) -> Columns:
        x = [buffer[: batch.size] for buffer in self._buffers]
        if isinstance(batch, ConsecutiveBatch) and not batch.others and x[0].itemsize == 4:
            self._kernels["fill_consecutive"](self._buffer_at, batch.rows.first, batch.size)
        else:
            batch.write(x)
        return [*map(aligned_copy, mapped(x))] if mapped else x


def _without(mask: Mask | None, other: Mask | None) -> Mask | None:
    """The difference of two masks, in which None stands for an empty one."""
    if mask is None or other is None:
        return mask
    rest = mask & ~other
    return rest if rest.any() else None
