"""The step API that agents and policies share: the user's objects go in, and numbers reach a brain."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ..core.goals import Goal, Step
from ..errors import InputError, TownhallError, WrongType
from ..learning.mind import BAD_OBSERVATION, BAD_REWARD, LARGEST_REWARD, NO_LEGAL_ACTION
from ..learning.stepper import MASKED, OBSERVE, TERMINATED, TRUNCATED, Inbox
from ..learning.tiles import HIGH, LARGEST, LOW, fits_grid
from .actions import Actions
from .observations import ObservationReader
from .rewards import RewardReader

NOTHING = object()


class Brain(Protocol):
    """Answers as a `Stepper` does, about what is in the inbox."""

    @property
    def grid(self) -> np.ndarray: ...

    def call(self, flags: int, action: int = 0) -> int: ...

    @property
    def quick(self) -> Callable[[int, int], int]: ...


class Actor:
    _seeing: ObservationReader
    _brain: Brain

    def __init__(self, actions: Actions, paying: RewardReader) -> None:
        self._actions, self._paying, self._labelled = actions, paying, not actions.plain
        self._started = False
        self._taken = -1  # the action that awaits `observe`
        self._last_seen: Any = None
        self._in_inbox: Any = NOTHING  # an observation that need not be read again
        self.undisturbed = False  # nothing changes an observation between `observe` and `act`

    @property
    def goals(self) -> tuple[Goal, ...]:
        return self._paying.goals

    def act(self, observation: Any, legal: Any = None) -> Any:
        """The action to take. `legal` is a flag for each action, or a set of actions; by default all are allowed."""
        if observation is not self._in_inbox:
            if not self._started:
                self._start(observation)
            self._in_inbox = NOTHING
            self._seeing.read(observation)
            if self._models:
                self._ask_models(observation)
        if legal is not None:
            self._inbox.legal[:] = self._actions.mask(legal)
        action = self._brain.quick(0 if legal is None else MASKED, 0)
        if action < 0:
            action = self._call_slowly(0 if legal is None else MASKED, 0, observation)
        self._taken = action
        # A reward function is given this observation after the step, when the world may have reused its array.
        self._last_seen = _kept(observation) if self._paying.calls_functions else observation
        return self._actions.label(action) if self._labelled else action

    def observe(
        self,
        reward: Any,
        next_observation: Any,
        terminated: bool = False,
        truncated: bool = False,
        info: Any = None,
        *,
        legal: Any = None,
        action: Any = None,
    ) -> None:
        """Learn what followed the last `act`.

        `reward` is a number for each goal, as a sequence or a dict by name, unless the goals say where theirs is.
        `terminated` means that nothing follows, and `truncated` that the episode was only cut short. `legal` is for
        the next observation. Give `action` if what was done differs from what was asked.
        """
        if self._taken < 0:
            raise InputError("observe() reports what followed an action: call act() before each observe().")
        taken = self._taken if action is None else self._actions.number(action)
        if not self._paying.read_plain(reward):
            label = self._actions.label(taken)
            self._paying.read(Step(self._last_seen, label, reward, next_observation, terminated, truncated, info))
        flags = OBSERVE if terminated is False is truncated else OBSERVE | _ending(terminated, truncated)
        self._in_inbox = NOTHING
        if next_observation is not None or not terminated:
            lasting = self._seeing.read(next_observation)
            if self._models:
                self._ask_models(next_observation)
            if flags == OBSERVE and (lasting or self.undisturbed):
                self._in_inbox = next_observation
        if legal is not None:
            self._inbox.legal[:] = self._actions.mask(legal)
            flags |= MASKED
        if self._brain.quick(flags, taken) < 0:
            self._call_slowly(flags, taken, next_observation)
        self._taken = -1

    def _call_slowly(self, flags: int, action: int, observation: Any) -> int:
        answer = self._brain.call(flags, action)
        if answer < 0:
            raise self._fault(answer, observation)
        return answer

    def _start(self, observation: Any) -> None:
        raise NotImplementedError

    def _open_inbox(self, seeing: ObservationReader) -> Inbox:
        self._seeing, self._in_inbox, count = seeing, NOTHING, self._actions.count
        self._models = [(place, goal) for place, goal in enumerate(self.goals) if goal.values is not None]
        supplied = np.full((len(self.goals) if self._models else 0, count), -np.inf)
        self._inbox = Inbox(seeing.row, self._paying.row, np.ones(count, np.bool_), supplied)
        return self._inbox

    def _ask_models(self, observation: Any) -> None:
        for place, goal in self._models:
            assert goal.values
            given = goal.values(observation)
            values = np.ravel(given.tolist() if hasattr(given, "tolist") else given).astype(float)  # tensors too
            own: Sequence[int] = [*map(self._actions.number, goal.actions or ())] or range(self._actions.count)
            if len(values) != len(own) or not np.isfinite(values).all():
                raise InputError(f"The model of {goal.name!r} must give {len(own)} finite values, not {values}.")
            self._inbox.supplied[place, own] = -values if goal.minimize else values

    def _fault(self, status: int, observation: Any) -> TownhallError:
        if status == BAD_OBSERVATION:
            return InputError(self._what_is_wrong_with(observation))
        if status == BAD_REWARD:
            names = [*(goal.name for goal in self.goals), "the score"]
            worst = int(np.nan_to_num(abs(self._inbox.rewards), nan=np.inf).argmax())
            value = self._inbox.rewards[worst]
            return InputError(
                f"The reward for {names[worst]!r} is {value}; it must be finite, within {LARGEST_REWARD:g}."
            )
        if status == NO_LEGAL_ACTION:
            return InputError(f"No action is legal at {observation!r}, although the episode goes on.")
        return InputError(f"The method or explorer picked an action that is not legal, at {observation!r}.")

    def _what_is_wrong_with(self, observation: Any) -> str:
        row, grid = self._seeing.row, self._brain.grid
        index = next(at for at in range(len(row)) if not (np.isfinite(row[at]) and fits_grid(row[at:][:1], grid[at:])))
        found = f"{self._seeing.features[index].name} is {row[index]:g} in {observation!r}"
        if not np.isfinite(row[index]):
            return f"{found}; it must be finite."
        if row[index] % 1:
            return f"{found}, but was a whole number at first. Give it as a float from the start, or give its space."
        low, high = grid[index, [LOW, HIGH]]
        return f"{found}; it must be " + ("within ±2**53." if high == LARGEST else f"from {low:.0f} to {high:.0f}.")


def _ending(terminated: Any, truncated: Any) -> int:
    if isinstance(terminated, dict | str) or isinstance(truncated, dict | str):
        raise WrongType("After the next observation come terminated and truncated, each True or False, and then info.")
    return (TERMINATED if terminated else 0) | (TRUNCATED if truncated else 0)


def _kept(observation: Any) -> Any:
    if isinstance(observation, dict):
        return {key: _kept(part) for key, part in observation.items()}
    return observation.copy() if isinstance(observation, np.ndarray | list) else copy.copy(observation)
