"""The files whose code a target runs, and their checksums.

An installed package counts as one whole, since which of its modules are loaded depends on what has
run before.
"""

import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from fpcheck.processes.system import loaded_libraries
from fpcheck.spec.user_code import MIRROR_VARIABLE
from fpcheck.storage import CacheEntry
from fpcheck.targets.poison import numpy_core

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/[^/]+")
_CODE = re.compile(r"\.(py|dylib|so(\.\d+)*)$")
_MATH_LIBRARY = re.compile(r"/libm[.-][^/]*$")
_STANDARD_LIBRARY = os.path.realpath(sysconfig.get_path("stdlib")) + "/"
_FPCHECK = os.path.realpath(Path(__file__).parent.parent) + "/"
_WORTH_CACHING = 1 << 20  # Fewer bytes are as quick to read as the cache is.


class _Watch:
    """Keeps account of what this process has loaded since it met its first target."""

    def __init__(self) -> None:
        self._modules = set(sys.modules)
        self._libraries = loaded_libraries()
        # These were loaded for fpcheck's own use, but most targets compute with them.
        underneath = numpy_core().__file__, *filter(_MATH_LIBRARY.search, self._libraries)
        self._checksums: dict[str, str] = {}
        self._add(underneath)
        self._executed: list[str] = []  # Source files, which need not end up in `sys.modules`.
        self._opened: list[str] | None = None
        self._is_hooked = False

    def checksums(self) -> dict[str, str]:
        """Return the checksum that each file or package had when it was first seen, by name."""
        modules = sys.modules.keys() - self._modules
        libraries = loaded_libraries()
        files = [getattr(sys.modules[name], "__dict__", {}).get("__file__") for name in modules]
        files += [*libraries - self._libraries, *self._executed]
        self._add(file for file in files if isinstance(file, str))
        self._executed.clear()
        self._modules |= modules
        self._libraries |= libraries
        return dict(self._checksums)

    def _add(self, files: Iterable[str]) -> None:
        for path in set(map(_package_or_file, files)):
            is_pythons = path.startswith(_STANDARD_LIBRARY) and not _INSTALLED.match(path)
            if not (is_pythons or f"{path}/".startswith(_FPCHECK)) and Path(path).exists():
                name = _portable_name(path)
                self._checksums[name] = self._checksums.get(name) or _checksum_of(path)

    @contextmanager
    def reading_from(self, folder: Path) -> Iterator[None]:
        """Inside `with`, any file that is read from that folder counts, be it source or data."""
        if not self._is_hooked:
            sys.addaudithook(self._on_event)
            self._is_hooked = True
        opened: list[str] = []
        self._opened = opened
        try:
            yield
        finally:
            self._opened = None
        paths = {Path(path).resolve() for path in opened}
        self._add(
            str(path)
            for path in paths
            if path.is_relative_to(folder) and path.is_file() and path.suffix != ".pyc"
        )

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            file = getattr(arguments[0], "co_filename", "")
            if file.endswith(".py"):
                self._executed.append(file)
        elif event == "open" and self._opened is not None:
            path, _, flags = arguments
            if isinstance(path, str | os.PathLike) and flags & os.O_ACCMODE == os.O_RDONLY:
                self._opened.append(os.fspath(path))


def _package_or_file(file: str) -> str:
    """Return the installed package that holds a file, or else the file."""
    path = os.path.abspath(file)  # noqa: PTH100
    installed = _INSTALLED.match(path)
    return installed[0] if installed else os.path.realpath(file)


watch = cache(_Watch)


def _portable_name(path: str) -> str:
    """Return a path as results store it: from the working folder or from home, if it can be."""
    if Path(path).is_relative_to(Path.cwd()):
        return str(Path(path).relative_to(Path.cwd()))
    plain = Path(path.removeprefix(os.environ.get(MIRROR_VARIABLE, "")))
    return str("~" / plain.relative_to(Path.home()) if plain.is_relative_to(Path.home()) else plain)


def checksums_now(names: Iterable[str]) -> dict[str, str]:
    """Return the checksum of each file or package that has one of these portable names."""
    found = {}
    for name in names:
        path = Path(name).expanduser()
        mirrored = Path(os.environ.get(MIRROR_VARIABLE, "") + str(path))
        is_mirrored = path.is_absolute() and mirrored.exists()
        found[name] = _checksum_of(str(mirrored if is_mirrored else path))
    return found


def _checksum_of(path: str) -> str:
    """Return a checksum of a file's bytes, or of those of a package's code."""
    with suppress(OSError):
        files = sorted(_code_files(path)) if Path(path).is_dir() else [path]
        stats = [os.stat(file) for file in files]  # noqa: PTH116
        if sum(stat.st_size for stat in stats) < _WORTH_CACHING:
            return _read_checksum(files)
        stamps = [(stat.st_ino, stat.st_size, stat.st_ctime_ns) for stat in stats]
        entry = CacheEntry("checksum", [path, repr(stamps)])
        if (stored := entry.read()) is None:
            stored = _read_checksum(files).encode()
            entry.write(stored)
        return stored.decode()
    return "unreadable"


def _code_files(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if not entry.is_dir() and _CODE.search(entry.name):
            yield entry.path
        elif entry.is_dir() and entry.name not in ("__pycache__", "tests", "include"):
            yield from _code_files(entry.path)


def _read_checksum(files: Iterable[str]) -> str:
    total = hashlib.sha256()
    for file in files:
        with Path(file).open("rb") as content:
            total.update(hashlib.file_digest(content, "sha256").digest())
    return total.hexdigest()[:16]
