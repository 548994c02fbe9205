"""How targets and layouts are spelt, on the command line and in known issues."""

import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from fpcheck.exceptions import UsageError, unknown_name

Choice = TypeVar("Choice", bound=str)

ARRAY_LIBRARIES = ("numpy", "cupy", "torch", "torch-cuda", "jax", "jax-cuda")
LIBRARIES = ("numpy", "libm", *ARRAY_LIBRARIES[1:])
GPU_LIBRARIES = ("cupy", "torch-cuda", "jax-cuda")
DISPATCHING_LIBRARIES = ("numpy", "torch")
LAYOUTS = (
    "contiguous",
    "reversed",
    "strided",
    "unaligned",
    "inplace",
    "shuffled",
    "tail",
    "ragged",
    "broadcast",
)
# In a known issue, this comes before a label that was given with the Python API's `name`.
LABEL_PREFIX = "name:"

# In a function's name, these stand for each op's name, and for the suffix of C's float functions.
OP_FIELD, SUFFIX_FIELD = "{op}", "{f}"
C_SUFFIXES = ".c", ".cc", ".cpp"

# A target is spelt name[SIMD path]@interpreter. A file's name may hold brackets or an @ too.
_SPELLING = re.compile(
    rf"(?P<plain>.*?:[\w.:{{}}]+|(?i:{'|'.join(LIBRARIES)}))"
    r"(\[(?P<path>[^]]*)\])?(@(?P<python>.*))?"
)


@dataclass(frozen=True)
class TargetName:
    """A target as the user named it, parsed but not loaded."""

    spelling: str
    kind: Literal["library", "python", "callable", "shared library", "array function", "cuda"]
    place: str  # An absolute path, or a name that Python or the system's loader knows.
    symbol: str = ""
    arrays: str = "numpy"  # The library whose arrays it takes.
    nvrtc_flags: tuple[str, ...] = ()
    cflags: tuple[str, ...] = ()
    dispatch: str | None = None  # The SIMD path that its array library is held to.
    python: str | None = None  # The interpreter that runs it, if that is not ours.
    label: str | None = None  # Its name in results, if that is not its spelling.
    function: Callable[..., Any] | None = field(default=None, repr=False)
    mode: bytes | None = field(default=None, repr=False)  # The caller's floating-point mode.

    @classmethod
    def parse(
        cls,
        text: str,
        folder: Path = Path(),
        arrays: str = "numpy",
        nvrtc_flags: tuple[str, ...] = (),
        cflags: tuple[str, ...] = (),
    ) -> Self:
        """Parse a target. Paths are relative to `folder`; a Python function takes `arrays`."""
        text = text.strip()
        parts = _SPELLING.fullmatch(text)
        name = cls._parse_plain(parts["plain"] if parts else text, folder, arrays, nvrtc_flags)
        if (name.kind == "cuda" and "{" in name.symbol) or (
            SUFFIX_FIELD in name.symbol and not name.is_c
        ):
            raise UsageError(
                f"{text}: {OP_FIELD} is for C and Python functions, and {SUFFIX_FIELD} for C alone"
            )
        if name.is_c_source:
            name = replace(name, cflags=cflags)
        if parts and parts["path"] == "" and name.kind == "shared library":
            name = replace(name, spelling=f"{name}[]", kind="array function")
        elif parts and parts["path"] is not None:
            name = name.with_simd_path(parts["path"])
        if parts and parts["python"] is not None:
            if not name.is_python:
                raise UsageError(
                    f"{text}: only numpy, torch, jax and Python functions on the CPU "
                    "can run in another Python"
                )
            python = _interpreter(parts["python"], folder)
            name = replace(name, spelling=f"{name}@{parts['python']}", python=python)
        return name

    @classmethod
    def parse_in_issue(cls, text: str, folder: Path) -> Self:
        """Parse a known issue's target, which may also be the label of a function."""
        if text.startswith(LABEL_PREFIX):
            prefix, _, label = text.partition(":")
            return cls(text, "callable", prefix, label)
        return cls.parse(text, folder)

    @classmethod
    def _parse_plain(
        cls, text: str, folder: Path, arrays: str, nvrtc_flags: tuple[str, ...]
    ) -> Self:
        place, colon, symbol = text.rpartition(":")
        if not colon:
            name = symbol.lower()
            if name in LIBRARIES:
                return cls(
                    name, "library", name, arrays=name if name in ARRAY_LIBRARIES else "numpy"
                )
            if "." in name:
                spelling = re.sub(r"(?<=\.py)(?=[\[@])|$", ":function", text, count=1)
                raise UsageError(f"the target {text} names no function; write {spelling}")
            raise unknown_name("target", text, LIBRARIES)
        if not place or not symbol:
            raise UsageError(f"the target {text} must be file:function or module:function")
        if {"{", "}"} & set(symbol.replace(OP_FIELD, "").replace(SUFFIX_FIELD, "")):
            raise UsageError(
                f"the target {text} has braces other than those of {OP_FIELD} or {SUFFIX_FIELD}"
            )
        path = str((folder / Path(place).expanduser()).resolve())
        if place.endswith(".cu"):
            return cls(text, "cuda", path, symbol, "cupy", nvrtc_flags)
        if place.endswith(".py"):
            return cls(text, "python", path, symbol, array_library(arrays))
        if "/" in place or place.endswith(C_SUFFIXES):
            return cls(text, "shared library", path, symbol)
        if {".so", ".dylib"} & set(
            Path(place).suffixes
        ):  # The loader looks where the folder fails.
            return cls(text, "shared library", path if Path(path).exists() else place, symbol)
        return cls(text, "python", place, symbol, array_library(arrays))

    @property
    def on_gpu(self) -> bool:
        return self.arrays in GPU_LIBRARIES

    @property
    def is_c(self) -> bool:
        return self.kind in ("shared library", "array function") or self.spelling == "libm"

    @property
    def is_c_source(self) -> bool:
        return self.is_c and self.place.endswith(C_SUFFIXES)

    @property
    def has_many_ops(self) -> bool:
        """Whether it is a whole library, which has a function for each op or else lacks the op."""
        return self.kind == "library" or OP_FIELD in self.symbol

    @property
    def is_python(self) -> bool:
        """Whether another process can load it by name, and run it on the CPU."""
        return self.kind in ("library", "python") and not (self.is_c or self.on_gpu)

    @property
    def has_simd_paths(self) -> bool:
        library = self.place if self.kind == "library" else self.arrays
        return self.is_python and library in DISPATCHING_LIBRARIES

    def with_simd_path(self, path: str) -> Self:
        """This target, restricted to one SIMD path of its array library."""
        if not self.has_simd_paths:
            raise UsageError(
                f"{self} has no SIMD paths; numpy, torch and functions over their arrays do"
            )
        if not (path := path.strip().lower()):
            raise UsageError(f"name a SIMD path between the brackets, as in {self}[avx2]")
        parts = _SPELLING.fullmatch(self.spelling)
        plain, python = parts.group("plain", "python") if parts else (self.spelling, None)
        suffix = f"@{python}" if python else ""
        return replace(self, spelling=f"{plain}[{path}]{suffix}", dispatch=path)

    def covers(self, other: "TargetName", path: str | None) -> bool:
        """Whether this target, from a known issue, applies to `other` on that SIMD path."""
        if other.label and self.spelling in (other.label, LABEL_PREFIX + other.label):
            return True
        in_family = f"{path}_".startswith(f"{self.dispatch}_")  # avx512 covers avx512_skx.
        on_path = self.dispatch in (None, other.dispatch) or in_family
        return on_path and self._names_code_of(other)

    def is_namesake(self, other: "TargetName") -> bool:
        """Whether another target is spelt the same but is other code, as from another folder."""
        return self.spelling == other.spelling and not self._names_code_of(other)

    def _names_code_of(self, other: "TargetName") -> bool:
        alike = (self.place, self.symbol) == (other.place, other.symbol)
        return alike and self.python in (None, other.python)

    def __str__(self) -> str:
        return self.label or self.spelling


