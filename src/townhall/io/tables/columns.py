"""A column of cells as numbers, with one unit and one decimal mark throughout."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...errors import InputError
from .numbers import MARKS, Spelling, convert, marks_after_zero, shapes, spelling, truths_as_digits
from .sheets import ERRORS

Packed = str | np.ndarray
"""A column: its texts joined by NUL, which no cell holds, or an array if a workbook stored numbers in it."""

_DOLLARS_OR_POUNDS = re.compile("(?:\\$|£)9".encode())


def pack(cells: Sequence[Any]) -> Packed:
    try:
        return "\0".join(cells)
    except TypeError:
        return np.array(cells, object if str in set(map(type, cells)) else float)


def unpack(column: Packed, count: int | None = None) -> list[Any]:
    return column.split("\0", count or -1)[:count] if isinstance(column, str) else column[:count].tolist()


def concatenate(parts: list[Packed]) -> Packed:
    if all(isinstance(part, str) for part in parts):
        return pack(parts)
    return np.concatenate([np.array(unpack(part), object) if isinstance(part, str) else part for part in parts])


def why_no_number(text: str) -> str:
    return "is a formula's error." if text in ERRORS else "is not a number." if text else "is empty."


class AmbiguousNumber(InputError):
    """A number such as 1,234, where nothing tells whether the mark groups digits or starts the decimals."""


class NumberColumn:
    """`marks` are the decimal marks that fit every cell. `place` says where a row is; a workbook has no `delimiter`."""

    def __init__(self, column: Packed, place: Callable[[int], str], delimiter: str, decimal: str | None) -> None:
        self.column, self.place, self.delimiter, self.decimal = column, place, delimiter, decimal
        if isinstance(column, str):
            self.joined, self.is_text = column, np.ones(column.count("\0") + 1, bool)
        else:
            mixed = column.dtype == object
            self.is_text = np.array([type(cell) is str for cell in column]) if mixed else np.zeros(len(column), bool)
            self.joined = "\0".join(column[self.is_text])
        self.marks = {decimal} if decimal else set(MARKS)
        self.spellings: dict[bytes, Spelling] = {}
        self.unit = ""
        for shape in dict.fromkeys(shapes(self.joined) if self.is_text.any() else ()):
            self._admit(shape)
        self.marked = [shape for shape, each in self.spellings.items() if each.marked]
        if len(self.marks) > 1 and self.marked:
            self.marks = marks_after_zero(self.joined) or self.marks

    def values(self, marks_elsewhere: set[str]) -> np.ndarray:
        values = np.zeros(len(self.is_text))
        if not isinstance(self.column, str):
            values[~self.is_text] = self.column[~self.is_text]
        if self.is_text.any():
            text = truths_as_digits(self.joined) if any(each.truth for each in self.spellings.values()) else self.joined
            values[self.is_text] = convert(text, self._mark(marks_elsewhere), self.unit)
        if not np.isfinite(values).all():
            raise InputError(self._about_row(int(np.isfinite(values).argmin()), "is too large."))
        if self.unit == "%" and self.joined.count("%") < len(values):
            for row, cell in enumerate(unpack(self.column)):
                if values[row] and "%" not in str(cell):
                    raise InputError(self._about_row(row, "has no % sign, but the cells around it have."))
        return values

    def _admit(self, shape: bytes) -> None:
        found = spelling(shape)
        if found is None:
            row = self._row_of(shape)
            raise InputError(self._about_row(row, why_no_number(unpack(self.column)[row].strip())))
        if self.marks.isdisjoint(found.marks):
            others = "--decimal" if self.decimal else "the cells before it"
            raise InputError(self._about(shape, f"has another decimal mark than {others}."))
        if found.unit and self.unit not in ("", found.unit):
            raise InputError(self._about(shape, f"is in {found.unit}, but cells before it are in {self.unit}."))
        self.marks &= found.marks
        self.unit = self.unit or found.unit
        self.spellings[shape] = found

    def _mark(self, marks_elsewhere: set[str]) -> str:
        if len(self.marks) == 1 or not self.marked:
            return max(self.marks)
        if len(marks_elsewhere) == 1:
            return max(marks_elsewhere)
        if self.delimiter == "," and all(b"," not in each or _DOLLARS_OR_POUNDS.search(each) for each in self.marked):
            return "."
        raise AmbiguousNumber(
            self._about(
                self.marked[0], "could have decimals or thousands. Give the decimal mark: --decimal . or --decimal ,"
            )
        )

    def _about(self, shape: bytes, problem: str) -> str:
        return self._about_row(self._row_of(shape), problem)

    def _row_of(self, shape: bytes) -> int:
        return np.flatnonzero(self.is_text)[shapes(self.joined).index(shape)]

    def _about_row(self, row: int, problem: str) -> str:
        cell = str(unpack(self.column)[row]).strip()[:60]
        return f"{self.place(row)}: {repr(cell) if cell else 'the cell'} {problem}"
