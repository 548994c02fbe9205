"""How a run tells its caller what it is doing. This base class says nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    @contextmanager
    def building(self, op: str) -> Iterator[Callable[[float], None]]:
        """Yields a function to call with the fraction done, which a cached table never calls."""
        yield lambda fraction: None

    @contextmanager
    def sweeping(self, title: str, inputs: int) -> Iterator[Callable[[int], None]]:
        """Yields a function to call with the number of inputs done."""
        yield lambda done: None

    @contextmanager
    def searching(self, title: str, inputs: int) -> Iterator[Callable[[int, float], None]]:
        """Yields a function to call with the number of inputs tried, and the largest error."""
        yield lambda done, worst: None
