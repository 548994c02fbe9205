"""How a library's function is called for an op, where that is not just on the op's own arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Call(NamedTuple):
    names: tuple[str, ...] = ()  # What libraries call the function, if not the op's own names.
    fixed: tuple[tuple[int, Any], ...] = ()  # Each fixed argument's place and value, in order.
    parameters: tuple[tuple[str, float], ...] = ()  # Those that do not have their default.
    is_derivative: bool = False
    integers: tuple[int, ...] = ()  # The places of the fixed arguments that are C's int.

    def with_fixed(self, free: Sequence[Any]) -> list[Any]:
        """All of the function's arguments, given those that are not fixed."""
        arguments = list(free)
        for place, value in self.fixed:
            arguments.insert(place, value)
        return arguments
