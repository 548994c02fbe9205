"""The cells along one side of a heat map, each with its label and its tick."""

import math
from typing import TypedDict

from fpcheck.formats import spans, text
from fpcheck.formats.format import Format
from fpcheck.formats.spans import Spans

_LABEL_DIGITS, _MOST_DIGITS = 6, 17
# A tick's text is within so much of its cell's width, and within so much of its value.
_OF_WIDTH, _OF_VALUE = 0.01, 0.0005


class Cell(TypedDict):
    label: str
    tick: str
    centred: bool  # Whether the tick stands in the middle, and not at the lower edge.


def cells_along(fmt: Format, axis: Spans, shift: int, first: int, count: int) -> dict[int, Cell]:
    """The regions that hold an input, by their numbers from `first`, in order of rising value."""
    numbers = spans.everything(fmt) if fmt.is_integer else spans.inside(fmt, -math.inf, math.inf)
    cells = []
    for index in range(count):
        if held := spans.intersection([spans.region(first + index, shift)], axis):
            lowest = min(spans.hull(held), key=lambda bits: spans.ordinal(fmt, bits))
            cell = _cell(fmt, spans.intersection(held, numbers), spans.without(held, numbers))
            cells.append((spans.ordinal(fmt, lowest), -lowest, index, cell))
    return {index: cell for *_, index, cell in sorted(cells)}


def _cell(fmt: Format, numbers: Spans, nans: Spans) -> Cell:
    if not numbers:
        return Cell(label="NaN", tick="NaN", centred=True)
    low, high = sorted(map(fmt.value, spans.hull(numbers)))
    # Both ends take as many digits as tell them apart.
    ends = ([f"{end:.{n}g}" for end in (low, high)] for n in range(_LABEL_DIGITS, _MOST_DIGITS + 1))
    label = next((" to ".join(each) for each in ends if each[0] != each[1]), None)
    label = label or text.decimal(fmt, numbers[0].first).removesuffix(".0")
    slack = min(_OF_WIDTH * (high - low), _OF_VALUE * abs(low))
    tick = label if low == high else _shortest(low, slack)
    return Cell(label=label + " and NaN" * bool(nans), tick=tick, centred=low == high)


def _shortest(value: float, slack: float) -> str:
    """The value in the fewest digits that come within `slack` of it, or else in seventeen."""
    texts = [f"{value:.{digits}g}" for digits in range(1, _MOST_DIGITS + 1)]
    near = [each for each in texts if abs(float(each) - value) <= slack]
    return min(near or texts[-1:], key=len)
