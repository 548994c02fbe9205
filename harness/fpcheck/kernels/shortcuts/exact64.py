"""Clears a tile of 64-bit inputs in which every result is right, and has no error to speak of."""

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, kernel
from fpcheck.kernels.estimate.locate import is_directed
from fpcheck.kernels.estimate.scaled import locate_scaled, power_of_two
from fpcheck.kernels.memory import totals_at
from fpcheck.kernels.rules.classify import classify
from fpcheck.kernels.rules.compare import matches
from fpcheck.kernels.rules.flushing import InputFlush
from fpcheck.kernels.scalars import i32
from fpcheck.kernels.shortcuts.scattered import ORDINARY_EXPONENT
from fpcheck.kernels.tally.coarse import rounded
from fpcheck.kernels.tally.signed import size_of, spread_of_copies, tally_checked


@kernel
def clear_exact_tile(work: Record, piece: Record, rule: Record) -> bool:
    """Tally a tile of a constant or a line, if it can be cleared."""
    if not work.takes_shortcuts:
        return False
    params, count, wrong, error = work.params, work.count, i32(0), 0.0
    if piece.kind == records.CONSTANT:
        truth = locate_scaled(work, 0, piece.sticky, params)
        no_flush = InputFlush(False, 0.0)
        error, outcome = classify(work.x[0], truth.expected, truth, no_flush, rule, params)
        wrong = i32((outcome != 0) | (rounded(size_of(error)) != 0))
        for i in range(count):
            wrong = i32(wrong | (not matches(work.got[i], truth.expected, True)))
    else:
        # A float with a negligible remainder rounds to itself, but only to nearest.
        if is_directed(params) & (piece.sticky != 0) | (abs(piece.scale) >= ORDINARY_EXPONENT):
            return False
        down = power_of_two(-work.exponent[0])
        for i in range(count):
            is_same = (work.got[i] * down == work.anchor[i]) & (work.remainder[i] == 0)
            wrong = i32(wrong | (not is_same) | (work.anchor[i] == 0))
    return _tally_unless(work, wrong, error)


@kernel
def clear_exact_integers(work: Record) -> bool:
    """Tally a tile of integers, whose anchors say how far off they are, if none is off at all."""
    wrong = i32(not work.takes_shortcuts)
    for i in range(work.count):
        wrong = i32(wrong | (work.anchor[i] != 0))
    return _tally_unless(work, wrong, 0.0)


@kernel
def _tally_unless(work: Record, wrong: int, error: float) -> bool:
    if not wrong:
        work.shortcut_counts[records.EXACT64] += 1
        tally_checked(work, work.count, spread_of_copies(error, work.count))
        totals_at(work.totals_at, 0).histogram[0] += work.count
    return not wrong
