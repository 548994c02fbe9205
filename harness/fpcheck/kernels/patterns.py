"""Reads the bit patterns of formats that may be narrower than float32."""

from fpcheck.kernels.compiler import inline
from fpcheck.kernels.memory import WORD, bytes_at, doubles_at, halves_at, words_at
from fpcheck.kernels.scalars import single_value, u32


@inline
def wide_result(patterns_at: int, size: int, results_at: int, i: int) -> int:
    """The float32 pattern of result `i`, which has `size` bytes. A narrow one is looked up."""
    if size == WORD:
        pattern = words_at(results_at, i)[0]
    elif size == 2:
        pattern = words_at(patterns_at, halves_at(results_at, i)[0])[0]
    else:
        pattern = words_at(patterns_at, bytes_at(results_at, i)[0])[0]
    wide: int = u32(pattern)
    return wide


@inline
def input_value(values_at: int, bits: int) -> float:
    """An argument's value. Without a table of values, its pattern is read as a float32's."""
    return doubles_at(values_at, bits)[0] if values_at else single_value(bits)
