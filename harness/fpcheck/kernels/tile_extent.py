"""Finds which inputs make the next tile: those that share a rule, a region and a bucket."""

from typing import NamedTuple

from fpcheck.kernels import memory
from fpcheck.kernels.compiler import Array, Record, inline, kernel
from fpcheck.kernels.memory import address_of
from fpcheck.kernels.records import W, X, Y, Z
from fpcheck.kernels.scalars import choose, i64, larger, smaller, u64

_CHUNK = 64  # How many inputs `count_within` tests in one go.


class Extent(NamedTuple):
    """The inputs that may share a tile with its first."""

    first_x: int
    last_x: int
    first_y: int
    last_y: int


@inline
def holds(extent: Extent, x_bits: int, y_bits: int) -> bool:
    in_rows = (extent.first_x <= x_bits) & (x_bits <= extent.last_x)
    return in_rows & (extent.first_y <= y_bits) & (y_bits <= extent.last_y)


@inline
def holds_further(rule: Record, z_bits: int, w_bits: int) -> bool:
    """Whether a rule holds an input's third and fourth arguments. One that an op lacks is 0."""
    has_z = (rule.first[Z] <= z_bits) & (z_bits <= rule.last[Z])
    return bool(has_z & (rule.first[W] <= w_bits) & (w_bits <= rule.last[W]))


@kernel
def enter(work: Record, x_bits: int, y_bits: int) -> Extent:
    """Make an input's rule, region and bucket the current ones, and return the extent of its tile.

    Its further arguments are the workspace's `first_z` and `first_w`.
    """
    # The rules cover all inputs in order, so the search walks from the last one that was used.
    while True:
        rule = current_rule(work)
        in_row = (rule.first[X] <= x_bits) & (x_bits <= rule.last[X])
        in_column = (rule.first[Y] <= y_bits) & (y_bits <= rule.last[Y])
        if in_row & in_column & holds_further(rule, work.first_z, work.first_w):
            break
        # The first argument that lies outside the rule says which way to go.
        has_z = (rule.first[Z] <= work.first_z) & (work.first_z <= rule.last[Z])
        is_later = choose(has_z, work.first_w > rule.last[W], work.first_z > rule.last[Z])
        is_later = choose(in_column, is_later, y_bits > rule.last[Y])
        is_later = choose(in_row, is_later, x_bits > rule.last[X])
        work.rule_index += choose(is_later, 1, -1)
    rows, columns = work.rows, work.columns
    row = i64((x_bits >> rows.shift) - rows.first)
    column = i64((y_bits >> columns.shift) - columns.first)
    region = row * columns.count + column
    work.region_at = address_of(memory.region_at(work.regions_at, region))
    # The patterns in one region differ only in these bits.
    x_mask, y_mask = (u64(1) << rows.shift) - u64(1), (u64(1) << columns.shift) - u64(1)
    last_x = smaller(x_bits | x_mask, rule.last[X])
    if work.bucket_ends_at:
        last_x = smaller(last_x, _enter_bucket(work, x_bits))
    else:
        work.bucket_index = region
    first_y = larger(y_bits & ~y_mask, rule.first[Y])
    return Extent(x_bits, last_x, first_y, smaller(y_bits | y_mask, rule.last[Y]))


@inline
def _enter_bucket(work: Record, x_bits: int) -> int:
    """Make an input's bucket the current one, and return its last pattern."""
    ends, low, high = memory.longs_at(work.bucket_ends_at, 0), 0, work.bucket_count - 1
    latest = work.bucket_index
    if x_bits <= ends[latest] and (latest == 0 or ends[latest - 1] < x_bits):
        low = high = latest
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ends[middle] < x_bits else (low, middle)
    work.bucket_index = low
    last: int = ends[low]
    return last


@inline
def current_rule(work: Record) -> Record:
    return memory.rule_at(work.rules_at, work.rule_index)


@kernel
def count_within(extent: Extent, x_bits: Array, y_bits: Array, most: int) -> int:
    """How many inputs, from the first on, lie in an extent."""
    size = 0
    while size + _CHUNK <= most:
        outside = False
        for i in range(size, size + _CHUNK):
            outside |= not holds(extent, x_bits[i], y_bits[i])
        if outside:
            break
        size += _CHUNK
    while size < most and holds(extent, x_bits[size], y_bits[size]):
        size += 1
    return size


@inline
def gather(work: Record, x_bits: Array, y_bits: Array, most: int) -> int:
    """Make a tile of the inputs that lie in the first one's extent, and return its size."""
    extent = enter(work, u64(x_bits[0]), u64(y_bits[0]))
    has_all = not work.params.paired and x_bits[most - 1] <= extent.last_x  # Single inputs rise.
    work.count = size = most if has_all else count_within(extent, x_bits, y_bits, most)
    return size


@inline
def point(column: Record, base: int, low_at: int, high_at: int) -> None:
    column.base, column.low_at, column.high_at = base, low_at, high_at


@inline
def point_at_halves(work: Record) -> None:
    """Point the tile at its own arrays of the halves of 64-bit patterns."""
    point(work.x_bits, 0, address_of(work.low_x), address_of(work.high_x))
    point(work.y_bits, 0, address_of(work.low_y), address_of(work.high_y))
    point(work.z_bits, 0, address_of(work.low_z), address_of(work.high_z))
    point(work.w_bits, 0, address_of(work.low_w), address_of(work.high_w))
    point(work.results, 0, address_of(work.low_result), address_of(work.high_result))
    point(work.imaginaries, 0, address_of(work.low_imaginary), address_of(work.high_imaginary))


@kernel
def is_judged(work: Record, count: int) -> bool:
    """Whether tiles judge the current rule's inputs. Any that the rule leaves out are counted."""
    rule = current_rule(work)
    if not rule.judged:
        memory.rule_counts_at(work.rule_counts_at, work.rule_index).left_out += count
    return bool(rule.judged and not rule.reserved)
