"""A table as a choice to make: options in rows, goals in columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from .headings import heads_names, heads_remarks
from .numbers import is_number
from .other_rows import check_no_preferences, check_no_summary, check_no_weights
from .reading import Table, find_name, tidy
from .sheets import ERRORS

_SAMPLE = 20  # cells that show what a column holds


class Options(NamedTuple):
    names: list[str]
    goals: list[str]
    values: np.ndarray


def options_in(table: Table, *, names: str | None = None, ignore: Sequence[str] = ()) -> Options:
    """The options are named by the column `names`, if it is given. `ignore` leaves out rows or columns by name."""
    naming = _column_of_names(table, ignore) if names is None else table.index(names)
    columns = [at for at, name in enumerate(table.header) if name and at != naming]  # only row labels have no name
    if ignore:
        labels = [*(table.header[at] for at in columns), *map(tidy, table.cells(naming))]
        found = {at for name in ignore for at in _all_named(name, labels)}
        table = table.without_rows([at - len(columns) for at in found if at >= len(columns)])
        columns = [column for at, column in enumerate(columns) if at not in found]
    if not (len(table) and columns):
        raise InputError(f"{table.source} needs a row of goals' names, and below it each option's name and numbers.")
    check_no_preferences(table, naming, columns)
    _check_kinds(table, columns, names is not None or naming > 0)
    options = Options(table.texts(naming, unique=True), [table.header[at] for at in columns], table.matrix(columns))
    check_no_weights(table.source, options.names, options.values)
    check_no_summary(table.source, options.names, options.values)
    check_no_summary(table.source, options.goals, options.values.T)
    return options


def _column_of_names(table: Table, ignore: Sequence[str]) -> int:
    """The first column, unless it holds numbers and just one other holds words."""
    if not all(map(is_number, table.cells(0, _SAMPLE))) or (table.header[0] and heads_names(table.header[0])):
        return 0
    ignored = {tidy(name).casefold() for name in ignore}
    wordy = [at for at, name in enumerate(table.header) if name.casefold() not in ignored and _holds_words(table, at)]
    return wordy[0] if len(wordy) == 1 and not heads_remarks(table.header[wordy[0]]) else 0


def _all_named(name: str, labels: list[str]) -> list[int]:
    """Several rows can show the same error in place of a name."""
    if name in ERRORS and name in labels:
        return [at for at, label in enumerate(labels) if label == name]
    return [find_name("row or column to ignore:", name, labels)]


def _holds_words(table: Table, column: int) -> bool:
    cells = table.cells(column, _SAMPLE)
    return all(tidy(cell) and not is_number(cell) for cell in cells) and not ERRORS.issuperset(cells)


def _check_kinds(table: Table, columns: list[int], named: bool) -> None:
    """Refuse a column of words or a hidden one as a goal, and a goal's numbers as names."""
    for at in columns:
        if table.column_numbers[at] in table.hidden.columns:
            raise InputError(
                f"{table.source}: {table.header[at]!r} is hidden. Show it, or leave it out with --ignore "
                f"{table.header[at]!r}."
            )
        if _holds_words(table, at):
            raise InputError(
                f"{table.place(0, at)}: {tidy(table.cells(at)[0])[:60]!r} is not a number. If {table.header[at]!r} "
                "is no goal, leave it out with --ignore, or take the options' names from it with --names."
            )
    if columns[0] == 0 and heads_names(table.header[0]):
        raise InputError(
            f"{table.source}: {table.header[0]!r} is no goal. Leave it out with --ignore {table.header[0]!r}."
        )
    first = table.cells(0, _SAMPLE)
    cells = [tidy(cell) for cell in first]
    counts_rows = cells[0].isdecimal() and cells == [str(int(cells[0]) + row) for row in range(len(cells))]
    if columns[0] == 0 and counts_rows and len(cells) > 2:
        raise InputError(
            f"{table.source}: {table.header[0]!r} seems to number the rows. Leave it out with --ignore "
            f"{table.header[0]!r} or, if it is a goal, move it to the right of the names."
        )
    if not (named or counts_rows or heads_names(table.header[0])) and all(map(is_number, first)):
        raise InputError(
            f"{table.place(0, 0)}: there are numbers where the options' names should be. "
            f"Add the names before them or, if these are the names, say --names {table.header[0]!r}."
        )
