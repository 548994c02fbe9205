"""Reads the inputs that are listed one by one: in a file, to `explain` or to the Python API."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.formats.columns import Point
from fpcheck.formats.signature import Signature
from fpcheck.formats.text import complex_parts, parse_input
from fpcheck.spec.yaml_file import located

# What programs write in place of a number, and which would otherwise pass for a comment.
_ERROR_VALUE = re.compile(
    r"""
      \#(N/[ABD]|NV|NA|Н/Д|GETTING_DATA)\b
    | \#[¡¿]?[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я0-9/_]*[!?](?=\s*($|[,;\t\d.\#+-]|inf|nan))  # #DIV/0!, #WERT!
    | \#(?i:n/a|error|(null|div/0|value|ref|name|num|error)[!?])(?=\s*($|[,;\t]))
    | \#{3,}(?=[,;]\s*[\d\#+-])  # A cell that was too narrow.
    | (?<=1\.)\#(INF|IND|[QS]NAN)  # Microsoft's old printf.
    """,  # noqa: RUF001
    re.VERBOSE,
)
_DECIMAL_COMMA = re.compile(r"[+\N{MINUS SIGN}-]?\d+,\d+([eE][+-]?\d+)?")
_WANTED = {1: "one value", 2: "two values with a comma between them", 3: "three values with commas"}
_SPACED_SIGN = re.compile(r"\s*([+-])\s+")  # As in 1 + 2j.


class _Row(NamedTuple):
    text: str
    where: str | None = None  # The file and the line, if it is from a file.

    @property
    def values(self) -> list[str]:
        return re.split(r"\s*,\s*|\s+", self.text)

    def patterns(self, signature: Signature) -> list[int]:
        """A pattern for each value. A complex number may be given whole, or as its two parts."""
        values = self.values
        if signature.source.is_complex:
            values = self._replace(text=_SPACED_SIGN.sub(r"\1", self.text)).values
            parts = [*map(complex_parts, values)]
            if len(values) != signature.arity or any(parts):
                values = [
                    p for v, split in zip(values, parts, strict=True) for p in split or (v, "0")
                ]
        formats = chain(signature.arguments, repeat(signature.source))
        return [*map(parse_input, formats, values)]

    def located(self) -> AbstractContextManager[None]:
        return located(self.where) if self.where else nullcontext()


def parse_inputs(texts: Sequence[str], signature: Signature) -> list[Point]:
    return _points([_Row(text.strip()) for text in texts], signature)


def read_inputs(path: Path, signature: Signature) -> list[Point]:
    """A file's inputs, one a line. `#` starts a comment."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    rows = []
    for number, line in enumerate(lines, start=1):
        text, where = line.partition("#")[0], f"{path}, line {number}"
        if failed := _ERROR_VALUE.match(line, len(text)):
            raise UsageError(
                f"{where}: {failed[0]} stands for a number that is missing; write the number or "
                "delete the line. If it is a comment, put a space after the #"
            )
        if text.strip():
            rows.append(_Row(text.strip(), where))
    if not rows:
        raise UsageError(f"{path} lists no inputs")
    return _points(rows, signature)


def _check_form(row: _Row) -> None:
    """Name the slips of an exported table, which would otherwise only be "not a number"."""
    if ";" in row.text or '"' in row.text:
        raise UsageError(
            f"{row.text!r} has semicolons or quotes; write bare numbers with decimal points, "
            "and a comma between the two of a pair"
        )
    if "" in row.values:
        raise UsageError(f"{row.text!r} has an empty value; fill it in, or delete its comma")


def _points(rows: Sequence[_Row], signature: Signature) -> list[Point]:
    points, misfits = [], []
    for row in rows:
        with row.located():
            _check_form(row)
            patterns = row.patterns(signature)
        if len(patterns) == signature.arity:
            points.append(tuple(patterns))
        else:
            misfits.append(row)
    if not misfits:
        return points

    first = misfits[0]
    message = f"an input of this op is {_WANTED[len(signature.inputs)]}, not {first.text!r}"
    with first.located():
        if signature.arity == 1 and all(_DECIMAL_COMMA.fullmatch(row.text) for row in misfits):
            raise UsageError(
                f"{message}; write a decimal with a point, or for pairs name ops of two arguments"
            )
        # A list that is wholly for the other number of arguments only leaves this op out.
        counts = {len(row.values) for row in rows}
        raise (UnavailableError if counts in ({1}, {2}, {3}) else UsageError)(message)