def _interpreter(text: str, folder: Path) -> str:
    """The interpreter's absolute path, kept as a symlink so that it stays in its environment."""
    path = folder / Path(text).expanduser()
    if path.is_dir():
        path = path / "bin" / "python"
    elif "/" not in text and (on_path := shutil.which(text)):
        path = Path(on_path)
    return str(path.parent.resolve() / path.name)


def split_targets(typed: Sequence[str]) -> list[str]:
    """The targets in some lists. A comma separates two, unless it is in a path that exists."""
    found = []
    for text in typed:
        pieces = text.split(",")
        while pieces:
            joined = (",".join(pieces[:count]).strip() for count in range(len(pieces), 1, -1))
            found.append(next(filter(_is_one_target, joined), pieces[0].strip()))
            del pieces[: found[-1].count(",") + 1]
    return [name for name in found if name]


def _is_one_target(text: str) -> bool:
    if not (parts := _SPELLING.fullmatch(text)):
        return False
    paths = parts["plain"].rpartition(":")[0], parts["python"] or ""
    return all("," not in path or Path(path).expanduser().exists() for path in paths)


def choose_from(kind: str, known: Sequence[Choice], spellings: Sequence[str]) -> list[Choice]:
    """The known names that were spelt, each once and in order. `all` stands for every one."""
    by_name: dict[str, list[Choice]] = {name: [name] for name in known}
    by_name["all"] = list(known)
    for spelling in spellings:
        if spelling.lower() not in by_name:
            raise unknown_name(kind, spelling, by_name)
    return list(dict.fromkeys(name for spelling in spellings for name in by_name[spelling.lower()]))


def array_library(name: str) -> str:
    if name.lower() not in ARRAY_LIBRARIES:
        raise unknown_name("array library", name, ARRAY_LIBRARIES)
    return name.lower()
