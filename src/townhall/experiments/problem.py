"""A world, the goals in it, and what the user prefers."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..control.actions import Actions
from ..control.designing import preferences_for
from ..control.observations import FEW_STATES, ObservationReader, count_states, features_of_space
from ..control.policy import Policy
from ..core.goals import Goal, Source, goals_of, without_idle_views
from ..core.preferences import Preferences
from ..envs.compiled import CompiledWorld
from ..envs.environment import Environment
from ..envs.opening import open_world
from ..envs.table import TableWorld
from ..errors import InputError, WrongType, unknown


@dataclass(frozen=True, eq=False)
class Problem:
    """`table` is the true model, where there is one. `gamma` and `steps` are the defaults that suit the world."""

    name: str
    world: CompiledWorld | Environment
    goals: tuple[Goal, ...]
    actions: Actions
    preferences: Preferences
    score: Source
    table: TableWorld | None
    gamma: float
    steps: int

    @classmethod
    def of(
        cls,
        world: Any,
        goals: Iterable[Goal | str] | None = None,
        *,
        env_args: Mapping[str, Any] | None = None,
        strengths: Any = None,
        minimize: Iterable[str] | None = None,
        priorities: Any = None,
        tolerances: Any = None,
        floors: Any = None,
        score: Source = None,
    ) -> "Problem":
        opened = open_world(world, env_args)
        table = opened if isinstance(opened, TableWorld) else None
        place = opened.compiled if isinstance(opened, TableWorld) else opened
        name = place.name
        if isinstance(place, CompiledWorld):
            seated = _seated_in(place, goals_of(place.goals if goals is None else goals, strengths, minimize))
            actions, gamma, steps = Actions(place.actions).named(place.action_names), place.gamma, place.steps
            if any(goal.reward is not None for goal in seated):
                table = None
            if score is not None or any(g.reward is not None or callable(g.view) or g.values for g in seated):
                place = as_environment(place)
        else:
            actions = Actions.of(place.action_space).named(place.action_names)
            if goals is None:
                features_of_space(place.observation_space)  # refused before any step is taken
            observation, reward = _try_a_step(place, actions)
            seated = goals_of(place.goal_names(reward) if goals is None else goals, strengths, minimize)
            ObservationReader.of(without_idle_views(seated), observation, place.observation_space)
            gamma, steps = (
                0.99,
                50_000 if count_states(place.observation_space) * actions.count <= FEW_STATES else 200_000,
            )
        if isinstance(place, Environment) and place.scored and score is None:
            score = "score"
        preferences = preferences_for(seated, priorities, tolerances, floors)
        return cls(name, place, seated, actions, preferences, score, table, gamma, steps)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(goal.name for goal in self.goals)

    @property
    def scored(self) -> bool:
        return self.world.scored or self.score is not None

    @property
    def has_own_actions(self) -> bool:
        return any(goal.actions and len(set(goal.actions)) < self.actions.count for goal in self.goals)

    def check_fits(self, policy: Policy) -> None:
        design = policy.population.design
        if (self.actions.count, len(self.goals)) != (design.actions, len(design.seats)):
            raise InputError(
                f"The policy has {design.actions} actions and {len(design.seats)} goals, but {self.name} has "
                f"{self.actions.count} and {len(self.goals)}."
            )
        if str(self.actions.label(0)) != str(policy.actions.label(0)):
            raise InputError(f"The policy's actions start at {policy.actions.label(0)!r}, unlike those of {self.name}.")

    def horizon(self, gamma: float) -> int:
        """Where to cut an episode that may never end: once what is left no longer counts."""
        slowest = max(gamma if goal.gamma is None else goal.gamma for goal in self.goals)
        return 10_000 if slowest == 1 else int(np.clip(np.log(1e-5) / np.log(max(slowest, 0.1)), 100, 100_000))


def as_environment(world: CompiledWorld) -> Environment:
    from ..envs.as_gymnasium import CompiledEnv

    maker = functools.partial(CompiledEnv, world)
    environment = Environment(maker(), maker, world.name)
    environment.max_steps = world.max_steps
    return environment


def _seated_in(world: CompiledWorld, goals: Sequence[Goal]) -> tuple[Goal, ...]:
    """The goals, with the world's own views where they have none, and senses by number."""
    senses, own_views = list(world.senses), list(world.goals.values())
    if len(goals) != len(own_views) and any(goal.reward is None for goal in goals):
        raise InputError(f"{world.name} has {len(own_views)} goals ({', '.join(world.goals)}), not {len(goals)}.")
    for place, goal in enumerate(goals):
        if goal.reward is None and goal.name in world.goals and list(world.goals)[place] != goal.name:
            raise InputError(f"Give the goals in the order of {world.name}'s rewards: {', '.join(world.goals)}.")

    def numbered(goal: Goal, place: int) -> Goal:
        view = own_views[place] if goal.view is None and goal.reward is None else goal.view
        if view is None or callable(view):
            return goal
        for sense in view:
            if sense not in senses and sense not in range(len(senses)):
                raise unknown(f"sense in the view of {goal.name!r}:", sense, senses)
        return replace(goal, view=[senses.index(sense) if isinstance(sense, str) else sense for sense in view])

    return tuple(numbered(goal, place) for place, goal in enumerate(goals))


def _try_a_step(world: Environment, actions: Actions) -> tuple[Any, Any]:
    """Only a real reward shows how many goals there are, since wrappers can change it. Run 0 pays for this step."""
    try:
        started = world.env.reset(seed=0)
    except TypeError as error:
        if "keyword argument" not in str(error):
            raise
        raise WrongType(f"{world.name} needs reset(self, *, seed=None, options=None), as in Gymnasium.") from error
    if not (isinstance(started, tuple) and len(started) == 2 and isinstance(started[1], Mapping)):
        raise WrongType(f"{world.name}.reset() must return (observation, info), as in Gymnasium, not {started!r}.")
    legal = started[1].get("action_mask")
    stepped = world.env.step(actions.label(0 if legal is None else int(actions.mask(legal).argmax())))
    if not (isinstance(stepped, tuple) and len(stepped) == 5 and isinstance(stepped[4], Mapping)):
        raise WrongType(f"{world.name}.step() must return (observation, reward, terminated, truncated, info).")
    return started[0], stepped[1]
