"""A table that is already in memory, read as a file's is."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np

from ...errors import InputError, WrongType, unknown

_SAMPLE = 1_000  # cells that show whether a column holds words or numbers


class Frame:
    """A data frame or a dict of columns, behind the few methods of a `Table` that a log needs."""

    def __init__(self, columns: Any) -> None:
        if not hasattr(columns, "keys"):
            raise WrongType(
                f"A log is a table's path, a data frame or a dict of columns, not {type(columns).__name__}."
            )
        self.columns = columns

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def place(self, row: int, column: str) -> str:
        return f"Row {row} of column {column!r}"

    def texts(self, column: str) -> list[Any]:
        cells = self._column(column)
        return cells.tolist() if hasattr(cells, "tolist") else list(cells)

    def matrix(self, columns: Sequence[str]) -> np.ndarray:
        numbers = [*map(self._numbers, columns)]
        if len(set(map(len, numbers))) > 1:
            raise InputError("The log's columns differ in length.")
        return np.array(numbers).T

    def _column(self, column: str) -> Any:
        if column not in self.columns:
            raise unknown("column", column, self.columns.keys())
        return self.columns[column]

    def _numbers(self, column: str) -> np.ndarray:
        cells = self._column(column)
        try:
            numbers = np.asarray(cells, float).reshape(len(cells))
        except (TypeError, ValueError):
            numbers = np.array([*map(_number, self.texts(column))])
        for row in np.flatnonzero(~np.isfinite(numbers)).tolist():
            raise InputError(f"{self.place(row, column)}: {self.texts(column)[row]!r} is not a finite number.")
        return numbers


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan


def open_table(source: Any, decimal: str | None = None, sheet: str | None = None) -> Any:
    """A `Table` for a path, and otherwise a `Frame`."""
    from .reading import read_table

    return read_table(source, decimal=decimal, sheet=sheet) if isinstance(source, str | PathLike) else Frame(source)


def holds_words(table: Any, column: str) -> bool:
    """Whether most cells are not numbers. Otherwise a stray word is an error, as in any column of numbers."""
    from .numbers import is_number

    in_memory = isinstance(table, Frame)
    cells = table.texts(column)[:_SAMPLE] if in_memory else table.cells(column, _SAMPLE)
    return 2 * sum(isinstance(cell, str) and (in_memory or not is_number(cell)) for cell in cells) > len(cells)


def refuse_misspelt(table: Any, column: str, cells: Sequence[Any], option: str = "") -> None:
    """`option` is where both spellings can be listed, if they are meant."""
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(cells):
        if isinstance(name, str) and (first := spellings.setdefault(name.strip().casefold(), name)) != name:
            raise InputError(
                f"{table.place(cells.index(name), column)}: {name!r} differs from {first!r} only in case or "
                f"spaces. Spell them alike, or {f'list both under {option}' if option else 'apart'} if they are two."
            )
