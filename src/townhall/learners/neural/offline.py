"""The neural learner, for when there is a log and no simulator."""

from collections.abc import Sequence

import numpy as np

from ...core.actions import ContinuousActions
from ...core.policy import Policy
from ...core.settings import Settings
from ...core.spec import Spec
from ...core.transitions import Transitions
from .fitting import Fitting
from .learner import NeuralLearner
from .network import by_action, forward, parts_of
from .schedule import Pace, rehearsal_pace, rehearsals_for

_TRUSTS = 0.01, 0.04, 0.15, 0.4  # up to more than with a simulator, where no trial can show that straying is safe
_MOST_EPSILON = 0.5


class OfflineLearner(NeuralLearner):
    """It imitates the logged behaviour as it would a user's controller. Its updates are made when it is told to."""

    fitting: Fitting

    def __init__(self, spec: Spec, settings: Settings, logged: Transitions) -> None:
        super().__init__(spec, settings)
        self._remember(logged)
        self.updates, self.done = rehearsals_for(logged.steps), 0.0

    def update(self, transitions: Transitions, demonstrated: bool = False) -> None:
        """Steps from a model make no state familiar."""
        logged = self.fitting.inputs
        self.fitting.store(transitions, self.random, demonstrated)
        self.fitting.inputs = self.fitting.inputs._replace(low=logged.low, high=logged.high)

    def rehearse(self, share: float) -> None:
        """Make this share of its `updates`."""
        self.done += share
        self._rehearse(int(share * self.updates), self._pace())

    def explore_many(self, rows: np.ndarray, going: np.ndarray, age: int) -> np.ndarray:
        """Actions for those of `rows[..., number]` that are `going`. Each episode keeps its own weights and ε."""
        fitting, actions, random = self.fitting, self.spec.actions, self.random
        if not age:
            shares = self._drawing(self._pace())(random, going.size).reshape(*going.shape, -1)
            self._episodes = shares, _MOST_EPSILON * random.random(going.shape)
        shares, epsilon = (part[going] for part in self._episodes)
        inputs, networks = fitting.inputs.encode(fitting.inputs.offsets(rows[going])), fitting.trainer.sound["online"]
        if isinstance(actions, ContinuousActions):
            best = forward(networks["actor"], inputs, shares).clip(-1, 1)
            return actions.cells_from_unit(best + epsilon[:, None] * random.standard_normal(best.shape))
        values = (forward(networks["critic"], inputs, shares) * shares[:, None]).sum(axis=-1)
        best = by_action(values, parts_of(actions)).argmax(axis=1)
        return np.where(random.random(len(best)) < epsilon, random.integers(actions.count, size=len(best)), best)

    def near_the_log(self, weights: np.ndarray) -> list[Policy]:
        """Responses that are held more and more closely to the logged behaviour."""
        return [self.best_response(weights, trust) for trust in _TRUSTS]

    def proposals(self) -> Sequence[Policy]:
        return []

    def copy_of_log(self) -> Policy:
        return self.best_response(np.ones(len(self.spec.goals)), 1.0)

    def _pace(self) -> Pace:
        return rehearsal_pace(self.done, self._horizon())
