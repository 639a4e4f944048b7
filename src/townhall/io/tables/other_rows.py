"""Refusing rows that are no options: totals, weights, and words that say which way is better."""

import re
import shlex

import numpy as np

from ...errors import InputError
from .headings import outer_rows, row_of_weights
from .reading import Table, tidy

_SUMMARY = re.compile(
    r"(grand |sub)?total.*|sum|summe|gesamt.*|ergebnis|somme|suma|somma|soma|totaal|eindtotaal"
    r"|mean|average|avg|mittelwert|durchschnitt|moyenne|media|média|promedio|gemiddelde|(max|min)(imum)?",
    re.IGNORECASE,
)
_LESS = re.compile(r"min(imum|imi[sz]e)?|cost|non-?beneficial|(low(er)?|less)( is better)?|[-−↓]", re.IGNORECASE)
_MORE = re.compile(r"max(imum|imi[sz]e)?|benefit|beneficial|(high(er)?|more)( is better)?|[+↑]", re.IGNORECASE)


def check_no_preferences(table: Table, naming: int, columns: list[int]) -> None:
    """Before the numbers are read, since such a row has other units than its columns."""
    labels, goals = table.cells(naming), [table.header[at] for at in columns]

    def refuse(row: int, what: str, remedy: str) -> InputError:
        label = tidy(labels[row])
        leave = f"Leave it out with --ignore {label!r}" if label else "Delete it"
        return InputError(f"{table.place(row, naming)}: {label or 'this row'!r} holds {what}. {leave}{remedy}.")

    if (row := row_of_weights(labels)) is not None:
        remedy = ", and give them with --strengths GOAL=NUMBER. If it is an option, rename it"
        raise refuse(row, "the goals' weights", remedy)
    for row in outer_rows(len(table)):
        if _direction(table.cell(row, columns[0])) and all(ways := [_direction(table.cell(row, at)) for at in columns]):
            costs = [f" --minimize {shlex.quote(goal)}" for goal, way in zip(goals, ways, strict=True) if way < 0]
            raise refuse(row, "which way each goal is better", ", and give" * bool(costs) + "".join(costs))


def _direction(cell: object) -> int:
    return -1 if _LESS.fullmatch(tidy(cell)) else 1 if _MORE.fullmatch(tidy(cell)) else 0


def check_no_weights(source: str, names: list[str], rows: np.ndarray) -> None:
    """Under any name: a first or last row of shares that add up to 1, where no other value is below 1."""
    for at in 0, len(rows) - 1:
        shares = min(rows.shape) > 2 and (rows[at] > 0).all() and np.isclose(rows[at].sum(), 1)
        if shares and np.delete(rows, at, axis=0).min() >= 1:
            raise InputError(
                f"{source}: {names[at]!r} seems to hold the goals' weights. Leave it out with --ignore {names[at]!r}, "
                "and give them with --strengths GOAL=NUMBER. If it is an option, move it between the others."
            )


def check_no_summary(source: str, names: list[str], rows: np.ndarray) -> None:
    """A row of totals would win every time, and a column of them would get a vote."""
    # In any language: a last one that is exactly the sum of three or more is no coincidence.
    if min(len(rows) - 2, rows.shape[1]) > 1 and rows.all() and np.allclose(rows[-1], rows[:-1].sum(axis=0), 1e-9, 0):
        raise InputError(f"{source}: {names[-1]!r} sums up the others. Leave it out with --ignore {names[-1]!r}.")
    for at, name in enumerate(names):
        if _SUMMARY.fullmatch(name.rstrip(":")) and _sums_up(name.casefold(), at, rows):
            raise InputError(f"{source}: {name!r} sums up the others. Leave it out with --ignore {name!r}.")


def _sums_up(name: str, at: int, rows: np.ndarray) -> bool:
    if name.startswith(("max", "min")):
        extreme = np.max if name.startswith("max") else np.min
        return (
            min(len(rows) - 1, rows.shape[1]) > 1 and (rows[at] == extreme(np.delete(rows, at, axis=0), axis=0)).all()
        )
    if at < 2:
        return False
    sums = rows[:at].sum(axis=0)
    matches = np.isclose(rows[at], sums, rtol=0.02, atol=0) | np.isclose(rows[at], sums / at, rtol=0.02, atol=0)
    return matches.mean() >= 0.5
