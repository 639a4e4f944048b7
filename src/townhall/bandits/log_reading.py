"""Reading a log of past decisions."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, WrongType, unknown
from .arms import Arm, names
from .live.history import flattened

READING_OPTIONS = ("decimal", "sheet", "arms")


class LoggedChoices(NamedTuple):
    """`contexts` has the features' values for each row, if any were asked for."""

    arms: tuple[Arm, ...]
    chosen: list[Arm]
    rewards: np.ndarray  # [row, goal]
    probabilities: np.ndarray | None
    contexts: list[Any]


class LogReader:
    """A table's path, a data frame, a dict of columns or a bandit's history. A file's arms are text by default."""

    def __init__(self, log: Any, decimal: str | None = None, sheet: str | None = None, arms: Any = None) -> None:
        from ..io.tables.reading import read_table

        self.from_file = isinstance(log, str | PathLike)
        self.table: Any = read_table(log, decimal=decimal, sheet=sheet) if self.from_file else _Columns(log)
        self.arms = None if arms is None else names("arms", arms)

    def arms_in(self, column: str) -> list[Arm]:
        """The arm in each row. The first column that is read settles `arms`, unless they were given."""
        cells = self.table.texts(column)
        if not cells:
            raise InputError("The log has no rows.")
        if self.arms is None:
            self.arms = names("arms", dict.fromkeys(cells))
            self._refuse_misspelt(cells, column)
        by_cell = {str(name) if self.from_file else name: name for name in self.arms}
        for row, cell in enumerate(cells):
            if cell not in by_cell:
                raise InputError(f"{self.table.place(row, column)}: {unknown('arm', cell, self.arms)}")
        return [by_cell[cell] for cell in cells]

    def choices(
        self, arm: str, rewards: Sequence[str], probability: str | None = None, context: Any = None
    ) -> LoggedChoices:
        chosen = self.arms_in(arm)
        numbers = self.table.matrix([*names("goals", rewards), *([probability] if probability else [])])
        features = [self._feature(name) for name in _feature_columns(context)]
        if any(len(column) != len(chosen) for column in (numbers, *features)):
            raise InputError("The log's columns differ in length.")
        if probability:
            for row in np.flatnonzero((numbers[:, -1] <= 0) | (numbers[:, -1] > 1)).tolist():
                place = self.table.place(row, probability)
                raise InputError(f"{place}: a probability must be above 0 and at most 1, not {numbers[row, -1]:g}.")
        assert self.arms is not None
        contexts: list[Any] = list(zip(*features, strict=True)) if features else [None] * len(chosen)
        probabilities = numbers[:, -1] if probability else None
        return LoggedChoices(self.arms, chosen, numbers[:, : len(rewards)], probabilities, contexts)

    def _feature(self, column: str) -> list[Any]:
        """Categories if most cells are not numbers. Otherwise a stray word is an error, as in any column of numbers."""
        from ..io.tables.numbers import is_number

        cells = self.table.texts(column)
        words = sum(isinstance(cell, str) and not (self.from_file and is_number(cell)) for cell in cells)
        return cells if 2 * words > len(cells) else self.table.matrix([column])[:, 0].tolist()

    def _refuse_misspelt(self, cells: list[Any], column: str) -> None:
        spellings: dict[str, str] = {}
        for name in self.arms or ():
            if isinstance(name, str) and (first := spellings.setdefault(name.strip().casefold(), name)) != name:
                raise InputError(
                    f"{self.table.place(cells.index(name), column)}: {name!r} differs from {first!r} only in case or "
                    "spaces. Spell them alike, or list both under arms if they are two."
                )


def _feature_columns(context: Any) -> tuple[str, ...]:
    if isinstance(context, int):
        return tuple(f"x{at}" for at in names("context", range(context)))
    return () if context is None else names("context", context)


class _Columns:
    """A data frame or a dict of columns, behind the few methods of a `Table` that a log needs."""

    def __init__(self, columns: Any) -> None:
        if isinstance(columns, list) and all(isinstance(row, Mapping) for row in columns):
            rows = [flattened(row) for row in columns]
            if not rows:
                raise InputError("The log has no rows.")
            columns = {name: [row.get(name) for row in rows] for name in {name: 0 for row in rows for name in row}}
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
        if column not in self.columns:
            raise unknown("column", column, self.columns.keys())
        cells = self.columns[column]
        return cells.tolist() if hasattr(cells, "tolist") else list(cells)

    def matrix(self, columns: list[str]) -> np.ndarray:
        cells = [self.texts(column) for column in columns]
        try:
            numbers = np.array(cells, float).T
        except (TypeError, ValueError) as error:
            raise InputError(f"The columns {', '.join(columns)} must hold a number in every row: {error}") from None
        for row, at in np.argwhere(~np.isfinite(numbers)):
            raise InputError(f"{self.place(row, columns[at])}: {cells[at][row]} is not a finite number.")
        return numbers


def reader_for(log: Any, options: dict[str, Any]) -> LogReader:
    """Takes the options that are about reading out of `options`."""
    return LogReader(log, **{name: options.pop(name, None) for name in READING_OPTIONS})
