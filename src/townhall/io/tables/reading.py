"""The one reader of users' tables: CSV, TSV and workbooks, from a file or standard input, with or without gzip.

    table = read_table("log.csv")
    arms, rewards = table.texts("arm"), table.numbers("reward")

Nothing is dropped or read as zero: a cell that cannot be used raises an error with its row and column.
"""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, unknown
from .columns import NumberColumn, Packed, concatenate, pack, unpack, why_no_number
from .headings import heads_names
from .hidden import NOTHING_HIDDEN, Hidden
from .numbers import MARKS, is_number
from .sheets import ERRORS, Row, read_sheet

Column = str | int
_BLOCK = 256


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
    columns: list[Packed]
    header_row: int
    row_numbers: Sequence[int]
    """Where each row and column is in the file, counted from 1 as in a spreadsheet."""
    column_numbers: Sequence[int]
    delimiter: str = ""
    decimal: str | None = None
    hidden: Hidden = NOTHING_HIDDEN
    flipped: bool = False

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, name: str) -> bool:
        return tidy(name).casefold() in (each.casefold() for each in self.header)

    def index(self, column: Column) -> int:
        return column if isinstance(column, int) else find_name(f"column in {self.source}:", column, self.header)

    def cells(self, column: Column, count: int | None = None) -> list[Any]:
        """A column, or its first `count` cells, as saved: text, or floats where a workbook has numbers."""
        return unpack(self.columns[self.index(column)], len(self) if count is None else min(count, len(self)))

    def cell(self, row: int, column: Column) -> Any:
        """One cell, which is quick to reach only near the top or the bottom."""
        packed = self.columns[self.index(column)]
        if isinstance(packed, str) and 2 * row > len(self):
            return packed.rsplit("\0", len(self) - row)[1]
        return unpack(packed, row + 1)[row]

    def place(self, row: int, column: Column) -> str:
        """Where a cell is, to start a message. `row` counts from 0, as the results of `texts` and `numbers` do."""
        at = self.index(column)
        name = f" ({self.header[at]!r})" if self.header[at] else ""
        if self.flipped:
            return f"{self.source}, row {self.column_numbers[at]}{name}, column {self.row_numbers[row]}"
        return f"{self.source}, row {self.row_numbers[row]}, column {self.column_numbers[at]}{name}"

    def transposed(self) -> "Table":
        """The table whose columns are this one's rows. Messages still give places as they are in the file."""
        return replace(
            self,
            header=[self.header[0], *self.texts(0, unique=True)],
            columns=[pack(self.header[1:]), *map(pack, zip(*map(unpack, self.columns[1:]), strict=True))],
            header_row=self.column_numbers[0],
            row_numbers=self.column_numbers[1:],
            column_numbers=[self.header_row, *self.row_numbers],
            hidden=Hidden(self.hidden.columns, self.hidden.rows),
            flipped=not self.flipped,
        )

    def without_rows(self, rows: Sequence[int]) -> "Table":
        if not rows:
            return self
        kept = np.isin(range(len(self)), rows, invert=True).tolist()
        columns = [pack(list(compress(unpack(column), kept))) for column in self.columns]
        return replace(self, columns=columns, row_numbers=list(compress(self.row_numbers, kept)))

    def texts(self, column: Column, *, unique: bool = False, optional: bool = False) -> list[str]:
        """A column of names. Cells may be empty only if it is `optional`."""
        cells = self.cells(column)
        tidied = {cell: tidy(cell) for cell in set(cells)}
        names = [tidied[cell] for cell in cells]
        if faults := {name for name in tidied.values() if name in ERRORS or not (name or optional)}:
            row, name = next((row, name) for row, name in enumerate(names) if name in faults)
            raise InputError(f"{self.place(row, column)}: {repr(name) if name else 'the cell'} {why_no_number(name)}")
        if unique and (pair := _repeat(names)):
            first, again = pair
            earlier = f"{'column' if self.flipped else 'row'} {self.row_numbers[first]}"
            raise InputError(f"{self.place(again, column)}: {names[again]!r} repeats {earlier}.")
        return names

    def numbers(self, column: Column) -> np.ndarray:
        """A column of finite numbers."""
        return self.matrix([column])[:, 0]

    def matrix(self, columns: Iterable[Column]) -> np.ndarray:
        """Finite numbers, [row, column]. Columns that are read together settle each other's decimal mark."""
        self._check_no_row_hidden()
        read = [
            NumberColumn(
                self.columns[at] if len(self) else np.empty(0),
                partial(self.place, column=at),
                self.delimiter,
                self.decimal,
            )
            for at in map(self.index, columns)
        ]
        shown = {mark for each in read if len(each.marks) == 1 for mark in each.marks}
        values = np.empty((len(read), len(self)))
        for at, each in enumerate(read):
            values[at] = each.values(shown)
        return values.T

    def _check_no_row_hidden(self) -> None:
        """People hide a row to be rid of it, but also just to filter their view, so neither reading is safe."""
        if self.hidden.rows and (rows := sorted(self.hidden.rows.intersection(self.row_numbers))):
            kind, more = "column" if self.flipped else "row", f" and {len(rows) - 10:,} more" * (len(rows) > 10)
            first = tidy(self.cells(0)[self.row_numbers.index(rows[0])])
            others = "".join(f", {row}" for row in rows[1:10]) + more
            raise InputError(
                f"{self.source} has hidden or filtered {kind}s: {rows[0]} ({first!r}){others}. "
                "Show those that should count, and delete the rest."
            )


