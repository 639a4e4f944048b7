"""A learned controller."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from ..learning.goals import Goal
from ..learning.population import Population
from ..learning.stepper import Stepper
from .actions import Actions
from .actor import Actor
from .observations import ObservationReader
from .outcome import Findings
from .rewards import RewardReader


@dataclass(frozen=True, eq=False)
class Explanation:
    """One decision: what each goal wanted, and what it lost by the `action`.

    `values[action, goal]` and `losses` are expected returns in each goal's own units, before strengths; a cost's
    values are negated. `wishes` lists each goal's best actions, and is empty for one that has no preference.
    `leader` is the goal that was obeyed, in methods that have one, and `member` the lottery's member in force.
    """

    action: Any
    wishes: dict[str, list[Any]]
    losses: dict[str, float]
    leader: str | None
    member: int | None
    values: np.ndarray

    def __str__(self) -> str:
        lines = [f"did {self.action}" + (f", led by {self.leader}" if self.leader else "")]
        for goal, wishes in self.wishes.items():
            wanted = "wanted " + " or ".join(map(str, wishes)) if wishes else "had no preference"
            lines.append(
                f"  {goal} {wanted}" + (f", and lost {self.losses[goal]:.4g}" if self.losses[goal] > 0 else "")
            )
        return "\n".join(lines)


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
            self._actor = self.frozen(RewardReader(self.goals), seed)
        self._acting().stepper.mind.run["age"] = 0

    def act(self, observation: Any, legal: Any = None) -> Any:
        """The action to take. Without `legal`, it keeps to what was legal at this observation during learning."""
        return (self._actor or self._acting()).act(observation, legal)

    def explain(self, observation: Any, legal: Any = None) -> Explanation:
        """What `act` would do now, and why. Asking changes nothing."""
        stepper = self._acting().stepper
        before = stepper.mind.run.copy(), stepper.mind.stream.copy()
        action = self.act(observation, legal)
        after = stepper.mind.run[0].copy()
        stepper.mind.run[:], stepper.mind.stream[:] = before
        values = stepper.desk.values / stepper.mind.voices["strength"][:-1]
        names = [voice.name for voice in self.population.voices]
        wishes, losses = {}, {}
        for name, column in zip(names, values.T, strict=True):
            valued, top = np.isfinite(column), column.max()
            cares = (column[valued] < top).any() or valued.sum() < np.isfinite(values).any(axis=1).sum()
            wishes[name] = [self.actions.label(int(a)) for a in np.flatnonzero(valued & (column == top) & cares)]
            losses[name] = float(top - column[after["action"]]) if valued[after["action"]] else np.nan
        mixed = self.population.minds.lottery.shares.size > 1
        leader = names[after["leader"]] if after["leader"] >= 0 else None
        return Explanation(action, wishes, losses, leader, int(after["member"]) if mixed else None, values)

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
