"""A column of cells as numbers, with one unit and one decimal mark throughout."""

import re
from collections.abc import Callable

import numpy as np

from ..errors import InputError
from .numbers import MARKS, Spelling, convert, marks_after_zero, shapes, spelling

_DOLLARS_OR_POUNDS = re.compile("(?:\\$|£)9".encode())


class AmbiguousNumber(InputError):
    """A number such as 1,234, where nothing tells whether the mark groups digits or starts the decimals."""


class NumberColumn:
    """`marks` are the decimal marks that fit every cell. `place` says where a row is; a workbook has no `delimiter`."""

    def __init__(self, cells: np.ndarray, place: Callable[[int], str], delimiter: str, decimal: str | None) -> None:
        self.cells, self.place, self.delimiter, self.decimal = cells, place, delimiter, decimal
        self.text_rows = np.arange(len(cells))
        if not delimiter:
            self.text_rows = self.text_rows[[isinstance(cell, str) for cell in cells]]
        self.joined = "\0".join(cells[self.text_rows].tolist())
        self.marks = {decimal} if decimal else set(MARKS)
        self.spellings: dict[bytes, Spelling] = {}
        self.unit = ""
        for shape in dict.fromkeys(shapes(self.joined) if len(self.text_rows) else ()):
            self._admit(shape)
        self.marked = [shape for shape, each in self.spellings.items() if each.marked]
        if len(self.marks) > 1 and self.marked:
            self.marks = marks_after_zero(self.joined) or self.marks

    def values(self, marks_elsewhere: set[str]) -> np.ndarray:
        values = np.zeros(len(self.cells))
        if len(self.text_rows) < len(values):
            stored = np.delete(np.arange(len(values)), self.text_rows)
            values[stored] = self.cells[stored]
        if len(self.text_rows):
            values[self.text_rows] = convert(self.joined, self._mark(marks_elsewhere), self.unit)
        if not np.isfinite(values).all():
            raise InputError(self._about_row(int(np.isfinite(values).argmin()), "is too large."))
        if self.unit == "%" and (
            len(self.text_rows) < len(values) or not all(each.unit for each in self.spellings.values())
        ):
            for row in np.flatnonzero(values).tolist():
                if "%" not in str(self.cells[row]):
                    raise InputError(self._about_row(row, "has no % sign, but the cells around it have."))
        return values

    def _admit(self, shape: bytes) -> None:
        found = spelling(shape)
        if found is None:
            raise InputError(self._about(shape, "is not a number." if shape.decode().strip() else "is empty."))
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
        return self._about_row(self.text_rows[shapes(self.joined).index(shape)], problem)

    def _about_row(self, row: int, problem: str) -> str:
        cell = str(self.cells[row]).strip()[:60]
        return f"{self.place(row)}: {repr(cell) if cell else 'the cell'} {problem}"
