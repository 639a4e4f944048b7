"""An actor that learns: from its first observation, through any warm-up, to policies and snapshots."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.goals import Goal, Source, without_idle_views
from ..errors import InputError
from ..io.archives import Arrays, part_of, within
from ..learning import snapshots
from ..learning.design import Design
from ..learning.mind import ARBITRATED, LED
from ..learning.population import TICKET
from ..learning.settings import Settings
from ..learning.stepper import OBSERVE, Inbox
from ..learning.tiles import fitted_grid, plain_grid
from ..rules.streams import new_stream
from .actions import Actions
from .actor import NOTHING, Actor
from .brains import Learner, Recipe, new_brain
from .designing import design_for
from .observations import FEW_STATES, ObservationReader, count_states
from .outcome import Outcome
from .policy import Policy
from .rewards import RewardReader
from .warm_up import WarmUp, warm_up_length


class LearningActor(Actor):
    _brain: Any  # a Learner, or the warm-up before it

    def __init__(self, goals: Sequence[Goal], actions: Actions, recipe: Recipe) -> None:
        self._recipe = recipe
        super().__init__(actions, self._reward_reader(goals))
        self._check(goals)

    def outcome(self, best: Any = None, random: Any = None) -> Outcome:
        return self.learned().outcome(best, random)

    def policy_of(self, outcome: Outcome) -> Policy:
        return Policy(outcome.population, self._seeing, self._grid(), self._actions, outcome.findings)

    @property
    def warming_up(self) -> bool:
        return not self._started or isinstance(self._brain, WarmUp)

    def learned(self) -> Learner:
        """The brain; during the warm-up, one made from the steps so far."""
        if not self._started:
            raise InputError("Nothing has been learned yet: call act() and observe() first.")
        if not self.warming_up:
            return self._brain
        brain = self._new_brain(self._grid())
        self._brain.replay(brain)
        self._in_inbox = NOTHING
        return brain

    def snapshot(self) -> tuple[dict[str, Any], Arrays]:
        """A description and arrays, from which `resume` makes an actor of the same recipe go on as this one would."""
        brain = self.learned()
        arrays = within("tables", snapshots.snapshot(brain.stepper.population)) | within("brain", brain.snapshot())
        return self._seeing.layout(), arrays | {"grid": brain.grid}

    def resume(self, layout: dict[str, Any], arrays: Arrays) -> None:
        self._open_inbox(ObservationReader.with_layout(self._viewers(self.goals), layout))
        brain = self._new_brain(arrays["grid"].copy())
        snapshots.restore(brain.stepper.population, part_of("tables", arrays))
        brain.stepper.refresh()
        brain.restore(part_of("brain", arrays))
        self._brain, self._started, self._taken = brain, True, -1

    def _start(self, observation: Any) -> None:
        seeing = ObservationReader.of(self._viewers(self.goals), observation, self._recipe.space)
        inbox, grid = self._open_inbox(seeing), plain_grid(seeing.features)
        real = any(feature.real for feature in seeing.features)
        self._brain = _WarmingUp(self, inbox, grid) if real else self._new_brain(grid)
        self._started = True

    def _viewers(self, goals: Sequence[Goal]) -> Sequence[Goal]:
        return goals if self._recipe.settings.method.family == LED else without_idle_views(goals)

    def _grid(self) -> np.ndarray:
        if self.warming_up:
            return fitted_grid(self._seeing.features, self._brain.samples(), self._recipe.settings.bins)
        return self._brain.grid

    def _new_brain(self, grid: np.ndarray) -> Learner:
        sprawling = not self._seeing.own or count_states(self._recipe.space) > FEW_STATES
        return new_brain(self._recipe, self._design(self._seeing, grid), self._inbox, grid, sprawling)

    def _design(self, seeing: ObservationReader, grid: np.ndarray) -> Design:
        return design_for(seeing, grid, self._actions, self._recipe.settings.gamma, self._recipe.score is not None)

    def _check(self, goals: Sequence[Goal]) -> None:
        """Refuse at once what no observation could put right."""
        settings = self._recipe.settings
        blind = ObservationReader([Goal(goal.name, actions=goal.actions) for goal in goals], (), {})
        self._design(blind, plain_grid([])).check(settings.method, settings.bootstrap == "shared")

    def _reward_reader(self, goals: Sequence[Goal]) -> RewardReader:
        return reward_reader(goals, self._recipe.settings, self._recipe.score)


def reward_reader(goals: Sequence[Goal], settings: Settings, score: Source) -> RewardReader:
    """A one-step rule needs no reward for a goal that does not learn."""
    idle = [goal.name for goal in goals if goal.values is not None or goal.frozen]
    method = settings.method
    return RewardReader(goals, score, idle if method.family == ARBITRATED and not method.sole else ())


class _WarmingUp(WarmUp):
    def __init__(self, actor: LearningActor, inbox: Inbox, grid: np.ndarray) -> None:
        recipe = actor._recipe
        super().__init__(inbox, grid, new_stream(recipe.seed, recipe.run, TICKET, 1))
        self.actor, self.length = actor, warm_up_length(recipe.settings.steps)

    def call(self, flags: int, action: int = 0) -> int:
        answer = super().call(flags, action)
        if flags & OBSERVE and self.steps >= self.length:
            self.actor._brain = self.actor.learned()
        return answer

    quick = call
