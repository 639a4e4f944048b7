"""Reading a log of past decisions."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, unknown
from ..io.tables.frames import holds_words, open_table, refuse_misspelt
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
        self.from_file = isinstance(log, str | PathLike)
        history = isinstance(log, list) and all(isinstance(row, Mapping) for row in log)
        self.table = open_table(_columns_of(log) if history else log, decimal, sheet)
        self.arms = None if arms is None else names("arms", arms)

    def arms_in(self, column: str) -> list[Arm]:
        """The arm in each row. The first column that is read settles `arms`, unless they were given."""
        cells = self.table.texts(column)
        if not cells:
            raise InputError("The log has no rows.")
        if self.arms is None:
            self.arms = names("arms", dict.fromkeys(cells))
            refuse_misspelt(self.table, column, cells, "arms")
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
        words = holds_words(self.table, column)
        return self.table.texts(column) if words else self.table.matrix([column])[:, 0].tolist()


def _feature_columns(context: Any) -> tuple[str, ...]:
    if isinstance(context, int):
        return tuple(f"x{at}" for at in names("context", range(context)))
    return () if context is None else names("context", context)


def _columns_of(history: Sequence[Any]) -> dict[str, list[Any]]:
    rows = [flattened(row) for row in history]
    if not rows:
        raise InputError("The log has no rows.")
    return {name: [row.get(name) for row in rows] for name in {name: 0 for row in rows for name in row}}


def reader_for(log: Any, options: dict[str, Any]) -> LogReader:
    """Takes the options that are about reading out of `options`."""
    return LogReader(log, **{name: options.pop(name, None) for name in READING_OPTIONS})
