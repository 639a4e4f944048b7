"""The user's actions, and their numbers."""

import itertools
import math
import numbers
import operator
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ..errors import InputError, WrongType, unknown, whole

MOST_ACTIONS = 100_000


@dataclass(frozen=True)
class Actions:
    """`count` actions: the numbers from 0, the `labels`, or arrays with `sizes` values in each cell, from `starts`."""

    count: int
    labels: tuple[Any, ...] | None = None
    shape: tuple[int, ...] | None = None
    sizes: tuple[int, ...] = ()
    starts: tuple[int, ...] = ()
    dtype: str = "int64"
    names: tuple[str, ...] = ()  # what people call them, if the world says

    def __post_init__(self) -> None:
        if self.count > MOST_ACTIONS:
            raise InputError(
                f"{self.count:,} actions are past the limit of {MOST_ACTIONS:,}. With so many, let goals value "
                "actions on request: see townhall.decide_on_request."
            )
        whole("The number of actions", self.count, 1)

    @classmethod
    def of(cls, given: Any) -> "Actions":
        """From a count, a list or a Gymnasium space."""
        if isinstance(given, numbers.Number):
            return cls(whole("actions", given, 1))
        if hasattr(given, "sample"):
            return cls._of_space(given)
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise WrongType(f"actions must be a count, a list or a Gymnasium space, not {given!r}.")
        if isinstance(given, Sized):
            cls(len(given))  # too many are refused before they are listed
        labels = tuple(itertools.islice(given, MOST_ACTIONS + 1))
        actions = cls(len(labels), labels)
        if len(actions._numbers) < len(labels):
            raise InputError(f"Each action must be listed once: {list(labels)}.")
        return actions

    @classmethod
    def _of_space(cls, space: Any) -> "Actions":
        from gymnasium import spaces

        if isinstance(space, spaces.Discrete):
            count, start = cls(int(space.n)).count, int(space.start)
            return cls(count, tuple(range(start, start + count)) if start else None)
        if isinstance(space, spaces.MultiDiscrete):
            sizes, starts = space.nvec.ravel().tolist(), space.start.ravel().tolist()
        elif isinstance(space, spaces.MultiBinary):
            sizes, starts = [2] * math.prod(space.shape), [0] * math.prod(space.shape)
        else:
            raise InputError(
                f"The action space {space} is not supported: learning needs Discrete, MultiDiscrete or MultiBinary "
                "actions. Wrap the environment to offer a list of actions, or see townhall.decide_on_request."
            )
        return cls(math.prod(sizes), None, space.shape, tuple(sizes), tuple(starts), str(space.dtype))

    @property
    def plain(self) -> bool:
        return self.labels is None and self.shape is None

    def label(self, number: int) -> Any:
        if self.shape is not None:
            return self._arrays[number].copy()
        return number if self.labels is None else self.labels[number]

    def name(self, action: Any) -> str:
        return self.names[self.number(action)] if self.names else str(action)

    def named(self, names: Sequence[str]) -> "Actions":
        """With `names`, unless there are too few or too many, as when a wrapper has changed the actions."""
        return replace(self, names=tuple(names)) if len(names) == self.count else self

    def number(self, action: Any) -> int:
        if self.plain:
            return whole("An action", action, 0, self.count - 1)
        if _hashable(action) not in self._numbers:
            raise unknown("action", action, self._numbers)
        return self._numbers[_hashable(action)]

    def mask(self, legal: Any) -> np.ndarray:
        """From a flag per action, a set of actions, or flags for each cell of an array action."""
        if type(legal) is np.ndarray and legal.shape == (self.count,) and legal.itemsize == 1 and not self.sizes:
            return legal.astype(bool)
        if isinstance(legal, set | frozenset) or (isinstance(legal, Sequence) and all(type(a) is str for a in legal)):
            return np.isin(np.arange(self.count), [self.number(action) for action in legal])
        if self.shape is not None and isinstance(legal, tuple) and len(legal) == len(self.sizes):
            legal = reduce(np.multiply.outer, map(np.asarray, legal))
        flags = np.asarray(legal)
        if len(self.sizes) > 1:
            flags = self._joint(flags)
        if flags.shape != (self.count,) or not np.isin(flags, (0, 1)).all():
            raise InputError(
                f"legal must be a true or false flag for each of the {self.count} actions, or a set of actions, "
                f"not {legal!r}."
            )
        return flags.astype(bool)

    def _joint(self, flags: np.ndarray) -> np.ndarray:
        """From a flag for each action, flat or with an axis for each cell, or from those of each cell in turn."""
        if flags.shape != (sum(self.sizes),):
            return flags.ravel() if flags.shape == self.sizes else flags
        if len(flags) == self.count:
            raise InputError(
                f"These {self.count} flags could be one for each action, or those of each part of it in turn. Give a "
                f"tuple with the flags of each part, or an array of the shape {self.sizes}."
            )
        return reduce(np.multiply.outer, np.split(flags, np.cumsum(self.sizes)[:-1])).ravel()

    @cached_property
    def _arrays(self) -> np.ndarray:
        cells = np.indices(self.sizes).reshape(len(self.sizes), -1).T + self.starts
        return cells.astype(self.dtype).reshape(-1, *self.shape or ())

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {_hashable(self.label(number)): number for number in range(self.count)}


def _hashable(action: Any) -> Any:
    if isinstance(action, np.ndarray | list):
        return tuple(np.ravel(action).tolist()) if np.ndim(action) else operator.index(action)  # type: ignore[arg-type]
    return tuple(sorted(action.items())) if isinstance(action, dict) else action
