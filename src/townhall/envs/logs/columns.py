"""From a log's columns to its episodes and actions. Each fault is named with its row."""

import difflib
import math
import numbers
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.actions import Actions, ContinuousActions
from ...errors import InputError, unknown
from ...io.tables.frames import holds_words, refuse_misspelt
from ...io.tables.times import may_be_time, time_ranks

_MOST_WHOLE, _MOST_FRACTIONS = 64, 16  # different numbers that are still taken for a list of actions
_ORDERLY = 0.75  # the share of episodes in which a column must rise at every step, to be taken for a clock
_RARER = 100  # times: an action so much rarer than one that is spelt nearly alike is taken for a slip
_ALIKE = 0.8  # difflib's ratio: "sel" is like "sell", and "increase" unlike "decrease"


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


def holds_times(table: Any, column: str) -> bool:
    return any(map(may_be_time, cells_of(table, column)[:1]))


def check_times(table: Any, column: str, episode: np.ndarray) -> None:
    """Times, dates or timestamps must rise within each episode."""
    cells = cells_of(table, column)
    if len(cells) != len(episode):
        raise InputError("The log's columns differ in length.")
    ranks = time_ranks(cells, lambda row: table.place(row, column))
    for row in np.flatnonzero((episode[1:] == episode[:-1]) & (np.diff(ranks) <= 0)) + 1:
        raise InputError(
            f"{table.place(row, column)}: {cells[row]} comes after {cells[row - 1]} in its episode. Sort the rows by "
            "episode, and then by time. An episode that passes midnight needs dates with its times."
        )


def read_actions(table: Any, columns: Sequence[str], given: Any) -> tuple[Actions, np.ndarray]:
    """The actions, which are those that the log shows unless they are `given`, and each row's by number."""
    actions = None if given is None else Actions.of(given)
    if len(columns) == 1 and not (actions and actions.continuous) and holds_words(table, columns[0]):
        cells = cells_of(table, columns[0])
        if actions is None:
            refuse_misspelt(table, columns[0], cells, "actions")
            actions = Actions.of(sorted(set(cells), key=str))
            _refuse_stray(table, columns[0], cells)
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


def _refuse_stray(table: Any, column: str, cells: list[Any]) -> None:
    """A rare word that is nearly a common one. Words with other digits, such as "gear 1" and "gear 2", are meant."""
    counts = Counter(cell for cell in cells if isinstance(cell, str))
    common = [word for word, count in counts.most_common() if count >= _RARER]
    for word, count in counts.items():
        for usual in common:
            if counts[usual] >= _RARER * count and _are_alike(word, usual):
                raise InputError(
                    f"{table.place(cells.index(word), column)}: {word!r} is in only {count:,} of the rows, and is "
                    f"nearly {usual!r}, which is in {counts[usual]:,}. Correct it, or if it is meant, list all the "
                    "actions with actions= or --actions."
                )


def _are_alike(word: str, other: str) -> bool:
    if re.findall(r"\d+", word) != re.findall(r"\d+", other):
        return False
    return sorted(word) == sorted(other) or bool(difflib.get_close_matches(word, [other], cutoff=_ALIKE))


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
