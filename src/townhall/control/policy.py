"""A learned controller."""

from os import PathLike
from typing import Any

import numpy as np

from ..core.goals import Goal
from ..learning.population import Population
from ..learning.stepper import Stepper
from ..rules.streams import settle_seed
from .actions import Actions
from .actor import Actor
from .explanation import Explanation
from .observations import ObservationReader
from .outcome import Findings
from .rewards import RewardReader


class Frozen(Actor):
    """An actor that neither learns nor explores, and tallies what it observes."""

    def __init__(
        self,
        population: Population,
        seeing: ObservationReader,
        grid: np.ndarray,
        actions: Actions,
        paying: RewardReader,
    ) -> None:
        super().__init__(actions, paying)
        self.stepper = self._brain = Stepper(population, self._open_inbox(seeing.fresh()), grid)
        self._started = True


class Policy:
    """Call `reset` at the start of each episode, and `act` at each step. One policy serves one loop at a time.

    `about` holds the settings, seed and library versions that made it, and `findings` what the compromise expects.
    """

    def __init__(
        self,
        population: Population,
        seeing: ObservationReader,
        grid: np.ndarray,
        actions: Actions,
        findings: Findings | None = None,
        about: dict[str, Any] | None = None,
    ) -> None:
        self.population, self.seeing, self.grid, self.actions = population, seeing, grid, actions
        self.findings, self.about = findings, about or {**population.settings.described(), "seed": population.seed}
        self._actor: Frozen | None = None

    @property
    def goals(self) -> tuple[Goal, ...]:
        return self.seeing.goals

    def reset(self, seed: int | None = None) -> None:
        """Start an episode; a lottery draws its member. With `seed`, ties and draws start over from it."""
        if seed is not None:
            self._actor = self.frozen(RewardReader(self.goals), settle_seed(seed))
        self._acting().stepper.mind.run["age"] = 0

    def act(self, observation: Any, legal: Any = None) -> Any:
        """The action to take. Without `legal`, it keeps to what was legal at this observation during learning."""
        return (self._actor or self._acting()).act(observation, legal)

    def explain(self, observation: Any, legal: Any = None) -> Explanation:
        """What `act` would do now, and why. Asking changes nothing."""
        stepper = self._acting().stepper
        before = stepper.mind.run.copy(), stepper.mind.stream.copy()
        self.act(observation, legal)
        after = stepper.mind.run[0].copy()
        stepper.mind.run[:], stepper.mind.stream[:] = before
        values = stepper.desk.values / stepper.mind.voices["strength"][:-1]
        names = [voice.name for voice in self.population.voices]
        member = int(after["member"]) if self.population.minds.lottery.shares.size > 1 else None
        return Explanation.of(values, names, self.actions, int(after["action"]), int(after["leader"]), member)

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to one file, whole or not at all, for `townhall.load`."""
        from .policy_file import save

        save(self, path)

    def frozen(self, paying: RewardReader, seed: int | None = None, *stream: int) -> Frozen:
        """A separate actor with its own random stream."""
        population = self.population.copy(tables=any(seat.supplied for seat in self.population.voices))
        if seed is not None:
            population.seed = seed
        population.freeze(*stream)
        return Frozen(population, self.seeing, self.grid, self.actions, paying)

    def _acting(self) -> Frozen:
        if self._actor is None:
            self._actor = self.frozen(RewardReader(self.goals))
        return self._actor

    def __repr__(self) -> str:
        return f"<Policy: {self.about['method']} for {', '.join(goal.name for goal in self.goals)}>"
