"""What a job has found out about one target, as arrays of a fixed size.

Each analysis owns a part. Merging is associative and commutative, so it does not matter how the
work was shared out. An array's type says how it merges:

- plain numbers are added;
- a record with a field `rank` is a ranking, of which the best entries are kept;
- in any other record, a field named `max_*` keeps the larger value, `first`, `last` and `faults`
  enclose the failures of both, and the rest are added.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.columns import Columns, Places, Point
from fpcheck.formats.signature import Signature
from fpcheck.kernels.records import FAILURES

Records: TypeAlias = NDArray[np.void]
Part: TypeAlias = dict[str, NDArray[Any]]
Summary: TypeAlias = dict[str, Part]  # By the name of the analysis.

_ENCLOSING: dict[str, Any] = {"first": np.minimum, "last": np.maximum, "faults": np.bitwise_or}


def merge_arrays(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    if not a.dtype.names:
        return np.asarray(a + b)
    if "rank" in a.dtype.names:
        return best(a, b)
    merged = a.copy()
    fold(merged.reshape(-1), np.arange(a.size), b.reshape(-1))
    return merged


def fold(into: Records, places: Places, parts: Records) -> None:
    """Merge each of `parts` into the record at its place. Places may repeat."""
    if into.dtype == FAILURES:  # The ends of an empty one mean nothing.
        places, parts = places[parts["count"] > 0], parts[parts["count"] > 0]
        into["first"][places[into["count"][places] == 0]] = np.iinfo(np.uint64).max
    for name in into.dtype.names or ():
        if into[name].dtype.names:
            fold(into[name], places, parts[name])
        elif into.dtype == FAILURES and name in _ENCLOSING:
            _ENCLOSING[name].at(into[name], places, parts[name])
        else:
            (np.maximum if name.startswith("max_") else np.add).at(into[name], places, parts[name])


def count_failures(into: Records, places: NDArray[Any], x: Columns) -> None:
    """Count each input in the `records.FAILURES` at its place."""
    if (places[1:] < places[:-1]).any():
        order = places.argsort(kind="stable")
        places, x = places[order], [bits[order] for bits in x]
    starts = np.flatnonzero(np.concatenate([[True], places[1:] != places[:-1]]))
    parts = np.zeros(len(starts), FAILURES)
    parts["count"] = np.diff(starts, append=len(places))
    parts["first"].T[: len(x)] = [np.minimum.reduceat(bits, starts) for bits in x]
    parts["last"].T[: len(x)] = [np.maximum.reduceat(bits, starts) for bits in x]
    fold(into, places[starts].astype(np.intp), parts)


def best(a: Records, b: Records) -> Records:
    """The best of two rankings, as many as `a` holds. A rank of 0 marks an empty place.

    They are ordered by falling `rank`, then by falling `steps` if they have those, then by input,
    and then by `column` if they have that.
    """
    both = np.concatenate([a, b], axis=-1)
    steps = [~both["steps"]] if "steps" in (both.dtype.names or ()) else []
    column = [both["column"]] if "column" in (both.dtype.names or ()) else []
    order = np.lexsort([*column, *np.moveaxis(both["input"], -1, 0)[::-1], *steps, -both["rank"]])
    return np.take_along_axis(both, order[..., : a.shape[-1]], axis=-1)


def entries(ranking: Records) -> Records:
    """A ranking without its empty places."""
    filled: Records = ranking[ranking["rank"] != 0]
    return filled


def points_of(signature: Signature, ranking: Records) -> list[Point]:
    """The inputs that a ranking's entries name."""
    return [tuple(patterns[: signature.arity]) for patterns in ranking["input"].tolist()]


def bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def to_lists(summary: Summary) -> dict[str, Any]:
    """A summary field by field, so that a stored one outlives a change of the memory layout."""
    return {name: field.tolist() for name, field in _fields(summary)}


def filled_from_lists(empty: Summary, lists: dict[str, Any]) -> Summary:
    """Fill a summary. An earlier release's lacks some fields, and has room for fewer arguments."""
    for name, field in _fields(empty):
        stored = np.array(lists.get(name, 0), field.dtype)
        corner: Any = *map(slice, stored.shape), ...
        field[corner] = stored
    return empty


def _fields(summary: Summary) -> Iterator[tuple[str, NDArray[Any]]]:
    waiting = [
        (f"{owner}.{name}", a) for owner, part in summary.items() for name, a in part.items()
    ]
    for name, array in waiting:
        if array.dtype.names:
            waiting += [(f"{name}.{field}", array[field]) for field in array.dtype.names]
        else:
            yield name, array
