"""A table as a choice to make: options in rows, goals in columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from .numbers import is_number
from .reading import Table, find_name, heads_names, tidy

_SUMMARY = re.compile(
    r"(grand |sub)?total.*|sum|summe|gesamt.*|ergebnis|somme|suma|somma|soma|totaal|eindtotaal"
    r"|mean|average|avg|mittelwert|durchschnitt|moyenne|media|média|promedio|gemiddelde",
    re.IGNORECASE,
)


class Options(NamedTuple):
    names: list[str]
    goals: list[str]
    values: np.ndarray


def options_in(table: Table, *, names: str | None = None, ignore: Sequence[str] = ()) -> Options:
    """The options are named by the column `names`, or else the first. `ignore` leaves out rows or columns by name."""
    naming = 0 if names is None else table.index(names)
    columns = [at for at, name in enumerate(table.header) if name and at != naming]  # only row labels have no name
    if ignore:
        labels = [*(table.header[at] for at in columns), *table.texts(naming, optional=True)]
        found = {find_name("row or column to ignore:", name, labels) for name in ignore}
        table = table.without_rows([at - len(columns) for at in found if at >= len(columns)])
        columns = [column for at, column in enumerate(columns) if at not in found]
    if not (len(table) and columns):
        raise InputError(f"{table.source} needs a row of goals' names, and below it each option's name and numbers.")
    _check_kinds(table, columns, names is not None)
    options = Options(table.texts(naming, unique=True), [table.header[at] for at in columns], table.matrix(columns))
    _check_no_summary(table.source, options.names, options.values)
    _check_no_summary(table.source, options.goals, options.values.T)
    return options


def _check_kinds(table: Table, columns: list[int], named: bool) -> None:
    """Refuse a column of words as a goal, and a goal's numbers as names."""
    for at in columns:
        if all(tidy(cell) and not is_number(cell) for cell in table.cells(at, 20)):
            raise InputError(
                f"{table.place(0, at)}: {tidy(table.cells(at)[0])[:60]!r} is not a number. If {table.header[at]!r} "
                "is no goal, leave it out with --ignore, or take the options' names from it with --names."
            )
    if columns[0] == 0 and heads_names(table.header[0]):
        raise InputError(
            f"{table.source}: {table.header[0]!r} is no goal. Leave it out with --ignore {table.header[0]!r}."
        )
    first = table.cells(0, 20)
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


def _check_no_summary(source: str, names: list[str], rows: np.ndarray) -> None:
    """A row of totals would win every time, and a column of them would get a vote."""
    # In any language: a last one that is exactly the sum of three or more is no coincidence.
    if min(len(rows) - 2, rows.shape[1]) > 1 and rows.all() and np.allclose(rows[-1], rows[:-1].sum(axis=0), 1e-9, 0):
        raise InputError(f"{source}: {names[-1]!r} sums up the others. Leave it out with --ignore {names[-1]!r}.")
    for at, name in enumerate(names):
        if at > 1 and _SUMMARY.fullmatch(name.rstrip(":")):
            sums = rows[:at].sum(axis=0)
            matches = np.isclose(rows[at], sums, rtol=0.02, atol=0) | np.isclose(rows[at], sums / at, rtol=0.02, atol=0)
            if matches.mean() >= 0.5:
                raise InputError(f"{source}: {name!r} sums up the others. Leave it out with --ignore {name!r}.")
