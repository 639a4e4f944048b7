"""The one reader of users' tables: CSV, TSV, workbooks and standard input.

    table = read_table("log.csv")
    arms, rewards = table.texts("arm"), table.numbers("reward")

Nothing is dropped or read as zero: a cell that cannot be used raises an error with its row and column.
"""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import InputError, unknown
from .numbers import MARKS, Spelling, convert, is_number, marks_after_zero, shapes, spelling
from .sheets import Rows, is_workbook, text_rows, workbook_rows

Column = str | int


class AmbiguousNumber(InputError):
    """A number such as 1,234, where nothing tells whether the mark groups digits or starts the decimals."""


def tidy(cell: object) -> str:
    """A cell as a name: one spelling of each accent and space, and none around it."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return " ".join(unicodedata.normalize("NFC", str(cell)).replace("\u200b", "").split())


def find_name(kind: str, name: str, names: Sequence[str]) -> int:
    """The position of `name`, in whatever letter case if it has no exact match."""
    found = [at for at, each in enumerate(names) if each == name]
    found = found or [at for at, each in enumerate(names) if tidy(each).casefold() == tidy(name).casefold()]
    if len(found) != 1:
        raise unknown(kind, name, names)
    return found[0]


@dataclass(frozen=True)
class Table:
    """The cells under a header. A column is picked by its name, in any letter case, or by its position."""

    source: str
    header: list[str]
    cells: np.ndarray
    """[row, column]: text, or floats where a workbook has numbers."""
    header_row: int
    row_numbers: Sequence[int]
    """Where each row and column is in the file, counted from 1 as in a spreadsheet."""
    column_numbers: Sequence[int]
    delimiter: str = ""
    decimal: str | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, name: str) -> bool:
        return tidy(name).casefold() in (each.casefold() for each in self.header)

    def index(self, column: Column) -> int:
        return column if isinstance(column, int) else find_name(f"column in {self.source}:", column, self.header)

    def place(self, row: int, column: Column) -> str:
        """Where a cell is, to start a message. `row` counts from 0, as the results of `texts` and `numbers` do."""
        at = self.index(column)
        name = f" ({self.header[at]!r})" if self.header[at] else ""
        return f"{self.source}, row {self.row_numbers[row]}, column {self.column_numbers[at]}{name}"

    def texts(self, column: Column, *, unique: bool = False, optional: bool = False) -> list[str]:
        """A column of names. Cells may be empty only if it is `optional`."""
        cells = self.cells[:, self.index(column)].tolist()
        tidied = {cell: tidy(cell) for cell in set(cells)}
        names = [tidied[cell] for cell in cells]
        if not optional and "" in names:
            raise InputError(f"{self.place(names.index(''), column)}: the cell is empty.")
        if unique and (pair := _repeat(names)):
            first, again = pair
            raise InputError(f"{self.place(again, column)}: {names[again]!r} repeats row {self.row_numbers[first]}.")
        return names

    def numbers(self, column: Column) -> np.ndarray:
        """A column of finite numbers."""
        return self.matrix([column])[:, 0]

    def matrix(self, columns: Iterable[Column]) -> np.ndarray:
        """Finite numbers, [row, column]. Columns that are read together settle each other's decimal mark."""
        read = [_Numbers(self, self.index(column)) for column in columns]
        shown = {mark for each in read if len(each.marks) == 1 for mark in each.marks}
        values = np.empty((len(read), len(self)))
        for at, each in enumerate(read):
            values[at] = each.values(shown)
        return values.T


