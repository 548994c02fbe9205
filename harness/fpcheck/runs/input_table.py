"""Splits a file of inputs into rows of cells, as people and their programs write it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from fpcheck.exceptions import UsageError
from fpcheck.spec.yaml_file import located

# What programs write in place of a number, and which would otherwise pass for a comment.
_ERROR_VALUE = re.compile(
    r"""
      \#(N/[ABD]|NV|NA|Н/Д|GETTING_DATA)\b
    | \#[¡¿]?[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я0-9/_]*[!?](?=\s*($|[,;\t\d.\#+"-]|inf|nan))  # #DIV/0!, #WERT!
    | \#(?i:n/a|error|(null|div/0|value|ref|name|num|error)[!?])(?=\s*($|[,;\t"]))
    | \#{3,}(?=[,;]\s*[\d\#+-])  # A cell that was too narrow.
    | (?<=1\.)\#(INF|IND|[QS]NAN)  # Microsoft's old printf.
    """,  # noqa: RUF001
    re.VERBOSE,
)
_EMPTY_CELL = re.compile(r",[ \t]*[,\n]")
_SPACED_SIGN = re.compile(r"[ \t]*([+-])[ \t]+")  # As in 1 + 2j.
_SPREADSHEETS = ".csv", ".tsv"
_USUAL_HEADING = re.compile(r"(?i)[xyz]|(input|value|arg(ument)?)s?_?\d?|re(al)?|im(ag)?")
# A first row of these is a slip in a number, and must not be dropped as a header.
_NO_HEADING = re.compile(
    r"(?i)[^a-z].*|.\.\d+|[sq]?(inf(inity)?|nan)(?![a-z]{2}).*|[ij]|n/?a|null|none|pi|\w+_m(ax|in)"
)


@dataclass
class Table:
    texts: list[str]  # Each row as it was typed, without any comment.
    path: Path | None = None
    line_numbers: Sequence[int] = ()
    headings: list[str] = field(default_factory=list)
    # All the cells, and how many each row has. A list for each row would double the time to read.
    cells: list[str] = field(default_factory=list)
    widths: list[int] = field(default_factory=list)

    def rows(self) -> Iterator[list[str]]:
        cells = iter(self.cells)
        return ([*islice(cells, width)] for width in self.widths)

    def set_rows(self, rows: Iterable[list[str]]) -> None:
        self.cells, self.widths = [], []
        for row in rows:
            self.cells += row
            self.widths.append(len(row))

    def at(self, row: int) -> AbstractContextManager[None]:
        """Inside `with`, an error is about that row."""
        return (
            located(f"{self.path}, line {self.line_numbers[row]}") if self.path else nullcontext()
        )

    def keep_columns(self, names: Sequence[str]) -> None:
        """Keep only the columns with these headings, if it has them all and others too."""
        headings = [heading.lower() for heading in self.headings]
        if not set(names) <= set(headings) or headings == [*names]:
            return
        places = [*map(headings.index, names)]
        if places != sorted(places):  # C writes atan2(y, x), so neither order is safe to assume.
            raise UsageError(
                f"{self.path} has the columns {', '.join(self.headings)}, and the arguments are "
                f"{', '.join(names)} in that order; swap the columns or their headings"
            )
        for number, width in enumerate(self.widths):
            if width != len(headings):
                with self.at(number):
                    raise UsageError(f"{self.texts[number]!r} does not have {len(headings)} cells")
        self.set_rows([row[place] for place in places] for row in self.rows())


def table_of(texts: Sequence[str], is_complex: bool) -> Table:
    """The table of some inputs that are each given as text."""
    table = Table([" ".join(text.split()) for text in texts])
    _split_plainly(table, is_complex)
    return table


def read_table(path: Path, is_complex: bool) -> Table:
    """A file's inputs, one a line. `#` starts a comment."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    lines = text.splitlines()
    if "#" in text:
        lines = [
            _uncommented(line, path, n) if "#" in line else line for n, line in enumerate(lines, 1)
        ]
    lines = [*map(str.strip, lines)]
    if lines and lines[0].startswith("sep="):  # Excel's hint.
        lines[0] = ""
    numbers = [number for number, line in enumerate(lines, 1) if line]
    table = Table([*filter(None, lines)], path, numbers)
    text = "\n".join(table.texts)
    has_header = bool(table.texts) and _is_header(table.texts[0], path)
    if ";" in text or '"' in text or (has_header and re.search("[,\t]", table.texts[0])):
        _split_as_csv(table, ";" if ";" in text else "," if "," in text else "\t", is_complex)
    else:
        _split_plainly(table, is_complex)
    if has_header:
        table.headings = [*map(str.strip, next(table.rows()))]
        del table.cells[: table.widths.pop(0)], table.texts[0], numbers[0]
    if not table.texts:
        raise UsageError(f"{path} lists no inputs")
    return table


def _uncommented(line: str, path: Path, number: int) -> str:
    text = line.partition("#")[0]
    if failed := _ERROR_VALUE.match(line, len(text)):
        raise UsageError(
            f"{path}, line {number}: {failed[0]} stands for a number that is missing; write the "
            "number or delete the line. If it is a comment, put a space after the #"
        )
    return text


def _is_header(line: str, path: Path) -> bool:
    cells = [*filter(None, (cell.strip(' "') for cell in re.split("[,;\t]", line)))]
    if path.suffix.lower() in _SPREADSHEETS or cells[1:]:
        return bool(cells) and not any(map(_NO_HEADING.fullmatch, cells))
    return all(map(_USUAL_HEADING.fullmatch, line.strip('"').split()))


def _split_plainly(table: Table, is_complex: bool) -> None:
    """Split each row at commas and at blanks."""
    lines = table.texts
    if is_complex:
        lines = [_SPACED_SIGN.sub(r"\1", line) for line in lines]
    text = "\n".join(["", *lines, ""])
    if ",\n" in text:
        text = "\n".join(["", *map(_without_c_comma, lines), ""])
    if empty := _EMPTY_CELL.search(text) or re.search("(?<=\n),", text if "\n," in text else ""):
        with table.at(row := text.count("\n", 0, empty.start()) - 1):
            raise UsageError(
                f"{table.texts[row]!r} has an empty value; fill it in, or delete its comma"
            )
    text = text.replace(",", " ")
    table.cells = text.split()
    is_one_column = len(table.cells) == len(lines) and all(lines)
    table.widths = [1] * len(lines)
    if not is_one_column:
        table.widths = [len(line.split()) for line in text.split("\n")[1:-1]]


def _without_c_comma(line: str) -> str:
    """Drop the comma after an element of a C array. After a bare decimal, it is an empty cell."""
    bare = line.removesuffix(",")
    return bare if bare[-1:].isalpha() or "p" in bare or "P" in bare else line


def _split_as_csv(table: Table, delimiter: str, is_complex: bool) -> None:
    # Where semicolons separate the cells, a comma is a decimal point.
    lines = [line.replace(",", ".") for line in table.texts] if delimiter == ";" else table.texts
    if is_complex:
        lines = [_SPACED_SIGN.sub(r"\1", line) for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)

    def on_one_line(row: list[str]) -> list[str]:
        if reader.line_num > len(table.widths) + 1:
            raise csv.Error("a quote is not closed")
        return row

    try:
        table.set_rows(map(on_one_line, reader))
    except csv.Error as error:
        with table.at(len(table.widths)):
            raise UsageError(f"{table.texts[len(table.widths)]!r} is not CSV: {error}") from None
