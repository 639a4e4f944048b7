"""Finding each goal's reward in what a step returned."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..learning.goals import Goal, Source, Step


class RewardReader:
    """Writes into `row` a reward per goal, and then the overall `score`, if there is one."""

    def __init__(self, goals: Sequence[Goal], score: Source = None, optional: Sequence[str] = ()) -> None:
        self.goals, self.score, self.optional = tuple(goals), score, optional
        self.row = np.zeros(len(goals) + 1)
        self.positional = all(goal.reward is None for goal in goals)
        self.plain = self.positional and score is None
        self.calls_functions = callable(score) or any(callable(goal.reward) for goal in goals)
        self._pack, self._bytes = struct.Struct(f"{len(goals)}d").pack_into, self.row.data
        self._length = len(goals) if self.positional else None

    def read_plain(self, reward: Any) -> bool:
        """The short way, for a vector with an entry per goal. Says whether it served."""
        kind = type(reward)
        try:
            if kind is np.ndarray:
                self._pack(self._bytes, 0, *reward.tolist())
            elif kind is list or kind is tuple:
                self._pack(self._bytes, 0, *reward)
            else:
                self._pack(self._bytes, 0, reward)
        except (struct.error, TypeError):
            return False
        return self.plain

    def read(self, step: Step) -> None:
        entries = None if step.reward is None or isinstance(step.reward, Mapping) else np.ravel(step.reward)
        if entries is not None and self._length not in (None, len(entries)):
            names = ", ".join(goal.name for goal in self.goals)
            expected = f"there are {self._length} goals ({names})" if self.positional else f"it had {self._length}"
            raise InputError(f"The reward {step.reward!r} has {len(entries)} entries, but {expected}.")
        found = [self._find(goal.name, goal.reward, place, step, entries) for place, goal in enumerate(self.goals)]
        found.append(0.0 if self.score is None else self._find("the score", self.score, 0, step, entries))
        for name, value in zip([*(goal.name for goal in self.goals), "the score"], found, strict=True):
            if np.size(value) != 1 or np.asarray(value).dtype.kind not in "biuf":
                raise InputError(f"The reward for {name!r} must be one number, not {value!r}.")
        self.row[:] = [np.asarray(value).item() for value in found]
        if entries is not None:
            self._length = len(entries)

    def _find(self, name: str, source: Source, place: int, step: Step, entries: np.ndarray | None) -> Any:
        if callable(source):
            return source(step)
        if source is None and entries is not None:
            lone = len(entries) == 1 and sum(goal.reward is None for goal in self.goals) == 1
            source = 0 if lone else place
        if isinstance(source, int):
            if entries is not None and source < len(entries):
                return entries[source]
            missing = f"entry {source} of the reward {step.reward!r}"
        else:
            for holder in step.reward, step.info:
                if isinstance(holder, Mapping) and (source or name) in holder:
                    return holder[source or name]
            missing = f"the key {source or name!r} in the reward or in info"
        if name in self.optional:
            return 0.0
        raise InputError(
            f"{name!r} needs {missing}, which is not there. Say where its reward is, with Goal(reward=...)."
        )
