"""Finding each goal's reward in what a step returned."""

import struct
from collections.abc import Mapping, Sequence
from math import hypot
from operator import mul
from typing import Any

import numpy as np

from ..errors import InputError
from .goals import Goal, Source, Step, signs_of
from .observations import array_reader, packer

LARGEST_REWARD = 1e100  # so that squares and long sums stay finite


def _copy_and_check(own: tuple[np.ndarray, np.ndarray], reward: np.ndarray) -> bool:
    signs, row = own
    size = 0.0
    for goal in range(min(len(reward), len(signs))):
        row[goal] = signs[goal] * reward[goal]
        size += abs(row[goal])
    return len(reward) == len(signs) and size <= LARGEST_REWARD


class RewardReader:
    """Writes into `row` a reward per goal, a cost negated, and then the overall `score`, if there is one.

    The goals named `optional` get 0 where their reward is missing.
    """

    def __init__(self, goals: Sequence[Goal], score: Source = None, optional: Sequence[str] = ()) -> None:
        self.goals, self.score, self.optional = tuple(goals), score, optional
        self.row = np.zeros(len(goals) + 1)
        self.calls_functions = callable(score) or any(callable(goal.reward) for goal in goals)
        self._names = [goal.name for goal in goals]
        self._signs, self._has_costs = [*signs_of(goals).tolist(), 1.0], any(goal.minimize for goal in goals)
        self._unsourced = sum(goal.reward is None for goal in goals)
        self._plain = self._unsourced == len(goals) and score is None
        self._length = len(goals) if self._unsourced == len(goals) else None
        self._pack_goals, self._pack_all = packer(self.row[:-1]), packer(self.row)
        self._dtype: Any = None
        self._read_array: Any = None

    def read_plain(self, reward: Any) -> bool:
        """The short way, for a reward with an entry per goal. Says whether it served."""
        kind = type(reward)
        if kind is np.ndarray and reward.dtype is self._dtype and reward.ndim == 1:
            return self._read_array(reward)
        if not self._plain:
            return False
        try:
            if kind is not list and kind is not tuple:
                reward = self._as_sequence(reward)
            if self._has_costs:
                self._pack_goals(*map(mul, reward, self._signs))
            else:
                self._pack_goals(*reward)
            return hypot(*reward) <= LARGEST_REWARD
        except (struct.error, TypeError, KeyError, OverflowError):
            return False

    def read(self, step: Step) -> None:
        entries = _entries(step.reward)
        if entries is not None and self._length is not None and self._length != len(entries):
            positional = self._unsourced == len(self.goals)
            expected = f"the goals are {', '.join(self._names)}" if positional else f"it had {self._length} before"
            raise InputError(f"The reward {step.reward!r} has {len(entries)} entries, but {expected}.")
        found = [self._find(goal.name, goal.reward, place, step, entries) for place, goal in enumerate(self.goals)]
        found.append(0.0 if self.score is None else self._find("the score", self.score, 0, step, entries))
        names = [*self._names, "the score"]
        try:
            size = hypot(*found)
        except TypeError:
            size = hypot(*(found := list(map(_one_number, names, found))))
        if not size <= LARGEST_REWARD:
            worst = int(np.nan_to_num(np.abs(found), nan=np.inf).argmax())
            raise InputError(
                f"The reward for {names[worst]!r} is {found[worst]}; it must be finite, within {LARGEST_REWARD:g}."
            )
        self._pack_all(*map(mul, found, self._signs))
        if entries is not None:
            self._length = len(entries)

    def _as_sequence(self, reward: Any) -> Sequence[Any]:
        if type(reward) is np.ndarray:
            if self._dtype is None:
                self._dtype, self._read_array = array_reader(_copy_and_check, (signs_of(self.goals), self.row), reward)
            return reward.tolist()
        return [*map(reward.__getitem__, self._names)] if type(reward) is dict else (reward,)

    def _find(self, name: str, source: Source, place: int, step: Step, entries: Sequence[Any] | None) -> Any:
        if callable(source):
            return source(step)
        if source is None and entries is not None:
            source = 0 if len(entries) == 1 == self._unsourced else place
        if isinstance(source, int):
            if entries is not None and source < len(entries):
                return entries[source]
            missing = f"entry {source} of the reward {step.reward!r}"
        else:
            for holder in step.reward, step.info:
                if isinstance(holder, dict | Mapping) and (source or name) in holder:
                    return holder[source or name]
            missing = f"the key {source or name!r} in the reward or in info"
        if name in self.optional:
            return 0.0
        raise InputError(f"{name!r} needs {missing}, which is not there. Say where its reward is: Goal(reward=...).")

    def __reduce__(self) -> tuple[Any, ...]:
        return RewardReader, (self.goals, self.score, self.optional)


def _entries(reward: Any) -> Sequence[Any] | None:
    if isinstance(reward, float | int):
        return (reward,)
    if isinstance(reward, list | tuple):
        return reward
    return None if reward is None or isinstance(reward, dict | Mapping) else np.ravel(reward).tolist()


def _one_number(name: str, value: Any) -> float:
    if np.size(value) != 1 or np.asarray(value).dtype.kind not in "biuf":
        raise InputError(f"The reward for {name!r} must be one number, not {value!r}.")
    return np.asarray(value).item()
