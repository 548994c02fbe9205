"""A seeded sample of one argument whose density varies from span to span."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.columns import Columns
from fpcheck.formats.format import Bits, Format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Span, Spans
from fpcheck.inputs.source import ScatteredSource
from fpcheck.kernels.records import STRATUM
from fpcheck.native.library import load_kernels
from fpcheck.storage import checksum

Strata: TypeAlias = NDArray[np.void]  # Rising `records.STRATUM`s, which do not overlap.
_SPARSE = 64  # A stratum with fewer inputs than this is too sparse to fit a piece to.
LONGEST_STRATUM = 1 << 62  # No span that has inputs is longer.


class Stratified(ScatteredSource):
    """Each stratum has one input in each of some equal stretches, so all rise and none repeats."""

    kind = "sample"

    def __init__(
        self,
        signature: Signature,
        axis: Spans,
        strata: Strata,
        seed: int,
        batch_size: int,
        sparse_cost: int = 1,
    ) -> None:
        """An input of a sparse stratum fills as much of a batch as `sparse_cost` others."""
        super().__init__(signature, (axis,), batch_size)
        self.seed, self._strata, counts = seed, strata, strata["count"]
        self._costs = np.where(counts < _SPARSE, min(sparse_cost, batch_size), 1)
        self._before = np.append(0, counts.cumsum())
        self._cost_before = np.append(0, (counts * self._costs).cumsum())
        self.size = int(self._before[-1])
        self.batch_count = int(self._cost_before[-1] - self._costs[-1]) // batch_size + 1

    @property
    def checksum(self) -> str:
        return checksum(self._strata.tobytes())

    def count(self, batches: Iterable[int]) -> int:
        return sum(self.inputs_before(index + 1) - self.inputs_before(index) for index in batches)

    def inputs_before(self, index: int) -> int:
        if index == self.batch_count:
            return self.size
        cost = index * self.batch_size
        place = self._cost_before.searchsorted(cost, "right") - 1
        return int(self._before[place] - (self._cost_before[place] - cost) // self._costs[place])

    def _columns(self, index: int) -> Columns:
        start, stop = self.inputs_before(index), self.inputs_before(index + 1)
        place = self._before.searchsorted(start, "right") - 1
        skipped = start - int(self._before[place])
        return [draw(self.signature.source, self._strata[place:], skipped, stop - start, self.seed)]


def draw(fmt: Format, strata: Strata, skipped: int, count: int, seed: object) -> Bits:
    """So many inputs of some strata, after the first `skipped`."""
    drawn = np.empty(count, fmt.wide.unsigned)
    load_kernels()["draw_strata"](
        drawn.ctypes.data, drawn.itemsize, count, strata.ctypes.data, skipped, noise_of(seed)
    )
    return drawn.astype(fmt.unsigned, copy=False)


def noise_of(seed: object) -> int:
    """63 random bits that depend only on a seed."""
    return int(checksum(seed), 16) >> 1


def stratify(singles: Bits, counts: Sequence[tuple[Span, float]], size: int, seed: int) -> Strata:
    """Strata with `size` inputs in all, if there is room, among which are the `singles`.

    `counts` says how many inputs each of some spans should have, roughly. They may overlap.
    """
    ends = np.array([span for span, _ in counts], np.uint64).reshape(-1, 2)
    ends = np.concatenate([ends, np.repeat(singles.astype(np.uint64), 2).reshape(-1, 2)])
    # A cut after the last of all patterns wraps round to 0, and so does the last stratum's end.
    firsts = np.union1d(ends[:, 0], ends[:, 1] + np.uint64(1))
    strata = np.zeros(len(firsts), STRATUM)
    strata["first"], strata["size"] = (
        firsts,
        np.diff(firsts, append=np.uint64(0)).clip(1, LONGEST_STRATUM),
    )
    sizes, density = strata["size"].astype(float), np.zeros(len(strata))
    starts, stops = firsts.searchsorted(ends[:, 0]), firsts.searchsorted(ends[:, 1], "right")
    for (span, count), start, stop in zip(counts, starts.tolist(), stops.tolist(), strict=False):
        density[start:stop] += count / span.size
    density[starts[len(counts) :]] = 1
    strata["count"] = _rounded(_spilt(density * sizes, sizes, size), noise_of(seed) / 2**63)
    kept: Strata = strata[strata["count"] > 0]
    return kept


def _spilt(
    wanted: NDArray[np.float64], sizes: NDArray[np.float64], size: int
) -> NDArray[np.float64]:
    """Counts that add up to `size`. What a full stratum has no room for goes to the others."""
    while True:
        is_full = (wanted := np.minimum(wanted, sizes)) == sizes
        if (movable := wanted[~is_full].sum()) > 0:
            wanted[~is_full] *= max(size - wanted[is_full].sum(), 0) / movable
        if (wanted <= sizes).all():
            return wanted


def _rounded(wanted: NDArray[np.float64], offset: float) -> NDArray[np.float64]:
    """Whole counts with the same sum. Each is rounded up with a chance that is its fraction."""
    whole = np.floor(wanted)
    # Keeping the offset from 0 and 1 leaves room for the sums' own rounding.
    steps = np.floor((wanted - whole).cumsum() + min(max(offset, 0.01), 0.99))
    return np.asarray(whole + np.diff(steps, prepend=0))
