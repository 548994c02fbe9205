"""Reads the inputs that are listed one by one: in a file, to `explain` or to the Python API."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.formats.columns import Columns
from fpcheck.formats.format import Bits, Format
from fpcheck.formats.signature import Signature
from fpcheck.formats.text import complex_parts, parse_input
from fpcheck.runs.input_table import Table, read_table, table_of
from fpcheck.runs.input_values import BadCell, parse_column, patterns_of
from fpcheck.spec.yaml_file import located

_DECIMAL_COMMA = re.compile(r"[+\N{MINUS SIGN}-]?\d+,\d+([eE][+-]?\d+)?")
_BARE_HEX = re.compile(r"(?i)[+-]?0x[\da-f]+")
_WANTED = {1: "one value", 2: "two values with a comma between them", 3: "three values with commas"}
_MOST_ARGUMENTS = max(_WANTED)


def parse_inputs(texts: Sequence[str], signature: Signature) -> Columns:
    return _columns(table_of(texts, signature.source.is_complex), signature)


def read_inputs(path: Path, signature: Signature, fixed: Collection[int] = ()) -> Columns:
    """A file's inputs, in their order. `fixed` has the places of the op's fixed arguments."""
    if path.suffix.lower() == ".npy":
        return _read_array(path, signature)
    table = read_table(path, signature.source.is_complex)
    free = [name for place, name in enumerate("xyz") if place not in fixed]
    table.keep_columns(free[: len(signature.inputs)])
    return _columns(table, signature)


def _columns(table: Table, signature: Signature) -> Columns:
    if signature.source.is_complex:
        table.set_rows(_parts(row, signature.arity) for row in table.rows())
    if {*table.widths} != {signature.arity}:
        _raise_misfit(table, signature)
    x = []
    for place, fmt in enumerate(signature.arguments):
        texts = table.cells[place :: signature.arity]
        if table.path and table.path.suffix == ".wc":  # C reads these, and has no bit patterns.
            texts = [t if "p" in t or not _BARE_HEX.fullmatch(t) else f"{t}p0" for t in texts]
        try:
            x.append(parse_column(fmt, texts))
        except BadCell as error:
            with table.at(error.row):
                raise UsageError(str(error)) from None
    return x


def _parts(row: list[str], arity: int) -> list[str]:
    """A cell for each part. A complex number may be given whole, or as its two parts."""
    parts = [*map(complex_parts, row)]
    if len(row) == arity and not any(parts):
        return row
    return [part for cell, split in zip(row, parts, strict=True) for part in split or (cell, "0")]


def _raise_misfit(table: Table, signature: Signature) -> None:
    """Raise the error for a table in which some row has the wrong number of cells."""
    misfits = [number for number, width in enumerate(table.widths) if width != signature.arity]
    texts = [table.texts[number] for number in misfits]
    message = f"an input of this op is {_WANTED[len(signature.inputs)]}, not {texts[0]!r}"
    with table.at(misfits[0]):
        for cell in [*table.rows()][misfits[0]]:  # Text that is no number is the likelier slip.
            parse_input(signature.source, cell)
        if signature.arity == 1 and all(map(_DECIMAL_COMMA.fullmatch, texts)):
            raise UsageError(
                f"{message}; write a decimal with a point, or for pairs name ops of two arguments"
            )
        if table.headings:
            message += f"; to choose columns, head them {', '.join('xyz'[: len(signature.inputs)])}"
        # A list that is wholly for another number of arguments only leaves this op out.
        is_for_other_ops = len({*table.widths}) == 1
        raise (UnavailableError if is_for_other_ops else UsageError)(message)


def _read_array(path: Path, signature: Signature) -> Columns:
    """The inputs in a NumPy array, whose last axis has the arguments if there are several."""
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if not array.size:
        raise UsageError(f"{path} lists no inputs")
    has_arguments = array.ndim > 1 and array.shape[-1] <= _MOST_ARGUMENTS + 1
    rows = array.reshape(-1, array.shape[-1] if has_arguments else 1)
    given = [*rows.astype(rows.dtype.newbyteorder("=")).T]
    if array.dtype.kind == "c" and not signature.source.is_complex:
        raise UsageError(f"{path} has complex numbers; give --dtype complex64 or complex128")
    if signature.source.is_complex and len(given) < signature.arity:
        given = [part for column in given for part in (column.real, column.imag)]
    if len(given) != signature.arity:
        raise UnavailableError(
            f"{path} has the shape {array.shape}, and this op needs (n, {len(signature.inputs)})"
        )
    with located(str(path)):
        return [*map(_patterns, signature.arguments, map(np.ascontiguousarray, given))]


def _patterns(fmt: Format, column: Any) -> Bits:
    kind, is_as_wide = column.dtype.kind, column.itemsize == fmt.unsigned.itemsize
    # A type that NumPy lacks, such as bfloat16, is saved as plain bytes.
    is_bits = is_as_wide and (kind == "V" or (kind == "u" and not fmt.is_integer))
    if is_bits or column.dtype == fmt.part.dtype:
        bits: Bits = column.view(fmt.unsigned)
        return bits
    if kind not in "fi" + "u" * fmt.is_integer or column.itemsize > 8:
        raise UsageError(f"{column.dtype} is neither {fmt.name}'s values nor its bit patterns")
    text = (lambda number: float(number).hex()) if kind == "f" else str
    with np.errstate(invalid="ignore"):  # Signalling NaNs.
        return patterns_of(fmt, column.astype(np.float64), lambda row: text(column[row]))
