"""What an adapter is asked for, and what it gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fpcheck.errors import UnavailableError
from fpcheck.formats.format import Format
from fpcheck.spec.target_name import TargetName


@dataclass(frozen=True)
class Request:
    """One op of one target, between two formats."""

    target: TargetName
    op_names: tuple[str, ...]  # The op's own name, then its aliases.
    source: Format
    result: Format

    def unavailable(self) -> UnavailableError:
        formats = self.source.name
        if self.result.name not in (self.source.name, "bool"):
            formats += f" to {self.result.name}"
        return UnavailableError(f"{self.target} has no {self.op_names[0]} for {formats}")


@dataclass(frozen=True)
class Origin:
    """Where a function comes from."""

    function: str
    # The first is the library that holds the function, which a known issue's `versions` is about.
    versions: dict[str, str] = field(default_factory=dict)
    profile: str | None = None  # That of its published bounds.

    @property
    def version(self) -> str | None:
        return next(iter(self.versions.values()), None)


@dataclass(frozen=True)
class Function:
    apply: Callable[[Any], Any]  # A NumPy array of the source format in; anything at all out.
    origin: Origin
