"""`Log`: past episodes, from a table."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...core.actions import Actions
from ...core.features import Feature, check_size, flatten
from ...core.goals import Goal, goals_of, signs_of
from ...core.layout import Layout
from ...core.spec import Spec
from ...errors import InputError, WrongType
from ...io.tables.frames import holds_words, open_table, refuse_misspelt
from .columns import cells_of, check_order, check_times, episode_lengths, holds_times, number_among, read_actions
from .episodes import LoggedEpisodes

_ROWS_FOR_A_STATE, _FEW_STATES = 20, 100  # states can be counted if they have so many rows on average, or are so few
_MOST_WORDS = 256  # in a column of a log whose states cannot be counted


class Log:
    """Past episodes to learn from, or to score a policy on, with a row for each step.

    `table` is the path of a CSV file or a workbook, a data frame or a dict of columns. The rest name its columns:

    - `observation`: what was seen before acting, as numbers or words. A policy takes them in this order.
    - `action`: what was done. Several columns make an action of several parts.
    - `goals`: the reward or cost that the step brought each goal.
    - `episode`: what tells episodes apart. The rows of each must stand together, in order of time.
    - `step`: a number, a time or a date that rises within each episode, if that order is to be checked.

    `actions` is a count, a list or a Gymnasium space. By default the actions are those that the log shows, and they
    are continuous if they are many different numbers. `decimal` and `sheet` are for reading a file.

    >>> table = {"day": [1, 1, 2], "stock": [3, 2, 3], "order": ["wait", "buy", "buy"], "sales": [1, 2, 0]}
    >>> Log(table, observation="stock", action="order", goals="sales", episode="day")
    <Log: 3 steps in 2 episodes, for sales>
    """

    def __init__(
        self,
        table: Any,
        *,
        observation: str | Sequence[str],
        goals: str | Sequence[str],
        action: str | Sequence[str] = "action",
        episode: str = "episode",
        step: str | None = None,
        actions: Any = None,
        decimal: str | None = None,
        sheet: str | None = None,
    ) -> None:
        self.columns, self.goals, acted = _names(observation=observation, goals=goals, action=action)
        self.name = Path(table).name if isinstance(table, str | PathLike) else "the log"
        check_size(len(self.columns))
        goals_of(self.goals)
        source = open_table(table, decimal, sheet)
        lengths = episode_lengths(source, episode)
        worded = {name: cells_of(source, name) for name in self.columns if holds_words(source, name)}
        timed = step is not None and holds_times(source, step)
        numeric = [name for name in self.columns if name not in worded] + [step] * (step is not None and not timed)
        numbers = source.matrix([*self.goals, *numeric]).T
        self.actions, taken = read_actions(source, acted, actions)
        if any(len(column) != lengths.sum() for column in (numbers[0], taken, *worded.values())):
            raise InputError("The log's columns differ in length.")
        read = dict(zip(numeric, numbers[len(self.goals) :], strict=True))
        episode_of = np.arange(len(lengths)).repeat(lengths)
        if timed:
            check_times(source, str(step), episode_of)
        for name, values in read.items():
            check_order(source, str(name), values, episode_of, name == step)
        self._words: dict[int, dict[float, Any]] = {}  # by column, the word for each code
        for name, cells in worded.items():
            refuse_misspelt(source, name, cells)
            codes = {word: float(flatten(word)[0]) for word in set(cells)}
            read[name] = np.array([codes[word] for word in cells])
            self._words[self.columns.index(name)] = {code: word for word, code in codes.items()}
        seen, paid = np.column_stack([read[name] for name in self.columns]), numbers[: len(self.goals)].T.copy()
        episodes = LoggedEpisodes(seen, taken, paid, lengths, int(lengths.max()), False)
        self._whole = not (seen % 1).any()
        states = np.unique(seen, axis=0, return_inverse=True)[1] if self._whole else None
        few = states is not None and states.max() < max(len(seen) / _ROWS_FOR_A_STATE, _FEW_STATES)
        self.countable = bool(few and not self.actions.continuous)
        self.episodes = replace(episodes, clocked=_is_clocked(episodes, states if few else None))
        for place in (place for place, words in self._words.items() if len(words) > _MOST_WORDS and not few):
            raise InputError(
                f"The column {self.columns[place]!r} holds {len(self._words[place]):,} different words, past the limit "
                f"of {_MOST_WORDS}. Leave it out of the observation, or give it as a number."
            )

    def __repr__(self) -> str:
        return f"<Log: {self.episodes.steps:,} steps in {len(self.episodes):,} episodes, for {', '.join(self.goals)}>"

    @cached_property
    def digest(self) -> str:
        # Tells this log from any other.
        parts = self.episodes.observation, self.episodes.action, self.episodes.reward, self.episodes.lengths
        return hashlib.sha256(b"".join(hashlib.sha256(part.tobytes()).digest() for part in parts)).hexdigest()[:12]

    def spec(self, goals: Sequence[Goal], gamma: float) -> Spec:
        features = [
            Feature(name, name, real=not (self.countable or place in self._words), words=self._known_words(place))
            for place, name in enumerate(self.columns)
        ]
        limit = self.episodes.horizon if self.countable and not self.episodes.clocked else None
        return Spec.of(Layout(goals, features, {}), self.actions, gamma, episodic=True, max_steps=limit)

    def signed(self, goals: Sequence[Goal]) -> LoggedEpisodes:
        # With each cost negated.
        return replace(self.episodes, reward=self.episodes.reward * signs_of(goals))

    def observations_for(self, spec: Spec) -> Callable[[np.ndarray], Any]:
        # From a row to what `spec` takes: a dict if it has keys, or was made from other columns.
        if not spec.layout.keys and spec.layout.columns in ((), self.columns):
            return self._observation
        if len(self.columns) == 1:
            return lambda row: {self.columns[0]: self._observation(row)}
        return lambda row: dict(zip(self.columns, self._observation(row), strict=True))

    def numbers_among(self, other: Actions, whose: str) -> list[int]:
        # For each of the log's discrete actions, its number among `other`. Continuous ones need only be as wide.
        own = self.actions
        if (own.continuous, len(own.low)) != (other.continuous, len(other.low)):
            raise InputError(
                f"The log's actions differ from those of {whose} in kind or shape. To say what they are, give "
                "Log(actions=...)."
            )
        numbers = [number_among(other, _hashable(own.label(number))) for number in range(own.count)]
        if None in numbers:
            raise InputError(f"The log's action {own.label(numbers.index(None))!r} is none of those of {whose}.")
        return numbers  # type: ignore[return-value]

    def _known_words(self, place: int) -> tuple[str, ...] | None:
        """None for a column of numbers. One that has numbers among its words gets no list."""
        if place not in self._words:
            return None
        cells = self._words[place].values()
        return tuple(sorted(map(str, cells))) if all(isinstance(cell, str) for cell in cells) else ()

    def _observation(self, row: np.ndarray) -> Any:
        """An array, a tuple if there are words, or a lone word or whole number."""
        if not (self._words or self._whole):
            return row
        cells = row.astype(int if self._whole else float)
        if not self._words:
            return cells if len(cells) > 1 else int(cells[0])
        parts = tuple(self._words[at][cell] if at in self._words else cell for at, cell in enumerate(cells.tolist()))
        return parts if len(parts) > 1 else parts[0]


def _hashable(label: Any) -> Any:
    return tuple(label.ravel().tolist()) if isinstance(label, np.ndarray) else label


def _names(**given: Any) -> list[tuple[str, ...]]:
    """Of the columns for each purpose, of which none may serve two."""
    lists, purposes = [], dict[str, str]()
    for purpose, named in given.items():
        names = tuple(named) if isinstance(named, Iterable) and not isinstance(named, str) else (named,)
        if not (names and all(isinstance(name, str) for name in names)):
            raise WrongType(f"{purpose} must name a column of the log, or list several, not {named!r}.")
        for name in names:
            if name in purposes:
                raise InputError(f"The column {name!r} is named twice: under {purposes[name]}, and under {purpose}.")
            purposes[name] = purpose
        lists.append(names)
    return lists


def _is_clocked(episodes: LoggedEpisodes, states: np.ndarray | None) -> bool:
    """Whether the last step of the longest episodes can be told from every step that had a next one."""
    end, going = episodes.age == episodes.horizon - 1, ~episodes.last
    if states is not None or not going.any():
        return states is None or not np.isin(states[end], states[going]).any()
    last, others = episodes.observation[end], episodes.observation[going]
    return bool(((last.min(axis=0) > others.max(axis=0)) | (last.max(axis=0) < others.min(axis=0))).any())
