"""Splits a file of inputs into rows of cells, as people and their programs write it."""

import csv
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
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
# The comma after an element of a C array. After a bare decimal, it is more likely an empty cell.
_AFTER_C_LITERAL = re.compile(r"(?im)([\d.][fl]|p[+-]?\d+|nan|inf(?:inity)?)[ \t]*,$")
_SPREADSHEETS = ".csv", ".tsv"
_USUAL_HEADING = re.compile(r"(?i)[xyz]|(input|value|arg(ument)?)s?_?\d?|re(al)?|im(ag)?")
# A first row of these is a slip in a number, and must not be dropped as a header.
_NO_HEADING = re.compile(
    r"(?i)[^a-z].*|.\.\d+|[sq]?(inf|nan).?|infinity|[ij]|n/?a|null|none|pi|\w+_m(ax|in)"
)


@dataclass
class Table:
    texts: list[str]  # Each row as it was typed, without any comment.
    rows: list[list[str]]
    path: Path | None = None
    line_numbers: Sequence[int] = ()
    headings: list[str] = field(default_factory=list)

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
        if len(headings) == len(names):  # C writes atan2(y, x), so neither order is safe to assume.
            raise UsageError(
                f"{self.path} has the columns {', '.join(self.headings)}, and the arguments are "
                f"{', '.join(names)} in that order; swap the columns or their headings"
            )
        places = [*map(headings.index, names)]
        for number, row in enumerate(self.rows):
            if len(row) != len(headings):
                with self.at(number):
                    raise UsageError(f"{self.texts[number]!r} does not have {len(headings)} cells")
        self.rows = [[row[place] for place in places] for row in self.rows]


def table_of(texts: Sequence[str], is_complex: bool) -> Table:
    """The table of some inputs that are each given as text."""
    table = Table([text.strip() for text in texts], [])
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
    table = Table([*filter(None, lines)], [], path, numbers)
    text = "\n".join(table.texts)
    has_header = bool(table.texts) and _is_header(table.texts[0], path)
    if ";" in text or '"' in text or (has_header and "," in table.texts[0]):
        _split_as_csv(table, ";" if ";" in text else "," if "," in text else "\t", is_complex)
    else:
        _split_plainly(table, is_complex, has_header)
    if has_header:
        table.headings, table.line_numbers = [*map(str.strip, table.rows.pop(0))], numbers[1:]
        del table.texts[0]
    if not table.rows:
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


def _split_plainly(table: Table, is_complex: bool, has_header: bool = False) -> None:
    """Split each row at commas and at blanks."""
    lines = table.texts
    if is_complex:
        lines = [_SPACED_SIGN.sub(r"\1", line) for line in lines]
    text = "\n".join(["", *lines, ""])
    if ",\n" in text:
        text = _AFTER_C_LITERAL.sub(r"\1", text)
    if empty := _EMPTY_CELL.search(text) or re.search("(?<=\n),", text if "\n," in text else ""):
        with table.at(row := text.count("\n", 0, empty.start()) - 1):
            raise UsageError(
                f"{table.texts[row]!r} has an empty value; fill it in, or delete its comma"
            )
    table.rows = [line.replace(",", " ").split() for line in lines]
    if has_header:  # A heading may have blanks in it.
        table.rows[0] = lines[0].split("\t") if "\t" in lines[0] else table.rows[0]


def _split_as_csv(table: Table, delimiter: str, is_complex: bool) -> None:
    # Where semicolons separate the cells, a comma is a decimal point.
    lines = [line.replace(",", ".") for line in table.texts] if delimiter == ";" else table.texts
    if is_complex:
        lines = [_SPACED_SIGN.sub(r"\1", line) for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            table.rows.append(row)
            if reader.line_num != len(table.rows):
                del table.rows[-1]
                raise csv.Error("a quote is not closed")
    except csv.Error as error:
        with table.at(len(table.rows)):
            raise UsageError(f"{table.texts[len(table.rows)]!r} is not CSV: {error}") from None
