"""Finds the numbers that code may be looking for when it hashes one.

A set or a dict compares nothing unless the hashes match, so its keys have to be found beforehand.
"""

from collections.abc import Iterable, Iterator, Mapping, Set
from fractions import Fraction
from types import CodeType, FrameType
from typing import Any

import mpmath

_MOST_ATTRIBUTES = 2  # Enough for `module.object.table`.


class Keys:
    """Finds the keys that a frame can see. It reads each collection once, since a cache grows."""

    def __init__(self) -> None:
        self._read: dict[int, tuple[object, list[Any]]] = {}  # Held, so no id is reused.

    def seen_from(self, frame: FrameType) -> Iterator[list[Any]]:
        """Yield sorted lists: the code's constants, and the keys of each set or dict it names."""
        code = frame.f_code
        named = [*frame.f_locals.values(), *map(frame.f_globals.get, code.co_names)]
        for source in code, *_collections(named, code.co_names, _MOST_ATTRIBUTES):
            if id(source) not in self._read:
                self._read[id(source)] = source, _sorted_keys(source)
            if numbers := self._read[id(source)][1]:
                yield numbers


def _collections(objects: Iterable[Any], names: tuple[str, ...], depth: int) -> Iterator[Any]:
    """The sets and dicts among the objects and, to this depth, their attributes in `names`."""
    for found in objects:
        if isinstance(found, Set | Mapping):
            yield found
        elif depth and hasattr(found, "__dict__"):
            attributes = (vars(owner).get(name) for owner in (found, type(found)) for name in names)
            yield from _collections(attributes, names, depth - 1)


def _sorted_keys(source: Any) -> list[Any]:
    keys = _flattened(source.co_consts if isinstance(source, CodeType) else source)
    if isinstance(source, Mapping):
        # A dict with mpmath's numbers for keys is most likely a cache of earlier arguments.
        keys = (key for key in keys if not isinstance(key, mpmath.mpf))
    numbers = (key for key in keys if isinstance(key, int | float | Fraction | mpmath.mpf))
    return sorted(filter(mpmath.isfinite, map(mpmath.mpmathify, numbers)))


def _flattened(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, tuple | frozenset):
            yield from _flattened(item)
        else:
            yield item
