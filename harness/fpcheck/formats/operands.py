"""An op's arguments as one integer, its key, so that pairs can be ordered and spanned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fpcheck.formats.format import Bits, Format
from fpcheck.formats.spans import Box, Span


@dataclass(frozen=True)
class Operands:
    """A key has the first argument's pattern above the second's."""

    format: Format
    count: int = 1

    @property
    def width(self) -> int:
        return self.format.width * self.count

    @property
    def dtype(self) -> np.dtype[Any]:
        """Pairs of 64-bit patterns are Python's integers."""
        return np.dtype(f"u{max(self.width // 8, 1)}" if self.width <= 64 else object)

    @property
    def everything(self) -> Span:
        return Span(0, (1 << self.width) - 1)

    def key(self, patterns: Sequence[int]) -> int:
        """A second pattern is ignored where the op has one argument."""
        return patterns[0] << self.format.width | patterns[1] if self.count > 1 else patterns[0]

    def patterns(self, key: int) -> tuple[int, ...]:
        return divmod(key, 1 << self.format.width) if self.count > 1 else (key,)

    def values(self, key: int) -> list[float]:
        return [self.format.value(bits) for bits in self.patterns(key)]

    def hex(self, key: int) -> list[str]:
        return [self.format.hex(bits) for bits in self.patterns(key)]

    def join(self, arguments: Sequence[Bits]) -> Bits:
        keys = arguments[0].astype(self.dtype, copy=False)
        if self.count > 1:
            keys = keys << self.format.width | arguments[1].astype(self.dtype)
        return keys

    def split(self, keys: Bits) -> list[Bits]:
        width = self.format.width
        parts = [keys >> width, keys & (1 << width) - 1] if self.count > 1 else [keys]
        return [part.astype(self.format.unsigned, copy=False) for part in parts]

    def mirror(self, arguments: Sequence[Bits]) -> list[Bits]:
        """A pair swapped, or a single float negated."""
        sign = self.format.unsigned.type(self.format.sign_bit)
        return [*arguments[::-1]] if self.count > 1 else [np.bitwise_xor(arguments[0], sign)]

    def box(self, keys: Span) -> Box:
        """The smallest that holds a span of keys."""
        first, last = self.patterns(keys.first), self.patterns(keys.last)
        if self.count > 1 and first[0] != last[0]:
            return Span(first[0], last[0]), Span(0, (1 << self.format.width) - 1)
        return tuple(map(Span, first, last))
