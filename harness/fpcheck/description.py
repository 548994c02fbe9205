"""Describes code so fully that any change to it gives another cache key."""

import dataclasses
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import mpmath

_TRUSTED = sys.stdlib_module_names | {"mpmath", "numpy"}


def exact_text(value: Any) -> str:
    return repr(tuple(map(int, value._mpf_)) if isinstance(value, mpmath.mpf) else value)


def describe(thing: Any) -> list[str]:
    """A function's code, or a value, with everything of the user's that it reaches."""
    return list(_describe(thing, {}))


def _describe(thing: Any, seen: dict[int, Any]) -> Iterator[str]:
    if isinstance(thing, mpmath.mpf | int | float | complex | str | bytes | range | None):
        yield exact_text(thing)
    elif id(thing) not in seen:
        seen[id(thing)] = thing  # Held, so that the id is not used again.
        name = getattr(thing, "__name__", None)
        yield name if isinstance(name, str) and not isinstance(thing, ModuleType) else ""
        for part in _parts(thing):
            yield from _describe(part, seen)


def _parts(thing: Any) -> list[Any]:
    match thing:
        case ModuleType():
            file = None if _is_trusted(thing.__name__) else getattr(thing, "__file__", None)
            return [Path(file).read_bytes() if file else thing.__name__]
        case FunctionType() if not _is_trusted(thing.__module__):
            return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *referents(thing)]
        case CodeType():
            return [thing.co_code, thing.co_consts, thing.co_names]
        case MethodType():
            return [thing.__func__, thing.__self__]
        case partial():
            return [thing.func, thing.args, thing.keywords]
        case Mapping():
            return list(thing.items())
        case list() | tuple():
            return list(thing)
        case set() | frozenset():
            return sorted(map(repr, thing))
        case type() if not _is_trusted(thing.__module__):
            return [*thing.__bases__, *vars(thing).values()]
        case _ if dataclasses.is_dataclass(thing) and type(thing).__module__.startswith("fpcheck."):
            return [getattr(thing, field.name) for field in dataclasses.fields(thing)]
        case _ if hasattr(thing, "__wrapped__"):
            return [thing.__wrapped__]
        case _ if hasattr(thing, "tolist") and not isinstance(thing, type):
            return [thing.tolist()]
        case _ if hasattr(thing, "as_integer_ratio") and not isinstance(thing, type):
            return [str(thing)]
        case _ if not isinstance(thing, type | FunctionType) and not _is_trusted(
            type(thing).__module__
        ):
            return [type(thing), getattr(thing, "__dict__", None)]
    return []


def referents(function: Any) -> list[Any]:
    """The values of a function's closure, and of the globals that it names."""
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return [*cells, *(function.__globals__.get(name) for name in _names(function.__code__))]


def _is_trusted(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _TRUSTED


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
