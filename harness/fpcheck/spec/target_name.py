"""How targets are spelt, on the command line and in known issues."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from fpcheck.errors import UsageError, unknown_name

# A known-issues file may be shared with machines that have libraries which this one lacks.
LIBRARIES = ("numpy", "libm", "cupy", "torch", "torch-cuda", "jax", "jax-cuda")


@dataclass(frozen=True)
class TargetName:
    spelling: str
    kind: Literal["library", "python", "shared library"]
    place: str  # A library's or module's name, or an absolute path.
    symbol: str = ""

    @classmethod
    def parse(cls, text: str, folder: Path = Path()) -> Self:
        """Paths are taken from `folder`."""
        place, colon, symbol = text.strip().rpartition(":")
        if not colon:
            name = symbol.lower()
            if name in LIBRARIES:
                return cls(name, "library", name)
            if "." in name:
                raise UsageError(f"the target {text} names no function; write {text}:function")
            raise unknown_name("target", text, LIBRARIES)
        if not place or not symbol:
            raise UsageError(f"the target {text} must be file:function or module:function")
        path = str((folder / Path(place).expanduser()).resolve())
        if place.endswith(".py"):
            return cls(text.strip(), "python", path, symbol)
        if "/" in place or {".so", ".dylib"} & set(Path(place).suffixes):
            return cls(text.strip(), "shared library", path, symbol)
        return cls(text.strip(), "python", place, symbol)

    def same(self, other: "TargetName") -> bool:
        return self.spelling == other.spelling or (
            (self.place, self.symbol) == (other.place, other.symbol)
        )

    def __str__(self) -> str:
        return self.spelling
