"""The GPU's kernel that gives every result which no shortcut cleared to the one classifier."""

from fpcheck.kernels.compiler import (
    Record,
    atomic,
    highest_bit,
    i64,
    inline,
    piece_at,
    reload_from_here,
    rule_at,
    single_value,
    strip_at,
    u32,
    words_at,
)
from fpcheck.kernels.estimate.locate import locate, read_format_params
from fpcheck.kernels.estimate.pointwise import estimate_input, input_value
from fpcheck.kernels.gpu.layout import (
    arguments_at,
    doubtful_mask,
    read_inputs,
    tile_count,
    tile_of,
)
from fpcheck.kernels.gpu.surely_passing import formula_estimate
from fpcheck.kernels.gpu.tally import (
    Largest,
    add_checked,
    add_failures,
    add_faults,
    no_failures,
    no_misrounded,
    with_error,
    with_failure,
    with_faults,
    with_misrounded,
)
from fpcheck.kernels.records import (
    ANY_FAULT,
    EXCUSED,
    FLUSHED,
    FORMULA,
    MISROUNDED,
    UNDECIDED,
    UNMEASURED,
    WARP,
)
from fpcheck.kernels.rules.classify import Flush, classify, read_rule, unary_flush
from fpcheck.kernels.tally.outcomes import digest_term


def judge_strips(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    """Classify and tally the inputs that are marked as doubtful. Close calls become leftovers."""
    strip = strip_at(batch.strips_at, strip_index)
    classified = checked = flushed = u32(0)
    misrounded, largest, faults = no_misrounded(), Largest(0.0, 0.0), 0
    failures = excused = no_failures()

    lane = thread % WARP
    for number in range(thread // WARP, tile_count(strip, strip.tile_length), threads // WARP):
        tile = tile_of(strip, strip.tile_length, number)
        doubtful = i64(doubtful_mask(batch, tile, lane)[0])
        # Each lane goes straight to its next doubtful input, so a warp classifies them together.
        while doubtful:
            reload_from_here()
            turn = highest_bit(doubtful)
            doubtful ^= 1 << turn
            classified = u32(classified + 1)
            i = tile.start + lane + WARP * turn
            bits, partner = arguments_at(read_inputs(strip), i)
            result = words_at(batch.wide_results_at, strip.offset + i)[0]
            error, ulp, outcome = _classify_input(batch, strip, i, bits, result)
            if outcome & UNDECIDED:
                _set_aside(batch, strip_index, bits, partner, result)
                continue
            checked, largest = u32(checked + 1), with_error(largest, error, ulp)
            flushed = u32(flushed + ((outcome & FLUSHED) != 0))
            if outcome & MISROUNDED:
                term = digest_term(bits, result)
                if batch.params.paired:
                    term = u32(term + 4 * digest_term(partner, result))
                misrounded = with_misrounded(misrounded, term, error, not outcome & UNMEASURED)
            if outcome & ANY_FAULT:
                faults = with_faults(faults, outcome)
                if outcome & EXCUSED:
                    excused = with_failure(excused, bits, partner, outcome)
                else:
                    failures = with_failure(failures, bits, partner, outcome)

    if classified:
        atomic(strip, "classified", "add", 0, classified)
        add_checked(strip, checked, misrounded, largest)
        add_faults(strip.totals, faults)
        add_failures(strip.region.failures, failures)
        add_failures(strip.region.excused, excused)
    if flushed:
        atomic(strip.totals, "flushed", "add", 0, flushed)


@inline
def _classify_input(
    batch: Record, strip: Record, i: int, bits: int, result: int
) -> tuple[float, float, int]:
    """The error, the ULP and the outcome of a strip's input `i`."""
    if strip.kind == FORMULA:
        anchor, remainder, bound = formula_estimate(batch, strip.offset + i)
    else:
        anchor, remainder, bound = estimate_input(piece_at(batch.pieces_at, strip.piece), bits)
    truth = locate(anchor, remainder, bound, read_format_params(batch.params))
    reload_from_here()
    params, rule = read_format_params(batch.params), read_rule(rule_at(batch.rules_at, strip.rule))
    x = input_value(batch.input_values_at, bits)
    # The host judges a strip again if a pair in it may have been flushed.
    flush = unary_flush(x, params)
    flush = Flush(flush.possible & (not params.paired), flush.result)
    error, outcome = classify(x, single_value(result), truth, flush, rule, params)
    return error, truth.ulp, outcome


@inline
def _set_aside(batch: Record, strip_index: int, bits: int, partner: int, result: int) -> None:
    """Keep a close call for the host, which can tell from the count if some did not fit."""
    slot = atomic(batch, "undecided_count", "add", 0, 1)
    if slot < batch.undecided_capacity:
        leftover = words_at(batch.undecided_at, 4 * slot)
        leftover[0], leftover[1], leftover[2], leftover[3] = bits, partner, result, strip_index
