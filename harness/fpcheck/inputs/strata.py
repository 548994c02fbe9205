"""A seeded sample of one argument whose density varies from span to span."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.columns import Columns
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Span, Spans
from fpcheck.inputs.source import ScatteredSource
from fpcheck.kernels.records import BATCH_SIZE, STRATUM
from fpcheck.native.library import load_kernels
from fpcheck.storage import checksum

# A stratum with fewer inputs than this goes to mpmath, so each of those fills this much of a batch.
_SPARSE, _SPARSE_COST = 64, 256


class Stratified(ScatteredSource):
    """Strata are spans that do not overlap. Each has one input in each of some equal stretches."""

    kind = "sample"

    def __init__(
        self,
        signature: Signature,
        axis: Spans,
        counts: Sequence[tuple[Span, float]],
        size: int,
        seed: int,
    ) -> None:
        """`counts` says how many inputs each of some spans should have. They may overlap."""
        super().__init__(signature, (axis,))
        self.seed, self._noise = seed, int(checksum(seed), 16)
        self._strata = _fitting_batches(_strata(counts, size, self._noise / 2**64))
        drawn = self._strata["count"]
        self.size = int(drawn.sum())
        # A batch takes the strata that begin in its half-batch of work, and none is longer.
        costs = np.where(drawn < _SPARSE, drawn * _SPARSE_COST, drawn)
        shares = (costs.cumsum() - costs) // (BATCH_SIZE // 2)
        self._starts = np.flatnonzero(np.diff(shares, prepend=-1, append=-1)).tolist()
        self.batch_count = len(self._starts) - 1

    @property
    def checksum(self) -> str:
        return checksum(self._strata.tobytes())

    def count(self, batches: Iterable[int]) -> int:
        return sum(int(self._strata_of(index)["count"].sum()) for index in batches)

    def _strata_of(self, index: int) -> NDArray[np.void]:
        return self._strata[self._starts[index] : self._starts[index + 1]]

    def _columns(self, index: int) -> Columns:
        return [draw(self._strata_of(index), self._noise)]


def draw(strata: NDArray[np.void], noise: int) -> NDArray[np.uint64]:
    """The inputs of some rising `records.STRATUM`s."""
    drawn = np.empty(sum(strata["count"].tolist()), np.uint64)
    load_kernels()["draw_strata"](drawn.ctypes.data, strata.ctypes.data, len(strata), noise)
    return drawn


def _strata(counts: Sequence[tuple[Span, float]], size: int, offset: float) -> NDArray[np.void]:
    """`records.STRATUM`s with `size` inputs in all, if there is room. `offset` rounds counts."""
    cuts = sorted({cut for span, _ in counts for cut in (span.first, span.last + 1)})
    place, strata = {cut: i for i, cut in enumerate(cuts)}, np.zeros(len(cuts) - 1, STRATUM)
    strata["first"] = np.array(cuts[:-1], np.uint64)
    strata["size"] = [
        min(stop - first, 1 << 62) for first, stop in pairwise(cuts)
    ]  # Gaps are longer.
    sizes, density = strata["size"].astype(float), np.zeros(len(strata))
    for span, count in counts:
        density[place[span.first] : place[span.last + 1]] += count / span.size
    # What a full stratum has no room for goes to the others, in proportion.
    wanted = np.minimum(density, 1) * sizes
    for _ in range(8):
        is_full = wanted >= sizes
        if (movable := wanted[~is_full].sum()) > 0:
            wanted[~is_full] *= (size - wanted[is_full].sum()) / movable
        wanted = np.minimum(wanted, sizes)
    whole = np.floor(wanted)
    strata["count"] = whole + np.diff(np.floor((wanted - whole).cumsum() + offset), prepend=0)
    roomiest = np.argmax(np.minimum(strata["count"], sizes - strata["count"]))
    spare = int(strata["size"][roomiest]) - int(strata["count"][roomiest])
    strata["count"][roomiest] += min(size - int(strata["count"].sum()), spare)
    kept: NDArray[np.void] = strata[strata["count"] > 0]
    return kept


def _fitting_batches(strata: NDArray[np.void]) -> NDArray[np.void]:
    """The same inputs, in strata that each fill at most half a batch."""
    most = BATCH_SIZE // 2
    parts = -(-strata["count"] // most)
    split = strata.repeat(parts)
    before = (np.arange(len(split)) - (parts.cumsum() - parts).repeat(parts)) * most
    stretch = split["size"] // split["count"]
    is_last = before + most >= split["count"]
    split["first"] += (before * stretch).astype(np.uint64)
    split["size"] = np.where(is_last, split["size"] - before * stretch, most * stretch)
    split["count"] = np.minimum(split["count"] - before, most)
    return split
