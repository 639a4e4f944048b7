"""An agent for your own loop: ask it for an action, and tell it what happened."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..choice.arbiters import Arbiter
from ..choice.explorers import Explorer
from ..choice.step_sizes import StepSize
from ..choice.streams import new_stream, settle_seed
from ..errors import InputError, whole
from ..learning.design import Design
from ..learning.goals import Goal, Source, goals_of
from ..learning.mind import ARBITRATED, MIXED
from ..learning.population import TICKET, Population
from ..learning.settings import Settings
from ..learning.stepper import OBSERVE, Stepper
from ..learning.tiles import fitted_grid, plain_grid
from .actions import Actions
from .actor import Actor
from .designing import design_for, preferences_for
from .observations import ObservationReader
from .outcome import Outcome
from .policy import Policy
from .rewards import RewardReader
from .warm_up import WarmUp, warm_up_length

if TYPE_CHECKING:
    from ..choice.preferences import Preferences


class Agent(Actor):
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
        priorities: Any = None,
        tolerances: Any = None,
        floors: Any = None,
        score: Source = None,
        seed: int | None = None,
    ) -> None:
        seated = goals_of(goals)
        settings = Settings.of(method, gamma, steps, explorer, step_size, bootstrap, w_after, bins, lottery)
        max_steps = None if max_steps is None else whole("max_steps", max_steps, 1)
        preferences = preferences_for(seated, priorities, tolerances, floors)
        offered = Actions.of(_all_actions(seated) if actions is None else actions)
        self._set_up(seated, offered, settings, preferences, settle_seed(seed), 0, observation_space, max_steps, score)

    @classmethod
    def for_run(cls, *checked: Any) -> "Agent":
        """For experiments, from the arguments of `_set_up`."""
        agent = cls.__new__(cls)
        agent._set_up(*checked)
        return agent

    def _set_up(
        self,
        goals: Sequence[Goal],
        actions: Actions,
        settings: Settings,
        preferences: "Preferences",
        seed: int,
        run: int,
        space: Any,
        max_steps: int | None,
        score: Source,
    ) -> None:
        super().__init__(actions, reward_reader(goals, settings, score))
        self.settings, self.seed = settings, seed
        self._preferences, self._run, self._space, self._max_steps = preferences, run, space, max_steps
        blind = ObservationReader([Goal(goal.name, actions=goal.actions) for goal in goals], (), {})
        self._design(blind, plain_grid([])).check(settings.method, settings.bootstrap == "shared")

    def policy(self) -> Policy:
        """What has been learned so far, as a policy that does not explore. The agent can go on learning."""
        return self.policy_of(self.outcome())

    def outcome(self, best: Any = None, random: Any = None) -> Outcome:
        brain = self.learned()
        return Outcome(brain.population.copy()) if isinstance(brain, Stepper) else brain.outcome(best, random)

    def policy_of(self, outcome: Outcome) -> Policy:
        return Policy(outcome.population, self._seeing, self._grid(), self._actions, outcome.findings)

    def learned(self) -> Any:
        """The brain; during the warm-up, one made from the steps so far."""
        if not self._started:
            raise InputError("Nothing has been learned yet: call act() and observe() first.")
        if not isinstance(self._brain, _WarmingUp):
            return self._brain
        brain = self._new_brain(self._grid())
        self._brain.replay(brain)
        return brain

    def _grid(self) -> np.ndarray:
        if isinstance(self._brain, _WarmingUp):
            return fitted_grid(self._seeing.features, self._brain.samples(), self.settings.bins)
        return self._brain.grid

    def _start(self, observation: Any) -> None:
        seeing = ObservationReader.of(self.goals, observation, self._space)
        inbox, grid = self._open_inbox(seeing), plain_grid(seeing.features)
        if any(feature.real for feature in seeing.features):
            self._brain = _WarmingUp(self, inbox, grid)
        else:
            self._brain = self._new_brain(grid)
        self._started = True

    def _design(self, seeing: ObservationReader, grid: np.ndarray) -> Design:
        return design_for(seeing, grid, self._actions, self.settings.gamma, self._paying.score is not None)

    def _new_brain(self, grid: np.ndarray) -> Any:
        design, settings = self._design(self._seeing, grid), self.settings
        if settings.method.family != MIXED:
            return Stepper(Population(design, settings, self.seed, [self._run]), self._inbox, grid)
        if self._suits_a_model(design, grid):
            from .planned import ModelBrain, numbering

            numbers = numbering(design, settings, self.seed, self._run)
            return ModelBrain(numbers, self._inbox, grid, self._preferences, self._max_steps)
        from .contest import ContestBrain

        return ContestBrain(
            design, settings, self.seed, self._run, self._inbox, grid, self._preferences, self._max_steps
        )

    def _suits_a_model(self, design: Design, grid: np.ndarray) -> bool:
        """Not where states cannot be counted, or where the goals' own views are the way to cope with their number."""
        if (grid[:, :1] != 1).any() or design.tilings > 1 or any(seat.supplied for seat in design.seats):
            return False
        narrowed = all(seat.view != design.whole for seat in design.seats)
        return len({seat.gamma for seat in design.seats}) == 1 and not (narrowed and count_states(self._space) > 1_000)


class _WarmingUp(WarmUp):
    def __init__(self, agent: Agent, inbox: Any, grid: np.ndarray) -> None:
        super().__init__(inbox, grid, new_stream(agent.seed, agent._run, TICKET, 1))
        self.agent, self.length = agent, warm_up_length(agent.settings.steps)

    def call(self, flags: int, action: int = 0) -> int:
        answer = super().call(flags, action)
        if flags & OBSERVE and self.steps >= self.length:
            self.agent._brain = self.agent.learned()
        return answer


def reward_reader(goals: Sequence[Goal], settings: Settings, score: Source) -> RewardReader:
    """A one-step rule needs no reward for a goal that does not learn."""
    needless = settings.method.family == ARBITRATED and not settings.method.sole
    return RewardReader(goals, score, [goal.name for goal in goals if goal.values is not None and needless])


def count_states(space: Any) -> float:
    """How many observations a Gymnasium space holds; 0 if there is none."""
    if space is None:
        return 0
    if hasattr(space, "spaces"):
        parts = space.spaces.values() if isinstance(space.spaces, dict) else space.spaces
        return math.prod(map(count_states, parts))
    if hasattr(space, "low"):
        sizes = space.high.astype(float) - space.low + 1 if space.dtype.kind != "f" else np.inf
    else:
        binary = type(space).__name__ == "MultiBinary"
        sizes = np.full(space.shape, 2) if binary else getattr(space, "nvec", getattr(space, "n", np.inf))
    return math.prod(np.ravel(sizes).astype(float).tolist())


def _all_actions(goals: Sequence[Goal]) -> list[Any]:
    if any(goal.actions is None for goal in goals):
        raise InputError("Give the agent's actions: a count, a list or a Gymnasium space.")
    return list(dict.fromkeys(action for goal in goals for action in goal.actions or ()))
