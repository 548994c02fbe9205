"""The GPU's kernels. Each function is one thread's work, and uses the CPU's per-input code.

`fpcheck.native.build` turns them into PTX itself, so CuPy's forced flush-to-zero never applies.
"""

from typing import NamedTuple

from fpcheck.kernels.classify import Flush, classify, read_rule, unary_flush
from fpcheck.kernels.compiler import (
    Record,
    atomic,
    batch_at,
    bits_of_double,
    bytes_at,
    choose,
    doubles_at,
    halves_at,
    inline,
    kernel,
    larger,
    rule_at,
    single_value,
    smaller,
    strip_at,
    u32,
    widen,
    words_at,
)
from fpcheck.kernels.estimate import estimate_input, find_piece, input_value, wide_result
from fpcheck.kernels.locate import locate, read_grid
from fpcheck.kernels.records import (
    ANY_FAULT,
    BLOCK,
    EXCUSED,
    FAULT_CLASSES,
    FLUSHED,
    MISROUNDED,
    STRIP_THREADS,
    UNDECIDED,
    UNMEASURED,
)
from fpcheck.kernels.tally import digest_term, misrounded_bin, rounded

# A thread keeps six counters in one register, since an array would live in slow memory.
_FIELD, _FIELDS = 10, 6
assert 1 << _FIELD > BLOCK // STRIP_THREADS
_FIELD_MASK = (1 << _FIELD) - 1


class _Failures(NamedTuple):
    """`records.FAILURES` by value."""

    number: int
    first: int
    last: int
    partner_first: int
    partner_last: int
    faults: int


