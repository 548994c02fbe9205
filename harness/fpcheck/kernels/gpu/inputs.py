"""The GPU's kernels on either side of the target: they make its inputs and widen its results."""

from fpcheck.kernels.compiler import Record, bytes_at, halves_at, inline, strip_at, words_at
from fpcheck.kernels.estimate.pointwise import wide_result
from fpcheck.kernels.gpu.layout import arguments_at, read_inputs


def fill_strips(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    """Write the inputs, which are float32 patterns or else pairs of one or two bytes each."""
    strip = strip_at(batch.strips_at, strip_index)
    inputs, offset = read_inputs(strip), strip.offset
    inputs_at, partners_at, size = batch.inputs_at, batch.partners_at, batch.input_bytes
    if batch.params.paired:
        for i in range(thread, strip.count, threads):
            bits, partner = arguments_at(inputs, i)
            _store_narrow(inputs_at, size, offset + i, bits)
            _store_narrow(partners_at, size, offset + i, partner)
    else:
        for i in range(thread, strip.count, threads):
            words_at(inputs_at, offset + i)[0] = inputs.first + i


@inline
def _store_narrow(array_at: int, size: int, i: int, bits: int) -> None:
    if size == 2:
        halves_at(array_at, i)[0] = bits
    else:
        bytes_at(array_at, i)[0] = bits


def widen_strips(batch: Record, strip_index: int, thread: int, threads: int) -> None:
    """Look up the float32 pattern of each result of one or two bytes."""
    strip = strip_at(batch.strips_at, strip_index)
    patterns_at, size, results_at = batch.wide_patterns_at, batch.result_bytes, batch.results_at
    wide = words_at(batch.wide_results_at, 0)
    for i in range(strip.offset + thread, strip.offset + strip.count, threads):
        wide[i] = wide_result(patterns_at, size, results_at, i)