class _Numbers:
    """One column's cells, checked to be numbers with one unit and one decimal mark."""

    def __init__(self, table: Table, column: int) -> None:
        self.table, self.column = table, column
        self.cells = table.cells[:, column]
        self.written = np.arange(len(table))
        if not table.delimiter:
            self.written = self.written[[isinstance(cell, str) for cell in self.cells]]
        self.joined = "\0".join(self.cells[self.written].tolist())
        self.marks = {table.decimal} if table.decimal else set(MARKS)
        self.spellings: dict[bytes, Spelling] = {}
        self.unit = ""
        for shape in dict.fromkeys(shapes(self.joined) if len(self.written) else ()):
            self.admit(shape)
        if len(self.marks) > 1 and any(each.marked for each in self.spellings.values()):
            self.marks = marks_after_zero(self.joined) or self.marks

    def admit(self, shape: bytes) -> None:
        found = spelling(shape)
        if found is None:
            raise InputError(self.about(shape, "is not a number." if shape.strip() else "is empty."))
        if self.marks.isdisjoint(found.marks):
            others = "--decimal" if self.table.decimal else "the cells above it"
            raise InputError(self.about(shape, f"has another decimal mark than {others}."))
        if found.unit and self.unit not in ("", found.unit):
            raise InputError(self.about(shape, f"is in {found.unit}, but cells above it are in {self.unit}."))
        self.marks &= found.marks
        self.unit = self.unit or found.unit
        self.spellings[shape] = found

    def about(self, shape: bytes, problem: str) -> str:
        return self.about_row(self.written[shapes(self.joined).index(shape)], problem)

    def about_row(self, row: int, problem: str) -> str:
        cell = tidy(self.cells[row])[:60]
        return f"{self.table.place(row, self.column)}: {repr(cell) if cell else 'the cell'} {problem}"

    def mark(self, shown_elsewhere: set[str]) -> str:
        marked = [shape for shape, each in self.spellings.items() if each.marked]
        if len(self.marks) == 1 or not marked:
            return max(self.marks)
        if len(shown_elsewhere) == 1:
            return max(shown_elsewhere)
        if self.table.delimiter == "," and all(
            b"," not in shape or re.search(rb"(\$|\xc2\xa3)9", shape) for shape in marked
        ):
            return "."  # plain CSV, or dollars and pounds
        raise AmbiguousNumber(
            self.about(marked[0], "could have decimals or thousands. Say which with --decimal . or --decimal ,")
        )

    def values(self, shown_elsewhere: set[str]) -> np.ndarray:
        values = np.zeros(len(self.cells))
        if len(self.written) < len(values):
            stored = np.delete(np.arange(len(values)), self.written)
            values[stored] = self.cells[stored]
        if len(self.written):
            values[self.written] = convert(self.joined, self.mark(shown_elsewhere), self.unit)
        for row in np.flatnonzero(~np.isfinite(values)):
            raise InputError(self.about_row(row, "is too large."))
        if self.unit == "%" and not all(each.unit for each in self.spellings.values()):
            for row in np.flatnonzero(values):
                if "%" not in str(self.cells[row]):
                    raise InputError(self.about_row(row, "has no % sign, but other cells of its column have."))
        return values


def read_table(path: str | PathLike[str], *, decimal: str | None = None, sheet: str | None = None) -> Table:
    """The table in a file, or on standard input if `path` is "-". `decimal` is "." or "," where cells leave it open."""
    if decimal is not None and decimal not in MARKS:
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    source, content = (
        ("standard input", sys.stdin.buffer.read()) if path == "-" else (str(path), Path(path).read_bytes())
    )
    rows, delimiter = (
        (workbook_rows(content, source, sheet), "") if is_workbook(content) else text_rows(content, source)
    )
    numbers = [number for number, row in enumerate(rows, 1) if _trim(row)]
    if not numbers:
        raise InputError(f"{source} is empty.")
    rows = [rows[number - 1] for number in numbers]
    start = _find_header(rows)
    header, header_row, rows, numbers = (
        [tidy(cell) for cell in rows[start]],
        numbers[start],
        rows[start + 1 :],
        numbers[start + 1 :],
    )
    for row, number in zip(rows, numbers, strict=True):
        if len(row) > len(header):
            raise InputError(
                f"{source}, row {number}, column {len(row)}: {tidy(row[-1])[:60]!r} has no column name above it, "
                f"in row {header_row}."
            )
        row += [""] * (len(header) - len(row))
    cells = np.array(rows, dtype=object).reshape(len(rows), len(header))
    used = [at for at, name in enumerate(header) if name or any(map(tidy, cells[:, at]))]
    if len(used) < len(header):
        header, cells = [header[at] for at in used], cells[:, used]
    table = Table(source, header, cells, header_row, numbers, [at + 1 for at in used], delimiter, decimal)
    _check_header(table)
    return table


def _trim(row: list[object]) -> int:
    """Cut the empty cells off a row's end, and count the rest."""
    while row and isinstance(row[-1], str) and not row[-1].strip():
        row.pop()
    return len(row)


def _find_header(rows: Rows) -> int:
    """The first row as wide as most are: a title is narrower."""
    widths = Counter(len(row) for row in rows[:200])
    usual = max(widths, key=lambda width: (width > 1, widths[width], width))
    start = next(at for at, row in enumerate(rows) if len(row) >= usual)
    lacks_last_names = start > 0 and len(rows[start - 1]) > 1 and any(map(is_number, rows[start]))
    return start - 1 if lacks_last_names else start


def _check_header(table: Table) -> None:
    """Only the first column may go without a name."""
    header, start = table.header, f"{table.source}, row {table.header_row}"
    if "" in header[1:]:
        raise InputError(f"{start}, column {table.column_numbers[header.index('', 1)]}: the column has no name.")
    names = header[1:]
    if header[0] and names and all(map(is_number, names)) and not all(re.fullmatch(r"(19|20)\d\d", n) for n in names):
        raise InputError(
            f"{start} holds numbers where the columns' names should be. Add a row of names above it or, "
            "if these are the names, empty its first cell."
        )
    if pair := _repeat([name.casefold() for name in header]):
        first, again = (table.column_numbers[at] for at in pair)
        raise InputError(f"{start}, column {again}: {header[pair[1]]!r} repeats column {first}.")


def _repeat(names: Sequence[str]) -> tuple[int, int] | None:
    """Where the first repeated name stands, both times."""
    seen: dict[str, int] = {}
    for at, name in enumerate(names):
        if seen.setdefault(name, at) != at:
            return seen[name], at
    return None
