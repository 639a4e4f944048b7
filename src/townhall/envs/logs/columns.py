"""From a log's columns to its episodes and actions. Each fault is named with its row."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.actions import Actions, ContinuousActions
from ...errors import InputError, unknown
from ...io.tables.frames import holds_words, refuse_misspelt

_MOST_WHOLE, _MOST_FRACTIONS = 64, 16  # different numbers that are still taken for a list of actions
_ORDERLY = 0.75  # the share of episodes in which a column must rise at every step, to be taken for a clock


def cells_of(table: Any, column: str) -> list[Any]:
    """A column of names or numbers, of which none is missing."""
    cells = table.texts(column)
    for row, cell in enumerate(cells):
        if not (cell.strip() if isinstance(cell, str) else _is_present(cell)):
            raise InputError(f"{table.place(row, column)}: the cell is empty.")
    return cells


def _is_present(cell: Any) -> bool:
    try:
        return bool(cell is not None and cell == cell)
    except (TypeError, ValueError):  # pandas' NA, and arrays
        return False


def episode_lengths(table: Any, column: str) -> np.ndarray:
    cells, starts = cells_of(table, column), dict[Any, int]()
    for row, cell in enumerate(cells):
        if row and cell == cells[row - 1]:
            continue
        if starts.setdefault(cell, row) != row:
            raise InputError(
                f"{table.place(row, column)}: episode {cell!r} starts again after another has begun. Sort the rows by "
                "episode, and then by time."
            )
    if not cells:
        raise InputError("The log has no rows.")
    return np.diff([*starts.values(), len(cells)])


def check_order(table: Any, column: str, values: np.ndarray, episode: np.ndarray, declared: bool) -> None:
    """A column that is `declared` to count the steps must rise within each episode.

    So must one that counts them in most episodes, wherever it holds the same count in another order.
    """
    same = episode[1:] == episode[:-1]
    back = np.flatnonzero(same & (np.diff(values) <= 0))
    if not declared and len(back):
        if len(np.unique(episode[back])) > (1 - _ORDERLY) * (episode[-1] + 1):
            return
        strides = np.diff(values[np.lexsort([values, episode])])
        uneven = episode[1:][same & ~np.isclose(strides, np.median(strides[same]))]
        back = back[~np.isin(episode[back], uneven) & (values[back + 1] < values[back])]
    for row in back + 1:
        raise InputError(
            f"{table.place(row, column)}: {values[row]:g} comes after {values[row - 1]:g} in its episode. Sort the "
            "rows by episode, and then by time."
        )


def read_actions(table: Any, columns: Sequence[str], given: Any) -> tuple[Actions, np.ndarray]:
    """The actions, which are those that the log shows unless they are `given`, and each row's by number."""
    actions = None if given is None else Actions.of(given)
    if len(columns) == 1 and not (actions and actions.continuous) and holds_words(table, columns[0]):
        cells = cells_of(table, columns[0])
        if actions is None:
            refuse_misspelt(table, columns[0], cells, "actions")
            actions = Actions.of(sorted(set(cells), key=str))
        return actions, _numbered(table, columns[0], cells, actions)
    values = table.matrix(columns)
    actions = actions or _shown_by(values)
    parts = len(actions.low) or len(actions.sizes) or 1
    if len(columns) == 1 and not actions.continuous:
        return actions, _numbered(table, columns[0], [*map(_plain, values[:, 0].tolist())], actions)
    if len(columns) != parts:
        raise InputError(f"An action has {parts} number{'s' * (parts > 1)}, but {len(columns)} columns were named.")
    low = np.array(actions.low or actions.starts)
    high = np.array(actions.high) if actions.continuous else low + actions.sizes - 1
    cast = values.astype(actions.dtype) if actions.continuous else values  # as the bounds were rounded
    for row, at in np.argwhere((cast < low) | (cast > high) | ((values % 1 != 0) & (not actions.continuous))):
        raise InputError(
            f"{table.place(row, columns[at])}: {values[row, at]:g} is no action: they run from {low[at]:g} to "
            f"{high[at]:g}."
        )
    return actions, values if actions.continuous else np.ravel_multi_index((values - low).astype(int).T, actions.sizes)


def number_among(actions: Actions, cell: Any) -> int | None:
    """The number of the action that a cell names. For an action of several parts, it may hold that number."""
    try:
        return int(actions.number(cell))
    except (InputError, TypeError):
        pass
    if cell in actions.names:
        return actions.names.index(cell)
    counted = actions.sizes and isinstance(cell, numbers.Integral) and 0 <= int(cell) < actions.count
    return int(cell) if counted else None


def _numbered(table: Any, column: str, cells: list[Any], actions: Actions) -> np.ndarray:
    found = {cell: number_among(actions, cell) for cell in dict.fromkeys(cells)}
    for cell in (cell for cell, number in found.items() if number is None):
        error = unknown("action", cell, actions.labels or range(actions.count))
        raise InputError(f"{table.place(cells.index(cell), column)}: {error}")
    return np.array([found[cell] for cell in cells])


def _shown_by(values: np.ndarray) -> Actions:
    low, high, whole = values.min(axis=0), values.max(axis=0), not (values % 1).any()
    if values.shape[1] == 1:
        labels = [*map(_plain, np.unique(values)[: _MOST_WHOLE + 1].tolist())]
        if len(labels) <= (_MOST_WHOLE if whole else _MOST_FRACTIONS):
            return Actions.of(len(labels) if labels == [*range(len(labels))] else labels)
    elif whole and (high - low).max() < _MOST_WHOLE:
        sizes, starts = (tuple(each.astype(int).tolist()) for each in (high - low + 1, low))
        return Actions(math.prod(sizes), None, low.shape, sizes, starts)
    return ContinuousActions(0, shape=low.shape, dtype="float64", low=tuple(low.tolist()), high=tuple(high.tolist()))


def _plain(number: float) -> float:
    return int(number) if number.is_integer() else number
