"""Loads `file.py:name` and `package.module:name`, and finds the files that they consist of."""

import ast
import importlib
import operator
import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any

from fpcheck.exceptions import UsageError, unknown_name
from fpcheck.storage import checksum

# On a cluster, the user's files are copied under this folder, each at its absolute path.
MIRROR_VARIABLE = "FPCHECK_MIRROR"
_C_FILES = ".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".cuh"
_INCLUDE = re.compile(rb'^\s*#\s*include\s*"([^"\n]+)"', re.MULTILINE)


class Neighbours:
    """Inside `with`, a file can import the files beside it, and gets its own copies of them.

    So two ops that each have a helper.py stay apart, and an edited helper is read again. A target
    needs this too, since its worker also loads the op.
    """

    def __init__(self, path: Path) -> None:
        self._folder = str(path.parent)
        self._names: set[str] = set()  # Those of the neighbours, and of their packages.
        for file in source_files(str(path)).keys() - {str(path)}:
            parts = Path(file).relative_to(path.parent).with_suffix("").parts
            if file.endswith(".py") and parts[0] not in sys.stdlib_module_names:
                self._names.update(accumulate(parts, "{}.{}".format))
        self._set_aside: dict[str, ModuleType] = {}

    def _swap(self) -> None:
        outgoing = {name: sys.modules.pop(name) for name in self._names if name in sys.modules}
        sys.modules.update(self._set_aside)
        self._set_aside = outgoing

    def find_spec(self, name: str, path: Any, _: Any = None) -> ModuleSpec | None:
        """Find a neighbour before any namesake that comes earlier on `sys.path`."""
        if path is not None or name in sys.stdlib_module_names:
            return None
        spec = PathFinder.find_spec(name, [self._folder])
        return spec if spec and spec.origin else None  # A bare folder must not hide a package.

    def __enter__(self) -> None:
        self._swap()
        sys.meta_path.insert(0, self)
        sys.path.insert(_after_standard_library(), self._folder)
        # Python's bytecode cache misses an edit that keeps the size within one second.
        self._wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True

    def __exit__(self, *_: object) -> None:
        sys.dont_write_bytecode = self._wrote_bytecode
        sys.path.remove(self._folder)
        sys.meta_path.remove(self)
        self._swap()


class _WorkingFolder:
    """Inside `with`, the modules of the working folder can be imported."""

    def __init__(self) -> None:
        self._folder = str(Path.cwd())

    def __enter__(self) -> None:
        # It goes last, so that a stray file there cannot stand in for an installed package.
        sys.path.append(self._folder)

    def __exit__(self, *_: object) -> None:
        from_end = sys.path[::-1].index(self._folder)
        del sys.path[-1 - from_end]


def _after_standard_library() -> int:
    """Return the first place on `sys.path` where a math.py cannot stand in for Python's."""
    places = (i + 1 for i, entry in enumerate(sys.path) if entry.endswith("lib-dynload"))
    return next(places, len(sys.path))


def local_path(place: str) -> Path:
    """Return where a user's file is on this machine, which on a cluster is in the mirror."""
    mirror = os.environ.get(MIRROR_VARIABLE, "")
    return Path(mirror + place if place.startswith("/") else place).resolve()


def place_of(spelling: str) -> str:
    """Return the module's name, or the file's absolute path, from `place:name`."""
    place = spelling.rpartition(":")[0]
    return str(local_path(place)) if place.endswith(".py") else place


def load_object(spelling: str) -> Any:
    place, _, name = spelling.rpartition(":")
    return member(*load_module(spelling), place, name)


def load_module(spelling: str) -> tuple[ModuleType, AbstractContextManager[None]]:
    """Return the module of `place:name`, and the context that lets it import its neighbours."""
    place = spelling.rpartition(":")[0]
    if place.endswith(".py") and not local_path(place).is_file():
        raise UsageError(f"cannot load {spelling}: there is no file {place}")
    context: AbstractContextManager[None]
    try:
        if place.endswith(".py"):
            path = local_path(place)
            module, context = _run_file(path, checksum(source_files(str(path))))
        else:
            context = _WorkingFolder()
            with context:
                module = importlib.import_module(place)
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load {spelling}: {type(error).__name__}: {error}") from error
    return module, context


def find_member(module: ModuleType, context: AbstractContextManager[None], name: str) -> Any:
    """Return what a dotted name stands for in a module, or None. The module may make it now."""
    try:
        with context:
            return operator.attrgetter(name)(module)
    except AttributeError:
        return None
    except Exception as error:
        raise UsageError(f"cannot load {name}: {type(error).__name__}: {error}") from error


def member(module: ModuleType, context: AbstractContextManager[None], place: str, name: str) -> Any:
    if (found := find_member(module, context, name)) is None:
        public = [known for known in vars(module) if not known.startswith("_")]
        raise UsageError(f"in {place}: {unknown_name('name', name, public)}")
    return found


def forget_files() -> None:
    """Have each file run afresh at its next load, since data that it reads may have changed."""
    _run_file.cache_clear()


@cache
def _run_file(path: Path, version: str) -> tuple[ModuleType, AbstractContextManager[None]]:
    # The file may be called exp.py or math.py, so it gets a name that nothing else has.
    name = f"_fpcheck_user_{version}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    neighbours = Neighbours(path)
    importlib.invalidate_caches()
    with neighbours:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module, neighbours


def source_files(place: str) -> dict[str, bytes]:
    """Return the content of a file or a module, and of the files that it imports from its tree.

    An installed package gives nothing, since its version stands for it.
    """
    if "/" in place or place.endswith(".py"):
        waiting = [Path(place).absolute()]
        folder = waiting[0].parent
    else:
        folders = (Path(entry).absolute() for entry in (*sys.path, ""))
        homes = (f for f in folders if any(file.is_file() for file in _module_files(f, place)))
        folder = next(homes, Path.cwd())
        installed = folder.name in ("site-packages", "dist-packages")
        waiting = [] if installed else list(_module_files(folder, place))
    found: dict[str, bytes] = {}
    while waiting:
        path = waiting.pop()
        if str(path) not in found and path.is_relative_to(folder) and path.is_file():
            found[str(path)] = path.read_bytes()
            if path.suffix == ".py":
                waiting += _imported_files(path, found[str(path)], folder)
            elif path.suffix in _C_FILES:
                included = map(os.fsdecode, _INCLUDE.findall(found[str(path)]))
                waiting += ((path.parent / name).resolve() for name in included)
    return found


def _imported_files(path: Path, source: bytes, folder: Path) -> Iterator[Path]:
    with suppress(SyntaxError, ValueError, IndexError):  # Loading it will say what is wrong.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                level = getattr(node, "level", 0)
                package = getattr(node, "module", None) or ""
                base = path.parents[level - 1] if level else folder
                for alias in node.names:
                    yield from _module_files(base, f"{package}.{alias.name}".strip("."))


def _module_files(folder: Path, module: str) -> Iterator[Path]:
    """Yield every file of a folder that importing a module could run."""
    for part in module.split("."):
        yield from (folder / f"{part}{suffix}" for suffix in (".py", *EXTENSION_SUFFIXES))
        folder /= part
        yield folder / "__init__.py"
