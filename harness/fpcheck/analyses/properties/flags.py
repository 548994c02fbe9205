"""A call raises the exception flags that C's Annex F demands, and none that it forbids."""

from collections.abc import Iterator

import numpy as np

from fpcheck.analyses.analysis import Scope, Sweep
from fpcheck.analyses.properties.annex_f import SIGN_OPS, Exceptions, FlagSets, flags_where
from fpcheck.analyses.properties.quiet import Quiet
from fpcheck.analyses.properties.status import Codes, StatusProperty
from fpcheck.analyses.summary import Part
from fpcheck.formats import columns
from fpcheck.formats.columns import Columns, Mask, Places
from fpcheck.inputs.batch import Batch
from fpcheck.results.model import Result
from fpcheck.targets.broadcasting import VECTOR_LENGTH
from fpcheck.targets.fp_status import ALL_FLAGS, CAN_READ_FLAGS, FLAG_NAMES, INVALID, UNDERFLOW
from fpcheck.targets.guard import Outputs
from fpcheck.targets.target import Origin, Request

_MISSING_SHIFT = 8  # A witness's code has the spurious flags, and above those the missing ones.
# Bisection takes about two calls for each input that it pins, so a check's batches share a limit.
_MOST_PINNED, _FEWEST_PINNED_IN_BATCH = 1 << 17, 2


class Flags(StatusProperty):
    name = "flags"
    counted = "over {:,} inputs"
    calls_target = True
    kinds = (*FLAG_NAMES, *(flag << _MISSING_SHIFT for flag in FLAG_NAMES))

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep)
        op = self.job.definition
        # C leaves signalling NaNs open, unless an implementation says that it supports them.
        self._nans_signal = Quiet in self.job.analyses and op.family not in SIGN_OPS
        self._most_pinned = max(
            _MOST_PINNED // self.job.inputs.batch_count, _FEWEST_PINNED_IN_BATCH
        )

    @classmethod
    def empty(cls, regions: int, rules: int) -> Part:
        return super().empty(regions, rules) | {"unfinished_batches": np.zeros((), np.uint64)}

    @classmethod
    def findings(cls, part: Part, scope: Scope, result: Result) -> Result:
        result = super().findings(part, scope, result)
        result.properties[cls.name].has_more = bool(part["unfinished_batches"])
        return result

    @classmethod
    def obstacle(cls, request: Request, origin: Origin) -> str | None:
        if not CAN_READ_FLAGS:
            return "fpcheck reads them only on x86-64 and aarch64"
        if request.target.arrays != "numpy":
            return "only C functions, NumPy and functions over its arrays report them"
        if request.layout in ("shuffled", "broadcast"):
            return f"the {request.layout} layout mixes in other inputs"
        return None

    def violations(
        self, batch: Batch, x: Columns, outputs: Outputs, is_checked: Mask, exceptions: Exceptions
    ) -> Codes:
        forbidden = ALL_FLAGS & ~exceptions.deserved
        if not self.job.definition.correctly_rounded:  # An undeserved underflow is left open.
            forbidden &= ~flags_where(~exceptions.has_nan, UNDERFLOW)
        if outputs.status.ndim:
            raised, due = outputs.status.astype(np.uint8), exceptions.due
            due = due | flags_where(exceptions.is_signalling, INVALID * self._nans_signal)
            spurious, missing = raised & forbidden, due & ~raised
        else:
            spurious = self._bisect(batch, x, int(outputs.status), forbidden * is_checked)
            missing = np.zeros_like(spurious)
        codes: Codes = missing.astype(np.uint16) << _MISSING_SHIFT | spurious
        return codes

    def _bisect(self, batch: Batch, x: Columns, raised: int, forbidden: FlagSets) -> FlagSets:
        """The spurious flags of each input, from calls on ever fewer of those that forbid one."""
        spurious, is_excused = np.zeros(batch.size, np.uint8), None

        def raises(flag: int, places: Places) -> bool:
            padded = np.resize(places, max(len(places), VECTOR_LENGTH))
            found = self.sweep.feeder.call(columns.select(x, padded), batch.index, batch.index)
            return bool(found.status & flag)

        def culprits(flag: int, places: Places, from_end: bool = False) -> Iterator[int]:
            """Those of some inputs that raise a flag, which together they do."""
            halves = np.array_split(places, 2)[:: -1 if from_end else 1] if places[1:].size else []
            is_explained = False
            for half in halves:
                if raises(flag, half):
                    is_explained = True
                    yield from culprits(flag, half, from_end)
            if not is_explained:  # It is one input, or it takes several, and the first is blamed.
                yield int(places[0])

        for flag in (flag for flag in FLAG_NAMES if raised & flag):
            suspects = np.flatnonzero(forbidden & flag)
            # If nothing else was in the call, it counts even if it does not happen again.
            if len(suspects) < batch.size and not (suspects.size and raises(flag, suspects)):
                continue
            if is_excused is None:
                is_excused = self.is_excused(x)
            # Excused violations must not use up the limit, and so hide the others.
            for group in suspects[is_excused[suspects]], suspects[~is_excused[suspects]]:
                if len(group) == len(suspects) or (group.size and raises(flag, group)):
                    spurious[self._pinned(culprits(flag, group), culprits(flag, group, True))] |= (
                        flag
                    )
            if not (spurious & flag).any():
                spurious[suspects[np.argmin(is_excused[suspects])]] |= flag
        return spurious

    def _pinned(self, rising: Iterator[int], falling: Iterator[int]) -> list[int]:
        """All the culprits or, if they are too many, the first ones and the last."""
        found = [place for _, place in zip(range(self._most_pinned), rising, strict=False)]
        if len(found) == self._most_pinned and (last := next(falling)) != found[-1]:
            self.part["unfinished_batches"] += np.uint64(1)
            found.append(last)
        return found

    @classmethod
    def detail(cls, code: int) -> str:
        parts = ("raises", code & ALL_FLAGS), ("does not raise", code >> _MISSING_SHIFT)
        return " and ".join(
            f"{verb} {', '.join(name for flag, name in FLAG_NAMES.items() if flags & flag)}"
            for verb, flags in parts
            if flags
        )
