"""The GPU's kernels on either side of the target: they make its inputs and widen its results."""

from fpcheck.kernels.compiler import Record, inline
from fpcheck.kernels.gpu.layout import arguments_at, read_inputs
from fpcheck.kernels.memory import bytes_at, halves_at, local_copy, strip_at, words_at
from fpcheck.kernels.patterns import wide_result


def fill_strips(shared_batch: Record, strip_index: int, thread: int, threads: int) -> None:
    """Write the inputs, which are float32 patterns or else pairs of one or two bytes each."""
    batch = local_copy(shared_batch)
    strip = strip_at(batch.strips_at, strip_index)
    inputs = read_inputs(strip)
    offset = strip.offset
    if shared_batch.params.paired:
        for i in range(thread, strip.count, threads):
            x_bits, y_bits = arguments_at(inputs, i)
            _store_narrow(batch.inputs_at, batch.input_bytes, offset + i, x_bits)
            _store_narrow(batch.y_bits_at, batch.input_bytes, offset + i, y_bits)
    else:
        for i in range(thread, strip.count, threads):
            words_at(batch.inputs_at, offset + i)[0] = inputs.first_x + i


@inline
def _store_narrow(array_at: int, size: int, i: int, bits: int) -> None:
    if size == 2:
        halves_at(array_at, i)[0] = bits
    else:
        bytes_at(array_at, i)[0] = bits


def widen_strips(shared_batch: Record, strip_index: int, thread: int, threads: int) -> None:
    """Look up the float32 pattern of each result of one or two bytes."""
    batch = local_copy(shared_batch)
    strip = strip_at(batch.strips_at, strip_index)
    wide = words_at(batch.wide_results_at, 0)
    for i in range(strip.offset + thread, strip.offset + strip.count, threads):
        wide[i] = wide_result(batch.wide_patterns_at, batch.result_bytes, batch.results_at, i)
