"""The second of the two interfaces: whatever learns from transitions."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..jit.binding import Rebinds
from ..rules.streams import LEARNER_STREAM, run_streams
from .policy import CompiledPolicy, Policy
from .scale import Scale
from .settings import Settings
from .spec import Spec
from .transitions import Transitions


class Focus(NamedTuple):
    """What the compromise will ask for next, so that a learner can spend its steps there."""

    units: np.ndarray  # [goal]: best − random, as far as that is known
    weights: np.ndarray  # [request, goal], per unit of reward. Each goal's own optimum is asked for as well.
    policies: Sequence[Policy] = ()  # that have served best so far
    scale: Scale | None = None  # by which they were judged


class Learner(Rebinds):
    """Learns from transitions, and gives the best policy that it knows for any weights.

    A subclass gives `explore`, `update` and `best_response`. The rest is optional. `spec` describes the problem, and
    `settings` the run: its `steps` are None if it has no set length. Draw from `stream` with `townhall.uniform` and
    `townhall.below`, so that the same seed gives the same result.
    """

    def __init__(self, spec: Spec, settings: Settings, run: int = 0) -> None:
        assert settings.seed is not None
        self.spec, self.settings, self.seed, self.run = spec, settings, settings.seed, run
        self.stream = run_streams(self.seed, [run], LEARNER_STREAM)[0]

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> Any:
        """The number of an action to try, for a row of numbers. `legal` is a flag for each action, or None."""
        raise NotImplementedError

    def update(self, transitions: Transitions) -> None:
        """Learn from steps, whoever chose their actions."""
        raise NotImplementedError

    def imitate(self, transitions: Transitions) -> None:
        """Called in place of `update` for steps whose actions the user's own controller chose."""
        self.update(transitions)

    def start_from(self, logged: Transitions) -> None:
        """Learn from a log of past episodes, before the first step. They are no part of the budget."""
        self.update(logged)
        self.end_episode()

    def best_response(self, weights: np.ndarray) -> Policy:
        """A policy for the highest `weights @ returns`, which later learning must not change."""
        raise NotImplementedError

    def policy(self) -> Policy:
        """What to deploy."""
        return self.best_response(np.ones(len(self.spec.goals)))

    def finish(self) -> tuple[Policy, list[Policy]]:
        # What to deploy, and each goal's own best policy if it has looked for those.
        return self.policy(), []

    def model(self) -> Any:
        # Of the world, if it has learned one that can be trusted.
        return None

    def focus(self, focus: Focus) -> None:
        """Hear which weights will be asked for next."""

    def proposals(self) -> Sequence[Policy]:
        """Policies that the compromise should try in this round, besides the best responses that it asks for."""
        return []

    def end_episode(self) -> None:
        """The episode is over: the last transition said so, or it was given up."""

    def warm(self) -> "Learner":
        # The learner to go on with, once any warm-up has been ended.
        return self

    def change_goals(self, spec: Spec, settings: Settings, kept: Sequence[int | None]) -> None:
        """Go on with the goals of `spec`. `kept[goal]` is the place that it had, or None if it is new."""
        raise InputError(f"{type(self).__name__} cannot change its goals once it has started. Make a new Agent.")

    def compiled(self, age: int = 0) -> CompiledPolicy | None:
        """`explore` as a rule, if it is one, so that a compiled world needs no Python between updates."""
        return None

    def exploring_policy(self) -> Policy | None:
        """`explore` as it is now, if that can do without updates for some episodes. Many are then played at once."""
        return None

    def state(self) -> dict[str, Any]:
        """All that `restore` needs, as plain data and arrays. By default, its attributes that are arrays or numbers."""
        return {name: part for name, part in self.__getstate__().items() if isinstance(part, np.ndarray | int | float)}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go on as the learner that gave `state` would have."""
        vars(self).update({name: copy.deepcopy(part) for name, part in state.items()})
        self.unbind()
