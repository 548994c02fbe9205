"""An op's reference, from the cache, or built and audited."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, FLOAT64, Doubles, Format
from fpcheck.formats.spans import Spans
from fpcheck.kernels import double_double, records
from fpcheck.kernels.records import PIECE
from fpcheck.native.library import Kernels, load_kernels
from fpcheck.reference.base import Reference
from fpcheck.reference.complexes import ComplexReference
from fpcheck.reference.doubles.formula import Formula64
from fpcheck.reference.doubles.table import DoubleTable
from fpcheck.reference.fingerprint import fingerprint, fingerprint_of_table
from fpcheck.reference.integer_division import DivisionReference
from fpcheck.reference.integer_results import IntegerReference
from fpcheck.reference.landmarks import find_landmarks
from fpcheck.reference.pairs import PairReference
from fpcheck.reference.table import Table
from fpcheck.reference.truths import truth_of
from fpcheck.spec.op import Op
from fpcheck.storage import CacheEntry, checksum, source_of

_latest = threading.local()  # This thread's last table for float64, and its place in the cache.


@cache
def _engine() -> str:
    return checksum(
        [
            source_of("reference", "formats", "spec"),
            *(Path(str(m.__file__)).read_bytes() for m in (records, double_double)),
        ]
    )


def reference_from(op: Op, pieces: NDArray[np.void], kernels: Kernels) -> Reference:
    if op.kind == "integer division":
        return DivisionReference(op, pieces, kernels)
    if op.kind == "complex":
        return ComplexReference(op, pieces, kernels)
    if "result" in op.integers:
        return IntegerReference(op, pieces, kernels)
    return (Table if op.has_table else PairReference)(op, pieces, kernels)


def has_estimates(op: Op, source: Format, result: Format) -> bool:
    """Whether a table or a pair's formula can judge these formats, as 32-bit patterns.

    At about 2^-46, they are too rough for float64.
    """
    fits = max(source.width, result.width) <= (16 if source.is_integer else FLOAT32.width)
    return fits and (op.has_table or (op.formula is not None and _is_real_pair(op)))


def has_estimates64(op: Op, source: Format, result: Format) -> bool:
    """Whether the op's formulas or its pieces can judge these formats, as columns of 64 bits."""
    if uses_formula_on_columns(op, source) or "x" in op.integers:
        return True
    is_wide = source.width > (16 if source.is_integer else FLOAT32.width)
    is_whole = op.formula64 is not None and op.formula64_range is None
    return is_wide and "result" not in op.integers and (is_whole or uses_pieces(op, source, result))


def uses_formula_on_columns(op: Op, source: Format) -> bool:
    """Whether the op's `formula` serves, though its inputs or results are no real pair's."""
    return op.formula is not None and source.width <= FLOAT32.width and not _is_real_pair(op)


def can_estimate(op: Op, source: Format, result: Format) -> bool:
    """Whether `Reference.estimate` serves these formats."""
    return has_estimates(op, source, result) or uses_formula_on_columns(op, source)


def _is_real_pair(op: Op) -> bool:
    return op.arity == 2 and op.kind != "complex" and not op.integers


def is_quick(op: Op, source: Format, result: Format) -> bool:
    """Whether few of an op's inputs go to mpmath."""
    if op.parts:
        return all(is_quick(part, source, part.result_format(source)) for part in op.parts)
    if "result" in op.integers:
        return op.formula64 is not None
    return has_estimates(op, source, result) or has_estimates64(op, source, result)


def uses_pieces(op: Op, source: Format, result: Format) -> bool:
    """Whether pieces in double-double judge these formats, where no formula64 does."""
    has_gaps = op.formula64 is None or op.formula64_range is not None
    return has_gaps and op.has_table and source.name == result.name == FLOAT64.name


def formula64_spans(op: Op, source: Format) -> Spans:
    if op.formula64 and op.formula64_range:
        return spans.inside(source, *op.formula64_range)
    return spans.everything(source) if op.formula64 else ()


def double_table(reference: Reference) -> DoubleTable:
    """An op's float64 pieces, with those in the cache if the op has a key for that."""
    assert isinstance(reference, Table)
    entry = _entry_of(reference, "doubles")
    # Each round of a search is a job of its own, and they all need the same pieces.
    if not entry or getattr(_latest, "path", None) != entry.path:
        _latest.path, _latest.table = entry and entry.path, DoubleTable(reference, entry)
    table: DoubleTable = _latest.table
    return table


def load_landmarks(reference: Table, fmt: Format) -> list[int]:
    entry = _entry_of(reference, f"landmarks-{fmt.name}")
    return [*_cached(entry, np.uint64, lambda: find_landmarks(reference, fmt)).tolist()]


def _cached(entry: CacheEntry | None, dtype: Any, compute: Callable[[], Any]) -> NDArray[Any]:
    if entry and (stored := entry.read()) is not None:
        return np.frombuffer(stored, dtype)
    found = np.array(compute(), dtype)
    if entry:
        entry.write(found.tobytes())
    return found


def load_truths(reference: Reference, result: Format, x: Doubles) -> NDArray[np.void]:
    """A `records.TRUTH` for each float64 input of an op of one argument.

    Every run of a sample has the same scattered inputs, on which mpmath would spend half its time.
    """
    entry = _entry_of(reference, "truths", repr(result), x.tobytes())
    exact = map(reference.exact, x.tolist())
    return _cached(entry, records.TRUTH, lambda: [truth_of(value, result) for value in exact])


def _entry_of(reference: Reference, kind: str, *more: bytes | str) -> CacheEntry | None:
    key = _key_of(reference)
    return None if key is None else CacheEntry(kind, [_engine(), key, *more])


@lru_cache(1)
def _key_of(reference: Reference) -> str | None:
    described = fingerprint(reference.op)
    return None if described is None else checksum(described)


def load_reference(
    op: Op, source: Format = FLOAT32, on_progress: Callable[[float], None] = lambda fraction: None
) -> Reference:
    """An op's audited reference. If it must be built, `on_progress` is told how far that is."""
    if (described := fingerprint(op)) is None:
        # No key would show that the op has changed, so it is built every time.
        reference = _build(op, source, on_progress)
        decides = has_estimates(op, source, source)
        reference.identity = checksum(fingerprint_of_table(op, reference.pieces, decides))
        return reference
    identity = checksum(described)
    # A pair's entry is empty. It says that the formula has passed its audit in this format.
    entry = CacheEntry("table", [_engine(), identity, "" if op.has_table else source.name])
    if (stored := entry.read()) is not None:
        reference = reference_from(op, np.frombuffer(stored, PIECE), load_kernels())
    else:
        reference = _build(op, source, on_progress)
        entry.write(reference.pieces.tobytes())
    reference.identity = identity
    return reference


def _build(op: Op, source: Format, on_progress: Callable[[float], None]) -> Reference:
    from fpcheck.reference.build import build_pieces

    on_progress(0.0)
    if not op.has_table:
        pairs = reference_from(op, np.empty(0, PIECE), load_kernels())
        assert isinstance(pairs, PairReference)
        if can_estimate(op, source, source):
            pairs.audit(*op.signature(source, source).widen(pairs.landmarks(source)))
        elif "result" in op.integers and op.formula64:
            pairs.audit(*pairs.landmarks(FLOAT64))
        elif has_estimates64(op, source, source):
            Formula64(pairs, source).audit(pairs.landmarks(source))
        return pairs
    table = Table(op, build_pieces(op, on_progress), load_kernels())
    table.audit_declared_pieces()
    return table
