"""An op's float64 pieces. A cell is fitted only once enough of a batch's inputs fall in it."""

import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fpcheck.kernels.records import DOUBLE_PIECE
from fpcheck.reference.doubles.cells import BINADE, Cell
from fpcheck.reference.doubles.fit import Fitter, Piece
from fpcheck.reference.table import Table
from fpcheck.storage import CacheEntry

FEWEST_INPUTS = 32  # A fit costs about as much as mpmath does for so many.
_NARROWEST = 8
_MOST_STORED = 1 << 15  # Cells of one op, which come to 20 MB. A worker holds up to twice as many.
_SECONDS_WORTH_STORING = 0.05


class DoubleTable:
    """Which piece an input gets depends only on its batch, so never on the cache or the workers."""

    def __init__(self, table: Table, entry: CacheEntry | None) -> None:
        self._fitter, self._entry = Fitter(table), entry
        self._cells: dict[tuple[int, int], Piece | int] = {}  # As `Fitter.fit` gives them.
        self._unstored_seconds = 0.0
        self._load()

    def cover(self, bits: NDArray[np.uint64]) -> Iterator[tuple[Piece, int, int]]:
        """The pieces for some rising inputs, each with the places from which and up to which."""
        start = 0
        while len(bits) - start >= FEWEST_INPUTS - 1:
            pattern, width = int(bits[start]), BINADE
            while True:
                first = pattern >> width << width
                found = self._cells.get((first, width))
                if not isinstance(found, int):
                    ends = np.array([first, first + (1 << width) - 1], np.uint64)
                    inside, stop = bits.searchsorted(ends, "right").tolist()
                    if stop - inside < FEWEST_INPUTS or width < _NARROWEST:
                        break
                    found = self._fit(Cell(first, width)) if found is None else found
                if not isinstance(found, int):
                    yield found, inside, stop
                    break
                width -= found
            start = stop

    def _fit(self, cell: Cell) -> Piece | int:
        if len(self._cells) > 2 * _MOST_STORED:
            self._cells.clear()
        started = time.perf_counter()
        found = self._cells[cell] = self._fitter.fit(cell)
        self._unstored_seconds += time.perf_counter() - started
        return found

    def store(self) -> None:
        """Add to the cache what has been fitted, and take up what other workers have added."""
        if self._entry and self._unstored_seconds > _SECONDS_WORTH_STORING:
            self._unstored_seconds = 0.0
            self._load()
            # The widest are kept, since every search for a narrower one passes through them.
            cells = sorted(self._cells, key=lambda cell: -cell[1])[:_MOST_STORED]
            self._entry.write(b"".join(_as_bytes(cell, self._cells[cell]) for cell in cells))

    def _load(self) -> None:
        stored = np.frombuffer((self._entry and self._entry.read()) or b"", DOUBLE_PIECE)
        for place, (first, width, halvings) in enumerate(
            stored[["first", "width", "halvings"]].tolist()
        ):
            if (first, width) not in self._cells:
                self._cells[first, width] = halvings or stored[place, ...].copy()


def _as_bytes(cell: tuple[int, int], found: Piece | int) -> bytes:
    if isinstance(found, int):
        record = np.zeros((), DOUBLE_PIECE)
        (record["first"], record["width"]), record["halvings"] = cell, found
        return record.tobytes()
    return found.tobytes()
