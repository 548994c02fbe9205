"""Draws the inputs of samples. Python calls these as it does `entry_points`."""

from fpcheck.kernels import memory
from fpcheck.kernels.compiler import Record, inline
from fpcheck.kernels.memory import longs_at, words_at
from fpcheck.kernels.scalars import choose, i64, larger, smaller, u32, u64

_GOLDEN = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio, whose multiples are spread evenly.
_ODD = 0x2545F4914F6CDD1D  # A product with this sets neighbouring seeds far apart.


def draw_strata(
    out_at: int, size: int, count: int, strata_at: int, skipped: int, seed: int
) -> None:
    """Draw patterns of 4 or 8 bytes from some `records.STRATUM`s, after the first `skipped`.

    A stratum gives one pattern at random from each of some equal stretches.
    """
    index = 0
    while count:
        stratum = memory.stratum_at(strata_at, index)
        first, stretch = stratum.first, stratum.size // stratum.count
        longer = stratum.size - stretch * stratum.count
        taken = smaller(stratum.count - skipped, count)
        key, spread = _noise(u64(seed), first), _spread(stretch)
        if size == 4:
            for i in range(taken):
                place = _place(key, stretch, longer, spread, skipped + i)
                words_at(out_at, 0)[i] = u32(first + place)
        else:
            for i in range(taken):
                longs_at(out_at, 0)[i] = first + _place(key, stretch, longer, spread, skipped + i)
        index, out_at, count, skipped = index + 1, out_at + size * taken, count - taken, 0


@inline
def _place(key: int, stretch: int, longer: int, spread: int, number: int) -> int:
    """A place in one of a stratum's stretches, the first `longer` of which have one more."""
    offset = _below(_noise(key, number), spread, stretch + (number < longer))
    place: int = u64(number * stretch + smaller(number, longer) + offset)
    return place


def draw_partners(out_at: int, size: int, count: int, x_at: int, patches_at: int, run: int) -> None:
    """Draw a y of 4 or 8 bytes for each x. Each `run` of them has a `records.PATCH`."""
    start = index = 0
    while start < count:
        patch = memory.local_copy(memory.patch_at(patches_at, index))
        stop, spread = smaller(start + run, count), _spread(patch.size - 1)
        if size == 4:
            for i in range(u64(start), u64(stop)):
                x_bits = u64(words_at(x_at, 0)[i])
                words_at(out_at, 0)[i] = u32(_in_patch(patch, spread, x_bits, i))
        else:
            for i in range(u64(start), u64(stop)):
                longs_at(out_at, 0)[i] = _in_patch(patch, spread, longs_at(x_at, 0)[i], i)
        start, index = stop, index + 1


@inline
def _in_patch(patch: Record, spread: int, x_bits: int, number: int) -> int:
    offset = u64(_below(_noise(patch.seed, number), spread, patch.size))
    y_bits = (patch.first + (x_bits & patch.follows) + offset) & patch.kept
    bits: int = smaller(larger(y_bits, patch.lowest), patch.highest)
    return bits


@inline
def _spread(number: int) -> int:
    """A number with a 1 for each of another's bits, from its highest 1 down."""
    for k in range(6):
        number |= number >> (1 << k)
    return number


@inline
def _below(noise: int, spread: int, limit: int) -> int:
    """A random number under a limit, which is over half the spread.

    Unless the limit is a power of two, the lower numbers are twice as likely as the others.
    """
    number = i64(noise) & spread
    folded: int = choose(number < limit, number, number - limit)
    return folded


@inline
def _noise(seed: int, place: int) -> int:
    """64 random bits for any place in a stream.

    It multiplies only halves, since a vector without AVX-512 has no product of 64 bits.
    """
    noise = u64(seed) * u64(_ODD) + u64(place) * u64(_GOLDEN)
    for _ in range(2):
        low, high = u64(u32(noise)), noise >> u64(32)
        noise = low * high + (low << u64(32) | high)
    mixed: int = noise
    return mixed
