"""An agent for your own loop: ask it for an action, and tell it what happened."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from ..core.actions import Actions
from ..core.features import count_states
from ..core.goals import Goal, goals_of
from ..core.grid import fitted_grid, plain_grid
from ..core.layout import Layout
from ..core.observations import ObservationReader
from ..core.policy import Policy
from ..core.settings import BUDGET, DEVICE, GOALS, LEARNING, TABLES, Settings, takes
from ..core.spec import Spec
from ..errors import InputError, per_goal, unknown, whole
from ..io.archives import Format
from ..learners.neural.devices import jax_device
from ..rules.arbiters import Arbiter
from .driver import Driver
from .methods import check_method, learner_for, reward_reader, viewers
from .saving import labelled, learner_from, learner_state
from .version_1 import migrate_agent

AGENT_FILE = Format("agent", 2)
_BY_GOAL = "priorities", "tolerances", "floors"


class Agent(Driver):
    """Learns what each of its `goals` wants, and chooses among `actions` by `method`.

    `goals` are `Goal`s or names. `actions` is a count, a list or a Gymnasium space; by default, all that the goals
    list. `observation_space` is optional, and gives real numbers their ranges. `max_steps` is an episode's time limit.
    `steps` is how long you mean to learn, which paces exploring. `Settings` describes the other options.

    >>> agent = Agent(["speed", "safety"], actions=["slow", "fast"], method="worst-unhappiness", gamma=0, seed=0)
    >>> for _ in range(200):
    ...     action = agent.act("wet road")
    ...     agent.observe({"speed": action == "fast", "safety": 3 * (action == "slow")}, "wet road")
    >>> agent.policy().act("wet road")
    'slow'
    """

    @takes(GOALS, BUDGET, LEARNING, TABLES, DEVICE)
    def __init__(
        self,
        goals: Iterable[Goal | str],
        actions: Any = None,
        method: str | Arbiter = "compromise",
        *,
        observation_space: Any = None,
        max_steps: int | None = None,
        **options: Any,
    ) -> None:
        settings = Settings(method, **options).settled()
        self.goals = goals_of(goals, settings.strengths, settings.minimize)
        names = [goal.name for goal in self.goals]
        if settings.baseline and method != "compromise":
            raise InputError(f"Only the compromise starts from a baseline, and {settings.method_name} would ignore it.")
        settings = replace(settings, floors=settings.floors_by_goal(names))
        by_name: dict[str, Any] = {
            key: dict(zip(names, per_goal(key, getattr(settings, key), names, None), strict=True)) for key in _BY_GOAL
        }
        self._settings, self._space = replace(settings, **by_name), observation_space
        self._max_steps = None if max_steps is None else whole("max_steps", max_steps, 1)
        self._actions = Actions.of(_all_actions(self.goals) if actions is None else actions)
        self._check(self.goals, self._settings)
        if settings.device == "cuda":
            jax_device(settings.device)
        # Until the first observation shows what there is to read, there is no learner.
        blind = Spec.of(Layout([Goal(name) for name in names], (), {}), self._actions, 0.0)
        super().__init__(blind, None, reward_reader(self.goals, settings))

    @property
    def seed(self) -> int:
        assert self._settings.seed is not None
        return self._settings.seed

    def policy(self) -> Policy:
        """What has been learned so far, as a policy that does not explore. The agent can go on learning."""
        return labelled(self._started().policy(), self._settings, 0, self.episodes > 0)

    def reset(self) -> None:
        """Say that a new episode starts, if the last `observe` did not."""
        self._taken = None
        if self._learner is not None and self._last_seen is not None:
            self.end_episode()

    def freeze(self, name: str, frozen: bool = True) -> None:
        """Stop a goal's learning, or with `frozen=False` let it go on. It still has its say."""
        place = self._place(name)
        self._change_goals(
            [replace(goal, frozen=frozen) if at == place else goal for at, goal in enumerate(self.goals)]
        )

    def remove_goal(self, name: str) -> None:
        """The other goals keep what they learned. A reward given as a sequence is one entry shorter from now on."""
        place = self._place(name)
        self._change_goals([goal for at, goal in enumerate(self.goals) if at != place])

    def add_goal(
        self,
        goal: Goal | str,
        *,
        priority: float | None = None,
        tolerance: float | None = None,
        floor: Any = None,
        examples: Sequence[Any] = (),
    ) -> None:
        """Add a goal after the others, which keep what they learned.

        If it sees real numbers that no goal saw before, give `examples`: observations that show their range.
        """
        self._change_goals([*self.goals, goal], (priority, tolerance, floor), examples)

    def save(self, path: str | PathLike[str]) -> None:
        """Keep all that it knows, whole or not at all, to go on learning after `restore`."""
        AGENT_FILE.write(path, {"made of": self._made_of(), "episodes": self.episodes} | learner_state(self._started()))

    def restore(self, path: str | PathLike[str]) -> None:
        """Take up what an agent with the same goals, actions and method saved. The next call is `act`."""

        def check(made_of: dict[str, Any]) -> None:
            for part, own in self._made_of().items():
                if made_of.get(part) != own:
                    raise InputError(f"{path} was saved with {part} {made_of.get(part)}, not {own}.")

        def spec_of(layout: Any) -> Spec:
            return self._spec_for(Layout.from_description(viewers(self.goals, self._settings), layout))

        def migrate(description: Any, arrays: Any) -> Any:
            check(description["made of"])
            return description | migrate_agent(spec_of(description["observation"]), self._settings, 0, arrays)

        with AGENT_FILE.read(path, migrate) as stored:
            check(stored["made of"])
            self._learner = learner_from(stored, spec_of(stored["layout"]), self._settings, 0)
            self._taken, self.episodes = None, stored["episodes"]
        self._read_by(self._learner.spec, self._rewards)

    def _read_first(self, observation: Any) -> None:
        if self._learner is None:
            spec = self._spec_for(Layout.of(viewers(self.goals, self._settings), observation, self._space))
            ObservationReader(spec).read(observation)
            self._learner = learner_for(spec, self._settings)
            self._read_by(spec, self._rewards)
        super()._read_first(observation)

    def _spec_for(self, layout: Layout) -> Spec:
        settings = self._settings
        assert settings.gamma is not None
        known = {
            "declared_states": count_states(self._space),
            "max_steps": self._max_steps,
            "baseline": settings.baseline,
        }
        return Spec.of(layout, self._actions, settings.gamma, scored=settings.score is not None, **known)

    def _started(self) -> Any:
        if self._learner is None:
            raise InputError("Nothing has been learned yet: call act() and observe() first.")
        return self._learner

    def _check(self, goals: tuple[Goal, ...], settings: Settings) -> None:
        settings.preferences(goals)
        check_method(goals, self._actions, settings)
        for goal in goals:
            [*map(self._actions.number, goal.actions or ())]

    def _made_of(self) -> dict[str, Any]:
        views = [
            goal.name + ("" if goal.view is None or callable(goal.view) else str(goal.view)) for goal in self.goals
        ]
        settings, actions = self._settings, self._actions
        return {
            "the goals": views,
            "actions": [[*actions.low], [*actions.high]] if actions.continuous else actions.count,
            "method": settings.method_name,
            "gamma": settings.gamma,
            "a baseline": settings.baseline and "given",
        }

    def _place(self, name: str) -> int:
        names = [goal.name for goal in self.goals]
        if name not in names:
            raise unknown("goal", name, names)
        return names.index(name)

    def _change_goals(
        self, given: Sequence[Goal | str], wishes: Sequence[Any] = (None,) * 3, examples: Sequence[Any] = ()
    ) -> None:
        """Everything that can fail comes before anything is changed. `wishes` are a new goal's, as in _BY_GOAL."""
        if self._taken is not None:
            raise InputError("Change goals between steps: call observe() or reset() first.")
        goals, before = goals_of(given), [goal.name for goal in self.goals]
        by_name: dict[str, Any] = {
            key: {goal.name: getattr(self._settings, key).get(goal.name, wish) for goal in goals}
            for key, wish in zip(_BY_GOAL, wishes, strict=True)
        }
        settings = replace(self._settings, **by_name)
        self._check(goals, settings)
        spec, kept = self._spec, [before.index(goal.name) if goal.name in before else None for goal in goals]
        if self._learner is not None:
            if self._last_seen is None and not len(examples) and None in kept:
                raise InputError("To add a goal now, give examples=, with at least one observation; or act once first.")
            self._learner = self._learner.warm()
            self._warming, old = False, self._learner.spec
            example = examples[0] if len(examples) else self._last_seen
            spec = _with_layout(
                old, Layout.of(viewers(goals, settings), example, self._space, old.layout), examples, settings
            )
            self._learner.change_goals(spec, settings, kept)
        self.goals, self._settings = goals, settings
        self._read_by(spec, reward_reader(goals, settings))


def _with_layout(old: Spec, layout: Layout, examples: Sequence[Any], settings: Settings) -> Spec:
    """Features that stay keep their place on the grid, and new real ones are fitted to `examples`."""
    known, spec = (
        dict(zip(old.layout.features, old.grid, strict=True)),
        replace(old, layout=layout, grid=plain_grid(layout.features)),
    )
    grid = spec.grid.copy()
    if any(feature.real and feature not in known for feature in layout.features):
        if len(examples) < 2:
            raise InputError("The new goal sees real numbers of its own: give examples=, some typical observations.")
        reader, samples = ObservationReader(spec), []
        for example in examples:
            reader.read(example)
            samples.append(reader.row[: len(grid)].copy())
        grid = fitted_grid(layout.features, np.array(samples), settings.bins)
    for place, feature in enumerate(layout.features):
        grid[place] = known.get(feature, grid[place])
    return spec.with_grid(grid)


def _all_actions(goals: Sequence[Goal]) -> list[Any]:
    if any(goal.actions is None for goal in goals):
        raise InputError("Give the agent's actions: a count, a list or a Gymnasium space.")
    return list(dict.fromkeys(action for goal in goals for action in goal.actions or ()))
