"""The GPU's kernel that gives every result which no shortcut cleared to the one classifier."""

from fpcheck.kernels import records
from fpcheck.kernels.compiler import Record, inline, reload_from_here
from fpcheck.kernels.estimate.locate import locate
from fpcheck.kernels.estimate.pointwise import estimate_input
from fpcheck.kernels.gpu import layout, tally
from fpcheck.kernels.gpu.intrinsics import atomic, highest_bit
from fpcheck.kernels.memory import device_undecided_at, piece_at, rule_at, strip_at, words_at
from fpcheck.kernels.patterns import input_value
from fpcheck.kernels.records import WARP
from fpcheck.kernels.rules import flushing
from fpcheck.kernels.rules.classify import classify
from fpcheck.kernels.scalars import i64, single_value, u32
from fpcheck.kernels.tally.errors import Y_WEIGHT, digest_term
from fpcheck.kernels.tally.signed import spread_of_copies


def judge_strips(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    """Classify and tally the inputs that are marked as doubtful. Close calls go to the host."""
    strip = strip_at(batch.strips_at, strip_index)
    found = tally.new_tally()
    tally.begin(found)
    failures = tally.new_failures()
    excused = tally.new_failures()
    tally.empty_ranges(failures)
    tally.empty_ranges(excused)
    classified = u32(0)
    warp, lane = thread // WARP, thread % WARP
    for number in range(warp, layout.tile_count(strip, strip.tile_length), threads // WARP):
        tile = layout.tile_of(strip, strip.tile_length, number)
        doubtful = i64(layout.doubtful_mask(batch, tile, lane)[0])
        # Each lane goes straight to its next doubtful input, so a warp classifies them together.
        while doubtful:
            reload_from_here()
            turn = highest_bit(doubtful)
            doubtful ^= 1 << turn
            classified = u32(classified + 1)
            i = tile.start + lane + WARP * turn
            x_bits, y_bits = layout.arguments_at(layout.read_inputs(strip), i)
            result = words_at(batch.wide_results_at, strip.offset + i)[0]
            error, ulp, outcome = _classify_input(batch, strip, i, x_bits, result)
            if outcome & records.UNDECIDED:
                _set_aside(batch, strip_index, x_bits, y_bits, result)
                continue
            found.checked += 1
            found.flushed += (outcome & records.FLUSHED) != 0
            tally.add_spread(found, spread_of_copies(error, 1), ulp)
            if outcome & records.MISROUNDED:
                term = digest_term(x_bits, result)
                if batch.params.paired:
                    term = u32(term + Y_WEIGHT * digest_term(y_bits, result))
                tally.count_misrounded(found, term, error, not outcome & records.UNMEASURED)
            if outcome & records.ANY_FAULT:
                tally.count_faults(found, outcome)
                if outcome & records.EXCUSED:
                    tally.count_failure(excused, x_bits, y_bits, outcome)
                else:
                    tally.count_failure(failures, x_bits, y_bits, outcome)

    if classified:
        atomic(strip, "classified", "add", 0, classified)
        tally.add_tally(strip, found)
        tally.add_failures(strip.region.failures, failures)
        tally.add_failures(strip.region.excused, excused)


@inline
def _classify_input(
    batch: Record, strip: Record, i: int, x_bits: int, result: int
) -> tuple[float, float, int]:
    """The error, the ULP and the outcome of a strip's input `i`."""
    if strip.kind == records.FORMULA:
        anchor, remainder, bound = layout.formula_estimate(batch, strip.offset + i)
    else:
        anchor, remainder, bound = estimate_input(piece_at(batch.pieces_at, strip.piece), x_bits)
    truth = locate(anchor, remainder, bound, batch.params)
    reload_from_here()
    rule = rule_at(batch.rules_at, strip.rule)
    x = input_value(batch.input_values_at, x_bits)
    # No pair counts as flushed here. The host judges a strip again if one in it may have been.
    flush = flushing.of_input_or_pair(x, flushing.InputFlush(False, 0.0), batch.params)
    error, outcome = classify(x, single_value(result), truth, flush, rule, batch.params)
    return error, truth.ulp, outcome


@inline
def _set_aside(batch: Record, strip_index: int, x_bits: int, y_bits: int, result: int) -> None:
    """Keep a close call for the host, which can tell from the count if some did not fit."""
    slot = atomic(batch, "undecided_count", "add", 0, 1)
    if slot < batch.undecided_capacity:
        undecided = device_undecided_at(batch.undecided_at, slot)
        undecided.x_bits, undecided.y_bits = x_bits, y_bits
        undecided.result = result
        undecided.strip = strip_index
