"""A goal: what it sees, what it is paid for, and what it can do."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, WrongType, number, per_goal, unknown, whole

MOST_GOALS = 1_000


class Step(NamedTuple):
    """What a goal's reward function is given."""

    observation: Any
    action: Any
    reward: Any
    next_observation: Any
    terminated: bool
    truncated: bool
    info: Any


Source = int | str | Callable[[Step], float] | None


@dataclass(frozen=True)
class Goal:
    """One of the things that an agent wants.

    - `view`: what it sees. Indices or keys of the observation, or a function of it. By default, all of it.
    - `reward`: an index into the reward vector, a key of a reward dict or of `info`, or a function of the `Step`.
      By default, the entry with the goal's own name or position.
    - `actions`: the only actions that it can suggest and value. By default, all.
    - `gamma`: its own discount.
    - `strength`: multiplies its values, and so its losses. `compromise` needs none, and ignores it.
    - `minimize`: its reward is a cost.
    - `values`: a function from an observation to a value for each action, such as a trained network, to use in place
      of learning. Its view then matters only to the methods that learn a W for each state.
    - `frozen`: it learns no more; see `Agent.freeze`.
    """

    name: str
    _: KW_ONLY
    view: Sequence[int | str] | Callable[[Any], Any] | None = None
    reward: Source = None
    actions: Sequence[Any] | None = None
    gamma: float | None = None
    strength: float = 1.0
    minimize: bool = False
    values: Callable[[Any], Any] | None = None
    frozen: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise WrongType(f"A goal's name must be text, not {self.name!r}.")
        number(f"The strength of {self.name!r}", self.strength, 1e-50, 1e50)
        if self.minimize not in (True, False):
            raise WrongType(f"minimize of {self.name!r} must be True or False, not {self.minimize!r}.")
        if self.gamma is not None:
            number(f"The gamma of {self.name!r}", self.gamma, 0, 1)
        if self.view is not None and not callable(self.view):
            several = isinstance(self.view, Iterable) and not isinstance(self.view, str)
            object.__setattr__(self, "view", tuple(self.view) if several else (self.view,))
        if self.actions is not None:
            object.__setattr__(self, "actions", tuple(self.actions))
            if not self.actions:
                raise InputError(f"Goal {self.name!r} needs at least one action.")
        if not (self.reward is None or isinstance(self.reward, str) or callable(self.reward)):
            object.__setattr__(self, "reward", whole(f"The reward index of {self.name!r}", self.reward))
        if self.values is not None and not callable(self.values):
            raise WrongType(f"values of {self.name!r} must be a function from an observation to a value per action.")


def goals_of(given: Any, strengths: Any = None, minimize: Iterable[str] | None = None) -> tuple[Goal, ...]:
    """Goals from a list of `Goal`s and names."""
    if isinstance(given, str | Goal) or not isinstance(given, Iterable):
        raise WrongType(f"goals must be a list of names or of Goals, not {given!r}.")
    goals = [goal if isinstance(goal, Goal) else Goal(goal) for goal in given]
    names = [goal.name for goal in goals]
    whole("The number of goals", len(goals), 1, MOST_GOALS)
    if len(set(names)) < len(names):
        raise InputError(f"Two goals are called {next(name for name in names if names.count(name) > 1)!r}.")
    costs = [minimize] if isinstance(minimize, str) else list(minimize or ())
    for cost in costs:
        if cost not in names:
            raise unknown("goal to minimize:", cost, names)
    return tuple(
        dataclasses.replace(
            goal, strength=goal.strength if strength is None else strength, minimize=goal.minimize or goal.name in costs
        )
        for goal, strength in zip(goals, per_goal("strengths", strengths, names, None), strict=True)
    )


def signs_of(goals: Iterable[Goal]) -> np.ndarray:
    """What turns each goal's figures into ones where higher is better, and back."""
    return np.array([-1.0 if goal.minimize else 1.0 for goal in goals])


def has_own_actions(goals: Iterable[Goal], actions: int) -> bool:
    """Whether some goal values only some of the actions."""
    return any(goal.actions and len(set(map(str, goal.actions))) < actions for goal in goals)


def without_idle_views(goals: Iterable[Goal]) -> list[Goal]:
    """A goal with a model of its own needs no table, and so no view, unless it learns W."""
    return [goal if goal.values is None else dataclasses.replace(goal, view=()) for goal in goals]
