"""What an adapter is asked for, and what it gives."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from fpcheck.errors import UnavailableError
from fpcheck.formats.format import BOOL, Format
from fpcheck.spec.target_name import TargetName

# In every array library `round` takes halves to even, which is C's `rint`. The op is C's `round`.
_FALSE_FRIENDS = {"round"}


@dataclass(frozen=True)
class Request:
    """One op of one target, between two formats."""

    target: TargetName
    op_names: tuple[str, ...]  # The op's own name, then its aliases. Empty if there is no op.
    source: Format
    result: Format

    @property
    def working(self) -> Format:
        """With --to, a library works in the wider format, and its own cast does the rest."""
        return self.result if self.result.width > self.source.width else self.source

    @property
    def working_result(self) -> Format:
        return BOOL if self.result == BOOL else self.working

    def unavailable(self) -> UnavailableError:
        formats = self.source.name
        if self.result.name not in (self.source.name, BOOL.name):
            formats += f" to {self.result.name}"
        return UnavailableError(f"{self.target} has no {self.op_names[0]} for {formats}")

    def candidates(self, modules: Iterable[Any]) -> Iterator[tuple[str, Callable[..., Any]]]:
        """The functions that go by one of the op's names, with their full names."""
        for module in modules:
            for name in self.op_names:
                if name not in _FALSE_FRIENDS and callable(function := getattr(module, name, None)):
                    yield f"{module.__name__}.{name}", function


@dataclass(frozen=True)
class Origin:
    """Where a function comes from, and what it runs on."""

    function: str
    # The first is the library that holds the function, which a known issue's `versions` is about.
    versions: dict[str, str] = field(default_factory=dict)
    profile: str | None = None  # That of its published bounds.
    cpu: str = ""
    cpu_features: tuple[str, ...] = ()
    gpu: str | None = None

    @property
    def version(self) -> str | None:
        return next(iter(self.versions.values()), None)


@dataclass(frozen=True)
class Function:
    apply: Callable[[Any], Any]  # An array of the target's library in; anything at all out.
    origin: Origin


class Arrays(Protocol):
    """Passes bit patterns to and from an array library with no copy.

    The patterns are NumPy's unsigned integers, or CuPy's for a library on the GPU.
    """

    versions: dict[str, str]

    def wrap(self, bits: Any, fmt: Format) -> Any: ...

    def unwrap(self, output: Any) -> tuple[str, Any]:
        """The output's dtype, and a NumPy or CuPy array of any type with the same bits."""

    def load(self, request: Request) -> Function:
        """The library's own function."""
