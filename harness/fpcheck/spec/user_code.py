"""Loads `file.py:name` and `package.module:name`, and finds the files that they consist of."""

import ast
import importlib
import operator
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from fpcheck.errors import UsageError, unknown_name

# On a cluster, the user's files are copied under this folder, each at its absolute path.
MIRROR_VARIABLE = "FPCHECK_MIRROR"


def local_path(place: str) -> Path:
    mirror = os.environ.get(MIRROR_VARIABLE, "")
    return Path(mirror + place if place.startswith("/") else place).resolve()


def place_of(spelling: str) -> str:
    """A module's name, or a file's absolute path."""
    place = spelling.rpartition(":")[0]
    return str(local_path(place)) if place.endswith(".py") else place


def load_object(spelling: str) -> Any:
    place, _, name = spelling.rpartition(":")
    if place.endswith(".py") and not local_path(place).is_file():
        raise UsageError(f"cannot load {spelling}: there is no file {place}")
    try:
        module = _run_file(local_path(place)) if place.endswith(".py") else _import(place)
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load {spelling}: {type(error).__name__}: {error}") from error
    try:
        return operator.attrgetter(name)(module)
    except AttributeError:
        public = [known for known in vars(module) if not known.startswith("_")]
        raise UsageError(f"in {place}: {unknown_name('name', name, public)}") from None


def _import(name: str) -> ModuleType:
    # Last, so that a stray file in the working folder cannot stand in for an installed package.
    sys.path.append(str(Path.cwd()))
    return importlib.import_module(name)


@cache
def _run_file(path: Path) -> ModuleType:
    # The file may be called exp.py or math.py, so it gets a name that nothing else has.
    name = f"_fpcheck_user_{path.stem}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    sys.path.append(str(path.parent))
    # Python's bytecode cache misses an edit that keeps the size within one second, so skip it.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def source_files(place: str) -> dict[str, bytes]:
    """A file or a module of the working folder, with the files that it imports from there."""
    is_file = "/" in place or place.endswith(".py")
    folder = Path(place).absolute().parent if is_file else Path.cwd()
    waiting = [Path(place).absolute()] if is_file else list(_module_files(folder, place))
    found: dict[str, bytes] = {}
    while waiting:
        path = waiting.pop()
        if str(path) not in found and path.is_file():
            found[str(path)] = path.read_bytes()
            if path.suffix == ".py":
                waiting += _imported_files(path, found[str(path)], folder)
    return found


def _imported_files(path: Path, source: bytes, folder: Path) -> Iterator[Path]:
    with suppress(SyntaxError, ValueError):  # Loading it will say what is wrong.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
                base = path.parents[level - 1] if level else folder
                for alias in node.names:
                    yield from _module_files(base, f"{package}.{alias.name}".strip("."))


def _module_files(folder: Path, module: str) -> Iterator[Path]:
    for part in module.split("."):
        folder /= part
        yield from (folder.with_name(f"{part}.py"), folder / "__init__.py")
