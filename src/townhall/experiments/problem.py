"""A world, and the goals in it."""

import copy
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..agent.methods import viewers
from ..core.actions import Actions
from ..core.features import Feature, count_states, features_of_space
from ..core.goals import Goal, goals_of, signs_of, without_idle_views
from ..core.layout import FEW_STATES, Layout
from ..core.policy import Policy
from ..core.settings import GAMMA, Settings
from ..core.spec import Spec
from ..envs.as_gymnasium import CompiledEnv
from ..envs.compiled import CompiledWorld, no_mask
from ..envs.environment import Environment
from ..envs.opening import open_world
from ..envs.rollouts import LIFE
from ..envs.table import TableWorld
from ..errors import InputError, WrongType, unknown
from .executors.processes import cores_for
from .workers import Workers

if TYPE_CHECKING:
    from ..learners.model_based.model import Model

_STEPS, _STEPS_IF_SMALL = 200_000, 50_000  # in Python: seconds of learning in most simulators
_SHARE_IF_MANY, _FEWEST_IF_MANY = 4, 20_000  # the default falls to a quarter where there are many runs to make


@dataclass(frozen=True, eq=False)
class Problem:
    """`table` is the true model, where there is one. `gamma` and `steps` are the defaults that suit the world."""

    name: str
    world: CompiledWorld | Environment
    goals: tuple[Goal, ...]
    actions: Actions
    table: TableWorld | None
    gamma: float
    steps: int
    example: Any = None  # an observation of an environment
    workers: Workers = field(default_factory=Workers)  # that play its episodes, if it is a slow one

    @classmethod
    def of(cls, world: Any, settings: Settings) -> "Problem":
        opened = open_world(world, settings.env_args)
        if isinstance(opened, Environment):
            try:
                return cls._of_environment(opened, settings)
            except BaseException:
                opened.close(failed=True)
                raise
        table, place = (opened, opened.compiled) if isinstance(opened, TableWorld) else (None, opened)
        goals = goals_of(
            place.goals if settings.goals is None else settings.goals, settings.strengths, settings.minimize
        )
        goals, actions = _with_own_views(place, goals), Actions(place.actions).named(place.action_names)
        rewarded = any(goal.reward is not None for goal in goals)
        table, steps = None if rewarded else table, place.steps or _STEPS
        problem = cls(place.name, place, goals, actions, table, place.gamma, steps)
        needs_python = rewarded or settings.score is not None or any(callable(g.view) or g.values for g in goals)
        needs_python |= settings.baseline is not None and table is None
        return problem.in_python() if needs_python else problem

    @classmethod
    def _of_environment(cls, world: Environment, settings: Settings) -> "Problem":
        actions = Actions.of(world.action_space).named(world.action_names)
        if settings.goals is None:
            features_of_space(world.observation_space)  # refused before any step is taken
        example, reward = _try_a_step(world, actions)
        goals = goals_of(
            world.goal_names(reward) if settings.goals is None else settings.goals,
            settings.strengths,
            settings.minimize,
        )
        Layout.of(without_idle_views(goals), example, world.observation_space)
        small = not actions.continuous and count_states(world.observation_space) * actions.count <= FEW_STATES
        local = settings.cluster is None and settings.executor is None
        steps, workers = _STEPS_IF_SMALL if small else _STEPS, Workers(cores_for(settings.workers) if local else 1)
        return cls(world.name, world, goals, actions, None, GAMMA, steps, example, workers)

    @property
    def compiled(self) -> CompiledWorld | None:
        return self.world if isinstance(self.world, CompiledWorld) else None

    @property
    def life(self) -> int:
        """As in `Spec`. A table is measured exactly, whatever state it starts in."""
        return LIFE if self.compiled and not self.table and self.compiled.has_layouts else 0

    @property
    def states_are_real(self) -> bool:
        return isinstance(self.world, Environment) and count_states(self.world.observation_space) == np.inf

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(goal.name for goal in self.goals)

    @property
    def signs(self) -> np.ndarray:
        return signs_of(self.goals)

    @property
    def env_args(self) -> Mapping[str, Any]:
        return getattr(self.world, "given_arguments", {})

    def in_python(self) -> "Problem":
        """The same, with a world that is stepped through Gymnasium's API."""
        if not (world := self.compiled):
            return self
        maker = functools.partial(CompiledEnv, world)
        environment = Environment(maker(), maker, world.name)
        environment.max_steps = world.max_steps
        return replace(self, world=environment, example=environment.env.reset(seed=0)[0])

    def with_strengths(self, strengths: Sequence[float]) -> "Problem":
        goals = (replace(goal, strength=float(each)) for goal, each in zip(self.goals, strengths, strict=True))
        return replace(self, goals=tuple(goals))

    def env(self) -> Any:
        world = self.in_python().world
        assert isinstance(world, Environment)
        return world.env

    def settle(self, settings: Settings, many_runs: bool = False) -> Settings:
        """With the defaults that suit this world."""
        fewer = many_runs and not self.compiled
        settings = settings.settled(
            max(self.steps // _SHARE_IF_MANY, _FEWEST_IF_MANY) if fewer else self.steps, self.gamma
        )
        settings.preferences(self.goals)
        return replace(settings, score="score" if settings.score is None and self.world.scored else settings.score)

    def spec(self, settings: Settings, blind: bool = False) -> Spec:
        """With `blind`, for acting at random: the goals see nothing, and value every action."""
        world, goals = self.world, viewers(self.goals, settings)
        if blind:
            goals = tuple(Goal(goal.name, view=(), gamma=goal.gamma, minimize=goal.minimize) for goal in goals)
        known: dict[str, Any] = {"max_steps": world.max_steps, "scored": settings.score is not None}
        if isinstance(world, CompiledWorld):
            layout = Layout(goals, [Feature(name, index) for index, name in enumerate(world.senses)], {})
            known |= {
                "sizes": tuple(world.senses.values()),
                "episodic": world.episodic,
                "masked": world.mask is not no_mask,
                "declared_states": self.table.states if self.table else 0,
                "life": self.life,
            }
        else:
            layout = Layout(goals, (), {}) if blind else Layout.of(goals, self.example, world.observation_space)
            known["declared_states"] = count_states(world.observation_space)
        if settings.method == "compromise":
            known["baseline"] = settings.baseline
        assert settings.gamma is not None
        return Spec.of(layout, self.actions, settings.gamma, **known)

    def true_model(self) -> "Model":
        """Of a table, with each cost negated."""
        from ..learners.model_based.model import Model

        table = self.table
        assert table is not None
        rewards = table.rewards * self.signs
        return Model.from_table(
            table.next_states, table.probabilities, rewards, table.start, table.terminal, table.legal, table.max_steps
        )

    def check_fits(self, policy: Policy) -> None:
        own = policy.spec.actions
        if (own.continuous or self.actions.continuous) and own != self.actions:
            raise InputError(f"The policy's actions differ from those of {self.name} in kind, shape or bounds.")
        if (self.actions.count, len(self.goals)) != (own.count, len(policy.goals)):
            raise InputError(
                f"The policy has {own.count} actions and {len(policy.goals)} goals, but {self.name} has "
                f"{self.actions.count} and {len(self.goals)}."
            )
        if not own.continuous and str(self.actions.label(0)) != str(own.label(0)):
            raise InputError(f"The policy's actions start at {own.label(0)!r}, unlike those of {self.name}.")

    def close(self, failed: bool = False) -> None:
        """After work that has `failed`, other processes are stopped at once."""
        self.workers.close(failed)
        if isinstance(self.world, Environment):
            self.world.close(failed)

    def __enter__(self) -> "Problem":
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        self.close(failed=kind is not None)


def _with_own_views(world: CompiledWorld, goals: Sequence[Goal]) -> tuple[Goal, ...]:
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
    example, legal = copy.deepcopy(started[0]), started[1].get("action_mask")
    stepped = world.env.step(actions.label(actions.some(1)[0] if legal is None else int(actions.mask(legal).argmax())))
    if not (isinstance(stepped, tuple) and len(stepped) == 5 and isinstance(stepped[4], Mapping)):
        raise WrongType(f"{world.name}.step() must return (observation, reward, terminated, truncated, info).")
    return example, stepped[1]
