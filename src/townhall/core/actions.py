"""The user's actions, and their numbers: one for a discrete action, and a list for a continuous one."""

import itertools
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, ClassVar

import numpy as np

from ..errors import InputError, WrongType, unknown, whole

MOST_ACTIONS = 100_000
_UNBOUNDED = 1e30  # a bound as large as this stands for none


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
    low: tuple[float, ...] = ()  # the bounds of a continuous action's cells
    high: tuple[float, ...] = ()
    continuous: ClassVar[bool] = False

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
        elif isinstance(space, spaces.Box) and space.low.dtype.kind == "f":
            return ContinuousActions.of_box(space)
        else:
            raise InputError(
                f"The action space {space} is not supported: learning needs Discrete, MultiDiscrete, MultiBinary or a "
                "Box of floats. Wrap the environment to offer a list of actions, or see townhall.decide_on_request."
            )
        return cls(math.prod(sizes), None, space.shape, tuple(sizes), tuple(starts), str(space.dtype))

    @property
    def plain(self) -> bool:
        return self.labels is None and self.shape is None

    def at_random(self, legal: np.ndarray | None, uniform: Callable[[], float]) -> Any:
        """The number of any legal action, with equal chance."""
        options = range(self.count) if legal is None else np.flatnonzero(legal)
        return int(options[int(uniform() * len(options))])

    def some(self, most: int) -> list[Any]:
        """The numbers of up to `most` actions that differ widely."""
        return np.linspace(0, self.count - 1, min(most, self.count)).round().astype(int).tolist()

    def label(self, number: Any) -> Any:
        if self.shape is not None:
            return self._arrays[number].copy()
        return number if self.labels is None else self.labels[number]

    def name(self, action: Any) -> str:
        return self.names[self.number(action)] if self.names else str(action)

    def named(self, names: Sequence[str]) -> "Actions":
        """With `names`, unless there are too few or too many, as when a wrapper has changed the actions."""
        return replace(self, names=tuple(names)) if len(names) == self.count else self

    def number(self, action: Any) -> Any:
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
        if flags.shape != (self.count,) or not (flags.dtype == bool or ((flags == 0) | (flags == 1)).all()):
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


@dataclass(frozen=True)
class ContinuousActions(Actions):
    """Arrays of real numbers from `low` to `high`. They cannot be counted, so `count` is 0.

    An action's number is the list of its cells, each rounded to `dtype`.
    """

    continuous: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not (len(self.low) == len(self.high) == math.prod(self.shape or ()) > 0):
            raise InputError("A continuous action needs at least one number, and two bounds for each.")

    @classmethod
    def of_box(cls, space: Any) -> "ContinuousActions":
        low, high = (tuple(bound.ravel().tolist()) for bound in (space.low, space.high))
        if any(abs(bound) >= _UNBOUNDED for bound in low + high):
            raise InputError(
                f"The action space {space} has no bounds, so there is no range to explore and no random action to "
                "compare with. Declare the range that makes sense, as in "
                f"env.action_space = gymnasium.spaces.Box(low=0.0, high=100.0, shape={space.shape})."
            )
        return cls(0, shape=space.shape, dtype=str(space.dtype), low=low, high=high)

    def from_unit(self, unit: np.ndarray) -> list[float]:
        """The number of an action whose cells are given from −1 to 1."""
        return self.cells_from_unit(unit).tolist()

    def cells_from_unit(self, unit: Any) -> Any:
        low, high, middle, half = self._bounds
        return np.minimum(np.maximum(middle + half * unit, low), high).astype(self.dtype)

    def to_unit(self, numbers: np.ndarray) -> np.ndarray:
        middle, half = self._bounds[2:]
        return (numbers - middle) / np.where(half > 0, half, 1)

    def at_random(self, legal: np.ndarray | None, uniform: Callable[[], float]) -> list[float]:
        return self.from_unit(np.array([2 * uniform() - 1 for _ in self.low]))

    def some(self, most: int) -> list[Any]:
        """The nearest to doing nothing, the middle, and both ends."""
        units = self.to_unit(np.zeros(len(self.low))), *np.outer([0, -1, 1], np.ones(len(self.low)))
        return [list(cells) for cells in dict.fromkeys(tuple(self.from_unit(unit)) for unit in units)][:most]

    def label(self, number: Any) -> np.ndarray:
        return np.array(number, self.dtype).reshape(self.shape or ())

    def name(self, action: Any) -> str:
        return f"[{', '.join(f'{cell:.3g}' for cell in np.ravel(action))}]"

    def number(self, action: Any) -> list[float]:
        try:
            cells = np.asarray(action, self.dtype).reshape(len(self.low))
            if ((self._bounds[0] <= cells) & (cells <= self._bounds[1])).all():
                return cells.tolist()
        except (TypeError, ValueError):
            pass
        raise InputError(f"An action must be an array from {list(self.low)} to {list(self.high)}, not {action!r}.")

    def mask(self, legal: Any) -> np.ndarray:
        raise InputError("Continuous actions cannot be masked. Leave legal, or the action_mask in info, out.")

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, ...]:
        low, high = np.array(self.low), np.array(self.high)
        return low, high, (low + high) / 2, (high - low) / 2


def _hashable(action: Any) -> Any:
    if isinstance(action, np.ndarray | list):
        return tuple(np.ravel(action).tolist()) if np.ndim(action) else operator.index(action)  # type: ignore[arg-type]
    return tuple(sorted(action.items())) if isinstance(action, dict) else action
