"""An agent for your own loop: ask it for an action, and tell it what happened."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from ..core.goals import Goal, Source, goals_of
from ..errors import InputError, per_goal, unknown, whole
from ..io.archives import Format
from ..learning.settings import Settings
from ..learning.tiles import fitted_grid, plain_grid
from ..rules.arbiters import Arbiter
from ..rules.explorers import Explorer
from ..rules.step_sizes import StepSize
from ..rules.streams import settle_seed
from .actions import Actions
from .brains import Recipe, suits_a_model
from .designing import preferences_for
from .learner import LearningActor
from .observations import ObservationReader
from .policy import Policy

AGENT = Format("agent", 1)


class Agent(LearningActor):
    """Learns what each of its `goals` wants, and chooses among `actions` by `method`.

    `goals` are `Goal`s or names. `actions` is a count, a list or a Gymnasium space; by default, all that the goals
    list. `observation_space` is optional, and gives real numbers their ranges. `steps` is how long you mean to learn,
    which paces exploring, and `max_steps` an episode's time limit. `score` says where an overall score is, as a goal's
    `reward` does. The other options are those of `train`.

    >>> agent = Agent(["speed", "safety"], actions=["slow", "fast"], method="worst-unhappiness", gamma=0, seed=0)
    >>> for _ in range(200):
    ...     action = agent.act("wet road")
    ...     agent.observe({"speed": action == "fast", "safety": 3 * (action == "slow")}, "wet road")
    >>> agent.policy().act("wet road")
    'slow'
    """

    def __init__(
        self,
        goals: Iterable[Goal | str],
        actions: Any = None,
        method: str | Arbiter = "compromise",
        *,
        observation_space: Any = None,
        gamma: float = 0.99,
        steps: int | None = None,
        max_steps: int | None = None,
        explorer: Explorer | None = None,
        step_size: StepSize | None = None,
        bootstrap: str = "own",
        w_after: int | None = None,
        bins: int | None = None,
        lottery: bool = True,
        minimize: Iterable[str] | None = None,
        strengths: Any = None,
        priorities: Any = None,
        tolerances: Any = None,
        floors: Any = None,
        score: Source = None,
        seed: int | None = None,
    ) -> None:
        seated = goals_of(goals, strengths, minimize)
        names = [goal.name for goal in seated]
        given = {"priorities": priorities, "tolerances": tolerances, "floors": floors}
        self._wishes = {key: dict(zip(names, per_goal(key, given[key], names, None), strict=True)) for key in given}
        recipe = Recipe(
            Settings.of(method, gamma, steps, explorer, step_size, bootstrap, w_after, bins, lottery),
            preferences_for(seated, **self._wishes),
            settle_seed(seed),
            space=observation_space,
            max_steps=None if max_steps is None else whole("max_steps", max_steps, 1),
            score=score,
        )
        super().__init__(seated, Actions.of(_all_actions(seated) if actions is None else actions), recipe)

    @property
    def seed(self) -> int:
        return self._recipe.seed

    def policy(self) -> Policy:
        """What has been learned so far, as a policy that does not explore. The agent can go on learning."""
        return self.policy_of(self.outcome())

    def reset(self) -> None:
        """Say that a new episode starts, if the last `observe` did not."""
        self._taken = -1
        if not self.warming_up:
            self._brain.end_episode()

    def freeze(self, name: str, frozen: bool = True) -> None:
        """Stop a goal's learning, or with `frozen=False` let it go on. It still has its say."""
        place = self._place(name)
        self._regoal([replace(goal, frozen=frozen) if at == place else goal for at, goal in enumerate(self.goals)])

    def remove_goal(self, name: str) -> None:
        """The other goals keep what they learned. A reward given as a sequence is one entry shorter from now on."""
        place = self._place(name)
        self._regoal([goal for at, goal in enumerate(self.goals) if at != place])

    def add_goal(
        self,
        goal: Goal | str,
        *,
        priority: float | None = None,
        tolerance: float | None = None,
        floor: float | None = None,
        examples: Sequence[Any] = (),
    ) -> None:
        """Add a goal after the others, which keep what they learned.

        If it sees real numbers that no goal saw before, give `examples`: observations that show their range.
        """
        goals = goals_of([*self.goals, goal])
        wishes = zip(self._wishes.items(), (priority, tolerance, floor), strict=True)
        self._regoal(goals, {key: old | {goals[-1].name: new} for (key, old), new in wishes}, examples)

    def save(self, path: str | PathLike[str]) -> None:
        """Keep all that it knows, whole or not at all, to go on learning after `restore`."""
        layout, arrays = self.snapshot()
        AGENT.write(path, {"made of": self._made_of(), "observation": layout}, arrays)

    def restore(self, path: str | PathLike[str]) -> None:
        """Take up what an agent with the same goals, actions and method saved. The next call is `act`."""
        with AGENT.read(path) as (description, arrays):
            for part, own in self._made_of().items():
                if description["made of"][part] != own:
                    raise InputError(f"{path} was saved with {part} {description['made of'][part]}, not {own}.")
            self.resume(description["observation"], arrays)

    def _made_of(self) -> dict[str, Any]:
        settings = self._recipe.settings
        views = [
            goal.name + ("" if goal.view is None or callable(goal.view) else str(goal.view)) for goal in self.goals
        ]
        return {
            "the goals": views,
            "actions": self._actions.count,
            "method": settings.method.name,
            "gamma": settings.gamma,
        }

    def _place(self, name: str) -> int:
        names = [goal.name for goal in self.goals]
        if name not in names:
            raise unknown("goal", name, names)
        return names.index(name)

    def _regoal(self, goals: Sequence[Goal], wishes: Any = None, examples: Sequence[Any] = ()) -> None:
        """Everything that can fail comes before anything is changed."""
        if self._taken >= 0:
            raise InputError("Change goals between steps: call observe() or reset() first.")
        names, before = [goal.name for goal in goals_of(goals)], [goal.name for goal in self.goals]
        wishes = {key: {name: old[name] for name in names} for key, old in (wishes or self._wishes).items()}
        recipe = replace(self._recipe, preferences=preferences_for(goals, **wishes))
        self._check(goals)
        if not self._started:
            self._recipe, self._wishes, self._paying = recipe, wishes, self._reward_reader(goals)
            return
        old_grid, brain = self._grid(), self.learned()
        if self._last_seen is None and not len(examples) and not set(names) <= set(before):
            raise InputError("To add a goal now, give examples=, with at least one observation; or act once first.")
        seeing = self._seeing.for_goals(
            self._viewers(goals), examples[0] if len(examples) else self._last_seen, recipe.space
        )
        grid = self._grid_for(seeing, old_grid, examples)
        design, old = self._design(seeing, grid), brain.stepper.population.design
        design = replace(design, tilings=old.tilings if old.tilings > 1 else design.tilings)
        design.check(recipe.settings.method, recipe.settings.bootstrap == "shared")
        same_states = [design.senses[sense] for sense in design.whole] == [old.senses[sense] for sense in old.whole]
        if old.planned and not (same_states and suits_a_model(design, grid, sprawling=False)):
            raise InputError(
                "The compromise has learned a model of this world, which could not be kept with these goals: they "
                "change what counts as a state, or bring a discount or values of their own. Make a new Agent, or "
                "use a method such as w-learning."
            )
        self._recipe, self._wishes, self._paying = recipe, wishes, self._reward_reader(goals)
        kept = [before.index(name) if name in before else None for name in names]
        brain.regoal(kept, design, self._open_inbox(seeing), grid, recipe.preferences)
        self._brain = brain

    def _grid_for(self, seeing: ObservationReader, old_grid: np.ndarray, examples: Sequence[Any]) -> np.ndarray:
        known = dict(zip(self._seeing.features, old_grid, strict=True))
        grid = plain_grid(seeing.features)
        if any(feature.real and feature not in known for feature in seeing.features):
            if len(examples) < 2:
                raise InputError(
                    "The new goal sees real numbers of its own: give examples=, some typical observations."
                )
            samples = []
            for example in examples:
                seeing.read(example)
                samples.append(seeing.row.copy())
            grid = fitted_grid(seeing.features, np.array(samples), self._recipe.settings.bins)
        for place, feature in enumerate(seeing.features):
            grid[place] = known.get(feature, grid[place])
        return grid


def _all_actions(goals: Sequence[Goal]) -> list[Any]:
    if any(goal.actions is None for goal in goals):
        raise InputError("Give the agent's actions: a count, a list or a Gymnasium space.")
    return list(dict.fromkeys(action for goal in goals for action in goal.actions or ()))
