"""Where a result is worse than its baseline, region by region.

Totals cannot show that. A range can get far worse and stay below the largest error of all, and new
failures in one range can be outnumbered by those that were mended in another.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, product

from fpcheck.formats import spans, text
from fpcheck.formats.format import Format
from fpcheck.formats.spans import Box, Span, Spans
from fpcheck.results.model import ERROR_NOISE, Change, Result

_SHOWN_RANGES = 3  # For each way of being worse.
_LEAST_DIGITS, _MOST_DIGITS = 3, 17


def changed_regions(old: Result, new: Result) -> list[int]:
    """The regions whose outputs differ."""
    digests = enumerate(zip(old.regions.digest, new.regions.digest, strict=True))
    return [index for index, (before, after) in digests if before != after]


def has_risen(before: float, after: float) -> bool:
    """Whether an error has risen by more than errors are good to."""
    return after > before * (1 + 1e-9) + ERROR_NOISE


def worse_ranges(old: Result, new: Result) -> Iterator[Change]:
    """The ranges with a larger error, more failures or more misrounded results, the worst first.

    A region is named for only the first of those that holds.
    """
    changed, before, after = changed_regions(old, new), old.regions.max_ulp, new.regions.max_ulp
    if changed and not (before and after):
        advice = (
            "this baseline is too old to tell whether the changed outputs are worse; "
            "review them, and run `fpcheck accept` again"
        )
        yield Change(kind="other", text=advice)
        return
    # A digest of 0 is that of a region whose results are all correctly rounded.
    risen = [i for i in changed if new.regions.digest[i] and has_risen(before[i], after[i])]

    def larger_error(regions: Sequence[int]) -> str:
        return times_worse(before[regions[0]], after[regions[0]])

    yield from _changes(new, {i: _factor(before[i], after[i]) for i in risen}, larger_error)
    named = set(risen)
    for name in "failed", "misrounded":
        rises = _rises(_counts(old, name), _counts(new, name))
        rises = {index: rise for index, rise in rises.items() if index not in named}
        yield from _more(name, rises, new)
        named.update(rises)


def times_worse(before: float, after: float) -> str:
    """A rise of the largest error, as in "116x worse (max ULP 2 -> 232)"."""
    factor = _factor(before, after)
    digits = f"{factor:.0f}" if 10 <= factor < 1e6 else f"{factor:.3g}"
    size = "slightly" if digits == "1" else f"{digits}x"
    return f"{size} worse (max ULP {before:.7g} -> {after:.7g})"


def _factor(before: float, after: float) -> float:
    """How many times an error has grown. One under a half is as good as a result can be."""
    return max(after / max(before, 0.5), 1.0)


def _counts(result: Result, name: str) -> Sequence[int]:
    """Each region's count, or none if an older baseline has dropped them."""
    stored: list[int] = getattr(result.regions, name)
    return stored if getattr(result.counts, name) else [0] * len(result.regions.digest)


def _rises(before: Sequence[int], after: Sequence[int]) -> dict[int, int]:
    return {
        i: now - was for i, (was, now) in enumerate(zip(before, after, strict=False)) if now > was
    }


def _more(name: str, rises: Mapping[int, int], result: Result) -> Iterator[Change]:
    return _changes(
        result, rises, lambda regions: f"{sum(rises[i] for i in regions):,} more {name}"
    )


def _changes(
    result: Result, worse: Mapping[int, float], describe: Callable[[Sequence[int]], str]
) -> Iterator[Change]:
    """A change for each of the worst few ranges. `describe` gets its regions, the worst first."""
    boxes = {index: boxes_of([index], result)[0] for index in worse}
    left = sorted(worse, key=lambda index: -worse[index])
    for number in range(1, _SHOWN_RANGES + 1):
        if not left:
            return
        # Neighbours that are only a little worse would blur where the damage is.
        alike = [index for index in left if worse[index] >= math.sqrt(worse[left[0]])]
        sides = _signs(result, boxes[left[0]])
        alike = [index for index in alike if _signs(result, boxes[index]) == sides]
        box = next(b for b in boxes_of(sorted(alike), result) if _holds(b, boxes[left[0]]))
        inside = [index for index in alike if _holds(box, boxes[index])]
        left = [index for index in left if index not in inside]
        rest = f"; and so in {len(left):,} more regions" * bool(left and number == _SHOWN_RANGES)
        yield Change(kind="other", text=f"{place(result, box)}: {describe(inside)}{rest}")


def _signs(result: Result, box: Box) -> list[int]:
    typed = zip(result.signature.arguments, box, strict=True)
    return [span.first & fmt.sign_bit for fmt, span in typed]


def _holds(outer: Box, inner: Box) -> bool:
    return all(a.first <= b.first and b.last <= a.last for a, b in zip(outer, inner, strict=True))


def boxes_of(chosen: Sequence[int], result: Result) -> list[Box]:
    """The inputs of some regions, whose numbers rise."""
    regions, axes = result.regions, result.inputs.axes
    shift, first, columns = regions.second or (0, 0, 1)
    # For each set of chosen columns, the rows that have it.
    rows: dict[Spans, list[Span]] = {}
    for row, indices in groupby(chosen, lambda index: index // columns):
        across = spans.union(spans.region(first + index % columns, shift) for index in indices)
        rows.setdefault(across, []).append(spans.region(regions.first + row, regions.shift))
    return sorted(
        (*box, *map(spans.hull, axes[2:]))
        for across, down in rows.items()
        for box in product(*map(spans.intersection, (spans.union(down), across), axes))
    )


def place(result: Result, box: Box) -> str:
    """An op and a range of its inputs in round numbers, as in "gelu from -4 to -3"."""
    signature = result.signature
    ranges = [*map(_values, signature.arguments, box, result.inputs.axes)]
    if box[1:]:
        return f"{result.op} for {', '.join(map('{} {}'.format, signature.names, ranges))}"
    return f"{result.op} {ranges[0]}"


def _values(fmt: Format, span: Span, axis: Spans) -> str:
    if span.size == 1:
        return f"at {text.decimal(fmt, span.first)}"
    # A region ends just short of a round number, which is where the next one begins.
    goes_on = spans.contains(axis, span.last + 1) and (span.last + 1) % fmt.sign_bit
    is_round = span.last % 2 and goes_on and not fmt.is_integer
    low, high = sorted((fmt.value(span.first), fmt.value(span.last + bool(is_round))))
    if low != low or high != high or (span.first ^ span.last) & fmt.sign_bit:
        return f"from {fmt.hex(span.first)} to {fmt.hex(span.last)}"
    return f"from {_rounded(low, high - low)} to {_rounded(high, high - low)}"


def _rounded(end: float, width: float) -> str:
    """An end of a range, in as few digits as move it by under a hundredth of the range's width."""
    spellings = (f"{end:.{digits}g}" for digits in range(_LEAST_DIGITS, _MOST_DIGITS + 1))
    near = next((each for each in spellings if abs(float(each) - end) <= width / 100), end)
    return repr(float(near)).removesuffix(".0")