@kernel
def fill_strips(batch_address: int, thread: int) -> None:
    """Write the inputs, and their float64 values for the strips that a formula estimates."""
    batch = batch_at(batch_address, 0)
    strip = strip_at(batch.strips_at, thread // STRIP_THREADS)
    for turn in range(_turns(strip, thread)):
        i = turn * STRIP_THREADS + thread % STRIP_THREADS
        (bits, partner), place = _arguments(strip, i), strip.offset + i
        _store(batch.inputs_at, batch.input_bytes, place, bits)
        if strip.formula >= 0:
            doubles_at(batch.anchors_at, place)[0] = input_value(batch.input_values_at, bits)
        if batch.grid.paired:
            _store(batch.partners_at, batch.input_bytes, place, partner)
            doubles_at(batch.remainders_at, place)[0] = input_value(batch.input_values_at, partner)


@inline
def _arguments(strip: Record, i: int) -> tuple[int, int]:
    row = i if strip.width == 1 else widen(u32(i) // u32(strip.width))
    return strip.first + row, strip.partner + i - row * strip.width


@inline
def _store(array_at: int, size: int, i: int, bits: int) -> None:
    if size == 4:
        words_at(array_at, i)[0] = bits
    elif size == 2:
        halves_at(array_at, i)[0] = bits
    else:
        bytes_at(array_at, i)[0] = bits


@kernel
def judge_strips(batch_address: int, thread: int) -> None:
    """Neighbouring threads take neighbouring inputs, and add their tallies to the strip's."""
    batch = batch_at(batch_address, 0)
    strip = strip_at(batch.strips_at, thread // STRIP_THREADS)
    rule, grid = read_rule(rule_at(batch.rules_at, strip.rule)), read_grid(batch.grid)
    piece = find_piece(batch.pieces_at, batch.piece_count, strip.first)
    checked = misrounded = flushed = digest = faults = low_bins = high_bins = 0
    max_error = max_absolute = 0.0
    failures = excused = _Failures(0, 1 << 32, 0, 1 << 32, 0, 0)

    for turn in range(_turns(strip, thread)):
        i = turn * STRIP_THREADS + thread % STRIP_THREADS
        (bits, partner), place = _arguments(strip, i), strip.offset + i
        if strip.formula >= 0:
            anchor = doubles_at(batch.anchors_at, place)[0]
            remainder = doubles_at(batch.remainders_at, place)[0] if grid.paired else 0.0
            bound = doubles_at(batch.bounds_at, place)[0]
        else:
            if bits > widen(piece.last):
                piece = find_piece(batch.pieces_at, batch.piece_count, bits)
            anchor, remainder, bound = estimate_input(piece, bits)
        truth, x = locate(anchor, remainder, bound, grid), input_value(batch.input_values_at, bits)
        result = wide_result(batch.wide_patterns_at, batch.result_bytes, batch.results_at, place)
        # The host judges a strip again if a pair in it may have been flushed.
        flush = unary_flush(x, grid)
        flush = Flush(flush.possible & (not grid.paired), flush.result)
        error, outcome = classify(x, single_value(result), truth, flush, rule, grid)

        if outcome & UNDECIDED:
            slot = atomic(batch, "leftover_count", "add", 0, 1)
            if slot < batch.leftover_capacity:
                leftover = words_at(batch.leftovers_at, 4 * slot)
                leftover[0], leftover[1], leftover[2] = bits, partner, result
                leftover[3] = thread // STRIP_THREADS
            continue
        checked += 1
        flushed += (outcome & FLUSHED) != 0
        max_error = larger(max_error, error)
        if error > 0:
            max_absolute = larger(max_absolute, rounded(error) * truth.ulp)
        histogram_bin = 0
        if outcome & MISROUNDED:
            misrounded += 1
            digest += widen(digest_term(bits, result))
            digest += 4 * grid.paired * widen(digest_term(partner, result))
            histogram_bin = misrounded_bin(error)
        if not outcome & UNMEASURED:
            low_bins += choose(histogram_bin < _FIELDS, 1, 0) << _FIELD * (histogram_bin % _FIELDS)
            high_bins += choose(histogram_bin < _FIELDS, 0, 1) << _FIELD * (histogram_bin % _FIELDS)
        if outcome & ANY_FAULT:
            for index in range(FAULT_CLASSES):
                faults += (outcome >> index & 1) << _FIELD * index
            if outcome & EXCUSED:
                excused = _with_failure(excused, bits, partner, outcome)
            else:
                failures = _with_failure(failures, bits, partner, outcome)

    region, totals = strip.region, strip.totals
    atomic(region, "checked", "add", 0, checked)
    if max_error > 0:
        atomic(region, "max_error", "umax", 0, bits_of_double(rounded(max_error)))
        atomic(totals, "max_absolute_error", "umax", 0, bits_of_double(max_absolute))
    if misrounded:
        atomic(region, "misrounded", "add", 0, misrounded)
        atomic(region, "digest", "add", 0, digest)
    if flushed:
        atomic(totals, "flushed", "add", 0, flushed)
    for index in range(_FIELDS):
        if low_bins >> _FIELD * index & _FIELD_MASK:
            atomic(totals, "histogram", "add", index, low_bins >> _FIELD * index & _FIELD_MASK)
        if high_bins >> _FIELD * index & _FIELD_MASK:
            count = high_bins >> _FIELD * index & _FIELD_MASK
            atomic(totals, "histogram", "add", _FIELDS + index, count)
        if faults >> _FIELD * index & _FIELD_MASK:
            atomic(totals, "faults", "add", index, faults >> _FIELD * index & _FIELD_MASK)
    _add_failures(region.failures, failures)
    _add_failures(region.excused, excused)


@inline
def _turns(strip: Record, thread: int) -> int:
    turns: int = (strip.count - thread % STRIP_THREADS + STRIP_THREADS - 1) // STRIP_THREADS
    return turns


@inline
def _with_failure(found: _Failures, bits: int, partner: int, outcome: int) -> _Failures:
    return _Failures(
        found.number + 1,
        smaller(found.first, bits),
        bits,
        smaller(found.partner_first, partner),
        larger(found.partner_last, partner),
        found.faults | outcome & ANY_FAULT,
    )


@inline
def _add_failures(failures: Record, found: _Failures) -> None:
    if found.number:
        atomic(failures, "count", "add", 0, found.number)
        atomic(failures, "first", "umin", 0, found.first)
        atomic(failures, "last", "umax", 0, found.last)
        atomic(failures, "partner_first", "umin", 0, found.partner_first)
        atomic(failures, "partner_last", "umax", 0, found.partner_last)
        atomic(failures, "faults", "or", 0, found.faults)
