"""Loads `file.py:name` and `package.module:name`."""

import importlib
import operator
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from fpcheck.errors import UsageError, unknown_name


def load_object(spelling: str) -> Any:
    place, _, name = spelling.rpartition(":")
    if place.endswith(".py") and not Path(place).is_file():
        raise UsageError(f"cannot load {spelling}: there is no file {place}")
    try:
        module = _run_file(Path(place).resolve()) if place.endswith(".py") else _import(place)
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
    name = f"_fpcheck_user_{len(sys.modules)}_{path.stem}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    sys.path.append(str(path.parent))
    # Python's bytecode cache misses an edit that keeps the size within one second, so skip it.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
