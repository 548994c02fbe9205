"""How targets are spelt, on the command line and in known issues."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from fpcheck.errors import UsageError, unknown_name

ARRAY_LIBRARIES = ("numpy", "cupy", "torch", "torch-cuda", "jax", "jax-cuda")
LIBRARIES = ("numpy", "libm", *ARRAY_LIBRARIES[1:])
GPU_LIBRARIES = ("cupy", "torch-cuda", "jax-cuda")


@dataclass(frozen=True)
class TargetName:
    spelling: str
    kind: Literal["library", "python", "callable", "shared library", "cuda"]
    place: str  # A library's or module's name, or an absolute path.
    symbol: str = ""
    arrays: str = "numpy"  # Whose arrays it takes.
    nvrtc_flags: tuple[str, ...] = ()
    label: str | None = None  # Its name in results, if that is not its spelling.
    function: Callable[[Any], Any] | None = field(default=None, repr=False)
    mode: bytes | None = field(default=None, repr=False)  # The caller's floating-point mode.

    @classmethod
    def parse(
        cls,
        text: str,
        folder: Path = Path(),
        arrays: str = "numpy",
        nvrtc_flags: tuple[str, ...] = (),
    ) -> Self:
        """Paths are taken from `folder`. `arrays` is for Python functions."""
        text = text.strip()
        place, colon, symbol = text.rpartition(":")
        if not colon:
            name = symbol.lower()
            if name in LIBRARIES:
                return cls(name, "library", name, arrays="numpy" if name == "libm" else name)
            if "." in name:
                raise UsageError(f"the target {text} names no function; write {text}:function")
            raise unknown_name("target", text, LIBRARIES)
        if not place or not symbol:
            raise UsageError(f"the target {text} must be file:function or module:function")
        path = str((folder / Path(place).expanduser()).resolve())
        if place.endswith(".cu"):
            return cls(text, "cuda", path, symbol, "cupy", nvrtc_flags)
        if place.endswith(".py"):
            return cls(text, "python", path, symbol, array_library(arrays))
        if "/" in place or {".so", ".dylib"} & set(Path(place).suffixes):
            return cls(text, "shared library", path, symbol)
        return cls(text, "python", place, symbol, array_library(arrays))

    @property
    def on_gpu(self) -> bool:
        return self.arrays in GPU_LIBRARIES

    def same(self, other: "TargetName") -> bool:
        return self.spelling in (other.spelling, other.label) or (
            (self.place, self.symbol) == (other.place, other.symbol)
        )

    def __str__(self) -> str:
        return self.label or self.spelling


def array_library(name: str) -> str:
    if name.lower() not in ARRAY_LIBRARIES:
        raise unknown_name("array library", name, ARRAY_LIBRARIES)
    return name.lower()
