"""Reading a log of past decisions."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, WrongType, unknown
from .setup import Arm, names


class Log(NamedTuple):
    arms: tuple[Arm, ...]
    chosen: list[Arm]
    rewards: np.ndarray  # [row, goal]
    probabilities: np.ndarray | None


def read_log(
    log: Any,
    arm: str,
    rewards: Sequence[str],
    probability: str | None = None,
    *,
    arms: Sequence[Arm] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Log:
    """From a table's path, a data frame or a dict of columns. A file's arms are text, unless `arms` are given."""
    from ..io.tables.reading import read_table

    from_file = isinstance(log, str | PathLike)
    table: Any = read_table(log, decimal=decimal, sheet=sheet) if from_file else _Columns(log)
    chosen = table.texts(arm)
    numbers = table.matrix([*names("goals", rewards), *([probability] if probability else [])])
    if not chosen:
        raise InputError("The log has no rows.")
    if len(numbers) != len(chosen):
        raise InputError("The log's columns differ in length.")
    known = names("arms", dict.fromkeys(chosen) if arms is None else arms)
    by_cell = {str(name) if from_file else name: name for name in known}
    for row, cell in enumerate(chosen):
        if cell not in by_cell:
            raise InputError(f"{table.place(row, arm)}: {unknown('arm', cell, known)}")
    if probability:
        for row in np.flatnonzero((numbers[:, -1] <= 0) | (numbers[:, -1] > 1)).tolist():
            place = table.place(row, probability)
            raise InputError(f"{place}: a probability must be above 0 and at most 1, not {numbers[row, -1]:g}.")
    return Log(
        known, [by_cell[cell] for cell in chosen], numbers[:, : len(rewards)], numbers[:, -1] if probability else None
    )


class _Columns:
    """A data frame or a dict of columns, behind the few methods of a `Table` that a log needs."""

    def __init__(self, columns: Any) -> None:
        if not hasattr(columns, "keys"):
            raise WrongType(
                f"A log is a table's path, a data frame or a dict of columns, not {type(columns).__name__}."
            )
        self.columns = columns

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
