"""What learns inside an agent, and which kind suits a method and a world."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..core.goals import Source
from ..core.preferences import Preferences
from ..io.archives import Arrays
from ..learning.design import Design
from ..learning.mind import MIXED
from ..learning.population import Population
from ..learning.reseating import reseated
from ..learning.settings import Settings
from ..learning.stepper import Inbox, Stepper
from .actor import Brain
from .outcome import Outcome


@dataclass(frozen=True)
class Recipe:
    """All that an agent is made from, besides its goals and actions. `run` picks the seed's random streams."""

    settings: Settings
    preferences: Preferences
    seed: int
    run: int = 0
    space: Any = None
    max_steps: int | None = None
    score: Source = None


class Learner(Brain, Protocol):
    @property
    def stepper(self) -> Stepper: ...

    def outcome(self, best: Any = None, random: Any = None) -> Outcome: ...

    def end_episode(self) -> None: ...

    def regoal(
        self, kept: Sequence[int | None], design: Design, inbox: Inbox, grid: np.ndarray, preferences: Preferences
    ) -> None:
        """Goal g of `design` was goal `kept[g]`, or is new."""

    def snapshot(self) -> Arrays:
        """What it knows besides its stepper's population."""

    def restore(self, snapshot: Arrays) -> None: ...


class PlainBrain(Stepper):
    """Every method but the compromise: the engine does it all."""

    @property
    def stepper(self) -> Stepper:
        return self

    def outcome(self, best: Any = None, random: Any = None) -> Outcome:
        return Outcome(self.population.copy())

    def end_episode(self) -> None:
        self.mind.run["age"] = 0
        self.mind.run["ends_seen"] += 1

    def regoal(
        self, kept: Sequence[int | None], design: Design, inbox: Inbox, grid: np.ndarray, preferences: Preferences
    ) -> None:
        Stepper.__init__(self, reseated(self.population, design, kept), inbox, grid)

    def snapshot(self) -> Arrays:
        return {}

    def restore(self, snapshot: Arrays) -> None:
        pass


def new_brain(recipe: Recipe, design: Design, inbox: Inbox, grid: np.ndarray, sprawling: bool) -> Learner:
    settings, seed, run = recipe.settings, recipe.seed, recipe.run
    if settings.method.family != MIXED:
        return PlainBrain(Population(design, settings, seed, [run]), inbox, grid)
    if suits_a_model(design, grid, sprawling):
        from .planned import ModelBrain, numbering

        return ModelBrain(numbering(design, settings, seed, run), inbox, grid, recipe.preferences, recipe.max_steps)
    from .contest import ContestBrain

    return ContestBrain(design, settings, seed, run, inbox, grid, recipe.preferences, recipe.max_steps)


def suits_a_model(design: Design, grid: np.ndarray, sprawling: bool) -> bool:
    """Not where states cannot be counted, or where the goals' own views are the way to cope with `sprawling` ones."""
    if (grid[:, :1] != 1).any() or design.tilings > 1 or any(seat.supplied for seat in design.seats):
        return False
    narrowed = all(seat.view != design.whole for seat in design.seats)
    one_discount = len({seat.gamma for seat in design.seats}) == 1
    return one_discount and not (narrowed and sprawling)