def read_table(path: str | PathLike[str], *, decimal: str | None = None, sheet: str | None = None) -> Table:
    """The table in a file, or on standard input if `path` is "-". `decimal` is "." or "," where cells leave it open."""
    if decimal is not None and decimal not in MARKS:
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    source, content = (
        ("standard input", sys.stdin.buffer.read()) if path == "-" else (str(path), Path(path).read_bytes())
    )
    rows, delimiter, hidden = read_sheet(content, source, sheet)
    del content
    filled = ((number, row) for number, row in enumerate(rows, 1) if _trim(row))
    first = list(islice(filled, _BLOCK))
    if not first:
        raise InputError(f"{source} is empty.")
    start = _find_header([number for number, _ in first], [row for _, row in first])
    header_row, header = first[start][0], [tidy(cell) for cell in first[start][1]]
    numbers, columns = _columns(chain(first[start + 1 :], filled), len(header), source, header_row)
    used = [at for at, name in enumerate(header) if name or any(map(tidy, unpack(columns[at])))]
    header, columns = [header[at] for at in used], [columns[at] for at in used]
    table = Table(source, header, columns, header_row, numbers, [at + 1 for at in used], delimiter, decimal, hidden)
    _check_header(table)
    return table


def _columns(
    rows: Iterator[tuple[int, Row]], width: int, source: str, header_row: int
) -> tuple[list[int], list[Packed]]:
    """The rows' numbers, and their cells by column. Packing a block at a time keeps few cells alive as objects."""
    numbers, blocks = [], []
    while block := list(islice(rows, _BLOCK)):
        for number, row in block:
            if len(row) > width:
                raise InputError(
                    f"{source}, row {number}, column {len(row)}: {tidy(row[-1])[:60]!r} has no column name above it, "
                    f"in row {header_row}."
                )
            row += [""] * (width - len(row))
            numbers.append(number)
        blocks.append([pack(cells) for cells in zip(*(row for _, row in block), strict=True)])
    return numbers, [concatenate([each[at] for each in blocks]) for at in range(width)]


def _trim(row: Row) -> int:
    """Cut the empty cells off a row's end, and count the rest."""
    while row and isinstance(row[-1], str) and not row[-1].strip():
        row.pop()
    return len(row)


def _find_header(numbers: list[int], rows: list[Row]) -> int:
    """The first row as wide as most are: a title is narrower, or set apart from a row of names with numbers below."""
    widths = Counter(len(row) for row in rows)
    usual = max(widths, key=lambda width: (width > 1, widths[width], width))
    start = next(at for at, row in enumerate(rows) if len(row) >= usual)
    if usual > 2 and len(rows) > start + 2 and numbers[start] + 1 < numbers[start + 1] == numbers[start + 2] - 1:
        names, below = rows[start + 1 : start + 3]
        if len(names) == usual and not any(map(is_number, names)) and any(map(is_number, below)):
            return start + 1
    lacks_last_names = start > 0 and len(rows[start - 1]) > 1 and any(map(is_number, rows[start]))
    return start - 1 if lacks_last_names else start


def _check_header(table: Table) -> None:
    """Only the first column may go without a name."""
    header, start = table.header, f"{table.source}, row {table.header_row}"
    if "" in header[1:]:
        raise InputError(f"{start}, column {table.column_numbers[header.index('', 1)]}: the column has no name.")
    names = header[1:]
    years = all(re.fullmatch(r"(19|20)\d\d", name) for name in names)
    if not (years or heads_names(header[0])) and all(map(is_number, names)):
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
