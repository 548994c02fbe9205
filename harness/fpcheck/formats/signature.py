"""The formats of an op's arguments and of its results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fpcheck.formats import spans
from fpcheck.formats.columns import Columns, Point
from fpcheck.formats.format import Format
from fpcheck.formats.spans import Axes


@dataclass(frozen=True)
class Signature:
    arguments: tuple[Format, ...]  # One for each column, so two for a complex number.
    result: Format  # With the rounding mode.
    second_result: Format | None = None

    @classmethod
    def of(cls, source: Format, result: Format, arity: int = 1) -> Self:
        """The signature of an op whose arguments all have one format."""
        return cls(arity * (source,), result)

    @property
    def source(self) -> Format:
        """The first argument's format, which is what --dtype names."""
        return self.arguments[0]

    @property
    def arity(self) -> int:
        return len(self.arguments)

    @property
    def inputs(self) -> tuple[Format, ...]:
        """The format of each array that a target takes."""
        return self.arguments[:: 2 if self.source.is_complex else 1]

    @property
    def outputs(self) -> tuple[Format, ...]:
        """The format of each array that a target returns."""
        return (self.result, self.second_result) if self.second_result else (self.result,)

    @property
    def results(self) -> tuple[Format, ...]:
        """The format of each column of results."""
        return self.outputs * (2 if self.result.is_complex else 1)

    @property
    def is_plain(self) -> bool:
        """Whether it has one result, from one or two real arguments of the same format."""
        is_uniform = self.arguments in ((self.source,), (self.source, self.source))
        return is_uniform and not (self.source.is_complex or self.second_result)

    def of_result(self, place: int) -> "Signature":
        """The signature of one of two results alone."""
        return Signature(self.arguments, self.outputs[place])

    @property
    def names(self) -> list[str]:
        """What to call each argument's column."""
        if self.source.is_complex:
            numbers = "z" if self.arity == 2 else "xy"
            return [f"{part} {number}" for number in numbers for part in ("Re", "Im")]
        return [*"xyz"[: self.arity]]

    @property
    def input_bits(self) -> int:
        return sum(fmt.width for fmt in self.arguments)

    @property
    def everything(self) -> Axes:
        return tuple(map(spans.everything, self.arguments))

    def values(self, point: Point) -> list[float]:
        return [fmt.value(bits) for fmt, bits in zip(self.arguments, point, strict=True)]

    def hex(self, point: Sequence[int]) -> list[str]:
        """An input as a result file holds it. A record's unused patterns are dropped."""
        return [fmt.hex(int(bits)) for fmt, bits in zip(self.arguments, point, strict=False)]

    def result_hex(self, patterns: Sequence[int]) -> str | list[str]:
        """A result as a result file holds it: one pattern, or a list if it has two columns."""
        found = [fmt.hex(int(bits)) for fmt, bits in zip(self.results, patterns, strict=False)]
        return found if found[1:] else found[0]

    def columns(self, points: Sequence[Point]) -> Columns:
        return [
            np.array([point[place] for point in points], fmt.unsigned)
            for place, fmt in enumerate(self.arguments)
        ]

    def widen(self, x: Columns) -> Columns:
        """The same inputs, with float32 patterns in the place of any narrower ones."""
        return [fmt.widen(bits) for fmt, bits in zip(self.arguments, x, strict=True)]
