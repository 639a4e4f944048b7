"""Finding each goal's reward in what a step returned."""

import functools
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.goals import Goal, Source, Step
from ..errors import InputError


def packer(row: np.ndarray) -> Callable[..., None]:
    """The quickest way to write numbers into `row`. It raises `struct.error` unless they are as many, and numbers."""
    return functools.partial(struct.Struct(f"{len(row)}d").pack_into, row.data, 0)


class RewardReader:
    """Writes into `row` a reward per goal, and then the overall `score`, if there is one."""

    def __init__(self, goals: Sequence[Goal], score: Source = None, optional: Sequence[str] = ()) -> None:
        self.goals, self.score, self.optional = tuple(goals), score, optional
        self.row = np.zeros(len(goals) + 1)
        self.calls_functions = callable(score) or any(callable(goal.reward) for goal in goals)
        self._names = [goal.name for goal in goals]
        self._unsourced = sum(goal.reward is None for goal in goals)
        self._plain = self._unsourced == len(goals) and score is None
        self._length = len(goals) if self._unsourced == len(goals) else None
        self.__setstate__({})

    def read_plain(self, reward: Any) -> bool:
        """The short way, for a reward with an entry per goal. Says whether it served."""
        if not self._plain:
            return False
        kind = type(reward)
        try:
            if kind is np.ndarray:
                self._pack_goals(*reward.tolist())
            elif kind is list or kind is tuple:
                self._pack_goals(*reward)
            elif kind is dict:
                self._pack_goals(*map(reward.__getitem__, self._names))
            else:
                self._pack_goals(reward)
        except (struct.error, TypeError, KeyError):
            return False
        return True

    def read(self, step: Step) -> None:
        entries = _entries(step.reward)
        if entries is not None and self._length is not None and self._length != len(entries):
            positional = self._unsourced == len(self.goals)
            expected = f"the goals are {', '.join(self._names)}" if positional else f"it had {self._length} before"
            raise InputError(f"The reward {step.reward!r} has {len(entries)} entries, but {expected}.")
        found = [self._find(goal.name, goal.reward, place, step, entries) for place, goal in enumerate(self.goals)]
        found.append(0.0 if self.score is None else self._find("the score", self.score, 0, step, entries))
        try:
            self._pack_all(*found)
        except (struct.error, TypeError):
            self.row[:] = list(map(_one_number, [*self._names, "the score"], found))
        if entries is not None:
            self._length = len(entries)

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

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_pack")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._pack_goals, self._pack_all = packer(self.row[:-1]), packer(self.row)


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
