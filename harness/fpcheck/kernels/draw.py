"""Draws the inputs of samples. Python calls these as it does `entry_points`."""

from fpcheck.kernels import memory
from fpcheck.kernels.compiler import Record, inline
from fpcheck.kernels.memory import longs_at, words_at
from fpcheck.kernels.scalars import double_of_bits, i64, larger, smaller, u32, u64

_BITS_OF_ONE = 0x3FF << 52
_ODD = 0x2545F4914F6CDD1D  # A product with this sets neighbouring seeds far apart.
_BELOW_EXACT = 2.0**52  # A product of a fraction and a length under this stays under that length.


def draw_strata(
    out_at: int, size: int, count: int, strata_at: int, skipped: int, seed: int
) -> None:
    """Draw patterns of 4 or 8 bytes from some `records.STRATUM`s, after the first `skipped`.

    A stratum gives one pattern at random from each of some equal stretches.
    """
    index, key = 0, u64(seed) * u64(_ODD)
    while count:
        stratum = memory.stratum_at(strata_at, index)
        first, stretch = stratum.first, stratum.size // stratum.count
        longer, taken = (
            stratum.size - stretch * stratum.count,
            smaller(stratum.count - skipped, count),
        )
        if size == 4:
            for i in range(taken):
                words_at(out_at, 0)[i] = u32(_in_stretch(key, first, stretch, longer, skipped + i))
        else:
            for i in range(taken):
                longs_at(out_at, 0)[i] = _in_stretch(key, first, stretch, longer, skipped + i)
        index, out_at, count, skipped = index + 1, out_at + size * taken, count - taken, 0


@inline
def _in_stretch(key: int, first: int, stretch: int, longer: int, number: int) -> int:
    """A pattern in one of a stratum's stretches, the first `longer` of which have one more."""
    start, length = (
        first + u64(number * stretch + smaller(number, longer)),
        stretch + (number < longer),
    )
    noise = _noise(key, start)
    fraction = double_of_bits(i64(noise >> u64(12)) | _BITS_OF_ONE) - 1
    # A fraction has 52 bits, so in a longer stretch the lowest bits need noise of their own.
    lowest = i64(noise & u64(0xFFF)) * (length > _BELOW_EXACT)
    bits: int = start + u64(smaller(i64(fraction * length) ^ lowest, length - 1))
    return bits


def draw_partners(out_at: int, size: int, count: int, x_at: int, patches_at: int, run: int) -> None:
    """Draw a y of 4 or 8 bytes for each x. Each `run` of them has a `records.PATCH`."""
    start = index = 0
    while start < count:
        patch, stop = (
            memory.local_copy(memory.patch_at(patches_at, index)),
            smaller(start + run, count),
        )
        if size == 4:
            for i in range(u64(start), u64(stop)):
                words_at(out_at, 0)[i] = u32(_in_patch(patch, u64(words_at(x_at, 0)[i]), i))
        else:
            for i in range(u64(start), u64(stop)):
                longs_at(out_at, 0)[i] = _in_patch(patch, longs_at(x_at, 0)[i], i)
        start, index = stop, index + 1


@inline
def _in_patch(patch: Record, x_bits: int, place: int) -> int:
    noise = _noise(patch.seed, place)
    offset = noise & patch.spread
    # The spread is under twice the reach, so what is beyond that comes back inside.
    offset = smaller(offset, offset - patch.reach - u64(1))
    y_bits = (patch.first + (x_bits & patch.follows) + offset) & patch.kept
    bits: int = smaller(larger(y_bits, patch.lowest), patch.highest)
    return bits


@inline
def _noise(seed: int, place: int) -> int:
    """SplitMix64 (Steele, Lea and Flood), which can start at any place in its stream."""
    noise = seed + place * u64(0x9E3779B97F4A7C15)
    noise = (noise ^ (noise >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    noise = (noise ^ (noise >> u64(27))) * u64(0x94D049BB133111EB)
    mixed: int = noise ^ noise >> u64(31)
    return mixed
